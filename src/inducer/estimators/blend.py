"""Several fitted models as one: a weighted mean of their answers, calibrated, and a rule for choosing a class."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone, is_classifier

from inducer._jit import Floats, Floats2
from inducer._records import record
from inducer.algorithms.soundness import is_array
from inducer.description import Cell, Description, Grid
from inducer.errors import InputError
from inducer.estimators.base import Classifier, Estimator, Regressor
from inducer.table.sparse import SparseRows, is_sparse

LEAST_CHANCE = 1e-9


@record
class LogScale(NamedTuple):
    """A member learns ln(y + offset). Its answers are held within the range that it saw, and then undone."""

    offset: float
    low: float
    high: float
    factor: float = 1.0  # makes up for the mean of a logarithm being below the logarithm of the mean

    @staticmethod
    def of(y: Floats) -> "LogScale":
        offset = 0.0 if y.min() > 0 else float(np.quantile(y[y > 0], 0.1))
        return LogScale(offset, float(np.log(y.min() + offset)), float(np.log(y.max() + offset)))

    def apply(self, y: Floats) -> Floats:
        return np.log(y + self.offset)

    def undo(self, answers: Floats2) -> Floats2:
        return np.exp(np.clip(answers, self.low, self.high)) * self.factor - self.offset


@record
class Member(NamedTuple):
    learner: str
    models: tuple[Estimator, ...]  # averaged: one, or one for each fold
    weight: float
    log_scale: LogScale | None = None


@record
class Finish(NamedTuple):
    """What is done to the weighted mean."""

    prior: Floats  # each class's share, or the mean
    sharpness: float = 1.0  # 0 gives the prior, 1 changes nothing, and more is bolder
    costs: Floats2 | None = None  # [true class, predicted class]; None gives the most probable

    def calibrated(self, outputs: Floats2, classifies: bool) -> Floats2:
        if self.sharpness == 1:
            return outputs
        if not classifies:
            return self.prior + self.sharpness * (outputs - self.prior)
        odds = np.maximum(outputs / np.maximum(self.prior, LEAST_CHANCE), LEAST_CHANCE) ** self.sharpness * self.prior
        return odds / odds.sum(axis=1, keepdims=True)

    def choices(self, probabilities: Floats2) -> NDArray[np.intp]:
        """The class of least expected cost, among those that training had."""
        if self.costs is None:
            return probabilities.argmax(axis=1)
        return np.where(self.prior > 0, np.einsum("rt,tp->rp", probabilities, self.costs), np.inf).argmin(axis=1)

    @property
    def threshold(self) -> float | None:
        """Of two classes, the probability above which the second is chosen, if that is not one half."""
        if self.costs is None or len(self.prior) != 2:
            return None
        return float(self.costs[0, 1] / (self.costs[0, 1] + self.costs[1, 0]))


@record
@dataclass(frozen=True, eq=False)
class Mixture:
    members: tuple[Member, ...]
    finish: Finish

    @cached_property
    def models(self) -> list[Estimator]:
        return [model for member in self.members for model in member.models]

    @cached_property
    def encoders(self) -> dict[int, Estimator]:
        """By each model's id, the first that encodes a table just as it does."""

        def alike(one: Estimator, other: Estimator) -> bool:
            forms = {(model._takes_sparse, model._takes_sparse_matrices) for model in (one, other)}
            return len(forms) == 1 and one.schema_ == other.schema_

        return {id(model): next(other for other in self.models if alike(model, other)) for model in self.models}

    @cached_property
    def n_encoders(self) -> int:
        return len(set(map(id, self.encoders.values())))

    def __getstate__(self) -> dict[str, Any]:
        return {"members": self.members, "finish": self.finish}


