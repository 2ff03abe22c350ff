"""AdaBoost (Freund and Schapire, 1997), with SAMME for many classes (Zhu et al., 2009) and R2 (Drucker, 1997)."""

import warnings
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Any, ClassVar

import numpy as np
import sklearn
from numpy.typing import NDArray

from inducer._jit import Floats, Floats2, Ints
from inducer.algorithms.casts import sums_by
from inducer.algorithms.ensemble.adaboost import LOSSES, Distribution, new_distribution
from inducer.algorithms.ensemble.median import TreeMedian, median_of_answers
from inducer.algorithms.ensemble.votes import plain_answers
from inducer.algorithms.soundness import is_array
from inducer.algorithms.tree.nodes import Trees
from inducer.description import Cell, Description, Grid
from inducer.errors import InputError
from inducer.estimators.base import Classifier, Estimator, Regressor, Training
from inducer.estimators.members import Ensemble, prepared
from inducer.estimators.parameters import StrOptions, at_least, between
from inducer.estimators.rounds import boost
from inducer.estimators.sweeping import altered, first_members, fitted_with
from inducer.estimators.targets import as_vector, encode_known_labels, encode_numbers, encode_weights
from inducer.estimators.tree import DecisionTreeClassifier, DecisionTreeRegressor

_DESCRIBED_ROUNDS = 10


class _AdaBoost(Ensemble):
    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **Ensemble._parameter_constraints,
        "learning_rate": [between(1e-100, 1e6, "both")],
        "resample": ["boolean"],
        "max_depth": [at_least(1), None],
    }
    _sweeps = ("n_estimators",)
    learning_rate: float
    resample: bool
    max_depth: int | None
    estimator_errors_: Floats
    estimator_weights_: Floats

    def staged_distributions(self, X: Any, y: Any, sample_weight: Any = None) -> Iterator[Floats]:
        """The distribution over the rows that each round learned from, worked out again from the training rows."""
        inputs = self._encode(X)
        targets, weights = self._known_targets(y, inputs.shape[0]), encode_weights(sample_weight, inputs.shape[0])
        kept = weights > 0
        if not kept.any():
            raise InputError("Every sample weight is zero, so there is no distribution.")
        distribution = self._distribution(targets[kept], weights[kept])
        for index, alpha in enumerate(self.estimator_weights_.tolist()):
            weights[kept] = distribution.weights
            yield weights / weights.sum()
            if index + 1 < len(self.estimator_weights_):
                answers = plain_answers(self._ask_member(index, inputs), self._votes_hard)
                distribution.update(distribution.measure(answers[kept]), alpha)

    def staged_predict(self, X: Any) -> Iterator[NDArray[Any]]:
        """What `predict` would say after each round."""
        raise NotImplementedError

    def staged_score(self, X: Any, y: Any, sample_weight: Any = None) -> Iterator[float]:
        """What `score` would say after each round."""
        score = sklearn.metrics.accuracy_score if isinstance(self, Classifier) else sklearn.metrics.r2_score
        for predicted in self.staged_predict(X):
            yield float(score(y, predicted, sample_weight=sample_weight))

    def describe(self) -> Description:
        self._require_fitted()
        facts: dict[str, Cell] = {
            "rounds": len(self.estimator_weights_),
            "member": " ".join(repr(self.estimator_).split()),
        }
        shown = zip(self.estimator_errors_[:_DESCRIBED_ROUNDS].tolist(), self.estimator_weights_.tolist(), strict=False)
        rounds = Grid("First rounds", ["round", "error", "alpha"], [[at, *pair] for at, pair in enumerate(shown, 1)])
        return Description("AdaBoost", facts | self._more_facts(), [rounds, *self._importance_grids()])

    def _more_facts(self) -> dict[str, Cell]:
        return {}

    def _distribution(self, targets: Floats, weights: Floats) -> Distribution:
        raise NotImplementedError

    def _known_targets(self, y: Any, n_rows: int) -> Floats:
        raise NotImplementedError

    @property
    def _member_weights(self) -> Floats:
        return self.estimator_weights_

    def _fit(self, data: Training, given: Any = None) -> None:
        if self.estimator is not None and self.max_depth is not None:
            raise InputError("max_depth is for the default tree. With an estimator, set the estimator's own.")
        self._choose_estimator()
        distribution = self._distribution(data.targets, data.weights)
        rounds = boost(self, data, given, distribution, float(self.learning_rate), bool(self.resample))
        self.estimator_errors_ = np.array([error for some in rounds for error in some.errors], np.float64)
        self.estimator_weights_ = np.array([alpha for some in rounds for alpha in some.alphas], np.float64)
        learned = [some.learned for some in rounds]
        del rounds  # so that `_keep` can let go of each tree
        self._keep(learned)

    def _sweep(self, name: str, values: Sequence[Any], data: Training, X: Any) -> list[Floats2]:
        whole = fitted_with(self, data, n_estimators=max(values))
        members, alphas = whole.members_, whole.estimator_weights_
        return [
            altered(whole, members_=first_members(members, count), estimator_weights_=alphas[:count])._outputs(X)
            for count in values
        ]

    def _is_sound(self) -> bool:
        alphas, errors = self.estimator_weights_, self.estimator_errors_
        if not (is_array(alphas, np.float64, 1) and is_array(errors, np.float64, 1) and len(alphas) == len(errors)):
            return False
        in_range = (alphas > 0) & (alphas < 1e100) & (errors >= 0) & (errors <= 1.001)
        return bool(in_range.all()) and self._members_are_sound(len(alphas))


