"""Using a saved model on new rows, with or without the card that `inducer fit` keeps beside it."""

from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from inducer.errors import InputError
from inducer.estimators.base import Estimator
from inducer.selection.assessment import Assessment, assess
from inducer.selection.card import ModelCard
from inducer.selection.dataset import has_column, labelled_rows, predict_with
from inducer.selection.findings import Finding, unseen_categories
from inducer.selection.target import Target
from inducer.table import Table


@dataclass(frozen=True)
class Predictions:
    columns: list[tuple[str, np.ndarray]]  # Not a dict: an id column may itself be called "prediction".
    findings: list[Finding]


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


def predict_table(model: Estimator, card: ModelCard | None, table: Table) -> Predictions:
    """The id columns, the prediction, then each class's probability or the interval's ends."""
    target = card.target if card else _target_of(model, "")
    predicted, probabilities = predict_with(model, target, table)
    columns = _id_columns(model, table)
    if target.classes:
        columns.append(("prediction", np.array(target.labels, object)[predicted]))
        columns += [(f"p_{label}", column) for label, column in zip(target.labels, probabilities.T, strict=True)]
    else:
        margin = card.margin if card and card.margin is not None else np.nan
        columns += [("prediction", predicted), ("lower", predicted - margin), ("upper", predicted + margin)]
    return Predictions(columns, unseen_categories(model.schema_, table))


def evaluate_table(
    model: Estimator, card: ModelCard | None, table: Table, target_name: str | None = None, positive: str | None = None
) -> Evaluation:
    """Scores beside the baseline that the card holds, or else the best constant answer for these rows."""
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
    return Evaluation(len(table), assessment, found + unseen_categories(model.schema_, data.X))


def _target_of(model: Estimator, name: str) -> Target:
    classes = np.asarray(getattr(model, "classes_", [])).tolist()
    return Target(name, classes, [str(value) for value in classes])


def _id_columns(model: Estimator, table: Table) -> list[tuple[str, np.ndarray]]:
    names = [column.name for column in model.schema_.columns if column.kind == "id"]
    return [(name, table.as_typed(name)) for name in names if has_column(table, name)]
