"""Fields that first appear once a pipe is under way. The model has no channel for them."""

from dataclasses import replace

import numpy as np

from htmdet.models.fleet import Fleet
from htmdet.models.model import Batch
from htmdet.read.rows import array, key_places, times_of
from htmdet.result import Scores
from htmdet.stream.interface import Scored
from htmdet.stream.runner import Runner
from htmdet.stream.sources.batches import melted


class LateFields:
    """Each is a series of its own for as long as the run lasts. Its alarms count as its rows' alarms."""

    def __init__(self, runner: Runner) -> None:
        self._fleet, self._incidents = Fleet(runner.model.config), runner.incidents

    def added_to(self, scored: Scored, names: dict[str, str]) -> Scored:
        """`names` has the name of each such column of the chunk's table."""
        table = scored.chunk.origin
        shared = [name for name in ("row", "instant", "wall", "usable", "key") if name in table.column_names]
        cells = melted(table.select([*shared, *names]), names)
        usable = array(cells, "usable")
        if not usable.any():
            return scored
        cells, positions = cells.filter(usable), np.flatnonzero(usable) // len(names)
        keys, places = key_places(cells)
        batch = Batch(array(cells, "value0"), times_of(cells), keys=keys, places=places)
        found = self._fleet.score(batch)
        scores = Scores(scored.scores.rows.copy(), dict(scored.scores.reasons), scored.scores.channels)
        for field in ("score", "alarm", "incident"):
            np.maximum.at(scores.rows[field], positions, found.rows[field])
        for cell, reason in found.reasons.items():
            scores.reasons.setdefault(int(positions[cell]), f"{keys[places[cell]]}: {reason}")
        events = self._incidents.add(batch, found, array(cells, "row"))
        return replace(scored, scores=scores, events=[*scored.events, *events])
