"""What a holdout says about any model's error."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from inducer.errors import InputError
from inducer.guarantees.copies import copies_caveat
from inducer.guarantees.rows import classes_of, distinct_rows, predicted_and_true
from inducer.theory.bounds import HOLDOUT_ASSUMES, holdout_bound
from inducer.theory.checks import check_fraction

_RESAMPLES = 400
_FEWEST_UNITS = 5


@dataclass(frozen=True)
class ClassBound:
    """On the chance that a row of this class gets another label. Each class's bound holds on its own."""

    label: Any
    error_at_most: float
    errors: int
    n: int


@dataclass(frozen=True)
class Certificate:
    error_at_most: float
    confidence: float
    errors: int
    n: int
    per_class: list[ClassBound]
    assumes: str = HOLDOUT_ASSUMES
    caveat: str | None = None  # Why it is only approximate.


@dataclass(frozen=True)
class ErrorIntervals:
    """Regression errors have no upper limit, so no bound is exact. These come from resampling the test rows."""

    intervals: dict[str, list[float]]  # The two ends for "rmse", "mae" and, where it is defined, "r2".
    confidence: float
    n: int
    approximate: bool = True
    assumes: str = HOLDOUT_ASSUMES


def certify(model: Any, X: Any, y: Any, delta: float = 0.05) -> Certificate | ErrorIntervals:
    """Bound a fitted classifier's error, overall and for each class, from rows that it never saw.

    For a regressor, give approximate intervals instead. Copies of a row count once, and make the bound approximate.

    >>> certify(model, X_test, y_test).error_at_most
    """
    delta = check_fraction("delta", delta)
    predicted, truth = predicted_and_true(model, X, y)
    rows = distinct_rows(X, truth)
    caveat = copies_caveat(len(truth) - len(rows))
    predicted, truth = predicted[rows], truth[rows]
    if classes := classes_of(model):
        code = {label: position for position, label in enumerate(dict.fromkeys(classes + truth.tolist()))}
        codes = np.array([code[label] for label in truth.tolist()])
        return replace(certificate_of(codes, predicted != truth, list(code), delta), caveat=caveat)
    if len(rows) < _FEWEST_UNITS:
        raise InputError(f"An interval on the error needs at least {_FEWEST_UNITS} distinct rows; got {len(rows)}.")
    intervals = error_intervals(truth, predicted, np.ones(len(rows)), rows, delta, np.random.default_rng(0))
    return ErrorIntervals(intervals, 1 - delta, len(rows))


def certificate_of(codes: np.ndarray, wrong: np.ndarray, labels: list[Any], delta: float) -> Certificate:
    """`codes` are the true classes' positions in `labels`; any beyond them count only in the overall bound."""
    sizes, misses = (np.bincount(some, minlength=len(labels)).tolist() for some in (codes, codes[wrong]))
    per_class = [
        ClassBound(label, holdout_bound(errors, n, delta) if n else 1.0, errors, n)
        for label, errors, n in zip(labels, misses, sizes, strict=False)
    ]
    return Certificate(holdout_bound(sum(misses), len(codes), delta), 1 - delta, sum(misses), len(codes), per_class)


def error_intervals(
    y: np.ndarray, predicted: np.ndarray, weights: np.ndarray, units: np.ndarray, delta: float, rng: np.random.Generator
) -> dict[str, list[float]]:
    """Whole units are redrawn, as their rows are related.

    Squared errors are skewed, and a plain percentile interval then sits too low. Studentising corrects for that.
    """
    names, unit_of_row = np.unique(units, return_inverse=True)
    if len(names) < _FEWEST_UNITS:
        return {}
    errors, centred = y - predicted, y - np.average(y, weights=weights)
    weight, squared, absolute, spread = (
        np.bincount(unit_of_row, weights * amounts) for amounts in (1, errors**2, np.abs(errors), centred**2)
    )
    above, below = np.array([squared, absolute, squared]), np.array([weight, weight, spread])
    mse, mae, unexplained = _ratio_intervals(above, below, delta, rng)
    intervals = {"rmse": np.sqrt(mse), "mae": mae, "r2": 1 - unexplained[::-1]}
    return {name: ends.tolist() for name, ends in intervals.items() if np.isfinite(ends).all()}


def _ratio_intervals(above: np.ndarray, below: np.ndarray, delta: float, rng: np.random.Generator) -> np.ndarray:
    """[ratios, 2]: bootstrap-t intervals for sum(above) / sum(below). Both are [ratios, units] and not negative."""

    def estimate(draws: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        totals = below @ draws
        ratios = above @ draws / totals
        return ratios, np.sqrt((above - ratios[:, None] * below) ** 2 @ draws) / totals

    n = above.shape[1]
    resamples = (np.bincount(rng.integers(n, size=n), minlength=n).astype(float) for _ in range(_RESAMPLES))
    with np.errstate(all="ignore"):
        ratio, std_error = estimate(np.ones(n))
        ratios, std_errors = np.swapaxes([estimate(draws) for draws in resamples], 0, 1)
        # A resample of identical errors has no spread, and must not stretch the interval without end.
        t = np.nan_to_num((ratios - ratio) / np.maximum(std_errors, std_error / 10))
        return np.maximum(ratio - std_error * np.quantile(t, [1 - delta / 2, delta / 2], axis=0), 0).T
