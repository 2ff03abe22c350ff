"""Using a saved model on new rows, with or without the card that `inducer fit` keeps beside it."""

from dataclasses import asdict, dataclass, replace
from itertools import compress
from typing import Any

import numpy as np

from inducer.errors import InputError
from inducer.estimators.base import Estimator
from inducer.guarantees.conformal import COVERAGE, Calibration, calibration_of, set_members
from inducer.guarantees.rows import classes_of
from inducer.selection.assessment import Assessment, assess
from inducer.selection.card import card_of
from inducer.selection.dataset import has_column, labelled_rows, predict_with
from inducer.selection.findings import Finding
from inducer.selection.shift import Watch
from inducer.selection.target import Target
from inducer.table import Table


@dataclass(frozen=True)
class Predictions:
    columns: list[tuple[str, np.ndarray]]  # Not a dict: an id column may itself be called "prediction".
    watch: Watch

    @property
    def findings(self) -> list[Finding]:
        return self.watch.findings()


@dataclass(frozen=True)
class Evaluation:
    rows_read: int
    assessment: Assessment
    findings: list[Finding]

    def as_json(self) -> dict[str, Any]:
        assessment, n_scored = self.assessment, len(self.assessment.outcome.y)
        return {
            **assessment.outcome.target.as_json(),
            "rows": {"read": self.rows_read, "scored": n_scored, "dropped": self.rows_read - n_scored},
            **assessment.scores,
            "baseline": assessment.baseline,
            "confusion": assessment.confusion and asdict(assessment.confusion),
            "findings": [asdict(finding) for finding in self.findings],
        }


def watch_for(model: Estimator) -> Watch:
    card = card_of(model)
    return Watch(model.schema_, card.profiles if card else [], card.train_rows if card else 1)


def predict_table(
    model: Estimator, table: Table, coverage: float | None = None, watch: Watch | None = None
) -> Predictions:
    """The id columns, the prediction, then each class's probability or the interval's ends.

    `coverage` sets the interval's level, or adds a set of labels. With the `watch` of earlier batches, the findings
    are about them too.
    """
    card, calibration = card_of(model), calibration_of(model)
    if coverage is not None and calibration is None:
        raise InputError("--coverage needs a calibrated model. Make one with `inducer fit`, or inducer.calibrate.")
    target = card.target if card else _target_of(model, "")
    predicted, probabilities = predict_with(model, target, table)
    columns = _id_columns(model, table)
    if target.classes:
        columns.append(("prediction", np.array(target.labels, object)[predicted]))
        columns += [(f"p_{label}", column) for label, column in zip(target.labels, probabilities.T, strict=True)]
        if calibration and coverage is not None:
            columns.append(("label_set", _label_sets(model, calibration, target, table, coverage)))
    else:
        margin = calibration.threshold(COVERAGE if coverage is None else coverage) if calibration else np.nan
        columns += [("prediction", predicted), ("lower", predicted - margin), ("upper", predicted + margin)]
    return Predictions(columns, (watch or watch_for(model)).add(table))


def _label_sets(
    model: Estimator, calibration: Calibration, target: Target, table: Table, coverage: float
) -> np.ndarray:
    """A tuple of labels, as they were typed, for each row."""
    spelling = dict(zip(target.classes, target.labels, strict=True))
    labels = [spelling.get(value, str(value)) for value in calibration.classes]
    members = set_members(model, calibration, table, coverage).tolist()
    return np.fromiter((tuple(compress(labels, row)) for row in members), object, len(members))


def evaluate_table(
    model: Estimator, table: Table, target_name: str | None = None, positive: str | None = None
) -> Evaluation:
    """Scores beside the baseline that the card holds, or else the best constant answer for these rows."""
    card = card_of(model)
    if target_name is None:
        if card is None:
            raise InputError("This model was saved from Python, which records no target. Name it with --target.")
        target_name = card.target.name
    target = card.target if card else _target_of(model, table.find(target_name))
    data, found = labelled_rows(table, target_name, target, card.weight if card else None)
    if positive is not None or card is None:
        data = replace(data, target=target.with_positive(positive, data.y))
    outcome = data.outcome(*predict_with(model, target, data.X), card.train_rows if card else len(data))
    assessment = assess(outcome, card.prior if card else data.prior())
    return Evaluation(len(table), assessment, found + watch_for(model).add(data.X).findings())


def _target_of(model: Estimator, name: str) -> Target:
    classes = classes_of(model)
    return Target(name, classes, [str(value) for value in classes])


def _id_columns(model: Estimator, table: Table) -> list[tuple[str, np.ndarray]]:
    names = [column.name for column in model.schema_.columns if column.kind == "id"]
    return [(name, table.as_typed(name)) for name in names if has_column(table, name)]
