"""What bagging and AdaBoost share: copies of any estimator, kept compactly and asked together.

Our own estimators share the ensemble's schema, so a table is encoded once for them all, and `members_` holds only what
each learned: for trees one `Trees` record, otherwise a list of fitted states. Any other estimator is kept whole.
"""

import copy
from collections.abc import Callable
from functools import cached_property, partial, wraps
from typing import Any, ClassVar, Self, TypeVar, cast

import numpy as np
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.utils import _safe_indexing, get_tags

from inducer._jit import Floats, Floats2, Ints
from inducer.algorithms.ensemble.stumps import merge_stumps, sum_steps
from inducer.algorithms.ensemble.votes import as_votes, renumber_columns, weighted_trees
from inducer.algorithms.tree.nodes import Trees, TreeStore
from inducer.algorithms.tree.predict import sum_values
from inducer.description import Grid
from inducer.errors import InputError
from inducer.estimators.base import Classifier, Estimator, Training
from inducer.estimators.c45 import C45Classifier
from inducer.estimators.parameters import COMMON_CONSTRAINTS, HasMethods, at_least
from inducer.estimators.tree import SingleTree
from inducer.estimators.tree_input import TreeLearner
from inducer.table import Schema, Table, as_table
from inducer.table.schema import Numbered
from inducer.table.sparse import is_sparse, sparse_rows

_Value = TypeVar("_Value")
_LENT = ("schema_", "classes_", "n_features_in_", "feature_names_in_")


def is_ours(estimator: Any) -> bool:
    """Whether it can work from an encoded table. A user's subclass may have changed `fit` or `predict`."""
    if not (isinstance(estimator, Estimator) and type(estimator).__module__.startswith("inducer.")):
        return False
    return not isinstance(estimator, Ensemble) or estimator.estimator is None or is_ours(estimator.estimator)


def is_our_tree(estimator: Any) -> bool:
    return isinstance(estimator, SingleTree) and is_ours(estimator)


def as_read_by(member: Estimator, inputs: Any) -> Any:
    """An ensemble holds a sparse matrix as trees and other libraries read it. Our other learners read SparseRows."""
    return sparse_rows(inputs) if member._takes_sparse and is_sparse(inputs) else inputs


def _reads_tables(estimator: Any) -> bool:
    """Whether a foreign estimator encodes columns itself, as a pipeline does, or hands them to one of ours."""
    parts = [estimator, *estimator.get_params(deep=True).values()]
    return any(isinstance(part, Estimator) or hasattr(part, "steps") for part in parts)


def prepared(method: Callable[[Any], _Value]) -> _Value:
    """Like `cached_property`, but for what prediction works out: scikit-learn forbids it to add attributes."""

    @wraps(method)
    def get(model: "Ensemble") -> _Value:
        if method.__name__ not in model._prepared:
            model._prepared[method.__name__] = method(model)
        return cast(_Value, model._prepared[method.__name__])

    return cast(_Value, property(get))


