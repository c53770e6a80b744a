"""Measure alarms and scores against labelled events, and choose thresholds without labels."""

from htmdet.evaluate.metrics import Metrics, measure
from htmdet.evaluate.ranking import auc_pr, vus_pr, vus_window
from htmdet.evaluate.runs import drop_short_runs, merge_runs
from htmdet.evaluate.stream import LabelledStream, label_stream
from htmdet.evaluate.table import compare, evaluate
from htmdet.evaluate.thresholds import Threshold, budget_threshold, dynamic_threshold

__all__ = [
    "LabelledStream",
    "Metrics",
    "Threshold",
    "auc_pr",
    "budget_threshold",
    "compare",
    "drop_short_runs",
    "dynamic_threshold",
    "evaluate",
    "label_stream",
    "measure",
    "merge_runs",
    "vus_pr",
    "vus_window",
]
