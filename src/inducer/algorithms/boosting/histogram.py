"""Summing a node's rows by bin, and turning those sums into cumulative histograms."""

import numpy as np

from inducer._jit import Bytes2, Int32s, Uint32s, inline, subroutine, unsigned
from inducer._simd import Int32s4, convert, every, interleave, join, lane, load, prefetch, splat, store, where
from inducer.algorithms.boosting.layout import DENSE_STRIDE, VECTOR, Layout
from inducer.algorithms.boosting.workspace import BLOCK_ROWS, Problem, Workspace
from inducer.algorithms.casts import signed

_ROUNDER = 1.5 * 2.0**52
_EXACT_WEIGHT = 1 << 22
_COLUMNS_AT_ONCE = 6
_PLACES = np.arange(VECTOR, dtype=np.int32)


@subroutine
def sum_rows(
    layout: Layout, problem: Problem, work: Workspace, worker: int, rows: Uint32s, first: int, last: int
) -> None:
    """Add rows to the worker's totals, and to its sums for packs `first` to `last` - 1."""
    sums, block, n_dense = work.sums[worker], work.blocks[worker], layout.by_row.shape[1]
    sparse_start, sparse_end = _sums_start(layout, max(first, n_dense)), _sums_start(layout, max(last, n_dense))
    first, last = min(first, n_dense), min(last, n_dense)
    passes = (last - first + _COLUMNS_AT_ONCE - 1) // _COLUMNS_AT_ONCE
    for start in range(0, len(rows), BLOCK_ROWS):
        some = rows[start : start + BLOCK_ROWS]
        coming = rows[min(start + BLOCK_ROWS, len(rows) - len(some)) :]
        totals = _round_derivatives(problem, work, some, block)
        store(work.totals[worker], 0, load(work.totals[worker], 0, 4) + totals)
        # A few columns at a time, so that their sums stay in the first-level cache.
        for done in range(passes):
            low, high = first + (last - first) * done // passes, first + (last - first) * (done + 1) // passes
            # Meanwhile each pass fetches one thing that the next block needs: its derivatives or a line of its bins.
            wanted = layout.by_row if done else work.pair_bytes
            offset = min(first + 32 * (done - 1), last - 1) if done else 0
            _add_dense(layout, some, block, low, high - low, sums[4 * DENSE_STRIDE * low :], coming, wanted, offset)
        if sparse_start < sparse_end:
            _add_sparse(layout, some, block, sums, sparse_start, sparse_end)


@inline
def _sums_start(layout: Layout, pack: int) -> int:
    position = layout.packs[pack]
    return layout.sums_start[layout.order[position] if position < len(layout.order) else -1]


@inline
def _round_derivatives(problem: Problem, work: Workspace, rows: Uint32s, block: Int32s) -> Int32s4:
    state, totals = work.state[0], splat(np.int32(0), 4)
    scales, count = interleave(splat(state["g_scale"], 1), splat(state["h_scale"], 1)), splat(state["c_scale"], 2)
    # Rounding before weighting makes a weight of 3 add exactly what three rows would.
    rounder = _ROUNDER if problem.total_weight <= _EXACT_WEIGHT else 0.0
    for i in range(len(rows)):
        amounts = join(load(work.pairs, 2 * np.int64(rows[i]), 2) * scales, count)
        if problem.weighted:
            amounts = (amounts + rounder - rounder) * problem.weights[rows[i]]
        rounded = convert(amounts + _ROUNDER - _ROUNDER, np.int32)
        store(block, 4 * i, rounded)
        totals = totals + rounded
    return totals


@inline
def _add(sums: Int32s, at: int, amounts: Int32s4) -> None:
    store(sums, 4 * at, load(sums, 4 * at, 4) + amounts)


@subroutine
def _add_dense(
    layout: Layout,
    rows: Uint32s,
    block: Int32s,
    first: int,
    count: int,
    sums: Int32s,
    coming: Uint32s,
    wanted: Bytes2,
    offset: int,
) -> None:
    by_row = layout.by_row
    for i in range(len(rows)):
        prefetch(wanted, coming[i] * wanted.shape[1] + offset)
        amounts, row = load(block, 4 * i, 4), rows[i]
        _add(sums, by_row[row, unsigned(first)], amounts)
        if count > 1:
            _add(sums, by_row[row, unsigned(first + 1)] + DENSE_STRIDE, amounts)
            if count > 2:
                _add(sums, by_row[row, unsigned(first + 2)] + 2 * DENSE_STRIDE, amounts)
                if count > 3:
                    _add(sums, by_row[row, unsigned(first + 3)] + 3 * DENSE_STRIDE, amounts)
                    if count > 4:
                        _add(sums, by_row[row, unsigned(first + 4)] + 4 * DENSE_STRIDE, amounts)
                        if count > 5:
                            _add(sums, by_row[row, unsigned(first + 5)] + 5 * DENSE_STRIDE, amounts)


