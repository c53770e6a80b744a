"""Score a keyed Spark DataFrame, batch or streaming, with each key's detector in Spark's state store."""

from collections.abc import Iterator, Sequence
from datetime import timedelta
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from htmdet.check.timestamps import LAST_EPOCH, NO_TIME, Times
from htmdet.check.timezone import check_timezone
from htmdet.check.values import check_values
from htmdet.config import Config
from htmdet.errors import ConfigError, InputError, import_extra
from htmdet.models.detector import Detector
from htmdet.models.model import Batch
from htmdet.result import to_frame

import_extra("pyspark", "spark")

from pyspark.sql import Column, DataFrame, types  # noqa: E402
from pyspark.sql import functions as F  # noqa: E402

if TYPE_CHECKING:
    from pyspark.sql.streaming.state import GroupState

_ADDED = ["score", "alarm", "reason", "warmup", "missing", "skipped"]
_SCORED = (
    "row string, score double, alarm boolean, reason string, warmup boolean, missing boolean, skipped boolean"
)
# The input crosses into Python and back as JSON. As pandas columns, a long beside a null would be rounded
# and a time in the hour that daylight saving repeats would move.
_EXACT_JSON = {
    "timestampFormat": "yyyy-MM-dd'T'HH:mm:ss.SSSSSSXXX",
    "timestampNTZFormat": "yyyy-MM-dd'T'HH:mm:ss.SSSSSS",
    "timeZone": "UTC",
}


def score_streams(
    frame: DataFrame,
    key: str | Sequence[str] = "key",
    value: str = "value",
    time: str = "timestamp",
    *,
    timezone: str = "UTC",
    idle: timedelta | None = None,
    preset: str | Config = "default",
    **settings: Any,
) -> DataFrame:
    """Add the columns of `Detector.run`, and `skipped`, to every row of `frame`.

    Within a batch, each key's rows are taken in order of time, then of value. A row that has no time, or is
    older than one that its key learnt in an earlier batch, is `skipped`: not learnt, and with a null score.
    `timezone` gives the hour of day of a TIMESTAMP column. A streaming query forgets a key that has had no
    row for `idle`. `preset` and `settings` are those of `Detector`.
    """
    config = Detector(preset, **settings).config
    if idle is not None and not (isinstance(idle, timedelta) and idle >= timedelta(milliseconds=1)):
        raise ConfigError(f"idle must be a positive timedelta, not {idle!r}")
    if clashes := [name for name in frame.columns if name.lower() in _ADDED]:
        raise InputError(f"the result has a column {clashes[0]!r} of its own: rename the input's")
    keys = [_column(frame, name, types.DataType) for name in ([key] if isinstance(key, str) else key)]
    instant, wall = _microseconds(frame, time, check_timezone(timezone))
    groups = frame.select(
        F.to_json(F.struct(*(part.alias(str(i)) for i, part in enumerate(keys))), _EXACT_JSON).alias("key"),
        _column(frame, value, types.NumericType, types.BooleanType).cast("double").alias("value"),
        instant.alias("instant"),
        wall.alias("wall"),
        F.to_json(F.struct("*"), _EXACT_JSON).alias("row"),
    ).groupBy("key")
    if frame.isStreaming:
        timeout = "ProcessingTimeTimeout" if idle else "NoTimeout"
        resume = partial(_resume_and_score, config, idle)
        scored = groups.applyInPandasWithState(resume, _SCORED, "detector binary", "append", timeout)
    else:
        scored = groups.applyInPandas(lambda rows: _score(Detector(config), rows), _SCORED)
    return scored.withColumn("row", F.from_json("row", frame.schema, _EXACT_JSON)).select("row.*", *_ADDED)


def _column(frame: DataFrame, name: str, *kinds: type[types.DataType]) -> Column:
    if name not in frame.columns:
        raise InputError(f"there is no column {name!r} among {frame.columns}")
    if not isinstance(found := frame.schema[name].dataType, kinds):
        wanted = " or ".join(kind.__name__ for kind in kinds)
        raise InputError(f"column {name!r} is of type {found.simpleString()}: cast it to a {wanted}")
    return frame["`" + name.replace("`", "``") + "`"]


def _microseconds(frame: DataFrame, time: str, timezone: str) -> tuple[Column, Column]:
    """The instant and the wall clock, as integers that the session's time zone has no part in."""
    stamp = _column(frame, time, types.TimestampType, types.TimestampNTZType, types.DateType)
    if isinstance(frame.schema[time].dataType, types.TimestampType):
        instant, wall = F.unix_micros(stamp), F.unix_micros(F.from_utc_timestamp(stamp, timezone))
    else:
        epoch = F.lit("1970-01-01").cast("timestamp_ntz")
        instant = wall = F.timestamp_diff("MICROSECOND", epoch, stamp.cast("timestamp_ntz"))
    fits_nanoseconds = F.abs(instant) < LAST_EPOCH // 1000
    return F.when(fits_nanoseconds, instant).otherwise(NO_TIME), F.when(fits_nanoseconds, wall).otherwise(0)


def _resume_and_score(
    config: Config, idle: timedelta | None, _key: Any, chunks: Iterator[pd.DataFrame], state: "GroupState"
) -> Iterator[pd.DataFrame]:
    if state.hasTimedOut:
        state.remove()
        return
    detector = Detector.from_bytes(state.get[0]) if state.exists else Detector(config)
    scored = _score(detector, pd.concat(chunks))
    state.update((detector.to_bytes(),))
    if idle:
        state.setTimeoutDuration(idle // timedelta(milliseconds=1))
    yield scored


def _score(detector: Detector, rows: pd.DataFrame) -> pd.DataFrame:
    values, instant, wall = check_values(rows["value"]), rows["instant"].to_numpy(), rows["wall"].to_numpy()
    order = np.lexsort((values, instant))
    latest, _ = detector.seen
    skipped = np.searchsorted(instant[order], NO_TIME + 1 if latest is None else latest // 1000)
    fresh = order[skipped:]
    scores = to_frame(
        detector.score(Batch(values[fresh], Times(instant[fresh] * 1000, wall[fresh] * 1000))), None
    )
    fillers = {"score": np.nan, "alarm": False, "reason": "", "warmup": False, "missing": False}
    return pd.DataFrame(
        {
            "row": rows["row"].array[order],
            **{name: np.append(np.full(skipped, fill), scores[name]) for name, fill in fillers.items()},
            "skipped": np.arange(len(order)) < skipped,
        }
    )
