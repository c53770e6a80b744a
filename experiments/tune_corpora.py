"""What `tune` gains or loses against the defaults, on the later part of each labelled series.

    python experiments/tune_corpora.py CORPUS... [--sampled CORPUS...]

Each series is tuned alone, and then each corpus as one fleet that shares its rules.
"""

import argparse
from collections import Counter

import numpy as np

from htmdet import tune
from htmdet.check.timestamps import Times
from htmdet.tuning.outcome import Counts, Tuning
from htmdet.tuning.search import FALSE_COST
from nab_runner import load_corpus
from nab_runner.corpus import Stream


def as_fleet(streams: list[Stream]) -> Tuning:
    values = np.concatenate([stream.values for stream in streams])
    times = Times(*map(np.concatenate, zip(*(stream.times for stream in streams), strict=True)))
    keys = np.repeat([stream.name for stream in streams], [len(stream.values) for stream in streams])
    return tune(values, {stream.name: stream.windows for stream in streams}, times, keys=keys)


def changes(found: list[Tuning]) -> str:
    """Caught, false and cost, with the defaults → with the chosen rules."""
    before, after = (
        Counts(*np.sum([getattr(each, name) for each in found], axis=0))
        for name in ("later_default", "later_chosen")
    )
    costs = f"{before.cost(FALSE_COST):.1f} → {after.cost(FALSE_COST):.1f}"
    return f"{before.caught} → {after.caught} | {before.false} → {after.false} | {costs}"


def outcome(found: Tuning) -> str:
    if not found.chosen:
        return "too few labels" if found.too_few_labels else "kept the defaults"
    gain = found.later_default.cost(found.false_cost) - found.later_chosen.cost(found.false_cost)
    return "better" if gain > 0 else "worse" if gain < 0 else "the same"


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("corpora", nargs="*")
parser.add_argument("--sampled", nargs="+", default=[], help="corpora of which to take every fourth series")
options, outcomes = parser.parse_args(), Counter[str]()
print(
    "| corpus | labelled | alone: caught | false | cost | together: caught | false | cost |\n"
    + "|---" * 8
    + "|"
)
for path in options.corpora + options.sampled:
    corpus = load_corpus(path)
    streams = corpus.streams[:: 4 if path in options.sampled else 1]
    alone = [tune(stream.values, stream.windows, stream.times) for stream in streams if stream.windows]
    outcomes.update(map(outcome, alone))
    labelled = sum(each.later_default.labelled for each in alone)
    print(f"| `{corpus.name}` | {labelled} | {changes(alone)} | {changes([as_fleet(streams)])} |", flush=True)
print(
    f"\nOf {outcomes.total()} series tuned alone:",
    ", ".join(f"{count} {words}" for words, count in outcomes.items()),
)
