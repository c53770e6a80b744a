"""What a `MultiDetector` adds to a result, as users get it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from htmdet.models.multi.table import Name
from htmdet.result import Result, Scores, to_frame

BANDS = ("expected", "low", "high")
_FIELDS = [*Result.__annotations__.items(), ("channel", Any), ("channels", tuple), ("bands", dict)]
MultiResult = NamedTuple("MultiResult", _FIELDS)  # type: ignore[misc]
MultiResult.__doc__ = (
    """A `Result`, the channel most to blame, all that are wrong, and the band of each of those."""
)


def with_channels(result: Result, names: Sequence[Name], blamed: int, cells: np.ndarray) -> Any:
    """`cells` are the channels' own results for the row."""
    bands = {}
    if result.incident:
        wrong = np.flatnonzero(cells["incident"]).tolist()
        bands = dict(zip([names[place] for place in wrong], cells[wrong][list(BANDS)].tolist(), strict=True))
    return tuple.__new__(MultiResult, (*result, names[blamed] if blamed >= 0 else None, tuple(bands), bands))


def channel_frame(scores: Scores, names: Sequence[Name], index: pd.Index | None) -> pd.DataFrame:
    assert scores.channels
    frame, wrong, by_place = to_frame(scores, index), np.empty(len(scores), object), np.array(names, object)
    wrong.fill(())
    for row in np.flatnonzero(scores.incident):
        wrong[row] = tuple(by_place[scores.channels.wrong[row]])
    frame["channel"] = pd.Categorical.from_codes(scores.channels.blamed, pd.Index(by_place.tolist()))
    frame["channels"] = wrong
    bands = [getattr(scores.channels, band) for band in BANDS]
    return pd.concat([frame, band_frame(bands, names, frame.index)], axis=1)


def band_frame(bands: Any, names: Sequence[Name], index: pd.Index) -> pd.DataFrame:
    """From [band, row, channel]."""
    columns = [f"{band}[{name}]" for name in names for band in BANDS]
    return pd.DataFrame(np.stack(bands, axis=2).reshape(len(index), len(columns)), index, columns, copy=False)
