"""A stage's arrays as named fields, and back.

A stage is a NamedTuple. Each of its arrays is saved under its dotted path unless its type says otherwise,
and the numbers in a record are saved under their own names, so no order matters.
"""

import functools
from collections.abc import Callable, Collection, Mapping
from typing import Annotated, Any, NamedTuple, get_type_hints

import numpy as np

from htmdet.compiled.arrays import twin, zeros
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

    def shape(self, array: np.ndarray, rows: int) -> tuple[int, ...]:
        """With room for that many rows, and no less than it has."""
        length = min(rows, self.limit) if self.whole_after is None else self.limit * (rows > self.whole_after)
        shape = list(array.shape)
        shape[self.axis] = max(shape[self.axis], length)
        return tuple(shape)


class Fields(NamedTuple):
    arrays: dict[str, np.ndarray]
    records: dict[str, list[str]]
    """For each array that is a record, the names of its numbers."""


def own_arrays(stage: Any, prefix: str = "", scratch: bool = True) -> list[tuple[str, np.ndarray]]:
    """The arrays that `stage` shares with no other, by dotted path."""
    found: list[tuple[str, np.ndarray]] = []

    def note(path: str, mark: Any, array: np.ndarray) -> np.ndarray:
        if scratch or mark != "scratch":
            found.append((path, array))
        return array

    with_own_arrays(stage, note, prefix)
    return found


def copied(stage: Any) -> Any:
    """The same state in arrays of its own."""
    return with_own_arrays(stage, lambda _path, _mark, array: twin(array) if array.size else array)


def to_fields(stage: Any, in_use: Mapping[str, int] | None = None) -> Fields:
    """Views of what is saved. `in_use` gives the rows worth saving of each array that grows."""
    fields = Fields({}, {})
    for name, array in own_arrays(stage, scratch=False):
        if array.dtype.names:
            fields.records[name], array = list(array.dtype.names), array.view(np.int64)
        fields.arrays[name] = array[: in_use[name]] if in_use and name in in_use else array
    return fields


def loaded(blank: Any, saved: Fields, rows: int = 0, any_length: Collection[str] = ()) -> Any:
    """A stage like `blank` that holds the saved arrays themselves, with room for `rows` in each that `Grows`.

    Shapes are checked, but for the length of the arrays named in `any_length`.
    """
    unused = dict(saved.arrays)

    def load(name: str, mark: Any, like: np.ndarray) -> np.ndarray:
        if mark == "scratch":
            return twin(like)
        require(name in unused, "list of arrays")
        found, shape = unused.pop(name), like.shape
        if names := like.dtype.names:
            return _as_record(found, saved.records[name], names, like)
        if isinstance(mark, Grows):
            shape = mark.shape(like, rows)
        elif name in any_length:
            shape = found.shape[:1] + shape[1:]
        require(found.dtype == like.dtype and found.shape == shape, name)
        return found

    stage = with_own_arrays(blank, load)
    require(not unused, "list of arrays")
    return stage


def _as_record(words: np.ndarray, order: list[str], names: tuple[str, ...], like: np.ndarray) -> np.ndarray:
    record = np.empty(like.shape, like.dtype)  # a view would keep a second array alive
    own = record.view(np.int64)
    require(words.dtype == own.dtype and words.shape == own.shape, "records")
    if tuple(order) != names:
        require(sorted(order) == sorted(names), "records")
        words = words.reshape(-1, len(names))[:, [order.index(name) for name in names]]
    own[...] = words.reshape(own.shape)
    return record


def fill(stage: Any, saved: Fields) -> None:
    """Copy saved fields into the arrays that a stage already has."""
    checked = dict(own_arrays(loaded(stage, saved)))
    for name, array in own_arrays(stage, scratch=False):
        array[...] = checked[name]


def with_array(stage: Any, path: str, array: Any) -> Any:
    field, _, rest = path.partition(".")
    return stage._replace(**{field: with_array(getattr(stage, field), rest, array) if rest else array})


def with_rows(stage: Any, rows: int) -> Any:
    """The same state, with room for this many rows in each array that `Grows`."""

    def grown(_name: str, mark: Any, array: np.ndarray) -> np.ndarray:
        if not isinstance(mark, Grows) or (shape := mark.shape(array, rows)) == array.shape:
            return array
        had, length, place = array.shape[mark.axis], shape[mark.axis], [slice(None)] * array.ndim
        place[mark.axis] = slice(length - had, None) if mark.backwards else slice(had)
        larger = zeros(shape, array.dtype)
        if mark.blank:  # zeros that are never written may take no memory
            larger[...] = mark.blank
        larger[tuple(place)] = array
        return larger

    return with_own_arrays(stage, grown)


def require(condition: Any, what: str) -> None:
    """Kernels check no bounds, so whatever they use as an index is checked as it is loaded."""
    if not condition:
        raise StateError(f"its contents do not fit together ({what})")


def within(array: np.ndarray, low: int, high: int) -> bool:
    return not array.size or bool(low <= array.min() and array.max() < high)


def with_own_arrays(
    stage: Any, change: Callable[[str, Any, np.ndarray], np.ndarray], prefix: str = "", shared: Any = ()
) -> Any:
    """The stage with `change(path, mark, array)` in place of each array that it does not share."""
    parts = list(stage)
    for at, path, mark in _fields(stage.__class__, prefix, shared):
        if isinstance(part := parts[at], np.ndarray):
            parts[at] = change(path, mark, part)
        elif hasattr(part, "_fields"):
            parts[at] = with_own_arrays(part, change, path + ".", mark.names if mark else ())
    return tuple.__new__(stage.__class__, parts)


@functools.lru_cache(maxsize=1024)
def _fields(kind: Any, prefix: str, shared: tuple[str, ...]) -> list[tuple[int, str, Any]]:
    hints = get_type_hints(kind, include_extras=True)
    marks = {field: getattr(hints.get(field), "__metadata__", [None])[0] for field in kind._fields}
    return [
        (at, prefix + field, mark)
        for at, (field, mark) in enumerate(marks.items())
        if mark != "shared" and field not in shared
    ]
