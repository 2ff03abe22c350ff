"""The binned table, arranged for building histograms.

Ordinary columns are stored row by row. Columns that mostly hold one bin store only their other cells, and get the
common bin's sums by subtraction. If those cells are too few for a leaf, the column is left out.
"""

from typing import NamedTuple

import numpy as np

from inducer._jit import Bytes2, Floats2, Ints, Uint32s, bundle, kernel, unsigned
from inducer._threads import parallel_map
from inducer.algorithms.boosting.bins import MOST_BINS, Edges

DENSE_STRIDE = MOST_BINS + 4  # the extra cache line keeps neighbouring columns out of one cache set
VECTOR = 8  # bins scanned at once
_COMMON_SHARE = 0.75
_FEWEST_SPARSE = 12
_SAMPLE_ROWS = 500


@bundle
class Layout(NamedTuple):
    by_column: Bytes2  # [columns, rows]
    by_row: Bytes2  # [rows, dense columns]
    sparse_starts: Ints  # by row, into sparse_cells; empty if every column is dense
    sparse_cells: Uint32s  # the place, among a thread's sums, of each uncommon cell's bin
    order: Ints  # the dense columns, then the sparse ones; not those left out
    common: Ints  # by column, like the rest: its most common bin
    sums_start: Ints  # where its bins begin among a thread's sums; one more entry holds their total number
    histogram_start: Ints  # the same for a histogram
    upper: Floats2
    n_bins: Ints
    n_levels: Ints


def arrange(by_column: Bytes2, edges: Edges, fewest_rows: float, n_threads: int) -> Layout:
    """A leaf holds at least `fewest_rows`."""
    n_columns, n_rows = by_column.shape
    sample = np.sort(by_column[:, :: max(1, n_rows // _SAMPLE_ROWS)], axis=1, kind="stable")
    common = sample[:, sample.shape[1] // 2].astype(np.int64)  # a bin with most of the rows holds the median
    sparse = (sample == common[:, None]).mean(axis=1) >= _COMMON_SHARE
    sparse &= sparse.sum() >= _FEWEST_SPARSE
    order, n_dense = np.argsort(sparse, kind="stable"), n_columns - int(sparse.sum())
    idle = [np.count_nonzero(by_column[column] != int(common[column])) < fewest_rows for column in order[n_dense:]]
    if n_dense or not all(idle):
        order = np.delete(order, n_dense + np.flatnonzero(idle))
    padded = -(-edges.n_bins // VECTOR) * VECTOR
    by_row = np.empty((n_rows, n_dense), np.uint8)
    starts, cells = np.zeros((n_rows + 2) * sparse.any(), np.int64), np.empty(0, np.uint32)
    sums_start, histogram_start = _starts(np.where(sparse, padded, DENSE_STRIDE), order), _starts(padded, order)
    layout = Layout(by_column, by_row, starts, cells, order, common, sums_start, histogram_start, *edges)
    step = max(1 << 14, -(-n_rows // n_threads))
    parallel_map(
        lambda first, _: _transpose(layout, first, min(first + step, n_rows)), range(0, n_rows, step), n_threads
    )
    if sparse.any():
        np.cumsum(starts, out=starts)
        layout = layout._replace(sparse_cells=np.empty(starts[-1], np.uint32))
        _list_uncommon_cells(layout)
    return layout


def _starts(sizes: Ints, order: Ints) -> Ints:
    starts = np.zeros(len(sizes) + 1, np.int64)
    starts[np.append(order, len(sizes))] = np.append(0, np.cumsum(sizes[order]))
    return starts


@kernel
def _transpose(layout: Layout, start: int, end: int) -> None:
    """Copy the dense columns of these rows, and count each one's uncommon cells into sparse_starts[row + 2]."""
    for first in range(start, end, 512):
        for position in range(len(layout.order)):
            column = layout.order[position]
            bins = layout.by_column[column, first : min(first + 512, end)]
            if position < layout.by_row.shape[1]:
                for i in range(len(bins)):
                    layout.by_row[unsigned(first + i), position] = bins[i]
            else:
                counts, common = layout.sparse_starts[first + 2 :], layout.common[column]
                for i in range(len(bins)):
                    counts[i] += bins[i] != common


@kernel
def _list_uncommon_cells(layout: Layout) -> None:
    """sparse_starts[row + 1] moves from where the row's cells begin to where they end."""
    ends = layout.sparse_starts[1:]
    for column in layout.order[layout.by_row.shape[1] :]:
        bins, common, start = layout.by_column[column], layout.common[column], layout.sums_start[column]
        for row in range(len(bins)):
            if bins[row] != common:
                layout.sparse_cells[ends[row]] = start + bins[row]
                ends[row] += 1
