"""Split conformal prediction: sets and intervals that hold the truth for a chosen share of new rows."""

import copy
import math
import warnings
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from inducer._records import record
from inducer.errors import InputError
from inducer.guarantees.copies import copies_caveat
from inducer.guarantees.rows import classes_of, distinct_rows, predicted_and_true
from inducer.table.wording import counted
from inducer.theory.bounds import LIKE_NEW_ROWS
from inducer.theory.checks import check_fraction

COVERAGE = 0.9
ASSUMES = f"It assumes that the calibration rows played no part in choosing the model, and were {LIKE_NEW_ROWS}."


@record
@dataclass(frozen=True, eq=False)
class Calibration:
    """How far the truth was from one fitted model's answers, on rows that it never saw."""

    scores: np.ndarray  # Sorted: absolute errors, or minus the true class's probability or margin.
    classes: list[Any]  # Empty for regression.
    by_margin: bool  # Whether the scores come from `decision_function`.
    caveat: str | None  # Why the coverage is only approximate.

    @staticmethod
    def of(scores: np.ndarray, classes: list[Any], by_margin: bool = False, caveat: str | None = None) -> "Calibration":
        if caveat is None and _rank(len(scores), COVERAGE) > len(scores):
            caveat = f"only {counted(len(scores), 'row')} calibrated it"
        return Calibration(np.sort(scores).astype(float), classes, by_margin, caveat)

    def threshold(self, coverage: float = COVERAGE) -> float:
        """A new row's score is as likely to fall in one gap between these as in any other."""
        n, rank = len(self.scores), _rank(len(self.scores), check_fraction("coverage", coverage))
        if rank > n and coverage > COVERAGE:
            most = max(math.floor(n / (n + 1) * 1e6) / 1e6, COVERAGE)
            raise InputError(
                f"A coverage of {coverage:g} cannot be promised from {counted(n, 'calibration row')}. "
                f"Ask for at most {most:g}, or calibrate on more rows."
            )
        return float(self.scores[min(rank, n) - 1])

    def sets(self, support: np.ndarray, predicted: np.ndarray, coverage: float) -> np.ndarray:
        """[rows, classes]: which are in each row's set. The predicted class always is, so that no set is empty."""
        inside = -support <= self.threshold(coverage)
        inside[np.arange(len(inside)), predicted] = True
        return inside

    def suits(self, model: Any) -> bool:
        """Whether a calibration from a file is well formed and could be this model's."""
        scores, known = self.scores, classes_of(model)
        return (
            isinstance(scores, np.ndarray)
            and (scores.dtype, scores.ndim) == (np.float64, 1)
            and scores.size > 0
            and bool(np.all(scores[1:] >= scores[:-1]))
            and bool(known or 0 <= scores[0] <= scores[-1] < np.inf)
            and isinstance(self.classes, list)
            and set(known) <= set(self.classes)
            and len(set(self.classes)) == len(self.classes)
            and bool(known) == bool(self.classes)
            and (self.by_margin is False or (self.by_margin is True and hasattr(model, "decision_function")))
            and isinstance(self.caveat, str | None)
        )


@dataclass(frozen=True, eq=False)
class Calibrated:
    """A private copy of a fitted model with its calibration, so that refitting the original cannot spoil either."""

    model: Any
    conformal_: Calibration
    assumes: str = ASSUMES

    def predict(self, X: Any) -> Any:
        return self.model.predict(X)

    def predict_set(self, X: Any, coverage: float = COVERAGE) -> list[set[Any]]:
        return predict_set(self, X, coverage)

    def predict_interval(self, X: Any, coverage: float = COVERAGE) -> np.ndarray:
        return predict_interval(self, X, coverage)


