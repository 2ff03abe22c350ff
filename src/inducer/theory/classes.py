"""The usual classes of hypotheses: their sizes, their VC dimensions, and which labellings they can produce."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import scipy

from inducer.errors import InputError
from inducer.theory.checks import SearchTooLarge, check_count

_LEAST_MARGIN = 1e-9  # As a share of the points' spread. Anything less is taken for rounding.


class HypothesisClass:
    """A subclass supplies `realises`, and `vc_dimension` with `witness` if a theorem gives them."""

    max_checks: ClassVar[int] = 2**16  # The labellings that one search may try.
    decides_exactly: ClassVar[bool] = True

    @property
    def size(self) -> int | None:
        """The number of hypotheses, or None if it is infinite."""
        return None

    @property
    def vc_dimension(self) -> float | None:
        """None if only a search can tell."""
        return None

    def witness(self) -> np.ndarray:
        """As many points as the VC dimension, which the class shatters."""
        raise NotImplementedError

    def realises(self, points: np.ndarray, positive: np.ndarray) -> bool:
        """Whether some hypothesis accepts exactly the points in the mask."""
        raise NotImplementedError

    def as_points(self, points: Any) -> np.ndarray:
        """[points, coordinates]. Plain numbers are points on a line."""
        try:
            array = np.asarray(points, float)
        except (TypeError, ValueError):
            raise InputError("Points must be numbers, or rows of numbers that all have the same length.") from None
        if array.ndim not in (1, 2) or not np.isfinite(array).all():
            raise InputError("Points must be a list of finite numbers or of rows of them, without blanks.")
        return array[:, None] if array.ndim == 1 else array

    def failing_labelling(self, points: np.ndarray) -> np.ndarray | None:
        return next((mask for mask in self._labellings(len(points)) if not self.realises(points, mask)), None)

    def checks_needed(self, n_points: int) -> int:
        return 2**n_points

    def require_within_limit(self, n_points: int, n_sets: int = 1) -> None:
        if n_sets * self.checks_needed(n_points) > self.max_checks:
            sets = f"{n_sets:,} sets of " if n_sets > 1 else ""
            raise SearchTooLarge(
                f"Trying to shatter {sets}{n_points:,} points takes more than the {self.max_checks:,} checks that "
                "are the limit for this class. Give fewer points."
            )

    def _labellings(self, n_points: int) -> Iterator[np.ndarray]:
        return (np.array(mask, bool) for mask in itertools.product((False, True), repeat=n_points))


@dataclass(frozen=True)
class _InSpace(HypothesisClass):
    dimensions: int = 2
    max_dimensions: ClassVar[int] = 10**6
    min_dimensions: ClassVar[int] = 1

    def __post_init__(self) -> None:
        what = f"The dimensions of {type(self).__name__}"
        check_count(what, self.dimensions, self.min_dimensions, self.max_dimensions)

    def as_points(self, points: Any) -> np.ndarray:
        array = super().as_points(points)
        if len(array) and array.shape[1] != self.dimensions:
            raise InputError(
                f"{self} takes points with {self.dimensions} coordinates, but these have {array.shape[1]}."
            )
        return array


class Boxes(_InSpace):
    """The points inside a box whose sides follow the axes."""

    @property
    def vc_dimension(self) -> float:
        return 2 * self.dimensions

    def witness(self) -> np.ndarray:
        return np.vstack([0 - np.eye(self.dimensions), np.eye(self.dimensions)])  # Negating would print as -0.0.

    def realises(self, points: np.ndarray, positive: np.ndarray) -> bool:
        low, high = points[positive].min(axis=0, initial=np.inf), points[positive].max(axis=0, initial=-np.inf)
        return not ((low <= points[~positive]) & (points[~positive] <= high)).all(axis=1).any()


@dataclass(frozen=True)
class Intervals(Boxes):
    """a <= x <= b."""

    dimensions: int = 1
    max_dimensions = 1


@dataclass(frozen=True)
class Thresholds(_InSpace):
    """x >= a."""

    dimensions: int = 1
    max_dimensions = 1

    @property
    def vc_dimension(self) -> float:
        return 1

    def witness(self) -> np.ndarray:
        return np.zeros((1, 1))

    def realises(self, points: np.ndarray, positive: np.ndarray) -> bool:
        return bool(points[~positive].max(initial=-np.inf) < points[positive].min(initial=np.inf))


class HalfSpaces(_InSpace):
    """w . x >= b: one side of a hyperplane, decided by linear programming."""

    max_checks = 2**12

    @property
    def vc_dimension(self) -> float:
        return self.dimensions + 1

    def witness(self) -> np.ndarray:
        return np.eye(self.dimensions + 1, self.dimensions, -1)

    def realises(self, points: np.ndarray, positive: np.ndarray) -> bool:
        return _are_separable(_stretched(points), positive)


class Circles(HalfSpaces):
    """The inside of a circle or ball: a half-space over the coordinates and minus their sum of squares."""

    def realises(self, points: np.ndarray, positive: np.ndarray) -> bool:
        centred = points - points.mean(axis=0)
        centred /= np.abs(centred).max() or 1  # Stretching each axis would turn circles into ellipses.
        return _are_separable(np.column_stack([-(centred**2).sum(axis=1), centred]), positive, least_first_weight=0)


class ConvexPolygons(_InSpace):
    """The inside of a convex polygon with any number of sides."""

    max_checks, min_dimensions = 2**9, 2

    @property
    def vc_dimension(self) -> float:
        return math.inf

    def witness(self) -> np.ndarray:
        """Ten points of a parabola; any number of them would do."""
        x = np.arange(-4.0, 6)
        return np.pad(np.column_stack([x, x**2]), ((0, 0), (0, self.dimensions - 2)))

    def realises(self, points: np.ndarray, positive: np.ndarray) -> bool:
        points, inside = _stretched(points), np.arange(positive.sum() + 1) > 0
        return all(_are_separable(np.vstack([point, points[positive]]), inside) for point in points[~positive])

    def checks_needed(self, n_points: int) -> int:
        return n_points

    def _labellings(self, n_points: int) -> Iterator[np.ndarray]:
        """If no point lies within the hull of all the others, none lies within the hull of some."""
        return iter(~np.eye(n_points, dtype=bool))


class Conjunctions(_InSpace):
    """ANDs of Boolean attributes and their negations. The size counts the one that accepts nothing."""

    @property
    def size(self) -> int:
        return 3**self.dimensions + 1

    @property
    def vc_dimension(self) -> float:
        return max(self.dimensions, 2)

    def witness(self) -> np.ndarray:
        return 1 - np.eye(max(self.dimensions, 2), self.dimensions)

    def as_points(self, points: Any) -> np.ndarray:
        array = super().as_points(points)
        if not np.isin(array, (0, 1)).all():
            raise InputError(f"{self} takes Boolean points: every coordinate must be 0 or 1.")
        return array

    def realises(self, points: np.ndarray, positive: np.ndarray) -> bool:
        return Boxes(self.dimensions).realises(points, positive)  # On the corners of a cube they are the same class.


class BooleanFunctions(_InSpace):
    """Every function of some Boolean attributes, which is also what decision trees over them can express."""

    max_dimensions = 24

    @property
    def size(self) -> int:
        return 1 << 2**self.dimensions

    @property
    def vc_dimension(self) -> float:
        return 2**self.dimensions

    def witness(self) -> np.ndarray:
        return np.array(list(itertools.product((0.0, 1.0), repeat=self.dimensions)))

    def as_points(self, points: Any) -> np.ndarray:
        return Conjunctions(self.dimensions).as_points(points)

    def realises(self, points: np.ndarray, positive: np.ndarray) -> bool:
        return set(map(tuple, points[positive].tolist())).isdisjoint(map(tuple, points[~positive].tolist()))


CLASSES: dict[str, type[_InSpace]] = {
    "thresholds": Thresholds,
    "intervals": Intervals,
    "boxes": Boxes,
    "half-spaces": HalfSpaces,
    "circles": Circles,
    "convex-polygons": ConvexPolygons,
    "conjunctions": Conjunctions,
    "boolean-functions": BooleanFunctions,
}
_ALIASES = {"rectangles": "boxes", "hyperplanes": "half-spaces", "halfspaces": "half-spaces", "lines": "half-spaces"}


def named_class(name: str, dimensions: int | None = None) -> HypothesisClass:
    key = name.strip().lower().replace("_", "-").replace(" ", "-")
    kind = CLASSES.get(_ALIASES.get(key, key))
    if kind is None:
        raise InputError(f"There is no class of hypotheses {name!r}. Choose from {', '.join(CLASSES)}.")
    return kind() if dimensions is None else kind(dimensions)


def _stretched(points: np.ndarray) -> np.ndarray:
    """Each axis from 0 to 1, so that neither units nor origin matter."""
    spread = np.ptp(points, axis=0)
    return (points - points.min(axis=0)) / np.where(spread > 0, spread, 1)


def _are_separable(points: np.ndarray, positive: np.ndarray, least_first_weight: float = -1) -> bool:
    """Maximise the margin t in sign * (w . x + b) >= t, with each weight from -1 to 1."""
    if positive.all() or not positive.any():
        return True
    signed = np.column_stack([points, np.ones(len(points))]) * np.where(positive, 1, -1)[:, None]
    limits = [(least_first_weight, 1), *[(-1, 1)] * (points.shape[1] - 1), (None, None), (None, None)]
    goal = np.append(np.zeros(signed.shape[1]), -1)
    best = scipy.optimize.linprog(
        goal, np.column_stack([-signed, np.ones(len(points))]), np.zeros(len(points)), bounds=limits
    )
    return bool((signed @ best.x[:-1]).min() > _LEAST_MARGIN)
