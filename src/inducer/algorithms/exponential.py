"""The exponential of eight numbers at once, several times as fast as eight calls of the system's."""

import math
from typing import Annotated, Any

import numpy as np
from numba import types

from inducer._jit import inline
from inducer._simd import Vector, higher, lower, multiply_add, reinterpret, splat

_ROUNDER = 1.5 * 2.0**52  # adding it leaves the nearest whole number in the low bits
_LOG_2 = math.log(2)


def exp_of_width(lanes: int) -> Any:
    """`exp` for vectors of this many lanes."""

    @inline
    def exp(x: Annotated[Any, Vector(types.float64, lanes)]) -> Any:
        """2 ** k * exp(r) with |r| <= log(2) / 2, good to 12 digits. Arguments are held within 700 of zero."""
        x = lower(higher(x, splat(-700.0, lanes)), splat(700.0, lanes))
        shifted = x * (1 / _LOG_2) + _ROUNDER
        r = x - (shifted - _ROUNDER) * _LOG_2
        square = r * r
        even = multiply_add(multiply_add(splat(1 / 3628800, lanes), square, 1 / 40320), square, 1 / 720)
        odd = multiply_add(multiply_add(splat(1 / 362880, lanes), square, 1 / 5040), square, 1 / 120)
        even = multiply_add(multiply_add(multiply_add(even, square, 1 / 24), square, 1 / 2), square, 1.0)
        series = even + r * multiply_add(multiply_add(odd, square, 1 / 6), square, 1.0)
        return series * reinterpret((reinterpret(shifted, np.int64) + 1023) << 52, np.float64)

    return exp


def exp_single_of_width(lanes: int) -> Any:
    """`exp_single` for vectors of this many lanes."""

    @inline
    def exp_single(x: Annotated[Any, Vector(types.float32, lanes)]) -> Any:
        """The same in float32, good to 3 parts in 10 million. Arguments are held within 87 of zero."""
        x = lower(higher(x, splat(np.float32(-87), lanes)), splat(np.float32(87), lanes))
        shifted = multiply_add(x, splat(np.float32(1 / _LOG_2), lanes), 1.5 * 2.0**23)
        whole = shifted - 1.5 * 2.0**23
        r = multiply_add(whole, splat(np.float32(-0.693359375), lanes), x)  # log(2) in two parts, the first exact
        r = multiply_add(whole, splat(np.float32(0.693359375 - _LOG_2), lanes), r)
        series = multiply_add(multiply_add(splat(np.float32(1 / 720), lanes), r, 1 / 120), r, 1 / 24)
        series = multiply_add(multiply_add(multiply_add(multiply_add(series, r, 1 / 6), r, 1 / 2), r, 1.0), r, 1.0)
        return series * reinterpret((reinterpret(shifted, np.int32) + 127) << 23, np.float32)

    return exp_single


exp, exp_single = exp_of_width(8), exp_single_of_width(8)
