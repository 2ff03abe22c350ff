"""Least squares on the powers and products of the numeric columns."""

import math
import os
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from numbers import Integral
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from sklearn.utils._param_validation import Interval

from inducer._jit import Floats, Floats2
from inducer._records import record
from inducer._threads import parallel_map
from inducer.algorithms.blas import one_blas_thread
from inducer.algorithms.linear.monomials import Monomials, Recipe, TermMatrix
from inducer.algorithms.linear.paths import reads_in_blocks
from inducer.algorithms.linear.problem import Problem, Solution
from inducer.algorithms.moments import column_moments
from inducer.algorithms.soundness import are_finite
from inducer.description import Cell, Description, Grid
from inducer.errors import InputError
from inducer.estimators.base import Encoded, Training
from inducer.estimators.design import NUMBER, Design
from inducer.estimators.linear.estimates import moved_levels, reference_levels
from inducer.estimators.linear.fitting import only
from inducer.estimators.linear.model import LinearWeights, coefficient_grid
from inducer.estimators.linear.regression import SQUARES_CONSTRAINTS, LeastSquares
from inducer.estimators.parameters import StrOptions, at_least
from inducer.estimators.sweeping import altered, fitted_with

_MOST_TERMS, _HIGHEST_DEGREE = 100_000, 1000
_MOST_TERMS_TRIED = 500
_CELLS_PER_TASK = 1 << 19
_FEW_CELLS = 1 << 19  # of terms, which are held whole even where they need not be


@record
@dataclass(frozen=True, eq=False)
class DegreeTrials:
    """The mean squared errors of degrees 0, 1, 2 and so on, over the folds."""

    training: Floats
    validation: Floats

    @property
    def best(self) -> int:
        """The lowest degree that is the best but for rounding."""
        return int(np.argmax(self.validation <= self.validation.min() + 1e-12 * self.validation[0]))

    def grid(self) -> Grid:
        pairs = enumerate(zip(self.training.tolist(), self.validation.tolist(), strict=True))
        rows: list[list[Cell]] = [[degree, *errors, "chosen" * (degree == self.best)] for degree, errors in pairs]
        return Grid("Choice of degree", ["degree", "training MSE", "validation MSE", ""], rows)


