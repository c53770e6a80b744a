"""A cell is one variant with one seed on one corpus. This is the work that a worker does."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from htmdet import Config, Detector, replay_scores
from htmdet.errors import HtmdetError
from nab_runner.breakdown import by_file
from nab_runner.contenders import from_detector, give_range, range_margin, skip_missing
from nab_runner.corpus import Corpus
from nab_runner.own_detector import OwnDetector
from nab_runner.sweeps.cache import code_version
from nab_runner.thresholds import at_threshold, replay, score_alarms, tune_threshold

Outcome = dict[str, dict[str, Any]]  # for each profile: the fields of NabScore, and `files`
PER_FILE = ["points", "found", "fp"]


class Cell(NamedTuple):
    config: Config | OwnDetector
    tuned: bool

    def key(self) -> str:
        """Equal for cells with the same outcome on any corpus."""
        config = self.config
        own = (
            f"{config.identity()} {config.alarm!r}"
            if isinstance(config, OwnDetector)
            else config.model_dump_json()
        )
        return f"{self.tuned} {own}"

    def can_be_kept(self) -> bool:
        return isinstance(self.config, Config) or self.config.can_be_kept

    def shared_part(self) -> str:
        """Equal for cells that can share one run, because they differ only in later stages."""
        config = self.config
        if isinstance(config, OwnDetector):
            return config.identity()
        # The default detector's alarms feed back into what it learns.
        later = {"preset", "score", "alarm"} if config.needs_range else {"preset"}
        return f"{range_margin(config)} {config.model_dump_json(exclude=later)}"


def run_cells(corpus: Corpus, cells: Sequence[Cell], version: str) -> list[Outcome]:
    """Run once for cells with the same shared part, and score each."""
    if version != code_version():
        raise HtmdetError("the worker has another version of htmdet, numpy or numba: install the same ones")
    first, streams = cells[0].config, corpus.streams
    configs = [cell.config for cell in cells if isinstance(cell.config, Config)]
    if all(config.score == configs[0].score for config in configs):
        detect = from_detector(first).detect
        scores = [detect(stream.values, stream.times) for stream in streams]
        return [_judge(corpus, cell, scores) for cell in cells]
    signals = [
        Detector(give_range(configs[0], each.values)).signals(each.values, each.times) for each in streams
    ]
    return [
        _judge(
            corpus,
            cell,
            [replay_scores(table, each.values, config) for table, each in zip(signals, streams, strict=True)],
        )
        for cell, config in zip(cells, configs, strict=True)
    ]


def _judge(corpus: Corpus, cell: Cell, scores: Sequence[np.ndarray]) -> Outcome:
    scores = [skip_missing(each, stream.values) for each, stream in zip(scores, corpus.streams, strict=True)]
    alarm = cell.config.alarm
    outcome = {}
    for profile, score in (tune_threshold if cell.tuned else score_alarms)(corpus, scores, alarm).items():
        alarms, _ = replay(corpus, scores, at_threshold(alarm, score.threshold) if cell.tuned else alarm)
        files = by_file(corpus, alarms, 1, profile)
        outcome[profile] = {**score._asdict(), "files": files[PER_FILE].to_dict("list")}
    return outcome
