"""Simple blind detectors that any serious one should beat. Each turns a stream's values into scores."""

from collections.abc import Callable
from importlib.util import find_spec

import numpy as np
import pandas as pd

from htmdet.errors import import_extra

Baseline = Callable[[np.ndarray, int], np.ndarray]


def no_alarms(values: np.ndarray, seed: int) -> np.ndarray:
    return np.zeros(len(values))


def random_scores(values: np.ndarray, seed: int) -> np.ndarray:
    return np.random.default_rng(seed).random(len(values))


def new_extreme(values: np.ndarray, seed: int) -> np.ndarray:
    """1 for a value above or below all earlier ones."""
    earlier = np.append(np.nan, values[:-1])
    return ((values > np.fmax.accumulate(earlier)) | (values < np.fmin.accumulate(earlier))).astype(float)


def rolling_z_score(values: np.ndarray, seed: int) -> np.ndarray:
    """z / (1 + z), for a value z standard deviations from the mean of the 1,000 rows before it."""
    series = pd.Series(values)
    earlier = series.shift().rolling(1000, min_periods=2)
    distance = (series - earlier.mean()).abs()
    return (distance / (distance + earlier.std())).fillna(0).to_numpy()


def half_space_trees(values: np.ndarray, seed: int) -> np.ndarray:
    """river's `MinMaxScaler | HalfSpaceTrees` with its defaults: score each row, then learn it."""
    scaler = import_extra("river.preprocessing", "river").MinMaxScaler()
    model = scaler | import_extra("river.anomaly", "river").HalfSpaceTrees(seed=seed)
    scores = np.zeros(len(values))
    for row, value in enumerate(values.tolist()):
        if value == value:
            features = {"value": value}
            scores[row] = model.score_one(features)
            model.learn_one(features)
    return scores


BASELINES: dict[str, Baseline] = {
    "no-alarms": no_alarms,
    "random": random_scores,
    "new-extreme": new_extreme,
    "rolling-z-score": rolling_z_score,
    "half-space-trees": half_space_trees,
}


def installed_baselines() -> list[str]:
    return [
        name for name, detect in BASELINES.items() if detect is not half_space_trees or find_spec("river")
    ]
