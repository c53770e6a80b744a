"""The detector as a river estimator, for river's pipelines and filters."""

from datetime import date
from typing import TYPE_CHECKING, Any

import numpy as np

from htmdet.check.keys import Key, check_key
from htmdet.check.timestamps import check_timestamp
from htmdet.check.values import check_value
from htmdet.errors import InputError, InputTypeError, import_extra
from htmdet.models.fleet import Fleet

if TYPE_CHECKING:
    from river import base
else:
    base = import_extra("river.base", "river")


class HTMDetector(base.AnomalyDetector):
    """Treats each feature as a stream with a detector of its own, and gives the highest of their scores.

    Parameters
    ----------
    time
        The feature that holds the timestamp. By default, the one whose value is a datetime, if any.
    preset
        As for `htmdet.Detector`.
    seed
        As for `htmdet.Detector`.
    settings
        Any other arguments of `htmdet.Detector`, such as `value_range`.

    """

    def __init__(self, time: Any = None, preset: str = "default", seed: int = 0, **settings: Any) -> None:
        self.time = time
        self.preset = preset
        self.seed = seed
        self.settings = settings
        self.fleet = Fleet(preset, seed=seed, **settings)

    def score_one(self, x: dict[Any, Any]) -> float:
        """The score in [0, 1] that `x` would get as the next row. Changes nothing."""
        values, timestamp = self._read(x)
        return max((self.fleet.peek(name, value, timestamp).score for name, value in values), default=0.0)

    def learn_one(self, x: dict[Any, Any]) -> None:
        values, timestamp = self._read(x)
        for name, value in values:
            self.fleet.update(name, value, timestamp)

    def _read(self, x: dict[Any, Any]) -> tuple[list[tuple[Key, float]], Any]:
        """Checks the whole row first, so that a bad feature leaves every detector as it was."""
        time = self.time
        if time is None:
            time = next((name for name, value in x.items() if isinstance(value, date | np.datetime64)), None)
        elif time not in x:
            raise InputError(f"the time feature {time!r} is not among {list(x)}")
        check_timestamp(x.get(time))
        values = []
        for name, value in x.items():
            try:
                if name != time:
                    values.append((check_key(name), check_value(value)))
            except InputTypeError as error:
                raise InputTypeError(
                    f"feature {name!r}: {error}; name it as time=, or leave it out with compose.Discard"
                ) from None
        return values, x.get(time)
