"""Eight float32 values that numba kernels compute with as if they were one number.

LLVM turns each operation into the processor's vector instructions. Left to itself, it does not
vectorise loops as short as a tile's row, or ones that touch as many arrays as ours do.

Lanes mix with plain numbers in `+ - * /`, `min`, `max` and `abs`. `<` and `>` give 1 or 0 in each
lane. Arrays are C-ordered uint8, uint16 or float32, and are indexed as if flat. Like all of numba's
indexing, that is checked only under NUMBA_BOUNDSCHECK=1.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 8
Lanes: TypeAlias = Any

_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INTEGERS = ir.VectorType(ir.IntType(32), LANES)
_STORED = {
    types.uint8: ir.VectorType(ir.IntType(8), LANES),
    types.uint16: ir.VectorType(ir.IntType(16), LANES),
    types.float32: _FLOATS,
}
_FAST = ("contract", "arcp", "nsz", "nnan")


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


def _pointer(context: Any, builder: Any, signature: Any, values: Any, vectors: int = 1) -> Any:
    """To the first of some vectors in a row, from an array and a flat index."""
    kind, at = signature.args[0], values[1]
    array = context.make_array(kind)(context, builder, values[0])
    if context.enable_boundscheck:
        for index in (at, builder.add(at, at.type(vectors * LANES - 1))):
            cgutils.do_boundscheck(context, builder, index, array.nitems)
    return builder.bitcast(builder.gep(array.data, [at]), _STORED[kind.dtype].as_pointer())


def _builtin(definition: Callable[..., Any]) -> Callable[..., Any]:
    """A function for kernels, which call it without the definition's first argument."""
    return cast(Callable[..., Any], intrinsic(definition))


def _is_plane(array: Any) -> bool:
    return array.layout == "C" and array.dtype in _STORED


@_builtin
def load(typing: Any, array: Any, at: Any) -> Any:
    """`load(array, at)`: the eight values from flat index `at` on."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = builder.load(_pointer(context, builder, signature, values), align=1)
        if array.dtype != types.float32:
            return builder.sitofp(builder.zext(vector, _INTEGERS), _FLOATS)
        return vector

    return (_lanes(array, types.intp), emit) if _is_plane(array) else None


@_builtin
def store(typing: Any, array: Any, at: Any, value: Any) -> Any:
    """`store(array, at, value)`. An integer array's value must fit, and is rounded down."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = _as_lanes(context, builder, values[2], signature.args[2])
        if array.dtype != types.float32:
            vector = builder.trunc(builder.fptosi(vector, _INTEGERS), _STORED[array.dtype])
        builder.store(vector, _pointer(context, builder, signature, values), align=1)
        return context.get_dummy_value()

    return (types.void(array, types.intp, value), emit) if _is_plane(array) else None


@_builtin
def prefetch(typing: Any, array: Any, at: Any) -> Any:
    """`prefetch(array, at)`: start to bring these values into the cache. Any index is harmless."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(array)(context, builder, values[0]).data
        address = builder.bitcast(builder.gep(data, [values[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [address.type, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        # For reading, into the second level, as data.
        builder.call(function, [address, *map(cgutils.int32_t, (0, 2, 1))])
        return context.get_dummy_value()

    return (types.void(array, types.intp), emit) if _is_plane(array) else None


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


@_builtin
def transpose(typing: Any, array: Any, at: Any) -> Any:
    """`transpose(array, at)`: the 8 × 8 float32 values from flat index `at` on, in place."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first = _pointer(context, builder, signature, values, LANES)
        pointers = [builder.gep(first, [ir.IntType(32)(row)]) for row in range(LANES)]
        rows = [builder.load(pointer, align=1) for pointer in pointers]
        # Swap the off-diagonal quarters of each block of side 2, then 4, then 8.
        for step in (1, 2, 4):
            upper = [lane + (LANES - step) * bool(lane & step) for lane in range(LANES)]
            for row in (row for row in range(LANES) if not row & step):
                pair = rows[row], rows[row + step]
                rows[row] = builder.shuffle_vector(*pair, _INTEGERS(upper))
                rows[row + step] = builder.shuffle_vector(
                    *pair, _INTEGERS([n + step for n in upper])
                )
        for row, pointer in zip(rows, pointers, strict=True):
            builder.store(row, pointer, align=1)
        return context.get_dummy_value()

    is_floats = _is_plane(array) and array.dtype == types.float32
    return (types.void(array, types.intp), emit) if is_floats else None
