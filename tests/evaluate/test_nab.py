import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from htmdet.errors import InputError
from htmdet.evaluate.nab import PROFILES, NabScorer


def sigmoid(y):
    return -1 if y > 3 else 2 / (1 + math.exp(5 * y)) - 1


def plain_raw(streams, threshold, profile):
    """NAB's rules, row by row."""
    raw = 0
    for scores, windows in streams:
        probation = min(math.floor(0.15 * len(scores)), 750)
        alarms = [row for row, score in enumerate(scores) if row >= probation and score >= threshold]
        for first, last in windows:
            if inside := [row for row in alarms if first <= row <= last]:
                raw += sigmoid(-(last - inside[0] + 1) / (last - first + 1)) / sigmoid(-1)
            elif last >= probation:
                raw -= profile.miss
        for row in alarms:
            first, last = max((window for window in windows if window[0] <= row), default=(-1, -1))
            if row > last:
                raw += profile.false_alarm * (sigmoid((row - last) / (last - first)) if last > first else -1)
    return raw


@st.composite
def streams(draw):
    rows = draw(st.integers(1, 80))
    scores = draw(st.lists(st.sampled_from([0, 0, 0, 0.2, 0.5, 1, math.nan]), min_size=rows, max_size=rows))
    starts = sorted(draw(st.sets(st.integers(0, rows - 1), max_size=4)))
    ends = [*starts[1:], rows]
    return scores, [(a, draw(st.integers(a, b - 1))) for a, b in zip(starts, ends, strict=False)]


@settings(max_examples=150)
@given(st.lists(streams(), min_size=1, max_size=3))
def test_equals_the_plain_rules(corpus):
    scorer = NabScorer((len(scores), windows) for scores, windows in corpus)
    run = [scores for scores, _ in corpus]
    windows = sum(len(windows) for _, windows in corpus)
    for name, profile in PROFILES.items():
        raws = {threshold: plain_raw(corpus, threshold, profile) for threshold in (1.1, 1, 0.5, 0.2, 0)}
        for threshold, raw in raws.items():
            assert scorer.at(run, threshold)[name].raw == pytest.approx(raw, abs=1e-9)
        best = scorer.best(run)[name]
        assert best.raw == pytest.approx(max(raws.values()), abs=1e-9)
        assert raws[best.threshold] == pytest.approx(best.raw, abs=1e-9)
        expected = 100 * (best.raw - raws[1.1]) / (windows - raws[1.1]) if windows else math.nan
        assert best.score == pytest.approx(expected, abs=1e-9, nan_ok=True)


def test_of_equal_thresholds_the_highest_wins():
    scores = np.zeros(100)
    scores[[60, 65]] = 0.9, 0.5
    best = NabScorer([(100, [(60, 69)])]).best([scores])["standard"]
    assert (best.score, best.threshold, best.tp, best.fp, best.found) == (100, 0.9, 1, 0, 1)


def test_silence_is_open_to_scores_above_one():
    scores = np.where(np.arange(100) == 30, 7.0, np.nan)
    best = NabScorer([(100, [(60, 69)])]).best([scores])["standard"]
    assert (best.score, best.fp) == (0, 0)
    assert best.threshold > 7


def test_probation_can_be_set():
    alarms = [np.arange(100) == 5]
    assert NabScorer([(100, [(5, 20)])]).at(alarms, 1)["standard"].score == 0
    assert NabScorer([(100, [(5, 20)])], probation=0).at(alarms, 1)["standard"].score == 100


@pytest.mark.parametrize(
    ("windows", "scores", "message"),
    [
        ([(5, 10)], np.zeros(10), "does not lie within"),
        ([(5, 4)], np.zeros(10), "does not lie within"),
        ([(4, 6), (2, 4)], np.zeros(10), "overlaps"),
        ([(2, 4)], np.zeros(9), "one number for each row"),
        ([(2, 4)], np.full(10, np.inf), "infinite"),
    ],
)
def test_refuses(windows, scores, message):
    with pytest.raises(InputError, match=message):
        NabScorer([(10, windows)]).best([scores])
