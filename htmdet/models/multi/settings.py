"""The settings that only a `MultiDetector` reads."""

from pydantic import Field

from htmdet.settings import Positive, PositiveShare, Settings, Share, Span


class RelationConfig(Settings):
    """How a channel is predicted from other columns, and when it has left them."""

    unexplained: PositiveShare = Field(
        default=0.5, description="Share of a channel's variance that a relation may leave, and still count."
    )
    gain: PositiveShare = Field(
        default=0.1, description="Share of the unexplained variance that a further term must take away."
    )
    least_gap: Positive = Field(
        default=0.05, description="No smaller gap breaks a relation, in the channel's standard deviations."
    )
    rarity: PositiveShare = Field(
        default=0.03, description="Share of blocks of rows in which a gap counts as rare."
    )
    reach: Positive = Field(
        default=1.6,
        description="A relation breaks at this many times its rare gap, and more with a heavy tail.",
    )
    slack: Share = Field(
        default=0.25, description="Share of an extrapolation by which the prediction may be wrong."
    )
    lasting_rows: Span = Field(default=8, description="Rows averaged to see a small gap that lasts.")


class SteadyConfig(Settings):
    """When a channel that is only noise around one level has left that level."""

    rows: Span = Field(default=10, description="Rows that the recent mean averages.")
    wander: Share = Field(
        default=0.6,
        description="A channel is steady if that mean varies by less than this share of its noise.",
    )
    reach: Positive = Field(
        default=5.5, description="Standard deviations of that mean at which a shift begins."
    )
    calm: PositiveShare = Field(
        default=0.6, description="Share of that distance within which the shift ends."
    )
    outlier: Positive = Field(default=3, description="A row counts for at most this many times the noise.")
    first_rows: Span = Field(default=200, description="Rows that are learnt before any shift counts.")
    delay: Span = Field(default=64, description="Rows for which what is learnt is held back.")
    memory: Positive = Field(default=14 * 86_400, description="Seconds that the level averages.")


class PoolConfig(Settings):
    """How the channels' evidence becomes the system's."""

    caution: float = Field(
        default=4,
        ge=0,
        description="How fast a bar rises with the logarithm of the rate of chance surprises.",
    )
    quiet_rows: Span = Field(
        default=5000, description="Rows in which a single metric has about one surprise by chance."
    )
    memory: Span = Field(default=4000, description="Rows over which surprises are counted.")
    stray: Span = Field(default=2, description="Reaches of its band from which a channel has strayed.")
    strays: Span = Field(default=10, description="Strays that are taken to foretell one surprise by chance.")
    doubt: Share = Field(
        default=0.3, description="Times that each relation is taken to break by chance in `quiet_rows`."
    )
    lasting_rows: Span = Field(default=8, description="Rows after which a surprise counts as lasting.")
    beyond: Positive = Field(
        default=0.1, description="Share of its range by which a channel must pass its record for two rows."
    )
    far_beyond: Positive = Field(default=3, description="The same for a single row.")
    settle: Span = Field(default=8, description="Rows after an alarm in which an incident raises no other.")


class SwitchConfig(Settings):
    """How a surprise that follows a switch of mode becomes expected."""

    margin: Span = Field(default=2, description="Times the habitual evidence that it then takes to alarm.")
    half_life: Span = Field(default=8, description="Switches to the same mode in which a habit halves.")
    apart: Span = Field(default=200, description="Rows between two surprises that make them a habit.")


class ChannelsConfig(Settings):
    relations: RelationConfig = RelationConfig()
    steady: SteadyConfig = SteadyConfig()
    pool: PoolConfig = PoolConfig()
    switches: SwitchConfig = SwitchConfig()
