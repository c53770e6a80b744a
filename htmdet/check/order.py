"""The order in which rows are scored: oldest first, within each key. Python and the commands share it."""

import numpy as np

from htmdet.check.timestamps import DAY, NO_TIME

CLOCK_CHANGE = 3600 * 10**9
MOST_STRAGGLERS = 0.25
YEAR = 365 * DAY
YEARS = 2 * (2**63 // YEAR + 1)  # all that a timestamp can hold


class Direction:
    """Which way time runs, from rows that may come in pieces."""

    def __init__(self) -> None:
        self.forward = self.back = self.repeats = 0
        self._latest = np.full(1, NO_TIME)  # for each key
        self._years = np.zeros(YEARS, bool)
        self._long_steps: dict[bool, set[int]] = {True: set(), False: set()}  # forward or not: pairs of years

    def add(self, instants: np.ndarray, places: np.ndarray | None = None) -> None:
        """`places` numbers each row's key, in the same way for every piece."""
        timed = instants != NO_TIME
        if not timed.any():
            return
        after = instants[timed]
        if places is None:
            before, self._latest[0] = np.append(self._latest[0], after[:-1]), after[-1]
        else:
            order = np.argsort(places := places[timed], kind="stable")
            after, places = after[order], places[order].astype(np.int64)
            new_keys = max(0, places[-1] + 1 - len(self._latest))
            self._latest = np.append(self._latest, np.full(new_keys, NO_TIME))
            before, starts = np.roll(after, 1), np.diff(places, prepend=-1) != 0
            before[starts] = self._latest[places[starts]]
            self._latest[places[starts]] = after[np.roll(starts, -1)]
        self._years[_year(after)] = True
        known = before != NO_TIME
        before, after = before[known], after[known]
        forward, back = after > before, after < before
        self.forward += int(forward.sum())
        self.back += int(back.sum())
        self.repeats += int((after == before).sum())
        long = np.abs((after >> 1) - (before >> 1)) > CLOCK_CHANGE // 2  # halves cannot overflow
        for way, steps in ((True, long & forward), (False, long & back)):
            pairs = _year(before[steps]) * YEARS + _year(after[steps])
            self._long_steps[way].update(np.unique(pairs).tolist())

    @property
    def steps(self) -> int:
        return self.forward + self.back + self.repeats

    @property
    def newest_first(self) -> bool:
        return self.back > self.forward

    @property
    def shuffled(self) -> bool:
        """A clock that is put back or reset, or a few late rows, are part of the stream; more is disorder."""
        stragglers = min(self.forward, self.back)
        too_many = stragglers > max(1, MOST_STRAGGLERS * (self.forward + self.back))
        return too_many or not all(map(self._is_reset, self._long_steps[self.newest_first]))

    @property
    def clock_reset(self) -> bool:
        return any(map(self._is_reset, self._long_steps[self.newest_first]))

    def _is_reset(self, pair: int) -> bool:
        """Whether a step crosses more empty years than the rows fill, as when a clock restarts at 1970."""
        first, last = sorted(divmod(pair, YEARS))
        return bool((~self._years[first:last]).sum() > self._years.sum())


def _year(instants: np.ndarray) -> np.ndarray:
    return instants // YEAR + YEARS // 2


def sort_times(instants: np.ndarray, previous: int = NO_TIME) -> np.ndarray:
    """What to sort by: a row with no timestamp stays beside the row before it."""
    instants = np.append(previous, instants)
    timed = np.where(instants != NO_TIME, np.arange(len(instants)), 0)
    return instants[np.maximum.accumulate(timed)][1:]


def time_order(instants: np.ndarray, places: np.ndarray | None = None) -> np.ndarray | None:
    """The rows in the order in which to score them, or None if that is the order that they have.

    >>> time_order(np.array([3, 2, 1]) * DAY).tolist(), time_order(np.array([1, 2, 3]) * DAY)
    ([2, 1, 0], None)
    """
    if (instants[1:] >= instants[:-1]).all():
        return None
    direction = Direction()
    direction.add(instants, places)
    order = np.arange(len(instants))[:: -1 if direction.newest_first else 1]
    if direction.shuffled:
        return order[np.argsort(sort_times(instants)[order], kind="stable")]
    return order if direction.newest_first else None
