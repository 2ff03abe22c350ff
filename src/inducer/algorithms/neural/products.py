"""Products of small matrices. At a batch's sizes, BLAS spends as long rearranging its operands as multiplying them.

Every cell is summed in one order, whatever the tiles and the number of rows. A matrix is a flat array with a position
to start from and the step between rows. Rows of the result and of the right operand have room for a multiple of 8.
"""

from collections.abc import Callable
from typing import Annotated, Any

import numpy as np
from numba import types

from inducer._jit import ConstFloats, ConstSingles, Floats, Singles, inline, subroutine, unsigned
from inducer._simd import Vector, half, interleave, load, multiply_add, splat, store
from inducer.algorithms.registers import VECTOR_BYTES

# Twelve registers hold a tile's sums: six rows of two.
_TILE_BYTES = 2 * VECTOR_BYTES
_LINE = VECTOR_BYTES  # float64 sums of one row, in eight registers
_Singles32 = Annotated[Any, Vector(types.float32, 32)]
Rows = Annotated[tuple[int, int], types.UniTuple(types.int64, 2)]  # the start and the step between rows
Cells = Annotated[tuple[int, int, int], types.UniTuple(types.int64, 3)]  # ... and between columns
Shape = Annotated[tuple[int, int, int], types.UniTuple(types.int64, 3)]  # rows, columns and the length of each sum


def _panel(Out: Any, In: Any, zero: Any, lanes: int) -> Callable[..., None]:
    @subroutine
    def panel(out: Out, to: Rows, left: In, a: Cells, right: In, b: Rows, n_rows: int, depth: int, add: bool) -> None:
        """`lanes` columns of the product. The last tile repeats the last row where it runs out."""
        for row in range(0, n_rows, 6):
            last = n_rows - 1 - row
            r1, r2, r3, r4, r5 = min(1, last), min(2, last), min(3, last), min(4, last), min(5, last)
            cell, line, at, down = a[0] + row * a[1], b[0], to[0] + row * to[1], to[1]
            s0 = s1 = s2 = s3 = s4 = s5 = splat(zero, lanes)
            if add:
                s0, s1, s2 = load(out, at, lanes), load(out, at + r1 * down, lanes), load(out, at + r2 * down, lanes)
                s3, s4 = load(out, at + r3 * down, lanes), load(out, at + r4 * down, lanes)
                s5 = load(out, at + r5 * down, lanes)
            for _ in range(depth):
                factors = load(right, line, lanes)
                s0 = multiply_add(factors, splat(left[unsigned(cell)], lanes), s0)
                s1 = multiply_add(factors, splat(left[unsigned(cell + r1 * a[1])], lanes), s1)
                s2 = multiply_add(factors, splat(left[unsigned(cell + r2 * a[1])], lanes), s2)
                s3 = multiply_add(factors, splat(left[unsigned(cell + r3 * a[1])], lanes), s3)
                s4 = multiply_add(factors, splat(left[unsigned(cell + r4 * a[1])], lanes), s4)
                s5 = multiply_add(factors, splat(left[unsigned(cell + r5 * a[1])], lanes), s5)
                cell, line = cell + a[2], line + b[1]
            store(out, at, s0)
            store(out, at + r1 * down, s1)
            store(out, at + r2 * down, s2)
            store(out, at + r3 * down, s3)
            store(out, at + r4 * down, s4)
            store(out, at + r5 * down, s5)

    return panel


def _product(Out: Any, In: Any, zero: Any) -> Callable[..., None]:
    lanes = _TILE_BYTES // zero.itemsize
    wide, narrow = _panel(Out, In, zero, lanes), _panel(Out, In, zero, 8)

    @subroutine
    def product(out: Out, to: Rows, left: In, a: Cells, right: In, b: Rows, shape: Shape, add: bool) -> None:
        """out = left @ right, or out += left @ right."""
        n_rows, n_columns, depth = shape
        n_wide = (n_columns + 7) // lanes * lanes
        for at in range(0, n_wide, lanes):
            wide(out, (to[0] + at, to[1]), left, a, right, (b[0] + at, b[1]), n_rows, depth, add)
        for at in range(n_wide, n_columns, 8):
            narrow(out, (to[0] + at, to[1]), left, a, right, (b[0] + at, b[1]), n_rows, depth, add)

    return product


multiply_singles = _product(Singles, ConstSingles, np.float32(0))
multiply_floats = _product(Floats, ConstFloats, np.float64(0))


def _line(lanes: int) -> Callable[..., None]:
    @inline
    def line(
        out: Floats, to: int, left: ConstFloats, a: int, right: ConstFloats, b: Rows, depth: int, add: bool
    ) -> None:
        sums = load(out, to, lanes) if add else splat(0.0, lanes)
        for at in range(depth):
            sums = multiply_add(load(right, b[0] + at * b[1], lanes), splat(left[unsigned(a + at)], lanes), sums)
        store(out, to, sums)

    return line


_long_line, _short_line = _line(_LINE), _line(16)


@subroutine
def multiply_row(
    out: Floats, to: int, left: ConstFloats, a: int, right: ConstFloats, b: Rows, shape: Shape, add: bool
) -> None:
    """`multiply_floats` for one row, where a tile would do its work six times. Rows have room for a multiple of 16."""
    _, n_columns, depth = shape
    n_long = (n_columns + 15) // _LINE * _LINE
    for at in range(0, n_long, _LINE):
        _long_line(out, to + at, left, a, right, (b[0] + at, b[1]), depth, add)
    for at in range(n_long, n_columns, 16):
        _short_line(out, to + at, left, a, right, (b[0] + at, b[1]), depth, add)


@inline
def _store_four(out: Singles, at: int, down: int, rows: _Singles32) -> None:
    store(out, at, half(half(rows, 0), 0))
    store(out, at + down, half(half(rows, 0), 1))
    store(out, at + 2 * down, half(half(rows, 1), 0))
    store(out, at + 3 * down, half(half(rows, 1), 1))


@subroutine
def transpose(out: Singles, down: int, matrix: Singles, start: int, step: int, n_rows: int, n_columns: int) -> None:
    """In squares of 8, for which both need room."""
    for column in range(0, n_columns, 8):
        for row in range(0, n_rows, 8):
            at, to = start + row * step + column, column * down + row
            pairs_0 = interleave(load(matrix, at, 8), load(matrix, at + 4 * step, 8))
            pairs_1 = interleave(load(matrix, at + step, 8), load(matrix, at + 5 * step, 8))
            pairs_2 = interleave(load(matrix, at + 2 * step, 8), load(matrix, at + 6 * step, 8))
            pairs_3 = interleave(load(matrix, at + 3 * step, 8), load(matrix, at + 7 * step, 8))
            square = interleave(interleave(pairs_0, pairs_2), interleave(pairs_1, pairs_3))
            _store_four(out, to, down, half(square, 0))
            _store_four(out, to + 4 * down, down, half(square, 1))
