import json
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from htmdet import encoders, make_config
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


BUILT_IN = [
    (encoders.ScalarEncoder(0, 10, periodic=True), 3),
    (encoders.SampledLinearEncoder(0, np.float64(10)), 3),
    (encoders.RandomDistributedEncoder(0, 10, seed=2), 3),
    (encoders.CategoryEncoder(), "東京"),
    (encoders.TimeOfDayEncoder(slots=96), "2024-06-01 12:00"),
    (
        encoders.JoinedEncoder(encoders.DayOfWeekEncoder(), encoders.WeekendEncoder(days=[4, 5])),
        ["2024-06-01"] * 2,
    ),
]


@pytest.mark.parametrize(("encoder", "value"), BUILT_IN)
def test_each_class_follows_the_protocol_and_survives_json(encoder, value):
    code = encoder.encode(value)
    assert (
        isinstance(encoder, encoders.Encoder)
        and code[0] >= 0
        and (np.diff(code) > 0).all()
        and code[-1] < encoder.bits
    )
    expected, code[:] = code.tolist(), 0  # the caller may change what it is given
    twin = encoders.from_description(json.loads(json.dumps(encoders.describe(encoder))))
    assert twin == encoder and encoder.encode(value).tolist() == expected == twin.encode(value).tolist()


def test_times_are_read_on_their_own_clock_in_any_form():
    late = "2024-05-31 23:30"  # a Friday
    forms = [late, np.datetime64(late, "ns"), pd.Timestamp(late), pd.Timestamp(late, tz="America/Lima")]
    parts = encoders.TimeOfDayEncoder(), encoders.DayOfWeekEncoder(), encoders.WeekendEncoder()
    assert {tuple(part.bucket(form) for part in parts) for form in forms} == {(23, 4, 4)}
    weekend = encoders.WeekendEncoder(active=1)
    assert [weekend.encode(day)[0] for day in pd.date_range("2024-05-31", periods=4)] == [0, 1, 1, 0]


def test_categories_share_bits_only_by_chance():
    encoder = encoders.CategoryEncoder()
    table = encoders.encode_all(encoder, range(200)).astype(int)
    assert (table.sum(axis=1) == 21).all() and np.triu(table @ table.T, 1).max() < 9
    assert len({tuple(encoder.encode(form)) for form in (404, 404.0, "404", np.int16(404))}) == 1


def test_a_number_beyond_the_range_gets_the_nearest_end():
    encoder = encoders.ScalarEncoder(0, 10, bits=12, active=2)
    assert [encoder.encode(value)[0] for value in (-np.inf, -1, 0, 5, 10, 1e308)] == [0, 0, 0, 5, 10, 10]


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: encoders.ScalarEncoder(1, 1), "low < high"),
        (lambda: encoders.ScalarEncoder(0, 1, bits=10), "below bits"),
        (lambda: encoders.ScalarEncoder(0, 1).encode(np.nan), "NaN"),
        (lambda: encoders.TimeOfDayEncoder().encode(12), "timestamp"),
        (lambda: encoders.TimeOfDayEncoder().encode(pd.NaT), "timestamp"),
        (lambda: BUILT_IN[-1][0].encode("2024-06-01"), "each of 2"),
        (lambda: encoders.active_bits(SimpleNamespace(bits=4, encode=lambda _: [4]), 0), "from 0 to 3"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(ValueError, match=message):
        mistake()
