"""The classical account of a fit without a penalty: reference levels, standard errors, tests and collinearity."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import stdtr, stdtrit

from inducer._jit import Floats, Floats2, Ints
from inducer._records import record
from inducer.algorithms.linear.problem import Evidence, Problem, Solution
from inducer.description import Cell, Grid, Listing
from inducer.estimators.design import NUMBER, Design
from inducer.estimators.linear_model import coefficient_title, strongest
from inducer.table.wording import listed

ESTIMATED, REFERENCE, CONSTANT, COLLINEAR, INFLATED = range(5)
_REMARKS = ["", "reference", "constant", "collinear", "nearly collinear"]
_INFLATION = 1000  # of a coefficient's variance, by the other columns
_MOST_SHOWN = 200


@record
@dataclass(frozen=True, eq=False)
class LinearEstimates:
    """Coefficients in the user's units, with each category's measured from its reference level.

    `values` and `errors` are [outputs, 1 + terms], the intercept first. Errors are NaN if no freedom is left.
    """

    values: Floats2
    errors: Floats2
    status: Ints  # of each term
    spread: Floats  # of each term, to rank them by
    freedom: float  # infinite where the tests are normal
    residual_spread: Floats  # for each output
    r2: Floats

    @property
    def p_values(self) -> Floats2:
        with np.errstate(all="ignore"):
            return 2 * stdtr(self.freedom, -np.abs(self.values / self.errors))

    def intervals(self, confidence: float = 0.95) -> Any:
        """[outputs, 1 + terms, 2]"""
        reach = stdtrit(self.freedom, (1 + confidence) / 2) * self.errors
        return np.stack([self.values - reach, self.values + reach], axis=-1)

    def is_sound(self, n_outputs: int, n_terms: int) -> bool:
        shapes = [(n_outputs, 1 + n_terms)] * 2 + [(n_terms,)] * 2 + [(n_outputs,)] * 2
        arrays = self.values, self.errors, self.status, self.spread, self.residual_spread, self.r2
        for array, shape in zip(arrays, shapes, strict=True):
            kind = np.int64 if array is self.status else np.float64
            if not (isinstance(array, np.ndarray) and array.shape == shape and array.dtype == kind):
                return False
        return type(self.freedom) is float and bool(((self.status >= 0) & (self.status < len(_REMARKS))).all())

    def grid(self, output: int, names: Sequence[str], has_intercept: bool, odds: bool = False) -> Grid:
        """With `odds`, the interval is that of the odds ratio."""
        values, limits = self.values[output], self.intervals()[output]
        columns = [values, self.errors[output], *limits.T, self.p_values[output]]
        if odds:
            columns[2:4] = odds_ratios(np.vstack([values, limits.T]))
        shown, rows = strongest(np.abs(values[1:]) * self.spread, _MOST_SHOWN), []
        for at in [-1] * has_intercept + shown:
            name, status = (names[at], self.status[at]) if at >= 0 else ("(intercept)", ESTIMATED)
            known = len(columns) if status in (ESTIMATED, INFLATED) else 1
            cells = [_cell(column[at + 1]) if place < known else "" for place, column in enumerate(columns)]
            rows.append([name, *cells, _REMARKS[status]])
        header = ["term", "coefficient", "std error", *["odds ratio"] * odds, "95% from", "to", "p-value", ""]
        title = coefficient_title(len(shown), len(names)) + f" for target {output + 1}" * (len(self.values) > 1)
        return Grid(title, header, rows)

    def notes(self, names: Sequence[str]) -> list[Listing]:
        def named(status: int) -> str:
            return listed([names[at] for at in np.flatnonzero(self.status == status).tolist()], 12)

        lines = []
        if COLLINEAR in self.status:
            lines += [
                f"These terms are collinear: {named(COLLINEAR)}.",
                "Predictions are unharmed, but the data cannot tell their effects apart, so they share them.",
            ]
        if INFLATED in self.status:
            lines.append(f"These terms are nearly collinear, so their coefficients are unsteady: {named(INFLATED)}.")
        return [Listing("Collinearity", lines)] if lines else []


def _cell(number: float) -> Cell:
    return "" if np.isnan(number) else float(number)


def odds_ratios(coefficients: Any) -> Any:
    return np.exp(np.minimum(coefficients, 700))


def _categories(design: Design) -> Iterator[Ints]:
    """The columns of each category that sets exactly one of them in every training row."""
    for feature in () if design.is_plain else np.unique(design.feature[design.level >= 0]):
        columns = np.flatnonzero((design.feature == feature) & (design.level != NUMBER) & (design.mean > 0))
        if abs(design.mean[columns].sum() - 1) < 1e-9:
            yield columns


def reference_levels(design: Design, has_intercept: bool) -> Any:
    """Which columns to leave out. Without an intercept, the first category's levels stand in for it."""
    omitted = np.zeros(design.width, bool)
    omitted[[columns[0] for columns in _categories(design)][0 if has_intercept else 1 :]] = True
    return omitted


def moved_levels(design: Design, solution: Solution) -> Solution:
    """The same scores with each category's effects averaging zero, so that an unseen level is the average one."""
    weights, intercepts = solution.weights.copy(), solution.intercepts.copy()
    for columns in _categories(design):
        shift = weights[:, columns] @ design.mean[columns]
        weights[:, columns] -= shift[:, None]
        intercepts += shift
    return solution._replace(weights=weights, intercepts=intercepts)


def estimate(problem: Problem, solution: Solution, omitted: Any, n_rows: float, change: Any = None) -> LinearEstimates:
    """With infinitely many rows, the noise's variance is known to be 1. `change` is a matrix of a change of units."""
    evidence, weight = solution.evidence, problem.weights.sum()
    assert evidence is not None
    freedom = float(n_rows - evidence.factor.shape[1] - problem.has_intercept)
    variance = evidence.residual_squares / (freedom if freedom > 0 else np.nan)
    factor = np.zeros((len(omitted) + 1, evidence.factor.shape[1] + 1))
    factor[0, 0], factor[0, 1:], factor[1:, 1:] = (
        problem.has_intercept / weight**0.5,
        -problem.centre @ evidence.factor,
        evidence.factor,
    )
    values = np.concatenate([solution.intercepts[:, None], solution.weights], axis=1)
    lengths = np.einsum("ij,ij->i", factor, factor)
    status = _status(problem, evidence, omitted, lengths[1:] * problem.spread**2 * weight * (change is None))
    if change is not None:
        values, lengths = (change @ values.T).T, ((change @ factor) ** 2).sum(axis=1)
    errors = np.sqrt(lengths * (np.ones_like(variance) if np.isinf(n_rows) else variance)[:, None])
    total = evidence.total_squares
    r2 = 1 - evidence.residual_squares / np.where(total > 0, total, np.inf)
    return LinearEstimates(values, errors, status, problem.spread, freedom, np.sqrt(variance), r2)


def _status(problem: Problem, evidence: Evidence, omitted: Any, inflation: Floats) -> Ints:
    status = (inflation > _INFLATION) * np.int64(INFLATED)
    if evidence.null.size:
        parts = np.abs(evidence.null) * problem.spread[:, None]
        status[(parts > 1e-6 * parts.max(axis=0)).any(axis=1)] = COLLINEAR
    status[omitted] = REFERENCE
    status[problem.spread == 0] = CONSTANT
    return status
