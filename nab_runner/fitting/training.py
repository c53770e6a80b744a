"""Fitting in rounds, because what the judge alarms on decides what the baseline learns."""

import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import joblib
import numpy as np

from htmdet import Config
from htmdet.signals.judge import HIDDEN
from nab_runner.fitting.bags import Bags, Harvest, harvest
from nab_runner.fitting.lessons import Lesson
from nab_runner.fitting.network import Recipe, Stakes, fit

SILENT = {"bias": -20, "hidden_biases": [0] * HIDDEN, "hidden_weights": [0] * HIDDEN, "inputs": {}}
"""The first round's judge, which leaves all alarms to gross departures."""
ROUGH = Recipe(steps=700, caution=0.3)
"""For all rounds but the last. A bag ends at its first alarm, so a cautious judge leaves fuller ones."""
NO_UNREST = {"unrest.half": 1e9}
"""A bag keeps the rows with the most evidence, which must therefore be the judge's."""


def write_weights(weights: Mapping[str, Any], path: Path) -> None:
    """A line for each input."""
    path.write_text(json.dumps(weights, separators=(",", ":")).replace('],"', '],\n"') + "\n", "utf-8")


def with_weights(config: Config, weights: Mapping[str, Any], folder: Path) -> Config:
    path = folder / f"{joblib.hash(weights)}.json"
    write_weights(weights, path)
    return config.replace({"judge.weights": str(path)})


def run_all(lessons: Sequence[Lesson], config: Config) -> list[Harvest]:
    return joblib.Parallel(-1, prefer="threads")(joblib.delayed(harvest)(each, config) for each in lessons)


def refit(
    lessons: Sequence[Lesson], rounds: Sequence[Sequence[Bags]], stakes: Mapping[str, Stakes], recipe: Recipe
) -> dict[str, Any]:
    """On several rounds' bags together, which keeps them from swinging. Groups without stakes sit out."""
    bags = [
        (lesson.group, Bags(*map(np.concatenate, zip(*own, strict=True))))
        for lesson, *own in zip(lessons, *rounds, strict=True)
        if lesson.group in stakes
    ]
    shared = {
        group: each._replace(miss=each.miss / len(rounds), false_alarm=each.false_alarm / len(rounds))
        for group, each in stakes.items()
    }
    weights = fit(bags, shared, recipe)
    return weights | {"bias": round(weights["bias"] - recipe.caution, 3)}


def train(
    lessons: Sequence[Lesson],
    config: Config,
    stakes: Mapping[str, Stakes],
    rounds: int,
    folder: Path,
    report: Callable[[list[Harvest]], None],
) -> tuple[dict[str, Any], list[list[Bags]]]:
    """Returns the weights, and the bags that they were fitted on."""
    weights: dict[str, Any] = SILENT
    kept: list[list[Bags]] = []
    config = config.replace(NO_UNREST)
    for number in range(rounds):
        found = run_all(lessons, with_weights(config, weights, folder))
        report(found)
        kept = [*kept[-1:] * (number > 1), [each.bags for each in found]]
        weights = refit(lessons, kept, stakes, Recipe() if number == rounds - 1 else ROUGH)
    return weights, kept
