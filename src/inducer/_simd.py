"""Short vectors for kernels, as LLVM's portable vector types. They compile to AVX2, NEON or plain instructions.

A vector comes from `load` or `splat` and has the arithmetic and comparison operators. `lanes` must be a constant.
"""

import operator
from collections.abc import Callable
from typing import Annotated, Any

from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable


class Vector(types.Type):
    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(f"Vector({dtype}, {lanes})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, ir.VectorType(manager.lookup(vector.dtype).get_value_type(), vector.lanes))


Floats8 = Annotated[Any, Vector(types.float64, 8)]
Singles8 = Annotated[Any, Vector(types.float32, 8)]
Ints4 = Annotated[Any, Vector(types.int64, 4)]
Int32s4 = Annotated[Any, Vector(types.int32, 4)]


def _instruction(typer: Callable[..., Any]) -> Any:
    return intrinsic(prefer_literal=True)(typer)


def _address(context: Any, builder: Any, signature: Any, arguments: Any, pointee: Any, count: int) -> Any:
    """A pointer to `count` items from flat position arguments[1] of the contiguous array arguments[0]."""
    items = context.make_array(signature.args[0])(context, builder, arguments[0])
    index = context.cast(builder, arguments[1], signature.args[1], types.intp)
    if config.BOUNDSCHECK and count:
        for position in (index, builder.add(index, index.type(count - 1))):
            cgutils.do_boundscheck(context, builder, position, items.nitems)
    return builder.bitcast(builder.gep(items.data, [index]), pointee.as_pointer())


def _call(builder: Any, name: str, result: Any, arguments: list[Any]) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def _float_call(builder: Any, name: str, vector: Vector, arguments: list[Any]) -> Any:
    return _call(builder, f"llvm.{name}.v{vector.lanes}f{vector.dtype.bitwidth}", arguments[0].type, arguments)


def _spread(builder: Any, scalar: Any, lanes: int) -> Any:
    vector = builder.insert_element(ir.VectorType(scalar.type, lanes)(ir.Undefined), scalar, cgutils.int32_t(0))
    return builder.shuffle_vector(vector, vector, ir.VectorType(cgutils.int32_t, lanes)(None))


@_instruction
def load(_: Any, items: Any, index: Any, lanes: Any) -> Any:
    """items.flat[index : index + lanes]"""
    vector = Vector(items.dtype, lanes.literal_value)

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = context.get_value_type(vector)
        return builder.load(_address(context, builder, signature, arguments, kind, vector.lanes), align=1, typ=kind)

    return vector(items, index, lanes), build


@_instruction
def store(_: Any, items: Any, index: Any, vector: Any) -> Any:
    """items.flat[index : index + lanes] = vector"""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature, arguments, arguments[2].type, vector.lanes)
        builder.store(arguments[2], address, align=1)

    return (types.void(items, index, vector), build) if vector.dtype == items.dtype else None


@_instruction
def load_part(_: Any, items: Any, index: Any, lanes: Any) -> Any:
    """Like `load` from a float64 array, with zeros for whatever lies past its end."""
    vector = Vector(items.dtype, lanes.literal_value)

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind, size = context.get_value_type(vector), context.make_array(items)(context, builder, arguments[0]).nitems
        places = ir.VectorType(size.type, vector.lanes)(list(range(vector.lanes)))
        inside = builder.icmp_signed("<", places, _spread(builder, builder.sub(size, arguments[1]), vector.lanes))
        address = _address(context, builder, signature, arguments, kind, 0)
        return _call(
            builder, f"llvm.masked.load.v{vector.lanes}f64.p0", kind, [address, cgutils.int32_t(8), inside, kind(None)]
        )

    return vector(items, types.intp, lanes), build


@_instruction
def prefetch(_: Any, items: Any, index: Any) -> Any:
    """Start bringing items.flat[index] into the cache. Any index is safe."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature, arguments, cgutils.int8_t, 0)
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), [address, *map(cgutils.int32_t, (0, 2, 1))])

    return types.void(items, index), build


@_instruction
def load_word(_: Any, octets: Any, index: Any) -> Any:
    """The four bytes from `index` on, as one little-endian number."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments, cgutils.int32_t, 4)
        return builder.load(address, align=1, typ=cgutils.int32_t)

    return types.uint32(octets, index), build


