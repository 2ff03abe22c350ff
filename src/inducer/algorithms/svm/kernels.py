"""Kernel functions, and their values for any two sets of rows in float64."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist

from inducer._jit import ConstFloats, ConstInt32s, Floats, Floats2, kernel, unsigned
from inducer._records import record
from inducer.errors import InputError

KINDS = ("linear", "poly", "rbf", "sigmoid", "precomputed", "function")
LINEAR, POLY, RBF, SIGMOID = range(4)
Points = Any  # [rows, columns] of float64: a C array, or CSR with 32-bit indices
KernelMatrix = Callable[[Points, Points], Floats2]

_LARGEST_EXPANDED = 1e3  # of gamma |x|^2, beyond which |x|^2 + |z|^2 - 2 x.z would lose too many digits


@record
@dataclass(frozen=True)
class SVMKernel:
    """x.z, (gamma x.z + coef0)^degree, exp(-gamma |x - z|^2), tanh(gamma x.z + coef0), or values from the user."""

    kind: str
    gamma: float
    coef0: float
    degree: int

    @property
    def has_formula(self) -> bool:
        return self.kind in KINDS[:4]

    @property
    def formula(self) -> Floats:
        """The four fields as numbers, for compiled code."""
        return np.array([KINDS.index(self.kind), self.gamma, self.coef0, self.degree], np.float64)

    def __call__(self, left: Points, right: Points) -> Floats2:
        """[left rows, right rows]"""
        return self.against(right)(left)

    def against(self, right: Points) -> Callable[[Points], Floats2]:
        """The same with the right side fixed, and prepared once."""
        columns = right.T.tocsr() if sparse.issparse(right) else right.T
        if self.kind != "rbf":
            return lambda left: self._of_products(_products(left, columns))
        squares = squared_norms(right)
        if not sparse.issparse(right) and self.gamma * squares.max(initial=0) > _LARGEST_EXPANDED:
            return lambda left: self._of_distances(cdist(left, right, "sqeuclidean"))

        def values(left: Points) -> Floats2:
            distances = _products(left, columns)
            distances *= -2
            distances += squares
            distances += squared_norms(left)[:, None]
            return self._of_distances(distances)

        return values

    def is_sound(self) -> bool:
        numbers = type(self.gamma) is type(self.coef0) is float and np.isfinite([self.gamma, self.coef0]).all()
        whole = type(self.degree) is int and 0 <= self.degree < 2**31
        return bool(numbers and whole and self.gamma >= 0 and self.kind in KINDS)

    def _of_products(self, values: Floats2) -> Floats2:
        if self.kind == "linear":
            return values
        with np.errstate(over="ignore"):
            values *= self.gamma
            values += self.coef0
            return np.tanh(values, out=values) if self.kind == "sigmoid" else _power(values, self.degree)

    def _of_distances(self, squares: Floats2) -> Floats2:
        with np.errstate(over="ignore"):
            squares *= -self.gamma
        return np.exp(np.clip(squares, -50, 0, out=squares), out=squares)


def checked(function: Callable[[Any, Any], Any]) -> KernelMatrix:
    """A user's kernel, with its answers checked."""

    def matrix(left: Points, right: Points) -> Floats2:
        given, shape = function(left, right), (left.shape[0], right.shape[0])
        values = np.asarray(given.toarray() if sparse.issparse(given) else given, np.float64)
        if values.shape != shape:
            raise InputError(
                f"The kernel function returned shape {values.shape} for {shape[0]} and {shape[1]} rows. "
                f"It must return a value for each pair of rows, in shape {shape}."
            )
        if not np.isfinite(values).all():
            raise InputError("The kernel function returned NaN or infinity.")
        return values

    return matrix


def squared_norms(points: Points) -> Floats:
    if not sparse.issparse(points):
        return np.einsum("ij,ij->i", points, points)
    return sparse.csr_array((points.data**2, points.indices, points.indptr), points.shape).sum(axis=1)


def _power(values: Floats2, degree: int) -> Floats2:
    """By squaring, since NumPy's power of a negative number is fifty times slower."""
    if degree < 2:
        return values if degree else np.ones_like(values)
    even = _power(values * values, degree // 2)
    return even * values if degree % 2 else even


def _products(left: Points, columns: Any) -> Floats2:
    if not sparse.issparse(columns):
        return left @ columns
    out = np.zeros((left.shape[0], columns.shape[1]))
    _add_products(left.data, left.indices, left.indptr, columns.data, columns.indices, columns.indptr, out)
    return out


@kernel
def _add_products(
    values: ConstFloats,
    columns: ConstInt32s,
    starts: ConstInt32s,
    right_values: ConstFloats,
    right_columns: ConstInt32s,
    right_starts: ConstInt32s,
    out: Floats2,
) -> None:
    """out += left @ right, for two CSR matrices."""
    for row in range(len(out)):
        line = out[row]
        for entry in range(starts[row], starts[row + 1]):
            value, column = values[entry], columns[entry]
            for other in range(right_starts[column], right_starts[column + 1]):
                line[unsigned(right_columns[unsigned(other)])] += value * right_values[unsigned(other)]
