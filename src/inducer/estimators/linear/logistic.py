"""Logistic regression, binary and multinomial."""

import warnings
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

import numpy as np
from scipy.special import expit, log_softmax
from sklearn.exceptions import ConvergenceWarning

from inducer._jit import Floats, Floats2, Ints
from inducer.algorithms.blas import one_blas_thread
from inducer.algorithms.linear.direct import solve_directly
from inducer.algorithms.linear.paths import Values, logistic_path
from inducer.algorithms.linear.problem import Problem, Solution
from inducer.description import Cell, Description, Grid, Listing
from inducer.estimators.base import Encoded, Training
from inducer.estimators.growth import CLASS_WEIGHT_CONSTRAINTS
from inducer.estimators.linear.estimates import LinearEstimates, estimate, moved_levels, odds_ratios, reference_levels
from inducer.estimators.linear.fitting import (
    PENALISED_CONSTRAINTS,
    Penalised,
    blas_limit,
    penalty_name,
    try_penalties,
)
from inducer.estimators.linear.model import LinearClassifier
from inducer.estimators.parameters import StrOptions, between
from inducer.estimators.sweeping import fitted_with

_IMPOSSIBLE = -1000.0  # the score of a class whose rows all have weight zero
_MOST_ESTIMATES = 1000


class LogisticRegression(Penalised, LinearClassifier):
    """Log odds that are linear in the columns; with more than two classes, a softmax.

    - `C`: the inverse of the penalty's strength, or "cv". With `np.inf` there is none, and two classes get standard
      errors and tests.
    - `l1_ratio`: 0 for an L2 penalty, 1 for L1, or a mix. `penalty` is scikit-learn's older way to say the same.
    - `scale`: whether the penalty is on standardised columns. `coef_` is in your units either way.
    - `solver`: any of scikit-learn's names. It changes nothing, since the method is chosen to suit the table.

    >>> print(LogisticRegression().fit(table.drop("churn"), table["churn"]).describe())
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **PENALISED_CONSTRAINTS,
        **CLASS_WEIGHT_CONSTRAINTS,
        "C": [between(1e-100, np.inf, "both"), StrOptions({"cv"})],
        "penalty": [StrOptions({"l1", "l2", "elasticnet"}), None],
        "solver": [StrOptions({"auto", "lbfgs", "liblinear", "newton-cg", "newton-cholesky", "sag", "saga"})],
    }
    _sweeps: ClassVar[tuple[str, ...]] = ("C",)
    C: float | str
    penalty: str | None
    estimates_: LinearEstimates | None

    def __init__(
        self,
        *,
        C: float | str = 1.0,
        l1_ratio: float = 0.0,
        penalty: str | None = "elasticnet",
        fit_intercept: bool = True,
        scale: bool = True,
        class_weight: dict[Any, float] | str | None = None,
        cv: Any = 5,
        tol: float = 1e-4,
        max_iter: int = 1000,
        solver: str = "auto",
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self._keep_parameters(locals())

    @property
    def coef_(self) -> Any:
        """[1, terms] for two classes, else [classes, terms], in the user's units. `coef_names_` names the terms."""
        self._require_fitted()
        return self.estimates_.values[:, 1:] if self.estimates_ else self.linear_.weights

    @property
    def intercept_(self) -> Any:
        self._require_fitted()
        return self.estimates_.values[:, 0] if self.estimates_ else self.linear_.intercepts

    @property
    def odds_ratios_(self) -> Floats2:
        """What one more unit of each term multiplies the odds by."""
        return odds_ratios(self.coef_)

    def describe(self) -> Description:
        self._require_fitted()
        facts: dict[str, Cell] = {"classes": len(self.classes_), "penalty": "none"}
        if np.isfinite(self.C_):
            facts |= {"penalty": penalty_name(self._l1_ratio, ("L2", "L1")), "C": self.C_}
        facts |= self._progress()
        if len(self.classes_) == 2:
            facts["odds"] = f"of {self.classes_[1]} against {self.classes_[0]}"
        if self.separated_:
            facts["separated"] = "yes, so some coefficients would grow without end; their size means nothing"
        return Description("Logistic regression", facts, self._sections())

    def _sections(self) -> list[Listing | Grid]:
        if self.estimates_:
            names = self.coef_names_
            return [self.estimates_.grid(0, names, bool(self.fit_intercept), odds=True), *self.estimates_.notes(names)]
        grid = self._coefficient_grid(list(map(str, self.classes_)) if self._n_scores > 1 else ["coefficient"])
        ratios = [[row[0], *odds_ratios(row[1:]).tolist()] for row in grid.rows]
        trials = [self.trials_.grid("C", "log loss")] if self.trials_ else []
        if self._n_scores > 1:
            return [grid, Grid("Odds ratios: divide one class's by another's", grid.header, ratios[1:]), *trials]
        rows = [[*row, ratio[1]] for row, ratio in zip(grid.rows, ratios, strict=True)]
        return [Grid(grid.title, [*grid.header, "odds ratio"], rows), *trials]

    @property
    def _l1_ratio(self) -> float:
        return {"l1": 1.0, "l2": 0.0, None: 0.0}.get(self.penalty, float(self.l1_ratio))

    def _fit(self, data: Training) -> None:
        self.design_ = self._learn_design(data)
        problem = self._pose_design(self.design_, data)
        self.trials_, self.estimates_, self.separated_ = None, None, False
        with blas_limit(problem, self._n_scores, searching=self.C == "cv" or self._l1_ratio > 0):
            self.C_ = self._choose_c(problem, data)
            solution = next(self._path(problem, data, [self.C_]))
            self._keep(solution if np.isfinite(self.C_) else self._examine(problem, data, solution))

    def _choose_c(self, problem: Problem, data: Training) -> float:
        if self.penalty is None or self.C != "cv":
            return np.inf if self.penalty is None else float(self.C)
        if len(data.weights) < 3 or not problem.spread.any() or data.n_classes < 2:
            return 1.0
        values = np.logspace(-4, 4, 17) / data.weights.mean()
        self.trials_ = try_penalties(
            problem,
            self._splits(data),
            values,
            lambda fold: self._path(fold, data, values),
            lambda scores, rows: np.minimum(_log_losses(scores, data.targets[rows].astype(np.intp)), 35.0),
            patience=2,
        )
        return self.trials_.best

    def _path(self, problem: Problem, data: Training, values: Values) -> Iterator[Solution]:
        """Classes without weight take no part."""
        labels = data.targets.astype(np.intp)
        present = np.bincount(labels, problem.weights, data.n_classes) > 0
        if (n_present := int(present.sum())) < 2:
            lone = Solution(np.zeros((1, problem.X.shape[1])), np.zeros(1))
            return (_among_all(lone, present) for _ in values)
        places = data.targets if present.all() else np.maximum(np.cumsum(present) - 1.0, 0.0)[labels]
        l1_ratio = self._l1_ratio if np.isfinite(values).any() else 0.0
        path = logistic_path(problem, places, n_present, 1 / np.asarray(values), l1_ratio, self._effort)
        return path if present.all() else (_among_all(solution, present) for solution in path)

    def _examine(self, problem: Problem, data: Training, solution: Solution) -> Solution:
        """Without a penalty: report separation or give standard errors, and make an unseen level the average one."""
        scores = solution.scores(problem.X)
        losses = _log_losses(scores, data.targets.astype(np.intp))
        self.separated_ = bool(np.ptp(data.targets) > 0 and losses.max() < np.log(2))
        if self.separated_:
            message = "The classes can be separated, so the coefficients have no best size. Give C a finite value."
            warnings.warn(message, ConvergenceWarning, stacklevel=5)
        elif data.n_classes == 2 and np.ptp(data.targets) > 0 and self.design_.width <= _MOST_ESTIMATES:
            # The covariance is that of least squares weighted by each row's curvature.
            omitted = reference_levels(self.design_, problem.has_intercept)
            weighted = problem.reweighted(problem.weights * expit(scores[:, 0]) * expit(-scores[:, 0]))
            self.estimates_ = estimate(weighted, solve_directly(weighted, scores, 0.0, omitted), omitted, np.inf)
        return moved_levels(self.design_, solution) if problem.has_intercept or self.estimates_ else solution

    def _sweep(self, name: str, values: Sequence[Any], data: Training, X: Encoded) -> list[Floats2]:
        design = self._learn_design(data)
        shared = sorted({value for value in values if value not in (np.inf, "cv") and self.penalty})
        with one_blas_thread():
            path = self._path(self._pose_design(design, data), data, shared) if shared else ()
            scores = {value: design.scores(X, *solution[:2]) for value, solution in zip(shared, path, strict=True)}
        for value in set(values) - set(shared):
            scores[value] = fitted_with(self, data, C=value)._scores(X)
        return [self._chances(scores[value]) for value in values]

    def _is_sound(self) -> bool:
        if not (super()._is_sound() and self._is_progress_sound()):
            return False
        found = self.estimates_
        whole = found is None or (isinstance(found, LinearEstimates) and found.is_sound(1, self.design_.width))
        return whole and type(self.C_) is float and type(self.separated_) is bool


def _log_losses(scores: Floats2, labels: Ints) -> Floats:
    if scores.shape[1] == 1:
        return np.logaddexp(0.0, scores[:, 0] * (1 - 2 * labels))
    return -log_softmax(scores, axis=1)[np.arange(len(labels)), labels]


def _among_all(solution: Solution, present: Any) -> Solution:
    """From a solution for the present classes alone."""
    terms = np.column_stack([solution.weights, solution.intercepts])
    every = np.zeros((len(present), terms.shape[1]))
    every[:, -1] = _IMPOSSIBLE
    every[present] = terms * [[-0.5], [0.5]] if present.sum() == 2 else terms
    every = every[1:] - every[:1] if len(present) == 2 else every
    return solution._replace(weights=np.ascontiguousarray(every[:, :-1]), intercepts=every[:, -1].copy())
