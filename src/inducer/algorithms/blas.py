"""SciPy's BLAS for kernels, and holding it to one thread while our own threads share out the work."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import get_cython_function_address, intrinsic
from threadpoolctl import OpenBLASController, ThreadpoolController

_SYMBOLS = {types.float32: "sgemm", types.float64: "dgemm"}
for _name in _SYMBOLS.values():  # by name, since a cached kernel cannot hold an address
    binding.add_symbol(f"inducer_{_name}", get_cython_function_address("scipy.linalg.cython_blas", _name))


@intrinsic
def multiply(_: Any, out: Any, left: Any, right: Any, turn_left: Any, turn_right: Any, factor: Any, keep: Any) -> Any:
    """out = factor * left @ right + keep * out, with either matrix transposed if its `turn` is true.

    All three are float32 or all float64, and may be slices, but each row's items must be adjacent.
    """

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        c, a, b = (context.make_array(signature.args[at])(context, builder, arguments[at]) for at in range(3))
        turn_a, turn_b, alpha, beta = arguments[3:]

        def whole(number: Any) -> Any:
            return cgutils.alloca_once_value(builder, builder.trunc(number, cgutils.int32_t))

        def letter(turned: Any) -> Any:
            return cgutils.alloca_once_value(builder, builder.select(turned, *map(cgutils.int8_t, b"TN")))

        def matrix(array: Any) -> list[Any]:
            step = builder.sdiv(builder.extract_value(array.strides, 0), array.itemsize)
            width = builder.extract_value(array.shape, 1)  # NumPy may give a single row any stride
            return [array.data, whole(builder.select(builder.icmp_signed(">", step, width), step, width))]

        n_rows, n_columns = cgutils.unpack_tuple(builder, c.shape)
        depth = builder.select(turn_a, *cgutils.unpack_tuple(builder, a.shape))
        alpha, beta = (cgutils.alloca_once_value(builder, number) for number in (alpha, beta))
        # Fortran sees each matrix transposed, so the product is taken in the other order.
        values = [letter(turn_b), letter(turn_a), *map(whole, (n_columns, n_rows, depth)), alpha]
        values += [*matrix(b), *matrix(a), beta, *matrix(c)]
        kind = ir.FunctionType(ir.VoidType(), [value.type for value in values])
        builder.call(cgutils.get_or_insert_function(builder.module, kind, f"inducer_{_SYMBOLS[out.dtype]}"), values)

    if not out.dtype == left.dtype == right.dtype:
        return None
    return types.void(out, left, right, types.boolean, types.boolean, out.dtype, out.dtype), build


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


_lock = threading.Lock()
_holders: list[Any] = []


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """BLAS's own threads would compete with ours, and make the last digits depend on how many there are.

    The setting belongs to the process, so the first of several callers makes it and the last one undoes it.
    """
    with _lock:
        _holders.append(_holders[0] if _holders else _libraries().limit(limits=1))
        OpenBLASController.clear_controlling_thread()  # or threadpoolctl would ignore every other thread from now on
    try:
        yield
    finally:
        with _lock:
            limit = _holders.pop()
            if not _holders:
                limit.restore_original_limits()
                OpenBLASController.clear_controlling_thread()
