"""Handing a stage to kernels by reference.

numba passes a NamedTuple by value: every field of every array in it, from Python and again at each inner
call. That is slow to run and far slower to compile. A handle is one pointer, to a block that holds the
stage's numbers and its arrays' addresses and shapes. In a kernel it reads just like the NamedTuple.
"""

import functools
import hashlib
import struct
from collections.abc import Iterator
from types import NoneType
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.core.typing import templates
from numba.np import numpy_support

_WORD = ir.IntType(64)


class Handle:
    """A stage as a kernel's argument. It shares the stage's arrays; make a new one if any is replaced."""

    __slots__ = ("_numba_type_", "block", "stage")

    def __init__(self, stage: Any) -> None:
        words: list[Any] = []
        self._numba_type_, layout = _type_and_layout(_flatten(stage, words))
        self.block, self.stage = layout.pack(*words), stage

    def moved(self, block: bytes, owner: Any) -> Handle:
        """For a stage of the same type, whose memory `owner` keeps alive."""
        handle = object.__new__(Handle)
        handle._numba_type_, handle.block, handle.stage = self._numba_type_, block, owner
        return handle

    def __reduce__(self) -> Any:
        return Handle, (self.stage,)  # a copy must not point into the original's arrays


class StageType(types.Type):
    def __init__(self, kind: Any, members: list[Any]) -> None:
        self.field_dict = dict(zip(kind._fields, members, strict=True))
        super().__init__(f"{kind.__name__}_{hashlib.sha256(repr(self.field_dict).encode()).hexdigest()[:12]}")


extending.register_model(StageType)(
    lambda manager, stage: extending.models.PrimitiveModel(manager, stage, _WORD.as_pointer())
)


def _flatten(part: Any, words: list[Any]) -> Any:
    """Append the part's words, and return what decides its type."""
    if isinstance(part, np.ndarray):
        if not part.flags.c_contiguous:
            raise TypeError("a stage's arrays must be contiguous")
        words += part.ctypes.data, *part.shape
        return np.ndarray, part.dtype, part.ndim
    if isinstance(part, tuple):
        return type(part), *[_flatten(member, words) for member in part]
    if part is not None:
        words.append(part)
    return (type(part),)


@functools.cache
def _type_and_layout(outline: Any) -> tuple[Any, struct.Struct]:
    stage = _type_of(*outline)
    return stage, struct.Struct("".join(_word_codes(stage)))


def _type_of(kind: Any, *details: Any) -> Any:
    if kind is np.ndarray:
        return types.Array(numba.from_dtype(details[0]), details[1], "C")
    if issubclass(kind, tuple):
        members = [_type_of(*member) for member in details]
        return StageType(kind, members) if hasattr(kind, "_fields") else types.Tuple(members)
    if kind is NoneType:
        return types.none
    return {"b": types.boolean, "i": types.int64, "f": types.float64}[np.dtype(kind).kind]


def _members(kind: Any) -> list[Any]:
    return list(kind.field_dict.values() if isinstance(kind, StageType) else kind)


def _word_codes(kind: Any) -> Iterator[str]:
    if isinstance(kind, types.Array):
        yield from "Q" + "q" * kind.ndim
    elif isinstance(kind, StageType | types.BaseTuple):
        for member in _members(kind):
            yield from _word_codes(member)
    elif kind != types.none:
        yield {types.boolean: "?7x", types.int64: "q", types.float64: "d"}[kind]


@functools.cache
def _size(kind: Any) -> int:
    return len(list(_word_codes(kind)))


@extending.unbox(StageType)
def _unbox(stage: Any, handle: Any, python: Any) -> Any:
    block = python.pyapi.object_getattr_string(handle, "block")
    start = python.builder.bitcast(python.pyapi.bytes_as_string(block), _WORD.as_pointer())
    python.pyapi.decref(block)
    return extending.NativeValue(start)


@templates.infer_getattr
class _Fields(templates.AttributeTemplate):
    key = StageType

    def generic_resolve(self, stage: StageType, name: str) -> Any:  # type: ignore[override]
        return stage.field_dict.get(name)


@extending.lower_getattr_generic(StageType)
def _get_field(context: Any, builder: Any, stage: StageType, start: Any, name: str) -> Any:
    return _read_member(context, builder, stage, start, list(stage.field_dict).index(name))


def _read_member(context: Any, builder: Any, kind: Any, start: Any, place: int) -> Any:
    *earlier, member = _members(kind)[: place + 1]
    return _read(context, builder, member, _after(builder, start, sum(_size(each) for each in earlier)))


def _after(builder: Any, start: Any, words: int) -> Any:
    return builder.gep(start, [_WORD(words)], inbounds=True) if words else start


def _read(context: Any, builder: Any, kind: Any, start: Any) -> Any:
    if isinstance(kind, StageType):
        return start
    if kind == types.none:
        return context.get_dummy_value()
    if isinstance(kind, types.Array):
        return _read_array(context, builder, kind, start)
    if isinstance(kind, types.BaseTuple):
        members = [_read_member(context, builder, kind, start, place) for place in range(len(_members(kind)))]
        return context.make_tuple(builder, kind, members)
    model = context.data_model_manager[kind]
    return model.from_data(builder, _load(builder, start, model.get_data_type()))


def _read_array(context: Any, builder: Any, kind: Any, start: Any) -> Any:
    shape = [_load(builder, _after(builder, start, 1 + axis), _WORD) for axis in range(kind.ndim)]
    item = context.get_data_type(kind.dtype)
    strides = [_WORD(numpy_support.as_dtype(kind.dtype).itemsize)]
    for length in shape[:0:-1]:
        strides.insert(0, builder.mul(strides[0], length, flags=["nsw"]))
    members = {
        "data": _load(builder, start, item.as_pointer()),
        "shape": cgutils.pack_array(builder, shape),
        "strides": cgutils.pack_array(builder, strides),
        "itemsize": strides[-1],
        "nitems": functools.reduce(builder.mul, shape),
    }
    model = context.data_model_manager[kind]
    array = model.get_value_type()(None)  # with no owner: the handle keeps the memory alive
    for name, value in members.items():
        array = model.set(builder, array, value, name)
    return array


def _load(builder: Any, word: Any, kind: Any) -> Any:
    """Marked as never changing, so that LLVM need not load it again after each store to an array."""
    value = builder.load(builder.bitcast(word, kind.as_pointer()))
    value.set_metadata("invariant.load", builder.module.add_metadata([]))
    return value
