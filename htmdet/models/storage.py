"""An engine's state as named fields, and back."""

import numpy as np

from htmdet.compiled.arrays import resized
from htmdet.htm.storage import check_layer, rows_in_use
from htmdet.models.engine import Engine
from htmdet.state.fields import Fields, fill, own_arrays, require, to_fields, with_array, within


def _rows_in_use(engine: Engine) -> dict[str, int]:
    return {f"layer.{name}": rows for name, rows in rows_in_use(engine.layer).items()}


def save_engine(engine: Engine) -> Fields:
    return to_fields(engine, _rows_in_use(engine))


def load_engine(fresh: Engine, saved: Fields) -> Engine:
    """Fill a fresh engine, made from the same configuration, with saved state."""
    fill(fresh, saved, growing=_rows_in_use(fresh))
    engine, in_use, empty = fresh, _rows_in_use(fresh), dict(own_arrays(fresh))
    require(
        all(len(saved.arrays[name]) == rows for name, rows in in_use.items() if name in saved.arrays), "sizes"
    )
    for name, rows in in_use.items():
        engine = with_array(engine, name, resized(saved.arrays.get(name, empty[name]), rows))
    check_layer(engine.layer)
    _check_counters(engine)
    return engine


def duplicate(engine: Engine) -> Engine:
    for name, array in own_arrays(engine):
        engine = with_array(engine, name, resized(array, len(array)))
    return engine


def _check_counters(engine: Engine) -> None:
    views = engine.views
    counted = (engine.scorer.likelihood, views, views.history, engine.alarms)
    counters = [
        *(stage.now["rows"] for stage in counted),
        views.bands.rows,
        engine.blend.usual.rows,
        views.history.days_ago,
    ]
    require(within(np.concatenate(counters), 0, 2**62), "row counts")
    require(0 <= views.cycle.now[0]["period"] <= len(views.cycle.differences), "period")
