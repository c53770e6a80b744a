"""What Spark spends on each key in each streaming batch, and the sizing table of docs/scaling.md."""

import os
import sys
import tempfile
import timeit
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import typer
from fleet_scale import metrics
from pandas import DataFrame
from pyspark.sql import SparkSession

from htmdet import Detector
from htmdet.integrations.spark import score_streams

ROCKSDB = "org.apache.spark.sql.execution.streaming.state.RocksDBStateStoreProvider"
BATCHES = 8


def cpu_seconds() -> np.ndarray:
    """Used so far by the JVM, and by Spark's Python workers."""
    used = np.zeros(2)
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):  # the JVM runs short shell commands
            used[int(process.name() != "java")] += sum(process.cpu_times()[:2])
    return used


def measure(spark: SparkSession, folder: Path, keys: int, history: int) -> tuple[np.ndarray, float]:
    """CPU seconds for a batch of one row a key, after `history` rows each, and the bytes that it writes."""
    (folder / "in").mkdir()
    schema = "key long, value double, timestamp timestamp"
    stream = spark.readStream.schema(schema).parquet(str(folder / "in"))
    writer = score_streams(stream).writeStream.option("checkpointLocation", str(folder / "checkpoint"))
    query, seconds = writer.format("noop").start(), []
    for start, rows in [(0, history), *((history + batch, 1) for batch in range(BATCHES))]:
        key, values, times = metrics(keys, start, rows)
        DataFrame({"key": key, "value": values, "timestamp": times.as_unit("us")}).to_parquet(folder / "next")
        before = cpu_seconds()
        (folder / "next").rename(folder / "in" / f"{start}.parquet")
        query.processAllAvailable()
        seconds.append(cpu_seconds() - before)
    query.stop()
    stored = next(folder.glob(f"checkpoint/state/**/{BATCHES + 1}.changelog")).stat().st_size
    return np.median(seconds[BATCHES // 2 :], axis=0), stored  # by when the JVM has compiled its hot code


def own_milliseconds(history: int) -> float:
    """Loading, scoring and saving one key, with no Spark."""
    detector, (_, values, times) = Detector(), metrics(1, 0, history + 1)
    detector.run(values[:-1], times[:-1])
    data = detector.to_bytes()

    def resume() -> None:
        resumed = Detector.from_bytes(data)
        resumed.update(values[-1], times[-1])
        resumed.to_bytes()

    return 1000 * min(timeit.repeat(resume, number=1, repeat=50))


def main(keys: int = 300, rows: int = 2000) -> None:
    """Each key has learnt `rows` rows. With 5 it has little state, which shows what the rest costs."""
    os.environ.update(PYSPARK_PYTHON=sys.executable, SPARK_LOCAL_IP="127.0.0.1")
    settings: dict[str, str | int | float | bool | None] = {
        "spark.driver.memory": "3g",
        "spark.ui.enabled": False,
        "spark.ui.showConsoleProgress": False,
        "spark.sql.shuffle.partitions": 1,
        "spark.sql.streaming.stateStore.providerClass": ROCKSDB,
        "spark.sql.streaming.stateStore.rocksdb.changelogCheckpointing.enabled": True,
    }
    few, own = keys // 10, own_milliseconds(rows)
    with (
        tempfile.TemporaryDirectory() as first,
        tempfile.TemporaryDirectory() as second,
        SparkSession.builder.master("local[1]").config(map=settings).getOrCreate() as spark,
    ):
        few_seconds, _ = measure(spark, Path(first), few, rows)
        many_seconds, written = measure(spark, Path(second), keys, rows)
    (jvm, python), size = 1000 * (many_seconds - few_seconds) / (keys - few), written / keys
    print(f"per key per batch: {jvm + python:.1f} ms of CPU, {size / 1000:.0f} kB checkpointed")
    print(f"of which the JVM {jvm:.1f} ms, htmdet {own:.1f} ms, PySpark and pandas {python - own:.1f} ms")
    for streams in 100_000, 1_000_000:
        # Twice the slots that the work needs, so that a late batch can catch up.
        slots = ", ".join(
            f"{2 * streams * (jvm + python) / 1000 / gap:,.0f} every {gap} s" for gap in (60, 300)
        )
        print(f"estimate, {streams:,} streams: {streams * size / 1e9:,.0f} GB of state; slots: {slots}")


if __name__ == "__main__":
    typer.run(main)
