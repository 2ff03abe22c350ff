"""Products of matrices, a block of rows at a time. Each block is centred on its way into the cache."""

import math
from typing import Annotated, Any

import numpy as np
from numba import types

from inducer._jit import (
    ConstFloats,
    ConstFloats2,
    ConstInts,
    Floats,
    Floats2,
    Matrix,
    aligned,
    inline,
    kernel,
    subroutine,
    unsigned,
)
from inducer._simd import Vector, load, multiply_add, prefetch, splat, store, total
from inducer.algorithms.compressed import as_array
from inducer.algorithms.linear.problem import BLOCK, sum_over_rows
from inducer.algorithms.registers import VECTOR_BYTES

TILE = 6  # rows of eight sums, which fill twelve of the sixteen registers of AVX2
_WIDE = 2 * VECTOR_BYTES // 8  # the lanes of a tile that fills twelve of this processor's registers
_DENSE_CELLS = 1 << 17
_CYCLES_TO_WAKE = 1.5e6  # less work than this is done before a sleeping thread has joined in
_NO_COLUMNS = np.zeros(0, np.int64)


def padded(n_columns: int) -> int:
    """Whole vectors, and an odd number of them if there are many, so that rows do not compete for cache sets."""
    n_vectors = -(-n_columns // 8)
    return 8 * (n_vectors | (n_vectors > 8))


def new_block(width: int, n_rows: int = BLOCK) -> Floats2:
    """Tiles read a little past the last row."""
    return aligned(n_rows + 1, width, np.float64, np.zeros)


def gram(
    X: Any,
    extra: Matrix,
    centre: Floats,
    weights: Floats,
    n_threads: int,
    replaced: Any = _NO_COLUMNS,
    mixtures: Any = 0.0,
) -> Floats2:
    """The upper triangle of Z.T @ diag(weights) @ Z, where Z = [X, extra] - centre. Below it is rubbish.

    Each `replaced` column of Z, in rising order, first becomes its row of `mixtures` of itself and earlier columns.
    """
    size, width = len(centre), padded(len(centre))
    vectors = np.zeros((1 + len(replaced), width))
    vectors[0, :size], vectors[1:, :size] = centre, mixtures

    def add(start: int, stop: int, sums: Floats) -> None:
        block = new_block(width)
        step = stop - start if isinstance(X, np.ndarray) else BLOCK * (1 + _DENSE_CELLS // (BLOCK * width))
        for first in range(start, stop, step):
            rows = slice(first, min(first + step, stop))
            _add_gram(as_array(X[rows]), extra[rows], weights[rows], vectors[0], replaced, vectors[1:], block, sums)

    cycles = width * (1 + (width + 3 * len(replaced)) / 32)
    n_threads = n_threads if cycles * len(weights) > _CYCLES_TO_WAKE else 1
    sums = sum_over_rows(add, len(weights), cycles, (size + TILE) * width, n_threads)
    return sums.reshape(-1, width)[:size, :size]


def symmetric(upper: Floats2) -> Floats2:
    _mirror(upper, whole := np.empty(upper.shape))
    return whole


@kernel
def _mirror(upper: Matrix, whole: Floats2) -> None:
    for row in range(len(upper)):
        for at in range(row, len(upper)):
            whole[row, at] = whole[at, row] = upper[row, at]


@subroutine
def pack(X: Matrix, extra: Matrix, centre: ConstFloats, first: int, count: int, block: Floats2) -> None:
    """block[:count] = [X, extra][first : first + count] - centre. The padding gets finite rubbish."""
    n_columns, width, whole = X.shape[1], block.shape[1], 0
    if X.strides[1] == 8 and X.strides[0] == 8 * n_columns and n_columns:
        whole = max(0, min(count, len(X) - first - (n_columns + 6) // n_columns))  # vectors run into later rows
    for row in range(whole):
        for at in range(0, n_columns, 8):
            store(block, row * width + at, load(X, (first + row) * n_columns + at, 8) - load(centre, at, 8))
    for column in range(0 if whole < count else n_columns, n_columns + extra.shape[1]):
        source = X[first:, column] if column < n_columns else extra[first:, column - n_columns]
        middle = centre[column]
        for row in range(whole if column < n_columns else 0, count):
            block[unsigned(row), unsigned(column)] = source[unsigned(row)] - middle


def _tile_adder(lanes: int) -> Any:
    vector: Any = Annotated[Any, Vector(types.float64, lanes)]

    @inline
    def step(left: Floats2, at: int, right: vector, sums: vector) -> Any:
        return multiply_add(splat(total(load(left, at, 1)), lanes), right, sums)

    @subroutine
    def add_tile(
        out: Floats, left: Floats2, across: int, down: int, right: Floats2, depth: int, i: int, j: int
    ) -> None:
        """out[i : i + 6, j : j + lanes] += sum over r < depth of left.flat[i * across + r * down] * right[r, j].

        `out` is flat, with rows as long as those of `right`.
        """
        width, at = right.shape[1], i * across
        a = b = c = d = e = f = splat(0.0, lanes)
        for row in range(depth):
            cells = load(right, row * width + j, lanes)
            a, b = step(left, at, cells, a), step(left, at + across, cells, b)
            c, d = step(left, at + 2 * across, cells, c), step(left, at + 3 * across, cells, d)
            e, f = step(left, at + 4 * across, cells, e), step(left, at + 5 * across, cells, f)
            at += down
        at = i * width + j
        for sums in (a, b, c, d, e, f):
            store(out, at, load(out, at, lanes) + sums)
            at += width

    return add_tile


add_tile = _tile_adder(8)
_add_wide_tile = add_tile if _WIDE == 8 else _tile_adder(_WIDE)


@inline
def dot_row(block: Floats2, row: int, vector: ConstFloats, length: int) -> float:
    """Over whole vectors, so both must be padded."""
    sums, long_sums, bulk = splat(0.0, 8), splat(0.0, 32), length // 64 * 64
    for at in range(0, bulk, 32):  # four additions under way at once
        long_sums = multiply_add(load(block, row * block.shape[1] + at, 32), load(vector, at, 32), long_sums)
    for at in range(bulk, length, 8):
        sums = multiply_add(load(block, row * block.shape[1] + at, 8), load(vector, at, 8), sums)
    return total(sums) + total(long_sums) if bulk else total(sums)


@kernel
def _add_gram(
    X: Matrix,
    extra: Matrix,
    weights: ConstFloats,
    centre: ConstFloats,
    replaced: ConstInts,
    mixtures: ConstFloats2,
    block: Floats2,
    sums: Floats,
) -> None:
    size, width = X.shape[1] + extra.shape[1], block.shape[1]
    for first in range(0, len(X), BLOCK):
        count = min(BLOCK, len(X) - first)
        pack(X, extra, centre, first, count, block)
        for index in range(len(replaced) - 1, -1, -1):
            column, mixture = replaced[index], mixtures[index]
            for row in range(count):
                block[unsigned(row), unsigned(column)] = dot_row(block, row, mixture, column + 1)
        for row in range(count):
            if weights[unsigned(first + row)] != 1:
                root = math.sqrt(weights[unsigned(first + row)])
                for at in range(row * width, (row + 1) * width, 8):
                    store(block, at, load(block, at, 8) * root)
        ahead = (first + BLOCK) * X.shape[1]  # memory brings the next block while this one is multiplied
        end = ahead + BLOCK * X.shape[1] * (X.strides[1] == 8)
        for i in range(0, size, TILE):
            for j in range(i // 8 * 8, size, _WIDE):
                for _ in range((2 + 1000 // size) * _WIDE // 8):
                    if ahead < end:
                        prefetch(X, ahead)
                        ahead += 8
                if j + _WIDE - 8 < size:
                    _add_wide_tile(sums, block, 1, width, block, count, i, j)
                else:
                    add_tile(sums, block, 1, width, block, count, i, j)
