"""A digest of all that a kernel is compiled from, and of nothing else.

numba builds the functions that a kernel calls, and the constants that they name, into its machine code,
but notices changes only to the kernel's own file.
"""

import hashlib
import sys
from collections.abc import Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from numba import types
from numba.core.typing.templates import builtin_registry

_LIBRARIES = {"numba", "llvmlite", "numpy", *sys.stdlib_module_names}  # their versions stand for their code


def digest(*roots: Any) -> str:
    """Of functions, constants and numba types, and of whatever they refer to."""
    return hashlib.sha256(repr(list(_describe(roots, {}))).encode()).hexdigest()


def _describe(thing: Any, seen: dict[int, Any]) -> Iterator[Any]:
    if isinstance(thing, tuple | list):
        yield len(thing), getattr(thing, "_fields", ())
        for part in thing:
            yield from _describe(part, seen)
    elif isinstance(thing, dict):
        yield from _describe(list(thing.items()), seen)
    elif isinstance(thing, set | frozenset):
        yield sorted(map(repr, thing))
    elif isinstance(thing, np.ndarray):
        yield thing.dtype, thing.shape, thing.tobytes()
    elif isinstance(thing, ModuleType):
        yield thing.__name__
    elif isinstance(thing, CodeType):
        yield thing.co_code, thing.co_names, thing.co_varnames, thing.co_argcount
        yield from _describe(thing.co_consts, seen)
    elif isinstance(thing, types.Type):
        # A named tuple's name as a type leaves out the names of its fields.
        yield str(thing), getattr(thing, "fields", ()) if isinstance(thing, types.BaseTuple) else ()
        yield from _describe([getattr(thing, "types", ()), getattr(thing, "field_dict", ())], seen)
    elif hasattr(thing, "py_func"):
        yield from _describe([thing.targetoptions, thing.py_func], seen)
    elif hasattr(thing, "_defn"):  # an intrinsic
        yield from _describe(thing._defn, seen)
    elif callable(thing) and hasattr(thing, "__qualname__"):
        yield thing.__module__, thing.__qualname__, getattr(thing, "_fields", ())
        if (
            isinstance(thing, FunctionType)
            and not _is_library(str(thing.__module__))
            and id(thing) not in seen
        ):
            seen[id(thing)] = thing
            yield from _describe(_parts(thing), seen)
    else:
        yield str(thing) if type(thing).__module__.startswith("llvmlite") else repr(thing)


def _parts(function: FunctionType) -> list[Any]:
    names = sorted(set(_names(function.__code__)))
    referred = [function.__globals__[name] for name in names if name in function.__globals__]
    for module in referred:  # which grows, for `package.module.NAME`
        if isinstance(module, ModuleType) and not _is_library(module.__name__):
            found = [vars(module)[name] for name in names if name in vars(module)]
            referred += [each for each in found if not any(each is known for known in referred)]
    closure = [cell.cell_contents for cell in function.__closure__ or ()]
    overloads = [
        template._overload_func
        for stub, kind in builtin_registry.globals
        if stub is function
        for template in kind.templates
    ]
    return [function.__code__, function.__defaults__, function.__kwdefaults__, closure, referred, overloads]


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _is_library(module: str) -> bool:
    return module.partition(".")[0] in _LIBRARIES
