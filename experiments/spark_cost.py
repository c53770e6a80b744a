"""What Spark spends on each key in each streaming batch, and the sizing table of docs/scaling.md."""

import os
import sys
import tempfile
from pathlib import Path
from statistics import median

import typer
from fleet_scale import metrics
from pandas import DataFrame
from pyspark.sql import SparkSession

from htmdet.integrations.spark import score_streams

ROCKSDB = "org.apache.spark.sql.execution.streaming.state.RocksDBStateStoreProvider"
ROWS, BATCHES = 2000, 6


def measure(spark: SparkSession, folder: Path, keys: int) -> tuple[float, float]:
    """Seconds for a batch of one row a key, after ROWS rows each, and the bytes that it writes."""
    (folder / "in").mkdir()
    stream = spark.readStream.schema("key long, value double, timestamp timestamp").parquet(
        str(folder / "in")
    )
    writer = score_streams(stream).writeStream.option("checkpointLocation", str(folder / "checkpoint"))
    query, seconds, stored = writer.format("noop").start(), [], []
    for start, rows in [(0, ROWS), *((ROWS + batch, 1) for batch in range(BATCHES))]:
        key, values, times = metrics(keys, start, rows)
        DataFrame({"key": key, "value": values, "timestamp": times.as_unit("us")}).to_parquet(folder / "next")
        (folder / "next").rename(folder / "in" / f"{start}.parquet")
        query.processAllAvailable()
        progress = [progress for progress in query.recentProgress if progress["numInputRows"]][-1]
        seconds.append(progress["durationMs"]["triggerExecution"] / 1000)
        stored.append(max(file.stat().st_size for file in folder.glob("checkpoint/state/**/*.changelog")))
    query.stop()
    return median(seconds[1:]), stored[-1]


def main(keys: int = 500) -> None:
    os.environ.update(PYSPARK_PYTHON=sys.executable, SPARK_LOCAL_IP="127.0.0.1")
    settings: dict[str, str | int | float | bool | None] = {
        "spark.driver.memory": "4g",
        "spark.ui.enabled": False,
        "spark.ui.showConsoleProgress": False,
        "spark.sql.shuffle.partitions": 1,
        "spark.sql.streaming.stateStore.providerClass": ROCKSDB,
        "spark.sql.streaming.stateStore.rocksdb.changelogCheckpointing.enabled": True,
    }
    few = keys // 10
    with (
        tempfile.TemporaryDirectory() as first,
        tempfile.TemporaryDirectory() as second,
        SparkSession.builder.master("local[1]").config(map=settings).getOrCreate() as spark,
    ):
        many_seconds, written = measure(spark, Path(first), keys)
        few_seconds, _ = measure(spark, Path(second), few)
    seconds, size = (many_seconds - few_seconds) / (keys - few), written / keys
    print(f"a batch: {few_seconds:.2f} s for {few:,} keys, {many_seconds:.2f} s for {keys:,}")
    print(f"per key per batch: {seconds * 1000:.1f} ms of one task slot, {size / 1000:.0f} kB checkpointed")
    for streams in 100_000, 1_000_000:
        # Twice the slots that the work needs, so that a late batch can catch up.
        slots = ", ".join(f"{2 * streams * seconds / every:,.0f} every {every} s" for every in (60, 300))
        print(f"estimate, {streams:,} streams: {streams * size / 1e9:,.0f} GB of state; slots: {slots}")


if __name__ == "__main__":
    typer.run(main)
