"""How kernels are compiled and cached."""

import contextlib
import sys
from collections.abc import Callable
from typing import Any

import numba
from numba import extending
from numba.core import event

from htmdet.compiled.cache import KernelCache

_NOWHERE_TO_CACHE = "every run must, until NUMBA_CACHE_DIR names a writable folder"
_njit: Any = numba.njit  # its type stubs know only some of its options
# Counting references to arrays would cost more than the work itself, and inner kernels allocate nothing.
_INNER = {"_nrt": False, "error_model": "numpy", "no_cpython_wrapper": True, "no_cfunc_wrapper": True}


def stage(function: Callable[..., Any]) -> Any:
    """Compile a function for other kernels to call. It has no wrapper, so Python must not call it."""
    return _njit(**_INNER)(function)


def inline(function: Callable[..., Any]) -> Any:
    """Like `stage`, for a function so small or hot that a call would show."""
    return _njit(forceinline=True, **_INNER)(function)


def intrinsic(function: Callable[..., Any]) -> Any:
    """numba's own, but hiding from type checkers the first argument, which callers do not pass."""
    return extending.intrinsic(function)


def kernel(function: Callable[..., Any]) -> Any:
    """Compile, and cache on disk, a function that Python calls. It releases the GIL."""
    compiled = _njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True)(function)
    with contextlib.suppress(RuntimeError):  # there is nowhere to cache
        compiled._cache = KernelCache(function)
    _NOTICE.kernels.add(compiled)
    return compiled


class _CompileNotice(event.Listener):
    """Explains the pause on first use. numba sends no event for a kernel that it finds in the cache."""

    def __init__(self) -> None:
        self.kernels: set[object] = set()
        self.given = False

    def on_start(self, started: event.Event) -> None:
        if not self.given and started.data["dispatcher"] in self.kernels:
            self.given = True
            kept = started.data["dispatcher"].stats.cache_path
            outlook = "later runs start at once" if kept else _NOWHERE_TO_CACHE
            print(f"htmdet: compiling for this machine; {outlook}", file=sys.stderr)

    def on_end(self, ended: event.Event) -> None:
        pass


_NOTICE = _CompileNotice()
event.register("numba:compile", _NOTICE)
