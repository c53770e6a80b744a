"""Compare each channel, row by row, with what the other columns say that it should be."""

import threading
from typing import NamedTuple

import numpy as np
from threadpoolctl import ThreadpoolController

from htmdet.compiled.jit import inline, kernel
from htmdet.models.multi.fit import BLOCK, KINDS, TERMS, Relation, fit_relations, no_relations
from htmdet.models.multi.window import BEND, LAG_EDGES, SQUARE, Window

WINDOW = 2048
REFIT = 256  # rows between fits
RECORD = 16  # fits whose worst miss is remembered
PROBATION = 2  # fits that must have been tried on later rows before a break counts
LARGEST = 1e300  # a window of these still adds up
SLACK = 0.25  # a relation is trusted less beyond the span that it was fitted on
SETTLE = 32  # rows for which a break stays news, unless it grows
LONGEST_BREAK = 256  # rows kept out of the fit before a break is taken for the new normal
_THREADS = ThreadpoolController()
_LIMITING = threading.Lock()  # the limit is the process's, so overlapping fits would restore it wrongly


class Recent(NamedTuple):
    rows: np.ndarray  # [1] how many have passed
    values: np.ndarray  # [column, WINDOW] a ring, in which a missing value repeats the last
    usable: np.ndarray  # [column, WINDOW] false where missing or broken
    gaps: np.ndarray  # [relation, BLOCK] a ring
    misses: np.ndarray  # [relation, 2, RECORD] a ring of each fit's widest gaps on the rows after it, or NaN
    proven: np.ndarray  # [relation]
    broken_for: np.ndarray  # [relation] rises by a row while broken and falls by a row while not
    known_strain: np.ndarray  # [relation] what the current break has been reported at


class Gaps(NamedTuple):
    """[kind of relation, row, channel]"""

    gap: np.ndarray  # the value less the expected one; NaN where nothing is expected
    strain: np.ndarray  # the gap over the widest usual one, so that a relation breaks above 1


