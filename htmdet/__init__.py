"""Streaming anomaly detection with Hierarchical Temporal Memory."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from htmdet.config import Config as Config
    from htmdet.demo import demo_metric as demo_metric
    from htmdet.detector import Detector as Detector
    from htmdet.fleet import Fleet as Fleet
    from htmdet.multi.detector import MultiDetector as MultiDetector
    from htmdet.presets import make_config as make_config
    from htmdet.replay import replay_alarms as replay_alarms
    from htmdet.replay import replay_scores as replay_scores
    from htmdet.result import Result as Result

# Loaded on first use, so that `htmdet --help` waits for neither numba nor pandas.
_HOMES = {
    "Config": "config",
    "Detector": "detector",
    "Fleet": "fleet",
    "MultiDetector": "multi.detector",
    "Result": "result",
    "demo_metric": "demo",
    "make_config": "presets",
    "replay_alarms": "replay",
    "replay_scores": "replay",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'htmdet' has no attribute {name!r}")
    return getattr(importlib.import_module(f"htmdet.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES})
