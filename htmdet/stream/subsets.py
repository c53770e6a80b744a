"""Some rows of a batch or of its scores, and back."""

import numpy as np

from htmdet.models.model import Batch
from htmdet.result import ChannelScores, Scores, blank_channels, blank_rows


def only_rows(batch: Batch, wanted: np.ndarray) -> Batch:
    part = batch.take(wanted)
    if batch.places is None:
        return part
    present, places = np.unique(batch.places[wanted], return_inverse=True)
    return part._replace(keys=[batch.keys[place] for place in present], places=places)


def among_blanks(scores: Scores, scored: np.ndarray, channels: int) -> Scores:
    positions = np.flatnonzero(scored)
    whole = Scores(blank_rows(len(scored)), {int(positions[at]): why for at, why in scores.reasons.items()})
    whole.rows[positions] = scores.rows
    if channels:
        whole.channels = blank_channels(len(scored), channels)
        for table, part in zip(whole.channels, scores.channels or (), strict=False):
            table[positions] = part
    return whole


def only_scores(scores: Scores, wanted: np.ndarray) -> Scores:
    places = wanted.cumsum() - 1
    reasons = {int(places[row]): reason for row, reason in scores.reasons.items() if wanted[row]}
    channels = scores.channels and ChannelScores(*(table[wanted] for table in scores.channels))
    return Scores(scores.rows[wanted], reasons, channels)
