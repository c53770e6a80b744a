import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from htmdet.report.thin import after_gap, near, outline, share_out


@given(st.lists(st.floats(-9, 9) | st.just(np.nan), min_size=1, max_size=200), st.integers(1, 50))
def test_an_outline_keeps_the_extremes_of_each_bucket(numbers, bucket):
    values = np.array(numbers)
    score = np.abs(np.sin(np.arange(len(values))))
    keep = outline(np.arange(len(values)), values, score, bucket)
    for start in range(0, len(values), bucket):
        own = slice(start, start + bucket)
        assert score[own][keep[own]].max() == score[own].max()
        for extreme in np.fmin, np.fmax:
            np.testing.assert_equal(extreme.reduce(values[own][keep[own]]), extreme.reduce(values[own]))
    assert keep.sum() <= 4 * len(values) / bucket + 9
    assert np.isnan(values[keep]).any() == np.isnan(values).any()


@given(st.lists(st.tuples(st.integers(-5, 45), st.integers(0, 9)), max_size=5))
def test_near_flags_the_rows_within_each_margin(pairs):
    landmarks, margins = np.array(pairs, int).reshape(-1, 2).T
    wanted = [any(abs(row - at) <= margin for at, margin in pairs if 0 <= at < 40) for row in range(40)]
    assert near(np.arange(40), landmarks, margins).tolist() == wanted


@given(st.lists(st.tuples(st.integers(1, 9), st.integers(0, 500)), min_size=1, max_size=20))
def test_shares_meet_the_needs_or_use_the_total(pairs):
    weights, needs = np.array(pairs).T
    shares = share_out(1000, weights, needs)
    assert (shares <= needs).all()
    assert min(1000, needs.sum()) - len(needs) <= shares.sum() <= 1000


@pytest.mark.parametrize(
    "steps, gaps",
    [
        ([1] * 100 + [2] + [1] * 100, [101]),
        ([1] * 1000 + [5] * 1000, []),
        ([0, 0, 1] * 100, []),
        ([31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31], []),
        ([1, 1, 1, 1, 3] * 4, [5, 10, 15, 20]),
        ([*np.random.default_rng(0).uniform(0.7, 1.3, 500), 9], [501]),
    ],
    ids=["one absent row", "a change of step", "repeats", "months", "weekends", "jitter"],
)
def test_gaps_are_judged_by_the_steps_near_them(steps, gaps):
    assert after_gap(np.cumsum([0.0, *steps])).tolist() == gaps


def test_rows_that_come_at_random_are_rarely_parted():
    assert len(after_gap(np.random.default_rng(0).exponential(size=10_000).cumsum())) < 50
