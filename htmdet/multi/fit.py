"""Find, in a window of recent rows, how a channel follows from the other columns."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from htmdet.multi.context import CATEGORIES

# A term is a partner's mean over one of these stretches of rows back, or its distance from its own mean.
LAG_EDGES = (0, 1, 2, 4, 8, 16, 32)
BEND = len(LAG_EDGES) - 1
TERMS = 6
SHORTLIST = 4
POOL = 256  # columns searched for partners in one fit, so that time stays linear in channels
LEAST_ROWS = 128
LEAST_GAIN = 0.1  # share of the unexplained variance that a further term must take away
MOST_UNEXPLAINED = 0.5
LEAST_GAP = 0.05  # of the channel's standard deviation, however exact the relation
BLOCK = 16  # rows averaged to see a small gap that lasts


class Relation(NamedTuple):
    """expected = offset + sum of weight * term. `Relations` holds these stacked, one for each channel."""

    partner: np.ndarray  # [TERMS] columns; -1 where unused
    shape: np.ndarray  # [TERMS] an index into LAG_EDGES, or BEND
    weight: np.ndarray  # [TERMS]
    centre: np.ndarray  # [TERMS] the partner's mean
    level: np.ndarray  # [TERMS, CATEGORIES] for a mode, the channel's mean in each category
    offset: np.ndarray
    span: np.ndarray  # [2] the least and greatest value expected in the window
    limit: np.ndarray  # [2] the widest usual gap, for one row and for the mean of BLOCK rows


def no_relations(*channels: int) -> Relation:
    return Relation(
        partner=np.full((*channels, TERMS), -1),
        shape=np.zeros((*channels, TERMS), np.int64),
        weight=np.zeros((*channels, TERMS)),
        centre=np.zeros((*channels, TERMS)),
        level=np.zeros((*channels, TERMS, CATEGORIES)),
        offset=np.zeros(channels),
        span=np.zeros((*channels, 2)),
        limit=np.ones((*channels, 2)),
    )


class Window:
    """Recent rows as [column, row]: numbers first, then from `first_mode` on the codes of modes."""

    def __init__(self, values: np.ndarray, usable: np.ndarray, first_mode: int) -> None:
        self.first_mode = first_mode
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
        shares = [(targets @ self.standard[pool[pool < self.first_mode]].T / rows) ** 2]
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
        """[shape, row]. A mode needs no bend, as each of its categories has a level of its own."""
        if partner < self.first_mode:
            series = self.standard[partner]
            bend = np.abs(series)
        else:
            series = np.nan_to_num(self.levels(channel, partner))[self.codes[partner - self.first_mode]]
            bend = np.zeros_like(series)
        return np.vstack([*(trailing_mean(series, *lags) for lags in pairwise(LAG_EDGES)), bend])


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


def fit_relations(window: Window, relations: Relation, first_partner: int, turn: int) -> None:
    """Refit every channel's relation in place, on the columns from `first_partner` on."""
    channels = len(relations.offset)
    candidates = first_partner + np.flatnonzero(window.varies[first_partner:])
    pool = np.sort(np.roll(candidates, -turn * POOL)[:POOL])
    for channel, shares in enumerate(window.shared_variance(channels, pool)):
        # Less than this is chance, or too little to reach MOST_UNEXPLAINED even with a lag.
        likely = np.flatnonzero((shares > 0.02) & (pool != channel))
        shortlist = pool[likely[np.argsort(-shares[likely], kind="stable")[:SHORTLIST]]]
        partners = sorted(
            {*shortlist, *(p for p in relations.partner[channel] if p >= 0 and window.varies[p])}
        )
        found = (
            fit_relation(window, channel, partners, channels) if partners and window.varies[channel] else None
        )
        for stacked, part in zip(relations, found or no_relations(), strict=True):
            stacked[channel] = part


