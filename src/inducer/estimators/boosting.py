"""Histogram gradient boosting."""

from collections.abc import Iterator, Sequence
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils._param_validation import Interval

from inducer._jit import Floats, Floats2
from inducer.algorithms.boosting import losses
from inducer.algorithms.boosting.boost import Objective
from inducer.algorithms.boosting.levels import LevelTables
from inducer.algorithms.boosting.train import Rows, train
from inducer.algorithms.casts import sums_by
from inducer.algorithms.soundness import is_array
from inducer.algorithms.tree.nodes import Trees, column_gains
from inducer.algorithms.tree.predict import sum_values
from inducer.algorithms.tree.sparse import AnyMatrix
from inducer.algorithms.tree.verify import are_sound
from inducer.description import Cell, Description
from inducer.errors import InputError
from inducer.estimators.base import Classifier, Regressor, Training
from inducer.estimators.boosting_plan import plan_for
from inducer.estimators.growth import CLASS_WEIGHT_CONSTRAINTS, GROWTH_CONSTRAINTS
from inducer.estimators.parameters import COMMON_CONSTRAINTS, StrOptions, at_least, between
from inducer.estimators.sweeping import fitted_with, refit_each, running_sums
from inducer.estimators.targets import as_vector, encode_known_labels, encode_numbers, encode_weights
from inducer.estimators.tree_input import TreeLearner

_AUTO = StrOptions({"auto"})
_LOSSES = {
    "squared_error": losses.SQUARED,
    "absolute_error": losses.QUANTILE,
    "quantile": losses.QUANTILE,
    "huber": losses.HUBER,
    "poisson": losses.POISSON,
    "gamma": losses.GAMMA,
}


