"""Each column's weighted mean, spread and range, skipping gaps."""

import math
from typing import Any, NamedTuple

import numpy as np

from inducer._jit import ConstFloats, ConstFloats2, ConstInt32s, Floats, Floats2, Matrix, kernel, unsigned
from inducer._simd import (
    greatest,
    higher,
    least,
    load,
    load_part,
    lower,
    multiply_add,
    prefetch,
    splat,
    store,
    total,
    where,
)
from inducer._threads import parallel_map
from inducer.algorithms.compressed import as_array

_BLOCK = 512  # rows whose two passes stay in the cache
_STRIP = 16
_MANY_CELLS = 1 << 12
_CELLS_PER_TASK = 1 << 19


class Moments(NamedTuple):
    """A column with no value has mean 0. One that never varies has spread exactly 0."""

    weight: Floats  # of the rows that have a value
    mean: Floats
    spread: Floats  # the standard deviation, dividing by the weight
    low: Floats
    high: Floats
    n_gaps: Floats


def column_moments(X: Any, weights: Floats, n_threads: int) -> Moments:
    """Of an array, or anything whose slices have `toarray`. The same to the last digit on any number of threads."""
    width = X.shape[1]
    step = _BLOCK * max(1, _CELLS_PER_TASK // (_BLOCK * max(width, 1)))
    is_large = len(X) * width >= _MANY_CELLS and width >= 4

    def summarise(start: int, _: int) -> Floats2:
        rows, shares = as_array(X[start : start + step]), weights[start : start + step]
        if is_large and rows.flags.c_contiguous:
            block = np.empty((1, 6 * width))
            if _summarise_rows(rows, shares, np.zeros((5, width + 8)), block):
                return block
        blocks = np.empty((-(-len(rows) // _BLOCK), 6 * width))
        _summarise_blocks(rows, shares, np.empty((2, _BLOCK)), blocks)
        return blocks

    if len(X) <= step:
        return _merged(summarise(0, 0))
    return _merged(np.concatenate(parallel_map(summarise, range(0, len(X), step), n_threads if width else 1)))


def sparse_moments(X: Any, weights: Floats) -> Moments:
    """Of a CSR matrix with 32-bit indices, and no gaps or repeated entries."""
    block = np.empty((6, X.shape[1]))
    _summarise_entries(X.data, X.indices, X.indptr, weights, weights.sum(), np.empty((X.shape[1], 6)), block)
    return _merged(block.reshape(1, -1))


def _merged(blocks: Floats2) -> Moments:
    out = np.empty((6, blocks.shape[1] // 6))
    _merge_blocks(blocks, out)
    return Moments(*out)


@kernel
def _merge_blocks(blocks: Floats2, out: Floats2) -> None:
    """out[6, columns] = the fields of Moments."""
    width = out.shape[1]
    for at in range(width):
        weight = sums = squares = gaps = 0.0
        low, high = np.inf, -np.inf
        for block in range(len(blocks)):
            weight, sums = weight + blocks[block, at], sums + blocks[block, at] * blocks[block, width + at]
            low, high = min(low, blocks[block, 3 * width + at]), max(high, blocks[block, 4 * width + at])
            gaps += blocks[block, 5 * width + at]
        for block in range(len(blocks)):
            offset = blocks[block, width + at] - sums / weight
            squares += blocks[block, 2 * width + at] + blocks[block, at] * offset * offset
        if not weight > 0:
            low = high = 0.0
        out[0, at], out[3, at], out[4, at], out[5, at] = weight, low, high, gaps
        out[1, at], out[2, at] = (sums / weight, math.sqrt(squares / weight)) if low < high else (low, 0.0)


@kernel
def _summarise_rows(X: ConstFloats2, weights: ConstFloats, scratch: Floats2, block: Floats2) -> bool:
    """One block, as below, in one pass about the mean of two rows. False if there are gaps or it would lose digits.

    scratch[5, columns + 8] starts at zero. The lanes that run into the next row are ignored.
    """
    (n_rows, width), weight = X.shape, 0.0
    origin, sums, squares, lows, highs = scratch[0], scratch[1], scratch[2], scratch[3], scratch[4]
    for at in range(width):
        lows[at] = highs[at] = X[0, at]
        origin[at] = (X[0, at] + X[n_rows // 2, at]) / 2
    for first in range(0, n_rows, _STRIP):
        last = min(first + _STRIP, n_rows)
        for at in range(0, width, 8):
            middle, low, high = load(origin, at, 8), load(lows, at, 8), load(highs, at, 8)
            one = two = splat(0.0, 8)
            for row in range(first, last):
                prefetch(X, (row + 2 * _STRIP) * width + at)
                values = load(X, row * width + at, 8) if last + 2 <= n_rows else load_part(X, row * width + at, 8)
                weighted = (values - middle) * weights[unsigned(row)]
                one, two = one + weighted, multiply_add(weighted, values - middle, two)
                low, high = lower(values, low), higher(values, high)
            store(sums, at, load(sums, at, 8) + one)
            store(squares, at, load(squares, at, 8) + two)
            store(lows, at, low)
            store(highs, at, high)
        for row in range(first, last):
            weight += weights[unsigned(row)]
    for at in range(width):
        out, about_mean = block[0, at::width], squares[at] - sums[at] * sums[at] / weight
        if not about_mean >= 1e-3 * squares[at]:
            return False
        out[0], out[1], out[2] = weight, origin[at] + sums[at] / weight, about_mean
        out[3], out[4], out[5] = lows[at], highs[at], 0.0
    return True


@kernel
def _summarise_blocks(X: Matrix, weights: ConstFloats, scratch: Floats2, blocks: Floats2) -> None:
    """blocks[block, 6 * columns]: the weight, mean, weighted squares about it, least, greatest and number of gaps."""
    cells, shares, width = scratch[0], scratch[1], X.shape[1]
    zeros = splat(0.0, 8)
    for block in range(len(blocks)):
        first, out = block * _BLOCK, blocks[block]
        count = min(_BLOCK, len(X) - first)
        for row in range(_BLOCK):
            cells[row], shares[row] = np.nan, weights[first + row] if row < count else 0.0
        for column in range(width):
            source = X[first : first + count, column]
            for row in range(count):
                cells[row] = source[row]
            weight, sums, present, low, high = zeros, zeros, zeros, splat(np.inf, 8), splat(-np.inf, 8)
            for row in range(0, count, 8):
                values = load(cells, row, 8)
                share = where(values == values, load(shares, row, 8), zeros)
                weight, sums = weight + share, sums + where(values == values, share * values, zeros)
                present = present + where(values == values, splat(1.0, 8), zeros)
                low, high = lower(values, low), higher(values, high)
            mean, squares = total(sums) / total(weight) if total(weight) > 0 else 0.0, zeros
            for row in range(0, count, 8):
                values = load(cells, row, 8) - mean
                squares = squares + where(values == values, load(shares, row, 8) * values * values, zeros)
            out[column], out[width + column], out[2 * width + column] = total(weight), mean, total(squares)
            out[3 * width + column], out[4 * width + column] = least(low), greatest(high)
            out[5 * width + column] = count - total(present)


@kernel
def _summarise_entries(
    values: ConstFloats,
    columns: ConstInt32s,
    starts: ConstInt32s,
    weights: ConstFloats,
    everything: float,
    sums: Floats2,
    block: Floats2,
) -> None:
    """block[6, columns], as above. sums[columns, 6] is scratch, which keeps a column's figures on one cache line."""
    for at in range(len(sums)):
        sums[at, 0] = sums[at, 1] = sums[at, 2] = sums[at, 3] = 0.0
        sums[at, 4], sums[at, 5] = np.inf, -np.inf
    for row in range(len(weights)):
        weight = weights[row]
        for entry in range(starts[row], starts[row + 1]):
            at, value = unsigned(columns[unsigned(entry)]), values[unsigned(entry)]
            sums[at, 0] += 1
            sums[at, 1] += weight
            sums[at, 2] += weight * value
            sums[at, 3] += weight * value * value
            sums[at, 4] = where(value < sums[at, 4], value, sums[at, 4])
            sums[at, 5] = where(value > sums[at, 5], value, sums[at, 5])
    cancels = False
    for at in range(len(sums)):
        mean, full = sums[at, 2] / everything, sums[at, 0] == len(weights)
        block[0, at], block[1, at], block[2, at], block[5, at] = everything, mean, sums[at, 3] - mean * sums[at, 2], 0.0
        block[3, at] = sums[at, 4] if full else min(sums[at, 4], 0.0)
        block[4, at] = sums[at, 5] if full else max(sums[at, 5], 0.0)
        cancels |= block[2, at] < 0.01 * sums[at, 3]
    if cancels:  # some column is far from zero, so take the squares about the means
        for at in range(len(sums)):
            absent = 0.0 if sums[at, 0] == len(weights) else max(everything - sums[at, 1], 0.0)
            block[2, at] = absent * block[1, at] * block[1, at]
        for row in range(len(weights)):
            for entry in range(starts[row], starts[row + 1]):
                offset = values[entry] - block[1, columns[entry]]
                block[2, columns[entry]] += weights[row] * offset * offset
