"""The design matrix: encoded rows as plain numbers, for the learners that need them."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from inducer._jit import Floats, Floats2, Int32s, Ints, Matrix
from inducer._records import record
from inducer._threads import parallel_map
from inducer.algorithms.expansion import Placement, add_sparse_scores, expand_dense, expand_sparse, score_dense
from inducer.algorithms.layout import (
    GAP,
    LARGEST,
    LEFT_OUT,
    NUMBER,
    SMALLEST,
    first_extreme,
    list_columns,
    place_features,
    weigh_levels,
)
from inducer.algorithms.moments import Moments, column_moments, sparse_moments
from inducer.algorithms.soundness import is_array
from inducer.errors import InputError
from inducer.estimators.base import Encoded, Training
from inducer.table import Schema, SparseRows, Table
from inducer.table.sparse import csr_of, side_by_side
from inducer.table.wording import quoted

_MOST_DENSE_INDICATORS = 256
_MOST_DENSE_LEVELS = 128  # of one category, for a learner that cannot take a sparse design
_LIMITS = {np.float32: 1e15, np.float64: 1e150}  # of a value at prediction, for the same reason
_CELLS_PER_TASK = 1 << 16
_FEW_CELLS = 1024  # one kernel call is then quicker than BLAS and its checks


@record
@dataclass(frozen=True, eq=False)
class Design:
    """A column for each number and each level, and one that flags the gaps of a feature that had any in training.

    A gap in a number is filled with its mean. A gap or an unseen level in a category sets none of its indicators.
    Every array has an item for each column, and columns follow the schema's features in order.
    """

    feature: Int32s
    level: Int32s  # or NUMBER or GAP
    mean: Floats  # weighted, over the training rows
    spread: Floats  # their standard deviation, 0 if constant; of a number, over the rows that have one
    centre: Floats  # what `standardise` subtracts: the mean of a number, unless that would fill a sparse column
    scale: Floats  # ... and divides by: the spread of a number. Indicators and words keep their size.
    sparse: bool

    @staticmethod
    def learn(data: Training, schema: Schema, *, scale: bool, takes_sparse: bool, n_threads: int) -> "Design":
        """Without `scale`, every centre is 0 and every scale 1."""
        X, weights, n_levels = data.X, np.ascontiguousarray(data.weights), np.ascontiguousarray(data.n_levels, np.int64)
        dense = X.dense if isinstance(X, SparseRows) else X
        moments = column_moments(dense, weights, n_threads)
        if isinstance(X, SparseRows):
            rest = sparse_moments(X.sparse, weights)
            moments = Moments(*map(np.concatenate, zip(moments, rest, strict=True))) if dense.shape[1] else rest
        _refuse_extremes(moments, schema, data.table)
        totals = _level_weights(dense, weights, n_levels, takes_sparse)
        is_sparse = bool(takes_sparse and (isinstance(X, SparseRows) or len(totals) > _MOST_DENSE_INDICATORS))
        n_scaled = schema.n_features - schema.n_words if scale and not _looks_like_counts(X, schema) else 0
        n_centred, n_gappy = min(n_scaled, dense.shape[1]) if is_sparse else n_scaled, np.count_nonzero(moments.n_gaps)
        room, weight = len(n_levels) + len(totals) + n_gappy, weights.sum() if len(totals) or n_gappy else 1.0
        places, figures = np.empty((2, room), np.int32), np.empty((4, room))
        count = list_columns(
            n_levels, totals, *moments[:3], moments.n_gaps, weight, n_centred, n_scaled, places, figures
        )
        (feature, level), (mean, spread, centre, unit) = places[:, :count], figures[:, :count]
        return Design(feature, level, mean, spread, centre, unit, is_sparse)

    @property
    def width(self) -> int:
        return len(self.feature)

    @cached_property
    def is_plain(self) -> bool:
        """Whether the training rows were all numbers without gaps, and so were their own design matrix."""
        return not np.count_nonzero(self.level != NUMBER)

    def expand(self, X: Encoded, n_threads: int = 1) -> Any:
        """In the user's units: CSR if the design or X is sparse, else an array. It may be X itself, in any layout."""
        if isinstance(X, SparseRows) or self.sparse:
            return self._as_sparse(X, self._raw)
        if self.is_plain and not math.isnan(np.vdot(X, X) if X.size <= _FEW_CELLS else X.min()):
            return X
        return self._as_dense(X, self._raw, np.float64, n_threads)

    def standardise(self, X: Encoded, dtype: Any = np.float64, n_threads: int = 1) -> Any:
        """(expand(X) - centre) / scale: float64 CSR if the design is sparse, else a new C array, whatever X is."""
        if self.sparse:
            return self._as_sparse(X, self._standard)
        return self._as_dense(X, self._standard, dtype, n_threads)

    def scores(self, X: Encoded, weights: Floats2, intercepts: Floats) -> Floats2:
        """expand(X) @ weights.T + intercepts, without expanding X. `weights` is a C array [outputs, columns]."""
        if isinstance(X, SparseRows):
            if not (X.dense.shape[1] or self.is_plain):  # the model learned from dense rows with gaps
                return self.expand(X) @ weights.T + intercepts
            rest, out = X.sparse, self.scores(X.dense, weights, intercepts)
            add_sparse_scores(rest.data, rest.indices, rest.indptr, self.width - rest.shape[1], weights, out)
            return out
        if X.size > _FEW_CELLS and X.shape[1] == self.width and self.is_plain:
            with np.errstate(all="ignore"):
                out = X @ weights.T
                out += intercepts
                if np.isfinite(out.sum()):  # else there are gaps or extremes
                    return out
        out = np.empty((len(X), len(weights)))
        score_dense(X, self._raw, _LIMITS[np.float64], weights, intercepts, out)
        return out

    def names(self, schema: Schema) -> list[str]:
        features = [schema.features[index] for index in self.feature.tolist()]
        return [
            feature.name + ("" if level == NUMBER else " is blank" if level == GAP else f" = {feature.levels[level]}")
            for feature, level in zip(features, self.level.tolist(), strict=True)
        ]

    def is_sound(self, schema: Schema) -> bool:
        """Whether a design from a file is safe to apply to what this schema encodes."""
        arrays = self.feature, self.level, self.mean, self.spread, self.centre, self.scale
        if not all(map(is_array, arrays, [np.int32] * 2 + [np.float64] * 4, repeat((self.width,)))):
            return False
        steps = np.diff(self.feature, prepend=-1)
        if not (self.width and steps[0] == 1 and self.feature[-1] == schema.n_features - 1):
            return False
        if not (((steps == 0) | (steps == 1)).all() and np.isfinite(arrays[2:]).all() and (self.scale > 0).all()):
            return False
        n_levels = schema.n_levels[self.feature]
        number = (n_levels == 0) & (steps == 1)  # a number's own column comes first, and a word has no other
        flag = (self.level == GAP) & (self.feature < schema.n_features - schema.n_words)
        known = np.where(number, self.level == NUMBER, flag | ((self.level >= 0) & (self.level < n_levels)))
        return type(self.sparse) is bool and bool(known.all())

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}  # without the cached lookups

    @cached_property
    def _standard(self) -> Placement:
        by_feature, columns = np.empty((3, self.feature[-1] + 1), np.int32), np.empty(self.width, np.int32)
        if (size := place_features(self.feature, self.level, by_feature, columns)) > self.width:
            place_features(self.feature, self.level, by_feature, columns := np.empty(size, np.int32))
        n_levels, start, gap = by_feature
        return Placement(n_levels, start, columns[:size], gap, self.mean, self.centre, 1 / self.scale)

    @cached_property
    def _raw(self) -> Placement:
        return self._standard._replace(centre=np.zeros(self.width), factor=np.ones(self.width))

    def _as_dense(self, X: Encoded, to: Placement, dtype: Any, n_threads: int) -> NDArray[Any]:
        out, step = np.empty((len(X), self.width), dtype), 1 + _CELLS_PER_TASK // self.width
        if len(X) <= step and dtype is np.float64 and not isinstance(X, SparseRows):  # quickly, for a few rows
            expand_dense(X, to, _LIMITS[dtype], out)
            return out

        def fill(start: int, _: int) -> None:
            rows, part = X[start : start + step], out[start : start + step]
            wide = part if dtype is np.float64 else np.empty(part.shape)
            expand_dense(rows.toarray() if isinstance(rows, SparseRows) else rows, to, _LIMITS[dtype], wide)
            if wide is not part:
                part[:] = wide

        parallel_map(fill, range(0, len(X), step), n_threads)
        return out

    def _as_sparse(self, X: Encoded, to: Placement) -> Any:
        if isinstance(X, SparseRows) and not X.dense.shape[1] and (to.centre.any() or not self.is_plain):
            parts = range(0, len(X), step := 1 + _CELLS_PER_TASK // X.shape[1])  # the model learned from dense rows
            return sparse.vstack([self._as_sparse(X[at : at + step].toarray(), to) for at in parts], "csr")
        dense, rest = (X.dense, X.sparse) if isinstance(X, SparseRows) else (X, None)
        width = self.width - (0 if rest is None else rest.shape[1])
        if rest is not None and (to.factor[width:] != 1).any():
            values = rest.data * to.factor[width:][rest.indices]
            rest = csr_of(values, rest.indices, rest.indptr, rest.shape[1])
        if not width:
            return rest
        room = dense.size + np.count_nonzero(np.isnan(dense))
        if room + (0 if rest is None else rest.nnz) >= 2**31:
            raise InputError("A sparse design may have 2 billion entries. Use fewer rows at a time.")
        values, columns, starts = np.empty(room), np.empty(room, np.int32), np.empty(len(X) + 1, np.int32)
        expand_sparse(dense, to, _LIMITS[np.float64], values, columns, starts)
        first = csr_of(values[: starts[-1]], columns[: starts[-1]], starts, width)
        return first if rest is None else side_by_side([first, rest])


def _level_weights(dense: Matrix, weights: Floats, n_levels: Ints, every_level: bool) -> Floats:
    """Of each category's levels in turn, with the rarest of too many left out."""
    if not np.count_nonzero(n_levels):
        return np.empty(0)
    totals = np.zeros(n_levels.sum())
    weigh_levels(dense, weights, n_levels, totals)
    for at in () if every_level else np.flatnonzero(n_levels > _MOST_DENSE_LEVELS):
        own = totals[n_levels[:at].sum() :][: n_levels[at]]
        own[np.argsort(-own, kind="stable")[_MOST_DENSE_LEVELS:]] = LEFT_OUT
    return totals


def _looks_like_counts(X: Encoded, schema: Schema) -> bool:
    """Many numbers that are nearly all zero share one unit. Standardising them would only magnify the rarest."""
    if schema.n_words or schema.n_features < 100 or schema.n_levels.any():
        return False
    cells = X.sparse.data if isinstance(X, SparseRows) else X
    if 10 * cells.size <= len(X) * X.shape[1]:
        return True
    parts = np.split(cells, [len(cells) // 9])  # in an ordinary table the first settles it
    return all(10 * n_set <= len(X) * X.shape[1] for n_set in accumulate(np.count_nonzero(part != 0) for part in parts))


def _refuse_extremes(moments: Moments, schema: Schema, table: Any) -> None:
    if (at := first_extreme(moments.low, moments.high)) < 0:
        return
    name, size = quoted(schema.features[at].name), max(-moments.low[at], moments.high[at])
    if np.isinf(size) and isinstance(table, Table):
        schema.encode(table)  # which refuses it, and says where it is
    raise InputError(
        f"Column {name} has values of size {size:.3g}, and this learner takes sizes from {SMALLEST:g} to {LARGEST:g}. "
        "Rescale it."
    )
