"""What the neighbour models share: remembering the rows, searching them, and listing the nearest."""

import math
from collections.abc import Callable
from functools import partial
from numbers import Integral, Real
from typing import Any, ClassVar, NamedTuple, TypeVar

import numpy as np
from scipy import sparse
from sklearn.utils._param_validation import Interval

from inducer._jit import Floats, Ints
from inducer._threads import checkpoint
from inducer.algorithms.distinct import distinct_rows
from inducer.algorithms.neighbors.found import ENOUGH, MOST_QUERIES, Found, Question, sort_lists
from inducer.algorithms.neighbors.index import FunctionIndex, Index, Rows, build_index
from inducer.algorithms.neighbors.votes import Ballots, cast_ballots, list_rows
from inducer.description import Cell, Description, Grid
from inducer.errors import InputError
from inducer.estimators.base import Encoded, Estimator, Training
from inducer.estimators.design import Design
from inducer.estimators.neighbors.rows import NeighborRows
from inducer.estimators.neighbors.space import METRICS, POWERS, NeighborSpace, weights_of_columns
from inducer.estimators.parameters import COMMON_CONSTRAINTS, StrOptions
from inducer.table import SparseRows

_Result = TypeVar("_Result")
_CELLS_AT_ONCE = 1 << 23  # of queries in the index's columns
_POWER = Interval(Real, 0, math.inf, closed="right")


class Lookup(NamedTuple):
    """Identical rows are one point."""

    finder: Index
    ballots: Ballots
    point_of: Ints  # by row
    points: Encoded
    masses: Floats  # as a Question takes them

    def question(self, k: float, radius: float = 0.0) -> Question:
        return self.finder.question(self.masses, k, radius)


