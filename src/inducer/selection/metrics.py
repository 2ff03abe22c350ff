"""Scores of predictions against the truth."""

import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from sklearn import metrics as sk

from inducer.errors import InputError
from inducer.selection.choices import unknown_name
from inducer.selection.target import Target


@dataclass(frozen=True)
class Outcome:
    """True and predicted values side by side. Classes are codes; a code beyond the last is a class never seen."""

    target: Target
    y: np.ndarray
    predicted: np.ndarray
    probabilities: np.ndarray  # rows x classes, so no columns for regression
    weights: np.ndarray
    train_rows: int

    def take(self, rows: np.ndarray) -> "Outcome":
        return replace(
            self,
            y=self.y[rows],
            predicted=self.predicted[rows],
            probabilities=self.probabilities[rows],
            weights=self.weights[rows],
        )


@dataclass(frozen=True)
class Metric:
    name: str
    title: str
    task: str
    function: Callable[[Outcome], float]
    higher_is_better: bool = True
    needs_positive: bool = False

    def suits(self, target: Target) -> bool:
        return self.task == target.task and not (self.needs_positive and target.positive is None)

    def score(self, outcome: Outcome) -> float:
        """NaN where these rows leave the score undefined, such as ROC AUC with one class."""
        with warnings.catch_warnings(action="ignore"):
            return float(self.function(outcome))

    def loss(self, score: float) -> float:
        return -score if self.higher_is_better else score


def _log_loss(outcome: Outcome) -> float:
    # A pure leaf says 0, but n rows cannot show a chance to be below about 1/n (Laplace's rule of succession).
    # The usual floor of 1e-15 would let a single such miss decide the leaderboard.
    n_classes = outcome.probabilities.shape[1]
    known = np.flatnonzero(outcome.y < n_classes)
    chance = np.zeros(len(outcome.y))
    chance[known] = outcome.probabilities[known, outcome.y[known]]
    floor = 1 / (outcome.train_rows + n_classes)
    return float(np.average(np.log(1 / np.maximum(chance, floor)), weights=outcome.weights))


def _of_values(function: Callable[..., float], **options: bool) -> Callable[[Outcome], float]:
    return lambda o: function(o.y, o.predicted, sample_weight=o.weights, **options)


def _of_flags(function: Callable[..., float]) -> Callable[[Outcome], float]:
    return lambda o: function(o.y == o.target.positive, o.predicted == o.target.positive, sample_weight=o.weights)


def _of_ranks(function: Callable[..., float]) -> Callable[[Outcome], float]:
    return lambda o: function(o.y == o.target.positive, o.probabilities[:, o.target.positive], sample_weight=o.weights)


def _for_positive(name: str, title: str, function: Callable[[Outcome], float]) -> Metric:
    return Metric(name, title, "classification", function, needs_positive=True)


METRICS = {
    metric.name: metric
    for metric in [
        Metric("accuracy", "accuracy", "classification", _of_values(sk.accuracy_score)),
        Metric("balanced_accuracy", "balanced accuracy", "classification", _of_values(sk.balanced_accuracy_score)),
        Metric("log_loss", "log loss", "classification", _log_loss, higher_is_better=False),
        _for_positive("roc_auc", "ROC AUC", _of_ranks(sk.roc_auc_score)),
        _for_positive("average_precision", "average precision", _of_ranks(sk.average_precision_score)),
        _for_positive("precision", "precision", _of_flags(sk.precision_score)),
        _for_positive("recall", "recall", _of_flags(sk.recall_score)),
        _for_positive("f1", "F1", _of_flags(sk.f1_score)),
        Metric("rmse", "RMSE", "regression", _of_values(sk.root_mean_squared_error), higher_is_better=False),
        Metric("mse", "MSE", "regression", _of_values(sk.mean_squared_error), higher_is_better=False),
        Metric("mae", "MAE", "regression", _of_values(sk.mean_absolute_error), higher_is_better=False),
        Metric("r2", "R²", "regression", _of_values(sk.r2_score, force_finite=False)),
    ]
}


def choose_metric(name: str | None, target: Target) -> Metric:
    if name is None:
        return METRICS["log_loss" if target.task == "classification" else "rmse"]
    metric = METRICS.get(name.lower().replace("-", "_"))
    if metric is None or metric.task != target.task:
        raise unknown_name(f"{target.task} metric", name, (m.name for m in METRICS.values() if m.task == target.task))
    if not metric.suits(target):
        raise InputError(f"{metric.name} scores one class against the rest. Name that class with --positive.")
    return metric


def all_scores(outcome: Outcome) -> dict[str, float]:
    """Every score that suits the target and is defined on these rows."""
    scores = {name: metric.score(outcome) for name, metric in METRICS.items() if metric.suits(outcome.target)}
    return {name: score for name, score in scores.items() if math.isfinite(score)}