def fit_relation(window: Window, channel: int, partners: list[int], channels: int) -> Relation | None:
    target, rows = window.standard[channel], window.usable[channel].copy()
    rows[: LAG_EDGES[-1]] = False
    terms = np.vstack([window.terms(channel, partner) for partner in partners])
    chosen = choose_terms(terms[:, rows], target[rows])
    used, shapes = np.array(partners)[chosen // (BEND + 1)], chosen % (BEND + 1)
    rows &= window.usable[used].all(axis=0)
    if len(chosen) == 0 or rows.sum() < LEAST_ROWS:
        return None
    design = np.vstack([np.ones(len(target)), terms[chosen]])[:, rows]
    weights = np.linalg.lstsq(design @ design.T, design @ target[rows])[0]
    expected = weights @ design
    gaps = held_out(design, target[rows] - expected)
    # Any two wandering series seem related by their levels. Related ones also share their moves.
    if gaps.var() > MOST_UNEXPLAINED * target[rows].var() or moves(gaps) > MOST_UNEXPLAINED * moves(
        target[rows]
    ):
        return None

    centre, scale = window.centre[channel], window.scale[channel]
    relation = no_relations()
    for term, (partner, shape, weight) in enumerate(zip(used, shapes, weights[1:] * scale, strict=True)):
        relation.partner[term], relation.shape[term], relation.weight[term] = partner, shape, weight
        if partner < window.first_mode:
            relation.weight[term] /= window.scale[partner]
            relation.centre[term] = window.centre[partner]
        else:
            relation.level[term] = window.levels(channel, partner)
    relation.offset[...] = centre + scale * weights[0]
    relation.span[:] = centre + scale * np.array([expected.min(), expected.max()])
    limits = [widest_usual(each, channels) for each in (gaps, trailing_mean(gaps, 0, BLOCK)[BLOCK:])]
    relation.limit[:] = scale * np.maximum(limits, max(LEAST_GAP, 2.5 * resolution(target)))
    return relation


def choose_terms(terms: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Forward selection: take the term that explains most, remove its share from the rest, and repeat."""
    covariance = np.cov(terms, target)
    chosen: list[int] = []
    while len(chosen) < TERMS and covariance[-1, -1] > 1e-6:
        gains = covariance[:-1, -1] ** 2 / (covariance.diagonal()[:-1] + 1e-7)
        best = int(gains.argmax())
        if gains[best] < LEAST_GAIN * covariance[-1, -1]:
            break
        chosen.append(best)
        covariance -= np.outer(covariance[best], covariance[best] / covariance[best, best])
    return np.array(chosen, np.int64)


def held_out(design: np.ndarray, gaps: np.ndarray) -> np.ndarray:
    """The gaps in each half of the window, had the weights been fitted to the other half alone."""
    older, newer = slice(len(gaps) // 2), slice(len(gaps) // 2, None)
    halves = []
    for tested, fitted in ((older, newer), (newer, older)):
        terms = design[:, fitted]
        halves.append(
            gaps[tested] - np.linalg.lstsq(terms @ terms.T, terms @ gaps[fitted], 1e-9)[0] @ design[:, tested]
        )
    return np.concatenate(halves)


def block_means(series: np.ndarray) -> np.ndarray:
    return series[len(series) % BLOCK :].reshape(-1, BLOCK).mean(axis=1)


def moves(series: np.ndarray) -> float:
    return float(np.mean(np.diff(block_means(series)) ** 2))


def resolution(series: np.ndarray) -> float:
    """The step that readings are rounded to. A channel with only a few values has states, not rounding."""
    steps = np.diff(np.unique(series))
    return float(steps.min()) if len(steps) >= 10 else 0.0


def widest_usual(gaps: np.ndarray, channels: int) -> float:
    """In the channel's standard deviations. It reaches further the heavier the tail of the gaps."""
    sizes = np.sort(np.abs(gaps))
    common, rare = sizes[int(0.9 * len(sizes))], sizes[int(0.995 * len(sizes))]
    reach = np.clip((rare / (common + 1e-12)) ** 1.3, 2, 6)
    # Each further channel is a further chance of a wide gap, above all with a heavy tail.
    reach *= channels ** (0.05 + 0.4 * np.log(reach / 2))
    # Gaps that wander slowly have shown few independent values, and so less of their range.
    independent = len(gaps) / BLOCK * min(1, moves(gaps) / (2 * gaps.var() + 1e-24))
    return float(rare * reach * (1 + 1 / np.sqrt(independent + 1)))
