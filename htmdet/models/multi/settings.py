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
    reach: Positive = Field(
        default=4,
        description="A break lies this many times further beyond a rare gap than that is from usual.",
    )
    slack: Share = Field(
        default=0.25, description="Share of an extrapolation by which the prediction may be wrong."
    )
    lasting_rows: Span = Field(default=8, description="Rows averaged to see a small gap that lasts.")


class PoolConfig(Settings):
    """How the channels' evidence becomes the system's."""

    crowd: Share = Field(
        default=0.4,
        description="A lone channel needs the number of channels to this power times the evidence.",
    )
    habit: Positive = Field(
        default=2, description="A channel must pass this many times its own rare evidence."
    )


class SwitchConfig(Settings):
    """How a surprise that follows a switch of mode becomes expected."""

    margin: Span = Field(default=3, description="Times the habitual evidence that it then takes to alarm.")
    half_life: Span = Field(default=256, description="Rows after such switches in which a habit halves.")
    apart: Span = Field(default=200, description="Rows between two surprises that make them a habit.")


class ChannelsConfig(Settings):
    relations: RelationConfig = RelationConfig()
    pool: PoolConfig = PoolConfig()
    switches: SwitchConfig = SwitchConfig()


def settings_of(config: Settings) -> ChannelsConfig:
    return getattr(config, "channels", None) or ChannelsConfig()
