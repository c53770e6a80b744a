"""The Numenta Anomaly Benchmark's score: early alarms in labelled windows earn, others cost."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from htmdet.errors import InputError

NO_ALARMS = 1.1  # NAB's threshold for a detector that does best by staying silent


class Profile(NamedTuple):
    """What a missed window and a false alarm cost, where the earliest possible alarm earns 1."""

    miss: float
    false_alarm: float


PROFILES = {
    "standard": Profile(miss=1.0, false_alarm=0.11),
    "reward_low_FP_rate": Profile(miss=1.0, false_alarm=0.22),
    "reward_low_FN_rate": Profile(miss=2.0, false_alarm=0.11),
}


class NabScore(NamedTuple):
    score: float  # 0 for no alarms and 100 for perfect ones; NaN where there is no window to find
    threshold: float
    raw: float
    tp: int  # alarm rows inside windows
    fp: int  # alarm rows outside them
    found: int  # windows with an alarm
    windows: int
    false_alarm_cost: float  # what the alarms outside windows take from `raw`


class NabScorer:
    """Scores any number of runs on the same labelled streams, under every profile.

    Each stream is given as its number of rows and its windows, as (first row, last row) pairs. A run is
    one array of scores, or of boolean alarms, for each stream. NaN never alarms. `probation` is the number
    of rows at the start of each stream that count for nothing; by default NAB's 15%, and at most 750.

    >>> scorer = NabScorer([(100, [(60, 69)])])
    >>> scorer.at([np.arange(100) == 60], threshold=1)["standard"].score
    100.0
    """

    def __init__(self, streams: Iterable[tuple[int, ArrayLike]], probation: int | None = None) -> None:
        self._lengths: list[int] = []
        self._windows = 0
        worth, window = [np.empty(0)], [np.empty(0, np.int64)]
        for rows, windows in streams:
            edges = _check_windows(windows, rows)
            stream_worth, stream_window = _weigh_rows(rows, edges)
            stream_worth[: min(int(0.15 * rows), 750) if probation is None else probation] = np.nan
            worth.append(stream_worth)
            window.append(np.where(stream_window < 0, -1, stream_window + self._windows))
            self._lengths.append(rows)
            self._windows += len(edges)
        self._worth, self._window = np.concatenate(worth), np.concatenate(window)
        self._counts = ~np.isnan(self._worth)
        # As in NAB, a window that ends within probation cannot be missed, yet counts towards 100.
        self.missable = len(np.unique(self._window[self._counts & (self._window >= 0)]))

    def best(self, scores: Sequence[ArrayLike]) -> dict[str, NabScore]:
        """Each profile at its own best threshold, one for all the streams. Of equals, the highest."""
        flat = self._flatten(scores)
        rows = np.flatnonzero(self._counts & ~np.isnan(flat))
        rows = rows[np.argsort(-flat[rows], kind="stable")]
        falling = flat[rows]
        last_of_each = np.flatnonzero(np.diff(falling, append=-np.inf))
        silent = max(NO_ALARMS, np.nextafter(falling.max(initial=0), np.inf))
        thresholds = np.append(silent, falling[last_of_each])
        return self._pick(rows, np.append(0, last_of_each + 1), thresholds)

    def at(self, scores: Sequence[ArrayLike], threshold: float) -> dict[str, NabScore]:
        """Each profile at one threshold. For boolean alarms, give a threshold of 1."""
        rows = np.flatnonzero((self._flatten(scores) >= threshold) & self._counts)
        return self._pick(rows, np.array([len(rows)]), np.array([threshold]))

    def row_worth(self) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
        """What an alarm earns on each row, unweighted and NaN in probation, and the row's window or -1."""
        return self._worth, self._window

    def _flatten(self, scores: Sequence[ArrayLike]) -> NDArray[np.float64]:
        arrays = [np.asarray(stream) for stream in scores]
        if [array.shape for array in arrays] != [(rows,) for rows in self._lengths]:
            raise InputError("the scores must hold one array for each stream, with one number for each row")
        flat = np.concatenate([np.empty(0), *arrays])
        if np.isinf(flat).any():
            raise InputError("a score is infinite, so no threshold lies above it")
        return flat

    def _pick(
        self, rows: NDArray[np.intp], stops: NDArray[np.intp], thresholds: NDArray[np.float64]
    ) -> dict[str, NabScore]:
        """For each profile, the best of the choices 'alarm at rows[:stop]'."""
        worth, window = self._worth[rows], self._window[rows]
        inside = window >= 0
        gain = np.zeros(len(rows))
        first = np.zeros(len(rows), bool)
        by_window = np.flatnonzero(inside)[np.argsort(window[inside], kind="stable")]
        for alarms in np.split(by_window, np.flatnonzero(np.diff(window[by_window])) + 1):
            # Only a window's earliest alarm earns, so each adds what it betters the ones before it by.
            gain[alarms] = np.diff(np.maximum.accumulate(worth[alarms]), prepend=0)
            first[alarms[:1]] = True
        earned, found, tp, lost = (
            np.append(0, np.cumsum(each))[stops] for each in (gain, first, inside, np.where(inside, 0, worth))
        )
        picked = {}
        for name, profile in PROFILES.items():
            null = -profile.miss * self.missable
            above_null = earned + profile.miss * found + profile.false_alarm * lost
            i = np.argmax(above_null)
            picked[name] = NabScore(
                score=float(100 * above_null[i] / (self._windows - null)) if self._windows else np.nan,
                threshold=float(thresholds[i]),
                raw=float(null + above_null[i]),
                tp=int(tp[i]),
                fp=int(stops[i] - tp[i]),
                found=int(found[i]),
                windows=self._windows,
                false_alarm_cost=float(profile.false_alarm * abs(lost[i])),
            )
        return picked


def _check_windows(windows: ArrayLike, rows: int) -> NDArray[np.int64]:
    edges = np.asarray(windows, np.int64).reshape(-1, 2)
    edges = edges[np.argsort(edges[:, 0])]
    end_before = -1
    for first, last in edges:
        if not 0 <= first <= last < rows:
            raise InputError(f"the window from row {first} to row {last} does not lie within {rows} rows")
        if first <= end_before:
            raise InputError(f"the window from row {first} to row {last} overlaps the one before it")
        end_before = last
    return edges


def _weigh_rows(rows: int, edges: NDArray[np.int64]) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    """What an alarm on each row is worth before the profile's weights, and its window, or -1."""
    worth, window = np.full(rows, -1.0), np.full(rows, -1)
    for number, (first, last) in enumerate(edges):
        width = last - first + 1
        window[first : last + 1] = number
        worth[first : last + 1] = _sigmoid(np.arange(-width, 0) / width) / _sigmoid(np.array(-1.0))
        # A false alarm costs less within three widths of the window before it.
        next_start = edges[number + 1, 0] if number + 1 < len(edges) else rows
        after = np.arange(last + 1, min(last + 1 + 3 * (width - 1), next_start))
        worth[after] = _sigmoid((after - last) / max(width - 1, 1))
    return worth, window


def _sigmoid(position: NDArray[np.floating]) -> NDArray[np.floating]:
    return 2 / (1 + np.exp(5 * position)) - 1
