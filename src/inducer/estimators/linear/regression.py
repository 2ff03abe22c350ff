"""Least squares, ridge, the lasso and the elastic net."""

from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

import numpy as np

from inducer._jit import Floats2
from inducer.algorithms.blas import one_blas_thread
from inducer.algorithms.linear.paths import Values, largest_lasso_alpha, regression_path, solve_exactly, suits_gram
from inducer.algorithms.linear.problem import Problem, Solution
from inducer.algorithms.linear.ridge import Spectrum
from inducer.description import Cell, Description, Grid, Listing
from inducer.estimators.base import Encoded, Regressor, Training
from inducer.estimators.linear.estimates import LinearEstimates, estimate, moved_levels, reference_levels
from inducer.estimators.linear.fitting import (
    PENALISED_CONSTRAINTS,
    Penalised,
    PenaltyTrials,
    are_frequencies,
    blas_limit,
    penalty_name,
    try_penalties,
)
from inducer.estimators.linear.model import LinearModel
from inducer.estimators.parameters import StrOptions, between
from inducer.estimators.sweeping import fitted_with
from inducer.table import SparseRows

SQUARES_CONSTRAINTS = {**PENALISED_CONSTRAINTS, "alpha": [between(0, None, "left"), StrOptions({"cv"})]}
_MOST_LEVELS = 2000  # that are worth an exact answer with standard errors


class LeastSquares(Regressor, Penalised):
    """Fitting and describing, whatever the terms are."""

    _takes_several_targets: ClassVar[bool] = True
    alpha: float | str
    alpha_: float
    estimates_: LinearEstimates | None

    def _labels(self, outputs: Floats2) -> Any:
        return outputs if self.target_shape_ else outputs[:, 0]

    @property
    def _n_scores(self) -> int:
        return self.target_shape_[0] if self.target_shape_ else 1

    def _per_target(self, array: Any) -> Any:
        return array if self.target_shape_ else array[0]

    def _targets(self, data: Training) -> Floats2:
        self.target_shape_ = data.targets.shape[1:]
        return data.targets.reshape(len(data.weights), -1)

    def _solve(self, problem: Problem, targets: Floats2, alpha: float, omitted: Any = False) -> Solution:
        if not alpha and suits_gram(problem):
            return solve_exactly(problem, targets, 0.0, omitted)
        return next(self._path(problem, targets, [alpha]))

    def _path(self, problem: Problem, targets: Floats2, alphas: Values) -> Iterator[Solution]:
        plain = not any(alphas)
        effort = self._effort._replace(tol=self.tol / 1000) if plain else self._effort  # nothing damps its errors
        return regression_path(problem, targets, alphas, 0.0 if plain else float(self.l1_ratio), effort)

    def _choose_alpha(self, problem: Problem, targets: Floats2, data: Training) -> tuple[float, PenaltyTrials | None]:
        if self.alpha != "cv":
            return float(self.alpha), None
        weights = problem.weights
        if len(weights) < 3 or not problem.spread.any():
            return 1.0, None
        squares = weights.sum() * np.mean((problem.spread / problem.scale)[problem.spread > 0] ** 2)
        if not self.l1_ratio and suits_gram(problem):
            alphas, left_out = squares * np.logspace(3, -7, 41), np.ones(len(weights))
            errors = Spectrum(problem, targets).leave_one_out(alphas, left_out if are_frequencies(weights) else weights)
            trials = PenaltyTrials(alphas, errors)
        else:
            if self.l1_ratio:
                alphas = (largest_lasso_alpha(problem, targets, self.l1_ratio) or 1.0) * np.logspace(0, -4, 41)
            else:
                alphas = squares * np.logspace(3, -4, 15)
            trials = try_penalties(
                problem,
                self._splits(data),
                alphas,
                lambda fold: self._path(fold, targets, alphas),
                lambda scores, rows: ((scores - targets[rows]) ** 2).mean(axis=1),
                patience=6 if self.l1_ratio else 2,
            )
        return trials.best, trials

    def _estimate(self, problem: Problem, solution: Solution, omitted: Any, change: Any = None) -> None:
        self.estimates_ = None
        if solution.evidence:
            n_rows = solution.evidence.totals.weight if are_frequencies(problem.weights) else len(problem.weights)
            self.estimates_ = estimate(problem, solution, omitted, n_rows, change)

    def _describe(self, title: str, names: Sequence[str], plain_grid: Grid) -> Description:
        method = penalty_name(self.l1_ratio, ("ridge", "lasso")) if self.alpha_ else "least squares"
        facts: dict[str, Cell] = {"method": method, **({"alpha": self.alpha_} if self.alpha_ else {})}
        facts |= self._progress()
        sections: list[Listing | Grid] = [plain_grid]
        if (found := self.estimates_) is not None:
            facts["residual degrees of freedom"] = int(max(found.freedom, 0))
            if len(found.r2) == 1 and found.freedom > 0:
                facts |= {"residual std": float(found.residual_spread[0]), "R2 in training": float(found.r2[0])}
            sections = [found.grid(output, names, bool(self.fit_intercept)) for output in range(len(found.r2))]
            sections += found.notes(names)
        elif not self.alpha_:
            facts["standard errors"] = "none, since there are too many terms"
        return Description(title, facts, sections + ([self.trials_.grid("alpha", "MSE")] if self.trials_ else []))

    @property
    def _headings(self) -> list[str]:
        return [f"target {at + 1}" for at in range(self._n_scores)] if self._n_scores > 1 else ["coefficient"]

    def _is_fit_sound(self, n_terms: int) -> bool:
        shape, found = self.target_shape_, self.estimates_
        if not (type(shape) is tuple and len(shape) < 2 and all(type(size) is int and size > 0 for size in shape)):
            return False
        whole = found is None or (isinstance(found, LinearEstimates) and found.is_sound(self._n_scores, n_terms))
        return whole and type(self.alpha_) is float and self._is_progress_sound()


