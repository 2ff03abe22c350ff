"""What a fitted support vector machine shows and answers, whichever its task."""

from typing import Any, ClassVar

import numpy as np

from inducer._jit import Floats, Floats2, Ints
from inducer.description import Cell, Description, Grid
from inducer.estimators.base import Encoded
from inducer.estimators.design import Design
from inducer.estimators.linear.model import LinearModel, LinearWeights
from inducer.estimators.svm.machine import SupportVectorMachine


class FittedMachine(LinearModel):
    """`machine_` holds the support vectors. The linear kernel predicts from `linear_`, which is otherwise None."""

    _title: ClassVar[str]
    C: float
    kernel: Any
    machine_: SupportVectorMachine
    linear_: Any

    @property
    def support_(self) -> Ints:
        """The training rows that are support vectors, class by class."""
        return self._machine.support

    @property
    def support_vectors_(self) -> Any:
        """Those rows of the design matrix, in the user's units. A precomputed kernel has none."""
        return self._machine.vectors

    @property
    def n_support_(self) -> Ints:
        return self._machine.counts

    @property
    def dual_coef_(self) -> Floats2:
        """Alpha times the label, in scikit-learn's layout."""
        return self._sign * self._machine.coefficients

    @property
    def alpha_(self) -> Floats2:
        """The multipliers themselves, in the same layout."""
        return np.abs(self._machine.coefficients)

    @property
    def intercept_(self) -> Floats:
        """b, for each pair of classes."""
        return self._sign * (self._machine.intercepts if self.linear_ is None else self.linear_.intercepts)

    @property
    def coef_(self) -> Floats2:
        """w in the user's units, for each pair of classes. Only the linear kernel has it."""
        if self._machine.kernel.kind != "linear":
            raise AttributeError("coef_ is only available when using a linear kernel")
        return self._sign * self.linear_.weights

    @property
    def gamma_(self) -> float:
        return self._machine.kernel.gamma

    @property
    def n_iter_(self) -> Any:
        return self._machine.n_steps

    @property
    def fit_status_(self) -> int:
        """0 if the solver converged, else 1."""
        return int(not self._machine.converged)

    def describe(self) -> Description:
        machine, kernel = self._machine, self._machine.kernel
        used = {"poly": "gamma coef0 degree", "rbf": "gamma", "sigmoid": "gamma coef0"}.get(kernel.kind, "").split()
        facts: dict[str, Cell] = {"kernel": kernel.kind, **{name: getattr(kernel, name) for name in used}}
        facts["C"] = float(self.C) if np.inf > self.C else "unbounded (hard margin)"
        facts |= {"support vectors": len(machine.support), **self._facts()}
        facts["converged"] = "yes" if machine.converged else "no"
        return Description(self._title, facts, self._grids())

    def _facts(self) -> dict[str, Cell]:
        raise NotImplementedError

    def _pair_names(self) -> list[str]:
        raise NotImplementedError

    def _grids(self) -> list[Any]:
        if self.linear_ is not None and 0 < len(self._pair_names()) <= 6:
            return [self._coefficient_grid(self._pair_names())]
        if self.kernel == "precomputed":
            return []
        design, names = self.design_, self.design_.names(self.schema_)
        rows: list[list[Cell]] = [
            [name, float(design.mean[at]), float(design.scale[at])] for at, name in enumerate(names[:30])
        ]
        title = "What the kernel compares" + (f": the first 30 of {len(names):,} terms" if names[30:] else "")
        return [Grid(title, ["term", "mean", "divided by"], rows)]

    @property
    def _machine(self) -> SupportVectorMachine:
        self._require_fitted()
        return self.machine_

    @property
    def _sign(self) -> int:
        """scikit-learn turns the signs round when there are just two classes."""
        return -1 if self._n_outputs == 2 else 1

    def _sums(self, X: Encoded) -> tuple[Floats2, Floats]:
        """Two parts that add up to the decision values: [rows, pairs] and [pairs]."""
        if self.linear_ is not None:
            return self._scores(X), np.zeros(len(self.linear_.intercepts))
        design = self.design_
        points = design.expand(X) if self.machine_.kernel.kind == "precomputed" else design.standardise(X)
        expansion = self.machine_.expansion(design, self.kernel)
        return expansion.sums(points, self.n_jobs), self.machine_.intercepts

    def _is_sound(self) -> bool:
        if not (isinstance(self.design_, Design) and isinstance(self.machine_, SupportVectorMachine)):
            return False
        if not (self.design_.is_sound(self.schema_) and self.machine_.is_sound(self.design_, self._n_outputs)):
            return False
        kind, n_pairs = self.machine_.kernel.kind, len(self._pair_names())
        if len(self.machine_.intercepts) != n_pairs or kind == "function":
            return False
        if kind != "linear":
            return self.linear_ is None
        return isinstance(self.linear_, LinearWeights) and self.linear_.is_sound(n_pairs, self.design_.width)
