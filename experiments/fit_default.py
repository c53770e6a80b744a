"""Fit the default detector's weights, then cross-validate and ablate them.

    python experiments/fit_default.py DATA [--study]

DATA holds the corpora nab, cloud, kpi and servers. The objective is NAB's score with each alarm
replaced by its probability, which makes it smooth. The figures printed come from the real alarm stage.
"""

import argparse
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import expit

from htmdet import Config, Detector, make_config, replay_alarms, replay_scores
from htmdet.config import PARTS
from htmdet.evaluate.nab import NabScorer
from nab_runner import Corpus, load_corpus
from nab_runner.behaviours import BEHAVIOURS, clean_sine, gaussian_noise, steady_ramp

SHARES = {"nab": 0.79, "cloud": 0.07, "kpi": 0.07, "servers": 0.07}
BEHAVIOUR_WEIGHT = 0.06  # points of score for each made-up incident found
SEEDS, FOLDS, SHARPNESS = range(5), 5, 8.0
FALSE_ALARM = 0.14  # between NAB's standard and low-FP weights
RIDGE = 0.5  # points of score for moving a constant by a factor of e, which keeps the fit well posed
LEANS = ("irregularity", "evenness")
WEIGHED = tuple(part for part in PARTS if part not in ("spike", "volatility"))
FITTED = (*(f"blend.{part}.weight" for part in WEIGHED), *(f"blend.{lean}" for lean in LEANS))
START = np.array([500, 90, 6, 6, 2, 40, 2, 4.0])


@dataclass
class Problem:
    """The rows that could alarm. A group is a window, or 64 rows outside any: it counts once."""

    rows: pd.DataFrame

    def __post_init__(self) -> None:
        self.strengths = self.rows[list(WEIGHED)].abs().to_numpy()
        self.irregularity, self.evenness = (self.rows[name].to_numpy() for name in LEANS)
        self.worth, self.alone = self.rows["worth"].to_numpy(), self.rows["alone"].to_numpy()
        self.first = np.diff(self.rows["group"], prepend=-1) != 0
        self.offset = 2.0 * np.cumsum(self.first)

    def evidence(self, numbers: np.ndarray) -> np.ndarray:
        weights, (irregularity, evenness) = (
            numbers[: len(WEIGHED)],
            numbers[len(WEIGHED) :],
        )
        sequence = weights[0] * self.strengths[:, 0] * np.exp(-evenness * self.evenness)
        lean = np.exp(-irregularity * self.irregularity)
        return np.maximum((sequence + self.strengths[:, 1:] @ weights[1:]) * lean, self.alone)

    def gain(self, numbers: np.ndarray) -> float:
        chance = expit(SHARPNESS * np.log(self.evidence(numbers) + 1e-9))
        so_far = np.maximum.accumulate(chance + self.offset) - self.offset
        return float(self.worth @ np.where(self.first, so_far, np.diff(so_far, prepend=0)))

    def fit(self, without: str = "") -> Config:
        kept = np.array([name.split(".")[1] != without for name in FITTED])
        reach = [(-2.0, 2.0)] * len(START)
        best = minimize(
            lambda x: RIDGE * x @ x - self.gain(START * kept * np.exp(x)),
            0 * START,
            bounds=reach,
            options={"maxiter": 40},
        )
        numbers = [float(f"{number:.3g}") for number in START * kept * np.exp(best.x)]
        silenced = {f"blend.{without}.decisive": None} if without in PARTS else {}
        return make_config().replace({**dict(zip(FITTED, numbers, strict=True)), **silenced})


