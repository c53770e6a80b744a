"""A stage's arrays as named fields, and back.

A stage is a NamedTuple. Each of its arrays is saved under its dotted path unless its type says otherwise,
and the numbers in a record are saved under their own names, so no order matters.
"""

import functools
from collections.abc import Collection, Iterator, Mapping
from typing import Annotated, Any, NamedTuple, get_type_hints

import numpy as np

from htmdet.compiled.arrays import resized, zeros
from htmdet.errors import StateError

Scratch = Annotated[np.ndarray, "scratch"]
"""Written on every step before it is read, or made from the settings; not saved."""
Shared = Annotated[np.ndarray, "shared"]
"""A table that never changes, and that all detectors with the same settings share; not saved."""


class Shares(NamedTuple):
    """Marks some arrays of an inner stage as `Shared`, where other users of that stage own theirs."""

    names: tuple[str, ...]


class Grows(NamedTuple):
    """Marks an array that needs one more place along an axis for each row of the stream, up to a limit."""

    limit: int
    axis: int = -1
    backwards: bool = False
    """Whether it fills from the end."""
    blank: float = 0.0
    whole_after: int | None = None
    """For one that cannot grow by rows: it is empty up to this many, and then whole."""

    def length(self, rows: int) -> int:
        return min(rows, self.limit) if self.whole_after is None else self.limit * (rows > self.whole_after)


class Fields(NamedTuple):
    arrays: dict[str, np.ndarray]
    records: dict[str, list[str]]
    """For each array that is a record, the names of its numbers."""


def own_arrays(stage: Any, prefix: str = "", scratch: bool = True) -> Iterator[tuple[str, np.ndarray]]:
    """The arrays that `stage` shares with no other, by dotted path."""
    return _walk(stage, prefix, ("shared",) if scratch else ("shared", "scratch"), ())


def to_fields(stage: Any, in_use: Mapping[str, int] | None = None) -> Fields:
    """Views of what is saved. `in_use` gives the rows worth saving of each array that grows."""
    fields = Fields({}, {})
    for name, array in own_arrays(stage, scratch=False):
        if array.dtype.names:
            fields.records[name], array = list(array.dtype.names), array.view(np.int64)
        fields.arrays[name] = array[: in_use.get(name)] if in_use else array
    return fields


def fill(stage: Any, saved: Fields, growing: Collection[str] = ()) -> None:
    """Copy saved fields into a fresh stage. Those that grow are only checked, for the caller to place."""
    fresh = to_fields(stage)
    require(saved.arrays.keys() == fresh.arrays.keys(), "list of arrays")
    for name, array in fresh.arrays.items():
        found, fixed = saved.arrays[name], slice(1 if name in growing else 0, None)
        require(found.dtype == array.dtype and found.ndim == array.ndim, name)
        require(found.shape[fixed] == array.shape[fixed], name)
        if (names := fresh.records.get(name)) and saved.records[name] != names:
            require(sorted(saved.records[name]) == sorted(names), name)
            found = found.reshape(-1, len(names))[
                :, [saved.records[name].index(each) for each in names]
            ].ravel()
        if name not in growing:
            array[...] = found


def with_array(stage: Any, path: str, array: Any) -> Any:
    field, _, rest = path.partition(".")
    return stage._replace(**{field: with_array(getattr(stage, field), rest, array) if rest else array})


def with_rows(stage: Any, rows: int) -> Any:
    """The same state, with room for this many rows in each array that `Grows`."""
    parts = list(stage)
    for at, (mark, part) in enumerate(zip(_marks(stage.__class__), stage, strict=True)):
        if isinstance(mark, Grows) and (had := part.shape[mark.axis]) < mark.length(rows):
            shape, place = list(part.shape), [slice(None)] * part.ndim
            shape[mark.axis] = length = mark.length(rows)
            place[mark.axis] = slice(length - had, None) if mark.backwards else slice(had)
            parts[at] = (zeros if length > 64 else np.zeros)(tuple(shape), part.dtype)
            parts[at][...] = mark.blank
            parts[at][tuple(place)] = part
        elif hasattr(part, "_fields"):
            parts[at] = with_rows(part, rows)
    return stage._make(parts)


def require(condition: Any, what: str) -> None:
    """Kernels check no bounds, so whatever they use as an index is checked as it is loaded."""
    if not condition:
        raise StateError(f"its contents do not fit together ({what})")


def within(array: np.ndarray, low: int, high: int) -> bool:
    return not array.size or bool(low <= array.min() and array.max() < high)


def _walk(stage: Any, prefix: str, skipped: tuple[str, ...], shared: tuple[str, ...]) -> Iterator[Any]:
    for field, mark, part in zip(stage._fields, _marks(stage.__class__), stage, strict=True):
        if isinstance(part, np.ndarray):
            if mark not in skipped and field not in shared:
                yield prefix + field, part
        elif hasattr(part, "_fields"):
            yield from _walk(part, f"{prefix}{field}.", skipped, mark.names if mark else ())


@functools.lru_cache(maxsize=256)
def _marks(kind: Any) -> list[Any]:
    hints = get_type_hints(kind, include_extras=True)
    return [getattr(hints.get(field), "__metadata__", [None])[0] for field in kind._fields]


def copied(stage: Any, shared: tuple[str, ...] = ()) -> Any:
    """The same state in arrays of its own."""
    parts = list(stage)
    for at, (field, mark, part) in enumerate(zip(stage._fields, _marks(stage.__class__), stage, strict=True)):
        if hasattr(part, "_fields"):
            parts[at] = copied(part, mark.names if mark else ())
        elif isinstance(part, np.ndarray) and part.size and mark != "shared" and field not in shared:
            parts[at] = resized(part, len(part)) if part.nbytes > 1024 else part.copy()
    return stage._make(parts)
