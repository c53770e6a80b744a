"""Recent rows, cleaned and standardised, and the terms that a column offers to a fit."""

from itertools import pairwise

import numpy as np

from htmdet.models.multi.context import CATEGORIES

# A term is a partner's mean over one of these spans of rows back, its square, or its distance from a knot.
LAG_EDGES = (0, 1, 2, 4, 8, 16, 32)
SQUARE, BEND = len(LAG_EDGES) - 1, len(LAG_EDGES)
KNOTS = np.array([0.0, -1.0, 1.0])  # standard deviations from the partner's mean
LEAST_ROWS = 128
KEPT_COLUMNS = 256  # whose terms are worked out once for all the channels


class Window:
    """Recent rows as [column, row]: numbers first, then from `first_mode` on the codes of modes."""

    def __init__(self, values: np.ndarray, usable: np.ndarray, first_mode: int) -> None:
        self.first_mode = first_mode
        self._terms: dict[int, np.ndarray] = {}
        self.usable = usable.copy()
        self.usable[:first_mode] &= ~glitches(values[:first_mode])
        self.codes = values[first_mode:].astype(np.int64)
        numbers = hold_last(values[:first_mode], self.usable[:first_mode])
        self.centre = numbers.mean(axis=1)
        width = np.ptp(numbers, axis=1)
        self.varies = np.append(width, np.ptp(self.codes, axis=1)) > 0
        self.varies &= self.usable.sum(axis=1) >= LEAST_ROWS
        # In two steps, so that neither huge nor tiny values are squared.
        width[width == 0] = 1
        unit = (numbers - self.centre[:, None]) / width[:, None]
        deviation = np.maximum(unit.std(axis=1), 1e-9)
        self.scale, self.standard = width * deviation, unit / deviation[:, None]

    def shared_variance(self, channels: int, pool: np.ndarray) -> np.ndarray:
        """[channel, column of the pool]: the share of the one's variance that the other accounts for."""
        targets, rows = self.standard[:channels], self.standard.shape[1]
        numbers = self.standard[pool[pool < self.first_mode]]
        bent = np.abs(numbers)  # for a relation that rises on both sides
        bent_share = (targets @ bent.T / rows) ** 2 / np.maximum(bent.var(axis=1), 1e-9)
        shares = [np.maximum((targets @ numbers.T / rows) ** 2, bent_share)]
        for codes in self.codes[pool[pool >= self.first_mode] - self.first_mode]:
            members = codes[:, None] == np.flatnonzero(np.bincount(codes))
            shares.append(((targets @ members) ** 2 / members.sum(axis=0) / rows).sum(axis=1, keepdims=True))
        return np.hstack(shares)

    def levels(self, channel: int, mode: int) -> np.ndarray:
        rows = self.usable[channel] & self.usable[mode]
        codes = self.codes[mode - self.first_mode][rows]
        counts = np.bincount(codes, minlength=CATEGORIES)
        return np.bincount(codes, self.standard[channel][rows], CATEGORIES) / np.where(counts, counts, np.nan)

    def terms(self, channel: int, partner: int) -> np.ndarray:
        """[shape, row]. A mode needs no curve, as each of its categories has a level of its own."""
        if partner in self._terms:
            return self._terms[partner]
        if partner < self.first_mode:
            series = self.standard[partner]
            curves = np.vstack([series**2, np.abs(series - KNOTS[:, None])])
        else:
            series = np.nan_to_num(self.levels(channel, partner))[self.codes[partner - self.first_mode]]
            curves = np.zeros((1 + len(KNOTS), len(series)))
        terms = np.vstack([*(trailing_mean(series, *lags) for lags in pairwise(LAG_EDGES)), curves])
        if partner < self.first_mode and len(self._terms) < KEPT_COLUMNS:
            self._terms[partner] = terms
        return terms


def glitches(values: np.ndarray) -> np.ndarray:
    """A few wild rows would decide a least-squares fit."""
    low, high = np.partition(values, (4, -5), axis=1)[:, (4, -5), None].swapaxes(0, 1)
    return (values < low - (high - low)) | (values > high + (high - low))


def hold_last(values: np.ndarray, usable: np.ndarray) -> np.ndarray:
    rows = np.where(usable, np.arange(values.shape[1]), usable.argmax(axis=1)[:, None])
    return np.take_along_axis(values, np.maximum.accumulate(rows, axis=1), axis=1)


def trailing_mean(series: np.ndarray, near: int, far: int) -> np.ndarray:
    """For each row, the mean of the rows from `near` up to `far` before it."""
    padded = np.concatenate([np.full(far - 1, series[0]), series[: len(series) - near]])
    return np.convolve(padded, np.full(far - near, 1 / (far - near)), "valid")
