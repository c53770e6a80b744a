import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from htmdet.check.keys import check_keys
from htmdet.check.stream import check_stream
from htmdet.check.table import check_table
from htmdet.check.timestamps import NO_TIME
from htmdet.errors import InputError

TIMES = pd.date_range("2024-07-01", periods=3, freq="h", tz="Europe/Berlin").as_unit("ns")
FRAME = pd.DataFrame({"time": TIMES, "load": [1.0, 2.0, 3.0]})
KINDS = [pd.DataFrame, pa.table, pa.RecordBatch.from_pandas, pl.from_pandas]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("timestamps", ["time", None])
def test_a_table_of_times_and_values(kind, timestamps):
    values, times, _ = check_stream(kind(FRAME.assign(host="a")), timestamps)
    assert values.tolist() == [1, 2, 3]
    assert times.instant.tolist() == TIMES.asi8.tolist()
    assert times.wall.tolist() == TIMES.tz_localize(None).asi8.tolist()


@pytest.mark.parametrize("kind", KINDS)
def test_tables_of_one_column_and_of_keys(kind):
    values, times, _ = check_stream(kind(FRAME[["load"]]), kind(FRAME[["time"]]))
    assert values.tolist() == [1, 2, 3] and times.instant.tolist() == TIMES.asi8.tolist()
    assert check_keys(kind(pd.DataFrame({"a": ["x", "y"], "b": [1, 2]})), 2)[0] == [("x", 1), ("y", 2)]


def test_the_index_lends_its_times_and_may_be_named():
    indexed = FRAME.set_index("time")
    for values, timestamps in ((indexed, None), (indexed, "time"), (indexed["load"], "time")):
        _, times, index = check_stream(values, timestamps)
        assert times.instant.tolist() == TIMES.asi8.tolist() and index.equals(indexed.index)


@pytest.mark.parametrize("extra", [{"other": [4, 5, 6]}, {"host": ["a", "b", "a"]}])
def test_several_series_are_not_taken_for_one(extra):
    with pytest.raises(InputError, match="single column"):
        check_stream(FRAME.assign(**extra), "time")


def test_numbers_are_times_only_when_named():
    table = pd.DataFrame({"bytes": [1_700_000_000, 1_700_000_060], "load": [1, 2]})
    assert list(check_table(table).columns) == ["bytes", "load"]
    assert (check_table(table).times.instant == NO_TIME).all()
    assert check_table(table, "bytes").times.instant[0] == 1_700_000_000 * 10**9


def test_faults_are_named():
    with pytest.raises(InputError, match="no column 'when'"):
        check_table(FRAME, "when")
    with pytest.raises(InputError, match="differ in length"):
        check_table({"a": [1], "b": [1, 2]})
    with pytest.raises(InputError, match="2 columns are called 'load'"):
        check_table(FRAME[["load", "load"]])
