"""Fitting one member of an ensemble to weighted rows, by the quickest way that its kind allows."""

from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import has_fit_parameter

from inducer._jit import Floats, Ints
from inducer.algorithms.tree.columns import rank_columns
from inducer.errors import InputError
from inducer.estimators.base import Training
from inducer.estimators.members import Ensemble, as_read_by, is_our_tree, is_ours
from inducer.estimators.targets import class_factors
from inducer.table import SparseRows

_MOST_COPIES = 10  # of the average row, for an estimator that takes no weights


class Teacher:
    """Holds what all members can share: the table as they read it, and for trees the ranks of its columns."""

    def __init__(self, owner: Ensemble, data: Training, given: Any) -> None:
        self._owner, self._data, model = owner, data, owner.estimator_
        self.inputs = owner._training_inputs(data, given)
        self.ranks = rank_columns(data.X, data.n_levels, owner._n_threads) if is_our_tree(model) else None
        self.takes_weights = is_ours(model) or has_fit_parameter(model, "sample_weight")

    def teach(self, weights: Floats, seed: int, columns: Ints | None = None) -> Any:
        """A new member that has learned from the rows of positive weight, in these of the user's columns."""
        seed %= 1 << 31
        if not is_ours(self._owner.estimator_):
            return self._teach_foreign(weights, seed, columns)
        member, features = self._owner._new_member(columns), self._owner._features(columns)
        member.random_state = seed
        X = as_read_by(member, self._owner._narrowed(self._data.X, columns))
        data = self._data._replace(X=X, n_levels=self._data.n_levels[features], weights=weights)
        if getattr(member, "class_weight", None) is not None:
            data = _with_class_weights(data, member)
        if self.ranks is not None:
            member._fit_ranked(data, self.ranks.select(features))
        else:
            member._fit(_with_weight(data, columns))
        return member

    def _teach_foreign(self, weights: Floats, seed: int, columns: Ints | None) -> Any:
        member, y = clone(self._owner.estimator_), self._data.targets
        inputs = self._owner._narrowed(self.inputs, columns)
        member.set_params(**{name: seed for name in member.get_params() if name.split("__")[-1] == "random_state"})
        if self._data.n_classes:
            y = self._owner.classes_[y.astype(np.intp)]
        if self.takes_weights:
            member.fit(inputs, y, sample_weight=weights.copy())
        else:
            rows = _copies(weights, seed)
            member.fit(_safe_indexing(inputs, rows), y[rows])
        return member


def _with_class_weights(data: Training, member: Any) -> Training:
    labels = data.targets.astype(np.int64)
    weights = data.weights * class_factors(member.class_weight, member.classes_, labels, data.weights)[labels]
    if not weights.any():
        raise InputError("The estimator's class_weight is zero for every row that a member was to learn from.")
    return data._replace(weights=weights, repeats=data.weights)


def _with_weight(data: Training, columns: Ints | None) -> Training:
    """Only trees skip rows of weight zero themselves."""
    table, kept = data.table, data.weights > 0
    if columns is not None and isinstance(table, SparseRows):
        table = SparseRows(table.dense, table.sparse[:, columns])
    elif columns is not None:
        table = table[[table.columns[column] for column in columns]]
    if kept.all():
        return data._replace(table=table, weights=data.weights.copy())
    given, repeats = data.kept.copy(), None if data.repeats is None else data.repeats[kept]
    given[data.kept] = kept
    data = data._replace(X=data.X[kept], targets=data.targets[kept], weights=data.weights[kept], repeats=repeats)
    return data._replace(kept=given, table=table[kept])


def _copies(weights: Floats, seed: int) -> Ints:
    """Each row as often as its weight says, in random order. Fractions are rounded up or down by chance."""
    random, total = np.random.default_rng(seed), weights.sum()
    scale = np.clip(total, np.count_nonzero(weights), _MOST_COPIES * len(weights)) / total
    counts = np.diff(np.floor(np.cumsum(weights * scale) + random.random()), prepend=0)
    return random.permutation(np.repeat(np.arange(len(weights)), counts.astype(np.int64)))
