"""Streaming anomaly detection with Hierarchical Temporal Memory."""

# Lazy, so that --help waits for neither numba nor pandas.
lazy from htmdet.alarms.incident_table import incidents
lazy from htmdet.config import Config
lazy from htmdet.demo import demo_metric
lazy from htmdet.models.detector import Detector
lazy from htmdet.models.fleet import Fleet
lazy from htmdet.models.multi.detector import MultiDetector
lazy from htmdet.presets import make_config
lazy from htmdet.replay import replay_alarms, replay_scores
lazy from htmdet.report.results import plot, write_report
lazy from htmdet.result import Result
lazy from htmdet.tuning.search import tune

__all__ = [
    "Config",
    "Detector",
    "Fleet",
    "MultiDetector",
    "Result",
    "demo_metric",
    "incidents",
    "make_config",
    "plot",
    "replay_alarms",
    "replay_scores",
    "tune",
    "write_report",
]