@inline
def _add_sparse(layout: Layout, rows: Uint32s, block: Int32s, sums: Int32s, low: int, high: int) -> None:
    """For the bins from `low` to `high` - 1. A row's cells are in rising order."""
    starts, cells = layout.sparse_starts, layout.sparse_cells
    for i in range(len(rows)):
        prefetch(cells, starts[rows[unsigned(min(i + 4, len(rows) - 1))]])
        amounts, at, end = load(block, 4 * i, 4), starts[rows[i]], starts[rows[i] + 1]
        while at < end and cells[unsigned(at)] < low:
            at += 1
        while at < end and cells[unsigned(end - 1)] >= high:
            end -= 1
        for cell in range(at, end):
            _add(sums, cells[unsigned(cell)], amounts)


@inline
def collect(work: Workspace, worker: int, start: int, n_bins: int) -> None:
    """Move the other threads' sums for these bins, a multiple of four, to the worker's."""
    sums, zeros = work.sums[worker, 4 * start : 4 * (start + n_bins)], splat(np.int32(0), 16)
    for other in range(len(work.sums)):
        if other != worker:
            theirs = work.sums[other, 4 * start :]
            for at in range(0, len(sums), 16):
                store(sums, at, load(sums, at, 16) + load(theirs, at, 16))
                store(theirs, at, zeros)


@inline
def unpack(layout: Layout, sums: Int32s, pack: int) -> None:
    """Move a pack's sums to its columns. Each in turn is the last digit, which is then summed away."""
    packed, size = sums[4 * DENSE_STRIDE * pack :], 1
    columns, zeros = layout.order[layout.packs[pack] : layout.packs[pack + 1]], splat(np.int32(0), 4)
    for column in columns:
        size *= layout.n_bins[column]
    for place in range(len(columns) - 1, -1, -1):
        own, base = sums[4 * layout.sums_start[columns[place]] :], layout.n_bins[columns[place]]
        size //= base
        for rest in range(size):
            merged = zeros
            for digit in range(base):
                amounts = load(packed, 4 * (rest * base + digit), 4)
                store(packed, 4 * (rest * base + digit), zeros)
                _add(own, digit, amounts)
                merged = merged + amounts
            store(packed, 4 * rest, merged)
    store(packed, 0, zeros)


@subroutine
def cumulate(layout: Layout, work: Workspace, worker: int, column: int, node: int, histogram: Int32s) -> None:
    """Move the worker's sums for a column into histogram[bins / 8, (g, h, c), 8] as running totals."""
    start, n_bins = 4 * layout.sums_start[column], len(histogram) // 3
    sums, zeros = work.sums[worker, start : start + 4 * n_bins], splat(np.int32(0), 16)
    running, running_totals = splat(np.int32(0), 4), work.blocks[worker]
    for at in range(0, len(sums), 16):
        first = running + load(sums, at, 4)
        second = first + load(sums, at + 4, 4)
        third = second + load(sums, at + 8, 4)
        running = third + load(sums, at + 12, 4)
        store(running_totals, at, join(join(first, second), join(third, running)))
        store(sums, at, zeros)
    span = work.spans[node]
    # What the sums lack belongs to the common bin, which a sparse column leaves out.
    g, h, c = span["g"] - lane(running, 0), span["h"] - lane(running, 1), span["c"] - lane(running, 2)
    places = load(_PLACES, 0, 8) - layout.common[column]
    for first_bin in range(0, n_bins, VECTOR):
        bins = load(running_totals, 4 * first_bin, 32)
        late = where(places >= -first_bin, splat(np.int32(-1), 8), splat(np.int32(0), 8))
        store(histogram, 3 * first_bin, every(bins, 0, 4) + (late & g))
        store(histogram, 3 * first_bin + VECTOR, every(bins, 1, 4) + (late & h))
        store(histogram, 3 * first_bin + 2 * VECTOR, every(bins, 2, 4) + (late & c))


@inline
def subtract(histogram: Int32s, part: Int32s) -> None:
    for at in range(0, len(histogram), VECTOR):
        store(histogram, at, load(histogram, at, 8) - load(part, at, 8))


@inline
def sums_through(histogram: Int32s, last: int) -> tuple[int, int, int]:
    """The (g, h, c) of bins 0 to `last`."""
    at = unsigned(3 * (last & -VECTOR) + (last & (VECTOR - 1)))
    return signed(histogram[at]), signed(histogram[at + unsigned(VECTOR)]), signed(histogram[at + unsigned(2 * VECTOR)])
