"""The settings of the baseline. Durations are in seconds."""

from typing import Annotated

from pydantic import Field

from htmdet.settings import Positive, PositiveShare, Settings, Span


class LevelConfig(Settings):
    """The moving means that carry the level, and the spread around them."""

    quick_rows: Span = Field(default=1.5, description="Rows that the quickest level averages.")
    short: Positive = Field(default=1800, description="Seconds that the second level averages.")
    medium: Positive = Field(default=4 * 3600, description="Seconds that the third level averages.")
    long: Positive = Field(default=2 * 86_400, description="Seconds that the slowest level averages.")
    ratio: Span = Field(
        default=4, description="Each level averages at least this many times the rows of the last."
    )
    preference: Span = Field(
        default=1.5,
        description="The slowest level whose error is within this factor of the best gives `expected`.",
    )
    switch: Span = Field(default=1.2, description="Factor by which a season must fit better to take over.")
    patience: Positive = Field(
        default=0.5, description="Share of its period for which a season must fit worse to be left."
    )
    unproved: PositiveShare = Field(
        default=0.3, description="Share of the swing by which a new season may be off, far ahead."
    )
    spread_rows: Span = Field(default=256, description="Least number of rows that the spread averages.")
    outlier: Span = Field(default=6, description="Errors count up to this many spreads when they are learnt.")
    hourly_prior: Positive = Field(
        default=8, description="Rows after which an hour's own spread counts as much as the common one."
    )
    hourly_floor: PositiveShare = Field(
        default=0.2, description="Least spread of any hour, as a share of the common one."
    )
    resolution: Positive = Field(
        default=0.35, description="Least spread, as a share of the smallest step that the values take."
    )
    negligible: Positive = Field(
        default=0.005, description="Least spread, as a share of the spread with no season taken out."
    )


class SeasonConfig(Settings):
    """How earlier days, or cycles, say what to expect."""

    tolerance: PositiveShare = Field(
        default=1 / 20, description="Share of a day or cycle by which an event may come early or late."
    )
    peak_width: PositiveShare = Field(
        default=1 / 60, description="Share of a day or cycle within which earlier peaks count as one."
    )
    peak_wait: Annotated[float, Field(gt=0, le=0.1)] = Field(
        default=1 / 16, description="Share of a day or cycle after which a peak that has not come is missing."
    )
    weekly_evidence: Positive = Field(
        default=3,
        description="Times the scatter between days by which a weekday must differ to count as special.",
    )
    clock_change: PositiveShare = Field(
        default=0.5, description="The day has moved by an hour when that leaves this share of the error."
    )
    clock_change_hours: Span = Field(default=24, description="Hours over which that error is averaged.")


class CycleConfig(Settings):
    """How a cycle is found in the values."""

    rows: Span = Field(default=4000, description="Rows over which the fit of each period is averaged.")
    worst_misfit: PositiveShare = Field(
        default=0.8, description="Share of the variance that a cycle may leave unexplained."
    )
    chance: Positive = Field(
        default=6, description="Standard errors by which a cycle must fit better than pure noise would."
    )
    near_best: Span = Field(
        default=1.15, description="The shortest period within this factor of the best wins."
    )
    settling: PositiveShare = Field(
        default=0.1, description="Share of the way by which a period in use moves to each new estimate."
    )
    clean_misfit: PositiveShare = Field(
        default=0.3,
        description="A period in use is corrected only while it leaves less than this share unexplained.",
    )
    punctuality: Span = Field(
        default=3, description="A found cycle keeps time this many times better than a day."
    )
    takeover: PositiveShare = Field(
        default=0.45, description="A longer period replaces the present one at this share of its misfit."
    )


class DriftConfig(Settings):
    """The means that show a slow fault."""

    short: Positive = Field(default=1200, description="Seconds in the short mean.")
    short_rows: Span = Field(default=2, description="Least rows in the short mean.")
    long: Positive = Field(default=7200, description="Seconds in the long mean.")
    long_rows: Span = Field(default=6, description="Least rows in the long mean.")
    clip: Positive = Field(
        default=5, description="A row counts in a mean up to this many reaches of the band."
    )
    persists: Positive = Field(default=3600, description="Seconds after which a departure counts in full.")
    persists_rows: Span = Field(default=3, description="Least rows after which a departure counts in full.")
    top_share: Positive = Field(
        default=0.4, description="A healthy mean is taken to reach this share of its record."
    )
    least: Positive = Field(
        default=0.25, description="A healthy mean is taken to reach at least this share of the band."
    )
    cycle_band: Positive = Field(
        default=2,
        description="Swings that count as the band, in a stream whose cycle is shorter than the long mean.",
    )


class BaselineConfig(Settings):
    level: LevelConfig = LevelConfig()
    season: SeasonConfig = SeasonConfig()
    cycle: CycleConfig = CycleConfig()
    drift: DriftConfig = DriftConfig()
    counters: bool = Field(
        default=True, description="Judge a value that only ever moves one way by its rate."
    )
    band_rarity: PositiveShare = Field(
        default=0.03, description="Share of healthy blocks of rows that pass each edge of the band."
    )
    far_reach: Span = Field(
        default=5, description="Most spreads by which the band widens when it must go by a slower level."
    )
    lasting: Positive = Field(default=1800, description="Seconds over which a lasting departure is averaged.")
    lasting_rows: Span = Field(default=24, description="The most rows in that average.")
