"""The kernels against plain versions of what they work out."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from htmdet import MultiDetector
from htmdet.compiled.handle import Handle
from htmdet.compiled.jit import kernel
from htmdet.models.multi.extremes import beyond_records, make_extremes
from htmdet.models.multi.pool import DETECTOR, RELATION, WITNESSES, make_pool, pooled
from htmdet.models.multi.relations.fit import choose_terms, next_fit
from htmdet.models.multi.relations.window import LONGEST_LAG, terms_of
from htmdet.models.multi.settings import PoolConfig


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


def test_records_are_those_of_a_two_row_minimum_and_maximum():
    values = pd.Series(np.random.default_rng(0).normal(size=60).cumsum())
    high, low = values.rolling(2, 1).min(), values.rolling(2, 1).max()
    outside = np.maximum(high - high.cummax().shift(), low.cummin().shift() - low).clip(0)
    reached = np.maximum(values - values.cummax().shift(), values.cummin().shift() - values).clip(0)
    plain = (
        pd.concat([outside, reached], axis=1)
        .div((values.cummax() - values.cummin()).shift(), axis=0)
        .fillna(0)
    )
    extremes = Handle(make_extremes(1))
    found = [beyond(extremes, value) for value in values]
    assert (plain[5:].max() > 0.1).all()
    np.testing.assert_allclose(found, plain, atol=0.005)  # which the fading of records accounts for


@kernel
def beyond(extremes, value):
    return beyond_records(extremes, 0, value, True, True)


def plain_pool(evidence, settings):
    """From [row, channel, witness] to what each channel has alone on the last row, and the two sums."""
    rows, channels, _ = evidence.shape
    fade = (1 - 1 / settings.memory) ** np.arange(rows, -1, -1)
    judged = fade[0] + fade[:-1].sum()
    shares, ages = np.zeros((2, *evidence.shape[1:]))
    for kind in WITNESSES:
        counts, lasted = np.zeros((2, channels))
        for channel in range(channels):
            surprise = []
            for row, each in enumerate(evidence[:, channel, kind]):
                if each >= (0.5 if surprise else 1):
                    surprise.append(each)
                elif surprise:
                    counts[channel], surprise = counts[channel] + fade[row + 1] * (kind != DETECTOR), []
            ages[channel, kind], lasted[channel] = len(surprise), sum(each >= 1 for each in surprise)
        habit = 1 - 1 / max(counts.sum(), 1)
        crowd = habit * (channels * counts + counts.sum()) / 2 * settings.quiet_rows / judged
        crowd += (channels - 1) * settings.doubt * (kind == RELATION)
        relief = np.sqrt(np.clip(lasted, 1, settings.lasting_rows))
        shares[:, kind] = evidence[-1, :, kind] / (1 + settings.caution * np.log1p(crowd) / relief)
    surprises = shares * (evidence[-1] >= 1)
    alone = np.maximum(surprises.sum(axis=1), shares.max(axis=1))
    fresh = (surprises / (1 + np.maximum(ages - 1, 0) / settings.lasting_rows)).sum()
    return alone, max(surprises.sum(), alone.max()), max(fresh, alone.max())


@kernel
def pool_rows(pool, evidence):
    for row in evidence:
        for channel in range(len(row)):
            for kind in range(row.shape[1]):
                pool.evidence[channel, kind] = row[channel, kind]
        sums = pooled(pool, True)
    return sums


@settings(max_examples=20)
@given(st.integers(0, 1000), st.integers(1, 5), st.integers(1, 12))
def test_the_pool_is_its_plain_formula(seed, channels, lasting):
    config = PoolConfig(memory=50)
    evidence = np.random.default_rng(seed).lognormal(-1, 1, (20, channels, len(WITNESSES))).repeat(lasting, 0)
    pool = make_pool(channels, config)
    sums = pool_rows(Handle(pool), evidence)
    np.testing.assert_allclose([*pool.alone, *sums], np.hstack(plain_pool(evidence, config)))
