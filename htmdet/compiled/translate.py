"""numba's way from Python to LLVM, less the work that code with no allocation has no use for.

Most of a first run's pause is spent here, in Python, and not in LLVM.
"""

import functools
import operator
from typing import Any

from numba import extending, types
from numba.core import compiler, compiler_machinery, lowering, typed_passes
from numba.core.registry import cpu_target
from numba.cpython.builtins import do_minmax

# For `with`, closures, array expressions and unrolled loops, and to free arrays.
_UNUSED_PASSES = {
    "with_lifting",
    "inline_closure_likes",
    "make_function_op_code_to_jit_function",
    "inline_inlinables",
    "literal_unroll",
    "LiteralPropagation",
    "nopython_rewrites",
    "ir_legalization",
    "dump_parfor_diagnostics",
}
_PLAIN_OPERATORS = {operator.add, operator.sub, operator.mul, operator.truediv}
_PLAIN_OPERATORS |= {operator.lt, operator.le, operator.gt, operator.ge, operator.eq, operator.ne}


class Translator(compiler.CompilerBase):
    def define_pipelines(self) -> list[Any]:
        self.state.typingctx = _TYPING
        pipeline = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        pipeline.passes = [
            (_Lowering if step is typed_passes.NativeLowering else step, purpose)
            for step, purpose in pipeline.passes
            if step.name() not in _UNUSED_PASSES
        ]
        pipeline.finalize()
        return [pipeline]


def _extreme(beats: Any) -> Any:
    """`min` or `max` of numbers. numba's own compiles a function for each mix of types."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kinds = list(signature.args[0])
        return do_minmax(
            context, builder, kinds, [builder.extract_value(args[0], at) for at in range(len(kinds))], beats
        )

    def resolve(typing: Any, *numbers: Any) -> Any:
        kinds = [types.unliteral(kind) for kind in numbers]
        if all(isinstance(kind, types.Number | types.Boolean) for kind in kinds):
            return typing.unify_types(*kinds)(types.StarArgTuple.from_types(kinds)), generate
        return None

    return extending.intrinsic(resolve)


_MIN, _MAX = _extreme(operator.lt), _extreme(operator.gt)


class _Typing:
    """numba's typing context, with a memory: inference asks the same of `+` thousands of times."""

    def __getattr__(self, name: str) -> Any:
        return getattr(cpu_target.typing_context, name)

    def resolve_value_type(self, value: Any) -> Any:
        value = _MIN if value is min else _MAX if value is max else value
        return cpu_target.typing_context.resolve_value_type(value)

    def resolve_function_type(self, function: Any, args: Any, keywords: Any) -> Any:
        return _call_type(function, tuple(args), tuple(dict(keywords).items()))


@functools.cache
def _call_type(function: Any, args: tuple[Any, ...], keywords: tuple[Any, ...]) -> Any:
    return cpu_target.typing_context.resolve_function_type(function, args, dict(keywords))


_TYPING = _Typing()


class _Lower(lowering.Lower):
    """Short ways for arithmetic and for an array's elements, which are most of any kernel."""

    def lower_binop(self, resty: Any, expr: Any, op: Any) -> Any:
        signature = self.fndesc.calltypes[expr]
        if op not in _PLAIN_OPERATORS or not all(isinstance(kind, types.Number) for kind in signature.args):
            return super().lower_binop(resty, expr, op)
        operands = list(map(self._cast_var, (expr.lhs, expr.rhs), signature.args, strict=True))
        result = self.context.get_function(op, signature)(self.builder, operands)
        return self.context.cast(self.builder, result, signature.return_type, resty)

    def lower_getitem(self, resty: Any, expr: Any, value: Any, index: Any, signature: Any) -> Any:
        if (pointer := self._element(value, index)) is None:
            return super().lower_getitem(resty, expr, value, index, signature)
        kind = self.typeof(value.name).dtype
        return self.context.cast(
            self.builder, self.context.unpack_value(self.builder, kind, pointer), kind, resty
        )

    def lower_setitem(self, target: Any, index: Any, value: Any, signature: Any) -> Any:
        if (pointer := self._element(target, index)) is None:
            return super().lower_setitem(target, index, value, signature)
        kind = self.typeof(target.name).dtype
        return self.context.pack_value(self.builder, kind, self._cast_var(value, kind), pointer)

    def _element(self, array: Any, index: Any) -> Any:
        """A pointer to it, or None if these are not a contiguous array and an integer for each axis."""
        context, builder, kind, index_kind = (
            self.context,
            self.builder,
            *map(self.typeof, (array.name, index.name)),
        )
        is_tuple = isinstance(index_kind, types.BaseTuple)
        index_kinds = list(index_kind) if is_tuple else [index_kind]
        if not (
            isinstance(kind, types.Array)
            and (kind.layout, kind.ndim, kind.aligned) == ("C", len(index_kinds), True)
            and all(types.unliteral(each) in types.signed_domain for each in index_kinds)
            and not context.enable_boundscheck
        ):
            return None
        model, members, indices = (
            context.data_model_manager[kind],
            *map(self.loadvar, (array.name, index.name)),
        )
        offset = None
        for axis, each in enumerate(index_kinds):
            at = context.cast(
                builder, builder.extract_value(indices, axis) if is_tuple else indices, each, types.intp
            )
            length = builder.extract_value(members, [model.get_field_position("shape"), axis])
            at = builder.select(builder.icmp_signed("<", at, at.type(0)), builder.add(at, length), at)
            offset = at if offset is None else builder.add(builder.mul(offset, length), at)
        return builder.gep(model.get(builder, members, "data"), [offset])


@compiler_machinery.register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(typed_passes.NativeLowering):
    _name = "htmdet_lowering"
    lowering_class = _Lower
