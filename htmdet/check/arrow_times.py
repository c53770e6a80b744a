"""Whole columns of timestamps through Arrow, which is imported only with this module."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from htmdet.check.timestamps import NO_TIME, Times

ISO_OFFSET = r"(Z|[+-]\d\d(:?\d\d)?)$"


def arrow_times(stamps: pa.Array) -> Times:
    """Times of an Arrow array of timestamps or dates. Raises ArrowInvalid outside the years 1678 to 2261."""
    zone = getattr(stamps.type, "tz", None)
    stamps = stamps.cast(pa.timestamp("ns", zone))
    instant = nanoseconds(stamps)
    return Times(instant, nanoseconds(pc.local_timestamp(stamps)) if zone else instant)


def iso_times(texts: pa.Array) -> Times:
    """Times of ISO strings, all with an offset or all without. Raises ArrowInvalid for anything else."""
    first = texts.drop_null()[:1].to_pylist()
    if not (first and re.search(ISO_OFFSET, first[0][11:])):
        return arrow_times(texts.cast(pa.timestamp("ns")))
    instant = nanoseconds(texts.cast(pa.timestamp("ns", "UTC")))
    if pc.all(pc.ends_with(texts, "Z")).as_py():
        return Times(instant, instant)
    return Times(
        instant, nanoseconds(pc.replace_substring_regex(texts, ISO_OFFSET, "").cast(pa.timestamp("ns")))
    )


def nanoseconds(stamps: pa.Array) -> np.ndarray:
    return np.array(stamps.cast(pa.int64()).fill_null(NO_TIME))
