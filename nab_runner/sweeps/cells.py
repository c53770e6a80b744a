"""A cell is one variant with one seed on one corpus. This is the work that a worker does."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from htmdet import Config, Detector, replay_scores
from htmdet.errors import HtmdetError
from htmdet.models.model import Batch
from nab_runner.breakdown import by_file
from nab_runner.contenders import give_range, range_margin, skip_missing
from nab_runner.corpus import Corpus
from nab_runner.sweeps.cache import code_version
from nab_runner.thresholds import at_threshold, replay, score_alarms, tune_threshold

Outcome = dict[str, dict[str, Any]]  # for each profile: the fields of NabScore, and `files`
PER_FILE = ["points", "found", "fp"]


class Cell(NamedTuple):
    config: Config
    tuned: bool

    def shared_part(self) -> str:
        """Equal for cells that differ only after the memory, which can share one run."""
        later = {"preset", "score", "blend", "alarm"}
        return f"{range_margin(self.config)} {self.config.model_dump_json(exclude=later)}"


def run_cells(corpus: Corpus, cells: Sequence[Cell], version: str) -> list[Outcome]:
    """Run once for cells with the same shared part, and score each."""
    if version != code_version():
        raise HtmdetError("the worker has another version of htmdet, numpy or numba: install the same ones")
    first, streams = cells[0].config, corpus.streams
    detectors = ((Detector(give_range(first, stream.values)), stream) for stream in streams)
    if all((cell.config.score, cell.config.blend) == (first.score, first.blend) for cell in cells):
        scores = [detector.score(Batch(stream.values, stream.times)).score for detector, stream in detectors]
        return [_judge(corpus, cell, scores) for cell in cells]
    signals = [
        (detector.signals(stream.values, stream.times), stream.values) for detector, stream in detectors
    ]
    return [_judge(corpus, cell, [replay_scores(*each, cell.config) for each in signals]) for cell in cells]


def _judge(corpus: Corpus, cell: Cell, scores: Sequence[np.ndarray]) -> Outcome:
    scores = [skip_missing(each, stream.values) for each, stream in zip(scores, corpus.streams, strict=True)]
    alarm = cell.config.alarm
    outcome = {}
    for profile, score in (tune_threshold if cell.tuned else score_alarms)(corpus, scores, alarm).items():
        alarms, _ = replay(corpus, scores, at_threshold(alarm, score.threshold) if cell.tuned else alarm)
        files = by_file(corpus, alarms, 1, profile)
        outcome[profile] = {**score._asdict(), "files": files[PER_FILE].to_dict("list")}
    return outcome