class NeighborModel(Estimator):
    _title: ClassVar[str]
    _text_weighting = "tfidf"
    _learns_design = True
    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **COMMON_CONSTRAINTS,
        "metric": [StrOptions(METRICS), callable],
        "p": [_POWER],
        "metric_params": [dict, None],
        "column_weights": ["array-like", dict, None],
        "scale": ["boolean"],
        "algorithm": [StrOptions({"auto", "kd_tree", "ball_tree", "brute"})],
    }
    metric: Any
    p: float
    metric_params: dict[str, Any] | None
    column_weights: Any
    scale: bool
    algorithm: str
    n_neighbors_: int

    def kneighbors(self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True) -> Any:
        """The distances and positions, each [rows, n_neighbors], of the nearest training rows, whatever their weights.

        Without X, each training row's nearest others. Of rows tied for the last places, the earliest are listed.
        """
        self._require_fitted()
        rows, count = self.rows_, self.n_neighbors_ if n_neighbors is None else n_neighbors
        most = len(rows.weights) - (X is None)
        if not (isinstance(count, Integral) and 1 <= int(count) <= most):
            raise InputError(
                f"n_neighbors is {count!r}, but must be a whole number from 1 to {most:,}, the rows to choose from."
            )
        queries = rows.encoded(self.schema_.n_features) if X is None else self._encode(X)
        distances, nearest = self._list_rows(queries, int(count), X is None)
        return (distances, rows.positions[nearest]) if return_distance else rows.positions[nearest]

    def kneighbors_graph(self, X: Any = None, n_neighbors: int | None = None, mode: str = "connectivity") -> Any:
        """`kneighbors` as a sparse matrix [rows, training rows] of ones, or of distances with mode="distance"."""
        if mode not in ("connectivity", "distance"):
            raise InputError(f"mode must be 'connectivity' or 'distance', not {mode!r}.")
        distances, nearest = self.kneighbors(X, n_neighbors)
        values = distances.ravel() if mode == "distance" else np.ones(nearest.size)
        starts, shape = np.arange(0, nearest.size + 1, nearest.shape[1]), (len(nearest), self.rows_.positions[-1] + 1)
        return sparse.csr_matrix((values, nearest.ravel(), starts), shape)

    @property
    def n_samples_fit_(self) -> int:
        return len(self.rows_.weights)

    def describe(self) -> Description:
        self._require_fitted()
        facts = {"rows": self.n_samples_fit_, "distance": self.space_.title, **self._facts()}
        return Description(self._title, facts, [self._column_grid()])

    def _facts(self) -> dict[str, Cell]:
        raise NotImplementedError

    def _column_grid(self, most: int = 20) -> Grid:
        space, schema = self.space_, self.schema_
        sources, firsts = np.unique(schema.sources[space.features], return_index=True)
        rows: list[list[Cell]] = []
        for source, first in zip(sources[:most].tolist(), firsts.tolist(), strict=False):
            column, unit = schema.columns[source], float(space.units[first])
            rows.append([column.name, unit if column.kind == "number" and unit else column.kind])
        return Grid(f"Columns compared ({len(sources):,})", ["column", "unit of distance"], rows)

    def _remember(self, data: Training) -> None:
        name, power, weights = self._distance()
        scale, schema = bool(self.scale), self.schema_
        design = Design.learn(data, schema, scale=scale, takes_sparse=self._takes_sparse, n_threads=self._n_threads)
        self.space_ = NeighborSpace.learn(data, schema, design, name, power, weights_of_columns(weights, schema))
        self.rows_ = NeighborRows.keep(data)

    def _distance(self) -> tuple[str, float, Any]:
        """The name, the power and the column weights, from the several ways to spell them."""
        if callable(self.metric):
            if self.column_weights is not None:
                raise InputError("column_weights cannot apply to a function as metric. Weigh the columns inside it.")
            return "function", 2.0, None
        extras = {"p": self.p, "w": self.column_weights} | (self.metric_params or {})
        if len(extras) > 2 or not _POWER.is_satisfied_by(extras["p"]):
            raise InputError("metric_params may hold only a power 'p' above 0 and column weights 'w'.")
        if self.metric in (*POWERS, "minkowski"):
            return "minkowski", float(POWERS.get(self.metric, extras["p"])), extras["w"]
        return self.metric, 2.0, extras["w"]

    def _checked_count(self, count: int) -> int:
        weights = self.rows_.weights
        if count > len(weights) and count * ENOUGH > (held := weights.sum()):
            raise InputError(
                f"n_neighbors is {count:,}, but the training rows count for only {held:,.6g} "
                f"(n_samples = {len(weights)}). Lower n_neighbors."
            )
        return int(count)

    def _derived(self, name: str, make: Callable[[], _Result]) -> _Result:
        derived = self.rows_.derived
        if name not in derived:
            derived[name] = make()
        return derived[name]

    def _lookup(self) -> Lookup:
        return self.rows_.derived.get("lookup") or self._derived("lookup", self._build_lookup)

    def _build_lookup(self) -> Lookup:
        rows = self.rows_
        X = rows.encoded(self.schema_.n_features)
        point_of, firsts = distinct_rows(rows.dense, X.sparse if isinstance(X, SparseRows) else None)
        if len(firsts) < len(X):
            X = X[firsts] if isinstance(X, SparseRows) else X.take(firsts, axis=0)
        ballots = cast_ballots(point_of, len(X), rows.targets, rows.weights, len(getattr(self, "classes_", ())))
        masses = ballots.masses if np.count_nonzero(ballots.masses != 1) else np.empty(0)
        return Lookup(self._build_index(X), ballots, point_of, X, masses)

    def _build_index(self, X: Encoded) -> Index:
        points = self.space_.place(X, self._n_threads)
        if self.space_.name != "function":
            return build_index(points, self.space_.metric(), self.algorithm, self.n_neighbors_, self._n_threads)
        function = partial(self.metric, **(self.metric_params or {}))
        return FunctionIndex(points, partial(_measure, function, points))

    def _search(
        self, X: Encoded, question: Question, use: Callable[[Rows, int, Found], _Result], most: int = MOST_QUERIES
    ) -> list[_Result]:
        """As `Index.search`, for encoded rows."""
        index, space = self._lookup().finder, self.space_
        n_threads = 1 if len(X) == 1 or space.name == "function" else self._n_threads
        step = len(X) if space.sparse and isinstance(X, SparseRows) else 1 + _CELLS_AT_ONCE // index.width
        if len(X) <= step:
            return index.search(space.place(X, n_threads), question, use, n_threads, most)
        results = []
        for first in range(0, len(X), step):
            part = space.place(X[first : first + step], n_threads)
            results += index.search(part, question, partial(_shifted, use, first), n_threads, most)
        return results

    def _list_rows(self, X: Encoded, count: int, skip_own: bool) -> tuple[Any, Any]:
        index, _, point_of, *_ = self._lookup()
        starts, members, sizes = self._derived("members", partial(_members, point_of))
        distances, nearest = np.empty((len(X), count)), np.empty((len(X), count), np.int64)
        own = np.arange(len(X) * skip_own)

        def use(rows: Rows, n_queries: int, found: Found) -> None:
            listed = np.empty((n_queries, count), np.int64), np.empty((n_queries, count))
            sort_lists(found, n_queries)
            list_rows(found, starts, members, own[rows] if skip_own else own, *listed)
            nearest[rows], distances[rows] = listed

        self._search(X, index.question(sizes, count + skip_own), use)
        return distances, nearest

    def _is_sound(self) -> bool:
        rows, space, schema = self.rows_, self.space_, self.schema_
        if not (isinstance(rows, NeighborRows) and isinstance(space, NeighborSpace) and type(self.n_neighbors_) is int):
            return False
        whole = rows.is_sound(schema, len(getattr(self, "classes_", ()))) and space.is_sound(schema)
        return whole and 0 < self.n_neighbors_ * ENOUGH <= max(len(rows.weights), rows.weights.sum())


def _shifted(use: Callable[[Rows, int, Found], _Result], first: int, rows: Rows, count: int, found: Found) -> _Result:
    return use(slice(rows.start + first, rows.stop + first) if isinstance(rows, slice) else rows + first, count, found)


def _members(point_of: Ints) -> tuple[Ints, Ints, Floats]:
    """Where each point's rows start, the rows, and how many each point has."""
    sizes = np.bincount(point_of)
    return np.concatenate([[0], sizes.cumsum()]), np.argsort(point_of, kind="stable"), sizes.astype(np.float64)


def _measure(function: Callable[[Any, Any], Any], points: Any, query: Any) -> Floats:
    """A user's distances from one query. The function gets copies, which it may change."""

    def row(rows: Any, at: int) -> Floats:
        return rows[at].copy() if isinstance(rows, np.ndarray) else rows[at : at + 1].toarray()[0]

    distances = []
    for point in range(points.shape[0]):
        checkpoint()
        distances.append(function(row(query, 0), row(points, point)))
    if not all(isinstance(distance, Real) and float(distance) >= 0 for distance in distances):
        raise InputError("The function given as metric must return one number, which is neither negative nor NaN.")
    return np.array(distances, np.float64)
