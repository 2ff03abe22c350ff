"""Sparse matrices for trees. Only their codes or bins are ever held for every cell, never their values."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from inducer._jit import Floats, Ints, Matrix

AnyMatrix = Any  # a Matrix, or a SciPy CSR array of finite numbers
ZEROS = -1
_BLOCK_CELLS = 1 << 20


class SortedColumns(NamedTuple):
    """Each column's cells in rising order. One entry, whose row is ZEROS, stands for all its zeros, if it has any."""

    starts: Ints  # by column, and one more
    rows: Ints
    values: Floats


def sort_columns(X: AnyMatrix) -> SortedColumns:
    cells, (n_rows, n_columns) = X.tocoo(), X.shape
    stored = cells.data != 0
    counts = np.bincount(cells.col[stored], minlength=n_columns)
    with_zeros = np.flatnonzero(counts < n_rows)
    rows = np.append(cells.row[stored], np.full(len(with_zeros), ZEROS, np.int64))
    values = np.append(cells.data[stored], np.zeros(len(with_zeros)))
    order = np.lexsort((values, np.append(cells.col[stored], with_zeros)))
    counts[with_zeros] += 1
    return SortedColumns(np.append(0, np.cumsum(counts)).astype(np.int64), rows[order], values[order])


def dense_blocks(X: AnyMatrix, first: int, last: int) -> Iterator[tuple[int, Matrix]]:
    """Rows first to last - 1 as dense blocks, each with the number of its first row. A block lasts until the next."""
    if isinstance(X, np.ndarray):
        yield first, X[first:last]
        return
    last = min(last, X.shape[0])
    room = np.zeros((min(max(1, _BLOCK_CELLS // X.shape[1]), last - first), X.shape[1]))
    for start in range(first, last, len(room)):
        starts = X.indptr[start : min(start + len(room), last) + 1]
        own = slice(starts[0], starts[-1])
        cells = np.repeat(np.arange(len(starts) - 1), np.diff(starts)), X.indices[own]
        room[cells] = X.data[own]
        yield start, room[: len(starts) - 1]
        room[cells] = 0  # far less work than clearing it all
