"""Against a real local Spark."""

import os
import shutil
import sys
import time
from datetime import UTC, datetime, timedelta
from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest

from htmdet import Fleet
from htmdet.errors import ConfigError, InputError
from htmdet.result import EXPORTED

pytestmark = pytest.mark.filterwarnings("ignore:PySpark does not yet fully support pandas")
SCHEMA = "id long, key string, timestamp timestamp, value double"
RESULTS = list(EXPORTED)
STORES = "org.apache.spark.sql.execution.streaming.state."


@pytest.fixture(scope="module")
def spark(needs):
    needs(find_spec("pyspark"), 'install the "spark" extra')
    needs(shutil.which("java") or os.environ.get("JAVA_HOME"), "install Java 17")
    from pyspark.sql import SparkSession

    settings = {
        "spark.ui.enabled": "false",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.session.timeZone": "America/New_York",
        "spark.sql.execution.arrow.maxRecordsPerBatch": "500",  # so that one key arrives in several chunks
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        with SparkSession.builder.master("local[2]").config(map=settings).getOrCreate() as session:
            yield session


@pytest.fixture(scope="module")
def score_streams(spark):
    from htmdet.integrations.spark import score_streams

    return score_streams


@pytest.fixture(scope="module")
def table():
    """Three streams that run through the end of daylight saving in Berlin and in New York."""
    rng, rows = np.random.default_rng(0), 9000
    values = np.sin(np.arange(rows) / 60) + rng.normal(0, 0.02, rows)
    values[rng.random(rows) < 0.002] += 30
    values[rng.random(rows) < 0.01] = np.nan
    times = pd.date_range("2024-10-20", periods=rows, freq="3min", tz="UTC", unit="us")
    keys = rng.choice(["a", "b", "ç\n"], rows)
    return pd.DataFrame({"id": np.arange(rows), "key": keys, "timestamp": times, "value": values})


def run(fleet, table):
    return fleet.run(table["key"], table["value"], table["timestamp"])


def assert_equals(scored, expected, table):
    found = scored.toArrow().to_pandas().sort_values("id")
    assert expected["alarm"].any() and not found["skipped"].any()
    for name in RESULTS:
        np.testing.assert_array_equal(found[name].tolist(), expected[name].tolist(), name)
    assert found["timestamp"].tolist() == table["timestamp"].tolist()


def add_file(folder, rows):
    folder.mkdir(exist_ok=True)
    rows.sample(frac=1, random_state=0).to_parquet(folder / f"{rows['id'].iloc[0]}.parquet", index=False)


def start(spark, score_streams, folder, trigger=None, **options):
    scored = score_streams(spark.readStream.schema(SCHEMA).parquet(str(folder / "in")), **options)
    writer = scored.writeStream.option("checkpointLocation", str(folder / "checkpoint"))
    return writer.trigger(**trigger or {"availableNow": True}).start(str(folder / "out"), "parquet")


@pytest.mark.parametrize(
    "settings",
    [
        {"direction": "up", "min_change": "10%"},
        {"preset": "effective-steps", "value_range": (-2, 32), "seed": 2},
    ],
)
def test_a_shuffled_batch_equals_fleet(spark, score_streams, table, tmp_path, settings):
    add_file(tmp_path, table)
    scored = score_streams(spark.read.parquet(str(tmp_path)), timezone="Europe/Berlin", **settings)
    assert_equals(scored, run(Fleet(timezone="Europe/Berlin", **settings), table), table)


def test_a_time_with_no_zone_is_its_own_wall_clock(spark, score_streams, table, tmp_path):
    add_file(tmp_path, table.assign(naive=table["timestamp"].dt.tz_localize(None)))
    scored = score_streams(spark.read.parquet(str(tmp_path)), time="naive", timezone="Asia/Tokyo")
    assert_equals(scored, run(Fleet(), table), table)


@pytest.mark.parametrize("store", ["HDFSBackedStateStoreProvider", "RocksDBStateStoreProvider"])
def test_a_query_restarted_from_its_checkpoint_equals_fleet(spark, score_streams, table, tmp_path, store):
    spark.conf.set("spark.sql.streaming.stateStore.providerClass", STORES + store)
    late = table.iloc[[50]].assign(id=-1, value=1e6)
    silence, rules = tuple(table["timestamp"][[5000, 7000]]), {"min_change": 5, "timezone": "Europe/Berlin"}
    for rows, options in [
        (table[:100], {}),
        (table[100:6000], {"silences": [silence]}),
        (pd.concat([table[6000:], late]), rules),
    ]:
        add_file(tmp_path / "in", rows)
        start(spark, score_streams, tmp_path, **options).awaitTermination()
    fleet = Fleet()
    fleet.silence(*silence)
    before = run(fleet, table[:6000])
    fleet.unsilence(*silence)
    fleet.configure(**rules)
    scored = spark.read.parquet(str(tmp_path / "out"))
    assert_equals(scored.where("id >= 0"), pd.concat([before, run(fleet, table[6000:])]), table)
    assert [(r.score, r.alarm, r.skipped) for r in scored.where("id < 0").collect()] == [(None, False, True)]


def test_an_idle_key_leaves_the_state_store(spark, score_streams, table, tmp_path):
    add_file(tmp_path / "in", table.iloc[:20])
    query = start(spark, score_streams, tmp_path, {"processingTime": "1 second"}, idle=timedelta(seconds=1))
    deadline, held = time.monotonic() + 120, []
    while held[-1:] != [0] and query.isActive and time.monotonic() < deadline:
        time.sleep(0.2)
        held = [progress["stateOperators"][0]["numRowsTotal"] for progress in query.recentProgress]
    query.stop()
    assert (held[0], held[-1]) == (3, 0)


def test_other_columns_pass_through_exactly(spark, score_streams):
    frame = spark.sql("""
        select * from values
          (1, 'a', 2.5bd, timestamp'2024-11-03 06:30:00.000001Z', 9007199254740993L, array(1L, null), x'00ff',
           named_struct('n', double('nan')), map('k', 0.1f), date'1500-01-01',
           timestamp_ntz'2024-03-10 02:30:00.5'),
          (1, null, null, timestamp'2024-11-03 05:30:00Z', null, null, null, null, null, null, null),
          (2, 'a', 1bd, null, 1L, array(), x'', named_struct('n', -0.0d), map(), null, null),
          (3, 'a', 1bd, timestamp'9999-01-01 00:00:00Z', 1L, null, null, null, null, null, null)
          as t(`host.id`, row, `a value`, at, big, list, bytes, nested, mapping, day, naive)
    """)
    scored = score_streams(frame, ["host.id", "row"], "a value", "at").orderBy("`host.id`", "row")
    assert scored.columns == [*frame.columns, *RESULTS, "skipped"]
    assert repr(scored.drop(*RESULTS, "skipped").collect()) == repr(
        frame.orderBy("`host.id`", "row").collect()
    )
    assert [(r.missing, r.skipped) for r in scored.collect()] == [(1, 0), (0, 0), (0, 1), (0, 1)]


@pytest.mark.parametrize(
    ("options", "error", "cause"),
    [
        ({"key": "host"}, InputError, "no column 'host'"),
        ({"value": "key"}, InputError, "'key' is of type string"),
        ({"time": "id"}, InputError, "'id' is of type bigint"),
        ({"timezone": "Mars"}, ConfigError, "time zone"),
        ({"direction": "sideways"}, ConfigError, "direction"),
        ({"silences": [("2024-01-02", "2024-01-01")]}, InputError, "before the start"),
        ({"idle": 5}, ConfigError, "timedelta"),
        ({"preset": "first-order"}, ConfigError, "range"),
    ],
)
def test_mistakes_are_named_before_any_job_runs(spark, score_streams, options, error, cause):
    with pytest.raises(error, match=cause):
        score_streams(spark.createDataFrame([(1, "a", datetime.now(UTC), 1.0)], SCHEMA), **options)
