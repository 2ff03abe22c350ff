"""The classical account of a fit without a penalty: reference levels, standard errors, tests and collinearity."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np
from scipy.special import stdtr, stdtrit

from inducer._jit import Floats, Floats2, Ints
from inducer._records import record
from inducer.algorithms.linear.inference import COLLINEAR, ESTIMATED, INFLATED, add_intercept, judge_terms
from inducer.algorithms.linear.problem import Problem, Solution
from inducer.algorithms.soundness import are_counts, is_array
from inducer.description import Cell, Grid, Listing
from inducer.estimators.design import NUMBER, Design
from inducer.estimators.linear.model import coefficient_title, strongest
from inducer.table.wording import listed

_REMARKS = ["", "reference", "constant", "collinear", "nearly collinear"]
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
        arrays = self.values, self.errors, self.spread, self.residual_spread, self.r2
        shapes = [(n_outputs, 1 + n_terms)] * 2 + [(n_terms,), (n_outputs,), (n_outputs,)]
        numbers = all(is_array(array, np.float64, shape) for array, shape in zip(arrays, shapes, strict=True))
        status = are_counts(self.status, n_terms) and bool((self.status < len(_REMARKS)).all())
        return numbers and status and type(self.freedom) is float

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


def _categories(design: Design) -> list[list[int]]:
    """The columns of each category that sets exactly one of them in every training row."""
    if design.is_plain:
        return []
    features, levels, shares = design.feature.tolist(), design.level.tolist(), design.mean.tolist()
    occurring = np.flatnonzero((design.level != NUMBER) & (design.mean > 0)).tolist()
    groups = (list(columns) for _, columns in groupby(occurring, features.__getitem__))
    return [each for each in groups if levels[each[0]] >= 0 and abs(math.fsum(shares[at] for at in each) - 1) < 1e-9]


def reference_levels(design: Design, has_intercept: bool) -> Any:
    """Which columns to leave out. Without an intercept, the first category's levels stand in for it."""
    omitted = np.zeros(design.width, bool)
    for columns in _categories(design)[0 if has_intercept else 1 :]:
        omitted[columns[0]] = True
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
    """With infinitely many rows, the noise's variance is known to be 1. `change` takes rows to other units."""
    evidence = solution.evidence
    assert evidence is not None
    weight, _, total = evidence.totals
    freedom = float(n_rows - evidence.factor.shape[1] - problem.has_intercept)
    variance = evidence.residual_squares / (freedom if freedom > 0 else np.nan)
    factor = np.zeros((len(omitted) + 1, evidence.factor.shape[1] + 1))
    add_intercept(evidence.factor, problem.centre, problem.has_intercept / weight**0.5, factor)
    values = np.empty((len(solution.weights), len(factor)))
    values[:, 0], values[:, 1:] = solution.intercepts, solution.weights
    if change is not None:
        values, factor, weight = np.ascontiguousarray(change(values.T).T), change(factor), 0.0
    lengths, status, noise = np.empty(len(factor)), np.empty(len(omitted), np.int64), np.sqrt(variance)
    judge_terms(factor, evidence.null, problem.spread, omitted.view(np.uint8), weight, lengths, status)
    errors = lengths * (np.ones_like(noise) if math.isinf(n_rows) else noise)[:, None]
    shares = zip(evidence.residual_squares.tolist(), total.tolist(), strict=True)
    r2 = np.array([1 - left / whole if whole > 0 else 1.0 for left, whole in shares])
    return LinearEstimates(values, errors, status, problem.spread, freedom, noise, r2)
