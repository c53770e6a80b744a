"""What must hold whatever the scores are: order, chunks, saving and bad input."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from htmdet import Detector, MultiDetector
from htmdet.errors import ConfigError, InputError, StateError

BANDS = ("expected", "low", "high")
SCORED, CONTEXT, ROWS = ["a", "b", "c"], ["mode", "load"], 1500


@pytest.fixture(scope="module")
def table():
    """Every stage has work to do: a mode, a sensor, a pair that comes apart, and holes."""
    random = np.random.default_rng(0)
    rows = np.arange(ROWS)
    mode, load, wave = rows // 70 % 3, np.sin(rows / 11), np.sin(rows / 17)
    frame = pd.DataFrame(
        {"a": wave, "b": np.where(rows < 1300, wave, -wave), "c": 3 * mode + 4 * load, "load": load},
        index=pd.date_range("2024-01-01", periods=ROWS, freq="5min"),
    )
    frame += random.normal(0, 0.02, frame.shape)
    frame["mode"] = np.array(["idle", "busy", "eco"])[mode]
    frame = frame.mask(random.random(frame.shape) < 0.02)
    frame.iloc[900] = np.nan
    return frame


@pytest.fixture(scope="module")
def whole(table):
    frame = MultiDetector(SCORED, CONTEXT).run(table)
    assert frame.alarm.any()
    return frame


def same(found, expected):
    pd.testing.assert_frame_equal(found, expected, check_exact=True, check_freq=False)


@pytest.mark.parametrize("context", [CONTEXT, []])
def test_update_equals_run(table, context):
    detector, whole = MultiDetector(SCORED, context), MultiDetector(SCORED, context).run(table)
    results = [
        detector.update(row, time) for time, row in zip(table.index, table.to_dict("records"), strict=True)
    ]
    found = pd.DataFrame(results, table.index)
    fields = found.columns.drop("bands")
    same(found[fields].astype(whole.dtypes[fields]), whole[fields])
    for time, bands in found["bands"].items():
        for name, band in bands.items():
            np.testing.assert_array_equal(band, [whole.at[time, f"{part}[{name}]"] for part in BANDS])
    assert detector.seen == (table.index[-1].value, 1)


@settings(max_examples=8)
@given(st.lists(st.integers(0, ROWS), max_size=3).map(sorted))
def test_stopping_and_resuming_anywhere_changes_nothing(table, whole, cuts):
    detector, parts = MultiDetector(SCORED, CONTEXT), []
    for start, stop in zip([0, *cuts], [*cuts, ROWS], strict=True):
        parts.append(detector.run(table[start:stop]))
        detector = MultiDetector.from_bytes(detector.to_bytes())
    same(pd.concat(parts), whole)


def test_every_way_to_save(table, whole, tmp_path):
    detector = MultiDetector(SCORED, CONTEXT)
    detector.run(table[:1200])
    detector.save(tmp_path / "state")
    for twin in (
        MultiDetector.load(tmp_path / "state"),
        pickle.loads(pickle.dumps(detector)),
        copy.deepcopy(detector),
    ):
        same(twin.run(table[1200:]), whole[1200:])
    with pytest.raises(StateError, match="MultiDetector"):
        Detector.load(tmp_path / "state")


def test_column_order_does_not_matter(table, whole):
    same(MultiDetector(SCORED[::-1], CONTEXT[::-1]).run(table[table.columns[::-1]]), whole)


@pytest.mark.parametrize(
    "spelling", [{"idle": 7, "busy": 0.5, "eco": -1}, {"idle": "1", "busy": 2, "eco": ()}]
)
def test_how_modes_are_spelt_does_not_matter(table, whole, spelling):
    same(MultiDetector(SCORED, CONTEXT).run(table.assign(mode=table["mode"].map(spelling))), whole)


@pytest.mark.parametrize(
    "options",
    [{}, {"sensitivity": "high"}, {"alarms_per_day": 2}, {"preset": "first-order", "value_range": (-2, 2)}],
)
def test_one_channel_alone_is_a_detector(table, options):
    values = table["b"] + 5 * (np.arange(ROWS) == 1100)
    found, expected = MultiDetector(["b"], **options).run(values.to_frame()), Detector(**options).run(values)
    assert expected.alarm.any()
    np.testing.assert_allclose(found.score, expected.score, atol=1e-9)
    for column in ("alarm", "reason", "warmup", "missing"):
        assert found[column].tolist() == expected[column].tolist()


def test_only_a_row_with_no_score_channel_is_missing(table, whole):
    assert whole.missing.equals(table[SCORED].isna().all(axis=1))
    assert whole.channel[whole.missing].isna().all()
    assert whole.channel[whole.alarm].isin(SCORED).all()


def test_arrays_and_mappings_are_tables():
    values = np.random.default_rng(0).normal(size=(300, 2))
    values.flags.writeable = False
    same(
        MultiDetector([0, 1]).run(values), MultiDetector([1, 0]).run({0: values[:, 0], 1: list(values[:, 1])})
    )


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("size", [1e308, 1e299, 1e-320])
def test_extreme_values_give_finite_scores(table, size):
    wild = table.assign(a=table["a"] * size, load=table["load"] * size)
    detector = MultiDetector(SCORED, CONTEXT)
    assert detector.run(wild).score.between(0, 1).all()
    MultiDetector.from_bytes(detector.to_bytes())


def test_context_with_endless_categories_stays_bounded(table):
    detector = MultiDetector(["a"], ["id"])
    detector.run(table.assign(id=[f"request {row}" for row in range(ROWS)]))
    assert len(detector.snapshot().meta["texts"][0]) == 32


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda d, t: d.run(t.drop(columns="b")), "no column 'b'"),
        (lambda d, t: d.run(t.assign(c="high")), "channel 'c': a value must be a number"),
        (lambda d, t: d.run(t.assign(mode=[[1]] * ROWS)), "channel 'mode'"),
        (lambda d, t: d.run(pd.concat([t, t["a"]], axis=1)), "2 columns are called 'a'"),
        (lambda d, t: d.run({**t, "a": [1.0]}), "differ in length"),
        (lambda d, t: d.run(t, t.index[:5]), "5 timestamps"),
        (lambda d, t: d.run("table.csv"), "must be a DataFrame"),
        (lambda d, t: d.run(t.reset_index(drop=True)), "needs a timestamp"),
        (lambda d, t: d.update([1, 2, 3]), "must map channel names"),
        (lambda d, t: d.update({"A": 1}), "none of the channels"),
        (lambda d, t: d.update({"a": 1, "mode": "new"}, "yesterday"), "not ISO"),
    ],
)
def test_bad_input_is_named_and_teaches_nothing(table, use, message):
    detector = MultiDetector(SCORED, CONTEXT, alarms_per_day=1)
    before = detector.to_bytes()
    with pytest.raises(InputError, match=message):
        use(detector, table)
    assert detector.to_bytes() == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(([],), "at least one"), ((["a"], ["a"]), "named twice"), (([1.5],), "column names")],
)
def test_bad_channels(arguments, message):
    with pytest.raises(ConfigError, match=message):
        MultiDetector(*arguments)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("relations.partners", 99),
        ("window.values", np.nan),
        ("window.now", -1),
        ("gaps.usual.counts", 300),
        ("switches.mode", 32),
        ("context.mode", 32),
    ],
)
def test_indices_in_saved_state_are_checked(name, value):
    snapshot = MultiDetector(SCORED, CONTEXT).snapshot()
    snapshot.arrays[name][...] = value
    with pytest.raises(StateError, match="do not fit"):
        MultiDetector.restore(snapshot)
