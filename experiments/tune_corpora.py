"""What `tune` gains or loses against the defaults, on the later part of each labelled series.

    python experiments/tune_corpora.py $HTMDET_DATA/{nab,cloud,kpi,servers,web.zip,kpi-later.zip}

Each series is tuned alone, and then each corpus as one fleet that shares its rules.
"""

import argparse
from collections import Counter

import numpy as np

from htmdet import tune
from htmdet.check.timestamps import Times
from htmdet.tuning.outcome import Tuning
from nab_runner import load_corpus
from nab_runner.corpus import Stream


def as_fleet(streams: list[Stream]) -> Tuning:
    values = np.concatenate([stream.values for stream in streams])
    times = Times(*map(np.concatenate, zip(*(stream.times for stream in streams), strict=True)))
    keys = np.repeat([stream.name for stream in streams], [len(stream.values) for stream in streams])
    return tune(values, {stream.name: stream.windows for stream in streams}, times, keys=keys)


def show(corpus: str, way: str, found: list[Tuning], note: str) -> None:
    (labelled, caught, false), (_, now_caught, now_false) = (
        np.sum([getattr(each, name) for each in found], axis=0) for name in ("later_default", "later_chosen")
    )
    cost, now_cost = (
        sum(getattr(each, name).cost(each.false_cost) for each in found)
        for name in ("later_default", "later_chosen")
    )
    changes = f"{caught} → {now_caught} | {false} → {now_false} | {cost:.1f} → {now_cost:.1f}"
    print(f"| {corpus} | {way} | {labelled} | {changes} | {note} |", flush=True)


def outcome(found: Tuning) -> str:
    if not found.chosen:
        return "too few labels" if found.too_few_labels else "kept the defaults"
    gain = found.later_default.cost(found.false_cost) - found.later_chosen.cost(found.false_cost)
    return "better" if gain > 0 else "worse" if gain < 0 else "the same"


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("corpora", nargs="+")
parser.add_argument("--every", type=int, default=1, help="take every Nth series of each corpus")
options = parser.parse_args()
print("| corpus | tuned | later labels | caught | false | cost | outcome |\n" + "|---" * 7 + "|")
for corpus in map(load_corpus, options.corpora):
    streams = corpus.streams[:: options.every]
    alone = [tune(stream.values, stream.windows, stream.times) for stream in streams if stream.windows]
    outcomes = sorted(Counter(map(outcome, alone)).items())
    show(corpus.name, "each series", alone, ", ".join(f"{count} {words}" for words, count in outcomes))
    together = as_fleet(streams)
    show(corpus.name, f"{len(streams)} together", [together], together.table["rules"].iloc[-1])
