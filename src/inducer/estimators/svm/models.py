"""Support vector machines for classification and regression."""

from typing import Any, ClassVar

import numpy as np

from inducer._jit import Floats, Floats2
from inducer.algorithms.svm.expansion import pairs_of
from inducer.algorithms.svm.voting import vote
from inducer.description import Cell, Grid
from inducer.estimators.base import Classifier, Encoded, Regressor, Training
from inducer.estimators.growth import CLASS_WEIGHT_CONSTRAINTS
from inducer.estimators.parameters import StrOptions, between
from inducer.estimators.svm.base import SVM_CONSTRAINTS, SupportVectors


class SVC(Classifier, SupportVectors):
    """The widest margin between each pair of classes, in the feature space of a kernel.

    - `C`: the cost of a row inside the margin. `float("inf")` allows none.
    - `kernel`: "rbf", "linear", "poly", "sigmoid", "precomputed", or a function of two matrices.
    - `scale`: whether to standardise numeric columns first.
    - `cache_size`: megabytes of kernel rows to keep.

    `predict_proba` always exists and agrees with `predict`. Nothing is random. `probability`, `break_ties` and
    `random_state` are accepted so that code written for scikit-learn runs.

    >>> SVC(C=10).fit(table.drop("species"), table["species"]).margin_
    """

    _title = "Support vector classifier"
    _most_classes = 1000  # each pair has a machine
    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **SVM_CONSTRAINTS,
        **CLASS_WEIGHT_CONSTRAINTS,
        "decision_function_shape": [StrOptions({"ovr", "ovo"})],
        "probability": ["boolean"],
        "break_ties": ["boolean"],
    }
    decision_function_shape: str

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: Any = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        scale: bool = True,
        shrinking: bool = True,
        probability: bool = True,
        tol: float = 1e-3,
        cache_size: float = 200,
        class_weight: dict[Any, float] | str | None = None,
        max_iter: int = -1,
        decision_function_shape: str = "ovr",
        break_ties: bool = True,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self._keep_parameters(locals())

    @property
    def margin_(self) -> Floats:
        """2 / |w| for each pair of classes, in the space where the kernel is a dot product."""
        with np.errstate(divide="ignore"):
            return 2 / self._machine.norms

    def predict(self, X: Any) -> np.ndarray:
        """The class that wins most of its pairs, which is also the most probable."""
        return self._labels(self._vote(self._encode(X), with_shares=False)[1])

    def decision_function(self, X: Any) -> np.ndarray:
        """[rows], positive for the second of two classes. For more, [rows, classes] or with "ovo" [rows, pairs]."""
        values, scores, _ = self._vote(self._encode(X), with_shares=False)
        if len(self.classes_) == 2:
            return -values[:, 0]
        return values if self.decision_function_shape == "ovo" else scores

    def _outputs(self, X: Encoded) -> Floats2:
        return self._vote(X, with_shares=True)[2]

    def _vote(self, X: Encoded, with_shares: bool) -> tuple[Floats2, Floats2, Floats2]:
        n_classes = len(self.classes_)
        values, intercepts = self._sums(X) if n_classes > 1 else (np.empty((len(X), 0)), np.empty(0))
        scores, shares = np.empty((len(X), n_classes)), np.zeros((len(X) * with_shares, n_classes))
        vote(values, intercepts, self.machine_.slopes, scores, shares)
        return values, scores, shares

    def _pair_names(self) -> list[str]:
        pairs = self.classes_[pairs_of(len(self.classes_))[:, :: self._sign]].tolist()
        return [f"{one} against {other}" for one, other in pairs]

    def _facts(self) -> dict[str, Cell]:
        widths = self.margin_[np.isfinite(self.margin_)]
        name = "margin width" if len(self.classes_) == 2 else "narrowest margin"
        return {"classes": len(self.classes_), **({name: float(widths.min())} if len(widths) else {})}

    def _grids(self) -> list[Any]:
        rows: list[list[Cell]] = [[str(label), int(n)] for label, n in zip(self.classes_, self.n_support_, strict=True)]
        return [Grid("Support vectors", ["class", "rows"], rows), *super()._grids()]

    def _no_hard_margin(self, pair: int) -> str:
        one, other = self.classes_[pairs_of(len(self.classes_))[pair]].tolist()
        return (
            f"C=inf asks for a hard margin, but {one!r} and {other!r} are not separable with this kernel, or only by a "
            "margin too thin to compute. Use a finite C, or another kernel."
        )


class SVR(Regressor, SupportVectors):
    """The flattest function in the feature space of a kernel that keeps the targets within `epsilon`.

    - `C`: the cost of each unit by which a row misses that tube. `float("inf")` allows none.
    - `scale`: whether to standardise numeric columns and the target. `epsilon` is then in standard deviations.

    The other parameters are those of `SVC`.

    >>> SVR(C=10).fit(table.drop("price"), table["price"]).predict(new_rows)
    """

    _title = "Support vector regressor"
    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {**SVM_CONSTRAINTS, "epsilon": [between(0, 1e60, "both")]}
    epsilon: float

    def __init__(
        self,
        *,
        C: float = 1.0,
        epsilon: float = 0.1,
        kernel: Any = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        scale: bool = True,
        shrinking: bool = True,
        tol: float = 1e-3,
        cache_size: float = 200,
        max_iter: int = -1,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self._keep_parameters(locals())

    @property
    def n_iter_(self) -> int:
        return int(self._machine.n_steps[0])

    def _outputs(self, X: Encoded) -> Floats2:
        sums, intercepts = self._sums(X)
        sums += intercepts
        return np.nan_to_num(sums) if self.machine_.kernel.kind == "poly" else sums

    def _target_units(self, data: Training) -> tuple[float, float, float]:
        """Shifting the targets changes only the intercept, so they are always centred."""
        if not np.ptp(data.targets):
            return float(data.targets[0]), 1.0, float(self.epsilon)
        mean = float(np.average(data.targets, weights=data.weights))
        spread = float(np.sqrt(np.average((data.targets - mean) ** 2, weights=data.weights)))
        return mean, spread if self.scale and spread else 1.0, float(self.epsilon)

    def _pair_names(self) -> list[str]:
        return ["coefficient"]

    def _facts(self) -> dict[str, Cell]:
        return {"epsilon" + " (standard deviations)" * bool(self.scale): float(self.epsilon)}

    def _no_hard_margin(self, pair: int) -> str:
        return "C=inf asks for every target to be within epsilon, which this kernel cannot do. Use a finite C."
