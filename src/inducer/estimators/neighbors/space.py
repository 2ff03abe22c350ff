"""How a neighbour model measures the distances between rows."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from inducer._jit import Floats
from inducer._records import record
from inducer.algorithms.compressed import as_array
from inducer.algorithms.neighbors import metric as metrics
from inducer.algorithms.soundness import are_finite
from inducer.errors import InputError
from inducer.estimators.base import Encoded, Training
from inducer.estimators.design import Design
from inducer.table import Schema, SparseRows
from inducer.table.wording import quoted

POWERS = {"euclidean": 2.0, "l2": 2.0, "manhattan": 1.0, "cityblock": 1.0, "l1": 1.0, "chebyshev": math.inf}
METRICS = {*POWERS, "minkowski", "cosine", "hamming", "gower"}
_BY_FEATURE = ("hamming", "gower")  # these compare categories and gaps as they are, without a design matrix
_MOST_DENSE_COLUMNS, _MOST_DENSE_CELLS = 1000, 1 << 26
_GAP = -1e101  # beyond any training value, so that for Hamming's distance a gap equals only a gap
_HEAVIEST = 1e30


@record
@dataclass(frozen=True, eq=False)
class NeighborSpace:
    """The columns are the design's, or for Hamming and Gower the schema's features.

    A column contributes weight * (|difference| / unit) ** power. A unit of 0 asks only whether the values differ.
    """

    name: str  # minkowski, cosine, hamming, gower or function
    power: float
    weights: Floats
    units: Floats
    design: Design
    sparse: bool

    @staticmethod
    def learn(
        data: Training, schema: Schema, design: Design, name: str, power: float, weights: Floats
    ) -> "NeighborSpace":
        """`weights` are for the user's columns."""
        X, weights = data.X, weights[schema.sources]
        if name not in _BY_FEATURE:
            small = design.width <= _MOST_DENSE_COLUMNS and len(X) * design.width <= _MOST_DENSE_CELLS
            is_sparse = isinstance(X, SparseRows) or (design.sparse and not small)
            return NeighborSpace(name, power, weights[design.feature], design.scale, design, is_sparse)
        if schema.n_words and len(X) * schema.n_features > _MOST_DENSE_CELLS:
            raise InputError(f"metric={name!r} cannot hold this many words. Use 'cosine', or leave the text out.")
        weights /= np.bincount(schema.sources)[schema.sources]  # a date's parts, or a text's words, are one column
        units = _ranges(X) * (schema.n_levels == 0) if name == "gower" else np.zeros(schema.n_features)
        return NeighborSpace(name, 1.0, weights, units, design, isinstance(X, SparseRows) and not schema.n_words)

    @property
    def title(self) -> str:
        if self.name != "minkowski":
            return self.name
        return {1: "manhattan", 2: "euclidean", math.inf: "chebyshev"}.get(self.power, f"minkowski, p = {self.power:g}")

    @property
    def features(self) -> Any:
        """The schema's feature behind each column."""
        return np.arange(len(self.units)) if self.name in _BY_FEATURE else self.design.feature

    @property
    def factors(self) -> Floats:
        return self.weights ** (1 / self.power if self.power < math.inf else 1) / self.units

    def metric(self) -> metrics.Metric:
        if self.name in _BY_FEATURE:
            factors = np.divide(1, self.units, out=np.zeros(len(self.units)), where=self.units > 0)
            return metrics.mixed(self.weights / self.weights.sum(), factors)
        if self.name == "cosine":
            return metrics.cosine(len(self.units) + 1)
        return metrics.minkowski(self.power, self.factors)

    def place(self, X: Encoded, n_threads: int) -> Any:
        """Encoded rows as the index takes them: a C array, or CSR with sorted columns."""
        if self.name == "function":
            return self._stored(self.design.standardise(X, n_threads=n_threads))
        if self.name not in _BY_FEATURE:
            rows = self._stored(self.design.expand(X, n_threads))
            return _directions(rows, self.factors) if self.name == "cosine" else rows
        if isinstance(X, SparseRows):
            return self._stored(X.sparse if self.sparse else X.toarray())
        if self.name == "gower" and self.sparse and np.isnan(X).any():
            raise InputError(
                "A Gower model that learned from a sparse matrix cannot take gaps. Fit it on a dense table."
            )
        return self._stored(X)

    def _stored(self, rows: Any) -> Any:
        if self.sparse and not isinstance(rows, np.ndarray):
            return rows if rows.has_sorted_indices else rows.sorted_indices()
        rows = np.ascontiguousarray(as_array(rows))
        if self.name == "hamming":
            rows = np.where(np.isnan(rows), _GAP, rows)
        return sparse.csr_array(rows) if self.sparse else rows

    def is_sound(self, schema: Schema) -> bool:
        if not (isinstance(self.design, Design) and self.design.is_sound(schema) and type(self.sparse) is bool):
            return False
        if self.name not in ("minkowski", "cosine", *_BY_FEATURE) or not (type(self.power) is float and self.power > 0):
            return False
        shape = (schema.n_features if self.name in _BY_FEATURE else self.design.width,)
        if not (are_finite(self.weights, shape) and are_finite(self.units, shape)):
            return False
        units = self.units >= 0 if self.name in _BY_FEATURE else self.units > 0
        return bool(units.all() and ((self.weights >= 0) & (self.weights <= _HEAVIEST)).all() and self.weights.any())


