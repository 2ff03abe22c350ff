"""The tested rows that the model got most wrong."""

from dataclasses import dataclass

import numpy as np

from inducer.guarantees.conformal import class_scores
from inducer.selection.result import Result
from inducer.table import Table

_MOST_MISTAKES = 10


@dataclass(frozen=True)
class Mistake:
    row: Table  # Its inputs, and where it came from.
    actual: float  # A number, or a class's code.
    predicted: float
    chance: float | None  # That the model gave to the true class.


def worst_mistakes(result: Result) -> list[Mistake]:
    """The largest errors, or the wrong answers that gave the true class the least chance."""
    material, outcome = result.material, result.trial.assessment.outcome
    if material.holdout is None:
        X, rows = material.train.X, np.concatenate([fold.test for fold in material.folds])
    else:
        X, rows = material.holdout.X, np.arange(len(material.holdout))
    chances = np.maximum(-class_scores(outcome.probabilities, outcome.y), 0) if outcome.target.classes else None
    order = np.argsort(-np.abs(outcome.y - outcome.predicted) if chances is None else chances, kind="stable")
    return [
        Mistake(
            X.take(rows[at]),
            outcome.y[at].item(),
            outcome.predicted[at].item(),
            None if chances is None else chances[at],
        )
        for at in order[(outcome.y != outcome.predicted)[order]][:_MOST_MISTAKES]
    ]
