"""The training rows that a neighbour model remembers."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from inducer._jit import Floats, Floats2, Int32s, Ints
from inducer._records import record
from inducer.algorithms.soundness import are_counts, are_finite, is_array, is_csr
from inducer.estimators.base import Encoded, Training
from inducer.table import Schema, SparseRows


@record
@dataclass(frozen=True, eq=False)
class NeighborRows:
    """The training rows of positive weight, as the schema encodes them. Words and sparse columns are CSR arrays."""

    dense: Floats2
    values: Floats
    columns: Int32s  # sorted within each row
    starts: Int32s  # empty where there are no sparse columns
    targets: Floats
    weights: Floats
    positions: Ints  # among the rows given to `fit`

    @staticmethod
    def keep(data: Training) -> "NeighborRows":
        X, parts = data.X, (np.empty(0), np.empty(0, np.int32), np.empty(0, np.int32))
        if isinstance(X, SparseRows):
            rest, X = X.sparse.sorted_indices(), X.dense
            parts = rest.data, rest.indices.astype(np.int32), rest.indptr.astype(np.int32)
        are_as_given = np.count_nonzero(data.kept) == len(X)  # an ensemble may have drawn its own
        positions = np.flatnonzero(data.kept) if are_as_given else np.arange(len(X))
        return NeighborRows(np.array(X, order="C"), *parts, data.targets, data.weights, positions)

    def encoded(self, n_features: int) -> Encoded:
        if not len(self.starts):
            return self.dense
        shape = len(self.dense), n_features - self.dense.shape[1]
        return SparseRows(self.dense, sparse.csr_array((self.values, self.columns, self.starts), shape))

    @cached_property
    def derived(self) -> dict[str, Any]:
        """The index and other lookups, which are made on first use and never saved."""
        return {}

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    def is_sound(self, schema: Schema, n_classes: int) -> bool:
        count, n_sparse = len(self.targets), (schema.n_words or schema.n_features) if len(self.starts) else 0
        if not (count and is_array(self.dense, np.float64, (count, schema.n_features - n_sparse))):
            return False
        if not (are_finite(self.targets, (count,)) and are_finite(self.weights, (count,))):
            return False
        levels = self.dense[:, schema.n_levels[: self.dense.shape[1]] > 0]
        cells = not ((np.abs(self.dense) > 1e100).any() or (levels < 0).any())
        labels = not n_classes or np.isin(self.targets, np.arange(n_classes)).all()
        rest = (self.weights > 0).all() and are_counts(self.positions, count)
        return bool(cells and labels and rest and (not n_sparse or self._has_sorted_entries(n_sparse)))

    def _has_sorted_entries(self, width: int) -> bool:
        if not is_csr(self.values, self.columns, self.starts, (len(self.targets), width)):
            return False
        cells = np.repeat(np.arange(len(self.targets)), np.diff(self.starts)) * width + self.columns
        return bool((np.diff(cells) > 0).all())
