"""Encoded rows that are mostly zeros: the words of a text, or a user's sparse matrix."""

import sys
from dataclasses import dataclass
from typing import Any

import numpy as np

from inducer.errors import InputError
from inducer.table.convert import check_shape


@dataclass(frozen=True, eq=False)
class SparseRows:
    """A schema's features in two blocks side by side, either of which may have no columns."""

    dense: np.ndarray  # as `Schema.encode` gives them
    sparse: Any  # a float64 CSR array with 32-bit indices and no gaps; a row's columns are distinct, in any order

    def __len__(self) -> int:
        return len(self.dense)

    def __getitem__(self, rows: Any) -> "SparseRows":
        return SparseRows(self.dense[rows], self.sparse[rows])

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), self.dense.shape[1] + self.sparse.shape[1]

    def toarray(self) -> np.ndarray:
        return np.hstack([self.dense, self.sparse.toarray()]) if self.dense.shape[1] else self.sparse.toarray()


def is_sparse(X: Any) -> bool:
    sparse = sys.modules.get("scipy.sparse")
    return sparse is not None and sparse.issparse(X)


def sparse_rows(X: Any) -> SparseRows:
    """From any SciPy sparse matrix, which is checked, never changed, and copied only where its types differ."""
    from scipy.sparse import csr_array

    if X.ndim != 2:
        raise InputError(f"Expected a 2D array, got {X.ndim}D array instead. Reshape your data.")
    check_shape(X.shape)
    if X.dtype.kind == "c":
        raise InputError("Complex data not supported. Give the real and imaginary parts as two columns.")
    if max(X.nnz, *X.shape) >= 2**31:
        raise InputError("A sparse matrix may have 2 billion rows, columns or entries. Use a smaller one.")
    rows = X.tocsr()
    values = np.ascontiguousarray(rows.data[: rows.nnz], np.float64)
    columns, starts = (np.ascontiguousarray(part, np.int32) for part in (rows.indices[: rows.nnz], rows.indptr))
    if (len(columns) and columns.view(np.uint32).max() >= X.shape[1]) or (starts[1:] < starts[:-1]).any():
        raise InputError("The sparse matrix is damaged: its indices point outside it.")
    if not np.isfinite(values).all():
        raise InputError("The sparse matrix contains NaN or infinity. Gaps need a dense table.")
    matrix = csr_array((values, columns, starts), X.shape)
    if not (rows.has_canonical_format or _has_distinct_columns(matrix)):
        matrix = matrix.copy()
        matrix.sum_duplicates()
    return SparseRows(np.empty((X.shape[0], 0)), matrix)


def _has_distinct_columns(matrix: Any) -> bool:
    """Text vectorisers leave their columns unsorted, and sorting them would take longer than most fits."""
    from inducer.algorithms.expansion import repeats_a_column

    return not repeats_a_column(matrix.indices, matrix.indptr, np.full(matrix.shape[1], -1, np.int32))
