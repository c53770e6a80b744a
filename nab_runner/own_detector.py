"""A user's own detector: a function, or its name as `module:name`, with its parameters."""

import inspect
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from htmdet.config import AlarmConfig
from htmdet.errors import ConfigError
from htmdet.settings import changed
from nab_runner.named_functions import import_function, load_function
from nab_runner.thresholds import REFRACTORY_ONLY

ScoreFunction = Callable[..., Any]
"""Called as `function(values, timestamps, **parameters)`, with `seed` too if it has such a parameter."""


@dataclass(frozen=True)
class OwnDetector:
    target: str | ScoreFunction
    folder: str  # where a module is looked for first
    parameters: dict[str, Any]
    blind: bool
    alarm: AlarmConfig
    has_threshold: bool
    seed: int
    source: str | None  # a digest of its code, if that is known

    @property
    def name(self) -> str:
        name = (
            self.target.split(":")[-1]
            if isinstance(self.target, str)
            else getattr(self.target, "__name__", "")
        )
        return name.replace("_", "-") if name.replace(".", "").isidentifier() else "function"

    @property
    def needs_range(self) -> bool:
        return not self.blind

    def with_seed(self, seed: int) -> OwnDetector:
        return replace(self, seed=seed)

    def function(self) -> ScoreFunction:
        """The same code in every process, or an error."""
        return (
            load_function(self.target, self.folder, self.source)
            if isinstance(self.target, str)
            else self.target
        )

    def keywords(self) -> dict[str, Any]:
        seeded = "seed" in _signature(self.function()).parameters
        return self.parameters | ({"seed": self.seed} if seeded else {})

    def identity(self) -> str:
        """Equal for detectors that give the same scores."""
        values = {name: value if _is_plain(value) else id(value) for name, value in self.parameters.items()}
        return repr(
            (self.target if isinstance(self.target, str) else id(self.target), self.source, values, self.seed)
        )

    @property
    def can_be_kept(self) -> bool:
        """Whether `identity` changes with its code and parameters, so that old results may be reused."""
        return self.source is not None and _is_plain(self.parameters)


def names_own_detector(detector: Any) -> bool:
    return callable(detector) or (isinstance(detector, str) and ":" in detector)


def make_own_detector(settings: Mapping[str, Any], folder: str | os.PathLike[str] = ".") -> OwnDetector:
    """From `detector`, `blind`, `seed` and `alarm` settings, under dotted names. The rest are parameters."""
    parameters: dict[str, Any] = {}
    for name, value in settings.items():
        *groups, last = name.split(".")
        group = parameters
        for each in groups:
            group = group.setdefault(each, {})
        group[last] = value
    target, alarm, blind = (
        parameters.pop("detector"),
        parameters.pop("alarm", {}),
        parameters.pop("blind", False),
    )
    if not names_own_detector(target):
        raise ConfigError(f"detector must be a function or module:name, not {target!r}")
    if not isinstance(blind, bool) or not isinstance(alarm, dict):
        raise ConfigError("blind must be true or false, and alarm a table of settings")
    seed = parameters.pop("seed", 0)
    folder = os.path.abspath(folder)
    source = import_function(target, folder)[1] if isinstance(target, str) else None
    detector = OwnDetector(
        target, folder, parameters, blind, changed(REFRACTORY_ONLY, alarm), "threshold" in alarm, seed, source
    )
    try:
        _signature(detector.function()).bind("values", "timestamps", **detector.keywords())
    except TypeError as error:
        given = ", ".join(["values", "timestamps", *(f"{name}=..." for name in parameters)])
        raise ConfigError(f"{detector.name} cannot be called with ({given}): {error}") from None
    return detector


def _signature(function: ScoreFunction) -> inspect.Signature:
    try:
        return inspect.signature(function)
    except ValueError:  # compiled functions may have none
        return inspect.signature(lambda *arguments, **keywords: None)


def _is_plain(value: Any) -> bool:
    """Whether its `repr` tells all."""
    if isinstance(value, dict | list | tuple):
        return all(map(_is_plain, value.values() if isinstance(value, dict) else value))
    return value is None or isinstance(value, str | int | float)
