"""Ridge where the Gram matrix of the columns will not do, and for many penalties from one decomposition."""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import lstsq
from scipy.linalg.blas import daxpy, ddot
from scipy.linalg.lapack import dpocon, dpotrf, dpotrs

from inducer._jit import Floats, Floats2
from inducer._threads import checkpoint
from inducer.algorithms.compressed import as_array
from inducer.algorithms.linear.losses import SQUARED, Loss
from inducer.algorithms.linear.problem import Effort, Problem, Solution, sum_over_rows
from inducer.algorithms.linear.smooth import Descent
from inducer.algorithms.linear.tiles import gram, symmetric

_CELLS = 1 << 16
_TRUSTED = 1e-8  # the least ratio of eigenvalues that leaves eight digits


def centred_products(problem: Problem, targets: Floats2) -> tuple[Floats2, Floats2, Floats]:
    """Z.T @ W @ Z and Z.T @ W @ targets for Z = (X - centre) / scale and centred targets, and the targets' means."""
    means, n_columns = problem.mean_of(targets), len(problem.centre)
    products = gram(problem.X, targets, np.concatenate([problem.centre, means]), problem.weights, problem.n_threads)
    products = products[:n_columns] / problem.scale[:, None]
    return symmetric(products[:, :n_columns] / problem.scale), products[:, n_columns:], means


def from_scaled(problem: Problem, scaled: Floats2, means: Floats) -> Solution:
    """`scaled` is [columns, outputs], for the columns (X - centre) / scale."""
    weights = np.ascontiguousarray(scaled.T / problem.scale)
    return Solution(weights, means - weights @ problem.centre)


def row_products(problem: Problem) -> tuple[Floats2, Floats2]:
    """X - centre, and Z @ Z.T for Z = sqrt(weights) * (X - centre) / scale."""
    centred, roots = as_array(problem.X) - problem.centre, np.sqrt(problem.weights)
    upper = gram(centred.T, centred.T[:, :0], np.zeros(len(roots)), problem.scale**-2.0, problem.n_threads)
    return centred, symmetric(upper) * roots * roots[:, None]


def solve_wide(problem: Problem, targets: Floats2, alpha: float) -> Solution:
    """Through the products of the rows, which are fewer than the columns; by the SVD if those lose too many digits."""
    (centred, products), roots = row_products(problem), np.sqrt(problem.weights)[:, None]
    means = problem.mean_of(targets)
    if problem.has_intercept:  # centring leaves a direction empty, and the targets have no part in it
        products += roots * (roots.T * (products.diagonal().mean() / problem.weights.sum()))
    products.ravel()[:: len(products) + 1] += alpha
    norm = np.abs(products).sum(axis=0).max()
    factor, failed = dpotrf(products.T, clean=0, overwrite_a=1)
    if not failed and dpocon(factor, norm)[0] > _TRUSTED:
        amounts = dpotrs(factor, roots * (targets - means))[0] * roots
        return from_scaled(problem, (amounts.T @ centred / problem.scale).T, means)
    rows = np.hstack([centred * roots / problem.scale, np.sqrt(alpha) * np.eye(len(roots))])
    return from_scaled(problem, lstsq(rows, roots * (targets - means), 1e-12)[0][: len(problem.scale)], means)


