"""Least squares and ridge from the Gram matrix, as accurately as from a QR decomposition.

Cholesky's method squares the condition number. So each column that it resolves poorly is replaced by what the earlier
columns leave of it, and the Gram matrix is formed again. The targets are simply the last columns: what is left of them
is the residual, and replacing them is iterative refinement. Well-conditioned tables take one pass.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg.lapack import dposv, dtrtri

from inducer._jit import (
    ConstBytes,
    ConstFloats,
    ConstFloats2,
    ConstInts,
    Floats,
    Floats2,
    Ints,
    Matrix,
    kernel,
    unsigned,
)
from inducer._threads import checkpoint
from inducer.algorithms.linear.problem import Evidence, Problem, Solution, Totals
from inducer.algorithms.linear.tiles import gram

_ROUNDING = 1e-14  # of a value, with room for the arithmetic that made it
_RESOLVED = 1e-9  # the least share of a column's squares that one Gram matrix can tell from zero
_MOST_PASSES = 8
_PANEL = 64
_FEW_CELLS = 1 << 18


class _Basis(NamedTuple):
    """The columns of [X, targets], with those `replaced` by their rows of `mixtures`."""

    replaced: Ints
    mixtures: Floats2


class _Factors(NamedTuple):
    remainders: Floats2  # column j mixes [X, targets] into what the kept columns before j leave of column j
    notes: Floats2  # [the five below, columns]


_LENGTH, _FLOOR, _LEFT, _KEPT, _UNSETTLED = range(5)


def solve_directly(problem: Problem, targets: Floats2, alpha: float = 0.0, omitted: Any = False) -> Solution:
    """Minimise the weighted squared error + alpha * |coefficients * scale|^2, with `omitted` columns held at zero.

    Among equally good answers it is the one with the least |coefficients * scale|.
    """
    (n_columns, n_targets), totals = (problem.X.shape[1], targets.shape[1]), problem.totals(targets)
    usable = (problem.spread > 0 if omitted is False else (problem.spread > 0) & ~omitted).view(np.uint8)
    factors = _factorise(problem, targets, totals, alpha, usable)
    gathered = np.empty((n_columns, n_targets + n_columns))
    rank, nullity = _gather(*factors, usable, gathered)
    answers, null = gathered[:, : n_targets + rank], gathered[:, n_targets + rank : n_targets + rank + nullity]
    if nullity:
        answers = _least_norm(answers, null, problem.scale)
    weights = np.add(answers[:, :n_targets].T, 0.0, order="C")  # without negative zeros
    evidence = None if alpha else Evidence(answers[:, n_targets:], null, factors.notes[_LEFT, n_columns:], totals)
    return Solution(weights, totals.means - weights @ problem.centre, evidence=evidence)


def _least_norm(answers: Floats2, null: Floats2, scale: Floats) -> Floats2:
    scaled = null * scale[:, None]
    _, amounts, failed = dposv(scaled.T @ scaled, scaled.T @ (answers * scale[:, None]))
    return answers if failed else answers - null @ amounts


def _factorise(problem: Problem, targets: Floats2, totals: Totals, alpha: float, usable: ConstBytes) -> _Factors:
    (n_rows, n_columns), centre = problem.X.shape, np.concatenate([problem.centre, totals.means])
    noise = np.hypot(np.concatenate([problem.spread, np.sqrt(totals.squares / totals.weight)]), centre)
    noise *= _ROUNDING * totals.weight**0.5
    penalty = np.concatenate([alpha * problem.scale**2, np.zeros(targets.shape[1])]) if alpha else None
    patience = 10.0 if n_rows * n_columns <= 4096 else 1e4  # on a small table the last digits cost nothing
    basis = _Basis(np.zeros(0, np.int64), np.zeros((0, len(centre))))
    # A sample finds the collinear columns, so that one pass over all rows will do.
    sampling = n_rows // max(4 * n_columns, 1000)
    first_strides = [sampling] if sampling >= 8 and n_rows * n_columns > _FEW_CELLS else []
    for stride in first_strides + [1] * _MOST_PASSES:
        X, weights = (problem.X[::stride], problem.weights[::stride] * stride) if stride > 1 else problem[:2]
        products = gram(X, targets[::stride], centre, weights, problem.n_threads, *basis)
        factors = _resolve(_penalised(products, penalty, basis), basis, noise, usable, patience)
        unsettled = factors.notes[_UNSETTLED]
        if np.count_nonzero(unsettled):
            unsettled[basis.replaced] = 1
            basis = _Basis(replaced := unsettled.nonzero()[0], factors.remainders.take(replaced, axis=1).T.copy())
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
    upper, notes = np.empty((size := len(noise), size)), np.empty((5, size))
    _equilibrate(products, noise, *basis, usable, upper, notes)
    for start in range(0, size, _PANEL):
        checkpoint()
        if start:
            upper[start : start + _PANEL, start:] -= upper[:start, start : start + _PANEL].T @ upper[:start, start:]
        _eliminate(upper, start, min(start + _PANEL, size), len(usable), notes)
    inverse = dtrtri(upper.T, lower=1, overwrite_c=1)[0].T
    _conclude(inverse, len(usable), patience, notes, np.zeros((2, size)))
    if len(basis.replaced):
        rows, inverse[basis.replaced] = inverse.take(basis.replaced, axis=0), 0.0
        inverse += basis.mixtures.T @ rows
    return _Factors(inverse, notes)


@kernel
def _equilibrate(
    products: Matrix,
    noise: ConstFloats,
    replaced: ConstInts,
    mixtures: ConstFloats2,
    usable: ConstBytes,
    upper: Floats2,
    notes: Floats2,
) -> None:
    """upper = the products of columns of length 1. Notes their lengths, and their floors as shares of squares."""
    lengths, floors = notes[_LENGTH], notes[_FLOOR]
    for at in range(len(upper)):
        floors[at] = noise[at]
    for index in range(len(replaced)):
        floors[replaced[index]] = 0.0
        for at in range(len(upper)):
            floors[replaced[index]] += abs(mixtures[index, at]) * noise[at]
    for at in range(len(upper)):
        empty = not products[at, at] > 0
        lengths[at] = 1.0 if empty else math.sqrt(products[at, at])
        floors[at] = np.inf if empty or (at < len(usable) and not usable[at]) else (floors[at] / lengths[at]) ** 2
    for row in range(len(upper)):
        for at in range(len(upper)):
            upper[row, at] = products[row, at] / (lengths[row] * lengths[at]) if at >= row else 0.0


@kernel
def _eliminate(upper: Floats2, start: int, stop: int, n_columns: int, notes: Floats2) -> None:
    """Rows start:stop of the Cholesky factor, in place. A column that is not kept gets a row of the identity.

    Notes the share of each column's squares that is left, and whether it is kept.
    """
    for row in range(start, stop):
        line = upper[row, row:]
        for earlier in range(start, row):
            factor, other = upper[earlier, row], upper[earlier, row:]
            for at in range(len(line)):
                line[at] -= factor * other[at]
        kept = row < n_columns and line[0] > max(_RESOLVED, notes[_FLOOR, row])
        notes[_LEFT, row], notes[_KEPT, row] = max(line[0], 0.0), kept
        factor = 1 / math.sqrt(line[0]) if kept else 0.0
        for at in range(len(line)):
            line[at] *= factor
        for at in range(start, row):
            upper[row, unsigned(at)] = 0.0
        if not kept:
            line[0] = 1.0


@kernel
def _conclude(inverse: Floats2, n_columns: int, patience: float, notes: Floats2, scratch: Floats2) -> None:
    """Turn the factor's inverse into remainders, and the shares left into squares. scratch[2, size] starts at zero."""
    lengths, diagonal, magnified = notes[_LENGTH], scratch[0], scratch[1]
    for at in range(len(inverse)):
        diagonal[at] = inverse[at, at]
    for row in range(len(inverse)):
        line, length = inverse[row], lengths[row]
        for at in range(len(line)):
            share = line[at] / diagonal[at]
            line[at] = share * lengths[at] / length
            magnified[at] += share * share
    for at in range(len(inverse)):
        left, floor = notes[_LEFT, at], notes[_FLOOR, at]
        doubtful = magnified[at] > patience * left and (left > floor or floor < _RESOLVED)
        notes[_UNSETTLED, at] = doubtful or (at < n_columns and not notes[_KEPT, at] and floor < _RESOLVED)
        notes[_LEFT, at] = left * lengths[at] * lengths[at]


@kernel
def _gather(remainders: Floats2, notes: Floats2, usable: ConstBytes, out: Floats2) -> tuple[int, int]:
    """out[columns, :] = the answers, the covariance's factor and the null vectors. Returns the last two's widths."""
    n_columns, n_targets, rank, nullity = len(out), out.shape[1] - len(out), 0, 0
    for at in range(n_columns):
        rank += notes[_KEPT, at] > 0
    for row in range(n_columns):
        for target in range(n_targets):
            out[row, target] = -remainders[row, n_columns + target]
        n_kept = nullity = 0
        for at in range(n_columns):
            if notes[_KEPT, at]:
                out[row, n_targets + n_kept] = remainders[row, at] / math.sqrt(notes[_LEFT, at])
                n_kept += 1
            elif usable[at]:
                out[row, n_targets + rank + nullity] = remainders[row, at]
                nullity += 1
    return rank, nullity
