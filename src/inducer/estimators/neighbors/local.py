"""Locally weighted regression."""

from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from sklearn.utils._param_validation import Interval, StrOptions

from inducer._jit import Floats2, Matrix
from inducer.algorithms.neighbors.found import ENOUGH, Found
from inducer.algorithms.neighbors.index import Rows
from inducer.algorithms.neighbors.local import KERNELS, Sheet, Surface, count_terms, fit_locally
from inducer.description import Cell
from inducer.errors import InputError
from inducer.estimators.base import Regressor, Training, at_least, between
from inducer.estimators.design import NUMBER
from inducer.estimators.neighbors.base import NeighborModel

_MOST_TERMS = 500
_FEWEST_ROWS, _ROWS_PER_TERM = 20, 8  # in a neighbourhood, by default
_GAUSSIAN_REACH = 12  # bandwidths
_ANY_WEIGHT = 1e-300
_PRODUCTS_AT_ONCE = 1 << 28  # to keep Ctrl-C prompt


class LocallyWeightedRegressor(Regressor, NeighborModel):
    """For each row, a polynomial fitted by weighted least squares to the training rows near it (LOESS).

    - `n_neighbors`: the size of a neighbourhood, in weight. By default 8 rows for each term, and at least 20.
    - `bandwidth`: a fixed radius, in place of `n_neighbors`; for the Gaussian kernel, its standard deviation.
    - `degree`: 0 for a constant, 1 for a plane, 2 for a quadratic.
    - `kernel`: how weight falls with distance: "tricube", "gaussian" or "uniform".

    The other parameters are those of `KNeighborsClassifier`. A fit that the neighbours determine poorly is shrunk
    towards their mean.

    >>> LocallyWeightedRegressor(30, degree=2).fit(X, y).predict(new)
    """

    _title = "Locally weighted regression"
    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **NeighborModel._parameter_constraints,
        "n_neighbors": [at_least(1), None],
        "bandwidth": [between(0, None, "neither"), None],
        "degree": [Interval(Integral, 0, 2, closed="both")],
        "kernel": [StrOptions(set(KERNELS))],
    }
    n_neighbors: int | None
    bandwidth: float | None
    degree: int
    kernel: str

    def __init__(
        self,
        n_neighbors: int | None = None,
        *,
        bandwidth: float | None = None,
        degree: int = 1,
        kernel: str = "tricube",
        metric: Any = "minkowski",
        p: float = 2,
        metric_params: dict[str, Any] | None = None,
        column_weights: Any = None,
        scale: bool = True,
        algorithm: str = "auto",
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self._keep_parameters(locals())

    def _fit(self, data: Training) -> None:
        if self.n_neighbors is not None and self.bandwidth is not None:
            raise InputError("Give n_neighbors or bandwidth, not both.")
        self._remember(data)
        n_terms = self._n_terms(int(self.degree))
        if n_terms > _MOST_TERMS:
            raise InputError(
                f"A local fit of degree {self.degree} would have {n_terms:,} terms, and the limit is {_MOST_TERMS}. "
                "Lower the degree or use fewer columns."
            )
        usual = min(max(_FEWEST_ROWS, _ROWS_PER_TERM * (n_terms + 1)), int(data.weights.sum() / ENOUGH))
        self.n_neighbors_ = self._checked_count(self.n_neighbors or max(usual, 1))

    def _n_terms(self, degree: int) -> int:
        design = self.space_.design
        return count_terms(design.width, int(np.count_nonzero(design.level == NUMBER)), degree)

    def _surface(self) -> tuple[Surface, int]:
        """And the most terms that a fit may have."""
        space, (_, ballots, _, points, _) = self.space_, self._lookup()
        design = space.design
        matters = np.bincount(space.features, space.weights)[design.feature] > 0
        columns = np.ascontiguousarray(design.expand(points)), ballots.targets, ballots.masses
        settings = int(self.degree), KERNELS.index(self.kernel), float(self.bandwidth or 0)
        surface = Surface(*columns, matters / design.scale, (design.level == NUMBER) * 1.0, *settings)
        return surface, self._n_terms(surface.degree)

    def _outputs(self, X: Matrix) -> Floats2:
        (surface, n_terms), outputs = self._derived("surface", self._surface), np.empty((len(X), 1))

        def use(rows: Rows, count: int, found: Found) -> None:
            sheet = Sheet.make(n_terms, int((found.starts[1 : count + 1] - found.starts[:count]).max()))
            answers = np.empty(count)
            fit_locally(found, np.ascontiguousarray(self.space_.design.expand(X[rows])), surface, sheet, answers)
            outputs[rows, 0] = answers

        radius = surface.bandwidth * (_GAUSSIAN_REACH if KERNELS[surface.kernel] == "gaussian" else 1)
        k = _ANY_WEIGHT if radius else self.n_neighbors_  # beyond the radius, the nearest rows answer
        most = 1 + _PRODUCTS_AT_ONCE // ((n_terms + 1) ** 2 * (self.n_neighbors_ + 4 * n_terms))
        self._search(X, self._lookup().question(k, radius), use, most)
        return outputs

    def _facts(self) -> dict[str, Cell]:
        size = {"bandwidth": float(self.bandwidth)} if self.bandwidth else {"neighbours": self.n_neighbors_}
        return {**size, "local fit": ("constant", "linear", "quadratic")[self.degree], "kernel": self.kernel}

    def _is_sound(self) -> bool:
        return super()._is_sound() and not (self.space_.sparse or self.space_.design.sparse or len(self.rows_.starts))
