"""Scores of predictions against the truth."""

import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import sklearn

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
        lacking = (self.needs_positive and target.positive is None) or (self.name == "cost" and not target.costs)
        return self.task == target.task and not lacking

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


# The choice is corrected with thousands of scores, and scikit-learn checks its input for longer than these take.
def _mse(outcome: Outcome) -> float:
    return float(np.average((outcome.y - outcome.predicted) ** 2, weights=outcome.weights))


def _mae(outcome: Outcome) -> float:
    return float(np.average(np.abs(outcome.y - outcome.predicted), weights=outcome.weights))


def _r2(outcome: Outcome) -> float:
    spread = _mse(replace(outcome, predicted=np.average(outcome.y, weights=outcome.weights)))
    return 1 - _mse(outcome) / spread if spread and np.ptp(outcome.y) else math.nan


def _balanced_accuracy(outcome: Outcome) -> float:
    right, totals = (np.bincount(outcome.y, outcome.weights * rows) for rows in (outcome.y == outcome.predicted, 1))
    return float(np.mean(right[totals > 0] / totals[totals > 0]))


def _f1(outcome: Outcome) -> float:
    real, flagged = outcome.y == outcome.target.positive, outcome.predicted == outcome.target.positive
    hits, cases, alarms = (outcome.weights[rows].sum() for rows in (real & flagged, real, flagged))
    return 2 * hits / (cases + alarms) if hits else 0.0


def _of_ranks(name: str) -> Callable[[Outcome], float]:
    """One of scikit-learn's, looked up late, since importing them would add a third to `inducer predict`."""

    def score(outcome: Outcome) -> float:
        positive, function = outcome.target.positive, getattr(sklearn.metrics, name)
        return function(outcome.y == positive, outcome.probabilities[:, positive], sample_weight=outcome.weights)

    return score


def rate_counts(outcome: Outcome, name: str) -> tuple[np.ndarray, np.ndarray]:
    """For a metric in RATES: the rows that it counts, and the rows that it is a share of."""
    if name == "accuracy":
        return outcome.y == outcome.predicted, np.ones(len(outcome.y), bool)
    real, flagged = outcome.y == outcome.target.positive, outcome.predicted == outcome.target.positive
    counted, among = {
        "precision": (real, flagged),
        "recall": (flagged, real),
        "tpr": (flagged, real),
        "fnr": (~flagged, real),
        "tnr": (~flagged, ~real),
        "fpr": (flagged, ~real),
    }[name]
    return counted & among, among


def _rate(name: str, title: str, higher_is_better: bool = True) -> Metric:
    def share(outcome: Outcome) -> float:
        counted, among = (outcome.weights[rows].sum() for rows in rate_counts(outcome, name))
        return counted / among if among else 0.0 if name == "precision" else math.nan

    return Metric(name, title, "classification", share, higher_is_better, name != "accuracy")


def _cost(outcome: Outcome) -> float:
    costs = np.array(outcome.target.costs)
    costs = np.vstack([costs, np.full(len(costs), costs.max())])  # For a class that training never saw.
    return float(np.average(costs[outcome.y, outcome.predicted], weights=outcome.weights))


def _for_positive(name: str, title: str, function: Callable[[Outcome], float]) -> Metric:
    return Metric(name, title, "classification", function, needs_positive=True)


RATES = ("accuracy", "precision", "recall", "tpr", "tnr", "fpr", "fnr")
METRICS = {
    metric.name: metric
    for metric in [
        _rate("accuracy", "accuracy"),
        Metric("balanced_accuracy", "balanced accuracy", "classification", _balanced_accuracy),
        Metric("log_loss", "log loss", "classification", _log_loss, higher_is_better=False),
        _for_positive("roc_auc", "ROC AUC", _of_ranks("roc_auc_score")),
        _for_positive("average_precision", "average precision", _of_ranks("average_precision_score")),
        _rate("precision", "precision"),
        _rate("recall", "recall"),
        _for_positive("f1", "F1", _f1),
        _rate("tpr", "true positive rate"),
        _rate("tnr", "true negative rate"),
        _rate("fpr", "false positive rate", higher_is_better=False),
        _rate("fnr", "false negative rate", higher_is_better=False),
        Metric("cost", "cost per row", "classification", _cost, higher_is_better=False),
        Metric("rmse", "RMSE", "regression", lambda outcome: math.sqrt(_mse(outcome)), higher_is_better=False),
        Metric("mse", "MSE", "regression", _mse, higher_is_better=False),
        Metric("mae", "MAE", "regression", _mae, higher_is_better=False),
        Metric("r2", "R²", "regression", _r2),
    ]
}


def choose_metric(name: str | None, target: Target) -> Metric:
    if name is None:
        return METRICS["log_loss" if target.task == "classification" else "rmse"]
    metric = METRICS.get(name.lower().replace("-", "_"))
    if metric is None or metric.task != target.task:
        raise unknown_name(f"{target.task} metric", name, (m.name for m in METRICS.values() if m.task == target.task))
    if metric.name == "cost" and not target.costs:
        raise InputError("The metric cost needs the price of the errors, such as --cost fn=5.")
    if not metric.suits(target):
        raise InputError(f"{metric.name} scores one class against the rest. Name that class with --positive.")
    return metric


def all_scores(outcome: Outcome) -> dict[str, float]:
    """Every score that suits the target and is defined on these rows."""
    scores = {name: metric.score(outcome) for name, metric in METRICS.items() if metric.suits(outcome.target)}
    return {name: score for name, score in scores.items() if math.isfinite(score)}


def jackknife_error(metric: Metric, outcome: Outcome, blocks: np.ndarray) -> float:
    """From leaving out each block: for a mean, the usual standard error of the blocks' scores, but defined for any."""
    names = np.unique(blocks)
    scores = np.array([metric.score(outcome.take(blocks != name)) for name in names if len(names) > 1])
    scores = scores[np.isfinite(scores)]
    return math.sqrt((len(scores) - 1) * scores.var()) if len(scores) else 0.0
