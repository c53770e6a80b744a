from datetime import date, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from htmdet.check.stream import check_stream
from htmdet.check.timestamps import NO_TIME, check_timestamp, check_timestamps
from htmdet.errors import InputError

MIDNIGHT = 1_704_067_200 * 10**9
HOUR = 3600 * 10**9


def pairs(timestamps):
    return list(zip(*check_timestamps(timestamps, len(timestamps)), strict=True))


@pytest.mark.parametrize(
    "timestamp",
    [
        datetime(2024, 1, 1),
        date(2024, 1, 1),
        pd.Timestamp("2024-01-01").as_unit("s"),
        pd.Period("2024-01"),
        np.datetime64("2024-01-01"),
        "2024-01-01",
        "2024-01-01 00:00",
        "2024-01-01T00:00:00Z",
        "20240101T000000",
        1_704_067_200,
        1_704_067_200_000.0,
        np.int64(1_704_067_200_000_000),
        MIDNIGHT,
    ],
    ids=repr,
)
def test_one_time_in_every_form(timestamp):
    assert check_timestamp(timestamp) == (MIDNIGHT, MIDNIGHT)
    for container in (list, np.array, pd.Series, pd.Index):
        assert pairs(container([timestamp])) == [(MIDNIGHT, MIDNIGHT)]


@pytest.mark.parametrize("timestamp", [None, pd.NaT, pd.NA, np.nan, np.datetime64("NaT", "s"), ""], ids=repr)
def test_missing(timestamp):
    assert check_timestamp(timestamp) == (NO_TIME, NO_TIME)
    assert pairs([MIDNIGHT + 1, timestamp]) == [(MIDNIGHT + 1,) * 2, (NO_TIME,) * 2]


def test_the_wall_clock_follows_daylight_saving():
    index = pd.date_range("2024-10-27 01:00", periods=4, freq="h", tz="Europe/Berlin")
    forms = [index, pd.Series(index), list(index), index.to_pydatetime(), index.map(pd.Timestamp.isoformat)]
    for form in [*forms, pa.array(index), pd.Series(index, dtype="timestamp[ns, Europe/Berlin][pyarrow]")]:
        times = check_timestamps(form, 4)
        assert list(times.wall // HOUR % 24) == [1, 2, 2, 3]
        assert list(times.instant // HOUR % 24) == [23, 0, 1, 2]


@pytest.mark.parametrize(
    ("timestamp", "cause"),
    [
        ("yesterday", "ISO 8601"),
        ("01/02/2024", "ISO 8601"),
        ("2024-13-01", "ISO 8601"),
        ("1701011231234", "ISO 8601"),
        (17, "not a Unix epoch"),
        (float("inf"), "not a Unix epoch"),
        (True, "must be a datetime"),
        (timedelta(1), "must be a datetime"),
        (datetime(3000, 1, 1), "between the years"),
        (np.datetime64("3000-01-01"), "between the years"),
        ("0001-01-01", "between the years"),
    ],
    ids=repr,
)
def test_not_a_timestamp(timestamp, cause):
    with pytest.raises(InputError, match=cause):
        check_timestamp(timestamp)
    for container in (list, np.array):
        with pytest.raises(InputError, match=f"{cause}.*position 0"):
            check_timestamps(container([timestamp]), 1)


def test_lengths_must_agree():
    with pytest.raises(InputError, match="2 values but 1 timestamps"):
        check_stream([1, 2], ["2024-01-01"])


ZONES = st.sampled_from([None, ZoneInfo("America/St_Johns"), timezone(timedelta(hours=5, minutes=45))])
DATETIMES = st.datetimes(datetime(1975, 1, 1), datetime(2100, 1, 1), timezones=ZONES)


@given(st.lists(DATETIMES, max_size=3))
def test_a_column_equals_its_rows(stamps):
    expected = [check_timestamp(stamp) for stamp in stamps]
    assert pairs(stamps) == pairs([stamp.isoformat() for stamp in stamps]) == expected


@given(st.floats(1e8, 8e9), st.sampled_from([1, 1e3, 1e6, 1e9]))
def test_a_column_of_epochs_equals_its_rows(seconds, scale):
    assert pairs(np.array([seconds * scale])) == [check_timestamp(seconds * scale)]


def test_nanoseconds_are_kept():
    text = "2024-01-01T01:00:00.12345678+01:00"
    assert pairs([text]) == [check_timestamp(text)] == [(MIDNIGHT + 123456780, MIDNIGHT + HOUR + 123456780)]


@pytest.mark.parametrize(
    ("labels", "instant"),
    [
        (pd.DatetimeIndex(["2024-01-01"]), MIDNIGHT),
        (pd.PeriodIndex(["2024-01-01"], freq="D"), MIDNIGHT),
        (["2024-01-01T00:00"], MIDNIGHT),
        ([1_704_067_200], MIDNIGHT),
        ([7], NO_TIME),
        (["a"], NO_TIME),
        (None, NO_TIME),
    ],
)
def test_a_series_brings_its_index(labels, instant):
    series = pd.Series([1.0], index=labels)
    _, times, index = check_stream(series, None)
    assert index is series.index
    assert list(times.instant) == [instant]
