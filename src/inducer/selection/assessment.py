"""How good a set of predictions is: scores beside a baseline, and how far they can be trusted."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtrit

from inducer.guarantees.conformal import Calibration, class_scores
from inducer.selection.dataset import predict_prior
from inducer.selection.metrics import METRICS, RATES, Outcome, all_scores, jackknife_error, rate_counts
from inducer.theory.bounds import holdout_bound

DELTA = 0.05
CONFIDENCE = 1 - DELTA
_BLOCKS = 12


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


def class_intervals(assessment: Assessment, units: np.ndarray) -> dict[str, list[float]]:
    """Binomial intervals for the rates of rows that are independent and count alike. The jackknife for the rest."""
    outcome, (names, codes) = assessment.outcome, np.unique(units, return_inverse=True)
    plain, n_blocks, intervals = len(names) == len(units) and np.ptp(outcome.weights) == 0, min(len(names), _BLOCKS), {}
    for name, score in assessment.scores.items():
        if plain and name in RATES:
            k, n = (int(rows.sum()) for rows in rate_counts(outcome, name))
            ends = [1 - holdout_bound(n - k, n, DELTA / 2), holdout_bound(k, n, DELTA / 2)] if n else [0.0, 1.0]
            intervals[name] = ends
        elif n_blocks >= 5 and (error := jackknife_error(METRICS[name], outcome, codes % n_blocks)):
            reach, top = stdtrit(n_blocks - 1, 1 - DELTA / 2) * error, np.inf if name in ("log_loss", "cost") else 1
            intervals[name] = np.clip([score - reach, score + reach], 0, top).tolist()
    return intervals


def baseline_outcome(outcome: Outcome, prior: list[float]) -> Outcome:
    predicted, probabilities = predict_prior(prior, outcome.target, len(outcome.y))
    return replace(outcome, predicted=predicted, probabilities=probabilities)


def _confusion(outcome: Outcome) -> Confusion:
    labels = outcome.target.labels
    if outcome.y.max() >= len(labels):
        labels = [*labels, "(unknown)"]
    counts = np.bincount(outcome.y * len(labels) + outcome.predicted, minlength=len(labels) ** 2)
    return Confusion(labels, counts.reshape(len(labels), -1).tolist())


def calibrate_on(outcome: Outcome, caveat: str | None) -> Calibration:
    classes = outcome.target.classes
    scores = class_scores(outcome.probabilities, outcome.y) if classes else np.abs(outcome.y - outcome.predicted)
    if classes and outcome.y.max() >= len(classes):
        caveat = caveat or "some test rows have a class that no set can hold"
    return Calibration.of(scores, classes, caveat=caveat)
