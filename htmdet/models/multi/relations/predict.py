"""What each channel should be, going by a few other columns."""

import math
from typing import NamedTuple

import numpy as np

from htmdet.compiled.jit import inline, stage
from htmdet.models.multi.context import CATEGORIES, Context
from htmdet.models.multi.relations.window import FIRST_BEND, KNOTS, LAG_EDGES, SHAPES, SQUARE, WINDOW, Window

PARTNERS = 4


class Relations(NamedTuple):
    """[relation]. The prediction is the offset plus the weighted terms of the partners."""

    partners: np.ndarray  # [relation, place] columns, the most telling first; -1 where unused
    weights: np.ndarray  # [relation, place, shape]
    centres: np.ndarray  # [relation, place] the partner's mean
    scales: np.ndarray  # [relation, place] its standard deviation; 0 for a mode
    levels: np.ndarray  # [relation, place, category] what a mode stands for; NaN if the fit has not seen it
    slopes: np.ndarray  # [relation, place] how far the prediction moves for each unit that the partner does
    offset: np.ndarray
    lowest: np.ndarray  # of the predictions in the window
    highest: np.ndarray
    deviation: np.ndarray  # the channel's
    least_gap: np.ndarray


def make_relations(count: int, context: int) -> Relations:
    places = count, PARTNERS
    return Relations(
        partners=np.full(places, -1),
        weights=np.zeros((*places, SHAPES)),
        centres=np.zeros(places),
        scales=np.ones(places),
        levels=np.zeros((*places, CATEGORIES if context else 0)),
        slopes=np.zeros(places),
        offset=np.zeros(count),
        lowest=np.zeros(count),
        highest=np.zeros(count),
        deviation=np.ones(count),
        least_gap=np.ones(count),
    )


@stage
def predict(
    relations: Relations, relation: int, window: Window, context: Context, values: np.ndarray, slot: int
) -> float:
    """NaN with no partners, where one is missing from `values`, and in a mode that the fit has not seen."""
    predicted, channels = relations.offset[relation], len(values) - len(context.mode)
    for place in range(PARTNERS):
        partner = relations.partners[relation, place]
        if partner < 0:
            return predicted if place else math.nan
        is_mode = partner >= channels and not context.is_sensor[partner - channels]
        if math.isnan(values[partner]) or is_mode != (relations.scales[relation, place] == 0):
            return math.nan
        series, weights = window.values[partner], relations.weights[relation, place]
        latest = _standard(relations, relation, place, series[slot])
        for shape in range(SHAPES):
            if not weights[shape]:
                continue
            term = latest * latest if shape == SQUARE else 0.0
            if shape >= FIRST_BEND:
                term = abs(latest - KNOTS[shape - FIRST_BEND])
            elif shape < SQUARE:
                for back in range(LAG_EDGES[shape], LAG_EDGES[shape + 1]):
                    term += _standard(relations, relation, place, series[(slot - back) % WINDOW])
                term /= LAG_EDGES[shape + 1] - LAG_EDGES[shape]
            predicted += weights[shape] * term
    return predicted


@inline
def _standard(relations: Relations, relation: int, place: int, value: float) -> float:
    scale = relations.scales[relation, place]
    if scale:
        return (value - relations.centres[relation, place]) / scale
    return relations.levels[relation, place, int(value) % CATEGORIES]
