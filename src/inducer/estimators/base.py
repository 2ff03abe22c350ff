"""What every estimator shares: the table boundary, fitted state and the shape of its answers."""

import warnings
from collections.abc import Sequence
from functools import cached_property
from numbers import Integral
from typing import Any, ClassVar, NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import check_random_state

from inducer._jit import Floats, Floats2, Ints
from inducer._threads import thread_count
from inducer.algorithms.casts import sums_by
from inducer.description import Description, Grid
from inducer.errors import InputError, ModelFileError
from inducer.estimators.parameters import check_parameters
from inducer.estimators.targets import (
    as_targets,
    class_factors,
    encode_known_labels,
    encode_labels,
    encode_numbers,
    encode_weights,
)
from inducer.table import Schema, SparseRows, Table, as_table
from inducer.table.frames import dictionary_of
from inducer.table.notices import condensed
from inducer.table.sparse import is_sparse, sparse_rows

_Member = TypeVar("_Member", bound="Estimator")
Encoded = Any  # a Matrix, or SparseRows for a learner that takes sparse input


class Training(NamedTuple):
    """The rows of positive weight, ready for an algorithm."""

    X: Encoded
    n_levels: Ints
    targets: Floats  # numbers, or indices into `classes_`
    weights: Floats
    n_classes: int  # 0 for regression
    kept: NDArray[np.bool_]  # which of the given rows these are
    table: Any  # the Table, or the SparseRows of a sparse matrix
    repeats: Floats | None = None  # the sample weights alone, if `weights` also hold class weights


def table_to_learn(X: Any, takes_sparse: bool) -> Table | SparseRows:
    """A frame has nowhere to keep the notices of how its text was read, so they become warnings."""
    if takes_sparse and is_sparse(X):
        return sparse_rows(X)
    table = as_table(X)
    for notice in condensed(table.notices) if table is not X else ():
        warnings.warn(notice, stacklevel=4)
    return table


