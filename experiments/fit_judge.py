"""Fit the default detector's judge from nothing, and write its weights.

python experiments/fit_judge.py DATA                  writes htmdet/signals/judge.json
python experiments/fit_judge.py DATA --held-out       also fits it without each corpus, and scores that one
python experiments/fit_judge.py DATA --layers         instead compares ways to use the HTM layer, and none
"""

import argparse
import tempfile
from pathlib import Path
from typing import Any

from htmdet import Config, make_config
from htmdet.signals.judge import SHIPPED
from nab_runner.corpus import Corpus
from nab_runner.fitting import lessons as sources
from nab_runner.fitting.bags import Harvest
from nab_runner.fitting.lessons import Lesson
from nab_runner.fitting.network import Recipe, Stakes
from nab_runner.fitting.training import NO_UNREST, refit, run_all, train, with_weights, write_weights

ROUNDS = 3
COARSER = {"kpi": 5, "kpi-later": 5, "web": 5, "servers": 6}  # rows that become one
# A corpus with many windows counts for less by each. Made-up streams have sure labels, and must stay quiet.
STAKES = {
    "nab": Stakes(miss=5, false_alarm=0.45, doubt=0.1),
    "cloud": Stakes(2, 0.12, 0.1),
    "kpi": Stakes(1.3, 0.065, 0.1),
    "servers": Stakes(2.5, 0.125, 0.1),
    "web": Stakes(0.6, 0.036, 0.1),
    "kpi-later": Stakes(0.55, 0.028, 0.1),
    "kpi coarsened": Stakes(0.3, 0.02, 0.2),
    "servers coarsened": Stakes(0.5, 0.035, 0.2),
    "web coarsened": Stakes(0.18, 0.013, 0.2),
    "kpi-later coarsened": Stakes(0.15, 0.01, 0.2),
    "shapes": Stakes(0.4, 0.2, 0.1),
    "spacecraft": Stakes(1.2, 0.18, 0.1),
    "scenarios": Stakes(0.8, 0.5, 0.02),
    "behaviours": Stakes(1.2, 0.6, 0.02),
    "first weeks": Stakes(0, 0.35, 0.05),
    **{f"{name} with faults": Stakes(0.5, 0, 0.02) for name in ("nab", "kpi", "servers", "web")},
}

LAYERS: dict[str, dict[str, Any]] = {
    "no layer": {"signals.sequence.enabled": False},
    "on the value": {"signals.sequence.window": 1},
    "on the residual": {"signals.sequence": {"input": "residual", "window": 1}},
    "on the last three values": {"signals.sequence.window": 3},
    "on the value, with the calendar as context": {"signals.sequence.window": 1, "time.role": "distal"},
}


def gather(data: Path, corpora: dict[str, Corpus], share: int = 1) -> list[Lesson]:
    """With a `share`, fewer streams are made up."""
    real = [lesson for name, corpus in corpora.items() for lesson in sources.from_corpus(name, corpus)]
    return [
        *real,
        *(sources.coarsened(lesson, COARSER[lesson.group]) for lesson in real if lesson.group in COARSER),
        *sources.from_spacecraft(data),
        *sources.from_scenarios(range(10 // share)),
        *sources.from_behaviours(range(70 // share)),
        *sources.from_first_weeks(range(100, 100 + 100 // share)),
        *sources.from_injections(corpora, range(4 // share)),
    ]


def summary(lessons: list[Lesson], found: list[Harvest], corpora: dict[str, Corpus]) -> str:
    parts = []
    for name, corpus in corpora.items():
        own = [each for lesson, each in zip(lessons, found, strict=True) if lesson.group == name]
        if own and name == "shapes":
            parts.append(f"shapes {corpus.ranking([each.scores for each in own])['vus_pr'].mean():.3f}")
        elif own:
            score = corpus.scorer.at([each.alarms for each in own], 1)["standard"]
            parts.append(f"{name} {score.score:.1f} ({score.found} caught, {score.fp} false)")
    return ", ".join(parts)


def measured(lessons: list[Lesson], config: Config, corpora: dict[str, Corpus]) -> str:
    real = [lesson for lesson in lessons if lesson.group in corpora]
    return summary(real, run_all(real, config), corpora)


def compare_layers(data: Path, corpora: dict[str, Corpus], folder: Path) -> None:
    """One round from the shipped weights, on fewer streams. `cloud` and `servers` are left out of the fit."""
    corpora = {name: corpus for name, corpus in corpora.items() if name not in ("kpi-later", "shapes")}
    lessons = gather(data, corpora, share=4)
    stakes = {group: each for group, each in STAKES.items() if not group.startswith(("cloud", "servers"))}
    for name, changes in LAYERS.items():
        config = make_config(**changes)
        found = run_all(lessons, config.replace(NO_UNREST))
        weights = refit(lessons, [[each.bags for each in found]], stakes, Recipe())
        print(f"{name}: {measured(lessons, with_weights(config, weights, folder), corpora)}", flush=True)


def fit_shipped(data: Path, corpora: dict[str, Corpus], folder: Path, held_out: bool) -> None:
    lessons, config = gather(data, corpora), make_config()
    weights, bags = train(
        lessons,
        config,
        STAKES,
        ROUNDS,
        folder,
        lambda found: print(summary(lessons, found, corpora), flush=True),
    )
    write_weights(weights, SHIPPED)
    print(f"fitted: {measured(lessons, with_weights(config, weights, folder), corpora)}", flush=True)
    for name in ("cloud", "kpi", "servers", "nab", "web") * held_out:
        # Also without its later stretches, and the faults put into it.
        stakes = {group: each for group, each in STAKES.items() if not group.startswith(name)}
        without = with_weights(config, refit(lessons, bags, stakes, Recipe()), folder)
        print(f"left out: {measured(lessons, without, {name: corpora[name]})}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--held-out", action="store_true")
    parser.add_argument("--layers", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if options.layers:
            compare_layers(options.data, sources.load_corpora(options.data), Path(scratch))
        else:
            fit_shipped(options.data, sources.load_corpora(options.data), Path(scratch), options.held_out)
