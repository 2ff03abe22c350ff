"""Would more rows help? A learning curve, carried beyond the rows at hand."""

import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from scipy.special import ndtri
from sklearn.base import clone, is_classifier
from sklearn.utils import _safe_indexing

from inducer.errors import InputError
from inducer.estimators.targets import as_vector, encode_labels, encode_numbers
from inducer.guarantees.copies import codes_of
from inducer.guarantees.rows import first_copies
from inducer.selection.splits import Fold, join_units, make_folds
from inducer.theory.bounds import holdout_size
from inducer.theory.checks import check_fraction
from inducer.theory.curves import extrapolate

PRECISION = 0.02
GROUPED = "rows of one group are not independent"
_FEWEST_ROWS, _FEWEST_UNITS = 60, 15
TOO_FEW = f"it needs at least {_FEWEST_ROWS} rows, and among them {_FEWEST_UNITS} groups, times or distinct rows."
SHARES = np.array([1 / 16, 1 / 8, 1 / 4, 1 / 2, 1])
_SMALLEST_FIT = 10
_MULTIPLES = np.array([1, 2, 4, 10])
_RANGE = 0.9
_DELTA = 0.05
_RESAMPLES = 200
_SURE_GAIN, _SLIGHT_GAIN = 0.02, 0.05  # Shares of the error that doubling the rows removes at least, and at most.
_ASSUMES = "It assumes that added rows are like these and that the error keeps falling as a power of their number."

FitAndPredict = Callable[[np.ndarray, np.ndarray], np.ndarray]  # Rows to learn from and to predict, to predictions.


@dataclass(frozen=True)
class CurvePoint:
    """The error with so many training rows, and a range for it."""

    rows: int
    error: float
    low: float
    high: float


@dataclass(frozen=True)
class Outlook:
    helps: Literal["yes", "no", "unclear"]  # Whether twice the rows would be worth having.
    measure: Literal["error", "rmse"]
    measured: list[CurvePoint]
    forecast: list[CurvePoint]  # With 1, 2, 4 and 10 times the rows.
    precision: float  # Of an error rate, or as a share of the RMSE.
    holdout_rows: int  # Enough to measure the error that precisely, with 95% confidence.
    caveat: str | None = None  # Why the rows are not independent and alike, as both figures assume.
    range: float = _RANGE
    approximate: bool = True
    assumes: str = _ASSUMES


def more_rows(
    estimator: Any, X: Any, y: Any, *, groups: Any = None, precision: float = PRECISION, random_state: int = 0
) -> Outlook:
    """Cross-validate any estimator on growing shares of the rows, and forecast its error with more of them.

    Copies of a row, and rows with the same value in `groups`, stay on one side of every split.

    >>> more_rows(RandomForestClassifier(), X, y).helps
    """
    precision, classifies = check_fraction("precision", precision), is_classifier(estimator)
    y = as_vector(y, X.shape[0] if hasattr(X, "shape") else len(X), "more_rows")
    classes, truth = encode_labels(y) if classifies else (None, encode_numbers(y))
    units = first_copies(X, y)
    if groups is not None:
        units = join_units(units, codes_of(as_vector(groups, len(y), "more_rows")))
    if not can_look_ahead(units):
        raise InputError(f"There is no learning curve: {TOO_FEW} Add rows.")

    def fit_and_predict(train: np.ndarray, test: np.ndarray) -> np.ndarray:
        predicted = clone(estimator).fit(_safe_indexing(X, train), y[train]).predict(_safe_indexing(X, test))
        return np.ravel(predicted) if classes is None else np.searchsorted(classes, predicted)

    rng = np.random.default_rng(random_state)
    folds = make_folds(units, truth if classifies else None, False, rng)
    outlook = look_ahead(Study(fit_and_predict, truth, classifies, np.ones(len(y)), units, folds), precision, rng)
    return outlook if groups is None else replace(outlook, caveat=GROUPED)


