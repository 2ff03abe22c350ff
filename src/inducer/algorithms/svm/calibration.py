"""Probabilities from one fit: a logistic curve through decision values as they would be with each row left out.

Removing a support vector lowers its own margin by alpha times its span: the squared distance in feature space from it
to the affine hull of the other support vectors on the margin (Vapnik and Chapelle, 2000).
"""

import math

import numpy as np
from scipy.linalg import lapack

from inducer._jit import ConstFloats, Floats, Ints, kernel
from inducer._threads import checkpoint
from inducer.algorithms.svm.gram import Gram
from inducer.algorithms.svm.problem import Problem, Solution

_NEIGHBOURHOOD, _PROBES = 128, 64
_MOST_FITTED = 50_000
_FLATTEST, _STEEPEST = 1e-3, 1e3


def fit_slopes(gram: Gram, members: Ints, problem: Problem, solution: Solution, copies: Floats) -> tuple[float, float]:
    """The log odds for each unit of decision value, below zero and above. So even odds stay on the boundary.

    A row stands for `copies` rows, of which only one is left out.
    """
    labels, bounds = problem.targets, problem.high - problem.low
    others = bounds - bounds / np.maximum(copies, 1)  # how much alpha the other copies could take over
    removed = np.maximum(np.abs(solution.beta) - others, 0)
    values = labels - solution.residuals + solution.intercept
    values -= labels * removed * _spans(gram, members, problem.is_free(solution.beta), solution.beta != 0)
    weights, every = bounds * (copies.sum() / bounds.sum()), slice(None, None, 1 + len(labels) // _MOST_FITTED)
    margins, weights = np.ascontiguousarray((labels * values)[every]), np.ascontiguousarray(weights[every])
    below = values[every] < 0
    return _fit_slope(margins[below], weights[below]), _fit_slope(margins[~below], weights[~below])


def _spans(gram: Gram, members: Ints, is_free: np.ndarray, is_support: np.ndarray) -> Floats:
    """Exact for up to 128 rows on the margin. More are cut into neighbourhoods, whose spans are extrapolated."""
    free, bounded, spans = np.flatnonzero(is_free), np.flatnonzero(is_support & ~is_free), np.zeros(len(members))
    probes = bounded[:: 1 + len(bounded) // max(_PROBES, len(free) // 4)]  # the others get their mean
    if len(free):
        for basis, others in _neighbourhoods(gram, members, free, probes):
            checkpoint()
            rows = np.concatenate([basis, others])
            distances, decay = _distances_to_hull(gram.values(members[rows], members[rows]), len(basis))
            spans[rows] = distances * decay ** math.log2(len(free) / len(basis))
    elif len(probes):  # the intercept alone would take up the change
        values = gram.values(members[probes], members[probes])
        spans[probes] = max(0.0, values.diagonal().mean() - values.mean())
    probed = spans[probes]
    spans[bounded], spans[probes] = probed.sum() / max(1, len(probes)), probed
    return spans


def _neighbourhoods(gram: Gram, members: Ints, free: Ints, others: Ints) -> list[tuple[Ints, Ints]]:
    """Halves the free rows, by which of two unlike ones they resemble more, until few are left. Others follow."""
    if len(free) <= _NEIGHBOURHOOD:
        return [(free, others)]
    sample = members[free[:: len(free) // 32]]
    poles = sample[np.sort(divmod(int(gram.values(sample, sample).argmin()), len(sample)))]
    leaning = gram.values(members[np.concatenate([free, others])], poles) @ [1, -1]
    order = np.argsort(leaning[: len(free)], kind="stable")
    lower, upper = np.sort(order[: len(free) // 2]), np.sort(order[len(free) // 2 :])
    follows = leaning[len(free) :] < leaning[order[len(free) // 2]]
    halves = (free[lower], others[follows]), (free[upper], others[~follows])
    return [each for half in halves for each in _neighbourhoods(gram, members, *half)]


def _distances_to_hull(values: Floats, n_basis: int) -> tuple[Floats, float]:
    """Each row's squared distance to the hull of the others among the first rows, and how doubling them scales it."""
    size = float(np.abs(values.diagonal()).mean()) or 1.0
    values = values / size + 1  # the constant stands for the intercept
    factor, failed = lapack.dpotrf(values[:n_basis, :n_basis] + 1e-7 * np.eye(n_basis), lower=True)
    if failed:  # not a Mercer kernel, so there is no such distance
        return np.zeros(len(values)), 1.0
    pivots, inverse = factor.diagonal() ** 2, lapack.dtrtri(factor, lower=True)[0]
    projections = inverse @ values[:n_basis, n_basis:]
    outside = values.diagonal()[n_basis:] - np.einsum("ij,ij->j", projections, projections)
    distances = np.concatenate([1 / np.einsum("ij,ij->j", inverse, inverse), np.maximum(outside, 0)])
    decay = pivots[n_basis // 2 :].mean() / pivots[n_basis // 4 : n_basis // 2 + 1].mean()
    return size * distances, min(1.0, float(decay))


@kernel
def _fit_slope(margins: ConstFloats, weights: ConstFloats) -> float:
    """The likeliest s in P(right) = 1 / (1 + exp(-s margin)).

    Three quarters of a row that is right at margin 1, and a quarter that is wrong, keep it finite on clean data.
    """
    flat, steep, slope = _FLATTEST, _STEEPEST, 2.0
    for _ in range(100):
        doubt = 1 / (1 + math.exp(slope))
        gradient, curvature = doubt - 0.25, doubt * (1 - doubt)
        for row in range(len(margins)):
            doubt = 1 / (1 + math.exp(min(slope * margins[row], 50.0)))
            gradient += weights[row] * doubt * margins[row]
            curvature += weights[row] * doubt * (1 - doubt) * margins[row] ** 2
        guess = slope + gradient / curvature
        if abs(guess - slope) < 1e-5 * slope:
            return guess
        flat, steep = (slope, steep) if gradient > 0 else (flat, slope)
        slope = guess if flat < guess < steep else math.sqrt(flat * steep)
    return slope
