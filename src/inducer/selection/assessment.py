"""How good a set of predictions is: scores beside a baseline, and how far they can be trusted."""

from dataclasses import dataclass, replace

import numpy as np

from inducer.guarantees.conformal import Calibration, class_scores
from inducer.selection.dataset import predict_prior
from inducer.selection.metrics import Outcome, all_scores

DELTA = 0.05
CONFIDENCE = 1 - DELTA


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


def calibrate_on(outcome: Outcome, caveat: str | None) -> Calibration:
    classes = outcome.target.classes
    scores = class_scores(outcome.probabilities, outcome.y) if classes else np.abs(outcome.y - outcome.predicted)
    if classes and outcome.y.max() >= len(classes):
        caveat = caveat or "some test rows have a class that no set can hold"
    return Calibration.of(scores, classes, caveat=caveat)
