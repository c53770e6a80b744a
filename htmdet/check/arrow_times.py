"""Whole columns of ISO timestamps through Arrow, which is imported only with this module."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

ISO_OFFSET = r"(Z|[+-]\d\d(:?\d\d)?)$"


def iso_times(texts: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """The instants and wall clocks of ISO strings, all with an offset or all without.

    Raises ArrowInvalid for anything else, and outside the years 1678 to 2261.
    """
    first = texts.drop_null()[:1].to_pylist()
    has_offset = first and re.search(ISO_OFFSET, first[0][11:])
    instant = _nanoseconds(texts, "UTC" if has_offset else None)
    if not has_offset or pc.all(pc.ends_with(texts, "Z")).as_py():
        return instant, instant
    return instant, _nanoseconds(pc.replace_substring_regex(texts, ISO_OFFSET, ""))


def _nanoseconds(texts: pa.Array, zone: str | None = None) -> np.ndarray:
    """A null becomes NaT, whose bits are NO_TIME."""
    return np.array(texts.cast(pa.timestamp("ns", zone))).view(np.int64)
