"""The parameters and the fitting that the support vector classifier and regressor share."""

import warnings
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils._param_validation import Interval, Options

from inducer._jit import Floats, Floats2, Ints
from inducer.algorithms.svm.kernels import KINDS, Points, SVMKernel, checked
from inducer.algorithms.svm.problem import Limits
from inducer.algorithms.svm.train import Task, Trained, Weighting, train
from inducer.errors import InputError
from inducer.estimators.base import Encoded, Training
from inducer.estimators.design import Design
from inducer.estimators.linear.model import LinearWeights
from inducer.estimators.parameters import COMMON_CONSTRAINTS, StrOptions, at_least, between
from inducer.estimators.svm.fitted import FittedMachine
from inducer.estimators.svm.machine import SupportVectorMachine, stored_vectors
from inducer.estimators.svm.points import kernel_design, precomputed_matrix, require_symmetry, resolved_gamma
from inducer.estimators.sweeping import altered
from inducer.table import SparseRows

SVM_CONSTRAINTS: dict[str, list[Any]] = {
    **COMMON_CONSTRAINTS,
    "C": [between(1e-30, 1e30, "both"), Options(Real, {np.inf})],
    "kernel": [StrOptions(set(KINDS[:5])), callable],
    "degree": [Interval(Integral, 0, 1000, closed="both")],
    "gamma": [StrOptions({"scale", "auto"}), between(0, None, "left")],
    "coef0": [between(-1e30, 1e30, "both")],
    "scale": ["boolean"],
    "shrinking": ["boolean"],
    "tol": [between(0, None, "neither")],
    "cache_size": [between(0, None, "neither")],
    "max_iter": [at_least(-1)],
}


