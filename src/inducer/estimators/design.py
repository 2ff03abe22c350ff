"""The design matrix: encoded rows as plain numbers, for the learners that need them."""

from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from inducer._jit import Floats, Floats2, Int32s, Matrix
from inducer._records import record
from inducer._threads import parallel_map
from inducer.algorithms.casts import sums_by
from inducer.algorithms.expansion import Placement, add_sparse_scores, expand_dense, expand_sparse, score_dense
from inducer.algorithms.moments import Moments, column_moments, sparse_moments
from inducer.errors import InputError
from inducer.estimators.base import Encoded, Training
from inducer.table import Schema, SparseRows
from inducer.table.wording import quoted

NUMBER, GAP = -1, -2  # in place of a level
_MOST_DENSE_INDICATORS = 256
_MOST_DENSE_LEVELS = 128  # of one category, for a learner that cannot take a sparse design
_SMALLEST, _LARGEST = 1e-100, 1e100  # squares of weighted sums must neither vanish nor overflow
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
        X, weights = data.X, data.weights
        dense = X.dense if isinstance(X, SparseRows) else X
        moments = column_moments(dense, weights, n_threads)
        if isinstance(X, SparseRows):
            moments = Moments(*map(np.concatenate, zip(moments, sparse_moments(X.sparse, weights), strict=True)))
        _refuse_extremes(moments, schema)
        is_sparse = takes_sparse and (isinstance(X, SparseRows) or data.n_levels.sum() > _MOST_DENSE_INDICATORS)
        feature, level, mean, spread = _columns(dense, weights, data.n_levels, moments, takes_sparse)
        scaled = (level == NUMBER) & (feature < schema.n_features - schema.n_words)
        scaled &= scale and not _looks_like_counts(X, schema)
        centre = np.where(scaled & (feature < (dense.shape[1] if is_sparse else schema.n_features)), mean, 0.0)
        return Design(
            feature, level, mean, spread, centre, np.where(scaled & (spread > 0), spread, 1.0), bool(is_sparse)
        )

    @property
    def width(self) -> int:
        return len(self.feature)

    @cached_property
    def is_plain(self) -> bool:
        """Whether the training rows were all numbers without gaps, and so were their own design matrix."""
        return bool((self.level == NUMBER).all())

    def expand(self, X: Encoded, n_threads: int = 1) -> Any:
        """In the user's units: CSR if the design or X is sparse, else an array. It may be X itself, in any layout."""
        if isinstance(X, SparseRows) or self.sparse:
            return self._as_sparse(X, self._raw)
        if self.is_plain and not np.isnan(X.min()):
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
        for array, dtype in zip(arrays, [np.int32] * 2 + [np.float64] * 4, strict=True):
            if not (isinstance(array, np.ndarray) and array.dtype == dtype and array.shape == (self.width,)):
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
        n_features, columns = self.feature[-1] + 1, np.arange(self.width, dtype=np.int32)
        n_levels, gap = np.zeros(n_features, np.int32), np.full(n_features, -1, np.int32)
        indicator, flag = self.level >= 0, self.level == GAP
        np.maximum.at(n_levels, self.feature[indicator], self.level[indicator] + 1)
        sizes = np.maximum(n_levels, 1)
        start, places = (np.cumsum(sizes) - sizes).astype(np.int32), np.full(sizes.sum(), -1, np.int32)
        places[(start[self.feature] + np.maximum(self.level, 0))[~flag]] = columns[~flag]
        gap[self.feature[flag]] = columns[flag]
        return Placement(n_levels, start, places, gap, self.mean, self.centre, 1 / self.scale)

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
            rest = sparse.csr_array((values, rest.indices, rest.indptr), rest.shape)
        if not width:
            return rest
        room = dense.size + np.count_nonzero(np.isnan(dense))
        if room + (0 if rest is None else rest.nnz) >= 2**31:
            raise InputError("A sparse design may have 2 billion entries. Use fewer rows at a time.")
        values, columns, starts = np.empty(room), np.empty(room, np.int32), np.empty(len(X) + 1, np.int32)
        expand_sparse(dense, to, _LIMITS[np.float64], values, columns, starts)
        first = sparse.csr_array((values[: starts[-1]], columns[: starts[-1]], starts), (len(X), width))
        return first if rest is None else sparse.hstack([first, rest], "csr")


def _columns(
    dense: Matrix, weights: Floats, n_levels: NDArray[Any], moments: Moments, every_level: bool
) -> tuple[Int32s, Int32s, Floats, Floats]:
    """The feature, level, mean and spread of each column."""
    if not (n_levels.any() or moments.n_gaps.any()):
        features = np.arange(len(n_levels), dtype=np.int32)
        return features, np.full_like(features, NUMBER), moments.mean, moments.spread
    numbers = np.flatnonzero(n_levels == 0)
    parts: list[Any] = [(numbers, np.full(len(numbers), NUMBER), moments.mean[numbers], moments.spread[numbers])]

    def add_indicators(features: Any, levels: Any, totals: Floats) -> None:
        share = np.clip(totals / weights.sum(), 0, 1)
        share[share > 1 - 1e-13] = 1.0
        parts.append((*np.broadcast_arrays(features, levels), share, np.sqrt(share * (1 - share))))

    for at in np.flatnonzero(n_levels).tolist():
        codes = np.fmin(dense[:, at], n_levels[at]).astype(np.intp)
        totals = sums_by(codes, weights, n_levels[at] + 1)[:-1]
        kept = np.sort(np.argsort(-totals, kind="stable")[: None if every_level else _MOST_DENSE_LEVELS])
        add_indicators(at, kept, totals[kept])
    gappy = np.flatnonzero(moments.n_gaps)
    add_indicators(gappy, GAP, weights.sum() - moments.weight[gappy])
    feature, level, mean, spread = map(np.concatenate, zip(*parts, strict=True))
    order = np.argsort(feature, kind="stable")
    return feature[order].astype(np.int32), level[order].astype(np.int32), mean[order], spread[order]


def _looks_like_counts(X: Encoded, schema: Schema) -> bool:
    """Many numbers that are nearly all zero share one unit. Standardising them would only magnify the rarest."""
    if schema.n_words or schema.n_features < 100 or schema.n_levels.any():
        return False
    cells = X.sparse.data if isinstance(X, SparseRows) else X
    parts = np.split(cells, [len(cells) // 9])  # in an ordinary table the first settles it
    return all(10 * n_set <= len(X) * X.shape[1] for n_set in accumulate(np.count_nonzero(part != 0) for part in parts))


def _refuse_extremes(moments: Moments, schema: Schema) -> None:
    size = np.maximum(-moments.low, moments.high)
    faulty = np.flatnonzero((size > _LARGEST) | ((size < _SMALLEST) & (moments.low < moments.high)))
    if len(faulty):
        raise InputError(
            f"Column {quoted(schema.features[faulty[0]].name)} has values of size {size[faulty[0]]:.3g}, and this "
            f"learner takes sizes from {_SMALLEST:g} to {_LARGEST:g}. Rescale it."
        )