class Ensemble(TreeLearner):
    """A subclass supplies `_default_estimator`, `_member_weights` and `_votes_hard`, and fits with `given` rows."""

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **COMMON_CONSTRAINTS,
        "estimator": [HasMethods(["fit", "predict", "get_params"]), None],
        "n_estimators": [at_least(1)],
    }
    estimator: Any
    n_estimators: int
    estimator_: Any
    members_: Trees | list[Any]

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from a table: an array, a pandas or Polars frame, or the result of `read_table`."""
        return self._fit_table(X, y, sample_weight, given=X)

    @property
    def estimators_(self) -> list[Any]:
        """The members as fitted estimators of their own."""
        self._require_fitted()
        return self._members

    @property
    def feature_importances_(self) -> Floats:
        """The weighted mean of the members' importances, where they have them."""
        self._require_fitted()
        shares = np.zeros(self.n_features_in_)
        for index, (member, weight) in enumerate(zip(self._members, self._member_weights, strict=True)):
            sources = np.arange(len(shares))
            if not (is_ours(member) or self._passes_tables):
                sources = self.schema_.sources[self._features(self._columns_of(index))]
            elif (columns := self._columns_of(index)) is not None:
                sources = columns
            np.add.at(shares, sources, weight * member.feature_importances_)
        return shares / (shares.sum() or 1)

    def _default_estimator(self) -> Estimator:
        raise NotImplementedError

    @property
    def _member_weights(self) -> Floats:
        raise NotImplementedError

    @property
    def _votes_hard(self) -> bool:
        """Whether a member gives all its weight to one class."""
        raise NotImplementedError

    @property
    def _takes_sparse_matrices(self) -> bool:
        if isinstance(self.estimator, type) or not hasattr(self.estimator, "__sklearn_tags__"):
            return True  # the default tree does, and anything else must speak for itself
        return bool(get_tags(self.estimator).input_tags.sparse)

    @property
    def _grows_trees(self) -> bool:
        model = self.estimator
        return model is None or (isinstance(model, TreeLearner) and is_ours(model) and model._grows_trees)

    def _columns_of(self, index: int) -> Ints | None:
        """The user's columns that a member sees, in order; None for all."""
        return None

    def _choose_estimator(self) -> None:
        if isinstance(self.estimator, type):
            raise InputError(f"The 'estimator' must be an instance, such as {self.estimator.__name__}().")
        chosen = self._default_estimator() if self.estimator is None else clone(self.estimator)
        if hasattr(chosen, "__sklearn_tags__") and (is_regressor if is_classifier(self) else is_classifier)(chosen):
            wanted = "classifier" if is_classifier(self) else "regressor"
            raise InputError(f"The 'estimator' of {type(self).__name__} must be a {wanted}. Got {chosen!r}.")
        if is_ours(chosen):
            chosen._check_parameters()
        self.estimator_ = chosen

    @cached_property
    def _prepared(self) -> dict[str, Any]:
        return {}

    def _features(self, columns: Ints | None) -> Any:
        """An index of the encoded matrix's columns that come from these of the user's."""
        return slice(None) if columns is None else np.flatnonzero(np.isin(self.schema_.sources, columns))

    @prepared
    def _passes_tables(self) -> bool:
        return not is_ours(self.estimator_) and _reads_tables(self.estimator_)

    def _encode(self, X: Any) -> Any:
        """What the members read: the encoded matrix, or for those that encode it themselves the user's table."""
        matrix = super()._encode(X)
        return self._as_given(X) if "estimator_" in vars(self) and self._passes_tables else matrix

    def _as_given(self, X: Any) -> Any:
        if is_sparse(X):
            return X.tocsr()
        if isinstance(X, Table):
            X = X.to_pandas() if X.named else np.asarray(X)
        if not hasattr(X, "columns"):
            return X if isinstance(X, np.ndarray) else np.asarray(as_table(X))
        names = list(getattr(self, "feature_names_in_", ()))
        return X[names] if names and set(names) <= set(X.columns) else X

    def _training_inputs(self, data: Training, given: Any) -> Any:
        return _safe_indexing(self._as_given(given), np.flatnonzero(data.kept)) if self._passes_tables else data.X

    def _narrowed(self, inputs: Any, columns: Ints | None) -> Any:
        if columns is None:
            return inputs
        return _safe_indexing(inputs, columns, axis=1) if self._passes_tables else inputs[:, self._features(columns)]

    def _new_member(self, columns: Ints | None, **state: Any) -> Any:
        """One of our own estimators with this model's view of some columns."""
        member = self._lend_schema(copy.copy(self.estimator_), **state)
        if getattr(member, "n_jobs", 1) is None:
            member.n_jobs = self.n_jobs
        if columns is not None:
            every = self.schema_.columns
            own = Numbered(len(columns)) if isinstance(every, Numbered) else tuple(every[column] for column in columns)
            member.schema_ = Schema(own, self.schema_.named)
            member.n_features_in_ = len(columns)
            if self.schema_.named:
                member.feature_names_in_ = self.feature_names_in_[columns]
        return member

    def _learned_by(self, member: Any, columns: Ints | None) -> Any:
        """What `members_` keeps of a fitted member."""
        if is_our_tree(member):
            return member.tree_ if columns is None else renumber_columns(member.tree_, self._features(columns))
        if not is_ours(member):
            return member
        return {name: value for name, value in vars(member).items() if _is_own_state(name)}

    def _keep(self, learned: list[Any]) -> None:
        """Store what the members learned. Empties a list of trees as it goes, so that they are not held twice."""
        if not (learned and isinstance(learned[0], Trees)):
            self.members_ = learned
            return
        store = TreeStore(self._n_outputs, n_expected=len(learned))
        learned.reverse()
        while learned:
            store.append(learned.pop())
        self.members_ = store.finish()

    @prepared
    def _members(self) -> list[Any]:
        if isinstance(self.members_, Trees):
            return [self._tree_member(tree, self._columns_of(index)) for index, tree in enumerate(self.members_.each())]
        if not is_ours(self.estimator_):
            return self.members_
        return [self._new_member(self._columns_of(index), **state) for index, state in enumerate(self.members_)]

    def _tree_member(self, tree: Trees, columns: Ints | None) -> Any:
        if columns is not None:
            tree = renumber_columns(
                tree, np.searchsorted(self._features(columns), np.arange(len(self.schema_.sources)))
            )
        return self._new_member(columns, tree_=tree)

    def _ask(self, member: Any, inputs: Any) -> Floats2:
        """[rows, outputs]: one member's number, class probabilities or vote."""
        if is_ours(member):
            outputs = member._outputs(as_read_by(member, inputs))
            return as_votes(outputs) if self._votes_hard else outputs
        if not isinstance(self, Classifier):
            return np.asarray(member.predict(inputs), np.float64).reshape(-1, 1)
        outputs = np.zeros((inputs.shape[0], self._n_outputs))
        if self._votes_hard or not hasattr(member, "predict_proba"):
            outputs[np.arange(len(outputs)), np.searchsorted(self.classes_, np.ravel(member.predict(inputs)))] = 1
        else:  # its sample may have lacked a class
            outputs[:, np.searchsorted(self.classes_, member.classes_)] = member.predict_proba(inputs)
        return outputs

    def _ask_member(self, index: int, inputs: Any) -> Floats2:
        return self._ask(self._members[index], self._narrowed(inputs, self._columns_of(index)))

    def _weighted_sum(self, inputs: Any) -> Floats2:
        """[rows, outputs], over all members."""
        blends = isinstance(self.estimator_, C45Classifier)
        if isinstance(self.members_, Trees) and not (blends and np.isnan(inputs).any()):
            return self._tree_sum(inputs, self._n_threads)
        sums = np.zeros((inputs.shape[0], self._n_outputs))
        for index, weight in enumerate(self._member_weights):
            sums += weight * self._ask_member(index, inputs)
        return sums

    @prepared
    def _tree_sum(self) -> partial[Floats2]:
        assert isinstance(self.members_, Trees)
        trees = weighted_trees(self.members_, self._member_weights, self._votes_hard)
        steps = merge_stumps(trees, self._n_levels)
        return partial(sum_values, trees) if steps is None else partial(sum_steps, steps)

    def _importance_grids(self) -> list[Grid]:
        return [self._importance_grid()] if hasattr(self, "feature_importances_") else []

    def _members_are_sound(self, count: int) -> bool:
        """Whether there are `count` whole members. The columns of each must have been checked."""
        model = self.estimator_
        if not is_ours(model) or is_classifier(model) != is_classifier(self) or any(map(_is_own_state, vars(model))):
            return False
        if isinstance(self.members_, Trees):
            whole = is_our_tree(model) and model._could_grow(self.members_, self._n_levels, self._n_outputs)
            return whole and self.members_.n_trees == count
        if not (isinstance(self.members_, list) and len(self.members_) == count):
            return False
        if not all(isinstance(state, dict) and all(map(_is_own_state, state)) for state in self.members_):
            return False
        for member in self._members:
            member._check_state()
        return True


def _is_own_state(name: str) -> bool:
    return name.endswith("_") and not name.startswith("_") and name not in _LENT
