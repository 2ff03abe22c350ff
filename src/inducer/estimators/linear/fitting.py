"""What penalised linear models share: posing a table to the solvers, and choosing a setting by validation."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from inducer._jit import Floats, Floats2, Ints
from inducer._records import record
from inducer.algorithms.blas import one_blas_thread
from inducer.algorithms.linear.problem import Effort, Problem, Solution
from inducer.algorithms.soundness import are_finite
from inducer.description import Cell, Grid
from inducer.estimators.base import Estimator, Training
from inducer.estimators.design import Design
from inducer.estimators.folds import cv_splits
from inducer.estimators.linear.model import LinearWeights
from inducer.estimators.parameters import COMMON_CONSTRAINTS, at_least, between
from inducer.table import SparseRows

_WIDEST_BY_COLUMNS = 64  # in a frame's layout; more are read sooner from a copy that lies row by row
_MOST_UNSHARED = 32  # coefficients, whose products are too small for BLAS to use its threads
PENALISED_CONSTRAINTS = {
    **COMMON_CONSTRAINTS,
    "l1_ratio": [between(0, 1, "both")],
    "fit_intercept": ["boolean"],
    "scale": ["boolean"],
    "cv": [at_least(2), "cv_object"],
    "tol": [between(0, None, "left")],
    "max_iter": [at_least(1)],
}


@record
@dataclass(frozen=True, eq=False)
class PenaltyTrials:
    """The values that were tried, strongest penalty first, and the mean squared error or log loss of held-out rows."""

    values: Floats
    losses: Floats

    @property
    def best(self) -> float:
        return float(self.values[self.losses.argmin()])

    def is_sound(self) -> bool:
        return all(are_finite(array, (np.size(self.values),)) for array in (self.values, self.losses))

    def grid(self, name: str, loss: str) -> Grid:
        """At most a dozen rows around the best."""
        best, step = int(self.losses.argmin()), -(-len(self.values) // 12)
        shown = range(best % step, len(self.values), step)
        rows: list[list[Cell]] = [
            [float(self.values[at]), float(self.losses[at]), "chosen" * (at == best)] for at in shown
        ]
        return Grid(f"Choice of {name}", [name, f"held-out {loss}", ""], rows)


class Penalised(Estimator):
    """The parameters that least squares and logistic regression have in common."""

    _weights_count_rows: ClassVar[bool] = False
    _learns_design: ClassVar[bool] = True
    l1_ratio: float
    fit_intercept: bool
    scale: bool
    cv: Any
    tol: float
    max_iter: int
    linear_: LinearWeights
    trials_: PenaltyTrials | None

    @property
    def _effort(self) -> Effort:
        return Effort(float(self.tol), int(self.max_iter))

    @property
    def _l1_ratio(self) -> float:
        return float(self.l1_ratio)

    def _pose(self, X: Any, weights: Floats, mean: Floats, spread: Floats, scale: Floats) -> Problem:
        if self.fit_intercept:
            return Problem(X, weights, mean, spread, scale, True, self._n_threads)
        return Problem(X, weights, np.zeros(len(mean)), np.hypot(mean, spread), scale, False, self._n_threads)

    def _pose_design(self, design: Design, data: Training) -> Problem:
        X = data.X
        if isinstance(X, SparseRows) or not design.is_plain:
            mostly_zero = design.width > max(3 * X.shape[1], 32)
            X = (replace(design, sparse=True) if mostly_zero else design).expand(X, self._n_threads)
        elif design.width > _WIDEST_BY_COLUMNS:
            X = np.ascontiguousarray(X)
        return self._pose(X, np.ascontiguousarray(data.weights), design.mean, design.spread, design.scale)

    def _splits(self, data: Training) -> list[tuple[Ints, Ints]]:
        return list(cv_splits(self.cv, data, int(self._seeds(1)[0])))

    def _keep(self, solution: Solution) -> None:
        self.linear_ = LinearWeights(solution.weights, solution.intercepts)
        self.n_iter_, self.converged_ = int(solution.n_iter), bool(solution.converged)
        if not solution.converged:
            warnings.warn(
                f"{type(self).__name__} did not converge in {solution.n_iter:,} iterations. Raise max_iter or tol, or "
                "strengthen the penalty.",
                ConvergenceWarning,
                stacklevel=5,
            )

    def _progress(self) -> dict[str, Cell]:
        facts: dict[str, Cell] = {"terms": self.linear_.weights.shape[1]}
        if self._l1_ratio:
            facts["terms in use"] = int(self.linear_.weights.any(axis=0).sum())
        if self.n_iter_ > 1 or not self.converged_:
            facts |= {"iterations": self.n_iter_, "converged": "yes" if self.converged_ else "no"}
        return facts

    def _is_progress_sound(self) -> bool:
        trials = self.trials_
        whole = trials is None or (isinstance(trials, PenaltyTrials) and trials.is_sound() and len(trials.values) > 0)
        return whole and type(self.n_iter_) is int and type(self.converged_) is bool


def blas_limit(problem: Problem, n_outputs: int, searching: bool) -> AbstractContextManager[None]:
    """One BLAS thread, unless it would take no more anyway. A small fit would notice the time that it takes to ask."""
    is_narrow = not (searching or problem.is_sparse) and problem.X.shape[1] * n_outputs <= _MOST_UNSHARED
    return nullcontext() if is_narrow else one_blas_thread()


def only(problem: Problem, rows: Ints) -> Problem:
    return problem.reweighted(problem.weights * np.bincount(rows, minlength=len(problem.weights)))


def try_penalties(
    problem: Problem,
    splits: Sequence[tuple[Ints, Ints]],
    values: Floats,
    path: Callable[[Problem], Iterable[Solution]],
    row_losses: Callable[[Floats2, Ints], Floats],
    patience: int,
) -> PenaltyTrials:
    """Follow the path in every fold at once. Weak penalties are the slow ones, so stop once they do harm."""

    def losses(learned: Ints, held: Ints) -> Iterator[float]:
        X, weights = problem.X[held], problem.weights[held]
        return (float(weights @ row_losses(solution.scores(X), held)) for solution in path(only(problem, learned)))

    totals: list[float] = []
    for parts in zip(*(losses(*split) for split in splits), strict=True):
        totals.append(sum(parts))
        if len(totals) > patience and min(totals[-patience:]) > min(totals[:-patience]) * (1 + 1e-3):
            break
    weight = sum(problem.weights[held].sum() for _, held in splits)
    return PenaltyTrials(values[: len(totals)].copy(), np.array(totals) / weight)


def are_frequencies(weights: Floats) -> bool:
    """Whole weights say how often a row occurred. Others say how precise it is."""
    return not np.count_nonzero(weights != 1) or bool((weights == np.rint(weights)).all())


def penalty_name(l1_ratio: float, names: tuple[str, str]) -> str:
    return names[int(l1_ratio)] if l1_ratio in (0, 1) else f"elastic net, l1_ratio {l1_ratio:g}"