class Blend(Estimator):
    """`inducer fit` and the Auto estimators make these. Fitting one again keeps its members' settings and weights."""

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {"recipe": [Mixture]}
    recipe: Mixture
    mixture_: Mixture

    def __init__(self, recipe: Any = None) -> None:
        self._keep_parameters(locals())

    @classmethod
    def of(cls, mixture: Mixture, view: Estimator) -> Self:
        """From fitted members. `view` has the schema and the classes of all their rows."""
        unfitted = tuple(member._replace(models=(clone(member.models[0]),)) for member in mixture.members)
        return view._lend_schema(cls(Mixture(unfitted, mixture.finish)), mixture_=mixture)

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit each member of the recipe once, on all of these rows."""
        return self._fit_table(X, y, sample_weight)

    def describe(self) -> Description:
        self._require_fitted()
        members, finish = self.mixture_.members, self.mixture_.finish
        leader = members[0].models[0].describe()
        facts: dict[str, Cell] = {"calibration slope": finish.sharpness} if finish.sharpness != 1 else {}
        if finish.threshold is not None:
            facts[f"says {self.classes_[1]} above a probability of"] = finish.threshold
        if len(self.mixture_.models) == 1:
            facts |= {"learns": "the logarithm of the target"} if members[0].log_scale else {}
            return Description(leader.title, leader.facts | facts, leader.sections)
        rows: list[list[Cell]] = [
            [one.learner + " on a log scale" * bool(one.log_scale), one.weight, len(one.models), _settings(one)]
            for one in members
        ]
        grid = Grid("Members", ["learner", "weight", "models", "settings"], rows)
        return Description("Ensemble", {"members": len(members)} | facts, [grid])

    def _fit(self, data: Any) -> None:
        y = self.classes_[data.targets.astype(np.intp)] if data.n_classes else data.targets
        if len(self.recipe.finish.prior) != self._n_outputs:
            raise InputError("These rows have other classes than the ensemble was made for. Use AutoClassifier.")

        def fitted(member: Member) -> Member:
            targets = y if member.log_scale is None else member.log_scale.apply(y)
            return member._replace(models=(clone(member.models[0]).fit(data.table, targets, data.weights),))

        self.mixture_ = Mixture(tuple(map(fitted, self.recipe.members)), self.recipe.finish)

    def _encode(self, X: Any) -> Any:
        """Members have schemas of their own, so the table goes to them as it is."""
        self._require_fitted()
        return X

    def _outputs(self, X: Any) -> Floats2:
        mixture, encoded = self.mixture_, {}
        if mixture.n_encoders > 1 and not (isinstance(X, np.ndarray | SparseRows) or is_sparse(X)):
            X = self.schema_.open(X).shared()
        total: Any = 0.0
        for member in mixture.members:
            for model in member.models:
                if (key := id(encoder := mixture.encoders[id(model)])) not in encoded:
                    encoded[key] = encoder._encode(X)
                total = total + member.weight / len(member.models) * self._answers(member, model, encoded[key])
        return mixture.finish.calibrated(total, is_classifier(self))

    def _answers(self, member: Member, model: Estimator, X: Any) -> Floats2:
        outputs = model._outputs(X)
        if outputs.shape[1] < self._n_outputs:  # its fold lacked a class
            outputs, some = np.zeros((len(outputs), self._n_outputs)), outputs
            outputs[:, self.classes_.searchsorted(model.classes_)] = some
        return outputs if member.log_scale is None else member.log_scale.undo(outputs)

    def _is_sound(self) -> bool:
        if not (isinstance(self.mixture_, Mixture) and self.mixture_.members):
            return False
        (prior, sharpness, costs), width = self.mixture_.finish, self._n_outputs
        if not (is_array(prior, np.float64, 1) and len(prior) == width and np.isfinite(prior).all()):
            return False
        if costs is not None and not (costs.shape == (width, width) and np.isfinite(costs).all()):
            return False
        return 0 <= sharpness <= 10 and all(map(self._is_member, self.mixture_.members))

    def _is_member(self, member: Member) -> bool:
        classes = set(getattr(self, "classes_", ()))
        for model in member.models:  # each was checked as it was loaded
            if not (isinstance(model, Estimator) and "schema_" in vars(model) and not isinstance(model, Blend)):
                return False
            if is_classifier(model) != is_classifier(self) or not set(getattr(model, "classes_", ())) <= classes:
                return False
        scale = member.log_scale or LogScale(0, 0, 0)
        return bool(member.models) and 0 < member.weight <= 1 and bool(np.isfinite(scale).all()) and scale.high < 700


class BlendClassifier(Classifier, Blend):
    def _labels(self, outputs: Floats2) -> NDArray[Any]:
        return self.classes_[self.mixture_.finish.choices(outputs)]


class BlendRegressor(Regressor, Blend):
    pass


def _settings(member: Member) -> str:
    model = member.models[0]
    usual = type(model)().get_params(deep=False)
    given = {name: value for name, value in model.get_params(deep=False).items() if repr(value) != repr(usual[name])}
    return ", ".join(f"{name}={value}" for name, value in given.items() if name not in ("n_jobs", "random_state"))
