"""What a `MultiDetector` adds to a result, as users get it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from htmdet.models.multi.table import Name
from htmdet.result import Result, Scores, to_frame

BANDS = ("expected", "low", "high")
_ADDED = {"channel": Any, "channels": tuple, "partners": tuple, "bands": dict}
_FIELDS = list((Result.__annotations__ | _ADDED).items())
MultiResult = NamedTuple("MultiResult", _FIELDS)  # type: ignore[misc]
MultiResult.__doc__ = (
    """A `Result`, the channel most to blame, all that are wrong, the former's partners, and the bands."""
)


def with_channels(
    result: Result, names: Sequence[Name], blamed: int, partners: tuple[Name, ...], cells: np.ndarray
) -> Any:
    """`cells` are the channels' own results for the row."""
    bands = {}
    if result.incident:
        wrong = np.flatnonzero(cells["incident"]).tolist()
        bands = dict(zip([names[place] for place in wrong], cells[wrong][list(BANDS)].tolist(), strict=True))
    channel = names[blamed] if blamed >= 0 else None
    return tuple.__new__(MultiResult, (*result, channel, tuple(bands), partners, bands))


def channel_frame(scores: Scores, names: Sequence[Name], index: pd.Index | None) -> pd.DataFrame:
    assert scores.channels
    frame, wrong, by_place = to_frame(scores, index), np.empty(len(scores), object), np.array(names, object)
    wrong.fill(())
    for row in np.flatnonzero(scores.incident):
        wrong[row] = tuple(by_place[scores.channels.wrong[row]])
    frame["channel"] = pd.Categorical.from_codes(scores.channels.blamed, pd.Index(by_place.tolist()))
    frame["channels"], frame["partners"] = wrong, scores.channels.partners
    bands = [getattr(scores.channels, band) for band in BANDS]
    return pd.concat([frame, band_frame(bands, names, frame.index)], axis=1)


def band_frame(bands: Any, names: Sequence[Name], index: pd.Index) -> pd.DataFrame:
    """From [band, row, channel]."""
    columns = [f"{band}[{name}]" for name in names for band in BANDS]
    return pd.DataFrame(np.stack(bands, axis=2).reshape(len(index), len(columns)), index, columns, copy=False)
