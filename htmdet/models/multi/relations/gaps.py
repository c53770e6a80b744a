"""How well each relation holds on rows that it was not fitted to, and when it is broken.

A *gap* is the value less the prediction. The *strain* is the gap, or its recent mean, over the limit that
earlier gaps have set. From a strain of 1 the relation is broken, until the gaps are small again.
"""

import math
from typing import NamedTuple

import numpy as np

from htmdet.baseline.tails import BLOCKS, FILLING, MEDIAN, RARE, WAITING, Tails, make_tails
from htmdet.compiled.arrays import record
from htmdet.compiled.jit import inline, stage
from htmdet.compiled.tuning import constants
from htmdet.config import Config
from htmdet.models.multi.relations.predict import Relations
from htmdet.models.multi.relations.window import WINDOW
from htmdet.state.fields import Scratch, Shared, with_rows

VIEWS = BRIEF, LASTING = (0, 1)
PROBATION_ROWS, PROBATION_BLOCKS = 128, 4  # on which a relation is tried before it counts
MISFIT_ROWS = 256
CALM = 0.5  # the strain below which a broken relation is mending
MOST_STRAIN = 1e4
MOST_LASTING = 2.0  # so that the mean of a wide gap comes back soon after the rows do


class Gaps(NamedTuple):
    settings: Shared
    usual: Tails  # [2 * relation + view]
    sizes: Scratch  # likewise, for this row
    kept: np.ndarray  # [relation, ring of rows]: false where it was broken
    now: np.ndarray  # [relation]


def make_gaps(relations: int, config: Config) -> Gaps:
    now = record(
        tried=0,  # rows
        misfit=0.0,  # the share of the channel's variance left on them
        idle=0,  # rows since its last prediction
        mean=0.0,
        limit=0.0,
        strain=0.0,  # with the gap's sign
        broken=0,  # rows
        calm=0,
        stale=0,  # it is waiting to be fitted afresh
        worst=0.0,  # the widest gap of the latest break
        worst_mean=0.0,
        began=0,  # the rows at which that began and ended
        ended=0,
        accepted=0.0,  # the widest gap that has been marked normal
    )
    return Gaps(
        settings=constants(config.channels.relations),
        usual=with_rows(make_tails(len(VIEWS) * relations, config.channels.relations.rarity), BLOCKS),
        sizes=np.zeros(len(VIEWS) * relations),
        kept=np.ones((relations, WINDOW), bool),
        now=now.repeat(relations),
    )


@inline
def is_trusted(gaps: Gaps, relation: int) -> bool:
    proven = (
        gaps.now[relation].tried >= PROBATION_ROWS and gaps.usual.counts[2 * relation] >= PROBATION_BLOCKS
    )
    return proven and gaps.now[relation].misfit <= gaps.settings[0].unexplained


@stage
def measure(gaps: Gaps, relations: Relations, relation: int, gap: float, slack: float) -> None:
    """Set the relation's strain, which is 0 unless it is trusted."""
    now, least = gaps.now[relation], max(relations.least_gap[relation], gaps.now[relation].accepted)
    now.strain, gaps.sizes[2 * relation + BRIEF], gaps.sizes[2 * relation + LASTING] = 0.0, math.nan, math.nan
    now.idle = now.idle + 1 if math.isnan(gap) else 0
    if now.idle:
        return
    now.limit = _limit(gaps, 2 * relation + BRIEF, least) + slack
    # Capped, so that one wild row is not also a lasting gap.
    cap = now.limit if gaps.usual.counts[2 * relation] else relations.deviation[relation]
    now.mean += (min(max(gap, -cap), cap) - now.mean) / gaps.settings[0].lasting_rows
    if is_trusted(gaps, relation):
        limit = _limit(gaps, 2 * relation + LASTING, least) + slack
        now.mean = min(max(now.mean, -MOST_LASTING * limit), MOST_LASTING * limit)
        brief, lasting = gap / now.limit, now.mean / limit
        now.strain = min(max(brief if abs(brief) > abs(lasting) else lasting, -MOST_STRAIN), MOST_STRAIN)


@inline
def _limit(gaps: Gaps, track: int, least: float) -> float:
    """It reaches further the heavier the tail of the gaps."""
    rare, usual = gaps.usual.marks[track, RARE], gaps.usual.marks[track, MEDIAN]
    limit = gaps.settings[0].reach * rare * (rare + least) / (usual + least)
    return limit if limit > least else least


@stage
def follow_break(gaps: Gaps, relation: int, gap: float, wrong: bool, calm: bool, position: int) -> None:
    now = gaps.now[relation]
    if wrong and not now.broken:
        now.began, now.worst, now.worst_mean = position, 0.0, 0.0
        for track in range(2 * relation, 2 * relation + 2):  # which may hold its beginning
            gaps.usual.open[FILLING, track] = gaps.usual.open[WAITING, track] = -math.inf
    if wrong or now.broken:
        now.broken, now.ended, now.calm = now.broken + 1, position, now.calm + 1 if calm else 0
        now.worst = abs(gap) if abs(gap) > now.worst else now.worst
        now.worst_mean = max(abs(now.mean), now.worst_mean)
        if now.calm >= gaps.settings[0].lasting_rows:
            # However long it was, it counts as one block, so only frequent breaks widen the limit.
            now.broken, usual = 0, gaps.usual.open[FILLING]
            usual[2 * relation + BRIEF], usual[2 * relation + LASTING] = now.worst, now.worst_mean
    gaps.kept[relation, position % WINDOW] = not now.broken


@stage
def learn_gap(gaps: Gaps, relations: Relations, relation: int, gap: float, slack: float) -> None:
    now = gaps.now[relation]
    now.tried += 1
    size = max(abs(gap) - slack, 0.0)
    misfit = min(size / relations.deviation[relation], 3.0) ** 2
    now.misfit += (misfit + 1e-100 - now.misfit) / min(now.tried, MISFIT_ROWS)
    gaps.sizes[2 * relation + BRIEF] = size
    gaps.sizes[2 * relation + LASTING] = max(abs(now.mean) - slack, 0.0)


@stage
def start_afresh(gaps: Gaps, relation: int, position: int) -> None:
    """The break is the new normal. The relation rests until the next fit, which sees only later rows."""
    now, usual = gaps.now[relation], gaps.usual
    for back in range(WINDOW):
        gaps.kept[relation, (position - back) % WINDOW] = back <= position - now.began
    now.stale, now.broken, now.tried, now.mean, now.accepted = 1, 0, 0, 0.0, 0.0
    for track in range(2 * relation, 2 * relation + 2):
        usual.counts[track], usual.open[FILLING, track], usual.open[WAITING, track] = 0, -math.inf, -math.inf
        usual.marks[track, RARE] = usual.marks[track, MEDIAN] = math.nan
        for block in range(BLOCKS):
            usual.ranked[track, block] = -math.inf