class Relations:
    """Columns are the score channels, then the context's readings, then the codes of its modes."""

    def __init__(self, channels: int, context: int) -> None:
        self.first_mode = channels + context
        columns, relations = channels + 2 * context, len(KINDS) * channels
        self.fitted = no_relations(relations)
        self.recent = Recent(
            rows=np.zeros(1, np.int64),
            values=np.zeros((columns, WINDOW)),
            usable=np.zeros((columns, WINDOW), bool),
            gaps=np.zeros((relations, BLOCK)),
            misses=np.full((relations, 2, RECORD), np.nan),
            proven=np.zeros(relations, bool),
            broken_for=np.zeros(relations, np.int64),
            known_strain=np.ones(relations),
        )

    def run(self, table: np.ndarray) -> Gaps:
        gaps, strains = np.empty((2, len(table), len(self.fitted.offset)))
        start = 0
        while start < len(table):
            rows = slice(start, start + REFIT - self.recent.rows[0] % REFIT)
            compare(self.recent, self.fitted, self.first_mode, table[rows], gaps[rows], strains[rows])
            if self.recent.rows[0] % REFIT == 0:
                self._refit()
            start = rows.stop
        return Gaps(*(each.reshape(len(table), len(KINDS), -1).swapaxes(0, 1) for each in (gaps, strains)))

    def _refit(self) -> None:
        rows = int(self.recent.rows[0])
        slots = np.arange(max(rows - WINDOW, 0), rows) % WINDOW
        values, usable = self.recent.values.take(slots, axis=1), self.recent.usable.take(slots, axis=1)
        if len(values) > 1:
            # On a busy machine, BLAS threads wait on each other a hundred times longer than the fit takes.
            with _LIMITING, _THREADS.limit(limits=1, user_api="blas"):
                fit_relations(Window(values, usable, self.first_mode), self.fitted, rows // REFIT)
        self._heed_record()
        self.recent.misses[:, :, rows // REFIT % RECORD] = np.nan

    def _heed_record(self) -> None:
        """Hindsight flatters a fit. Allow twice the miss that one fit in four has really made."""
        tried = np.isfinite(self.recent.misses).sum(axis=2, keepdims=True)
        widest_first = -np.sort(-self.recent.misses)
        usual = np.take_along_axis(widest_first, np.minimum(tried // 4, 3), axis=2)[..., 0]
        np.fmax(self.fitted.limit, 2 * usual, out=self.fitted.limit)
        self.recent.proven[:] = tried[:, 0, 0] >= PROBATION


@kernel
def compare(
    recent: Recent,
    fitted: Relation,
    first_mode: int,
    table: np.ndarray,
    gaps: np.ndarray,
    strains: np.ndarray,
) -> None:
    channels = len(fitted.offset) // len(KINDS)
    for row in range(len(table)):
        now = recent.rows[0] % WINDOW
        for column, value in enumerate(table[row]):
            present = abs(value) < LARGEST
            recent.values[column, now] = value if present else recent.values[column, (now - 1) % WINDOW]
            recent.usable[column, now] = present
        for relation in range(len(fitted.offset)):
            channel, expected = relation % channels, expect(recent, fitted, first_mode, relation, now)
            gap = recent.values[channel, now] - expected
            known = np.isfinite(gap) and recent.usable[channel, now]
            gaps[row, relation] = gap if known else np.nan
            strains[row, relation] = strain_of(recent, fitted, relation, now, gap, expected) if known else 0
        # Only now, because a broken channel still serves as a partner on this row.
        for channel in range(channels):
            if strains[row, channel] > 1 and recent.broken_for[channel] < LONGEST_BREAK:
                recent.usable[channel, now] = False
        for relation in range(len(fitted.offset)):
            strains[row, relation] = follow_break(recent, relation, strains[row, relation])
        recent.rows[0] += 1


@inline
def expect(recent: Recent, fitted: Relation, first_mode: int, relation: int, now: int) -> float:
    """NaN without a relation, where a partner is missing, and in a mode that the fit has not seen."""
    if fitted.partner[relation, 0] < 0:
        return np.nan
    expected = fitted.offset[relation]
    for term in range(TERMS):
        partner, shape = fitted.partner[relation, term], fitted.shape[relation, term]
        if partner < 0:
            break
        if not recent.usable[partner, now]:
            return np.nan
        near, far = (0, 1) if shape >= SQUARE else (LAG_EDGES[shape], LAG_EDGES[shape + 1])
        total = 0.0
        for back in range(near, far):
            value = recent.values[partner, (now - back) % WINDOW]
            if partner < first_mode:
                total += (value - fitted.centre[relation, term]) / fitted.scale[relation, term]
            else:
                total += fitted.level[relation, term, int(value)]
        total = abs(total) if shape == BEND else total**2 if shape == SQUARE else total / (far - near)
        expected += fitted.weight[relation, term] * total
    return expected


@inline
def strain_of(
    recent: Recent, fitted: Relation, relation: int, now: int, gap: float, expected: float
) -> float:
    slack = SLACK * max(expected - fitted.span[relation, 1], fitted.span[relation, 0] - expected, 0.0)
    # Capped, so that one wild row is not also a lasting gap.
    cap = 6 * (fitted.limit[relation, 1] + slack)
    recent.gaps[relation, now % BLOCK] = min(max(gap, -cap), cap)
    strain, turn = 0.0, recent.rows[0] // REFIT % RECORD
    for view, size in enumerate((abs(gap), abs(recent.gaps[relation].mean()))):
        recent.misses[relation, view, turn] = np.fmax(recent.misses[relation, view, turn], size - slack)
        strain = max(strain, size / (fitted.limit[relation, view] + slack + 1 / LARGEST))
    return min(strain, 1e9) if recent.proven[relation] else 0.0


@inline
def follow_break(recent: Recent, relation: int, strain: float) -> float:
    """Report a break once: after SETTLE rows, again only if it doubles."""
    broken_for = recent.broken_for[relation]
    news = strain / recent.known_strain[relation]
    if strain > 1:
        recent.broken_for[relation] = min(broken_for + 1, LONGEST_BREAK + SETTLE)
    else:
        recent.broken_for[relation] = max(broken_for - 1, 0)
    if broken_for >= SETTLE:
        recent.known_strain[relation] = max(recent.known_strain[relation], 2 * strain)
    elif broken_for == 0:
        recent.known_strain[relation] = 1 + (recent.known_strain[relation] - 1) * (1 - 1 / SETTLE)
    return news