def weighed_rows(signals: pd.DataFrame, worth: np.ndarray, window: np.ndarray, fold: int) -> pd.DataFrame:
    blend = make_config().blend
    alone = [signals[part].abs() / (getattr(blend, part).decisive or np.inf) for part in PARTS]
    group = np.where(window >= 0, -1 - window, np.arange(len(window)) // 64)
    rows = signals.assign(worth=worth, group=group, alone=np.max(alone, axis=0), fold=fold)[
        make_config().alarm.warmup :
    ].dropna()
    return rows[Problem(rows).evidence(START) > np.where(rows["worth"] > 0, 0.15, 0.35)]


def gather(corpora: list[Corpus], signals: dict[tuple[str, int], pd.DataFrame]) -> pd.DataFrame:
    pieces = []
    for corpus in corpora:
        share = 50 * SHARES[corpus.name] / sum(len(stream.windows) for stream in corpus.streams) / len(SEEDS)
        for number, stream in enumerate(corpus.streams):
            worth, window = stream.scorer().row_worth()
            worth = share * np.where(window >= 0, 1 + worth, FALSE_ALARM * worth)
            pieces += [
                weighed_rows(signals[stream.name, seed], worth, window, number % FOLDS) for seed in SEEDS
            ]
    rng = np.random.default_rng(0)
    # Only `habit`, which is not fitted, keeps a ramp and a sine's first cycle quiet.
    for behaviour in [
        *(each for each in BEHAVIOURS if each not in (steady_ramp, clean_sine)),
        gaussian_noise,
    ] * 20:
        case = behaviour(rng)
        worth, window = np.where(case.judged(), -0.3, np.nan), np.full(len(case.values), -1)
        for number, (first, last) in enumerate(case.due):
            worth[first : last + 1], window[first : last + 1] = 1, number
        found = Detector(seed=int(rng.choice(SEEDS))).signals(
            case.values, case.timestamps() if rng.random() < 0.5 else None
        )
        pieces.append(weighed_rows(found, BEHAVIOUR_WEIGHT * worth, window, fold=-1))
    return pd.concat(
        [piece.assign(group=piece["group"] + 10**6 * number) for number, piece in enumerate(pieces, 1)]
    )


def measure(
    corpora: list[Corpus], signals: dict[tuple[str, int], pd.DataFrame], by_fold: list[Config]
) -> dict[str, float]:
    """Mean scores from `alarm`, each stream under the configuration of its fold."""
    figures = []
    for seed in SEEDS:
        row = {}
        for corpus in corpora:
            alarms = []
            for number, stream in enumerate(corpus.streams):
                config = by_fold[number % len(by_fold)]
                alarms.append(
                    replay_alarms(
                        replay_scores(signals[stream.name, seed], stream.values, config), config.alarm
                    )[0]
                )
            scorer: NabScorer = corpus.scorer
            scores = scorer.at(alarms, 1)
            row[corpus.name] = scores["standard"].score
            if corpus.name == "nab":
                row |= {
                    "low FP": scores["reward_low_FP_rate"].score,
                    "low FN": scores["reward_low_FN_rate"].score,
                }
                row["false/10k"] = 1e4 * scores["standard"].fp / sum(map(len, alarms))
        figures.append(row | {"others": np.mean([row[name] for name in SHARES if name != "nab"])})
    return {str(name): mean for name, mean in pd.DataFrame(figures).mean().items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument(
        "--study", action="store_true", help="also cross-validate, ablate and vary the sensitivity"
    )
    options = parser.parse_args()
    corpora = [load_corpus(options.data / name) for name in SHARES]
    streams = [stream for corpus in corpora for stream in corpus.streams]
    signals = {
        (each.name, seed): Detector(seed=seed).signals(each.values, each.times)
        for each in streams
        for seed in SEEDS
    }
    rows = gather(corpora, signals)

    fitted = Problem(rows).fit()
    print(fitted.blend.model_dump(exclude_none=True))
    variants = {"shipped": [make_config()], "fitted now": [fitted]}
    if options.study:
        variants["cross-validated"] = [Problem(rows[rows["fold"] != fold]).fit() for fold in range(FOLDS)]
        variants |= {f"sensitivity {level}": [make_config(sensitivity=level)] for level in ("low", "high")}
        variants |= {f"no {name}": [Problem(rows).fit(without=name)] for name in (*PARTS, *LEANS)}
        variants["no habit"] = [make_config(blend={"habit": 0})]
    table = {name: measure(corpora, signals, configs) for name, configs in variants.items()}
    if options.study:
        untimed = {
            (each.name, seed): Detector(seed=seed).signals(each.values) for each in streams for seed in SEEDS
        }
        table["no timestamps"] = measure(corpora, untimed, [make_config()])
    print(pd.DataFrame(table).T.round(1).to_string())


if __name__ == "__main__":
    main()
