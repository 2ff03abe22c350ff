"""Shattering and the VC dimension, for the usual classes, finite classes and estimators."""

import copy
import itertools
import math
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from inducer.errors import InputError
from inducer.theory.checks import SearchTooLarge, check_count
from inducer.theory.classes import HypothesisClass, named_class
from inducer.theory.finite import answers_of, are_functions

MAX_WITNESS = 1024
_TRIES = 12  # Sets of each size on which an estimator is tried.
_MOST_RANDOM_POINTS = 8


@dataclass(frozen=True)
class Shattering:
    """True or false as `shattered` is. An estimator's failure is not `exact`: its search may just have missed."""

    shattered: bool
    failing: tuple[bool, ...] | None  # A labelling of the points, in their order, that no hypothesis gives.
    exact: bool

    def __bool__(self) -> bool:
        return self.shattered


@dataclass(frozen=True)
class VCDimension:
    dimension: float  # A whole number, or infinity.
    exact: bool  # Otherwise a lower bound.
    witness: list[Any] | None  # Points that are shattered; None if there would be more than MAX_WITNESS.
    reason: str

    def __str__(self) -> str:
        figure = "unbounded" if self.dimension == math.inf else f"{self.dimension:,}"
        return f"{figure} (exact)" if self.exact else f"at least {figure} (a lower bound)"


class _Finite(HypothesisClass):
    """A table of answers, [hypotheses, points]. Its points are the columns' positions."""

    max_checks = 200_000

    def __init__(self, answers: np.ndarray) -> None:
        values = set(answers.ravel().tolist())
        if len(values) > 2:
            raise InputError(f"Shattering is defined for two labels, but the hypotheses give {len(values):,}.")
        self.answers = np.unique(answers == max(values, default=1), axis=0) if len(values) == 2 else answers[:1] == 1

    def as_points(self, points: Any) -> np.ndarray:
        n_columns = self.answers.shape[1]
        columns = range(n_columns) if points is None else points
        return np.array([check_count("A point of a table", column, 0, n_columns - 1) for column in columns], np.intp)

    def checks_needed(self, n_points: int) -> int:
        return 1 + len(self.answers) // 256

    def failing_labelling(self, points: np.ndarray) -> np.ndarray | None:
        """|H| hypotheses already miss some labelling of the first log2|H| + 1 points."""
        first = points[: len(self.answers).bit_length()]
        places = 1 << np.arange(len(first))
        counts = np.bincount(self.answers[:, first] @ places, minlength=1 << len(first))
        if counts.all():
            return None
        absent = counts.argmin()  # a labelling, with a bit for each point
        return np.pad((absent & places) > 0, (0, len(points) - len(first)))


class _Learned(HypothesisClass):
    """The labellings that an estimator reproduces when it is fitted to them."""

    max_checks, decides_exactly = 2**10, False

    def __init__(self, estimator: Any) -> None:
        self._estimator = estimator

    def realises(self, points: np.ndarray, positive: np.ndarray) -> bool:
        if positive.all() or not positive.any():  # Many estimators refuse one class, yet can answer with a constant.
            return True
        with warnings.catch_warnings(action="ignore"):
            model = copy.deepcopy(self._estimator)
            model.fit(points, positive.astype(int))
            return bool(np.array_equal(np.asarray(model.predict(points)) > 0.5, positive))


def shatters(hypotheses: Any, points: Any = None) -> Shattering:
    """Whether the hypotheses can label the points in every way and, if not, one labelling that they cannot give.

    `hypotheses` is a class such as `HalfSpaces(2)` or its name, an estimator, a list of functions of a point, or a
    table of answers with a row for each hypothesis. A table's points are positions of columns, by default all.

    >>> shatters("intervals", [1, 2, 3]).failing
    (True, False, True)
    """
    kind, pool, _ = _resolve(hypotheses, points)
    if pool is None:
        raise InputError("shatters needs the points. To search for some, use vc_dimension.")
    kind.require_within_limit(len(pool))
    failing = kind.failing_labelling(pool) if len(pool) else None
    if failing is None:
        return Shattering(True, None, True)
    return Shattering(False, tuple(failing.tolist()), kind.decides_exactly)


