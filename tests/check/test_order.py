import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from htmdet.check.order import Direction, time_order
from htmdet.check.timestamps import DAY, NO_TIME

MINUTE = 60 * 10**9
TIMES = 19_800 * DAY + 5 * MINUTE * np.arange(600)


def test_newest_first_and_shuffled_rows_are_put_oldest_first():
    for times in (TIMES[::-1], np.random.default_rng(0).permutation(TIMES), np.roll(TIMES, 200)):
        np.testing.assert_array_equal(times[time_order(times)], TIMES)


def test_decades_in_the_wrong_order_are_sorted():
    days = DAY * np.arange(8000)
    np.testing.assert_array_equal(np.roll(days, 3000)[time_order(np.roll(days, 3000))], days)


@pytest.mark.parametrize("shift", [-60 * MINUTE, -19_800 * DAY, -3000 * DAY, 27_000 * DAY])
def test_a_clock_that_is_put_back_or_reset_moves_no_row(shift):
    times = TIMES.copy()
    times[300 : 330 if abs(shift) > DAY else None] += shift
    assert time_order(times) is None
    np.testing.assert_array_equal(time_order(times[::-1]), np.arange(600)[::-1])


def test_each_key_has_its_own_clock():
    assert time_order(np.tile(TIMES, 2), np.repeat([0, 1], 600)) is None


def test_a_row_without_a_timestamp_stays_beside_its_neighbour():
    times = np.array([5 * DAY, 6 * DAY, NO_TIME, 7 * DAY, DAY, 2 * DAY])
    assert time_order(times).tolist() == [4, 5, 0, 1, 2, 3]


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 5)), min_size=1), st.integers(0, 20))
def test_steps_are_counted_within_keys_however_the_rows_are_cut(rows, cut):
    places, days = np.array(rows).T
    direction = Direction()
    for part in (slice(cut), slice(cut, None)):
        direction.add(days[part] * DAY, places[part])
    steps = np.concatenate([np.diff(days[places == place]) for place in range(4)])
    counts = direction.forward, direction.back, direction.repeats
    assert counts == ((steps > 0).sum(), (steps < 0).sum(), (steps == 0).sum())
