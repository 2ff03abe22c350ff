"""Each column's weighted mean, spread and range, skipping gaps."""

from typing import Any, NamedTuple

import numpy as np

from inducer._jit import ConstFloats, ConstInt32s, Floats, Floats2, Matrix, kernel, unsigned
from inducer._simd import greatest, higher, least, load, lower, splat, total, where
from inducer._threads import parallel_map

_BLOCK = 512  # rows whose two passes stay in the cache
_CELLS_PER_TASK = 1 << 18


class Moments(NamedTuple):
    """A column with no value has mean 0. One that never varies has spread exactly 0."""

    weight: Floats  # of the rows that have a value
    mean: Floats
    spread: Floats  # the standard deviation, dividing by the weight
    low: Floats
    high: Floats
    n_gaps: Floats


def column_moments(X: Matrix, weights: Floats, n_threads: int) -> Moments:
    """The same to the last digit on any number of threads."""
    step = _BLOCK * max(1, _CELLS_PER_TASK // (_BLOCK * max(X.shape[1], 1)))

    def summarise(start: int, _: int) -> Floats2:
        rows = X[start : start + step]
        blocks = np.empty((-(-len(rows) // _BLOCK), 6 * X.shape[1]))
        _summarise_blocks(rows, weights[start : start + step], np.empty((2, _BLOCK)), blocks)
        return blocks

    blocks = np.concatenate(parallel_map(summarise, range(0, len(X), step), n_threads))
    shares, means, squares, lows, highs, gaps = blocks.reshape(len(blocks), 6, X.shape[1]).swapaxes(0, 1)
    weight = shares.sum(axis=0)
    with np.errstate(all="ignore"):
        mean = (shares * means).sum(axis=0) / weight
        variance = (squares + shares * (means - mean) ** 2).sum(axis=0) / weight
    return _settled(weight, mean, variance, lows.min(axis=0), highs.max(axis=0), gaps.sum(axis=0))


def sparse_moments(X: Any, weights: Floats) -> Moments:
    """Of a CSR matrix with 32-bit indices, and no gaps or repeated entries."""
    sums = np.zeros((6, X.shape[1]))
    _summarise_entries(X.data, X.indices, X.indptr, weights, sums)
    _, mean, variance, low, high, _ = sums
    return _settled(np.full(X.shape[1], weights.sum()), mean, variance, low, high, np.zeros(X.shape[1]))


def _settled(weight: Floats, mean: Floats, variance: Floats, low: Floats, high: Floats, n_gaps: Floats) -> Moments:
    low, high = np.where(weight > 0, [low, high], 0.0)
    varies = low < high
    return Moments(weight, np.where(varies, mean, low), np.sqrt(np.where(varies, variance, 0.0)), low, high, n_gaps)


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
    values: ConstFloats, columns: ConstInt32s, starts: ConstInt32s, weights: ConstFloats, sums: Floats2
) -> None:
    """sums[6, columns], from zeros: the stored entries' weight, then mean, variance, least, greatest and entries."""
    stored, mean, variance, low, high, count = sums[0], sums[1], sums[2], sums[3], sums[4], sums[5]
    everything = 0.0
    for row in range(len(weights)):
        everything += weights[row]
    for row in range(len(weights)):
        for entry in range(starts[row], starts[row + 1]):
            column, value = unsigned(columns[entry]), values[entry]
            low[column] = min(low[column], value) if count[column] else value
            high[column] = max(high[column], value) if count[column] else value
            count[column] += 1
            stored[column] += weights[row]
            mean[column] += weights[row] / everything * value
    for row in range(len(weights)):
        for entry in range(starts[row], starts[row + 1]):
            column = unsigned(columns[entry])
            variance[column] += weights[row] * (values[entry] - mean[column]) ** 2
    for at in range(len(mean)):
        if count[at] < len(weights):
            low[at], high[at] = min(low[at], 0.0), max(high[at], 0.0)
            variance[at] += max(everything - stored[at], 0.0) * mean[at] ** 2
        variance[at] /= everything