class Spectrum:
    """The eigenvectors of the scaled columns' Gram matrix, which make every alpha cheap."""

    def __init__(self, problem: Problem, targets: Floats2) -> None:
        self._problem, self._targets = problem, targets
        if problem.X.shape[0] >= problem.X.shape[1]:
            products, crossed, self._means = centred_products(problem, targets)
            self.values, self._vectors = _positive_part(products)
        else:
            (centred, products), self._means = row_products(problem), problem.mean_of(targets)
            self.values, vectors = _positive_part(products)
            centred /= problem.scale
            self._vectors = centred.T @ (vectors * np.sqrt(problem.weights)[:, None] / np.sqrt(self.values))
            crossed = centred.T @ (problem.weights[:, None] * (targets - self._means))
        self._crossed = self._vectors.T @ crossed

    def is_accurate(self, alpha: float) -> bool:
        least = self.values[0] if len(self.values) == len(self._vectors) else 0.0
        return alpha > 0 and alpha + least > _TRUSTED * self.values.max(initial=0.0)

    def solve(self, alpha: float) -> Solution:
        return from_scaled(self._problem, self._vectors @ (self._crossed / (self.values + alpha)[:, None]), self._means)

    def leave_one_out(self, alphas: Floats, left_out: Floats) -> Floats:
        """For each alpha, the mean squared error of each row when the weight `left_out` is taken from it."""
        problem, whole = self._problem, self._problem.weights.sum()
        shrink, vectors = 1 / (self.values[:, None] + alphas), self._vectors / problem.scale[:, None]

        def add(start: int, stop: int, sums: Floats) -> None:
            for rows in _slices(start, stop, max(256, _CELLS // len(vectors))):
                turned = (as_array(problem.X[rows]) - problem.centre) @ vectors
                leverage = (turned**2 @ shrink + problem.has_intercept / whole) * left_out[rows, None]
                for crossed, target in zip(self._crossed.T, (self._targets[rows] - self._means).T, strict=True):
                    errors = (target[:, None] - turned @ (shrink * crossed[:, None])) / np.maximum(1 - leverage, 1e-12)
                    sums[: len(alphas)] += problem.weights[rows] @ errors**2

        cycles = 200 + vectors.size / 4
        squares = sum_over_rows(add, len(left_out), cycles, len(alphas), problem.n_threads)
        return squares / (whole * len(self._means))


def _slices(start: int, stop: int, step: int) -> Iterator[slice]:
    return (slice(first, min(first + step, stop)) for first in range(start, stop, step))


def _positive_part(products: Floats2) -> tuple[Floats, Floats2]:
    values, vectors = np.linalg.eigh(products)
    kept = values > 1e-14 * values[-1]
    return values[kept], vectors[:, kept]


def conjugate_gradients(loss: Loss, alpha: float, start: Floats2, effort: Effort) -> Descent:
    """Minimise a squared loss + alpha / 2 * |coefficients * scale|^2, until its gradient is tol of the origin's."""
    problem, point, origin = loss.problem, start.flatten(), loss.origin()
    curvature = Loss(problem, np.zeros(len(problem.weights)), SQUARED)  # whose gradient is the Hessian's product
    penalty = np.append(alpha * problem.scale**2, 0.0)
    inverse = 1 / (loss.rough_diagonal() + penalty)
    if not alpha and len(point) > len(problem.weights):  # of many exact fits, this metric leads to the least
        squares = problem.weights.sum() * np.mean((problem.spread / problem.scale) ** 2)
        inverse[:-1] = problem.scale**-2.0 / (squares or 1)
    inverse[:-1][problem.spread == 0], inverse[-1] = 0.0, 0.0  # the score at the centre is known
    residual = -loss(origin)[1].ravel()
    goal = max(effort.tol, 1e-15) ** 2 * ddot(residual, residual * inverse)
    if start[:-1].any():
        residual = -loss(start)[1].ravel() - penalty * point
    direction, earlier = np.zeros(len(point)), 1.0
    for n_iter in range(1, effort.max_iter + 1):
        checkpoint()
        guess = residual * inverse
        if (size := ddot(residual, guess)) <= goal:
            return Descent(point[:, None], n_iter, True)
        direction, earlier = daxpy(direction, guess, a=size / earlier), size
        bent = daxpy(penalty * direction, curvature(direction[:, None])[1].ravel())
        if not (bend := ddot(direction, bent)) > 0:
            break
        daxpy(direction, point, a=size / bend)
        daxpy(bent, residual, a=-size / bend)
    return Descent(point[:, None], n_iter, False)
