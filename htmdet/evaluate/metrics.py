"""How well alarms match labelled events, pooled over any number of streams."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from htmdet.evaluate.nab import NabScorer
from htmdet.evaluate.ranking import auc_pr, vus_pr
from htmdet.evaluate.runs import cover, find_runs, first_flagged, merge_runs
from htmdet.evaluate.stream import LabelledStream

SECONDS_A_DAY = 86_400


class Metrics(NamedTuple):
    """A prediction is a run of flagged rows. A figure with nothing to divide by is NaN."""

    event_f1: float
    precision: float
    recall: float
    tp: int  # events that a prediction overlaps
    fp: int  # predictions that overlap no event
    fn: int  # events that none overlaps
    corrected_f1: float  # with precision cut by the share of normal rows flagged: 0 for an endless alarm
    flagged_share: float
    delay_rows: float  # median over the events caught, from an event's start to its first flagged row
    delay_seconds: float
    false_alarms_per_day: float
    false_alarms_per_10k_rows: float
    nab_score: float  # standard profile, with the events as windows
    point_adjusted_f1_inflated: float
    vus_pr: float  # of the scores, like auc_pr: a mean over the streams that have events
    auc_pr: float


def measure(streams: Sequence[LabelledStream], merge: int = 0) -> Metrics:
    """Alarms with at most `merge` rows between them count as one prediction, which covers those rows."""
    tp = fp = events = rows = flagged = event_rows = caught_rows = false_rows = 0
    seconds = 0.0
    delay_rows: list[int] = []
    delay_seconds: list[float] = []
    windows = []
    volumes, areas = [], []
    for alarms, spans, instants, scores, window in streams:
        flags, in_event = merge_runs(alarms, merge), cover(spans, len(alarms))
        first = first_flagged(flags, spans)
        caught, first = spans[first >= 0], first[first >= 0]
        tp += len(caught)
        fp += int(np.count_nonzero(first_flagged(in_event, find_runs(flags)) < 0))
        events += len(spans)
        rows += len(flags)
        flagged += int(np.count_nonzero(flags))
        event_rows += int(np.count_nonzero(in_event))
        caught_rows += int(np.count_nonzero(cover(caught, len(flags))))
        false_rows += int(np.count_nonzero(flags & ~in_event))
        delay_rows.extend(first - caught[:, 0])
        windows.append((len(flags), find_runs(in_event)))
        if len(spans):
            ranked = alarms if scores is None else scores
            volumes.append(vus_pr(ranked, in_event, window))
            areas.append(auc_pr(ranked, in_event))
        if instants is None:
            seconds = math.nan
        else:
            seconds += seconds_covered(instants)
            delay_seconds.extend((instants[first] - instants[caught[:, 0]]) / 1e9)
    precision, recall = ratio(tp, tp + fp), ratio(tp, events)
    quiet_share = 1 - false_rows / max(rows - event_rows, 1)
    event_f1 = ratio(2 * tp, tp + fp + events)
    return Metrics(
        event_f1=event_f1,
        precision=precision,
        recall=recall,
        tp=tp,
        fp=fp,
        fn=events - tp,
        corrected_f1=2 * precision * quiet_share * recall / (precision * quiet_share + recall)
        if tp
        else event_f1,
        flagged_share=ratio(flagged, rows),
        delay_rows=median(delay_rows),
        delay_seconds=median(delay_seconds),
        false_alarms_per_day=ratio(fp * SECONDS_A_DAY, seconds),
        false_alarms_per_10k_rows=ratio(fp * 10_000, rows),
        nab_score=NabScorer(windows).at([stream.alarms for stream in streams], 1)["standard"].score,
        point_adjusted_f1_inflated=ratio(2 * caught_rows, caught_rows + false_rows + event_rows),
        vus_pr=ratio(sum(volumes), len(volumes)),
        auc_pr=ratio(sum(areas), len(areas)),
    )


def seconds_covered(instants: np.ndarray) -> float:
    """The last row lasts as long as the others do on average."""
    return ratio((int(instants[-1]) - int(instants[0])) / 1e9 * len(instants), len(instants) - 1)


def ratio(part: float, whole: float) -> float:
    return part / whole if whole else math.nan


def median(numbers: Sequence[float]) -> float:
    return float(np.median(numbers)) if numbers else math.nan
