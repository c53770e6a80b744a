"""How kernels are compiled and cached."""

import contextlib
import functools
import gc
import sys
from collections.abc import Callable
from typing import Any

import numba
from numba import extending
from numba.core import event

from htmdet.compiled.cache import KernelCache
from htmdet.compiled.inner import inner_function

_NOWHERE_TO_CACHE = "every run must, until NUMBA_CACHE_DIR names a writable folder"
_njit: Any = numba.njit  # its type stubs know only some of its options


def stage(function: Callable[..., Any]) -> Any:
    """Compile a function for other kernels to call. Python calls its `py_func` instead."""
    return inner_function(function, inline=False)


def inline(function: Callable[..., Any]) -> Any:
    """Like `stage`, for a function so small or hot that a call would show."""
    return inner_function(function, inline=True)


def intrinsic(function: Callable[..., Any]) -> Any:
    """numba's own, but hiding from type checkers the first argument, which callers do not pass."""
    return extending.intrinsic(function)


def kernel(function: Callable[..., Any]) -> Any:
    """Compile, and cache on disk, a function that Python calls. It releases the GIL."""
    compiled = _njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True)(function)
    with contextlib.suppress(RuntimeError):  # there is nowhere to cache
        compiled._cache = KernelCache(function)
    _COMPILATIONS.kernels.add(compiled)
    return compiled


def entry(compiled: Any, *examples: Any) -> Callable[..., Any]:
    """A kernel's machine code for arguments like these. It skips numba's dispatch, and so checks no types."""
    return _entry(compiled, tuple(map(numba.typeof, examples)))


@functools.cache
def _entry(compiled: Any, kinds: tuple[Any, ...]) -> Callable[..., Any]:
    return compiled.compile(kinds)


class _Compilations(event.Listener):
    """Explains the pause on first use, and shortens it. numba sends no event for a kernel in the cache."""

    def __init__(self) -> None:
        self.kernels: set[object] = set()
        self.explained = False
        self.was_collecting: list[bool] = []

    def on_start(self, started: event.Event) -> None:
        compiling = started.data["dispatcher"]
        if compiling not in self.kernels:
            return
        if not self.explained:
            self.explained = True
            outlook = "later runs start at once" if compiling.stats.cache_path else _NOWHERE_TO_CACHE
            print(f"htmdet: compiling for this machine; {outlook}", file=sys.stderr)
        self.was_collecting.append(gc.isenabled())
        gc.disable()  # looking for garbage among the compiler's objects takes an eighth of its time

    def on_end(self, ended: event.Event) -> None:
        if ended.data["dispatcher"] in self.kernels and self.was_collecting.pop():
            gc.enable()


_COMPILATIONS = _Compilations()
event.register("numba:compile", _COMPILATIONS)
