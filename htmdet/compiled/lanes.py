"""Operations on 64 neighbouring numbers at once, each starting at `table[row, start]`.

numba's loops do not vectorise well at this length. LLVM turns these into the vector instructions of
whatever processor it runs on.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import models, register_model

from htmdet.compiled.bits import call_llvm
from htmdet.compiled.jit import intrinsic

LANES = 64
_WORDS = ir.VectorType(ir.IntType(64), LANES)
_SHORTS = ir.VectorType(ir.IntType(16), LANES)
_FLAGS = ir.VectorType(ir.IntType(1), LANES)
_INT = types.int64


class _Tally(types.Type):
    """64 running counts, which stay in registers."""


_TALLY = _Tally("Tally")
register_model(_Tally)(lambda manager, tally: models.PrimitiveModel(manager, tally, _WORDS))


def _pointer(context: Any, builder: Any, table_type: Any, table: Any, row: Any, start: Any, kind: Any) -> Any:
    array = context.make_array(table_type)(context, builder, table)
    for column in (builder.add(start, start.type(LANES - 1)), start):  # both ends, for bounds checking
        pointer = cgutils.get_item_pointer(
            context, builder, table_type, array, [row, column], boundscheck=context.enable_boundscheck
        )
    return builder.bitcast(pointer, kind.as_pointer())


def _spread(builder: Any, number: Any, kind: Any) -> Any:
    first = builder.insert_element(kind(None), builder.trunc(number, kind.element), ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))


@intrinsic
def new_tally(typing: Any) -> Any:
    return _TALLY(), lambda *_: _WORDS(None)


@intrinsic
def tally_overlaps(typing: Any, table: Any, row: Any, word: Any, tally: Any) -> Any:
    """Add to each count the bits that its word in `table[row]` shares with `word`."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        words = builder.load(
            _pointer(context, builder, table, args[0], args[1], args[1].type(0), _WORDS), align=8
        )
        shared = builder.and_(words, _spread(builder, args[2], _WORDS))
        return builder.add(args[3], call_llvm(builder, "llvm.ctpop.v64i64", shared))

    return _TALLY(table, _INT, _INT, _TALLY), generate


@intrinsic
def store_tally(typing: Any, table: Any, row: Any, tally: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, args: Any) -> None:
        pointer = _pointer(context, builder, table, args[0], args[1], args[1].type(0), _SHORTS)
        builder.store(builder.trunc(args[2], _SHORTS), pointer, align=2)

    return types.void(table, _INT, _TALLY), generate


@intrinsic
def at_least(typing: Any, table: Any, row: Any, start: Any, floor: Any) -> Any:
    """A word with a bit for each int16 that is at least `floor`."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        numbers = builder.load(_pointer(context, builder, table, args[0], args[1], args[2], _SHORTS), align=2)
        flags = builder.icmp_signed(">=", numbers, _spread(builder, args[3], _SHORTS))
        return builder.bitcast(flags, ir.IntType(64))

    return _INT(table, _INT, _INT, _INT), generate


@intrinsic
def nudge(typing: Any, table: Any, row: Any, start: Any, chosen: Any, on: Any, off: Any, top: Any) -> Any:
    """Add `on` to each int16 whose bit is in `chosen` and `off` to the others, within 0 to `top`."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> None:
        pointer = _pointer(context, builder, table, args[0], args[1], args[2], _SHORTS)
        if_on, if_off, ceiling = (_spread(builder, number, _SHORTS) for number in args[4:])
        change = builder.select(builder.bitcast(args[3], _FLAGS), if_on, if_off)
        numbers = builder.add(builder.load(pointer, align=2), change)
        numbers = call_llvm(builder, "llvm.smax.v64i16", numbers, _SHORTS(None))
        builder.store(call_llvm(builder, "llvm.smin.v64i16", numbers, ceiling), pointer, align=2)

    return types.void(table, *[_INT] * 6), generate
