"""What can be run on a corpus: a preset, a baseline or a user's function, all in one shape."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from htmdet import Config, Detector
from htmdet.check.timestamps import Times
from htmdet.config import AlarmConfig
from htmdet.errors import ConfigError, InputError
from htmdet.models.model import Batch
from nab_runner import htm_core
from nab_runner.baselines import BASELINES
from nab_runner.own_detector import OwnDetector
from nab_runner.thresholds import REFRACTORY_ONLY

ENGINES = ("htmdet", "htm.core")


class Contender(NamedTuple):
    name: str
    blind: bool
    detect: Callable[[np.ndarray, Times], np.ndarray]  # never given labels or a file name
    alarm: AlarmConfig = REFRACTORY_ONLY
    has_threshold: bool = False
    releases_gil: bool = False
    default_jobs: int = -1  # all cores


def from_detector(detector: Config | OwnDetector) -> Contender:
    return from_config(detector) if isinstance(detector, Config) else _from_own(detector)


def with_seed(detector: Config | OwnDetector, seed: int) -> Config | OwnDetector:
    return detector.replace({"seed": seed}) if isinstance(detector, Config) else detector.with_seed(seed)


def from_config(config: Config, engine: str = "htmdet") -> Contender:
    if engine not in ENGINES:
        raise ConfigError(f"there is no engine {engine!r}; choose from {', '.join(ENGINES)}")
    if engine == "htm.core":
        htm_core.check_supported(config)
    detect = partial(_detect, config, engine)
    name = f"{engine.replace('.', '')}-{config.preset}"
    return Contender(
        name, not config.needs_range, detect, config.alarm, True, releases_gil=engine == "htmdet"
    )


def from_baseline(name: str, seed: int) -> Contender:
    return Contender(name, True, lambda values, _: BASELINES[name](values, seed))


def _from_own(own: OwnDetector) -> Contender:
    def detect(values: np.ndarray, times: Times) -> np.ndarray:
        timestamps = pd.DatetimeIndex(times.wall.view("M8[ns]"), copy=True)
        returned = own.function()(values.copy(), timestamps, **own.keywords())
        try:
            scores = np.array(returned, dtype=np.float64)
        except (TypeError, ValueError) as error:
            raise InputError(f"the function must return numbers: {error}") from None
        if scores.shape != values.shape:
            raise InputError(f"the function returned shape {scores.shape} for {len(values)} rows")
        return scores

    # Unless asked, it stays in this process, where a debugger and its globals work.
    return Contender(own.name, own.blind, detect, own.alarm, own.has_threshold, default_jobs=1)


def range_margin(config: Config) -> float:
    """Numenta's runs used each file's own range, and Andrews' widened it by 1 on each side."""
    return 0.0 if config.preset == "nupic" else 1.0


def give_range(config: Config, values: np.ndarray) -> Config:
    """The configuration with the whole stream's range, if it needs one and has none."""
    if not config.needs_range or config.value_range is not None:
        return config
    known = values[~np.isnan(values)]
    low, high = (float(known.min()), float(known.max())) if len(known) else (0.0, 0.0)
    margin = range_margin(config) if low < high else max(1.0, abs(low) * 1e-9)
    return config.replace({"value_range": (low - margin, high + margin)})


def skip_missing(scores: np.ndarray, values: np.ndarray) -> np.ndarray:
    """NaN on rows with no value, which count towards neither warm-up nor a refractory period."""
    return np.where(np.isnan(values), np.nan, scores)


def _detect(config: Config, engine: str, values: np.ndarray, times: Times) -> np.ndarray:
    config = give_range(config, values)
    if engine == "htm.core":
        return skip_missing(htm_core.run(config, values, times), values)
    return skip_missing(Detector(config).score(Batch(values, times)).score, values)
