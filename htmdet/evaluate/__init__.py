"""Measure alarms against labelled events, and choose thresholds without labels."""

from htmdet.evaluate.metrics import Metrics, measure
from htmdet.evaluate.runs import drop_short_runs, merge_runs
from htmdet.evaluate.stream import LabelledStream, label_stream
from htmdet.evaluate.table import compare, evaluate
from htmdet.evaluate.thresholds import Threshold, budget_threshold, dynamic_threshold

__all__ = [
    "LabelledStream",
    "Metrics",
    "Threshold",
    "budget_threshold",
    "compare",
    "drop_short_runs",
    "dynamic_threshold",
    "evaluate",
    "label_stream",
    "measure",
    "merge_runs",
]