def calibrate(model: Any, X: Any, y: Any) -> Calibrated:
    """Prepare any fitted model for `predict_set` or `predict_interval`, from rows that it never saw.

    Copies of a row count once, and make the coverage approximate. The model itself is not changed.

    >>> calibrate(model, X_holdout, y_holdout).predict_interval(X_new, coverage=0.95)
    """
    model = copy.deepcopy(model.model if isinstance(model, Calibrated) else model)
    predicted, truth = predicted_and_true(model, X, y)
    rows = distinct_rows(X, truth)
    caveat = copies_caveat(len(truth) - len(rows))
    if not classes_of(model):
        return Calibrated(model, Calibration.of(np.abs(truth - predicted)[rows], [], caveat=caveat))
    classes = list(dict.fromkeys(classes_of(model) + truth.tolist()))
    by_margin = not hasattr(model, "predict_proba") and hasattr(model, "decision_function")
    scores = class_scores(_support(model, X, predicted, classes, by_margin), _codes(truth, classes))
    return Calibrated(model, Calibration.of(scores[rows], classes, by_margin, caveat))


def predict_set(model: Any, X: Any, coverage: float = COVERAGE) -> list[set[Any]]:
    """For each row, labels among which the truth lies for at least `coverage` of new rows.

    `model` comes from `calibrate`, or from `load` on a file that `inducer fit` wrote.
    """
    model, calibration = _unpack(model)
    classes = calibration.classes
    if not classes:
        raise InputError("predict_set is for classifiers. Use predict_interval for a model of numbers.")
    return [{classes[code] for code in np.flatnonzero(row)} for row in set_members(model, calibration, X, coverage)]


def predict_interval(model: Any, X: Any, coverage: float = COVERAGE) -> np.ndarray:
    """[rows, 2]: lower and upper ends that hold the truth for at least `coverage` of new rows. See `predict_set`."""
    model, calibration = _unpack(model)
    if calibration.classes:
        raise InputError("predict_interval is for regressors. Use predict_set for a classifier.")
    half_width = calibration.threshold(coverage)
    return np.reshape(model.predict(X), (-1, 1)) + np.array([-half_width, half_width])


def set_members(model: Any, calibration: Calibration, X: Any, coverage: float) -> np.ndarray:
    """[rows, the calibration's classes]."""
    predicted, classes = np.ravel(model.predict(X)), calibration.classes
    support = _support(model, X, predicted, classes, calibration.by_margin)
    return calibration.sets(support, _codes(predicted, classes), coverage)


def class_scores(support: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """A code beyond the columns is a class that nothing supports."""
    known = codes < support.shape[1]
    return np.where(known, -support[np.arange(len(codes)), np.where(known, codes, 0)], np.inf)


def calibration_of(model: Any) -> Calibration | None:
    """Fitting one of our estimators again drops this attribute, as it does all that end in an underscore."""
    return getattr(model, "conformal_", None)


def _unpack(model: Any) -> tuple[Any, Calibration]:
    if (calibration := calibration_of(model)) is None:
        raise InputError(
            "This model has no calibration, or lost it by being fitted again. "
            "Use inducer.calibrate(model, X, y) with rows that it never saw."
        )
    if calibration.caveat is not None:
        warnings.warn(f"The coverage is approximate, because {calibration.caveat}.", stacklevel=3)
    return model.model if isinstance(model, Calibrated) else model, calibration


def _rank(n: int, coverage: float) -> int:
    return math.ceil((n + 1) * Fraction(repr(coverage)))  # As typed: the float nearest 0.9 is a little more.


def _codes(labels: np.ndarray, classes: list[Any]) -> np.ndarray:
    code = {label: position for position, label in enumerate(classes)}
    return np.array([code[label] for label in labels.tolist()], np.intp)


def _support(model: Any, X: Any, predicted: np.ndarray, classes: list[Any], by_margin: bool) -> np.ndarray:
    """[rows, classes]: probabilities, or margins, or failing both a 1 for the predicted class."""
    support = np.full((len(predicted), len(classes)), -np.inf if by_margin else 0.0)
    columns = _codes(np.asarray(model.classes_), classes)
    if by_margin:
        margins = np.asarray(model.decision_function(X))
        support[:, columns] = np.column_stack([-margins, margins]) if margins.ndim == 1 else margins
    elif hasattr(model, "predict_proba"):
        support[:, columns] = model.predict_proba(X)
    else:
        support[np.arange(len(predicted)), _codes(predicted, classes)] = 1
    return support
