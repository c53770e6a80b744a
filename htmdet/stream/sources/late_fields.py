"""Fields that first appear once the model is under way. It has no channel for them."""

import base64
from dataclasses import replace

import numpy as np
import pandas as pd

from htmdet.errors import StateError
from htmdet.models.fleet import Fleet
from htmdet.models.model import Batch
from htmdet.read.rows import array, key_places, times_of
from htmdet.result import Scores
from htmdet.stream.interface import Scored
from htmdet.stream.rules import rules_of
from htmdet.stream.runner import Runner
from htmdet.stream.sources.batches import melted


class LateFields:
    """Each is a series of its own, under the model's rules. Its alarms count as its rows' alarms."""

    def __init__(self, runner: Runner, saved: str | None = None) -> None:
        self._runner = runner
        try:
            self.fleet = Fleet.from_bytes(base64.b64decode(saved)) if saved else Fleet(runner.model.config)
        except ValueError:
            raise StateError(f"cannot load {runner.options.state}: its late fields are not valid") from None

    def to_text(self) -> str:
        return base64.b64encode(self.fleet.to_bytes()).decode()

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
        self._follow_rules()
        found = self.fleet.score(batch)
        scores = Scores(scored.scores.rows.copy(), dict(scored.scores.reasons), scored.scores.channels)
        for field in ("score", "alarm", "incident"):
            np.maximum.at(scores.rows[field], positions, found.rows[field])
        for cell, reason in found.reasons.items():
            scores.reasons.setdefault(int(positions[cell]), f"{keys[places[cell]]}: {reason}")
        events = self._runner.incidents.add(batch, found, array(cells, "row"))
        return replace(scored, scores=scores, events=[*scored.events, *events])

    def _follow_rules(self) -> None:
        fleet, model = self.fleet, self._runner.model
        if (rules := rules_of(model.config)) != rules_of(fleet.config):
            fleet.configure(**rules)
        wanted, in_force = set(model.silences), set(fleet.silences)
        for change, spans in ((fleet.unsilence, in_force - wanted), (fleet.silence, wanted - in_force)):
            for span in spans:
                change(*(pd.Timestamp(edge, tz="UTC") for edge in span))
