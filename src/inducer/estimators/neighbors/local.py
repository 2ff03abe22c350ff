"""Locally weighted regression."""

from numbers import Integral
from typing import Any, ClassVar, NamedTuple

import numpy as np
from sklearn.utils._param_validation import Interval

from inducer._jit import Floats, Floats2, Ints, Matrix
from inducer.algorithms.blas import one_blas_thread
from inducer.algorithms.linear.problem import Problem
from inducer.algorithms.linear.ridge import Spectrum
from inducer.algorithms.neighbors.found import ENOUGH, Found
from inducer.algorithms.neighbors.index import Rows
from inducer.algorithms.neighbors.local import KERNELS, Sheet, Surface, count_terms, fit_locally
from inducer.algorithms.neighbors.votes import Ballots
from inducer.description import Cell
from inducer.errors import InputError
from inducer.estimators.base import Regressor, Training
from inducer.estimators.design import NUMBER
from inducer.estimators.neighbors.base import NeighborModel
from inducer.estimators.parameters import StrOptions, at_least, between

_MOST_LOCAL_COLUMNS = 40  # a local fit's time grows with their cube
_MOST_TERMS, _MOST_COLUMNS = 500, 2000
_FEWEST_ROWS, _ROWS_PER_TERM = 20, 8  # in a neighbourhood, by default
_GAUSSIAN_REACH = 12  # bandwidths
_FARTHEST = 1e150  # of a query's cell, so that its product with a slope stays finite
_ANY_WEIGHT = 1e-300
_PRODUCTS_AT_ONCE = 1 << 28  # to keep Ctrl-C prompt


class _Fitting(NamedTuple):
    surface: Surface
    n_terms: int  # the most that a local fit may have
    local: Ints | slice  # the design's columns that it takes
    slopes: Floats | None  # for the whole table, of the other columns, if there are any


class LocallyWeightedRegressor(Regressor, NeighborModel):
    """For each row, a polynomial fitted by weighted least squares to the training rows near it (LOESS).

    - `n_neighbors`: the size of a neighbourhood, in weight. By default 8 rows for each term, and at least 20.
    - `bandwidth`: a fixed radius, in place of `n_neighbors`; for the Gaussian kernel, its standard deviation.
    - `degree`: 0 for a constant, 1 for a plane, 2 for a quadratic.
    - `kernel`: how weight falls with distance: "tricube", "gaussian" or "uniform".

    The other parameters are those of `KNeighborsClassifier`. A fit that the neighbours determine poorly is shrunk
    towards their mean. Beyond 40 columns and levels, the rest have one slope each for the whole table.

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
        self._refuse_too_many(n_terms := self._n_terms)
        usual = min(max(_FEWEST_ROWS, _ROWS_PER_TERM * (n_terms + 1)), int(data.weights.sum() / ENOUGH))
        self.n_neighbors_ = self._checked_count(self.n_neighbors or max(usual, 1))

    def _refuse_too_many(self, n_terms: int) -> None:
        if self.degree and (width := self.space_.design.width) > _MOST_COLUMNS:
            raise InputError(
                f"The table has {width:,} columns, levels and words, and local regression takes {_MOST_COLUMNS:,}. "
                "Use fewer, or degree=0."
            )
        if n_terms > _MOST_TERMS:
            raise InputError(
                f"A local fit of degree {self.degree} would have {n_terms:,} terms, and the limit is {_MOST_TERMS}. "
                "Lower the degree or use fewer columns."
            )

    @property
    def _is_number(self) -> Any:
        """For each column of the design. Words are like levels."""
        design, schema = self.space_.design, self.schema_
        return (design.level == NUMBER) & (design.feature < schema.n_features - schema.n_words)

    @property
    def _n_terms(self) -> int:
        width, n_numbers = self.space_.design.width, int(np.count_nonzero(self._is_number))
        return count_terms(min(width, _MOST_LOCAL_COLUMNS), min(n_numbers, _MOST_LOCAL_COLUMNS), int(self.degree))

    def _prepare(self) -> _Fitting:
        space, lookup, design = self.space_, self._lookup(), self.space_.design
        matters = np.bincount(space.features, space.weights)[design.feature] > 0
        points, targets = design.expand(lookup.points), lookup.ballots.targets
        local: Ints | slice = slice(None)
        slopes = None
        if self.degree and design.width > _MOST_LOCAL_COLUMNS:
            local, slopes = self._share_out(points, lookup.ballots, matters)
            targets = targets - np.einsum("rc,c->r", points, slopes)
        surface = Surface(
            points=np.ascontiguousarray(points[:, local]),
            targets=targets,
            masses=lookup.ballots.masses,
            factors=(matters / design.scale)[local],
            numeric=self._is_number[local].astype(np.float64),
            degree=int(self.degree),
            kernel=KERNELS.index(self.kernel),
            bandwidth=float(self.bandwidth or 0),
        )
        return _Fitting(surface, self._n_terms, local, slopes)

    def _share_out(self, points: Floats2, ballots: Ballots, matters: Any) -> tuple[Any, Floats]:
        """The columns to fit locally (numbers first, then the strongest), and ridge's slopes for the rest."""
        design, is_number, slopes = self.space_.design, self._is_number, np.zeros(points.shape[1])
        scale = np.where(is_number & (design.spread > 0), design.spread, 1.0)
        columns = design.mean[matters], design.spread[matters], scale[matters]
        X = points if matters.all() else points[:, matters]
        slopes[matters] = _ridge_slopes(Problem(X, ballots.masses, *columns, True, self._n_threads), ballots.targets)
        ranked = np.lexsort((-np.abs(slopes) * design.spread, ~is_number, ~matters))
        local = np.sort(ranked[:_MOST_LOCAL_COLUMNS])
        slopes[local] = 0.0
        return local, slopes

    def _outputs(self, X: Matrix) -> Floats2:
        (surface, n_terms, local, slopes), outputs = self._derived("fitting", self._prepare), np.empty((len(X), 1))

        def use(rows: Rows, count: int, found: Found) -> None:
            sheet = Sheet.make(n_terms, int((found.starts[1 : count + 1] - found.starts[:count]).max()))
            queries, answers = self.space_.design.expand(X[rows]), np.empty(count)
            fit_locally(found, np.ascontiguousarray(queries[:, local]), surface, sheet, answers)
            if slopes is not None:
                answers += np.einsum("rc,c->r", np.clip(queries, -_FARTHEST, _FARTHEST), slopes)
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


def _ridge_slopes(problem: Problem, targets: Floats) -> Floats:
    """With the penalty that does best when each row is left out."""
    alphas = problem.weights.sum() * np.logspace(2, -9, 23)
    with one_blas_thread():
        spectrum = Spectrum(problem, targets[:, None])
        errors = spectrum.leave_one_out(alphas, np.minimum(problem.weights, 1))
        return spectrum.solve(alphas[errors.argmin()]).weights[0]
