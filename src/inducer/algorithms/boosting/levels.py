"""Categories with many levels, in a form that boosting cannot overfit.

Such a column keeps its commonest levels and pools the rest. New columns give each level's weight and its smoothed
mean target. A training row's mean comes from the other folds, so its own target never leaks into it.
"""

from typing import NamedTuple

import numpy as np

from inducer._jit import ConstFloats, ConstInts, Floats, Floats2, Ints, Matrix, kernel, unsigned
from inducer._records import record
from inducer._simd import where
from inducer.algorithms.soundness import is_array
from inducer.algorithms.tree.nodes import MASK_LEVELS
from inducer.algorithms.tree.sparse import AnyMatrix

N_FOLDS = 8
_SMOOTHING = 5.0
_COMMON_WEIGHT = 30.0
_MOST_CLASSES = 8


@record
class LevelTables(NamedTuple):
    """Columns that are looked up by level. One whose number is its source's replaces it; the rest are appended."""

    sources: Ints
    columns: Ints
    starts: Ints
    values: Floats  # from each start: for missing, for each level, and for an unseen level

    def widen(self, X: AnyMatrix) -> AnyMatrix:
        if not len(self.sources):
            return X
        wide = np.empty((max(X.shape[1], max(self.columns.tolist()) + 1), len(X)))
        wide[: X.shape[1]] = X.T
        _look_up(X, self.sources, self.starts, self.values, self.columns, wide)
        return wide.T

    def look_up(self, X: AnyMatrix) -> Floats2:
        """The looked-up columns alone."""
        found = np.empty((len(self.sources), X.shape[0]))
        if len(found):
            _look_up(X, self.sources, self.starts, self.values, np.arange(len(found), dtype=np.int64), found)
        return found.T

    def widen_levels(self, n_levels: Ints) -> Ints:
        return np.append(np.minimum(n_levels, MASK_LEVELS), np.zeros((self.columns != self.sources).sum(), np.int64))

    def suit(self, n_levels: Ints) -> bool:
        """Whether tables from a file give only what the trees' kernels can take."""
        if not (all(is_array(items, np.int64, 1) for items in self[:3]) and is_array(self.values, np.float64, 1)):
            return False
        alike = len(self.sources) == len(self.columns) == len(self.starts)
        if not (alike and np.isin(self.sources, np.flatnonzero(n_levels)).all()):
            return False
        sizes, added = n_levels[self.sources] + 2, self.columns != self.sources
        if sizes.sum() != len(self.values) or not np.array_equal(self.starts, np.cumsum(sizes) - sizes):
            return False
        pooled, in_order = self.values[np.repeat(~added, sizes)], len(n_levels) + np.arange(added.sum())
        return not ((pooled < 0) | (pooled >= MASK_LEVELS)).any() and np.array_equal(self.columns[added], in_order)


@kernel
def _look_up(
    X: Matrix, sources: ConstInts, starts: ConstInts, values: ConstFloats, places: ConstInts, found: Floats2
) -> None:
    """Fill found[places, rows]."""
    for table in range(len(sources)):
        own, levels, column = values[starts[table] :], X[:, sources[table]], found[places[table]]
        for row in range(len(X)):
            column[row] = own[unsigned(int(where(levels[row] >= 0, levels[row] + 1, 0.0)))]


def learn_tables(
    X: AnyMatrix, n_levels: Ints, targets: Floats, weights: Floats, n_classes: int, folds: Ints, most_levels: int
) -> tuple[LevelTables, Floats2]:
    """The tables for columns with over `most_levels`, and their columns for the training rows, out of fold."""
    sources: list[int] = []
    columns: list[int] = []
    tables, trained = [], {}
    for source in np.flatnonzero(n_levels > most_levels).tolist():
        slots, size = _slots(X[:, source]), n_levels[source] + 2
        counts = np.bincount(slots * N_FOLDS + folds, weights, size * N_FOLDS).reshape(size, N_FOLDS)
        found = [_pooled(counts.sum(axis=1)), counts.sum(axis=1)]
        first = X.shape[1] + len(columns) - len(set(sources))
        for deviations in _deviations(targets, weights, n_classes):
            sums = np.bincount(slots * N_FOLDS + folds, weights * deviations, counts.size).reshape(counts.shape)
            all_sums, all_counts = sums.sum(axis=1, keepdims=True), counts.sum(axis=1, keepdims=True) + _SMOOTHING
            trained[len(columns) + len(found)] = _rounded((all_sums - sums) / (all_counts - counts))
            found.append(_rounded(all_sums / all_counts)[:, 0])
        sources += [source] * len(found)
        columns += [source, *range(first, first + len(found) - 1)]
        tables += found
    sizes = np.array([len(table) for table in tables], np.int64)
    learned = LevelTables(
        np.array(sources, np.int64),
        np.array(columns, np.int64),
        np.cumsum(sizes) - sizes,
        np.concatenate([[], *tables]),
    )
    looked_up = learned.look_up(X)
    for column, means in trained.items():
        looked_up[:, column] = means[_slots(X[:, sources[column]]), folds]
    return learned, looked_up


def _slots(levels: Floats) -> Ints:
    return np.fmax(levels + 1, 0).astype(np.int64)


def _rounded(means: Floats2) -> Floats2:
    """Means that differ only by the order of their sums must share a bin."""
    return means.round(9)


def _pooled(counts: Floats) -> Floats:
    """Each slot's new level. Rare and unseen levels share the last."""
    n_levels = min(len(counts) - 2, MASK_LEVELS)
    common = 1 + np.argsort(-counts[1:], kind="stable")[: n_levels - 1]
    pooled = np.full(len(counts), n_levels - 1.0)
    pooled[common] = np.where(counts[common] >= _COMMON_WEIGHT, np.arange(len(common)), n_levels - 1)
    pooled[0] = np.nan
    return pooled


def _deviations(targets: Floats, weights: Floats, n_classes: int) -> list[Floats]:
    """The target, or the indicators of the commonest classes, with mean 0 and a mean size of 1."""
    outcomes = [targets]
    if n_classes > 2:
        commonest = np.argsort(-np.bincount(targets.astype(np.intp), weights), kind="stable")[:_MOST_CLASSES]
        outcomes = [(targets == label).astype(np.float64) for label in commonest]
    centred = [outcome - np.average(outcome, weights=weights) for outcome in outcomes]
    return [each / (np.average(np.abs(each), weights=weights) or 1) for each in centred]