class PolynomialRegression(LeastSquares):
    """A polynomial in the numeric columns. Levels, gaps and words each add a constant.

    - `degree`: from 0, which is the mean; or "cv", which tries each up to `max_degree`.
    - `interactions`: whether different columns are multiplied. `interaction_only` leaves out their powers.
    - `alpha`, `l1_ratio`, `scale`: as in `LinearRegression`, with each term as a column.

    The fit is `linear_` over `monomials_` of `design_.standardise(X)`, which is well conditioned. `coef_` and
    `intercept_` give the same polynomial in your units.

    >>> print(PolynomialRegression(degree="cv").fit(table[["horsepower"]], table["mpg"]).describe())
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **SQUARES_CONSTRAINTS,
        "degree": [at_least(0), StrOptions({"cv"})],
        "max_degree": [Interval(Integral, 0, _HIGHEST_DEGREE, closed="both")],
        "interactions": ["boolean"],
        "interaction_only": ["boolean"],
    }
    _text_weighting: ClassVar[str] = "tfidf"
    _sweeps: ClassVar[tuple[str, ...]] = ("degree", "alpha")
    degree: int | str
    max_degree: int
    interactions: bool
    interaction_only: bool

    def __init__(
        self,
        degree: int | str = 2,
        *,
        interactions: bool = True,
        interaction_only: bool = False,
        max_degree: int = 10,
        alpha: float | str = 0.0,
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
        """[terms], or [targets, terms], in the order of scikit-learn's PolynomialFeatures. See `coef_names_`."""
        return self._per_target(self._own_units()[:, 1:])

    @property
    def intercept_(self) -> Any:
        return self._per_target(self._own_units()[:, 0])

    @property
    def coef_names_(self) -> list[str]:
        self._require_fitted()
        names, powers = self.design_.names(self.schema_), map(Counter, self.monomials_.terms())
        return [" * ".join(names[at] + f"^{power}" * (power > 1) for at, power in each.items()) for each in powers]

    def describe(self) -> Description:
        values, names = self._own_units(), self.coef_names_
        # The fitted terms are all of about one size, unlike those in the user's units.
        grid = coefficient_grid(values[:, 1:], values[:, 0], names, np.abs(self.linear_.weights), self._headings)
        found = self._describe("Polynomial regression", names, grid)
        trials = [self.degree_trials_.grid()] if self.degree_trials_ else []
        return Description(found.title, {"degree": self.degree_, **found.facts}, found.sections + trials)

    def _own_units(self) -> Floats2:
        self._require_fitted()
        if self.estimates_:
            return self.estimates_.values
        with np.errstate(all="ignore"):
            return self._change_of_units()(np.column_stack([self.linear_.intercepts, self.linear_.weights]).T).T

    def _change_of_units(self) -> Any:
        return self.monomials_.change_of_units(self.design_.centre, self.design_.scale)

    def _fit(self, data: Training) -> None:
        recipe, targets = self._prepare(data), self._targets(data)
        with one_blas_thread():
            self.degree_trials_ = self._try_degrees(recipe, targets, data) if self.degree == "cv" else None
            self.degree_ = self.degree_trials_.best if self.degree_trials_ else int(self.degree)
            problem = self._pose_terms(recipe, self.degree_, data)
            self.alpha_, self.trials_ = self._choose_alpha(problem, targets, data)
            solution = self._solve(problem, targets, self.alpha_, omitted := self._omitted(problem))
            with np.errstate(all="ignore"):  # a high degree may overflow in the user's units, which predicting avoids
                self._estimate(problem, solution, omitted, self._change_of_units() if solution.evidence else None)
        self._keep(self._averaged(solution, self.alpha_))

    def _prepare(self, data: Training) -> Recipe:
        """Numbers are centred and divided, exactly, by a power of two that brings them within 1 of zero."""
        design = Design.learn(data, self.schema_, scale=False, takes_sparse=False, n_threads=self._n_threads)
        n_plain = self.schema_.n_features - self.schema_.n_words
        numbers = np.flatnonzero((design.level == NUMBER) & (design.feature < n_plain))
        if self.scale or self.alpha == 0:
            centre, scale = design.centre.copy(), design.scale.copy()
            centre[numbers] = design.mean[numbers] * bool(self.fit_intercept)
            moments, features = column_moments(data.X, data.weights, self._n_threads), design.feature[numbers]
            reach = np.maximum(moments.high[features] - centre[numbers], centre[numbers] - moments.low[features])
            scale[numbers] = np.ldexp(1.0, np.frexp(reach)[1])
            design = replace(design, centre=centre, scale=scale)
        self.design_ = design
        return Recipe(design.width, numbers.tolist(), bool(self.interactions), not self.interaction_only)

    def _pose_terms(self, recipe: Recipe, degree: int, data: Training) -> Problem:
        n_rows, n_terms = len(data.weights), recipe.count(degree)
        in_blocks = n_rows * n_terms > _FEW_CELLS and reads_in_blocks(n_rows, n_terms, self.l1_ratio)
        _refuse_too_many(recipe, degree, n_rows, in_blocks)
        self.monomials_ = Monomials.of(recipe.terms(degree))
        Z = self.design_.standardise(data.X, n_threads=self._n_threads)
        terms = TermMatrix(self.monomials_, Z) if in_blocks else self.monomials_.values(Z, self._n_threads)
        moments = column_moments(terms, data.weights, self._n_threads)
        spread = np.where(moments.spread > 1e-100, moments.spread, 0.0)
        scaled = np.zeros(recipe.n_columns, bool)
        scaled[recipe.numbers] = self.scale or self.alpha == 0
        scale = np.where(scaled[self.monomials_.factors] & (spread > 0), spread, 1.0)
        return self._pose(terms, np.ascontiguousarray(data.weights), moments.mean, spread, scale)

    def _omitted(self, problem: Problem) -> Any:
        omitted = np.zeros(len(problem.scale), bool)
        omitted[: self.design_.width] = reference_levels(self.design_, problem.has_intercept)[: len(omitted)]
        return omitted

    def _solve(self, problem: Problem, targets: Floats2, alpha: float, omitted: Any = False) -> Solution:
        return super()._solve(problem, targets, alpha if len(problem.scale) else 0.0, omitted)

    def _averaged(self, solution: Solution, alpha: float) -> Solution:
        movable = not alpha and solution.weights.size and (self.fit_intercept or solution.evidence)
        return moved_levels(self.design_, solution) if movable else solution

    def _try_degrees(self, recipe: Recipe, targets: Floats2, data: Training) -> DegreeTrials:
        splits = self._splits(data)
        problem = self._pose_terms(recipe, top := self._highest_worth_trying(recipe, splits, len(targets)), data)
        errors = np.zeros((2, top + 1))
        for degree in range(top + 1):
            part = _first_terms(problem, recipe.count(degree))
            alpha, omitted = self._choose_alpha(part, targets, data)[0], self._omitted(part)
            for split in splits:
                solution = self._averaged(self._solve(only(part, split[0]), targets, alpha, omitted), alpha)
                squares = data.weights * ((solution.scores(part.X) - targets) ** 2).mean(axis=1)
                errors[:, degree] += [squares[rows].sum() for rows in split]
        weights = np.sum([[data.weights[rows].sum() for rows in split] for split in splits], axis=0)
        return DegreeTrials(errors[0] / weights[0], errors[1] / weights[1])

    def _highest_worth_trying(self, recipe: Recipe, splits: Sequence[Any], n_rows: int) -> int:
        """A line is always tried. A higher degree must add terms, and keep them few and fewer than the rows."""
        room = min(_MOST_TERMS_TRIED, _most_bytes() // (8 * n_rows), *(len(learned) - 1 for learned, _ in splits))
        top = min(1, int(self.max_degree))
        while top < self.max_degree and recipe.count(top) < recipe.count(top + 1) <= room:
            top += 1
        return top

    def _outputs(self, X: Encoded) -> Floats2:
        step = 1 + _CELLS_PER_TASK // (len(self.monomials_) + self.design_.width)
        if len(X) <= step:
            return self.monomials_.scores(self.design_.standardise(X), self.linear_.weights, self.linear_.intercepts)
        parts = parallel_map(lambda at, _: self._outputs(X[at : at + step]), range(0, len(X), step), self._n_threads)
        return np.concatenate(parts)

    def _sweep(self, name: str, values: Sequence[Any], data: Training, X: Encoded) -> list[Floats2]:
        outputs = {}
        shared = sorted({value for value in values if value != "cv" and (value or name == "degree")}, reverse=True)
        if shared and (name == "degree" or self.degree not in (0, "cv")):
            with one_blas_thread():
                outputs = altered(self, **{name: shared[0]})._share_terms(name, shared, data, X)
        for value in set(values) - set(outputs):
            outputs[value] = fitted_with(self, data, **{name: value})._outputs(X)
        return [outputs[value] for value in values]

    def _share_terms(self, name: str, values: Sequence[Any], data: Training, X: Encoded) -> dict[Any, Floats2]:
        recipe, targets, outputs = self._prepare(data), self._targets(data), {}
        problem = self._pose_terms(recipe, int(self.degree), data)
        terms = TermMatrix(self.monomials_, self.design_.standardise(X))
        if name == "alpha":
            path = self._path(problem, targets, values)
            return {alpha: solution.scores(terms) for alpha, solution in zip(values, path, strict=True)}
        for degree in values:
            part = _first_terms(problem, count := recipe.count(int(degree)))
            alpha = self._choose_alpha(part, targets, data)[0]
            solution = self._averaged(self._solve(part, targets, alpha, self._omitted(part)), alpha)
            outputs[degree] = solution.scores(terms.first_terms(count))
        return outputs

    def _is_sound(self) -> bool:
        design, monomials, linear, trials = self.design_, self.monomials_, self.linear_, self.degree_trials_
        if not (isinstance(design, Design) and isinstance(monomials, Monomials) and isinstance(linear, LinearWeights)):
            return False
        if not (design.is_sound(self.schema_) and not design.sparse and monomials.is_sound(design.width)):
            return False
        if trials is not None:
            curves = (trials.training, trials.validation) if isinstance(trials, DegreeTrials) else (None,)
            if not all(are_finite(curve, (max(1, np.size(curves[0])),)) for curve in curves):
                return False
        whole = self._is_fit_sound(len(monomials)) and linear.is_sound(self._n_scores, len(monomials))
        return whole and type(self.degree_) is int


def _first_terms(problem: Problem, count: int) -> Problem:
    X, centre, spread, scale = problem.X, problem.centre[:count], problem.spread[:count], problem.scale[:count]
    X = X.first_terms(count) if isinstance(X, TermMatrix) else np.ascontiguousarray(X[:, :count])
    return problem._replace(X=X, centre=centre, spread=spread, scale=scale)


def _most_bytes() -> int:
    """A third of the memory of the machine or its container, since solving takes room too."""
    memory = 8 << 30
    with suppress(AttributeError, ValueError, OSError):
        memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    with suppress(ValueError, OSError):
        memory = min(memory, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return memory // 3


def _refuse_too_many(recipe: Recipe, degree: int, n_rows: int, in_blocks: bool) -> None:
    n_terms = recipe.count(degree)
    n_bytes = 8 * n_rows * n_terms
    is_too_large = not in_blocks and n_bytes > 1 << 26 and n_bytes > _most_bytes()
    if n_terms > _MOST_TERMS or degree > _HIGHEST_DEGREE or is_too_large:
        raise InputError(
            f"Degree {degree} in {len(recipe.numbers):,} numeric columns has {_roughly(n_terms)} terms, so its design "
            f"matrix of {n_rows:,} rows would take {_roughly(-(-n_bytes // 10**9))} GB of memory. The limits are "
            f"{_most_bytes() / 1e9:.1f} GB, {_MOST_TERMS:,} terms and degree {_HIGHEST_DEGREE:,}. Lower the degree, "
            "use fewer columns, or set interactions=False."
        )


def _roughly(count: int) -> str:
    return f"{count:,}" if count < 10**18 else f"about 1e{math.log10(count):.0f}"
