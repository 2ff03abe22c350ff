"""Kernel functions, and their values for any two sets of rows in float64."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from numba import from_dtype
from scipy import sparse
from scipy.spatial.distance import cdist

from inducer._jit import ConstFloats, Floats, Floats2, inline, kernel
from inducer._records import record
from inducer._simd import Vector, higher, load, splat, store
from inducer.algorithms.compressed import Compressed, add_column, by_column
from inducer.algorithms.exponential import exp
from inducer.errors import InputError

KINDS = ("linear", "poly", "rbf", "sigmoid", "precomputed", "function")
LINEAR, POLY, RBF, SIGMOID = range(4)
Points = Any  # [rows, columns] of float64: a C array, or CSR with 32-bit indices
KernelMatrix = Callable[[Points, Points], Floats2]

_LARGEST_EXPANDED = 1e3  # of gamma |x|^2, beyond which |x|^2 + |z|^2 - 2 x.z would lose too many digits
_NO_SQUARES = np.empty(0)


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
        is_dense, formula, n_right = isinstance(right, np.ndarray), self.formula, right.shape[0]
        columns = right.T if is_dense else by_column(right)
        squares = squared_norms(right) if self.kind == "rbf" else _NO_SQUARES
        is_far = is_dense and self.gamma * squares.max(initial=0) > _LARGEST_EXPANDED

        def values(left: Points) -> Floats2:
            flat = np.zeros(left.shape[0] * n_right + 8)
            out, own = flat[:-8].reshape(left.shape[0], n_right), np.empty(left.shape[0])
            if is_far:
                cdist(left, right, "sqeuclidean", out=out)
            elif is_dense:
                np.matmul(left, columns, out=out)
                own = squared_norms(left)
            else:
                _add_products(Compressed.of(left), columns, out, own)
            if self.kind != "linear":
                _finish(formula, own, _NO_SQUARES if is_far else squares, flat)
            return out

        return values

    def is_sound(self) -> bool:
        numbers = type(self.gamma) is type(self.coef0) is float and np.isfinite([self.gamma, self.coef0]).all()
        whole = type(self.degree) is int and 0 <= self.degree < 2**31
        return bool(numbers and whole and self.gamma >= 0 and self.kind in KINDS)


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
    if isinstance(points, np.ndarray):
        return np.einsum("ij,ij->i", points, points)
    return sparse.csr_array((points.data**2, points.indices, points.indptr), points.shape).sum(axis=1)


def formula_of(dtype: Any, lanes: int, exp: Any) -> Any:
    """`apply_formula` for vectors of this type, given their exponential."""

    @inline
    def apply_formula(formula: ConstFloats, sums: Annotated[Any, Vector(from_dtype(np.dtype(dtype)), lanes)]) -> Any:
        """The kernel's values from dot products, or for RBF from squared distances."""
        kind, gamma, coef0, power = formula[0], dtype(formula[1]), dtype(formula[2]), int(formula[3])
        if kind == RBF:  # the floor keeps later products from being subnormal, which is slow
            return exp(higher(sums * -gamma, splat(dtype(-50), lanes)))
        if kind == SIGMOID:
            grown = exp((sums * gamma + coef0) * 2)
            return (grown - 1) / (grown + 1)
        value, factor = splat(dtype(1), lanes), sums * gamma + coef0
        while power:
            value, factor, power = value * factor if power & 1 else value, factor * factor, power >> 1
        return value

    return apply_formula


_apply_formula = formula_of(np.float64, 8, exp)


@kernel
def _add_products(left: Compressed, right_columns: Compressed, out: Floats2, squares: Floats) -> None:
    """out += left @ right.T, and squares[row] = the left row's squared length."""
    for row in range(len(out)):
        squares[row] = 0.0
        for entry in range(left.starts[row], left.starts[row + 1]):
            squares[row] += left.values[entry] * left.values[entry]
            add_column(right_columns, left.indices[entry], left.values[entry], out[row])


@kernel
def _finish(formula: ConstFloats, left_squares: ConstFloats, right_squares: ConstFloats, flat: Floats) -> None:
    """Turn flat[left rows * right rows + 8] into the kernel's values. With right squares, products become distances."""
    for row in range(len(left_squares)):
        line, own = flat[row * len(right_squares) :], left_squares[row]
        for at in range(len(right_squares)):
            line[at] = max(right_squares[at] - 2 * line[at] + own, 0.0)
    for at in range(0, len(flat) - 8, 8):
        store(flat, at, _apply_formula(formula, load(flat, at, 8)))
