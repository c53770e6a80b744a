"""Choose the sensitivity and rules from labelled incidents, and test the choice on later rows.

The sensitivity changes what the detector learns, so every choice is judged by a run of its own.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
lazy from joblib import cpu_count  # which heeds a container's CPU quota

from htmdet.check.bounds import check_between
from htmdet.check.column import is_frame, to_frame
from htmdet.check.keys import check_keys
from htmdet.check.stream import check_stream
from htmdet.check.table import check_table
from htmdet.check.values import check_values
from htmdet.config import Config
from htmdet.errors import ConfigError, InputError
from htmdet.evaluate.labels import holds_ranges
from htmdet.evaluate.runs import Spans, cover, find_runs, first_flagged
from htmdet.evaluate.stream import in_time_order, label_stream
from htmdet.models.detector import Detector
from htmdet.models.model import Batch, Model
from htmdet.models.multi.detector import MultiDetector
from htmdet.presets import make_config
from htmdet.tuning.outcome import LEAST_LABELS, Counts, Rules, Tuning

# Within a rule, the mildest change comes first and so wins a tie.
CHOICES: dict[str, tuple[Any, ...]] = {
    "sensitivity": ("low", "high", 0.0, 1.0),
    "min_duration": (2, 3, 6, 12),
    "min_change": ("10%", "25%", "50%"),
    "direction": ("up", "down"),
}
SPLIT = 0.6
FALSE_COST = 0.25
LEAST_GAIN = 0.5  # missed incidents' worth
LEAST_SHARE = 0.1  # of the cost so far


class Case(NamedTuple):
    """One series, oldest row first, and its labelled incidents."""

    batch: Batch
    events: Spans


def tune(
    values: Any,
    labels: Any,
    timestamps: Any = None,
    *,
    keys: Any = None,
    split: float = SPLIT,
    false_cost: float = FALSE_COST,
    **settings: Any,
) -> Tuning:
    """Choose rules on the first `split` of the rows, and compare them with the defaults on the rest.

    `values`, `timestamps` and `keys` are as for `run`; a table of several columns is one system's channels.
    `labels` is a flag for each row or a list of (start, end), and with `keys` it may map each key to a list.
    `false_cost` is the cost of a false incident, where a missed one costs 1. `settings` are keywords of
    `Detector`; a rule given there is kept as it is.
    """
    channels: list[Any] = []
    if is_frame(values):  # its columns of keys and of labels may be given by name
        frame, names = to_frame(values), [each for each in (keys, labels) if isinstance(each, str)]
        check_table(frame, timestamps, names or None)
        keys, labels = (frame[each] if isinstance(each, str) else each for each in (keys, labels))
        values = frame.drop(columns=names)
    if is_frame(values) or isinstance(values, Mapping):
        columns, times, _ = check_table(values, timestamps)
        channels = sorted(columns, key=repr)
        numbers = np.column_stack([check_values(columns[name]) for name in channels])
        numbers = numbers[:, 0] if len(channels) == 1 else numbers
    else:
        numbers, times, _ = check_stream(values, timestamps)
    distinct, places = ((), None) if keys is None else check_keys(keys, len(numbers))
    if not hasattr(labels, "__len__") or isinstance(labels, str):
        raise InputError(f"labels must be a column or a list of ranges, not {type(labels).__name__}")
    if isinstance(labels, Mapping):
        for key in labels.keys() - set(distinct):
            raise InputError(f"the labels name the key {key!r}, which has no rows")
    elif not holds_ranges(labels) and len(labels) != len(numbers):
        raise InputError(f"there are {len(numbers)} rows but {len(labels)} labels")

    def labels_of(key: Any, rows: np.ndarray) -> Any:
        if isinstance(labels, Mapping):
            return labels.get(key, [])
        return labels if holds_ranges(labels) else flags[rows]

    flags = np.empty(0) if isinstance(labels, Mapping) or holds_ranges(labels) else check_values(labels)
    cases = split_cases(Batch(numbers, times, keys=distinct, places=places), labels_of)
    new_model = Detector if len(channels) < 2 else lambda config: MultiDetector(channels, preset=config)
    return choose_rules(cases, new_model, settings, split, false_cost)


def split_cases(batch: Batch, labels_of: Callable[[Any, np.ndarray], Any]) -> list[Case]:
    """A case for each key. `labels_of` takes a key and its rows of `batch`."""
    groups: Mapping[Any, Any] = {0: np.arange(len(batch.values))}
    if batch.places is not None:
        groups = pd.Series(batch.places).groupby(batch.places).indices
    cases = []
    for place, rows in groups.items():
        rows = rows[in_time_order(batch.times.take(rows))[0]]
        own = Batch(batch.values[rows], batch.times.take(rows), [column[rows] for column in batch.context])
        labels = labels_of(batch.keys[place] if batch.keys else None, rows)
        cases.append(Case(own, label_stream(np.zeros(len(rows), bool), labels, own.times).events))
    return cases


def choose_rules(
    cases: Sequence[Case],
    new_model: Callable[[Config], Model],
    settings: Mapping[str, Any],
    split: float = SPLIT,
    false_cost: float = FALSE_COST,
) -> Tuning:
    """From the defaults, add the one rule that helps most, for as long as one clearly does."""
    split, false_cost = (
        check_between(split, "split", 0.1, 0.9),
        check_between(false_cost, "false_cost", 0, 100),
    )
    config = make_config(**settings)
    cuts = [_cut(case, split) for case in cases]

    def count(rules: Rules, later: bool = False) -> Counts:
        ruled = make_config(config, **rules)
        parts = (_count(new_model(ruled), case, cut, later) for case, cut in zip(cases, cuts, strict=True))
        return Counts(*map(sum, zip(*parts, strict=True)))

    if not any(len(case.events) for case in cases):
        raise InputError("no incident is labelled, so there is nothing to tune on")
    chosen: Rules = {}
    best = count(chosen)
    tried = [(chosen, best)]
    pool = ThreadPoolExecutor(_threads())
    try:
        while best.labelled >= LEAST_LABELS and best.cost(false_cost) >= LEAST_GAIN:
            options = list(_next_choices(config, chosen, settings))
            results = list(zip(options, pool.map(count, options), strict=True))
            tried += results
            least = max(LEAST_GAIN, LEAST_SHARE * best.cost(false_cost))
            better = [each for each in results if each[1].cost(false_cost) <= best.cost(false_cost) - least]
            if not better:
                break
            chosen, best = min(better, key=lambda each: each[1].cost(false_cost))
        later = list(pool.map(lambda rules: count(rules, later=True), [{}, chosen] if chosen else [{}]))
    finally:
        pool.shutdown(cancel_futures=True)  # so that Ctrl-C waits only for the runs in hand
    return Tuning(chosen, dict(settings), tried, later[0], later[-1], split, false_cost)


def _threads() -> int:
    return min(cpu_count(), 8)


def _next_choices(config: Config, chosen: Rules, fixed: Iterable[str]) -> Iterable[Rules]:
    for name, options in CHOICES.items():
        for option in options if name not in (*chosen, *fixed) else ():
            with suppress(ConfigError):  # a preset that foresees no value has fewer rules
                make_config(config, **{name: option})
                yield {**chosen, name: option}


def _cut(case: Case, split: float) -> int:
    """The first row of the later part. It never divides a labelled incident."""
    cut = int(split * len(case.batch.values))
    for first, last in sorted(case.events.tolist()):
        if first < cut <= last:
            cut = last + 1
    return cut


def _count(model: Model, case: Case, cut: int, later: bool) -> Counts:
    """A run for the earlier part stops at the cut, so nothing after it can sway the choice."""
    batch, rows = case.batch, slice(None if later else cut)
    flags = model.score(
        Batch(batch.values[rows], batch.times.take(rows), [c[rows] for c in batch.context])
    ).incident
    events = case.events[case.events[:, 0] < len(flags)]
    runs, first = find_runs(np.ascontiguousarray(flags)), cut if later else 0
    false = first_flagged(cover(events, len(flags)), runs[runs[:, 0] >= first]) < 0
    caught = first_flagged(flags, events[events[:, 0] >= first]) >= 0
    return Counts(len(caught), int(caught.sum()), int(false.sum()))
