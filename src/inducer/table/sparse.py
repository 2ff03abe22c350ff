"""Encoded rows that are mostly zeros: the words of a text, or a user's sparse matrix."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import accumulate
from typing import Any

import numpy as np

from inducer.errors import InputError
from inducer.table.convert import check_shape


@dataclass(eq=False, slots=True)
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


def csr_of(values: np.ndarray, columns: np.ndarray, starts: np.ndarray, width: int) -> Any:
    """A CSR array from sound parts. For one row, SciPy's checks of them would take longer than the prediction."""
    if len(starts) == 2:
        blank = _blank_row(width)
        row = object.__new__(type(blank))
        row.__dict__ = dict(vars(blank), data=values, indices=columns, indptr=starts)
        return row
    from scipy.sparse import csr_array

    return csr_array((values, columns, starts), (len(starts) - 1, width))


def side_by_side(blocks: Sequence[Any]) -> Any:
    """CSR arrays with the same rows, as one."""
    if len(blocks) == 1:
        return blocks[0]
    if len(blocks[0].indptr) > 2:
        from scipy.sparse import hstack

        return hstack(blocks, "csr")
    firsts = list(accumulate((block.shape[1] for block in blocks), initial=0))
    columns = np.concatenate([block.indices + first for block, first in zip(blocks, firsts, strict=False)])
    values = np.concatenate([block.data for block in blocks])
    return csr_of(values, columns, np.array((0, len(values)), np.int32), firsts[-1])


@lru_cache(maxsize=64)
def _blank_row(width: int) -> Any:
    from scipy.sparse import csr_array

    return csr_array((1, width))


def sparse_rows(X: Any) -> SparseRows:
    """From any SciPy sparse matrix, which is checked, never changed, and copied only where its types differ."""
    n_rows, width = _checked_shape(X)
    rows, checks = X if X.format == "csr" else X.tocsr(), _checks()
    if not 0 <= (n_entries := int(rows.indptr[-1])) < 2**31:
        raise InputError("A sparse matrix may have 2 billion entries. Use a smaller one.")
    values = np.ascontiguousarray(rows.data[:n_entries], np.float64)
    columns, starts = (
        np.ascontiguousarray(rows.indices[:n_entries], np.int32),
        np.ascontiguousarray(rows.indptr, np.int32),
    )
    state = checks.inspect_rows(values, columns, starts, n_rows, width)
    if state == checks.DAMAGED:
        raise InputError("The sparse matrix is damaged: its indices point outside it.")
    if state == checks.NOT_FINITE:
        raise InputError("The sparse matrix contains NaN or infinity. Gaps need a dense table.")
    matrix = csr_of(values, columns, starts, width)
    # Text vectorisers leave their columns unsorted, and sorting them would take longer than most fits.
    if state == checks.UNSORTED and checks.repeats_a_column(columns, starts, np.zeros(width, np.int32)):
        matrix = matrix.copy()
        matrix.sum_duplicates()
    return SparseRows(np.empty((n_rows, 0)), matrix)


def _checked_shape(X: Any) -> tuple[int, int]:
    if len(shape := X.shape) != 2:
        raise InputError(f"Expected a 2D array, got {X.ndim}D array instead. Reshape your data.")
    check_shape(shape)
    if X.dtype.kind == "c":
        raise InputError("Complex data not supported. Give the real and imaginary parts as two columns.")
    if shape[0] >= 2**31 or shape[1] >= 2**31:
        raise InputError("A sparse matrix may have 2 billion rows or columns. Use a smaller one.")
    return shape


@cache
def _checks() -> Any:
    """Reading a table must not import Numba."""
    from inducer.algorithms import sparse_checks

    return sparse_checks
