"""Gradient descent on the judge's network."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import joblib
import numpy as np

from htmdet.signals.judge import FIRST_CONTEXT, HIDDEN, INPUTS
from nab_runner.fitting.bags import Bags

MEMBERS = 3
UNITS = HIDDEN // MEMBERS
REVIEW_EVERY = 40  # steps between looks for each bag's strongest row
LEAST_PULL = 0.05
# These may only hold an alarm back.
CALMING = [INPUTS.index(name) for name in ("excused", "few_steps")]
EASY = -6.0  # log-odds below which a healthy bag no longer pulls


class Stakes(NamedTuple):
    """What a group's bags count for."""

    miss: float
    false_alarm: float
    doubt: float  # the share of its labels that may be wrong, on which the loss stops pulling


class Recipe(NamedTuple):
    steps: int = 2000
    rate: float = 0.015
    decay: float = 0.07
    context_decay: float = 0.15
    trust: float = 0.5  # the doubt in a healthy bag, as a share of that in a due one
    caution: float = -0.2  # taken off the log-odds; on a new kind of stream the judge misses too much
    seed: int = 0


def fit(bags: Sequence[tuple[str, Bags]], stakes: Mapping[str, Stakes], recipe: Recipe) -> dict[str, Any]:
    """The contents of a weights file, from each stream's group and bags.

    It is the mean of several small networks, which varies far less from fit to fit than one would.
    """
    sides = [[each[side] for _, each in bags] for side in range(2)]
    due, healthy = (np.concatenate(side) for side in sides)
    streams = [np.repeat(np.arange(len(bags)), [len(each) for each in side]) for side in sides]
    table = np.array([stakes[group] for group, _ in bags])

    descend = joblib.delayed(_descend)
    members = joblib.Parallel(-1, prefer="threads")(
        descend(due, healthy, streams, table, recipe, member) for member in range(MEMBERS)
    )
    first, biases, outputs, bias = zip(*members, strict=True)
    joined = np.hstack(first), np.hstack(biases), np.hstack(outputs) / MEMBERS, np.mean(bias)
    inputs, biases, outputs, bias = (np.round(each, 3).tolist() for each in joined)
    return {
        "bias": bias,
        "hidden_biases": biases,
        "hidden_weights": outputs,
        "inputs": dict(zip(INPUTS, inputs, strict=True)),
    }


def _descend(
    due: np.ndarray,
    healthy: np.ndarray,
    streams: list[np.ndarray],
    table: np.ndarray,
    recipe: Recipe,
    member: int,
) -> list[np.ndarray]:
    random = np.random.default_rng([recipe.seed, member])
    first = np.abs(random.normal(0, 0.08, (len(INPUTS), UNITS)))
    first[FIRST_CONTEXT:] = random.normal(0, 0.2, (len(INPUTS) - FIRST_CONTEXT, UNITS))
    weights = [first, np.linspace(-2, 0, UNITS), np.full(UNITS, 0.2), np.array(-5.0)]
    means, squares = ([np.zeros_like(each) for each in weights] for _ in range(2))
    for step in range(recipe.steps):
        if step % REVIEW_EVERY == 0:
            (due_rows, _), (healthy_rows, odds) = _strongest(due, weights), _strongest(healthy, weights)
            hard = odds > EASY
            rows, stream = (
                np.concatenate([due_rows, healthy_rows[hard]]),
                np.concatenate([streams[0], streams[1][hard]]),
            )
        hidden, odds = _forward(rows, weights)
        pull = _pull(odds, len(due), stream, table, min(3 * step / recipe.steps, 1), recipe).astype(
            np.float32
        )
        inner = pull[:, None] * (hidden > 0) * weights[2].astype(np.float32)
        decays = np.where(np.arange(len(INPUTS)) < FIRST_CONTEXT, recipe.decay, recipe.context_decay)[:, None]
        gradients = [
            rows.T @ inner + decays * weights[0],
            inner.sum(axis=0),
            hidden.T @ pull + recipe.decay * weights[2],
            pull.sum(),
        ]
        rate = recipe.rate * min(1, 3 * (1 - step / recipe.steps))
        for weight, mean, square, gradient in zip(weights, means, squares, gradients, strict=True):  # Adam
            mean += 0.1 * (gradient - mean)
            square += max(0.01, 1 / (step + 1)) * (gradient**2 - square)
            weight -= rate * mean / (np.sqrt(square) + 1e-8)
        np.maximum(first[:FIRST_CONTEXT], 0, out=first[:FIRST_CONTEXT])
        first[CALMING] = np.minimum(first[CALMING], 0)
        np.maximum(weights[2], 0, out=weights[2])
    return weights


def _forward(rows: np.ndarray, weights: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    first, biases, outputs, bias = (each.astype(np.float32) for each in weights)
    hidden = np.maximum(rows @ first + biases, 0)
    return hidden, hidden @ outputs + bias


def _strongest(bags: np.ndarray, weights: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    odds = _forward(bags.reshape(-1, bags.shape[2]), weights)[1].reshape(bags.shape[:2])
    return bags[np.arange(len(bags)), odds.argmax(axis=1)], odds.max(axis=1)


def _pull(
    odds: np.ndarray, due: int, stream: np.ndarray, table: np.ndarray, ripeness: float, recipe: Recipe
) -> np.ndarray:
    """The loss's slope in each bag's log-odds. The first `due` bags should alarm."""
    miss, false_alarm, doubt = table[stream].T
    doubt = doubt * ripeness + 1e-18  # at first every label pulls, or a bad start could never be left
    is_due = np.arange(len(odds)) < due
    sign, powers = np.where(is_due, 1, -1), np.exp(np.clip(odds.astype(float), -40, 40))
    right = 1 / (1 + powers**-sign)
    # A false alarm always pulls a little, or alarming on everything would be a resting place.
    belief = np.where(is_due, right / (right + doubt), right / (right + doubt * recipe.trust) + LEAST_PULL)
    return -sign * np.where(is_due, miss, false_alarm) * (1 - right) * belief
