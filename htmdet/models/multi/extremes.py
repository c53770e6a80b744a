"""Whether a channel stays outside its whole range.

Heavy tails set records all the time, but one row at a time. So only what holds for two rows counts here,
both as the range and as a departure from it.
"""

import math

import numpy as np

from htmdet.compiled.arrays import record
from htmdet.compiled.jit import inline

FADE_ROWS = 32_768  # in which the range closes in on later values


def make_extremes(channels: int) -> np.ndarray:
    unknown = dict.fromkeys(("last", "least", "greatest", "calm_least", "calm_greatest"), math.nan)
    return record(**unknown).repeat(channels)


@inline
def beyond_range(extremes: np.ndarray, channel: int, value: float, calm: bool, learn: bool) -> float:
    """As a share of the range that the channel had when it was last `calm`."""
    now = extremes[channel]
    if math.isnan(now.last):
        now.last = now.least = now.greatest = now.calm_least = now.calm_greatest = value
    low, high, now.last = max(value, now.last), min(value, now.last), value
    if calm:
        now.calm_least, now.calm_greatest = now.least, now.greatest
    if learn:
        now.least = min(low, now.least + (low - now.least) / FADE_ROWS)
        now.greatest = max(high, now.greatest + (high - now.greatest) / FADE_ROWS)
    outside = max(high - now.calm_greatest, now.calm_least - low)
    return outside / (now.calm_greatest - now.calm_least) if outside > 0 else 0.0
