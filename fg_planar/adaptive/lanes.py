"""Eight float32 values that numba kernels compute with as if they were one number.

LLVM turns each operation into the processor's vector instructions. Left to itself, it does not
vectorise loops as short as a tile's row, or ones that touch as many arrays as ours do.

Lanes mix with plain numbers in `+ - * /`, `min`, `max` and `abs`. `<` and `>` give 1 or 0 in each
lane. Arrays are C-ordered uint8 or float32, and are indexed as if flat, with no bounds check.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias, cast

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 8
Lanes: TypeAlias = Any

_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INTEGERS = ir.VectorType(ir.IntType(32), LANES)
_BYTES = ir.VectorType(ir.IntType(8), LANES)
_FAST = ("contract", "arcp", "nsz")


class LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


_lanes = LanesType()


@register_model(LanesType)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: LanesType) -> None:
        super().__init__(manager, kind, _FLOATS)


def _shuffle(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.Constant(_INTEGERS, order))


def _as_lanes(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if kind == _lanes:
        return value
    number = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(ir.Constant(_FLOATS, None), number, ir.IntType(32)(0))
    return _shuffle(builder, first, [0] * LANES)


def _define(function: Callable[..., Any], emit: Callable[..., Any]) -> None:
    """Teach numba `function` of two operands, at least one of which is lanes."""

    @type_callable(function)
    def _typing(context: Any) -> Any:
        return lambda a, b: _lanes if _lanes in (a, b) else None

    @lower_builtin(function, LanesType, LanesType)
    @lower_builtin(function, LanesType, types.Number)
    @lower_builtin(function, types.Number, LanesType)
    def _lowering(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values, signature.args, strict=True)
        return emit(builder, *(_as_lanes(context, builder, *pair) for pair in pairs))


def _arithmetic(name: str) -> Callable[..., Any]:
    return lambda builder, a, b: getattr(builder, name)(a, b, flags=_FAST)


def _choice(relation: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(relation, a, b), a, b)


def _test(relation: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.uitofp(builder.fcmp_ordered(relation, a, b), _FLOATS)


for _function, _emit in {
    operator.add: _arithmetic("fadd"),
    operator.iadd: _arithmetic("fadd"),
    operator.sub: _arithmetic("fsub"),
    operator.mul: _arithmetic("fmul"),
    operator.imul: _arithmetic("fmul"),
    operator.truediv: _arithmetic("fdiv"),
    operator.lt: _test("<"),
    operator.gt: _test(">"),
    min: _choice("<"),
    max: _choice(">"),
}.items():
    _define(_function, _emit)  # type: ignore[arg-type]


@type_callable(abs)
def _type_abs(context: Any) -> Any:
    return lambda value: _lanes if value == _lanes else None


@lower_builtin(abs, LanesType)
def _lower_abs(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    unsigned = builder.and_(builder.bitcast(values[0], _INTEGERS), _INTEGERS([2**31 - 1] * LANES))
    return builder.bitcast(unsigned, _FLOATS)


def _pointer(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    kind = signature.args[0]
    data = context.make_array(kind)(context, builder, values[0]).data
    vector = _BYTES if kind.dtype == types.uint8 else _FLOATS
    return builder.bitcast(builder.gep(data, [values[1]]), vector.as_pointer())


def _builtin(definition: Callable[..., Any]) -> Callable[..., Any]:
    """A function for kernels, which call it without the definition's first argument."""
    return cast(Callable[..., Any], intrinsic(definition))


def _is_plane(array: Any) -> bool:
    return array.layout == "C" and array.dtype in (types.uint8, types.float32)


@_builtin
def load(typing: Any, array: Any, at: Any) -> Any:
    """`load(array, at)`: the eight values from flat index `at` on."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = builder.load(_pointer(context, builder, signature, values), align=1)
        if array.dtype == types.uint8:
            return builder.sitofp(builder.zext(vector, _INTEGERS), _FLOATS)
        return vector

    return (_lanes(array, types.intp), emit) if _is_plane(array) else None


@_builtin
def store(typing: Any, array: Any, at: Any, value: Any) -> Any:
    """`store(array, at, value)`. For uint8 the value must be 0 to 255, and is rounded down."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = _as_lanes(context, builder, values[2], signature.args[2])
        if array.dtype == types.uint8:
            vector = builder.trunc(builder.fptosi(vector, _INTEGERS), _BYTES)
        builder.store(vector, _pointer(context, builder, signature, values), align=1)
        return context.get_dummy_value()

    return (types.void(array, types.intp, value), emit) if _is_plane(array) else None


@_builtin
def spread(typing: Any, number: Any) -> Any:
    """`spread(number)`: the number in every lane."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _as_lanes(context, builder, values[0], signature.args[0])

    return _lanes(number), emit


@_builtin
def total(typing: Any, value: Any) -> Any:
    """`total(value)`: the sum of the lanes."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = values[0]
        for step in (4, 2, 1):
            partners = _shuffle(builder, vector, [lane ^ step for lane in range(LANES)])
            vector = builder.fadd(vector, partners)
        return builder.extract_element(vector, ir.IntType(32)(0))

    return types.float32(_lanes), emit