class Estimator(BaseEstimator):
    """A subclass supplies `_fit`, `_outputs`, `_is_sound` and `describe`.

    Its fitted state is the public attributes that end in an underscore, which is what a model file holds.
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]]
    _takes_sparse: ClassVar[bool] = False  # as SparseRows, and so every word of a text
    _text_weighting: ClassVar[str] = "counts"
    _takes_several_targets: ClassVar[bool] = False
    _weights_count_rows: ClassVar[bool] = True  # as in leaf sizes; false where they are set against a penalty
    _learns_design: ClassVar[bool] = False  # whose pass over the training rows finds any infinity
    _sweeps: ClassVar[tuple[str, ...]] = ()  # the parameters that `_sweep` takes
    n_jobs: int | None
    random_state: Any

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from a table: an array, a pandas or Polars frame, or the result of `read_table`."""
        return self._fit_table(X, y, sample_weight)

    def describe(self) -> Description:
        """The fitted model in words and figures."""
        raise NotImplementedError

    def _fit(self, data: Training) -> None:
        raise NotImplementedError

    def _outputs(self, X: Encoded) -> Floats2:
        """[rows, outputs]: class probabilities, or one number."""
        raise NotImplementedError

    def _sweep(self, name: str, values: Sequence[Any], data: Training, X: Encoded) -> list[Floats2]:
        """For each value of a parameter, what `_fit(data)` and `_outputs(X)` would give, with the work shared."""
        raise NotImplementedError

    def _is_sound(self) -> bool:
        """Whether state that came from a file is safe to hand to the kernels."""
        raise NotImplementedError

    def _encode_targets(self, y: NDArray[Any], weights: Floats) -> Floats:
        raise NotImplementedError

    def _read_targets(self, y: Any, weights: Floats) -> Floats:
        given = as_targets(y, len(weights), type(self).__name__, self._takes_several_targets)
        return self._encode_targets(given, weights)

    def _keep_parameters(self, arguments: dict[str, Any]) -> None:
        """Store the arguments of `__init__` unchanged, as scikit-learn requires."""
        self.__dict__.update((name, value) for name, value in arguments.items() if name != "self")

    def _lend_schema(self, member: "_Member", **state: Any) -> "_Member":
        """Give a member of an ensemble this model's view of the table, and any state of its own."""
        shared = ("schema_", "classes_", "n_features_in_", "feature_names_in_")
        member.__dict__.update({name: vars(self)[name] for name in shared if name in vars(self)}, **state)
        return member

    def _fit_table(self, X: Any, y: Any, sample_weight: Any, **extras: Any) -> Self:
        self._check_parameters()
        self._forget()
        try:
            self._fit(self._training(table_to_learn(X, self._takes_sparse_matrices), y, sample_weight), **extras)
        except BaseException:
            self._forget()  # half a model must not answer
            raise
        return self

    def _check_parameters(self) -> None:
        check_parameters(self)

    def _forget(self) -> None:
        for name in list(vars(self)):
            if (name.endswith("_") and not name.startswith("_")) or self._is_derived(name):
                delattr(self, name)

    def _is_derived(self, name: str) -> bool:
        return isinstance(getattr(type(self), name, None), cached_property)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if not self._is_derived(name)}

    def _training(self, table: Table | SparseRows, y: Any, sample_weight: Any) -> Training:
        """Learns the classes and the schema, unless the model has them from an earlier batch."""
        weights = encode_weights(sample_weight, len(table))
        targets = self._read_targets(y, weights)
        kept = weights > 0
        if not (n_kept := np.count_nonzero(kept)):
            raise InputError("Every sample weight is zero, so there is nothing to learn from.")
        if n_kept < len(kept):
            table, targets, weights = table[kept], targets[kept], weights[kept]
        if self._weights_count_rows and weights.mean() < 1:  # shares of a total must not read as slivers of rows
            weights /= weights.mean()
        checked_later = self._learns_design and "schema_" not in vars(self)
        ready = table.matrix if checked_later and isinstance(table, Table) else None
        self._learn_schema(table, weights)
        X = self._encode(table) if ready is None else ready.astype(np.float64, copy=False)
        n_classes = len(getattr(self, "classes_", ()))
        repeats = encode_weights(sample_weight, len(kept))[kept] if getattr(self, "class_weight", None) else None
        return Training(X, self._n_levels, targets, weights, n_classes, kept, table, repeats)

    def _learn_schema(self, table: Table | SparseRows, weights: Floats) -> None:
        if "schema_" in vars(self):
            return
        self.schema_ = Schema.learn(table, weights, self._text_weighting, sparse=self._takes_sparse)
        self.n_features_in_ = table.shape[1]
        if isinstance(table, Table) and table.named:
            self.feature_names_in_ = np.array(table.columns, object)
        if not self.schema_.n_features:
            raise InputError("No column can be learned from: each is an id, a constant or text without words.")

    def _encode(self, X: Any) -> Encoded:
        if "schema_" not in self.__dict__:
            self._require_fitted()
        if self._takes_sparse:
            return self.schema_.encode_sparse(X, type(self).__name__)
        return self.schema_.encode(X, type(self).__name__)

    def _require_fitted(self) -> None:
        if "schema_" not in vars(self):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call 'fit' first.")

    def _check_state(self) -> None:
        self._check_parameters()
        if not isinstance(self.schema_, Schema):
            raise ModelFileError("The model file is damaged: it does not describe its columns.")
        self.schema_.check()
        classes = getattr(self, "classes_", np.zeros(1))
        whole = isinstance(classes, np.ndarray) and classes.ndim == 1 and len(classes) and self.schema_.n_features
        if not (whole and self.n_features_in_ == len(self.schema_.columns) and self._is_sound()):
            raise ModelFileError(f"The model file is damaged: its {type(self).__name__} is not consistent.")

    @property
    def _takes_sparse_matrices(self) -> bool:
        """Trees do too, though they are given only the commonest words of a text."""
        return self._takes_sparse

    @property
    def _n_levels(self) -> Ints:
        return self.schema_.n_levels.astype(np.int64)

    @property
    def _n_outputs(self) -> int:
        return len(self.classes_) if isinstance(self, Classifier) else 1

    @property
    def _n_threads(self) -> int:
        return thread_count(self.n_jobs)

    def _seeds(self, count: int) -> Ints:
        # Seeding a RandomState takes longer than growing a small tree.
        whole = isinstance(self.random_state, Integral)
        entropy = self.random_state if whole else check_random_state(self.random_state).randint(1 << 31)
        return (np.random.SeedSequence(int(entropy)).generate_state(count, np.uint64) >> np.uint64(2)).astype(np.int64)

    def _by_column(self, amounts: Floats) -> Floats:
        """Amounts for the schema's features as shares for the user's columns."""
        sums = sums_by(self.schema_.sources, amounts, self.n_features_in_)
        return sums / (sums.sum() or 1)

    def _importance_grid(self, most: int = 15) -> Grid:
        shares = self.feature_importances_
        order = [column for column in np.argsort(-shares, kind="stable")[:most] if shares[column] > 0]
        rows = [[self.schema_.columns[column].name, float(shares[column])] for column in order]
        return Grid("Importance in training", ["column", "share of gain"], rows)

    def _html_repr(self) -> str:
        """What scikit-learn hands a notebook: for a fitted model, what it has learned."""
        from inducer.drawing import model_html

        return model_html(self) if "schema_" in vars(self) else super()._html_repr()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        tags.input_tags.sparse = self._takes_sparse_matrices
        tags.target_tags.multi_output = self._takes_several_targets
        return tags


