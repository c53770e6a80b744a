"""Whatever is done to a file, it is read or refused with an InputError; and what is sound stays sound."""

import io

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from htmdet.errors import InputError
from htmdet.read import spool
from htmdet.read.hints import Hints
from htmdet.read.source import Source

FRAME = pd.DataFrame(
    {"time": pd.date_range("2024-01-20", periods=12, freq="h"), "load": np.arange(12) * 111.5}
)
SOUND = [
    FRAME.to_csv(index=False).encode(),
    FRAME.to_csv(sep=";", decimal=",", date_format="%d.%m.%y %I:%M %p", header=False).encode(),
    FRAME.assign(time=1_700_000_000 + np.arange(12) // 2, host=["a", "b"] * 6).to_csv(sep="\t").encode(),
    FRAME["load"].to_csv(index=False).encode(),
    FRAME.to_json(orient="records", lines=True, date_format="iso").encode(),
    FRAME.to_json(orient="records", date_format="iso", indent=1).encode(),
    FRAME.to_parquet(),
]
SPLINTERS = st.sampled_from(
    [*'",;\t\n\r #-+.:/{}[]\\e0Z\0é٣²', "9" * 30, "1e999", "NaN", "null", "May", "\\ud800", ""]
)
EDITS = st.lists(st.tuples(st.floats(0, 1), st.sampled_from([0, 0, 1, 3, 30, 10_000]), SPLINTERS), max_size=6)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("damage") / "data"


@pytest.mark.filterwarnings("error")
@settings(max_examples=120)
@given(st.sampled_from(SOUND), EDITS)
def test_no_damage_causes_a_crash(path, content, edits):
    for place, length, splinter in edits:
        at = int(place * len(content))
        content = content[:at] + splinter.encode() + content[at + length :]
    path.write_bytes(content)
    try:
        source = Source(path, Hints(), lambda _: None, lambda: None)
        assert sorted(pa.concat_tables(source.in_time_order())["row"].to_pylist()) == list(
            range(1, source.rows + 1)
        )
    except InputError as error:
        assert "\n" not in str(error)


@given(
    st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=8), st.sampled_from(".,")
)
def test_any_float_comes_back_exactly(path, values, decimal):
    text = io.StringIO()
    pd.DataFrame({"n": "a", "value": [0.5, *values]}).to_csv(text, sep=";", decimal=decimal, index=False)
    path.write_text(text.getvalue())
    (rows,) = Source(path, Hints(), lambda _: None, lambda: None).in_time_order()
    assert rows["value0"].to_pylist() == [0.5, *values]


@given(st.lists(st.lists(st.integers(0, 20), min_size=1), min_size=1, max_size=5))
def test_sorting_on_disk_equals_a_stable_sort(pieces):
    kept, tables = spool.Spool(), [pa.table({"a": piece, "b": range(len(piece))}) for piece in pieces]
    for table in tables:
        kept.append(table)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(spool, "SORTED_BYTES", 200)
        assert pa.concat_tables(kept.sorted_by("a")) == pa.concat_tables(tables).sort_by("a")
