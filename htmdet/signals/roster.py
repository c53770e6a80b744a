"""The one list of signals. Their settings, their state and the judge's inputs follow from it."""

from importlib import import_module
from typing import Any, NamedTuple

import numpy as np
from pydantic import create_model

from htmdet.compiled.jit import inline, intrinsic
from htmdet.settings import Settings
from htmdet.signals.signal import Signal

_MODULES = [
    "level",
    "departure",
    "change",
    "volatility",
    "precedent",
    "sequence",
]
SIGNALS: list[Signal] = [import_module(f"htmdet.signals.{name}").SIGNAL for name in _MODULES]
VIEWS = {f"{signal.name}.{view.name}": view for signal in SIGNALS for view in signal.views}
_GROUPS: dict[str, Any] = {signal.name: (signal.settings, signal.settings()) for signal in SIGNALS}
SignalsConfig: Any = create_model("SignalsConfig", __base__=Settings, __module__=__name__, **_GROUPS)
States = NamedTuple("States", [(signal.name, Any) for signal in SIGNALS])  # type: ignore[misc]


def make_states(config: Any) -> Any:
    return States._make(signal.make(config) for signal in SIGNALS)


def _getter(name: str) -> Any:
    """`getattr` for kernels, in which numba's own would allocate."""

    def get(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return context.get_getattr(signature.args[0], name)(
            context, builder, signature.args[0], args[0], name
        )

    return intrinsic(lambda typing, states: (typing.resolve_getattr(states, name)(states), get))


def _chain(signals: list[Signal]) -> Any:
    """One kernel that measures them all. Their states differ in type, so no loop could."""

    @inline
    def nothing(states: Any, enabled: np.ndarray, reading: Any, views: np.ndarray) -> None:
        pass

    if not signals:
        return nothing
    others, state_of, measure = _chain(signals[:-1]), _getter(signals[-1].name), signals[-1].measure
    stop = sum(len(signal.views) for signal in signals)
    start = stop - len(signals[-1].views)

    @inline
    def measure_in_turn(states: Any, enabled: np.ndarray, reading: Any, views: np.ndarray) -> None:
        others(states, enabled, reading, views)
        if enabled[start]:
            measure(state_of(states), reading, views[start:stop])

    return measure_in_turn


measure_all = _chain(SIGNALS)
