"""Which method suits a table. Each takes a series of penalties, strongest first, and starts from the last answer."""

from collections.abc import Iterator, Sequence
from itertools import repeat
from typing import Any

import numpy as np
from scipy.linalg import solve_triangular
from scipy.linalg.lapack import dpotrf

from inducer._jit import Floats, Floats2
from inducer.algorithms.linear.descent import Quadratic, descend_hessian
from inducer.algorithms.linear.direct import solve_directly
from inducer.algorithms.linear.losses import LOGISTIC, SOFTMAX, SQUARED, Loss
from inducer.algorithms.linear.problem import Effort, Problem, Solution
from inducer.algorithms.linear.proximal import ProximalNewton
from inducer.algorithms.linear.ridge import (
    Spectrum,
    centred_products,
    conjugate_gradients,
    from_scaled,
    row_products,
    solve_wide,
)
from inducer.algorithms.linear.smooth import Descent, minimise_smooth

Values = Sequence[float] | Floats

_LARGEST_GRAM = 4000
_LARGEST_LASSO_GRAM = 400


def suits_gram(problem: Problem) -> bool:
    """Whether a matrix of products costs no more than the passes of an iterative method."""
    n_rows, n_columns = problem.X.shape
    if not problem.is_sparse:
        return min(n_rows, n_columns) <= _LARGEST_GRAM
    return n_rows * n_columns * min(n_rows, n_columns) <= 2e7 or n_columns**2 <= 600 * problem.entries_per_row


def reads_in_blocks(n_rows: int, n_columns: int, l1_ratio: float) -> bool:
    """Whether regression on such a dense table needs only its Gram matrix, so that X need not be held whole.

    X must then have a shape, give any of its rows, have `toarray`, and be multiplied by an array on either side.
    """
    return n_columns <= min(n_rows, _LARGEST_LASSO_GRAM if l1_ratio else _LARGEST_GRAM)


def solve_exactly(problem: Problem, targets: Floats2, alpha: float, omitted: Any = False) -> Solution:
    if problem.X.shape[1] > max(problem.X.shape[0], 100):
        return solve_wide(problem, targets, alpha)
    return solve_directly(problem, targets, alpha, omitted)


def regression_path(
    problem: Problem, targets: Floats2, alphas: Values, l1_ratio: float, effort: Effort
) -> Iterator[Solution]:
    """Alphas mean what they do in scikit-learn's Ridge if l1_ratio is 0, and in its ElasticNet otherwise."""
    n_rows, n_columns = problem.X.shape
    if not l1_ratio and suits_gram(problem):
        return _ridge_path(problem, targets, alphas)
    if l1_ratio and suits_gram(problem) and n_columns <= min(_LARGEST_LASSO_GRAM, max(n_rows, 100)):
        return _gram_lasso_path(problem, targets, alphas, l1_ratio, effort)
    losses = [Loss(problem, target, SQUARED) for target in targets.T]
    if l1_ratio:
        paths = [_proximal_path(loss, np.multiply(alphas, problem.weights.sum()), l1_ratio, effort) for loss in losses]
    else:
        paths = [_smooth_path(loss, alphas, effort) for loss in losses]
    return (_solution(problem, descents) for descents in zip(*paths, strict=True))


def logistic_path(
    problem: Problem, labels: Floats, n_classes: int, strengths: Values, l1_ratio: float, effort: Effort
) -> Iterator[Solution]:
    """A strength is 1 / C. Two classes have one score, which is the second's log odds."""
    loss = Loss(problem, labels, LOGISTIC) if n_classes == 2 else Loss(problem, labels, SOFTMAX, n_classes)
    if l1_ratio:
        path = _proximal_path(loss, strengths, l1_ratio, effort)
    elif not problem.is_sparse and problem.X.shape[1] >= max(3 * len(labels), 500) and min(strengths) > 0:
        path = _path_among_rows(loss, labels, strengths, effort)
    else:
        path = _smooth_path(loss, strengths, effort)
    for descent in path:
        point = descent.point.copy()
        if n_classes > 2 and not l1_ratio:  # adding to every class's score changes nothing but the penalty
            point -= point.mean(axis=1, keepdims=True)
        solution = _solution(problem, [descent._replace(point=point)])
        yield solution._replace(intercepts=solution.intercepts - solution.intercepts.mean() * (n_classes > 2))


