import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from htmdet import make_config
from htmdet.encoders import pack_words, random_distributed, sampled_linear, scalar


def test_noon_has_the_published_bits():
    noon = make_config("first-order").time.table()[12]
    assert np.flatnonzero(noon).tolist() == [
        8,
        12,
        16,
        18,
        20,
        22,
        24,
        25,
        26,
        27,
        28,
        30,
        32,
        34,
        36,
        38,
        40,
        44,
    ]


def test_published_settings_leave_36_value_bits_and_18_hour_bits():
    config = make_config("first-order")
    assert set(config.value.table()[67:333].sum(axis=1)) == {36}
    assert set(config.time.table().sum(axis=1)) == {18}


def test_hours_wrap_round_midnight():
    hours = make_config("first-order").time.table()
    assert (hours[23] & hours[0]).sum() > 1.5 * (hours[12] & hours[0]).sum()


@given(st.integers(10, 120), st.integers(2, 30), st.floats(1, 50))
def test_sampled_bits_hold_the_centre_and_stay_within_the_radius(bits, active, radius):
    table = sampled_linear(bits, active, radius)
    centres, positions = np.nonzero(table)
    assert table.diagonal().all()
    assert table.sum(axis=1).max() <= active
    assert np.abs(centres - positions).max() <= radius


def test_overlap_falls_by_one_bit_a_bucket():
    for table in (scalar(400, 21), random_distributed(400, 21, 130)):
        overlaps = table.astype(int) @ table.T
        for distance in range(22):
            assert set(overlaps.diagonal(distance)) == {21 - distance}
        assert np.triu(overlaps, 22).mean() < 1


def test_periodic_scalar_wraps():
    assert np.flatnonzero(scalar(6, 3, periodic=True)[5]).tolist() == [0, 1, 5]


def test_words_hold_bit_zero_lowest():
    assert pack_words(np.isin(np.arange(70), [0, 3, 65])).tolist() == [9, 2]