class Incremental(Estimator):
    """A learner that can go on from where it is. A subclass supplies `_update` too."""

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Learn from one more batch. A classifier's first call takes every class, if that batch lacks some."""
        return self._fit_further(X, y, classes, sample_weight)

    def _fit_further(self, X: Any, y: Any, classes: Any, sample_weight: Any, **extras: Any) -> Self:
        self._check_parameters()
        earlier, first = dict(vars(self)), "schema_" not in vars(self)
        try:
            if classes is not None and isinstance(self, Classifier):
                self._expect_classes(classes)
            for name in [name for name in earlier if name in ("card_", "conformal_") or self._is_derived(name)]:
                delattr(self, name)  # they describe the model as it was
            given = table_to_learn(X, self._takes_sparse_matrices) if first or is_sparse(X) else as_table(X)
            self._update(self._training(given, y, sample_weight), first, **extras)
        except BaseException:
            self.__dict__ = earlier
            raise
        return self

    def _update(self, data: Training, first: bool) -> None:
        """Replace the fitted arrays and do not write to them, so that a batch that fails changes nothing."""
        raise NotImplementedError


class Classifier(ClassifierMixin, Estimator):
    _most_classes: ClassVar[int] = 10_000
    classes_: NDArray[Any]

    def predict(self, X: Any) -> NDArray[Any]:
        """The most probable class of each row."""
        return self._labels(self._outputs(self._encode(X)))

    def predict_proba(self, X: Any) -> Floats2:
        """[rows, classes], in the order of `classes_`."""
        return self._outputs(self._encode(X))

    def predict_log_proba(self, X: Any) -> Floats2:
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    def _labels(self, outputs: Floats2) -> NDArray[Any]:
        return self.classes_.take(outputs.argmax(1))

    def _expect_classes(self, classes: Any) -> None:
        given = encode_labels(np.ravel(classes))[0]
        if not np.array_equal(self.__dict__.setdefault("classes_", given), given):
            raise InputError(f"`classes={classes}` is not the same as on last call to partial_fit: {self.classes_}.")

    def _read_targets(self, y: Any, weights: Floats) -> Floats:
        if (dictionary := dictionary_of(y)) is None or len(y) != len(weights):
            return Estimator._read_targets(self, y, weights)
        distinct, codes = dictionary
        return self._weigh_classes(self._class_indices(distinct).take(codes), weights)

    def _encode_targets(self, y: NDArray[Any], weights: Floats) -> Floats:
        return self._weigh_classes(self._class_indices(y), weights)

    def _class_indices(self, y: NDArray[Any]) -> Floats:
        """Learns the classes, unless the model has them from an earlier batch."""
        if "classes_" in vars(self):
            targets = encode_known_labels(y, self.classes_, "y")
        else:
            self.classes_, targets = encode_labels(y)
        if len(self.classes_) > self._most_classes:
            raise InputError(
                f"y has {len(self.classes_):,} classes, and {type(self).__name__} takes {self._most_classes:,}. Merge "
                "rare ones, or use a regressor if they are amounts."
            )
        return targets

    def _weigh_classes(self, targets: Floats, weights: Floats) -> Floats:
        """Multiplies `weights` by the class weights, and returns the targets."""
        class_weight = getattr(self, "class_weight", None)
        if class_weight is not None:
            labels = targets.astype(np.int64)
            weights *= class_factors(class_weight, self.classes_, labels, weights)[labels]
        return targets


class Regressor(RegressorMixin, Estimator):
    def predict(self, X: Any) -> Floats:
        """The predicted number for each row."""
        return self._labels(self._outputs(self._encode(X)))

    def _labels(self, outputs: Floats2) -> Floats:
        return outputs[:, 0]

    def _encode_targets(self, y: NDArray[Any], weights: Floats) -> Floats:
        return encode_numbers(y)
