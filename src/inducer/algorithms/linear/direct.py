"""Least squares and ridge from the Gram matrix, as accurately as from a QR decomposition.

Cholesky's method squares the condition number. So each column that it resolves poorly is replaced by what the earlier
columns leave of it, and the Gram matrix is formed again. The targets are simply the last columns: what is left of them
is the residual, and replacing them is iterative refinement. Well-conditioned tables take one pass.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg.lapack import dposv, dtrtri

from inducer._jit import ConstFloats, Floats, Floats2, Ints, Matrix, kernel, unsigned
from inducer._threads import checkpoint
from inducer.algorithms.linear.problem import Evidence, Problem, Solution
from inducer.algorithms.linear.tiles import gram

_ROUNDING = 1e-14  # of a value, with room for the arithmetic that made it
_RESOLVED = 1e-9  # the least share of a column's squares that one Gram matrix can tell from zero
_MOST_PASSES = 8
_PANEL = 64


class _Basis(NamedTuple):
    """The columns of [X, targets], with those `replaced` by their rows of `mixtures`."""

    replaced: Ints
    mixtures: Floats2


class _Factors(NamedTuple):
    remainders: Floats2  # column j mixes [X, targets] into what the kept columns before j leave of column j
    squares: Floats  # of those remainders
    kept: Any
    unsettled: Any


def solve_directly(problem: Problem, targets: Floats2, alpha: float = 0.0, omitted: Any = False) -> Solution:
    """Minimise the weighted squared error + alpha * |coefficients * scale|^2, with `omitted` columns held at zero.

    Among equally good answers it is the one with the least |coefficients * scale|.
    """
    n_columns, means = problem.X.shape[1], problem.mean_of(targets)
    usable = (problem.spread > 0) & ~np.asarray(omitted)
    total = problem.weights @ (targets - means) ** 2
    (remainders, squares, kept, _) = _factorise(problem, targets, means, total, alpha, usable)
    mixes, kept = remainders[:n_columns], kept[:n_columns]
    null = mixes[:, :n_columns][:, usable & ~kept]
    answers = np.concatenate(
        [-mixes[:, n_columns:], mixes[:, :n_columns][:, kept] / squares[:n_columns][kept] ** 0.5], 1
    )
    if null.size:
        answers = _least_norm(answers, null, problem.scale)
    weights = np.ascontiguousarray(answers[:, : len(means)].T) + 0.0
    evidence = None if alpha else Evidence(answers[:, len(means) :], null, squares[n_columns:], total)
    return Solution(weights, means - weights @ problem.centre, evidence=evidence)


def _least_norm(answers: Floats2, null: Floats2, scale: Floats) -> Floats2:
    scaled = null * scale[:, None]
    _, amounts, failed = dposv(scaled.T @ scaled, scaled.T @ (answers * scale[:, None]))
    return answers if failed else answers - null @ amounts


def _factorise(problem: Problem, targets: Floats2, means: Floats, total: Floats, alpha: float, usable: Any) -> _Factors:
    (n_rows, n_columns), weight = problem.X.shape, problem.weights.sum()
    centre = np.concatenate([problem.centre, means])
    noise = _ROUNDING * np.sqrt(np.concatenate([problem.spread**2 * weight, total]) + centre**2 * weight)
    penalty = np.concatenate([alpha * problem.scale**2, 0 * means]) if alpha else None
    patience = 10.0 if n_rows * n_columns <= 4096 else 1e4  # on a small table the last digits cost nothing
    basis = _Basis(np.zeros(0, np.int64), np.zeros((0, len(centre))))
    # A sample finds the collinear columns, so that one pass over all rows will do.
    sampling = n_rows // max(4 * n_columns, 1000)
    for stride in [sampling] * (sampling >= 8) + [1] * _MOST_PASSES:
        X, weights = (problem.X[::stride], problem.weights[::stride] * stride) if stride > 1 else problem[:2]
        products = gram(X, targets[::stride], centre, weights, problem.n_threads, *basis)
        factors = _resolve(_penalised(products, penalty, basis), basis, noise, usable, patience)
        if factors.unsettled.any():
            factors.unsettled[basis.replaced] = True
            basis = _Basis(np.flatnonzero(factors.unsettled), factors.remainders.T[factors.unsettled])
        elif stride == 1:
            break
    return factors


def _penalised(products: Floats2, penalty: Floats | None, basis: _Basis) -> Floats2:
    """Add the products of the rows sqrt(penalty) * I, whose columns are replaced like any others."""
    if penalty is not None:
        added = np.diag(penalty)
        if len(basis.replaced):
            crossed = basis.mixtures * penalty
            crossed[:, basis.replaced] = crossed @ basis.mixtures.T
            added[basis.replaced], added[:, basis.replaced] = crossed, crossed.T
        products += added
    return products


def _resolve(products: Matrix, basis: _Basis, noise: Floats, usable: Any, patience: float) -> _Factors:
    """Gram-Schmidt, through the Cholesky factor. A column is unsettled if rounding was magnified beyond `patience`."""
    floors, size = noise.copy(), len(noise)
    floors[basis.replaced] = np.abs(basis.mixtures) @ noise
    floors[: len(usable)][~usable] = np.inf
    upper, notes = np.empty((size, size)), np.empty((4, size))
    _equilibrate(products, floors, upper, notes)
    for start in range(0, size, _PANEL):
        checkpoint()
        if start:
            upper[start : start + _PANEL, start:] -= upper[:start, start : start + _PANEL].T @ upper[:start, start:]
        _eliminate(upper, start, min(start + _PANEL, size), len(usable), notes)
    lengths, floors, pivots, kept = notes
    inverse = dtrtri(upper.T, lower=1, overwrite_c=1)[0].T
    inverse /= inverse.diagonal().copy()
    magnified = np.einsum("ij,ij->j", inverse, inverse)
    unsettled = (magnified > patience * pivots) & ((pivots > floors) | (floors < _RESOLVED))
    unsettled[: len(usable)] |= (kept == 0)[: len(usable)] & (floors < _RESOLVED)[: len(usable)]
    inverse *= lengths
    inverse /= lengths[:, None]
    if len(basis.replaced):
        rows, inverse[basis.replaced] = inverse[basis.replaced], 0.0
        inverse += basis.mixtures.T @ rows
    return _Factors(inverse, pivots * lengths**2, kept > 0, unsettled)


@kernel
def _equilibrate(products: Matrix, floors: ConstFloats, upper: Floats2, notes: Floats2) -> None:
    """upper = the products of columns of length 1. notes[:2] = their lengths, and their floors as shares of squares."""
    lengths = notes[0]
    for at in range(len(upper)):
        empty = not products[at, at] > 0
        lengths[at] = 1.0 if empty else math.sqrt(products[at, at])
        notes[1, at] = np.inf if empty else (floors[at] / lengths[at]) ** 2
    for row in range(len(upper)):
        for at in range(len(upper)):
            upper[row, at] = products[row, at] / (lengths[row] * lengths[at]) if at >= row else 0.0


@kernel
def _eliminate(upper: Floats2, start: int, stop: int, n_columns: int, notes: Floats2) -> None:
    """Rows start:stop of the Cholesky factor, in place. A column that is not kept gets a row of the identity.

    notes[2:] = the share of each column's squares that is left, and whether it is kept.
    """
    for row in range(start, stop):
        line = upper[row, row:]
        for earlier in range(start, row):
            factor, other = upper[earlier, row], upper[earlier, row:]
            for at in range(len(line)):
                line[at] -= factor * other[at]
        kept = row < n_columns and line[0] > max(_RESOLVED, notes[1, row])
        notes[2, row], notes[3, row] = max(line[0], 0.0), kept
        factor = 1 / math.sqrt(line[0]) if kept else 0.0
        for at in range(len(line)):
            line[at] *= factor
        for at in range(start, row):
            upper[row, unsigned(at)] = 0.0
        if not kept:
            line[0] = 1.0
