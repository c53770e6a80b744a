"""A stream with its right result, and the ways in which a detector can fall short of it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

OPEN_SHARE, CLOSED_SHARE = 0.95, 0.02


class Quiet(NamedTuple):
    rows: slice
    allowed: int  # alarms


@dataclass(frozen=True, eq=False, repr=False)
class Case:
    about: str  # how it was made, in one line
    values: np.ndarray
    timestamps: pd.DatetimeIndex | None
    faulty: np.ndarray  # true on each row that a fault changed
    usual: np.ndarray  # each row's mean had there been no fault; NaN where that is not known
    sigma: np.ndarray  # the standard deviation of the noise about `usual`
    due: tuple[slice, ...] = ()  # each must hold an alarm
    quiet: tuple[Quiet, ...] = ()
    open: tuple[slice, ...] = ()  # an incident must cover nearly all of each
    closed: tuple[slice, ...] = ()  # and nearly none of each of these

    def __repr__(self) -> str:
        return f"<Case of {len(self.values):,} rows: {self.about}>"


def shortfalls(case: Case, found: pd.DataFrame | Mapping[str, Any]) -> list[str]:
    """What is wrong with the columns `alarm` and `incident`, as `run` returns them. Empty if nothing is."""
    alarm, incident = np.asarray(found["alarm"], bool), np.asarray(found["incident"], bool)
    wrong = {
        "missed": any(not alarm[rows].any() for rows in case.due),
        "false alarms": any(alarm[rows].sum() > allowed for rows, allowed in case.quiet),
        "closed early": any(incident[rows].mean() < OPEN_SHARE for rows in case.open),
        "stayed open": any(incident[rows].mean() > CLOSED_SHARE for rows in case.closed),
    }
    return [name for name, happened in wrong.items() if happened]
