"""Probabilities from one fit: a logistic curve through decision values as they would be with each row left out.

Removing a support vector lowers its own margin by alpha times its span: the squared distance in feature space from it
to the affine hull of the other support vectors on the margin (Vapnik and Chapelle, 2000).
"""

import math

import numpy as np

from inducer._jit import ConstFloats, ConstFloats2, Floats, Floats2, Ints, inline, kernel, subroutine
from inducer._simd import load, lower, multiply_add, splat, store, total
from inducer._threads import checkpoint
from inducer.algorithms.exponential import exp
from inducer.algorithms.svm.gram import Gram
from inducer.algorithms.svm.problem import Problem, Solution

_NEIGHBOURHOOD, _PROBES = 128, 64
_MOST_FITTED = 50_000
_FLATTEST, _STEEPEST = 1e-3, 1e3
_RUN = 32  # cells of a row that are eliminated at once


def fit_slopes(gram: Gram, members: Ints, problem: Problem, solution: Solution, copies: Floats) -> tuple[float, float]:
    """The log odds for each unit of decision value, below zero and above. So even odds stay on the boundary.

    A row stands for `copies` rows, of which only one is left out.
    """
    beta, step = solution.beta, 1 + len(members) // _MOST_FITTED
    spans, scratch = _spans(gram, members, problem.is_free(beta), beta != 0), np.empty((2, len(beta) // step + 9))
    return _fit_both_slopes(problem, beta, solution.residuals, solution.intercept, copies, spans, step, scratch)


def _spans(gram: Gram, members: Ints, is_free: np.ndarray, is_support: np.ndarray) -> Floats:
    """Exact for up to 128 rows on the margin. More are cut into neighbourhoods, whose spans are extrapolated."""
    free, bounded, spans = is_free.nonzero()[0], (is_support & ~is_free).nonzero()[0], np.zeros(len(members))
    probes = bounded[:: 1 + len(bounded) // max(_PROBES, len(free) // 4)]  # the others get their mean
    if len(free):
        for basis, others in _neighbourhoods(gram, members, free, probes):
            checkpoint()
            places = np.concatenate([basis, others])
            rows, distances = members[places], np.zeros(len(places))
            scratch = np.zeros((len(basis) + 1, len(places) + len(basis) + _RUN))
            decay = _distances_to_hull(gram.values(rows, rows), scratch, distances)
            spans[places] = distances * decay ** math.log2(len(free) / len(basis))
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


@kernel
def _distances_to_hull(values: ConstFloats2, scratch: Floats2, out: Floats) -> float:
    """out[row] = its squared distance to the hull of the others in the basis. Returns how doubling those scales it.

    The basis is the first rows. scratch[basis + 1, rows + basis + _RUN] and `out` start at zero.
    """
    n_rows, n_basis, size = len(values), len(scratch) - 1, 0.0
    for row in range(n_rows):
        size += abs(values[row, row]) / n_rows
    size, squares = size if size else 1.0, scratch[n_basis]
    earlier = later = 0.0  # the mean pivots of the second quarter of the basis, and of its second half
    for row in range(n_basis):
        pivot = _eliminate(values[row], size, row, scratch)
        if not pivot > 0:  # not a Mercer kernel, so there is no such distance
            return 1.0
        earlier += pivot / (n_basis // 2 + 1 - n_basis // 4) if n_basis // 4 <= row <= n_basis // 2 else 0.0
        later += pivot / (n_basis - n_basis // 2) if row >= n_basis // 2 else 0.0
    for row in range(n_rows):
        outside = max(values[row, row] / size + 1 - squares[row], 0.0)
        out[row] = size * (1 / squares[n_rows + row] if row < n_basis else outside)
    return min(1.0, later / earlier)


@inline
def _eliminate(values: ConstFloats, size: float, row: int, scratch: Floats2) -> float:
    """One row of Cholesky's method on [values / size + 1, identity], where the 1 stands for the intercept.

    Adds the row's squares to the last row of scratch, and returns its pivot.
    """
    line, squares, end = scratch[row], scratch[len(scratch) - 1], len(values) + row + 1
    for at in range(row, len(values)):
        line[at] = values[at] / size + 1
    line[row], line[end - 1] = line[row] + 1e-7, 1.0
    for at in range(row, end, _RUN):
        run = load(line, at, _RUN)
        for above in range(row):
            run = multiply_add(load(scratch[above], at, _RUN), splat(-scratch[above, row], _RUN), run)
        store(line, at, run)
    pivot = line[row]
    for at in range(row, end, 8):
        cells = load(line, at, 8) * (1 / math.sqrt(pivot))
        store(line, at, cells)
        store(squares, at, multiply_add(cells, cells, load(squares, at, 8)))
    return pivot


@kernel
def _fit_both_slopes(
    problem: Problem,
    beta: Floats,
    residuals: Floats,
    intercept: float,
    copies: ConstFloats,
    spans: Floats,
    step: int,
    scratch: Floats2,
) -> tuple[float, float]:
    """From every step-th row. scratch[2, those + 8] gets one side's margins and weights at a time."""
    margins, weights, all_copies, all_bounds = scratch[0], scratch[1], 0.0, 0.0
    for row in range(len(beta)):
        all_copies, all_bounds = all_copies + copies[row], all_bounds + problem.high[row] - problem.low[row]
    below = above = 0.0
    for side in range(2):
        count = 0
        for row in range(0, len(beta), step):
            label, bound = problem.targets[row], problem.high[row] - problem.low[row]
            others = bound - bound / max(copies[row], 1.0)  # how much alpha the other copies could take over
            value = label - residuals[row] + intercept - label * max(abs(beta[row]) - others, 0.0) * spans[row]
            margins[count], weights[count] = label * value, bound * (all_copies / all_bounds)
            count += (value < 0) != side
        store(margins, count, splat(0.0, 8))
        store(weights, count, splat(0.0, 8))
        below, above = above, _fit_slope(margins, weights, count)
    return below, above


@subroutine
def _fit_slope(margins: Floats, weights: Floats, count: int) -> float:
    """The likeliest s in P(right) = 1 / (1 + exp(-s margin)).

    Three quarters of a row that is right at margin 1, and a quarter that is wrong, keep it finite on clean data.
    """
    flat, steep, slope = _FLATTEST, _STEEPEST, 2.0
    for _ in range(100):
        gradients = curvatures = splat(0.0, 8)
        for row in range(0, count, 8):
            margin, ones = load(margins, row, 8), splat(1.0, 8)
            doubts = ones / (exp(lower(margin * slope, splat(50.0, 8))) + 1.0)
            pulls = load(weights, row, 8) * doubts * margin
            gradients, curvatures = gradients + pulls, curvatures + pulls * (ones - doubts) * margin
        doubt = 1 / (1 + math.exp(slope))
        gradient = doubt - 0.25 + total(gradients)
        guess = slope + gradient / (doubt * (1 - doubt) + total(curvatures))
        if abs(guess - slope) < 1e-5 * slope:
            return guess
        flat, steep = (slope, steep) if gradient > 0 else (flat, slope)
        slope = guess if flat < guess < steep else math.sqrt(flat * steep)
    return slope
