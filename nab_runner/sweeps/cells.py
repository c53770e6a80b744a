"""A cell is one variant with one seed on one corpus. This is the work that a worker does."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from htmdet import Config, Detector, replay_scores
from htmdet.errors import HtmdetError
from nab_runner.breakdown import by_file
from nab_runner.contenders import give_range, range_margin, skip_missing
from nab_runner.corpus import Corpus, Stream
from nab_runner.sweeps.cache import code_version
from nab_runner.thresholds import at_threshold, replay, score_alarms, tune_threshold

Outcome = dict[str, dict[str, Any]]  # for each profile: the fields of NabScore, and `files`
PER_FILE = ["points", "found", "fp"]


class Cell(NamedTuple):
    config: Config
    tuned: bool

    def shared_part(self) -> str:
        """Equal for cells that differ only after the memory, which can share one run."""
        later = {"preset", "alarm", "score"} if self.config.needs_range else {"alarm"}
        return f"{range_margin(self.config)} {self.config.model_dump_json(exclude=later)}"


def run_cells(corpus: Corpus, cells: Sequence[Cell], version: str) -> list[Outcome]:
    """Run once for cells with the same shared part, and score each."""
    if version != code_version():
        raise HtmdetError("the worker has another version of htmdet, numpy or numba: install the same ones")
    scores = [_score_stream(stream, [cell.config for cell in cells]) for stream in corpus.streams]
    return [_judge(corpus, cell, each) for cell, each in zip(cells, zip(*scores, strict=True), strict=True)]


def _score_stream(stream: Stream, configs: list[Config]) -> list[np.ndarray]:
    values, distinct = stream.values, {config.score: config for config in configs}
    detector = Detector(give_range(configs[0], values))
    if len(distinct) == 1:
        return [skip_missing(detector.run_checked(values, stream.times).score, values)] * len(configs)
    signals = detector.signals(values, stream.times)
    scores = {
        key: skip_missing(replay_scores(signals, values, each), values) for key, each in distinct.items()
    }
    return [scores[config.score] for config in configs]


def _judge(corpus: Corpus, cell: Cell, scores: Sequence[np.ndarray]) -> Outcome:
    alarm = cell.config.alarm
    outcome = {}
    for profile, score in (tune_threshold if cell.tuned else score_alarms)(corpus, scores, alarm).items():
        alarms, _ = replay(corpus, scores, at_threshold(alarm, score.threshold) if cell.tuned else alarm)
        files = by_file(corpus, alarms, 1, profile)
        outcome[profile] = {**score._asdict(), "files": files[PER_FILE].to_dict("list")}
    return outcome
