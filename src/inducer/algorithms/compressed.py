"""Sparse matrices inside kernels: one row or column against a dense vector."""

from typing import Any, NamedTuple

import numpy as np

from inducer._jit import ConstFloats, ConstInt32s, Floats, Int32s, bundle, inline, kernel, unsigned

_FILLED_FROM = 0.25  # the share of a column's cells at which a pass over all is quicker than picking them out


@bundle
class Compressed(NamedTuple):
    """The arrays of a CSR or CSC matrix. A *line* is a row of the first, or a column of the second."""

    values: ConstFloats
    indices: ConstInt32s
    starts: ConstInt32s

    @staticmethod
    def of(matrix: Any) -> "Compressed":
        return Compressed(matrix.data, np.asarray(matrix.indices, np.int32), np.asarray(matrix.indptr, np.int32))


NO_LINES = Compressed(np.empty(0), np.empty(0, np.int32), np.empty(0, np.int32))


def as_array(matrix: Any) -> Any:
    return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()


def by_column(rows: Any) -> Compressed:
    """The columns of a CSR matrix. Those that many rows have, such as numbers beside words, get their zeros too."""
    n_rows, width = rows.shape
    counts = np.bincount(rows.indices, minlength=width)
    if rows.nnz < 2**31 * _FILLED_FROM:
        counts[counts >= _FILLED_FROM * n_rows] = n_rows
    starts = np.zeros(width + 1, np.int32)
    np.cumsum(counts, out=starts[1:])
    values, indices = np.zeros(starts[-1]), np.empty(starts[-1], np.int32)
    _transpose(Compressed.of(rows), starts, starts.copy(), values, indices)
    return Compressed(values, indices, starts)


@kernel
def _transpose(rows: Compressed, starts: ConstInt32s, ends: Int32s, values: Floats, indices: Int32s) -> None:
    """Fill in the columns' values, which begin as zeros, and their indices. `ends` begins as a copy of `starts`."""
    n_rows = len(rows.starts) - 1
    for column in range(len(starts) - 1):
        for row in range(n_rows if starts[column + 1] - starts[column] == n_rows else 0):
            indices[starts[column] + row] = row
    for row in range(n_rows):
        for entry in range(rows.starts[row], rows.starts[row + 1]):
            column = rows.indices[entry]
            at = starts[column] + row if starts[column + 1] - starts[column] == n_rows else ends[column]
            values[at], indices[at], ends[column] = rows.values[entry], row, at + 1


@inline
def dot_line(matrix: Compressed, line: int, vector: ConstFloats) -> float:
    """matrix[line] @ vector. Two sums halve the wait for each addition."""
    values, indices = matrix.values, matrix.indices
    first, last = matrix.starts[unsigned(line)], matrix.starts[unsigned(line + 1)]
    even = odd = 0.0
    for entry in range(first, last - 1, 2):
        even += values[unsigned(entry)] * vector[unsigned(indices[unsigned(entry)])]
        odd += values[unsigned(entry + 1)] * vector[unsigned(indices[unsigned(entry + 1)])]
    if (last - first) & 1:
        even += values[unsigned(last - 1)] * vector[unsigned(indices[unsigned(last - 1)])]
    return even + odd


@inline
def add_line(matrix: Compressed, line: int, factor: float, vector: Floats) -> None:
    """vector += factor * matrix[line]"""
    for entry in range(matrix.starts[unsigned(line)], matrix.starts[unsigned(line + 1)]):
        vector[unsigned(matrix.indices[unsigned(entry)])] += factor * matrix.values[unsigned(entry)]


@inline
def add_column(columns: Compressed, column: int, factor: float, vector: Floats) -> None:
    """`add_line` for the result of `by_column`, whose full columns are added as vectors."""
    values = columns.values[columns.starts[column] : columns.starts[column + 1]]
    if len(values) == len(vector):
        for row in range(len(vector)):
            vector[row] += factor * values[row]
    else:
        add_line(columns, column, factor, vector)