class BoostingModel(TreeLearner):
    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **COMMON_CONSTRAINTS,
        "n_estimators": [at_least(1), _AUTO],
        "learning_rate": [between(0, None, "neither"), _AUTO],
        "max_leaf_nodes": [at_least(2), None, _AUTO],
        "max_depth": GROWTH_CONSTRAINTS["max_depth"],
        "min_samples_leaf": [*GROWTH_CONSTRAINTS["min_samples_leaf"], _AUTO],
        "l2_regularization": [between(0, 1e20, "left"), _AUTO],
        "subsample": [between(0, 1, "right"), _AUTO],
        "max_features": [*GROWTH_CONSTRAINTS["max_features"], _AUTO],
        "max_bins": [Interval(Integral, 2, 255, closed="both")],
        "monotonic_cst": ["array-like", dict, None],
        "early_stopping": ["boolean", _AUTO],
        "validation_fraction": [between(0, 1, "neither")],
        "n_iter_no_change": [at_least(1), _AUTO],
        "tol": [between(0, 1, "left")],
    }
    _sweeps = ("n_estimators",)
    early_stopping: bool | str
    loss: str
    trees_: Trees
    level_tables_: LevelTables

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
    ) -> Self:
        """Learn from a table. With `X_val` and `y_val`, stop early on those rows instead of a part of X."""
        if (X_val is None) != (y_val is None) or (X_val is None and sample_weight_val is not None):
            raise InputError("Give X_val and y_val together.")
        return self._fit_table(X, y, sample_weight, held=None if X_val is None else (X_val, y_val, sample_weight_val))

    def staged_predict(self, X: Any) -> Iterator[NDArray[Any]]:
        """The predictions after each round."""
        return (self._labels(self._from_raw(raw)) for raw in self._staged_raw(X))

    @property
    def n_estimators_(self) -> int:
        """The number of rounds in the model. With more than two classes, a round has a tree for each."""
        self._require_fitted()
        return self.trees_.n_trees // len(self.baseline_)

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of the gain of all splits."""
        self._require_fitted()
        tables, n_features = self.level_tables_, self.schema_.n_features
        sources = np.append(np.arange(n_features), tables.sources[tables.columns != tables.sources])
        return self._by_column(sums_by(sources, column_gains(self.trees_, len(sources)), n_features))

    def describe(self) -> Description:
        facts: dict[str, Cell] = {"loss": self.loss, "rounds": self.n_estimators_, "learning rate": self.learning_rate_}
        facts["leaves per tree"] = len(self.trees_.values) / self.trees_.n_trees
        if len(self.validation_loss_):
            facts["least validation loss"] = float(self.validation_loss_.min())
        return Description("Gradient boosting", facts, [self._importance_grid()])

    @property
    def _loss(self) -> int:
        raise NotImplementedError

    def _objective(self) -> Objective:
        raise NotImplementedError

    def _validation_targets(self, y: NDArray[Any]) -> Floats:
        raise NotImplementedError

    def _fit(self, data: Training, held: tuple[Any, Any, Any] | None = None, **changes: Any) -> None:
        """`changes` to the plan come from `shared_rounds`."""
        plan, validation = plan_for(self, data, held is not None)._replace(**changes), None
        if held is not None:
            X = self._encode(held[0])
            targets = self._validation_targets(as_vector(held[1], X.shape[0], type(self).__name__))
            validation = Rows(X, targets, encode_weights(held[2], X.shape[0]))
            if not validation.weights.any():
                raise InputError("Every weight in sample_weight_val is zero.")
        rows, seed = Rows(data.X, data.targets, data.weights), int(self._seeds(1)[0])
        self.level_tables_, boosted = train(
            rows, data.n_levels, self._objective(), plan, validation, seed, self._n_threads
        )
        self.baseline_, self.trees_, self.validation_loss_ = boosted
        self.learning_rate_ = plan.settings.learning_rate
        if not np.isfinite(self.trees_.gains).all() or not np.abs(self.trees_.values).sum() < 1e100:
            raise InputError(f"Boosting diverged with learning_rate={self.learning_rate_:g}. Lower it.")

    def _raw(self, X: AnyMatrix) -> Floats2:
        raw = sum_values(self.trees_, self.level_tables_.widen(X), self._n_threads, n_outputs=len(self.baseline_))
        raw += self.baseline_
        return raw

    def _staged_raw(self, X: Any) -> Iterator[Floats2]:
        X = self._encode(X)
        X, width = self.level_tables_.widen(X), len(self.baseline_)
        sums = np.zeros((X.shape[0], width))
        for first in range(0, self.trees_.n_trees, width):
            sums += sum_values(self.trees_.part(first, first + width), X, self._n_threads, n_outputs=width)
            yield sums + self.baseline_

    def _from_raw(self, raw: Floats2) -> Floats2:
        return losses.predictions(self._loss, raw)

    def _outputs(self, X: AnyMatrix) -> Floats2:
        return self._from_raw(self._raw(X))

    def _sweep(self, name: str, values: Sequence[Any], data: Training, X: AnyMatrix) -> list[Floats2]:
        stops_early = self.early_stopping != "auto" and self.early_stopping
        counts = [] if stops_early else [value for value in values if value != "auto"]
        outputs = dict(zip(counts, self._outputs_by_round(counts, data, X), strict=True)) if counts else {}
        others = [value for value in values if value not in outputs]
        outputs.update(zip(others, refit_each(self, name, others, data, X), strict=True))
        return [outputs[value] for value in values]

    def _outputs_by_round(self, counts: Sequence[int], data: Training, X: AnyMatrix) -> list[Floats2]:
        whole = fitted_with(self, data, n_estimators=max(counts))
        X, width = whole.level_tables_.widen(X), len(whole.baseline_)

        def rounds(first: int, last: int) -> Floats2:
            return sum_values(whole.trees_.part(first * width, last * width), X, self._n_threads, n_outputs=width)

        return [self._from_raw(sums + whole.baseline_) for sums in running_sums(counts, rounds)]

    def _is_sound(self) -> bool:
        width = 1 if self._n_outputs == 2 else self._n_outputs
        return (
            isinstance(self.level_tables_, LevelTables)
            and self.level_tables_.suit(self._n_levels)
            and is_array(self.baseline_, np.float64, 1)
            and is_array(self.validation_loss_, np.float64, 1)
            and isinstance(self.learning_rate_, Real)
            and len(self.baseline_) == width
            and bool(np.isfinite(self.baseline_).all())
            and are_sound(self.trees_, self.level_tables_.widen_levels(self._n_levels), 1)
            and self.trees_.n_pure == self.trees_.n_trees % width == 0
        )


class GradientBoostingClassifier(Classifier, BoostingModel):
    """Trees grown leaf by leaf on the gradients of the log loss, with categories and missing values as they come.

    With `n_estimators="auto"`, the other "auto" settings are sized to the table, the number of rounds is found on a
    validation part, and the model is then fitted to all rows. With a number of rounds, they are the usual ones: rate
    0.1, 31 leaves of at least 20 rows, no penalty, no sampling and no early stopping.

    >>> model = GradientBoostingClassifier().fit(table.drop("churn"), table["churn"])
    >>> model.n_estimators_, model.predict_proba(new_rows)
    """

    _parameter_constraints: ClassVar = {
        **BoostingModel._parameter_constraints,
        **CLASS_WEIGHT_CONSTRAINTS,
        "loss": [StrOptions({"log_loss"})],
    }

    def __init__(
        self,
        *,
        loss: str = "log_loss",
        n_estimators: int | str = "auto",
        learning_rate: float | str = "auto",
        max_leaf_nodes: int | str | None = "auto",
        max_depth: int | None = None,
        min_samples_leaf: float | str = "auto",
        l2_regularization: float | str = "auto",
        subsample: float | str = "auto",
        max_features: float | str | None = "auto",
        max_bins: int = 255,
        monotonic_cst: Any = None,
        early_stopping: bool | str = "auto",
        validation_fraction: float = 0.15,
        n_iter_no_change: int | str = "auto",
        tol: float = 1e-4,
        class_weight: dict[Any, float] | str | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self._keep_parameters(locals())

    def predict(self, X: Any) -> NDArray[Any]:
        """The most probable class of each row."""
        raw = self._raw(self._encode(X))
        return self.classes_.take(raw[:, 0] > 0.0) if len(self.classes_) == 2 else self._labels(raw)

    def decision_function(self, X: Any) -> Floats:
        """The raw scores: the log odds of the second class, or one score for each of more classes."""
        return self._scores(self._raw(self._encode(X)))

    def staged_decision_function(self, X: Any) -> Iterator[Floats]:
        return map(self._scores, self._staged_raw(X))

    def staged_predict_proba(self, X: Any) -> Iterator[Floats2]:
        return map(self._from_raw, self._staged_raw(X))

    def _scores(self, raw: Floats2) -> Floats:
        return raw[:, 0] if raw.shape[1] == 1 else raw

    @property
    def _loss(self) -> int:
        return losses.LOGISTIC if len(self.classes_) == 2 else losses.SOFTMAX

    def _objective(self) -> Objective:
        return Objective(self._loss, 0.0, len(self.classes_))

    def _validation_targets(self, y: NDArray[Any]) -> Floats:
        return encode_known_labels(y, self.classes_, "y_val")


class GradientBoostingRegressor(Regressor, BoostingModel):
    """Gradient boosting for a number. See `GradientBoostingClassifier` for the "auto" settings.

    `loss` is "squared_error", "absolute_error", "huber", "quantile", "poisson" or "gamma". `alpha` is the quantile to
    predict (`quantile` is another name for it), or the share of errors that Huber's loss squares.
    """

    _parameter_constraints: ClassVar = {
        **BoostingModel._parameter_constraints,
        "loss": [StrOptions(set(_LOSSES))],
        "alpha": [between(0, 1, "neither")],
        "quantile": [between(0, 1, "neither"), None],
    }
    alpha: float
    quantile: float | None

    def __init__(
        self,
        *,
        loss: str = "squared_error",
        alpha: float = 0.9,
        quantile: float | None = None,
        n_estimators: int | str = "auto",
        learning_rate: float | str = "auto",
        max_leaf_nodes: int | str | None = "auto",
        max_depth: int | None = None,
        min_samples_leaf: float | str = "auto",
        l2_regularization: float | str = "auto",
        subsample: float | str = "auto",
        max_features: float | str | None = "auto",
        max_bins: int = 255,
        monotonic_cst: Any = None,
        early_stopping: bool | str = "auto",
        validation_fraction: float = 0.15,
        n_iter_no_change: int | str = "auto",
        tol: float = 1e-4,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self._keep_parameters(locals())

    @property
    def _loss(self) -> int:
        return _LOSSES[self.loss]

    def _objective(self) -> Objective:
        level = {"absolute_error": 0.5, "quantile": self.quantile or self.alpha}.get(self.loss, self.alpha)
        return Objective(self._loss, float(level), 0)

    def _encode_targets(self, y: NDArray[Any], weights: Floats) -> Floats:
        targets = encode_numbers(y)
        counted = targets[weights > 0] if self.loss in ("poisson", "gamma") else targets[:0]
        allowed = counted >= 0 if self.loss == "poisson" else counted > 0
        if len(counted) and not (allowed.all() and counted.any()):
            needs = "no negative target, and one above zero" if self.loss == "poisson" else "every target above zero"
            raise InputError(f"loss={self.loss!r} needs {needs}.")
        return targets

    def _validation_targets(self, y: NDArray[Any]) -> Floats:
        return self._encode_targets(y, np.ones(len(y)))
