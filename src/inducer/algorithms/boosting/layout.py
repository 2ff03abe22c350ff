"""The binned table, arranged for building histograms.

Ordinary columns are stored row by row. On a long table, those of few bins are packed together as the digits of one
byte, so that one addition serves them all. Columns that mostly hold one bin store only their other cells, and get the
common bin's sums by subtraction. If those cells are too few for a leaf, the column is left out.
"""

from itertools import chain
from typing import NamedTuple

import numpy as np

from inducer._jit import Bytes2, Floats2, Ints, Uint32s, bundle, kernel
from inducer._threads import parallel_map
from inducer.algorithms.boosting.bins import MOST_BINS, Edges

DENSE_STRIDE = MOST_BINS + 4  # the extra cache line keeps neighbouring columns out of one cache set
VECTOR = 8  # bins scanned at once
_COMMON_SHARE = 0.75
_FEWEST_SPARSE = 12
_SAMPLE_ROWS = 500
_FEWEST_PACKED_ROWS = 10_000  # with fewer, unpacking each node's sums costs more than it saves


@bundle
class Layout(NamedTuple):
    by_column: Bytes2  # [columns, rows]
    by_row: Bytes2  # [rows, dense packs]
    sparse_starts: Ints  # by row, into sparse_cells; empty if every column is dense
    sparse_cells: Uint32s  # the place, among a thread's sums, of each uncommon cell's bin
    order: Ints  # the dense columns, then the sparse ones; not those left out
    packs: Ints  # where each pack starts in the order, and one more. A sparse column is a pack of its own
    common: Ints  # by column, like the rest: its most common bin
    sums_start: Ints  # where its bins begin among a thread's sums; one more entry holds their total number
    histogram_start: Ints  # the same for a histogram
    upper: Floats2
    n_bins: Ints
    n_levels: Ints


def arrange(by_column: Bytes2, edges: Edges, fewest_rows: float, n_threads: int) -> Layout:
    """A leaf holds at least `fewest_rows`."""
    n_rows, (common, dense, sparse) = by_column.shape[1], _dense_and_sparse(by_column, fewest_rows)
    packs = _pack(dense, edges.n_bins) if n_rows >= _FEWEST_PACKED_ROWS else dense[:, None].tolist()
    order = np.array([*chain(*packs), *sparse], np.int64)
    pack_starts = np.cumsum([0, *map(len, packs), *[1] * len(sparse)], dtype=np.int64)
    padded = -(-edges.n_bins // VECTOR) * VECTOR
    # A thread's sums hold the packs, then their columns once they are unpacked, then the sparse columns.
    apart = [*chain(*(pack for pack in packs if len(pack) > 1)), *sparse]
    sums_start = _starts(padded, np.array(apart, np.int64)) + DENSE_STRIDE * len(packs)
    for number, pack in enumerate(packs):
        if len(pack) == 1:
            sums_start[pack] = DENSE_STRIDE * number
    starts, cells = np.zeros(n_rows + 2 if len(sparse) else 0, np.int64), np.empty(0, np.uint32)
    rows = np.zeros((n_rows, len(packs)), np.uint8), starts, cells
    layout = Layout(by_column, *rows, order, pack_starts, common, sums_start, _starts(padded, order), *edges)
    step = max(1 << 14, -(-n_rows // n_threads))
    parallel_map(
        lambda first, _: _transpose(layout, first, min(first + step, n_rows)), range(0, n_rows, step), n_threads
    )
    if len(sparse):
        np.cumsum(starts, out=starts)
        layout = layout._replace(sparse_cells=np.empty(starts[-1], np.uint32))
        _list_uncommon_cells(layout)
    return layout


def _dense_and_sparse(by_column: Bytes2, fewest_rows: float) -> tuple[Ints, Ints, Ints]:
    """Each column's most common bin, the dense columns, and the sparse ones that might be split."""
    sample = np.sort(by_column[:, :: max(1, by_column.shape[1] // _SAMPLE_ROWS)], axis=1, kind="stable")
    common = sample[:, sample.shape[1] // 2]  # a bin with most of the rows holds the median
    is_sparse = (sample == common[:, None]).mean(axis=1) >= _COMMON_SHARE
    is_sparse &= is_sparse.sum() >= _FEWEST_SPARSE
    dense, sparse = np.flatnonzero(~is_sparse), np.flatnonzero(is_sparse)
    useful = np.array([np.count_nonzero(by_column[column] != common[column]) >= fewest_rows for column in sparse], bool)
    return common.astype(np.int64), dense, sparse[useful] if len(dense) or useful.any() else sparse[:1]


def _pack(columns: Ints, n_bins: Ints) -> list[list[int]]:
    """Sets of columns whose combinations of bins fit a byte."""
    packs: list[list[int]] = []
    size = MOST_BINS + 1
    for column in columns[np.argsort(n_bins[columns], kind="stable")].tolist():
        size *= n_bins[column]
        if size > MOST_BINS:
            packs.append([])
            size = n_bins[column]
        packs[-1].append(column)
    return packs


def _starts(sizes: Ints, order: Ints) -> Ints:
    starts = np.zeros(len(sizes) + 1, np.int64)
    starts[np.append(order, len(sizes))] = np.append(0, np.cumsum(sizes[order]))
    return starts


@kernel
def _transpose(layout: Layout, start: int, end: int) -> None:
    """Pack the dense columns of these rows, and count each one's uncommon cells into sparse_starts[row + 2]."""
    for first in range(start, end, 512):
        for pack in range(len(layout.packs) - 1):
            for column in layout.order[layout.packs[pack] : layout.packs[pack + 1]]:
                bins = layout.by_column[column, first : min(first + 512, end)]
                if pack < layout.by_row.shape[1]:
                    packed, base = layout.by_row[first:, pack], layout.n_bins[column]
                    for i in range(len(bins)):
                        packed[i] = packed[i] * base + bins[i]
                else:
                    counts, common = layout.sparse_starts[first + 2 :], layout.common[column]
                    for i in range(len(bins)):
                        counts[i] += bins[i] != common


@kernel
def _list_uncommon_cells(layout: Layout) -> None:
    """sparse_starts[row + 1] moves from where the row's cells begin to where they end."""
    ends = layout.sparse_starts[1:]
    for column in layout.order[layout.packs[layout.by_row.shape[1]] :]:
        bins, common, start = layout.by_column[column], layout.common[column], layout.sums_start[column]
        for row in range(len(bins)):
            if bins[row] != common:
                layout.sparse_cells[ends[row]] = start + bins[row]
                ends[row] += 1