class SupportVectors(FittedMachine):
    """Fits for one C, or for many values and folds at once."""

    _sweeps: ClassVar[tuple[str, ...]] = ("C",)
    degree: int
    gamma: float | str
    coef0: float
    shrinking: bool
    tol: float
    cache_size: float
    max_iter: int

    def _fit(self, data: Training) -> None:
        self.__dict__.update(self._solve(data, [np.ones(len(data.targets))], [self.C])[0][0])

    def _sweep(self, name: str, values: Sequence[Any], data: Training, X: Encoded) -> list[Floats2]:
        return [model._outputs(X) for model in self._models(values, data, [np.ones(len(data.targets))])[0]]

    def _shares_kernel(self, data: Training) -> bool:
        """Whether every fold of these rows would learn the same kernel, so that `_sweep_folds` may be used."""
        if getattr(self, "class_weight", None) == "balanced":
            return False
        if self.kernel == "precomputed":
            return not (self.scale and not data.n_classes)
        fixed = self.gamma != "scale" or self.kernel == "linear" or callable(self.kernel)
        numbers = not (self.schema_.n_words or data.n_levels.any())
        return bool(
            fixed and numbers and not self.scale and (isinstance(data.X, SparseRows) or not np.isnan(data.X.min()))
        )

    def _sweep_folds(
        self, costs: Sequence[float], data: Training, folds: Sequence[tuple[Ints, Ints]]
    ) -> list[list[Floats2]]:
        """[folds][costs]: the outputs for each fold's test rows after learning from its training rows of `data`."""
        counts = [np.bincount(rows, minlength=len(data.targets)) for rows, _ in folds]
        fitted = zip(self._models(costs, data, counts), folds, strict=True)
        return [[model._outputs(data.X[test]) for model in models] for models, (_, test) in fitted]

    def _models(self, costs: Sequence[float], data: Training, counts: Sequence[Any]) -> list[list[Self]]:
        for cost in costs:
            altered(self, C=cost)._check_parameters()
        return [
            [altered(self, C=cost, **state) for cost, state in zip(costs, states, strict=True)]
            for states in self._solve(data, counts, costs)
        ]

    def _solve(self, data: Training, counts: Sequence[Any], costs: Sequence[float]) -> list[list[dict[str, Any]]]:
        """The fitted state for each count of how often to take the rows, and for each C."""
        design, kernel = self._learn_kernel(data)
        origin, unit, epsilon = self._target_units(data)
        limits = Limits(float(self.tol), int(self.max_iter), bool(self.shrinking), self.cache_size * 2.0**20)
        task = Task(*self._space(data, design, kernel), (data.targets - origin) / unit, data.n_classes, epsilon, limits)
        if not kernel.has_formula:
            require_symmetry(task.kernel, task.points)
        weightings = [Weighting(data.weights * count, _copies(data) * count) for count in counts]
        return [
            [self._state(data, design, kernel, self._accepted(trained), origin, unit) for trained in path]
            for path in train(task, weightings, [float(cost) for cost in costs], self._n_threads)
        ]

    def _learn_kernel(self, data: Training) -> tuple[Design, SVMKernel]:
        kind, scale = "function" if callable(self.kernel) else str(self.kernel), bool(self.scale)
        design = kernel_design(data._replace(weights=_copies(data)), self.schema_, kind, scale, self._n_threads)
        return design, SVMKernel(kind, resolved_gamma(self.gamma, design, scale), float(self.coef0), int(self.degree))

    def _target_units(self, data: Training) -> tuple[float, float, float]:
        """The origin and unit in which the solver sees the targets, and epsilon in that unit."""
        return 0.0, 1.0, 0.0

    def _space(self, data: Training, design: Design, kernel: SVMKernel) -> tuple[Any, Points]:
        """The kernel function and the points to apply it to. Those of a precomputed kernel are row numbers."""
        if kernel.kind != "precomputed":
            points = design.standardise(data.X, n_threads=self._n_threads)
            return kernel if kernel.has_formula else checked(self.kernel), points
        matrix = precomputed_matrix(data)
        numbers = np.arange(len(matrix), dtype=np.float64)[:, None]
        return lambda left, right: matrix[left.astype(np.intp), right.astype(np.intp).T], numbers

    def _accepted(self, trained: Trained) -> Trained:
        if not trained.separated.all():
            raise InputError(self._no_hard_margin(int(trained.separated.argmin())))
        if not trained.converged.all():
            advice = "Raise max_iter" if trained.n_steps.max() == self.max_iter else "Lower C or raise tol"
            message = f"The solver stopped before it converged. {advice}{'' if self.scale else ', or use scale=True'}."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return trained

    def _no_hard_margin(self, pair: int) -> str:
        raise NotImplementedError

    def _state(
        self, data: Training, design: Design, kernel: SVMKernel, trained: Trained, origin: float, unit: float
    ) -> dict[str, Any]:
        rows = np.empty((0, 0)) if kernel.kind == "precomputed" else _expanded(design, data.X, trained.support)
        intercepts = trained.intercepts * unit + origin
        machine = SupportVectorMachine(
            kernel,
            np.flatnonzero(data.kept)[trained.support],
            *stored_vectors(rows),
            trained.counts,
            trained.coefficients * unit,
            intercepts,
            trained.slopes,
            np.sqrt(trained.squared_norms) * unit,
            trained.n_steps,
            bool(trained.converged.all()),
        )
        weights = trained.weights
        linear = None if weights is None else LinearWeights.from_standardised(design, weights * unit, intercepts)
        return {"design_": design, "machine_": machine, "linear_": linear}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags


def _copies(data: Training) -> Floats:
    """The weights without the class weights."""
    return data.weights if data.repeats is None else data.repeats


def _expanded(design: Design, X: Encoded, rows: Ints) -> Points:
    if not len(rows):
        return sparse.csr_array((0, design.width)) if design.sparse else np.empty((0, design.width))
    expanded = design.expand(X[rows])
    return expanded.toarray() if sparse.issparse(expanded) and not design.sparse else expanded