def weights_of_columns(given: Any, schema: Schema) -> Floats:
    """From None, a weight for each column in order, or weights by name, where the other columns have 1."""
    if given is None:
        return np.ones(len(schema.columns))
    if isinstance(given, Mapping):
        names = [column.name for column in schema.columns]
        if unknown := [name for name in given if name not in names]:
            raise InputError(f"column_weights names {quoted(str(unknown[0]))}, which is not among the columns.")
        given = [given.get(name, 1) for name in names]
    try:
        weights = np.array(given, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"column_weights must be numbers ({error}).") from None
    if weights.shape != (len(schema.columns),):
        raise InputError(f"column_weights has shape {weights.shape}, but there are {len(schema.columns):,} columns.")
    if not (weights.min() >= 0 and weights.max() <= _HEAVIEST and weights[schema.sources].any()):
        raise InputError(f"column_weights must lie between 0 and {_HEAVIEST:g}, and not all be 0.")
    return weights


def _ranges(X: Encoded) -> Floats:
    if isinstance(X, SparseRows):
        spans = X.sparse.max(axis=0).toarray() - X.sparse.min(axis=0).toarray()
        return np.concatenate([_ranges(X.dense), spans.ravel()])
    return np.nan_to_num(np.fmax.reduce(X) - np.fmin.reduce(X))


def _directions(rows: Any, factors: Floats) -> Any:
    """Scaled rows of length 1. A row of zeros points along one extra column, at right angles to all the others."""
    if not isinstance(rows, np.ndarray):
        values = np.clip(rows.data, -1e100, 1e100) * factors[rows.indices]
        owners = np.repeat(np.arange(rows.shape[0]), np.diff(rows.indptr))
        with np.errstate(over="ignore"):
            lengths = np.sqrt(np.bincount(owners, values * values, rows.shape[0]))
        unit = sparse.csr_array((values / np.where(lengths, lengths, 1)[owners], rows.indices, rows.indptr), rows.shape)
        return sparse.hstack([unit, sparse.csr_array((lengths == 0)[:, None], dtype=np.float64)], "csr")
    out = np.zeros((len(rows), rows.shape[1] + 1))
    np.multiply(np.clip(rows, -1e100, 1e100, out=out[:, :-1]), factors, out=out[:, :-1])
    lengths = np.sqrt(np.einsum("ij,ij->i", out, out))
    out[:, -1] = lengths == 0
    out /= (lengths + out[:, -1])[:, None]
    return out
