"""Bagging (Breiman, 1996): the mean or the vote of members that each learn from a random sample."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any, ClassVar

import joblib
import numpy as np
from numpy.typing import NDArray
from sklearn.utils import _safe_indexing

from inducer._jit import Floats, Floats2, Ints
from inducer._threads import parallel_map
from inducer.algorithms.ensemble.sampling import Bootstrap, Subsample
from inducer.algorithms.soundness import is_array
from inducer.algorithms.tree.nodes import COLUMN_SHIFT, Trees
from inducer.description import Cell, Description
from inducer.errors import InputError
from inducer.estimators.base import Classifier, Estimator, Regressor, Training
from inducer.estimators.growth import SHARE, column_count
from inducer.estimators.members import Ensemble, is_ours
from inducer.estimators.out_of_bag import record_out_of_bag, warn_if_swamped
from inducer.estimators.parameters import StrOptions, at_least, between
from inducer.estimators.sweeping import altered, first_members, fitted_with
from inducer.estimators.teacher import Teacher
from inducer.estimators.tree import DecisionTreeClassifier, DecisionTreeRegressor


class _Bagging(Ensemble):
    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **Ensemble._parameter_constraints,
        "max_samples": [at_least(1), between(0, None, "neither"), None],
        "max_features": [at_least(1), SHARE],
        "bootstrap": ["boolean"],
        "bootstrap_features": ["boolean"],
        "oob_score": ["boolean", callable],
    }
    _sweeps = ("n_estimators",)
    max_samples: float | None
    max_features: float
    bootstrap: bool
    bootstrap_features: bool
    oob_score: Any
    seen_: NDArray[np.bool_]  # [members, columns]

    @property
    def estimators_features_(self) -> list[Ints]:
        """For each member, the positions of the columns that it sees."""
        self._require_fitted()
        return list(map(np.flatnonzero, self.seen_))

    @property
    def estimators_samples_(self) -> list[Ints]:
        """For each member, the training rows in its bag, each once. A model file does not keep them."""
        self._require_fitted()
        if "_bags" not in vars(self):
            raise AttributeError("A model file does not keep estimators_samples_.")
        sampler, seeds, kept = self._bags
        return [np.flatnonzero(kept)[sampler.draw(seed) > 0] for seed in seeds]

    def describe(self) -> Description:
        self._require_fitted()
        facts: dict[str, Cell] = {"members": len(self.seen_), "member": " ".join(repr(self.estimator_).split())}
        if isinstance(self, Classifier):
            facts["combined by"] = "vote" if self._votes_hard else "mean probability"
        if hasattr(self, "oob_score_"):
            facts["out-of-bag score"] = self.oob_score_
        return Description("Bagging", facts, [*self._importance_grids()])

    @property
    def _member_weights(self) -> Floats:
        return np.ones(len(self.seen_))

    def _columns_of(self, index: int) -> Ints | None:
        return None if self.seen_[index].all() else np.flatnonzero(self.seen_[index])

    def _fit(self, data: Training, given: Any = None) -> None:
        self._choose_estimator()
        sampler = (Bootstrap if self.bootstrap else Subsample)(data.weights, self.max_samples)
        if self.bootstrap:
            warn_if_swamped(sampler)
        column_seed, *seeds = self._seeds(self.n_estimators + 1).tolist()
        self.seen_, self._bags = self._draw_columns(column_seed), (sampler, seeds, data.kept)
        teacher = Teacher(self, data, given)

        def learn(index: int, _: int = 0) -> Any:
            columns = self._columns_of(index)
            return self._learned_by(teacher.teach(sampler.draw(seeds[index]), seeds[index] >> 31, columns), columns)

        if is_ours(self.estimator_):
            self._keep(parallel_map(learn, range(len(seeds)), self._n_threads))
        else:  # other libraries may hold the GIL, or share one generator between threads
            self._keep(joblib.Parallel(self.n_jobs)(map(joblib.delayed(learn), range(len(seeds)))))
        if self.oob_score:
            self._score_out_of_bag(data, teacher.inputs)

    def _draw_columns(self, seed: int) -> NDArray[np.bool_]:
        usable = np.arange(self.n_features_in_) if self._passes_tables else np.unique(self.schema_.sources)
        if isinstance(self.max_features, Integral) and self.max_features > self.n_features_in_:
            raise InputError(f"max_features is {self.max_features}, but there are {self.n_features_in_} columns.")
        count, random = column_count(self.max_features, len(usable)), np.random.default_rng(seed)
        seen = np.full((self.n_estimators, self.n_features_in_), count == len(usable) and not self.bootstrap_features)
        for own in seen:
            if not own.all():
                own[random.choice(usable, count, replace=bool(self.bootstrap_features))] = True
        return seen

    def _score_out_of_bag(self, data: Training, inputs: Any) -> None:
        sampler, seeds, _ = self._bags
        sums, votes = np.zeros((len(data.targets), self._n_outputs)), np.zeros(len(data.targets), np.int64)
        for index, seed in enumerate(seeds):
            rows = np.flatnonzero(sampler.draw(seed) == 0)
            if len(rows):
                sums[rows] += self._ask_member(index, _safe_indexing(inputs, rows))
                votes[rows] += 1
        record_out_of_bag(self, data, sums, votes)

    def _outputs(self, X: Any) -> Floats2:
        return self._weighted_sum(X) / len(self.seen_)

    def _sweep(self, name: str, values: Sequence[Any], data: Training, X: Any) -> list[Floats2]:
        whole = fitted_with(self, data, n_estimators=max(values))
        return [
            altered(whole, members_=first_members(whole.members_, count), seen_=whole.seen_[:count])._outputs(X)
            for count in values
        ]

    def _is_sound(self) -> bool:
        if not (is_array(self.seen_, np.bool_, 2) and len(self.seen_) and self.seen_.shape[1] == self.n_features_in_):
            return False
        seen = self.seen_[:, self.schema_.sources]
        if not (seen.any(axis=1).all() and self._members_are_sound(len(seen))):
            return False
        if not isinstance(trees := self.members_, Trees) or seen.all():
            return True
        tests_seen = seen[trees.by_node(np.arange(len(seen))), trees.nodes["test"] >> COLUMN_SHIFT]
        return bool((tests_seen | (trees.nodes["child"] <= 0)).all())


class BaggingClassifier(Classifier, _Bagging):
    """Bagging of any classifier, by default of fully grown trees.

    Parameters are scikit-learn's, and `voting`: "soft" averages the members' probabilities, and "hard" counts votes.

    >>> model = BaggingClassifier(C45Classifier(), 50, oob_score=True).fit(table.drop("churn"), table["churn"])
    """

    _parameter_constraints: ClassVar = _Bagging._parameter_constraints | {"voting": [StrOptions({"soft", "hard"})]}
    voting: str

    def __init__(
        self,
        estimator: Any = None,
        n_estimators: int = 10,
        *,
        max_samples: float | None = None,
        max_features: float = 1.0,
        bootstrap: bool = True,
        bootstrap_features: bool = False,
        oob_score: Any = False,
        voting: str = "soft",
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self._keep_parameters(locals())

    def _default_estimator(self) -> Estimator:
        return DecisionTreeClassifier()

    def _fit(self, data: Training, given: Any = None) -> None:
        self.voting_ = self.voting
        super()._fit(data, given)

    def _is_sound(self) -> bool:
        return self.voting_ in ("soft", "hard") and super()._is_sound()

    @property
    def _votes_hard(self) -> bool:
        return self.voting_ == "hard"


class BaggingRegressor(Regressor, _Bagging):
    """Bagging of any regressor, by default of fully grown trees. It predicts their mean."""

    _votes_hard = False

    def __init__(
        self,
        estimator: Any = None,
        n_estimators: int = 10,
        *,
        max_samples: float | None = None,
        max_features: float = 1.0,
        bootstrap: bool = True,
        bootstrap_features: bool = False,
        oob_score: Any = False,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self._keep_parameters(locals())

    def _default_estimator(self) -> Estimator:
        return DecisionTreeRegressor()
