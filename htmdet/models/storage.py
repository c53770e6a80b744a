"""An engine's state as named fields, and back."""

from typing import Any

import numpy as np

from htmdet.baseline.cycle import LAGS
from htmdet.baseline.levels import EXPERTS, HORIZONS
from htmdet.baseline.season import WEEK
from htmdet.baseline.tails import BLOCKS
from htmdet.htm.storage import check_layer, filled, rows_in_use, snapshot_of
from htmdet.models.default import FOREVER, Default
from htmdet.models.engine import Engine, layer_of, layer_path
from htmdet.result import ENDINGS
from htmdet.state import Snapshot
from htmdet.state.fields import require, within


def _rows_in_use(engine: Engine) -> dict[str, int]:
    path = layer_path(engine)
    return {f"{path}.{name}": rows for name, rows in rows_in_use(layer_of(engine)).items()}


def save_engine(engine: Engine, **meta: Any) -> Snapshot:
    return snapshot_of(engine, _rows_in_use(engine), **meta)


def load_engine(blank: Engine, saved: Snapshot) -> Engine:
    """An engine like `blank`, which has the same configuration and is left as it is, with saved state."""
    room = 0
    if isinstance(blank.model, Default):
        room = int(saved.arrays["model.now"][saved.meta["records"]["model.now"].index("room")])
    engine: Engine = filled(blank, saved, _rows_in_use, room)
    check_layer(layer_of(engine))
    require(within(engine.alarms.now["rows"], 0, FOREVER), "row counts")
    require(all(0 <= engine.alarms.now[name][0] < len(ENDINGS) for name in ("ending", "ended")), "endings")
    if isinstance(engine.model, Default):
        _check_default(engine.model)
    else:
        require(within(engine.model.scorer.likelihood.now["rows"], 0, FOREVER), "row counts")
    return engine


def _check_default(model: Default) -> None:
    baseline, position = model.baseline, int(model.clock["position"][0])
    require(0 <= position <= model.now["room"][0] <= FOREVER, "rows")
    require(all(abs(number) < FOREVER for number in model.clock.item(0)), "clock")
    counts = [baseline.cycle.now["rows"], model.states.precedent.now["rows"], baseline.levels.now["rows"]]
    counts += [baseline.now["position"], baseline.now["taught"]]
    require(
        max(
            baseline.cycle.now["rows"] - baseline.now["taught"],
            model.states.precedent.now["rows"] - baseline.now["position"],
        )
        <= 0,
        "rows",
    )
    for season in (baseline.days, baseline.turns):
        slots = season.history.now["slots"]
        counts += [slots, slots + (season.history.now["rows"] != 0), season.now["knots"]]
        require(
            within(season.cursors, 0, int(slots[0]) + 1) and within(season.now["days_known"], 0, WEEK + 1),
            "echoes",
        )
        require(0 < season.now["width"][0] < FOREVER and 0 <= season.now["period"][0] < FOREVER, "seasons")
    for tails in (baseline.healthy, baseline.drift.healthy, model.judge.usual):
        counts.append(tails.now["blocks"])
        require(within(tails.counts, 0, min(int(tails.now["blocks"][0]), BLOCKS) + 1), "blocks")
    require(within(np.concatenate(counts), 0, position + 1), "row counts")
    require(
        within(baseline.cycle.now["lag"], 0, min(max(int(baseline.cycle.now["rows"][0]) // 2, 1), LAGS)),
        "cycle",
    )
    require(0 <= baseline.cycle.now["period"][0] < LAGS and 0 < model.clock["step"][0] < FOREVER, "steps")
    periods = [part.now["period"][0] for part in (baseline.cycle, baseline.days, baseline.turns)]
    require(not any(0 < period < 1 for period in periods), "periods")
    experts = np.concatenate([baseline.levels.now["expert"], model.episode.regime.change["expert"]])
    require(within(experts, 0, EXPERTS) and within(baseline.levels.now["horizon"], 0, HORIZONS), "levels")