class AdaBoostClassifier(Classifier, _AdaBoost):
    """AdaBoost of any classifier, by default of stumps.

    A round of weighted error e among K classes votes with alpha = learning_rate * (ln((1 - e) / e) + ln(K - 1)) / 2.
    `estimator_errors_` and `estimator_weights_` hold each e and alpha. Parameters are scikit-learn's, and:

    - `algorithm`: "M1" leaves out ln(K - 1). It needs members that err under 1/2, and suits strong ones better.
    - `resample`: whether a member learns from a sample of the distribution even though it could take weights.
    - `max_depth`: of the default tree.

    >>> model = AdaBoostClassifier(C45Classifier(), n_estimators=100, algorithm="M1").fit(X, y)
    >>> model.margins(X, y).min()
    """

    _votes_hard = True
    _parameter_constraints: ClassVar = _AdaBoost._parameter_constraints | {"algorithm": [StrOptions({"SAMME", "M1"})]}
    algorithm: str

    def __init__(
        self,
        estimator: Any = None,
        *,
        n_estimators: int = 50,
        learning_rate: float = 1.0,
        algorithm: str = "SAMME",
        resample: bool = False,
        max_depth: int | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self._keep_parameters(locals())

    def predict(self, X: Any) -> NDArray[Any]:
        """The class with the most weight of votes."""
        return self._labels(self._votes(self._encode(X)))

    def decision_function(self, X: Any) -> Floats:
        """As in scikit-learn: from -1 / (K - 1) to 1 for each of K classes, and for two one score from -2 to 2."""
        return self._decisions(self._votes(self._encode(X)))

    def margins(self, X: Any, y: Any) -> Floats:
        """From -1 to 1 for each row: the right class's share of the vote less the greatest share of another."""
        votes = self._votes(self._encode(X))
        return _margins(votes, self._known_targets(y, len(votes)).astype(np.int64))

    def staged_predict(self, X: Any) -> Iterator[NDArray[Any]]:
        """What `predict` would say after each round."""
        return map(self._labels, self._staged_votes(X))

    def staged_predict_proba(self, X: Any) -> Iterator[Floats2]:
        return map(self._probabilities, self._staged_votes(X))

    def staged_decision_function(self, X: Any) -> Iterator[Floats]:
        return map(self._decisions, self._staged_votes(X))

    def staged_margins(self, X: Any, y: Any) -> Iterator[Floats]:
        labels = self._known_targets(y, self._encode(X).shape[0]).astype(np.int64)
        return (_margins(votes, labels) for votes in self._staged_votes(X))

    @property
    def normalizers_(self) -> Floats:
        """Each round's Z. The weighted training error after t rounds is at most the product of the first t."""
        self._require_fitted()
        errors, alphas = self.estimator_errors_, self.estimator_weights_
        return errors * np.exp(np.minimum(alphas, 700)) + (1 - errors) * np.exp(-alphas)

    @property
    def n_classes_(self) -> int:
        return len(self.classes_)

    def _default_estimator(self) -> Estimator:
        return DecisionTreeClassifier(max_depth=self.max_depth or 1)

    def _fit(self, data: Training, given: Any = None) -> None:
        self.class_prior_ = sums_by(data.targets.astype(np.int64), data.weights, data.n_classes) / data.weights.sum()
        super()._fit(data, given)
        if not len(self.estimator_weights_):
            warnings.warn(
                "The first member is no better than chance, so AdaBoost answers with the class shares. "
                "Give it a stronger estimator, or raise max_depth.",
                stacklevel=4,
            )

    def _distribution(self, targets: Floats, weights: Floats) -> Distribution:
        return new_distribution(targets, weights, 2 if self.algorithm == "M1" else int(np.sum(self.class_prior_ > 0)))

    def _known_targets(self, y: Any, n_rows: int) -> Floats:
        return encode_known_labels(as_vector(y, n_rows, type(self).__name__), self.classes_, "y")

    def _votes(self, inputs: Any) -> Floats2:
        """[rows, classes]: the sum of the alphas for each; without any members, the prior."""
        if not len(self.estimator_weights_):
            return np.tile(self.class_prior_, (inputs.shape[0], 1))
        return self._weighted_sum(inputs)

    def _staged_votes(self, X: Any) -> Iterator[Floats2]:
        inputs = self._encode(X)
        return accumulate(alpha * self._ask_member(at, inputs) for at, alpha in enumerate(self.estimator_weights_))

    def _outputs(self, X: Any) -> Floats2:
        votes = self._votes(X)
        return self._probabilities(votes) if len(self.estimator_weights_) else votes

    def _probabilities(self, votes: Floats2) -> Floats2:
        """In proportion to exp(2 votes), the odds at which the exponential loss is least (Friedman et al., 2000)."""
        odds = np.exp(2 * (votes - votes.max(axis=1, keepdims=True))) * (self.class_prior_ > 0)
        return odds / odds.sum(axis=1, keepdims=True)

    def _decisions(self, votes: Floats2) -> Floats:
        n_classes = len(self.classes_)
        scores = (n_classes * votes / votes.sum(axis=1, keepdims=True) - 1) / max(n_classes - 1, 1)
        return scores[:, 1] - scores[:, 0] if n_classes == 2 else scores

    def _more_facts(self) -> dict[str, Cell]:
        log_bound = np.log(np.maximum(self.normalizers_, 1e-300)).sum()
        return {"training error at most": float(np.exp(log_bound))} if log_bound < 0 else {}

    def _is_sound(self) -> bool:
        prior = self.class_prior_
        whole = is_array(prior, np.float64, 1) and len(prior) == len(self.classes_)
        return whole and bool((prior >= 0).all() and abs(prior.sum() - 1) < 1e-6) and super()._is_sound()


def _margins(votes: Floats2, labels: Ints) -> Floats:
    right = np.arange(votes.shape[1]) == labels[:, None]
    return (votes[right] - np.where(right, 0, votes).max(axis=1)) / votes.sum(axis=1)


class AdaBoostRegressor(Regressor, _AdaBoost):
    """AdaBoost.R2 of any regressor, by default of trees of depth 3. It predicts their weighted median.

    A row's loss is its error over the round's largest: as it is ("linear"), squared, or as 1 - exp(-that). A round of
    mean loss e has alpha = learning_rate * ln((1 - e) / e). With `resample=False`, a member that takes weights learns
    from the distribution itself and not from a sample of it. `max_depth` is that of the default tree.
    """

    _votes_hard = False
    _parameter_constraints: ClassVar = _AdaBoost._parameter_constraints | {"loss": [StrOptions(set(LOSSES))]}
    loss: str

    def __init__(
        self,
        estimator: Any = None,
        *,
        n_estimators: int = 50,
        learning_rate: float = 1.0,
        loss: str = "linear",
        resample: bool = True,
        max_depth: int | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self._keep_parameters(locals())

    def staged_predict(self, X: Any) -> Iterator[Floats]:
        """What `predict` would say after each round."""
        answers, alphas = self._answers(self._encode(X)), self.estimator_weights_
        return (median_of_answers(answers[:, :count], alphas[:count]) for count in range(1, len(alphas) + 1))

    def _default_estimator(self) -> Estimator:
        return DecisionTreeRegressor(max_depth=self.max_depth or 3)

    def _distribution(self, targets: Floats, weights: Floats) -> Distribution:
        return new_distribution(targets, weights, 0, self.loss)

    def _known_targets(self, y: Any, n_rows: int) -> Floats:
        return encode_numbers(as_vector(y, n_rows, type(self).__name__))

    def _answers(self, inputs: Any) -> Floats2:
        return np.hstack([self._ask_member(index, inputs) for index in range(len(self.estimator_weights_))])

    def _outputs(self, X: Any) -> Floats2:
        if isinstance(self.members_, Trees):
            return self._median.predict(X, self._n_threads)[:, None]
        return median_of_answers(self._answers(X), self.estimator_weights_)[:, None]

    @prepared
    def _median(self) -> TreeMedian:
        assert isinstance(self.members_, Trees)
        return TreeMedian(self.members_, self.estimator_weights_)

    def _is_sound(self) -> bool:
        return super()._is_sound() and len(self.estimator_weights_) > 0
