"""Find, in a window of recent rows, how a channel follows from the other columns."""

from typing import NamedTuple

import numpy as np

from htmdet.models.multi.context import CATEGORIES
from htmdet.models.multi.window import BEND, KNOTS, LAG_EDGES, LEAST_ROWS, Window, trailing_mean

# A channel's relations: to the best partners, to others as a second opinion, and to the context alone.
KINDS = BEST, SECOND, TO_CONTEXT = (0, 1, 2)
TURNS = (2, 4, 1)  # by kind: a settled relation is refitted on one turn in so many
SETTLED_TURN = 8
TERMS = 6
SHORTLIST = 4
POOL = 256  # columns searched for partners in one fit, so that time stays linear in channels
LEAST_SHARED = 0.02  # of its variance; less is chance, or too little to be of use even with a lag
LEAST_GAIN = 0.1  # share of the unexplained variance that a further term must take away
MOST_UNEXPLAINED = 0.5  # of the channel's variance
MOST_MOVES = 0.9  # likewise, of its moves from one block to the next
LEAST_GAP = 0.05  # of the channel's standard deviation, however exact the relation
BLOCK = 16  # rows averaged to see a small gap that lasts


class Relation(NamedTuple):
    """expected = offset + sum of weight * term. `Relations` stacks these by kind and then by channel."""

    partner: np.ndarray  # [TERMS] columns; -1 where unused
    shape: np.ndarray  # [TERMS] an index into LAG_EDGES, SQUARE or BEND
    weight: np.ndarray  # [TERMS]
    centre: np.ndarray  # [TERMS] the partner's mean, or the knot
    scale: np.ndarray  # [TERMS] its standard deviation
    level: np.ndarray  # [TERMS, CATEGORIES] for a mode, the channel's mean in each category
    offset: np.ndarray
    span: np.ndarray  # [2] the least and greatest value expected in the window
    limit: np.ndarray  # [2] the widest usual gap, for one row and for the mean of BLOCK rows


def no_relations(*stack: int) -> Relation:
    return Relation(
        partner=np.full((*stack, TERMS), -1),
        shape=np.zeros((*stack, TERMS), np.int64),
        weight=np.zeros((*stack, TERMS)),
        centre=np.zeros((*stack, TERMS)),
        scale=np.ones((*stack, TERMS)),
        level=np.zeros((*stack, TERMS, CATEGORIES)),
        offset=np.zeros(stack),
        span=np.zeros((*stack, 2)),
        limit=np.ones((*stack, 2)),
    )


def fit_relations(window: Window, relations: Relation, turn: int) -> None:
    """Refit, in place, every kind of relation for every channel."""
    channels = len(relations.offset) // len(KINDS)
    pool = np.sort(np.roll(np.flatnonzero(window.varies), -turn * POOL)[:POOL])
    for channel, shares in enumerate(window.shared_variance(channels, pool)):
        order = np.argsort(-shares, kind="stable")
        ranked = pool[order][shares[order] > LEAST_SHARED].tolist()
        barred = {channel}
        for kind in KINDS:
            slot = kind * channels + channel
            if kind == TO_CONTEXT:
                barred = set(range(channels))
            present = set(relations.partner[slot].tolist()) - {-1}
            settled = turn > SETTLED_TURN and present and max(present) < window.first_mode
            if settled and (turn + channel) % TURNS[kind] and barred.isdisjoint(present):
                barred |= present
                continue
            shortlist = [column for column in ranked if column not in barred][:SHORTLIST]
            partners = sorted({*shortlist, *present} - barred)
            found = fit_relation(
                window, channel, [each for each in partners if window.varies[each]], channels
            )
            if found or present:
                for stacked, part in zip(relations, found or no_relations(), strict=True):
                    stacked[slot] = part
            barred.update(found.partner.tolist() if found else ranked + partners)


def fit_relation(window: Window, channel: int, partners: list[int], channels: int) -> Relation | None:
    if not partners or not window.varies[channel]:
        return None
    target, rows = window.standard[channel], window.usable[channel].copy()
    rows[: LAG_EDGES[-1]] = False
    terms = np.vstack([window.terms(channel, partner) for partner in partners])
    chosen = choose_terms(terms.compress(rows, axis=1), target[rows])
    places, shapes = np.divmod(chosen, BEND + len(KNOTS))
    used = np.array(partners)[places]
    rows &= window.usable[used].all(axis=0)
    if len(chosen) == 0 or rows.sum() < LEAST_ROWS:
        return None
    design = np.vstack([np.ones(len(target)), terms[chosen]])[:, rows]
    weights = np.linalg.lstsq(design @ design.T, design @ target[rows])[0]
    expected = weights @ design
    gaps = held_out(design, target[rows] - expected)
    # Any two wandering series seem related by their levels. Related ones also share their moves.
    if gaps.var() > MOST_UNEXPLAINED * target[rows].var() or moves(gaps) > MOST_MOVES * moves(target[rows]):
        return None

    centre, scale = window.centre[channel], window.scale[channel]
    relation = no_relations()
    for term, (partner, shape, weight) in enumerate(zip(used, shapes, weights[1:] * scale, strict=True)):
        relation.partner[term], relation.shape[term] = partner, min(shape, BEND)
        relation.weight[term] = weight
        if partner < window.first_mode:
            relation.scale[term] = window.scale[partner]
            relation.centre[term] = (
                window.centre[partner] + window.scale[partner] * KNOTS[max(shape - BEND, 0)]
            )
        else:
            relation.level[term] = window.levels(channel, partner)
    relation.offset[...] = centre + scale * weights[0]
    relation.span[:] = centre + scale * np.array([expected.min(), expected.max()])
    limits = [widest_usual(each, channels) for each in (gaps, trailing_mean(gaps, 0, BLOCK)[BLOCK:])]
    relation.limit[:] = scale * np.maximum(limits, max(LEAST_GAP, 2.5 * resolution(target)))
    return relation


def choose_terms(terms: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Forward selection: take the term that explains most, remove its share from the rest, and repeat."""
    centred = np.vstack([terms, target])
    centred -= centred.mean(axis=1, keepdims=True)
    covariance = centred @ centred.T / len(target)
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
