"""Operations on sets of bits, held as arrays of int64 words."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from htmdet.compiled.jit import inline, intrinsic


def call_llvm(builder: Any, name: str, *arguments: Any) -> Any:
    """Call an LLVM intrinsic whose result has the type of its first argument."""
    signature = ir.FunctionType(arguments[0].type, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


@intrinsic
def popcount(typing: Any, word: Any) -> Any:
    return types.int64(types.int64), lambda _, builder, __, args: builder.ctpop(args[0])


@intrinsic
def lowest_bit(typing: Any, word: Any) -> Any:
    return types.int64(types.int64), lambda _, builder, __, args: builder.cttz(args[0], cgutils.false_bit)


@intrinsic
def shift_down(typing: Any, word: Any, places: Any) -> Any:
    """`>>` that fills with zeros."""
    return types.int64(types.int64, types.int64), lambda _, builder, __, args: builder.lshr(*args)


@intrinsic
def natural(typing: Any, index: Any) -> Any:
    """An index that is known not to be negative. numba otherwise tests for that at each use."""
    return types.int64(types.int64), lambda _, builder, __, args: builder.and_(
        args[0], args[0].type(2**32 - 1)
    )


def has_fast_bmi2(processor: str, features: str) -> bool:
    """AMD's processors before Zen 3 run `pext` and `pdep` as microcode, in up to 300 cycles."""
    return "+bmi2" in features and processor not in ("bdver4", "znver1", "znver2")


def _bmi2(instruction: str, portable: Any) -> Any:
    """One x86 instruction where that is fast, and the loop that does the same elsewhere."""
    signature = types.int64(types.int64, types.int64)

    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        if has_fast_bmi2(*context.codegen().magic_tuple()[1:]):
            return call_llvm(builder, f"llvm.x86.bmi.{instruction}.64", *args)
        return context.compile_internal(builder, portable, signature, args)

    return intrinsic(lambda typing, word, mask: (signature, generate))


def _extract(word: int, mask: int) -> int:
    packed, wanted = 0, word & mask
    while wanted:
        packed |= 1 << popcount(mask & ((wanted & -wanted) - 1))
        wanted &= wanted - 1
    return packed


def _deposit(packed: int, mask: int) -> int:
    word = 0
    while mask:
        word |= mask & -mask & -(packed & 1)
        packed >>= 1
        mask &= mask - 1
    return word


extract = _bmi2("pext", _extract)  # the bits of `word` under `mask`, packed at the low end
deposit = _bmi2("pdep", _deposit)  # the reverse: low bits spread out under `mask`


@inline
def has_bit(words: np.ndarray, bit: int) -> bool:
    return (words[shift_down(bit, 6)] >> (bit & 63)) & 1 != 0


@inline
def set_bit(words: np.ndarray, bit: int) -> None:
    words[shift_down(bit, 6)] |= 1 << (bit & 63)


@inline
def next_bit(words: np.ndarray, start: int, stop: int) -> int:
    """The first bit that is set from `start` on, if that is below `stop`; otherwise at least `stop`."""
    while start < stop:
        rest = shift_down(words[shift_down(start, 6)], start & 63)
        if rest:
            return start + lowest_bit(rest)
        start = (start | 63) + 1
    return stop


@inline
def set_bits(words: np.ndarray, start: int, stop: int) -> None:
    while start < stop:
        count = min(stop - start, 64 - (start & 63))
        words[shift_down(start, 6)] |= shift_down(-1, 64 - count) << (start & 63)
        start += count


@inline
def clear(words: np.ndarray, count: int) -> None:
    for index in range(count):
        words[index] = 0


@inline
def copy(source: np.ndarray, target: np.ndarray, count: int) -> None:
    for index in range(count):
        target[index] = source[index]


def word_count(bits: int) -> int:
    return -(-bits // 64)


def no_bits(bits: int) -> np.ndarray:
    return np.zeros(word_count(bits), dtype=np.int64)


def unpacked(words: np.ndarray) -> np.ndarray:
    """The numbers of the bits that are set."""
    return np.flatnonzero(np.unpackbits(words.view(np.uint8), bitorder="little").view(bool))
