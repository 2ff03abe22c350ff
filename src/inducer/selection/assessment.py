"""How good a set of predictions is: scores beside a baseline, and how far they can be trusted."""

import math
from dataclasses import dataclass, replace

import numpy as np

from inducer.selection.card import COVERAGE
from inducer.selection.dataset import predict_prior
from inducer.selection.metrics import METRICS, Outcome, all_scores
from inducer.theory import holdout_bound

CONFIDENCE = 0.95
_RESAMPLES = 400


@dataclass(frozen=True)
class Certificate:
    error_at_most: float
    confidence: float
    errors: int
    n: int


@dataclass(frozen=True)
class Confusion:
    labels: list[str]
    counts: list[list[int]]  # Rows are true classes, columns predicted ones. Weights play no part.


@dataclass(frozen=True)
class Assessment:
    outcome: Outcome
    scores: dict[str, float]
    baseline: dict[str, float]
    confusion: Confusion | None


def assess(outcome: Outcome, prior: list[float]) -> Assessment:
    confusion = _confusion(outcome) if outcome.target.classes else None
    return Assessment(outcome, all_scores(outcome), all_scores(baseline_outcome(outcome, prior)), confusion)


def baseline_outcome(outcome: Outcome, prior: list[float]) -> Outcome:
    predicted, probabilities = predict_prior(prior, outcome.target, len(outcome.y))
    return replace(outcome, predicted=predicted, probabilities=probabilities)


def _confusion(outcome: Outcome) -> Confusion:
    labels = outcome.target.labels
    if outcome.y.max() >= len(labels):
        labels = [*labels, "(unknown)"]
    counts = np.bincount(outcome.y * len(labels) + outcome.predicted, minlength=len(labels) ** 2)
    return Confusion(labels, counts.reshape(len(labels), -1).tolist())


def certify(outcome: Outcome) -> Certificate:
    errors, n = int(np.sum(outcome.y != outcome.predicted)), len(outcome.y)
    return Certificate(holdout_bound(errors, n, 1 - CONFIDENCE), CONFIDENCE, errors, n)


def bootstrap_intervals(outcome: Outcome, units: np.ndarray, rng: np.random.Generator) -> dict[str, list[float]]:
    """Approximate percentile intervals for regression scores. Whole units are redrawn, as their rows are related."""
    names, unit_of_row = np.unique(units, return_inverse=True)
    if len(names) < 5:
        return {}
    samples: dict[str, list[float]] = {"rmse": [], "mae": [], "r2": []}
    for _ in range(_RESAMPLES):
        draws = np.bincount(rng.integers(len(names), size=len(names)), minlength=len(names))
        resampled = replace(outcome, weights=outcome.weights * draws[unit_of_row])
        for name, scores in samples.items():
            scores.append(METRICS[name].score(resampled))
    tails = [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2]
    intervals = {name: np.quantile(scores, tails, method="nearest").tolist() for name, scores in samples.items()}
    return {name: ends for name, ends in intervals.items() if np.isfinite(ends).all()}


def conformal_margin(outcome: Outcome) -> tuple[float, bool]:
    """The split-conformal half-width, and whether there were enough residuals for it to cover COVERAGE."""
    residuals = np.sort(np.abs(outcome.y - outcome.predicted))
    rank = math.ceil((len(residuals) + 1) * COVERAGE)
    return float(residuals[min(rank, len(residuals)) - 1]), rank <= len(residuals)
