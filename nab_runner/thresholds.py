"""NAB scores for a detector with a refractory period, whose silent rows depend on its threshold."""

from collections.abc import Sequence

import numpy as np

from htmdet import replay_alarms
from htmdet.alarms.stage import make_alarms
from htmdet.config import AlarmConfig
from htmdet.evaluate.nab import NO_ALARMS, NabScore
from nab_runner.corpus import Corpus

Profiles = dict[str, NabScore]
REFRACTORY_ONLY = AlarmConfig.model_validate({"warmup": 0})  # for detectors with no alarm stage of their own
STEP = 1.03  # rows at or above one candidate threshold, over those at or above the one before


def replay(
    corpus: Corpus, scores: Sequence[np.ndarray], alarm: AlarmConfig
) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """For each stream, the rows that alarm and the rows that are suppressed."""
    pairs = [
        replay_alarms(each, alarm, stream.times) for stream, each in zip(corpus.streams, scores, strict=True)
    ]
    return [alarms for alarms, _ in pairs], [suppressed for _, suppressed in pairs]


def at_threshold(alarm: AlarmConfig, threshold: float) -> AlarmConfig:
    """The same warm-up and refractory period, and a threshold that nothing moves."""
    return alarm.model_copy(update={"threshold": threshold, "sensitivity": 0.5, "per_day": None})


def score_alarms(corpus: Corpus, scores: Sequence[np.ndarray], alarm: AlarmConfig) -> Profiles:
    """The score of the alarms that these settings raise."""
    threshold = make_alarms(alarm).threshold  # as its sensitivity moves it
    profiles = corpus.scorer.at(replay(corpus, scores, alarm)[0], 1)
    return {name: score._replace(threshold=threshold) for name, score in profiles.items()}


def tune_threshold(corpus: Corpus, scores: Sequence[np.ndarray], alarm: AlarmConfig) -> Profiles:
    """Each profile at its best threshold, with the alarms raised afresh at every candidate."""
    if alarm.refractory == 0:  # then every distinct score can be tried at once
        _, warming = replay(corpus, scores, at_threshold(alarm, NO_ALARMS))
        return corpus.scorer.best([np.where(w, np.nan, s) for w, s in zip(warming, scores, strict=True)])

    best = score_alarms(corpus, scores, at_threshold(alarm, NO_ALARMS))
    for threshold in _candidates(np.concatenate(scores)):
        tried = score_alarms(corpus, scores, at_threshold(alarm, threshold))
        best = {name: max(best[name], tried[name], key=lambda score: score.raw) for name in best}
        if all(score.windows - score.false_alarm_cost <= best[name].raw for name, score in tried.items()):
            break  # finding every window would no longer pay for the false alarms
    return best


def _candidates(scores: np.ndarray) -> list[float]:
    falling = np.sort(scores[scores > 0])[::-1]
    ranks = STEP ** np.arange(np.log(len(falling) + 1) / np.log(STEP))
    return np.unique(np.append(falling[ranks.astype(int) - 1], falling[-1:]))[::-1].tolist()