def largest_lasso_alpha(problem: Problem, targets: Floats2, l1_ratio: float) -> float:
    """The least alpha that leaves no coefficient."""
    weighted = problem.weights[:, None] * (targets - problem.mean_of(targets))
    slopes = np.abs(weighted.T @ problem.X) / problem.scale * (problem.spread > 0)
    return float(slopes.max() / (problem.weights.sum() * l1_ratio))


def _ridge_path(problem: Problem, targets: Floats2, alphas: Values) -> Iterator[Solution]:
    spectrum = Spectrum(problem, targets) if len(alphas) > 2 else None
    for alpha in alphas:
        shared = spectrum is not None and spectrum.is_accurate(alpha)
        yield spectrum.solve(alpha) if spectrum and shared else solve_exactly(problem, targets, alpha)


def _gram_lasso_path(
    problem: Problem, targets: Floats2, alphas: Values, l1_ratio: float, effort: Effort
) -> Iterator[Solution]:
    products, crossed, means = centred_products(problem, targets)
    points, units = np.zeros(crossed.T.shape), np.sqrt(products.diagonal())
    units[units == 0] = 1.0
    # Sweeps over a small matrix cost so little that they may as well go far beyond tol.
    limits = max(effort.tol * 1e-4, 1e-13) * np.abs(crossed.T / units).max(axis=1, keepdims=True) * units
    for strength in np.multiply(alphas, problem.weights.sum()):
        matrix = products + np.diag(np.full(len(units), strength * (1 - l1_ratio))) if l1_ratio < 1 else products
        gradients, l1 = np.ascontiguousarray(points @ matrix - crossed.T), np.full(len(units), strength * l1_ratio)
        quadratics = map(Quadratic, points, gradients, repeat(l1), limits.copy())
        rounds, converged = zip(*(descend_hessian(matrix, each, effort.max_iter) for each in quadratics), strict=True)
        yield from_scaled(problem, points.T, means)._replace(n_iter=max(rounds), converged=all(converged))


def _smooth_path(loss: Loss, strengths: Values, effort: Effort) -> Iterator[Descent]:
    point, minimise = loss.origin(), conjugate_gradients if loss.kind == SQUARED else minimise_smooth
    for strength in strengths:
        yield (descent := minimise(loss, float(strength), point, effort))
        point = descent.point


def _path_among_rows(loss: Loss, labels: Floats, strengths: Values, effort: Effort) -> Iterator[Descent]:
    """An L2 answer is a mixture of the rows, so a wide table is solved in their span and only finished as it is."""
    problem, n_rows = loss.problem, len(labels)
    centred, products = row_products(problem._replace(weights=np.ones(n_rows)))
    products[np.diag_indices(n_rows)] += 1e-10 * products.diagonal().mean()
    factor, failed = dpotrf(products.T, lower=1, overwrite_a=1)
    if failed:
        yield from _smooth_path(loss, strengths, effort)
        return
    # The rows' own metric already suits the penalty, so all coordinates are told to be alike.
    spread = np.full(n_rows, np.sqrt(np.mean(factor**2)))
    span = problem._replace(
        X=np.ascontiguousarray(factor), centre=np.zeros(n_rows), spread=spread, scale=np.ones(n_rows)
    )
    smaller = _smooth_path(Loss(span, labels, loss.kind, loss.n_outputs), strengths, effort)
    for strength, descent in zip(strengths, smaller, strict=True):
        mixture = solve_triangular(factor, descent.point[:-1], trans="T", lower=True, check_finite=False)
        start = np.vstack([(mixture.T @ centred / problem.scale**2).T, descent.point[-1]])
        finished = minimise_smooth(loss, float(strength), start, effort)
        yield finished._replace(n_iter=max(descent.n_iter, finished.n_iter))


def _proximal_path(loss: Loss, strengths: Values, l1_ratio: float, effort: Effort) -> Iterator[Descent]:
    solver = ProximalNewton(loss, effort)
    return (solver.minimise(strength * l1_ratio, strength * (1 - l1_ratio)) for strength in strengths)


def _solution(problem: Problem, descents: Sequence[Descent]) -> Solution:
    points, counts, converged = zip(*descents, strict=True)
    point = np.concatenate(points, axis=1)
    weights = np.ascontiguousarray(point[:-1].T) * (problem.spread > 0)
    return Solution(weights, point[-1] - weights @ problem.centre, max(counts), all(converged))