class LinearRegression(LeastSquares, LinearModel):
    """Least squares, with standard errors and tests; or ridge, the lasso or the elastic net.

    - `alpha`: the penalty's strength, or "cv". It means what it does in scikit-learn's Ridge if `l1_ratio` is 0, and in
      its Lasso and ElasticNet otherwise.
    - `scale`: whether the penalty is on standardised columns. `coef_` is in your units either way.
    - `cv`: the folds for `alpha="cv"`. Ridge needs none unless the table is large and sparse: it leaves one row out.

    >>> print(LinearRegression().fit(table.drop("price"), table["price"]).describe())
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = SQUARES_CONSTRAINTS
    _sweeps: ClassVar[tuple[str, ...]] = ("alpha",)

    def __init__(
        self,
        alpha: float | str = 0.0,
        *,
        l1_ratio: float = 0.0,
        fit_intercept: bool = True,
        scale: bool = True,
        cv: Any = 5,
        tol: float = 1e-4,
        max_iter: int = 1000,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self._keep_parameters(locals())

    @property
    def coef_(self) -> Any:
        """[terms], or [targets, terms], in the user's units. `coef_names_` names the terms."""
        self._require_fitted()
        return self._per_target(self.estimates_.values[:, 1:] if self.estimates_ else self.linear_.weights)

    @property
    def intercept_(self) -> Any:
        self._require_fitted()
        return self._per_target(self.estimates_.values[:, 0] if self.estimates_ else self.linear_.intercepts)

    def describe(self) -> Description:
        self._require_fitted()
        return self._describe("Linear regression", self.coef_names_, self._coefficient_grid(self._headings))

    def _fit(self, data: Training) -> None:
        self.design_ = design = self._learn_design(data)
        problem, targets = self._pose_design(design, data), self._targets(data)
        omitted = reference_levels(design, problem.has_intercept)
        with blas_limit(problem, targets.shape[1], searching=self.alpha == "cv"):
            self.alpha_, self.trials_ = self._choose_alpha(problem, targets, data)
            if not (self.alpha_ or isinstance(data.X, SparseRows)) and design.width <= _MOST_LEVELS:
                solution = solve_exactly(problem, targets, 0.0, omitted)
            else:
                solution = self._solve(problem, targets, self.alpha_, omitted)
            self._estimate(problem, solution, omitted)
        averaged = not self.alpha_ and (problem.has_intercept or self.estimates_ is not None)
        self._keep(moved_levels(design, solution) if averaged else solution)

    def _outputs(self, X: Encoded) -> Floats2:
        return self._scores(X)

    def _sweep(self, name: str, values: Sequence[Any], data: Training, X: Encoded) -> list[Floats2]:
        design, alphas = self._learn_design(data), sorted({value for value in values if value not in (0, "cv")})[::-1]
        with one_blas_thread():
            path = self._path(self._pose_design(design, data), self._targets(data), alphas) if alphas else ()
            outputs = {alpha: design.scores(X, *solution[:2]) for alpha, solution in zip(alphas, path, strict=True)}
        for value in set(values) - set(alphas):
            outputs[value] = fitted_with(self, data, alpha=value)._outputs(X)
        return [outputs[value] for value in values]

    def _is_sound(self) -> bool:
        return self._is_fit_sound(self.design_.width) and super()._is_sound()
