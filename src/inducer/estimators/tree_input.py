"""What the learners that grow trees read: the encoded table, or a user's sparse matrix as a CSR array."""

from typing import Any

import numpy as np

from inducer.algorithms.tree.sparse import AnyMatrix
from inducer.errors import InputError
from inducer.estimators.base import Estimator, Training
from inducer.table import SparseRows, Table
from inducer.table.sparse import is_sparse

_MOST_CELLS, _MOST_COLUMNS = 2_000_000_000, 250_000
_FEW_CELLS = 1 << 14


class TreeLearner(Estimator):
    """It takes sparse matrices, but like a dense learner only the commonest words of a text."""

    @property
    def _takes_sparse_matrices(self) -> bool:
        return True

    @property
    def _grows_trees(self) -> bool:
        """An ensemble may have other members."""
        return True

    def _training(self, table: Table | SparseRows, y: Any, sample_weight: Any) -> Training:
        if isinstance(table, SparseRows) and self._grows_trees:
            _check_size(*table.shape, type(self).__name__)
        return super()._training(table, y, sample_weight)

    def _encode(self, X: Any) -> AnyMatrix:
        if type(X) is np.ndarray and "schema_" in self.__dict__:
            return self.schema_.encode(X, type(self).__name__)
        if not ((type(X) is SparseRows or is_sparse(X)) and self._takes_sparse_matrices):
            return Estimator._encode(self, X)
        self._require_fitted()
        rows = self.schema_.encode_sparse(X, type(self).__name__)
        if isinstance(rows, np.ndarray):
            return rows
        n_rows, n_columns = rows.shape
        is_small = n_rows == 1 or n_rows * n_columns <= max(_FEW_CELLS, 2 * rows.sparse.nnz)
        if self.schema_.n_words or (is_small and self._grows_trees):
            return rows.toarray()
        return rows.sparse if self._grows_trees else rows.sparse.copy()  # another library may sort it in place


def _check_size(n_rows: int, n_columns: int, owner: str) -> None:
    if n_rows * n_columns > _MOST_CELLS or n_columns > _MOST_COLUMNS:
        raise InputError(
            f"This sparse matrix has {n_rows:,} rows of {n_columns:,} columns. {owner} keeps a byte for each cell, and "
            f"takes {_MOST_CELLS:,} cells in up to {_MOST_COLUMNS:,} columns. Keep fewer columns, as with a "
            "vectoriser's min_df or max_features, or use a linear model."
        )
