"""Second derivatives of a loss at its latest point, and solving with them."""

from typing import Any

import numpy as np
from scipy.linalg.lapack import dpotrf

from inducer._jit import Floats, Floats2, Ints
from inducer._threads import checkpoint
from inducer.algorithms.compressed import as_array
from inducer.algorithms.linear.losses import SOFTMAX, Loss
from inducer.algorithms.linear.problem import sum_over_rows
from inducer.algorithms.linear.tiles import gram, symmetric

_CELLS = 1 << 17


def hessian(loss: Loss, entries: Ints | None = None, stride: int = 1) -> Floats2:
    """Over these rising flat `entries` of the point, which include its last row, estimated from every stride-th row."""
    problem, n_outputs = loss.problem, loss.n_outputs
    X, centre = problem.X[::stride] if stride > 1 else problem.X, np.append(problem.centre, 0.0)
    places, classes = np.divmod(np.arange(len(centre) * n_outputs) if entries is None else entries, n_outputs)
    if entries is not None and len(columns := np.unique(places)) < len(centre):
        X, centre, places = X[:, columns[:-1]], centre[columns], np.searchsorted(columns, places)
    if loss.kind == SOFTMAX:
        matrix = _softmax_hessian(loss, X, centre, places, classes, stride)
    else:
        weights = loss.curvature[::stride] * stride if stride > 1 else loss.curvature
        matrix = symmetric(gram(X, loss.ones, centre, weights, problem.n_threads))
    if not problem.has_intercept:  # its gradient is zero, so this keeps it still
        matrix[-n_outputs:], matrix[:, -n_outputs:] = 0.0, 0.0
        matrix[-n_outputs:, -n_outputs:] = np.eye(n_outputs)
    return matrix


def _softmax_hessian(loss: Loss, X: Any, centre: Floats, places: Ints, classes: Ints, stride: int) -> Floats2:
    """The sum over rows of weight * (diag(p) - p p') times z z', where z is the centred row and a 1."""
    size, shares, weights = len(places), loss.probabilities[::stride], loss.problem.weights[::stride] * stride
    step, origin = max(384, _CELLS // size), np.zeros(size + len(centre))

    def add(start: int, stop: int, sums: Floats) -> None:
        for first in range(start, stop, step):
            checkpoint()
            rows = slice(first, min(first + step, stop))
            Z = np.ones((len(centre), rows.stop - first))
            np.subtract(as_array(X[rows]).T, centre[:-1, None], out=Z[:-1])
            spread = Z[places]
            spread *= np.ascontiguousarray(shares[rows].T)[classes]
            sums.reshape(size, -1)[:] += gram(spread.T, Z.T, origin, weights[rows], 1)[:size]

    sums = sum_over_rows(add, len(weights), size * (4 + size / 24), size * len(origin), loss.problem.n_threads)
    products = sums.reshape(size, -1)
    return symmetric(products[:, size:][:, places] * (classes[:, None] == classes) - products[:, :size])


def cholesky(matrix: Floats2, diagonal: Floats) -> Floats2:
    """For `dpotrs`. Collinear columns make a Hessian singular, so a trace of the positive `diagonal` is added."""
    for share in (1e-12, 1e-9, 1e-6, 1e-3, 1.0):
        damped = matrix.copy()
        damped.ravel()[:: len(matrix) + 1] += share * diagonal
        factor, failed = dpotrf(damped.T, clean=0, overwrite_a=1)
        if not failed:
            return factor
    return np.diag(np.sqrt(diagonal + np.abs(matrix.diagonal())))