@dataclass(frozen=True)
class Study:
    fit_and_predict: FitAndPredict
    y: np.ndarray  # Numbers, or the codes of classes.
    classifies: bool
    weights: np.ndarray
    units: np.ndarray
    folds: list[Fold]

    def losses(self, train: np.ndarray, test: np.ndarray) -> np.ndarray:
        if np.ptp(self.y[train]) == 0:  # Many learners refuse a single class.
            predicted = self.y[train[:1]]
        else:
            with warnings.catch_warnings(action="ignore"):
                predicted = self.fit_and_predict(train, test)
        return 1.0 * (predicted != self.y[test]) if self.classifies else (predicted - self.y[test]) ** 2


def can_look_ahead(units: np.ndarray) -> bool:
    return len(units) >= _FEWEST_ROWS and len(np.unique(units)) >= _FEWEST_UNITS


def look_ahead(study: Study, precision: float, rng: np.random.Generator) -> Outlook:
    sizes, losses = _measure(study, rng)
    curves = _resampled_curves(study, losses, rng)  # The first is the curve as it was measured.
    wanted = _MULTIPLES * len(study.y)
    forecasts = np.array([extrapolate(sizes, curve, wanted) for curve in curves])
    if not study.classifies:
        curves, forecasts = np.sqrt(curves), np.sqrt(forecasts)
    rows = _holdout_rows(losses[-1], study.classifies, precision)
    measure: Literal["error", "rmse"] = "error" if study.classifies else "rmse"
    return Outlook(_helps(forecasts), measure, _points(sizes, curves), _points(wanted, forecasts), precision, rows)


def _measure(study: Study, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The mean training sizes, and the loss [sizes, tested rows]. Whole units are added, as they would be in life."""
    typical = np.mean([len(fold.train) for fold in study.folds])
    shares = SHARES[(SHARES * typical >= _SMALLEST_FIT) | (SHARES >= 1 / 4)]
    sizes, losses = [], []
    for train, test in study.folds:
        names, unit_of_row = np.unique(study.units[train], return_inverse=True)
        turn = rng.permutation(len(names))[unit_of_row]
        subsets = [train[turn < math.ceil(share * len(names))] for share in shares]
        sizes.append(list(map(len, subsets)))
        losses.append([study.losses(subset, test) for subset in subsets])
    return np.mean(sizes, axis=0), np.hstack(losses)


def _resampled_curves(study: Study, losses: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Reweighting the units shows the luck of the test rows, and reweighting the folds that of the training rows."""
    tested = np.concatenate([fold.test for fold in study.folds])
    fold_of_row = np.repeat(np.arange(len(study.folds)), [len(fold.test) for fold in study.folds])
    unit_of_row, weights = codes_of(study.units[tested]), study.weights[tested]
    curves = [np.average(losses, 1, weights)]
    for _ in range(_RESAMPLES):
        by_unit, by_fold = (rng.exponential(size=codes.max() + 1)[codes] for codes in (unit_of_row, fold_of_row))
        shifts = [np.average(losses, 1, weights * factors) - curves[0] for factors in (by_unit, by_fold)]
        curves.append(np.maximum(curves[0] + sum(shifts), 0))
    return np.array(curves)


def _ends(samples: np.ndarray) -> np.ndarray:
    return np.quantile(samples, [(1 - _RANGE) / 2, (1 + _RANGE) / 2], axis=0)


def _points(sizes: np.ndarray, curves: np.ndarray) -> list[CurvePoint]:
    columns = np.vstack([sizes, curves[0], _ends(curves)]).T.tolist()
    return [CurvePoint(round(rows), error, min(low, error), max(high, error)) for rows, error, low, high in columns]


def _helps(forecasts: np.ndarray) -> Literal["yes", "no", "unclear"]:
    now, doubled = forecasts[:, 0], forecasts[:, 1]
    least, most = _ends((now - doubled) / np.where(now > 0, now, 1))
    return "yes" if least >= _SURE_GAIN else "no" if most < _SLIGHT_GAIN else "unclear"


def _holdout_rows(losses: np.ndarray, classifies: bool, precision: float) -> int:
    if classifies:
        return holdout_size(float(losses.mean()), precision, _DELTA)
    spread = losses.std() / (losses.mean() or 1) / 2  # A square root halves a relative error.
    return max(1, math.ceil(min(ndtri(1 - _DELTA / 2) * spread / precision, 1e9) ** 2))
