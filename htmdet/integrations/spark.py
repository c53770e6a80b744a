"""Score a keyed Spark DataFrame, batch or streaming, with each key's detector in Spark's state store."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import timedelta
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from htmdet.check.timestamps import LAST_EPOCH, NO_TIME, Times
from htmdet.config import Config
from htmdet.errors import ConfigError, InputError, import_extra
from htmdet.models.detector import Detector
from htmdet.models.model import Batch
from htmdet.result import EXPORTED, Result
from htmdet.stream.rules import rules_of

import_extra("pyspark", "spark")

from pyspark.sql import Column, DataFrame, types  # noqa: E402
from pyspark.sql import functions as F  # noqa: E402
from pyspark.sql.streaming.state import GroupState  # noqa: E402

_ADDED = [*EXPORTED, "skipped"]
_COLUMNS = pd.Index(["row", *_ADDED], dtype=object)
_SPARK_TYPES = {float: "double", bool: "boolean", str: "string", int: "long"}
_SCORED = ", ".join(
    [
        "row string",
        *(f"{name} {_SPARK_TYPES[Result.__annotations__[name]]}" for name in EXPORTED),
        "skipped boolean",
    ]
)
_UNSCORED = {"f": np.nan, "b": False, "O": ""}  # by numpy's kind; Spark makes NaN null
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
    timezone: str | None = None,
    silences: Iterable[tuple[Any, Any]] = (),
    idle: timedelta | None = None,
    preset: str | Config = "default",
    **settings: Any,
) -> DataFrame:
    """Add the columns that `htmdet detect` writes, and `skipped`, to every row of `frame`.

    Within a batch, each key's rows are taken in order of time, then of value. A row that has no time, or is
    older than one that its key learnt in an earlier batch, is `skipped`: not learnt, and with a null score.
    `timezone` gives the hour of day of a TIMESTAMP column; by default UTC. `silences` are (start, end) pairs.
    A streaming query forgets a key that has had no row for `idle`. `preset` and `settings` are those of
    `Detector`. A key in a checkpoint takes up the query's rules and silences, and keeps its other settings.
    """
    blank = Detector(preset, **settings)
    if timezone is not None:
        blank.configure(timezone=timezone)
    if idle is not None and not (isinstance(idle, timedelta) and idle >= timedelta(milliseconds=1)):
        raise ConfigError(f"idle must be a positive timedelta, not {idle!r}")
    if clashes := [name for name in frame.columns if name.lower() in _ADDED]:
        raise InputError(f"the result has a column {clashes[0]!r} of its own: rename the input's")
    keys = [_column(frame, name, types.DataType) for name in ([key] if isinstance(key, str) else key)]
    instant = _microseconds(frame, time)
    if not isinstance(frame.schema[time].dataType, types.TimestampType):
        blank.configure(timezone=None)  # such times are already on their own clock
    for start, end in silences:
        blank.silence(start, end)
    groups = frame.select(
        F.to_json(F.struct(*(part.alias(str(i)) for i, part in enumerate(keys))), _EXACT_JSON).alias("key"),
        _column(frame, value, types.NumericType, types.BooleanType).cast("double").alias("value"),
        instant.alias("instant"),
        F.to_json(F.struct("*"), _EXACT_JSON).alias("row"),
    ).groupBy("key")
    if frame.isStreaming:
        timeout = "ProcessingTimeTimeout" if idle else "NoTimeout"
        resume = partial(_resume_and_score, blank, idle)
        scored = groups.applyInPandasWithState(resume, _SCORED, "detector binary", "append", timeout)
    else:
        scored = groups.applyInPandas(lambda rows: _score(blank.copy(), [rows]), _SCORED)
    return scored.withColumn("row", F.from_json("row", frame.schema, _EXACT_JSON)).select("row.*", *_ADDED)


def _column(frame: DataFrame, name: str, *kinds: type[types.DataType]) -> Column:
    if name not in frame.columns:
        raise InputError(f"there is no column {name!r} among {frame.columns}")
    if not isinstance(found := frame.schema[name].dataType, kinds):
        wanted = " or ".join(kind.__name__ for kind in kinds)
        raise InputError(f"column {name!r} is of type {found.simpleString()}: cast it to a {wanted}")
    return frame["`" + name.replace("`", "``") + "`"]


def _microseconds(frame: DataFrame, time: str) -> Column:
    """Since 1970, as an integer that the session's time zone has no part in."""
    stamp = _column(frame, time, types.TimestampType, types.TimestampNTZType, types.DateType)
    if isinstance(frame.schema[time].dataType, types.TimestampType):
        instant = F.unix_micros(stamp)
    else:
        epoch = F.lit("1970-01-01").cast("timestamp_ntz")
        instant = F.timestamp_diff("MICROSECOND", epoch, stamp.cast("timestamp_ntz"))
    return F.when(F.abs(instant) < LAST_EPOCH // 1000, instant).otherwise(NO_TIME)  # or nanoseconds overflow


def _resume_and_score(
    blank: Detector, idle: timedelta | None, _key: Any, chunks: Iterator[pd.DataFrame], state: GroupState
) -> Iterator[pd.DataFrame]:
    if state.hasTimedOut:
        state.remove()
        return
    detector = Detector.from_bytes(state.get[0]) if state.exists else blank.copy()
    _follow_rules(detector, blank)
    scored = _score(detector, list(chunks))
    state.update((detector.to_bytes(),))
    if idle:
        state.setTimeoutDuration(idle // timedelta(milliseconds=1))
    yield scored


def _follow_rules(detector: Detector, blank: Detector) -> None:
    if (detector.config.alarm, detector.config.timezone) != (blank.config.alarm, blank.config.timezone):
        detector.configure(**rules_of(blank.config))
    held, wanted = set(detector.silences), set(blank.silences)
    for change, spans in (detector.unsilence, held - wanted), (detector.silence, wanted - held):
        for span in sorted(spans):
            change(*pd.to_datetime(span, utc=True))


def _score(detector: Detector, chunks: list[pd.DataFrame]) -> pd.DataFrame:
    """In numpy throughout: with a row or two for each key, each call of pandas shows in the cost."""
    texts, values, instant = (
        np.concatenate([chunk[name].to_numpy() for chunk in chunks]) for name in ("row", "value", "instant")
    )
    values = np.where(np.isfinite(values), values, np.nan)
    order = np.lexsort((values, instant))
    latest, _ = detector.seen
    late = int(np.searchsorted(instant[order], NO_TIME + 1 if latest is None else latest // 1000))
    nanoseconds = instant[order[late:]] * 1000
    scores = detector.score(Batch(values[order[late:]], Times(nanoseconds, nanoseconds)))
    table = np.empty((len(_COLUMNS), len(order)), object)  # as one block, far quicker to make and to join
    table[0], table[-1] = texts[order], np.arange(len(order)) < late
    for column, name in zip(table[1:], EXPORTED, strict=False):
        found = getattr(scores, name)
        column[:late], column[late:] = _UNSCORED[found.dtype.kind], found
    return pd.DataFrame(table.T, columns=_COLUMNS, dtype=object, copy=False)
