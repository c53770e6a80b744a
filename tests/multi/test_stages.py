"""The kernels against plain versions of what they work out."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from htmdet import MultiDetector
from htmdet.models.multi.fit import choose_terms, next_fit
from htmdet.models.multi.window import LONGEST_LAG, terms_of


def test_terms_are_lagged_means_and_curves():
    series = pd.Series(np.random.default_rng(0).normal(size=100))
    spans = [(0, 1), (1, 1), (2, 2), (4, 4), (8, 8), (16, 16)]
    plain = [series.shift(back).rolling(rows).mean() for back, rows in spans]
    plain += [series**2, series.abs(), (series + 1).abs(), (series - 1).abs()]
    np.testing.assert_allclose(
        terms_of(series.to_numpy()[None])[0], np.array(plain)[:, LONGEST_LAG:], atol=1e-6
    )


def test_the_kernel_predicts_with_the_terms_that_the_fit_weighed():
    random = np.random.default_rng(0)
    load = pd.Series(random.normal(5, 2, 1000))
    temp = 3 * load.shift(1) + 4 * load.shift(4).rolling(4).mean() + (load - 5) ** 2
    detector = MultiDetector(["temp"], ["load"])
    detector.run({"temp": temp + random.normal(0, 0.01, 1000), "load": load[:1000]})
    relations = detector._system.relations
    assert np.count_nonzero(relations.weights[1, 0]) >= 3
    for value in random.normal(5, 2, 10):
        load[len(load)] = value
        detector.update({"load": value})
        standard = (load.to_numpy() - relations.centres[1, 0]) / relations.scales[1, 0]
        plain = relations.offset[1] + relations.weights[1, 0] @ terms_of(standard[None])[0, :, -1]
        assert detector._row.predicted[0, 1] == pytest.approx(plain, rel=1e-5)


@settings(max_examples=20)
@given(st.integers(0, 1000))
def test_terms_are_chosen_as_by_refitting_each_candidate(seed):
    random = np.random.default_rng(seed)
    terms = random.normal(size=(8, 8)) @ random.normal(size=(8, 200))
    table = np.vstack([terms, random.normal(size=3) @ terms[:3] + random.normal(size=200)])
    table -= table.mean(axis=1, keepdims=True)

    def left(chosen):
        return np.linalg.lstsq(table[chosen].T, table[-1])[1][0] if chosen else table[-1] @ table[-1]

    chosen = []
    while len(chosen) < 6:
        best = min(set(range(8)) - set(chosen), key=lambda term: left([*chosen, term]))
        if left([*chosen, best]) > 0.9 * left(chosen):
            break
        chosen.append(best)
    assert choose_terms(np.cov(table), 0.1) == chosen


def test_fits_come_ever_further_apart_up_to_a_limit():
    due = [0]
    while due[-1] < 2048:
        due.append(next_fit(due[-1]))
    assert due[1:] == [128, 192, 256, 384, 512, 768, 1024, 1536, 2048]
    assert all(next_fit(rows) == min(each for each in due if each > rows) for rows in range(2048))


def test_a_steady_level_is_the_plain_mean_and_spread_of_the_recent_mean():
    values = np.random.default_rng(0).uniform(size=(1000, 2))
    detector = MultiDetector(alarm={"warmup": 0})
    detector.run(values)
    steady = detector._system.steady
    judged = values[len(values) - steady.now["rows"][0] :, 0]
    recent = [judged[0]]
    for count, value in enumerate(judged[1:], 2):
        recent.append(recent[-1] + (value - recent[-1]) / min(count, 10))
    plain = np.mean(recent), np.var(recent), (np.diff(judged) ** 2).sum() / 2 / len(judged)
    np.testing.assert_allclose(steady.moments[0, 0], plain)


def test_in_a_restless_system_a_lone_surprise_must_be_greater():
    random = np.random.default_rng(0)
    calm = random.normal(size=(3000, 8))
    restless = np.column_stack([calm[:, 0], random.standard_t(2, (3000, 7))])
    evidence = []
    for table in (calm, restless):
        table[-1] = [30, *[0] * 7]
        score = MultiDetector(channels={"pool.beyond": 100}).run(table)["score"].iloc[-1]
        evidence.append(score / (1 - score))
    assert evidence[0] / evidence[1] == pytest.approx(6)
    assert MultiDetector().run(restless)["score"].iloc[-1] > 0.5  # as it is far outside the channel's range
