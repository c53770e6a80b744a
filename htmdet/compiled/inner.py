"""Compiling the functions that only kernels call.

`numba.njit` optimises each function and makes machine code of it, then does both again inside every
caller, and again for each constant that it is called with. Here a function is only translated, once for
each set of argument types, and the kernel that it ends up in is optimised as a whole.
"""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import numba
from llvmlite import binding as llvm
from numba import extending, types
from numba.core import codegen, compiler, errors
from numba.core.registry import cpu_target

from htmdet.compiled.translate import Translator


class _Translation(codegen.JITCodeLibrary):
    """LLVM code that is only ever linked into other code."""

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.callees: dict[Any, None] = {}  # each after a caller, or LLVM would drop it as unused

    def add_linking_library(self, library: Any) -> None:
        self.callees[library] = None

    def add_llvm_module(self, ll_module: Any) -> None:
        ll_module.data_layout = self._codegen._data_layout
        for function in ll_module.functions:
            if not function.is_declaration and function.linkage == llvm.Linkage.external:
                function.linkage = "linkonce_odr"  # so that a kernel keeps only what it still calls
        self._final_module = self._shared_module = ll_module

    def finalize(self) -> None:
        self._finalized = True


class _Flags(compiler.Flags):
    """Quick to compare. They are part of the key of every look-up that numba makes while it infers types."""

    __slots__ = ()

    def __hash__(self) -> int:
        return 0

    def __eq__(self, other: Any) -> bool:
        return self._values == other._values


def inner_function(function: Callable[..., Any], inline: bool) -> Any:
    parameters = inspect.signature(function)

    def resolve(typing: Any, *args: Any, **keywords: Any) -> Any:
        given = parameters.bind(*args, **keywords)
        given.apply_defaults()
        result = _translate(function, inline, tuple(map(_general_type, given.args)))
        if isinstance(result, errors.NumbaError):
            raise result

        def call(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            context.add_linking_libs([result.library, *result.library.callees])
            return context.call_internal(builder, result.fndesc, signature, values)

        return result.signature, call

    functools.update_wrapper(resolve, function)
    typing = inspect.Parameter("_typing", inspect.Parameter.POSITIONAL_ONLY)
    resolve.__signature__ = parameters.replace(parameters=[typing, *parameters.parameters.values()])  # type: ignore[attr-defined]
    compiled: Any = extending.intrinsic(resolve)
    compiled.py_func, compiled.targetoptions = function, {"forceinline": inline}
    return compiled


def _general_type(argument: Any) -> Any:
    """From the type of a constant, or from a parameter's default value."""
    return types.unliteral(argument) if isinstance(argument, types.Type) else numba.typeof(argument)


@functools.cache
def _translate(function: Callable[..., Any], inline: bool, kinds: tuple[Any, ...]) -> Any:
    """Returns an error instead of raising it, so that it is remembered: numba asks again at every level."""
    flags: Any = _Flags()
    # Counting references to arrays would cost more than the work itself, and nothing here allocates.
    options = {"nopython": True, "_nrt": False, "error_model": "numpy", "forceinline": inline}
    cpu_target.options.parse_as_flags(flags, options)
    flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
    typing, target = cpu_target.typing_context, cpu_target.target_context
    library = _Translation(target.codegen(), function.__qualname__)
    try:
        return compiler.compile_extra(typing, target, function, kinds, None, flags, {}, library, Translator)
    except errors.NumbaError as error:
        return error