@_instruction
def store_word(_: Any, octets: Any, index: Any, word: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments, cgutils.int32_t, 4), align=1)

    return types.void(octets, index, types.uint32), build


@_instruction
def splat(_: Any, scalar: Any, lanes: Any) -> Any:
    """The same value in every lane."""
    vector = Vector(types.unliteral(scalar), lanes.literal_value)
    return vector(vector.dtype, lanes), lambda context, builder, _, values: _spread(builder, values[0], vector.lanes)


@_instruction
def lane(_: Any, vector: Any, index: Any) -> Any:
    return vector.dtype(vector, types.intp), lambda context, builder, _, values: builder.extract_element(*values)


@_instruction
def where(_: Any, condition: Any, chosen: Any, otherwise: Any) -> Any:
    """`chosen if condition else otherwise`, for vectors or scalars, without a branch to mispredict."""
    kind = types.unliteral(chosen)

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        choice = builder.select(*arguments)
        choice.set_metadata("unpredictable", builder.module.add_metadata([]))
        return choice

    return kind(condition, kind, kind), build


def _reduction(combine: Callable[[Any, Any, Any, Any], Any]) -> Any:
    """Fold a vector's halves together until one lane is left."""

    def reduce(_: Any, vector: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            lanes, width = arguments[0], vector.lanes // 2
            while width:
                halves = [_shuffle(builder, lanes, lanes, list(range(at, at + width))) for at in (0, width)]
                lanes, width = combine(builder, vector.dtype, *halves), width // 2
            return builder.extract_element(lanes, cgutils.int32_t(0))

        return vector.dtype(vector), build

    return _instruction(reduce)


def _extreme(beats: Any) -> Callable[[Any, Any, Any, Any], Any]:
    return lambda builder, dtype, one, other: builder.select(_apply(builder, beats, dtype, one, other), one, other)


total = _reduction(lambda builder, dtype, one, other: _apply(builder, operator.add, dtype, one, other))
least, greatest = _reduction(_extreme(operator.lt)), _reduction(_extreme(operator.gt))


@_instruction
def lower(_: Any, one: Any, other: Any) -> Any:
    """Lane by lane; `other` where either is NaN."""
    return one(one, one), lambda context, builder, _, values: _extreme(operator.lt)(builder, one.dtype, *values)


@_instruction
def higher(_: Any, one: Any, other: Any) -> Any:
    """Lane by lane; `other` where either is NaN."""
    return one(one, one), lambda context, builder, _, values: _extreme(operator.gt)(builder, one.dtype, *values)


@_instruction
def multiply_add(_: Any, one: Any, other: Any, addend: Any) -> Any:
    """one * other + addend for float vectors, in one instruction where there is one. `addend` may be a scalar."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        last = arguments[2] if addend == one else _spread(builder, arguments[2], one.lanes)
        return _float_call(builder, "fmuladd", one, [*arguments[:2], last])

    return one(one, one, one if addend == one else one.dtype), build


@_instruction
def root(_: Any, vector: Any) -> Any:
    return vector(vector), lambda context, builder, _, values: _float_call(builder, "sqrt", vector, list(values))


@_instruction
def magnitude(_: Any, vector: Any) -> Any:
    return vector(vector), lambda context, builder, _, values: _float_call(builder, "fabs", vector, list(values))


@_instruction
def convert(_: Any, vector: Any, dtype: Any) -> Any:
    """Each lane as another NumPy type: Booleans and unsigned integers widen with zeros, and floats truncate."""
    result = Vector(dtype.instance_type, vector.lanes)

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        source, target = vector.dtype, result.dtype
        grows = target.bitwidth > getattr(source, "bitwidth", 1)
        if isinstance(source, types.Float):
            name = "fptosi" if isinstance(target, types.Integer) else "fpext" if grows else "fptrunc"
        elif isinstance(target, types.Float):
            name = "sitofp" if getattr(source, "signed", False) else "uitofp"
        else:
            name = "trunc" if not grows else "sext" if getattr(source, "signed", False) else "zext"
        return getattr(builder, name)(arguments[0], context.get_value_type(result))

    return result(vector, dtype), build


@_instruction
def reinterpret(_: Any, vector: Any, dtype: Any) -> Any:
    """The same bits as lanes of another type."""
    result = Vector(dtype.instance_type, vector.lanes * vector.dtype.bitwidth // dtype.instance_type.bitwidth)
    return result(vector, dtype), lambda context, builder, _, values: builder.bitcast(
        values[0], context.get_value_type(result)
    )


def _shuffle(builder: Any, one: Any, other: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(one, other, ir.VectorType(cgutils.int32_t, len(order))(order))


@_instruction
def interleave(_: Any, one: Any, other: Any) -> Any:
    """one[0], other[0], one[1], other[1], ..."""
    order = [at + side for at in range(one.lanes) for side in (0, one.lanes)]
    return Vector(one.dtype, len(order))(one, one), lambda context, builder, _, values: _shuffle(
        builder, values[0], values[1], order
    )


@_instruction
def join(_: Any, one: Any, other: Any) -> Any:
    """The lanes of one, then those of the other."""
    order = list(range(2 * one.lanes))
    return Vector(one.dtype, len(order))(one, one), lambda context, builder, _, values: _shuffle(
        builder, values[0], values[1], order
    )


@_instruction
def every(_: Any, vector: Any, first: Any, step: Any) -> Any:
    """vector[first::step], for constants."""
    order = list(range(first.literal_value, vector.lanes, step.literal_value))
    result = Vector(vector.dtype, len(order))
    return result(vector, first, step), lambda context, builder, _, values: _shuffle(
        builder, values[0], values[0], order
    )


@_instruction
def half(_: Any, vector: Any, which: Any) -> Any:
    """The first half of the lanes for a constant 0, the second for 1."""
    result = Vector(vector.dtype, vector.lanes // 2)
    order = [which.literal_value * result.lanes + at for at in range(result.lanes)]
    return result(vector, which), lambda context, builder, _, values: _shuffle(builder, values[0], values[0], order)


@_instruction
def first_true(_: Any, condition: Any) -> Any:
    """The first lane that holds, or the number of lanes."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bits = builder.bitcast(arguments[0], ir.IntType(condition.lanes))
        return builder.zext(builder.cttz(bits, cgutils.false_bit), ir.IntType(64))

    return types.int64(condition), build


@_instruction
def true_bits(_: Any, condition: Any) -> Any:
    """A number whose bit n is lane n."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.zext(builder.bitcast(arguments[0], ir.IntType(condition.lanes)), ir.IntType(64))

    return types.int64(condition), build


@_instruction
def bit_length(_: Any, number: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.sub(arguments[0].type(64), builder.ctlz(arguments[0], cgutils.false_bit))

    return types.int64(types.int64), build


# operator: the instruction for floats, and for integers
_ARITHMETIC = {
    operator.add: ("fadd", "add"),
    operator.sub: ("fsub", "sub"),
    operator.mul: ("fmul", "mul"),
    operator.truediv: ("fdiv", None),
    operator.and_: (None, "and_"),
    operator.or_: (None, "or_"),
    operator.lshift: (None, "shl"),
    operator.rshift: (None, "lshr"),
}
_COMPARISONS = {operator.lt: "<", operator.le: "<=", operator.gt: ">", operator.ge: ">=", operator.eq: "=="}


def _apply(builder: Any, operation: Any, dtype: Any, left: Any, right: Any) -> Any:
    whole = not isinstance(dtype, types.Float)
    if operation in _ARITHMETIC:
        return getattr(builder, str(_ARITHMETIC[operation][whole]))(left, right)
    compare = builder.fcmp_ordered if not whole else builder.icmp_signed if dtype.signed else builder.icmp_unsigned
    return compare(_COMPARISONS[operation], left, right)


def _define(operation: Any) -> None:
    """Let an operator take two vectors, or a vector and then a scalar."""

    def result(left: Any, right: Any) -> Any:
        if isinstance(left, Vector) and (right == left or isinstance(right, types.Number)):
            return left if operation in _ARITHMETIC else Vector(types.boolean, left.lanes)
        return None

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        (vector, other), (left, right) = signature.args, arguments
        if other != vector:
            right = _spread(builder, context.cast(builder, right, other, vector.dtype), vector.lanes)
        return _apply(builder, operation, vector.dtype, left, right)

    type_callable(operation)(lambda _: result)
    lower_builtin(operation, Vector, Vector)(build)
    lower_builtin(operation, Vector, types.Number)(build)


for _operation in (*_ARITHMETIC, *_COMPARISONS):
    _define(_operation)
