"""Columns as one byte a cell: 0 for a missing value, else 1 + the level or the number of the value's bin."""

from typing import NamedTuple

import numpy as np

from inducer._jit import Bytes, Bytes2, Floats, Floats2, Ints, Matrix, bundle, inline, kernel, unsigned
from inducer._simd import bit_length, where
from inducer._threads import parallel_map
from inducer.algorithms.tree.divide import midpoint
from inducer.algorithms.tree.sparse import ZEROS, AnyMatrix, sort_columns

MOST_BINS = 256
_SAMPLE_ROWS = 200_000
_BLOCK_CELLS = 1 << 16
_BLOCK_ROWS = 256


@bundle
class Edges(NamedTuple):
    upper: Floats2  # [columns, MOST_BINS]: the greatest value in each bin; -inf for the missing bin, then inf
    n_bins: Ints
    n_levels: Ints  # 0 for a number


def find_edges(
    X: AnyMatrix, n_levels: Ints, weights: Floats, max_bins: int, n_threads: int, min_share: float = 0.0
) -> Edges:
    """Each distinct value gets a bin if there are enough; otherwise the bins hold about equal weight.

    A column has fewer bins if they would each hold under `min_share` of the weight.
    """
    n_rows, n_columns = X.shape
    edges = Edges(np.full((n_columns, MOST_BINS), np.inf), n_levels + 1, n_levels)
    rows = np.arange(min(n_rows, _SAMPLE_ROWS))
    if n_rows > _SAMPLE_ROWS:  # steps of the golden ratio spread evenly, and fall in with no cycle in the rows
        rows = np.sort((rows * (5**0.5 - 1) / 2 % 1 * n_rows).astype(np.int64))
        weights = weights[rows]
    step, min_weight = max(1, _BLOCK_CELLS // len(rows)), float(min_share * weights.sum())
    if not isinstance(X, np.ndarray):
        _place_edges(*_sorted_sparse(X[rows], weights), 0, max_bins, min_weight, edges)
        return edges
    uneven = weights if weights.min() < weights.max() else weights[:1]

    def find(first: int, _: int) -> None:
        block = np.empty((min(step, n_columns - first), len(rows)))
        _copy_columns(X, rows, first, block)
        _place_edges(*_sorted_block(block, uneven), first, max_bins, min_weight, edges)

    parallel_map(find, range(0, n_columns, step), n_threads)
    return edges


def _sorted_block(block: Floats2, weights: Floats) -> tuple[Floats, Floats, Ints]:
    """Columns as `_place_edges` takes them. Equal weights come as one."""
    if len(weights) > 1:
        order = np.argsort(block, axis=1)
        block, amounts = np.take_along_axis(block, order, axis=1), weights[order]
    else:
        block.sort(axis=1)
        amounts = np.full(block.shape, weights[0])
    return block.ravel(), amounts.ravel(), np.arange(0, block.size + 1, block.shape[1], dtype=np.int64)


def _sorted_sparse(X: AnyMatrix, weights: Floats) -> tuple[Floats, Floats, Ints]:
    starts, rows, values = sort_columns(X)
    zeros = np.flatnonzero(rows == ZEROS)
    amounts = np.where(rows == ZEROS, 0.0, weights[rows])
    amounts[zeros] = weights.sum() - np.add.reduceat(amounts, starts[:-1])[np.searchsorted(starts, zeros, "right") - 1]
    return values, amounts, starts


@kernel
def _copy_columns(X: Matrix, rows: Ints, first: int, block: Floats2) -> None:
    for k in range(len(block)):
        for i in range(len(rows)):
            block[k, i] = X[unsigned(rows[i]), unsigned(first + k)]


@kernel
def _place_edges(
    values: Floats, weights: Floats, starts: Ints, first: int, max_bins: int, min_weight: float, edges: Edges
) -> None:
    """From starts[k], `values` holds column first + k in order, with NaN last. Overwrites it and its weights."""
    for k in range(len(starts) - 1):
        if not edges.n_levels[first + k]:
            own_values, own_weights = values[starts[k] : starts[k + 1]], weights[starts[k] :]
            own_weights = own_weights[: _merge_equals(own_values, own_weights)]
            most = _bins_for(own_weights, max_bins, min_weight) if min_weight else max_bins
            edges.n_bins[first + k] = _cut_column(own_values, own_weights, most, edges.upper[first + k])


@inline
def _bins_for(weights: Floats, max_bins: int, min_weight: float) -> int:
    """The commonest value may need a bin, and one on each side of it."""
    total, heaviest = 0.0, 0.0
    for weight in weights:
        total, heaviest = total + weight, max(heaviest, weight)
    return min(max_bins, 3 + int((total - heaviest) / min_weight + 1e-6))


@inline
def _cut_column(values: Floats, weights: Floats, max_bins: int, upper: Floats) -> int:
    """Fill `upper` from the distinct values, and return the number of bins with the one for missing values."""
    share = _bin_weight(weights, max_bins)
    upper[0], n_edges, filled, remaining = -np.inf, 1, 0.0, share * max_bins
    for i in range(len(weights) - 1):
        filled += min(weights[i], share)
        full = (filled + weights[i + 1] * 0.5001) * (max_bins + 1 - n_edges) >= remaining
        if (full or max(weights[i], weights[i + 1]) > share or len(weights) <= max_bins) and n_edges < max_bins:
            upper[n_edges] = midpoint(values[i], values[i + 1], False)
            n_edges, filled, remaining = n_edges + 1, 0.0, remaining - filled
    return n_edges + 1


@inline
def _merge_equals(values: Floats, weights: Floats) -> int:
    count, previous, run = 0, np.nan, 0.0
    for i in range(len(values)):
        if np.isnan(values[i]):
            break
        count, run = count + (values[i] != previous), where(values[i] != previous, 0.0, run) + weights[i]
        values[unsigned(count - 1)], weights[unsigned(count - 1)], previous = values[i], run, values[i]
    return count


@inline
def _bin_weight(weights: Floats, max_bins: int) -> float:
    """The weight of a bin, given that a value heavier than that still fills only one."""
    share, n_heavy = np.inf, -1
    while len(weights) > max_bins:
        light, heavy = 0.0, 0
        for weight in weights:
            light, heavy = light + where(weight > share, 0.0, weight), heavy + (weight > share)
        if heavy <= n_heavy or heavy >= max_bins:
            break
        share, n_heavy = light / (max_bins - heavy), heavy
    return share


def bin_columns(X: AnyMatrix, edges: Edges, n_threads: int) -> Bytes2:
    """[columns, rows]"""
    by_column = np.empty(X.shape[::-1], np.uint8)
    if not isinstance(X, np.ndarray):
        cells = X.tocoo()
        by_column[:] = _bins_of(np.zeros(len(by_column)), np.arange(len(by_column)), edges)[:, None]
        by_column[cells.col, cells.row] = _bins_of(cells.data, cells.col, edges)
        return by_column
    step = max(_BLOCK_ROWS, min(-(-len(X) // n_threads), (1 << 22) // X.shape[1]))

    def run(first: int, _: int) -> None:
        _bin_rows(X, first, min(first + step, len(X)), edges, by_column, np.empty(_BLOCK_ROWS))

    parallel_map(run, range(0, len(X), step), n_threads if X.size > _BLOCK_CELLS else 1)
    return by_column


def _bins_of(values: Floats, columns: Ints, edges: Edges) -> Bytes:
    """Of scattered cells, by the same search as `_search`."""
    bins = np.zeros(len(values), np.uint8)
    for power in range(7, -1, -1):
        bins += (values > edges.upper[columns, bins + ((1 << power) - 1)]).view(np.uint8) << power
    return bins


@kernel
def _bin_rows(X: Matrix, start: int, end: int, edges: Edges, by_column: Bytes2, values: Floats) -> None:
    for first in range(start, end, _BLOCK_ROWS):
        for column in range(X.shape[1]):
            bins = by_column[column, first : min(first + _BLOCK_ROWS, end)]
            for i in range(len(bins)):
                values[i] = X[unsigned(first + i), column]
            if edges.n_levels[column]:
                for i in range(len(bins)):
                    bins[i] = int(where(values[i] >= 0, values[i] + 1, 0.0))
            else:
                _search(values, edges.upper[column], edges.n_bins[column], bins)


@inline
def _search(values: Floats, upper: Floats, n_bins: int, bins: Bytes) -> None:
    """Binary searches that take each step together, so that none waits for its own last step."""
    for i in range(len(bins)):
        bins[i] = 0
    for power in range(bit_length(n_bins - 1) - 1, -1, -1):
        ahead = upper[(1 << power) - 1 :]
        for i in range(len(bins)):
            bins[i] += (values[i] > ahead[bins[i]]) << power
