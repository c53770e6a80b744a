"""Find, in the window of latest rows, how each channel follows from the other columns."""

import threading

import numpy as np
from threadpoolctl import ThreadpoolController

from htmdet.models.multi.context import CATEGORIES
from htmdet.models.multi.relations.predict import PARTNERS, Relations
from htmdet.models.multi.relations.window import (
    LONGEST_LAG,
    SHAPES,
    SQUARE,
    Window,
    slots,
    terms_of,
    without_glitches,
)
from htmdet.models.multi.settings import RelationConfig

FIRST_FIT, LONGEST_WAIT = 128, 512  # rows
LEAST_ROWS = 64
TERMS = 6
COUNTER_RISES = 20  # for each fall
POOL = 512  # columns searched for partners in one fit, so that time stays linear in channels
BLOCK = 16  # rows averaged to see how a series moves
_THREADS = ThreadpoolController()
_LIMITING = threading.Lock()  # the limit is the process's, so overlapping fits would restore it wrongly


def next_fit(rows: int) -> int:
    """The count of rows at which it is due. A young stream is fitted more often."""
    wait = min(max(1 << rows.bit_length() >> 2, 1), LONGEST_WAIT)
    return max((rows // wait + 1) * wait, FIRST_FIT)


class Columns:
    """The window's rows, oldest first, cleaned and standardised: [column, row]."""

    def __init__(self, window: Window, is_mode: np.ndarray) -> None:
        self.slots, self.is_mode = slots(window), is_mode
        values, self.usable = window.values.take(self.slots, 1), window.usable.take(self.slots, 1)
        self.codes = {
            int(column): values[column].astype(int) % CATEGORIES for column in np.flatnonzero(is_mode)
        }
        values, clean = without_glitches(values, self.usable)
        self.usable[~is_mode] = clean[~is_mode]
        steps = np.diff(values)
        rises, falls = np.count_nonzero(steps > 0, axis=1), np.count_nonzero(steps < 0, axis=1)
        is_counter = rises > COUNTER_RISES * (falls + 1)  # two of which drift apart, and restart apart
        self.centres = values.mean(axis=1)
        values -= self.centres[:, None]
        self.scales = np.sqrt(np.einsum("ij,ij->i", values, values) / values.shape[1])
        self.varies = (rises + falls > 0) & (self.scales > 0) & ~is_counter
        self.standard = (values / np.where(self.varies, self.scales, np.inf)[:, None]).astype(np.float32)

    def shared_variance(self, channels: int, pool: np.ndarray) -> np.ndarray:
        """[channel, column of the pool]: the share of the one's variance that the other accounts for."""
        targets, rows = self.standard[:channels], self.standard.shape[1]
        bent = np.abs(self.standard[pool])  # for a relation that rises on both sides
        shares = np.maximum(
            (targets @ self.standard[pool].T / rows) ** 2,
            (targets @ bent.T / rows) ** 2 / np.maximum(bent.var(axis=1), 1e-3),
        )
        for place in np.flatnonzero(self.is_mode[pool]):
            codes = self.codes[pool[place]]
            members = codes[:, None] == np.flatnonzero(np.bincount(codes))
            shares[:, place] = ((targets @ members) ** 2 / members.sum(axis=0) / rows).sum(axis=1)
        return np.where(pool == np.arange(channels)[:, None], 0, shares)

    def levels(self, channel: int, mode: int, rows: np.ndarray) -> np.ndarray:
        """The channel's mean in each category."""
        codes = self.codes[mode][rows]
        counts = np.bincount(codes, minlength=CATEGORIES)
        return np.bincount(codes, self.standard[channel][rows], CATEGORIES) / np.where(counts, counts, np.nan)


def fit_relations(
    relations: Relations,
    window: Window,
    kept: np.ndarray,
    is_mode: np.ndarray,
    channels: int,
    settings: RelationConfig,
) -> None:
    """In place. `kept` [relation, ring of rows] says which rows each may learn from."""
    columns = Columns(window, is_mode)
    turn = int(window.now["rows"][0]) // LONGEST_WAIT
    pool = np.sort(np.roll(np.flatnonzero(columns.varies), -turn * POOL)[:POOL])
    # On a busy machine, BLAS threads wait on each other a hundred times longer than the fit takes.
    with _LIMITING, _THREADS.limit(limits=1, user_api="blas"):
        shares = columns.shared_variance(channels, pool)
        shares = np.vstack([shares, shares * (pool >= channels)])[: len(kept)]
        ranked = np.argsort(-shares, kind="stable")[:, :PARTNERS]
        worth = np.take_along_axis(shares, ranked, axis=1) > settings.gain / PARTNERS
        for relation in np.flatnonzero(worth.any(axis=1) | (relations.partners[:, 0] >= 0)).tolist():
            # The best partner so far stays on the shortlist, as it may be outside this turn's pool.
            best = [each for each in relations.partners[relation, :1].tolist() if each >= 0]
            partners = list(dict.fromkeys(best + pool[ranked[relation, worth[relation]]].tolist()))[:PARTNERS]
            channel = relation % channels
            rows = kept[relation, columns.slots] & columns.usable[[channel, *partners]].all(axis=0)
            if rows[LONGEST_LAG:].sum() >= LEAST_ROWS:
                relations.partners[relation] = -1
                if relation >= channels or min(partners) < channels:
                    _fit(relations, relation, columns, channel, partners, rows, settings)


def _fit(
    relations: Relations,
    relation: int,
    columns: Columns,
    channel: int,
    partners: list[int],
    rows: np.ndarray,
    settings: RelationConfig,
) -> None:
    series = columns.standard[partners]
    levels = {each: columns.levels(channel, each, rows) for each in partners if columns.is_mode[each]}
    for mode, level in levels.items():
        series[partners.index(mode)] = np.nan_to_num(level)[columns.codes[mode]]
    terms = terms_of(series)
    terms[columns.is_mode[partners], SQUARE:] = 0  # each category has a level of its own, and needs no curve
    table = np.vstack([*terms, columns.standard[channel, LONGEST_LAG:]])
    table = table if rows.all() else table.compress(rows[LONGEST_LAG:], axis=1)
    means = table.mean(axis=1)
    table -= means[:, None]
    covariance = (table @ table.T).astype(float) / table.shape[1]
    if not (chosen := choose_terms(covariance, settings.gain)):
        return
    weights = np.linalg.solve(covariance[np.ix_(chosen, chosen)], covariance[chosen, -1])
    predicted = weights @ table[chosen]
    gaps = table[-1] - predicted
    if gaps @ gaps / len(gaps) > settings.unexplained * covariance[-1, -1]:
        return
    # Any two wandering series seem related by their levels. Related ones also share their moves.
    if _moves(gaps) > (1 - settings.gain) * _moves(table[-1]):
        return

    deviation, dense = columns.scales[channel], np.zeros(terms.shape[:2])
    dense.flat[chosen] = weights * deviation
    for place, listed in enumerate(dict.fromkeys(term // SHAPES for term in chosen)):
        partner, at = partners[listed], (relation, place)
        relations.partners[at], relations.weights[at] = partner, dense[listed]
        relations.centres[at], relations.scales[at] = columns.centres[partner], columns.scales[partner]
        relations.slopes[at] = dense[listed, :SQUARE].sum() / (columns.scales[partner] or np.inf)
        if partner in levels:
            relations.scales[at], relations.levels[at] = 0, levels[partner]
    middle = columns.centres[channel] + deviation * float(means[-1])
    relations.offset[relation] = middle - deviation * (weights @ means[chosen])
    relations.lowest[relation] = middle + deviation * predicted.min()
    relations.highest[relation] = middle + deviation * predicted.max()
    relations.deviation[relation] = deviation
    relations.least_gap[relation] = deviation * max(settings.least_gap, 2 * _resolution(table[-1]))


def choose_terms(covariance: np.ndarray, gain: float) -> list[int]:
    """Forward selection: take the term that explains most of the last variable, remove its share, repeat."""
    covariance, chosen = covariance.copy(), list[int]()
    while len(chosen) < TERMS and covariance[-1, -1] > 1e-5:  # below that, single precision has its say
        gains = covariance[-1, :-1] ** 2 / (np.abs(covariance.diagonal()[:-1]) + 1e-5)
        best = int(gains.argmax())
        if gains[best] < gain * covariance[-1, -1]:
            break
        chosen.append(best)
        covariance -= covariance[best, :, None] * (covariance[best] / covariance[best, best])
    return chosen


def _moves(series: np.ndarray) -> float:
    steps = np.diff(series[len(series) % BLOCK :].reshape(-1, BLOCK).sum(axis=1))
    return float(steps @ steps)


def _resolution(series: np.ndarray) -> float:
    """The step that readings are rounded to. A channel with only a few values has states, not rounding."""
    steps = np.diff(np.sort(series))
    steps = steps[steps > 0]
    return float(steps.min()) if len(steps) >= 10 else 0.0
