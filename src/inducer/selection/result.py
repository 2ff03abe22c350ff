"""Everything that the main job found."""

from dataclasses import asdict, dataclass
from typing import Any

from inducer.estimators.base import Estimator
from inducer.estimators.blend import Blend
from inducer.guarantees.certificate import Certificate
from inducer.guarantees.conformal import ASSUMES, COVERAGE, Calibration
from inducer.guarantees.training import TrainingBound
from inducer.selection.assessment import CONFIDENCE, Assessment
from inducer.selection.candidates import Omission, holds_rows
from inducer.selection.card import ModelCard
from inducer.selection.dataset import Dataset
from inducer.selection.findings import Finding
from inducer.selection.metrics import Metric
from inducer.selection.options import JobOptions
from inducer.selection.outlook import Outlook
from inducer.selection.ranking import Entry
from inducer.selection.splits import Fold


@dataclass(frozen=True)
class RowCounts:
    read: int
    train: int
    holdout: int
    dropped: int
    scored: int  # The holdout without copies or, if there is none, the cross-validated rows.


@dataclass(frozen=True)
class Comparison:
    metric: Metric
    folds: int
    leaderboard: list[Entry]
    chosen: Entry
    simplest: Entry  # Within one standard error of the best.
    failed: list[Omission]
    skipped: list[Omission]
    baseline: float
    stopped_by: str | None

    @property
    def n_candidates(self) -> int:
        return len(self.leaderboard) + len(self.failed) + len(self.skipped)


@dataclass(frozen=True)
class Material:
    """The rows and models behind the figures, for a report to look further into."""

    train: Dataset
    holdout: Dataset | None
    tested: Estimator  # Fitted to `train`. It is the saved model, unless that was refitted.
    folds: list[Fold]


@dataclass(frozen=True)
class FinalTest:
    """The winner's scores on the holdout or, where there is none, out of fold and corrected for picking it."""

    assessment: Assessment
    why_no_holdout: str | None
    certificate: Certificate | None
    why_no_certificate: str | None
    intervals: dict[str, list[float]]

    @property
    def on_holdout(self) -> bool:
        return self.why_no_holdout is None


@dataclass(frozen=True)
class Result:
    model: Estimator  # It carries the card and the calibration, which are saved with it.
    options: JobOptions
    task_reason: str
    rows: RowCounts
    comparison: Comparison
    trial: FinalTest
    refitted: bool
    findings: list[Finding]
    training_bound: TrainingBound | None  # Only for a saved model that no holdout tested.
    outlook: Outlook | None
    material: Material

    @property
    def card(self) -> ModelCard:
        return self.model.card_

    @property
    def calibration(self) -> Calibration:
        return self.model.conformal_

    @property
    def chosen(self) -> Entry:
        return self.comparison.chosen

    @property
    def holding_rows(self) -> list[str]:
        """The learners whose training rows are in the model."""
        if not isinstance(self.model, Blend):
            return [self.chosen.learner] if holds_rows(self.model) else []
        return sorted({member.learner for member in self.model.mixture_.members if holds_rows(member.models[0])})

    @property
    def threshold(self) -> float | None:
        """The probability above which the positive one of two classes is predicted, if that is not one half."""
        second = self.model.mixture_.finish.threshold if isinstance(self.model, Blend) else None
        if second is None or self.card.target.positive is None:
            return None
        return second if self.card.target.encode(self.model.classes_)[1] == self.card.target.positive else 1 - second

    def as_json(self) -> dict[str, Any]:
        """The content of result.json."""
        comparison = self.comparison
        return {
            **self.card.target.as_json(),
            "task_reason": self.task_reason,
            "metric": comparison.metric.name,
            "chosen": self.chosen.learner,
            "simplest": asdict(comparison.simplest),
            "threshold": self.threshold,
            "rows": asdict(self.rows),
            "cross_validation": {"folds": comparison.folds, "baseline": comparison.baseline},
            "leaderboard": [asdict(entry) for entry in comparison.leaderboard],
            "failed": [asdict(failure) for failure in comparison.failed],
            "skipped": [asdict(omission) for omission in comparison.skipped],
            "stopped_by": comparison.stopped_by,
            **_trial_json(self.trial),
            "training_bound": self.training_bound and asdict(self.training_bound),
            **_calibration_json(self.calibration),
            "more_rows": self.outlook and asdict(self.outlook),
            "refit": self.refitted,
            "findings": [asdict(finding) for finding in self.findings],
            "seed": self.options.seed,
        }


def _trial_json(trial: FinalTest) -> dict[str, Any]:
    scores: dict[str, Any] = dict(trial.assessment.scores)
    if trial.intervals:
        scores["intervals"] = {**trial.intervals, "confidence": CONFIDENCE, "approximate": True}
    return {
        "holdout": scores if trial.on_holdout else None,
        "estimate": None if trial.on_holdout else scores,
        "baseline": trial.assessment.baseline,
        "confusion": trial.assessment.confusion and asdict(trial.assessment.confusion),
        "certificate": trial.certificate and asdict(trial.certificate),
        "no_certificate_because": trial.why_no_certificate,
    }


def _calibration_json(calibration: Calibration) -> dict[str, Any]:
    """No coverage is measured: the rows that set the width would only confirm it."""
    terms = {
        "n": len(calibration.scores),
        "approximate": calibration.caveat is not None,
        "caveat": calibration.caveat,
        "assumes": ASSUMES,
    }
    if calibration.classes:
        return {"prediction_interval": None, "prediction_set": terms}
    interval = {"half_width": calibration.threshold(), "coverage": COVERAGE, **terms}
    return {"prediction_interval": interval, "prediction_set": None}