def vc_dimension(hypotheses: Any, points: Any = None, *, dimensions: int | None = None, seed: int = 0) -> VCDimension:
    """The size of the largest set that the hypotheses shatter, with such a set. `hypotheses` is as for `shatters`.

    Given `points`, the search is among their subsets. Without them an estimator is tried on random points with
    `dimensions` coordinates, by default two.

    >>> str(vc_dimension("half-spaces", dimensions=3))
    '4 (exact)'
    """
    kind, pool, shown = _resolve(hypotheses, points, dimensions)
    if not kind.decides_exactly:
        return _search_at_random(kind, pool, dimensions or 2, np.random.default_rng(seed))
    if pool is not None:
        return _search_subsets(kind, pool, shown)
    if (dimension := kind.vc_dimension) is None:
        raise InputError("The VC dimension of this class can only be searched for. Give the points to search among.")
    witness = None if MAX_WITNESS < dimension < math.inf else kind.witness().tolist()
    return VCDimension(dimension, True, witness, "It is a theorem for this class.")


def _resolve(hypotheses: Any, points: Any, dimensions: int | None = None) -> tuple[HypothesisClass, Any, list[Any]]:
    """The class, the points as it takes them (None if there are none), and the points as the user knows them."""
    if isinstance(hypotheses, str):
        if dimensions is None and points is not None:
            dimensions = HypothesisClass().as_points(points).shape[1]
        hypotheses = named_class(hypotheses, dimensions)
    elif isinstance(hypotheses, type):
        hypotheses = hypotheses()
    if hasattr(hypotheses, "fit"):
        hypotheses = _Learned(hypotheses)
    if isinstance(hypotheses, HypothesisClass):
        pool = None if points is None else hypotheses.as_points(points)
        return hypotheses, pool, [] if pool is None else pool.tolist()
    if are_functions(hypotheses):
        points = None if points is None else list(points)
        kind = _Finite(answers_of(hypotheses, points))
        return kind, kind.as_points(None), points
    kind = _Finite(answers_of(hypotheses))
    pool = kind.as_points(points)
    return kind, pool, pool.tolist()


def _search_subsets(kind: HypothesisClass, pool: np.ndarray, shown: list[Any]) -> VCDimension:
    """Every subset of a shattered set is shattered, so the first size at which none is ends the search."""
    finite = isinstance(kind, _Finite)
    ceiling = len(kind.answers).bit_length() - 1 if isinstance(kind, _Finite) else kind.vc_dimension or math.inf
    best: tuple[int, ...] = ()
    for size in range(1, int(min(ceiling, len(pool))) + 1):
        if (found := _shattered_subset(kind, pool, size)) is None:
            break
        best = found
    reason = "No larger subset of these points is shattered."
    return VCDimension(len(best), finite or len(best) == ceiling, [shown[i] for i in best], reason)


def _shattered_subset(kind: HypothesisClass, pool: np.ndarray, size: int) -> tuple[int, ...] | None:
    try:
        kind.require_within_limit(size, math.comb(len(pool), size))
    except SearchTooLarge as error:
        raise SearchTooLarge(f"The VC dimension is at least {size - 1}. {error}") from None
    subsets = itertools.combinations(range(len(pool)), size)
    return next((subset for subset in subsets if kind.failing_labelling(pool[list(subset)]) is None), None)


def _search_at_random(
    kind: HypothesisClass, pool: np.ndarray | None, dimensions: int, rng: np.random.Generator
) -> VCDimension:
    if pool is None:
        pool = rng.normal(size=(100, check_count("dimensions", dimensions, 1, 10**4)))
    best = pool[:0]
    for size in range(1, min(_MOST_RANDOM_POINTS, len(pool)) + 1):
        subsets = dict.fromkeys(tuple(np.sort(rng.choice(len(pool), size, replace=False))) for _ in range(_TRIES))
        tries: Iterable[np.ndarray] = (pool[list(subset)] for subset in subsets)
        if (found := next((points for points in tries if kind.failing_labelling(points) is None), None)) is None:
            break
        best = found
    reason = f"The estimator was fitted to up to {_TRIES} random sets of each size, as far as {_MOST_RANDOM_POINTS}."
    return VCDimension(len(best), False, best.tolist(), reason)
