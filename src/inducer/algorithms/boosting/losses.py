"""The losses: their best constant, their value, and their first two derivatives with respect to the raw score."""

import numpy as np
from scipy.special import expit, huber, xlogy

from inducer._jit import Floats, Floats2, inline, kernel, subroutine, unsigned
from inducer._simd import Floats8, higher, interleave, load, load_part, lower, splat, store, total, where
from inducer.algorithms.chance import draw_below
from inducer.algorithms.exponential import exp

LOGISTIC, SOFTMAX, POISSON, GAMMA, SQUARED, QUANTILE, HUBER = range(7)


def predictions(loss: int, raw: Floats2) -> Floats2:
    """From raw scores [rows, outputs] to class probabilities, or to the target's own scale."""
    if loss == LOGISTIC:
        return expit(raw * [-1.0, 1.0])
    if loss == SOFTMAX:
        shares = np.exp(raw - raw.max(axis=1, keepdims=True))
        return shares / shares.sum(axis=1, keepdims=True)
    return np.exp(np.minimum(raw, 700)) if loss < SQUARED else raw


def best_constant(loss: int, level: float, targets: Floats, weights: Floats, n_classes: int) -> Floats:
    """One raw score for each output. `level` is the quantile, for the losses that have one."""
    if n_classes:
        logs = np.log(np.maximum(np.bincount(targets.astype(np.intp), weights, n_classes) / weights.sum(), 1e-15))
        return logs if loss == SOFTMAX else logs[1:] - logs[0]
    if loss > SQUARED:
        return np.array([quantile(targets, weights, level if loss == QUANTILE else 0.5)])
    mean = targets[0] + np.average(targets - targets[0], weights=weights)
    return np.array([mean if loss == SQUARED else np.log(mean)])


def mean_losses(loss: int, level: float, raw: Floats2, targets: Floats, weights: Floats) -> Floats:
    """For each round of raw[outputs, rounds, rows]. Huber's loss grows linearly from errors of size `level`."""
    if loss == LOGISTIC:
        losses = np.log(1 + np.exp(-np.abs(raw[0]))) + ((raw[0] > 0) - targets) * raw[0]
    elif loss == SOFTMAX:
        shifted = raw - raw.max(axis=0)
        losses = np.log(np.exp(shifted).sum(axis=0)) - shifted[targets.astype(np.intp), :, np.arange(len(targets))].T
    elif loss == POISSON:
        losses = np.exp(raw[0]) - targets * raw[0] + xlogy(targets, targets) - targets
    elif loss == GAMMA:
        losses = raw[0] + targets * np.exp(-raw[0]) - np.log(targets) - 1
    elif loss == QUANTILE:
        losses = (targets - raw[0]) * (level - (targets < raw[0]))
    else:
        losses = np.square(targets - raw[0]) / 2 if loss == SQUARED else huber(level, targets - raw[0])
    return np.einsum("nr,r->n", losses, weights) / weights.sum()


def quantile(values: Floats, weights: Floats, level: float) -> float:
    return weighted_quantile(np.column_stack([values, weights]), level)


@kernel
def weighted_quantile(items: Floats2, level: float) -> float:
    """The least of items[:, 0] with `level` of the weight items[:, 1] at or below it. Reorders the items."""
    wanted = 0.0
    for i in range(len(items)):
        wanted += items[i, 1]
    wanted, start, end, turn = wanted * level * (1 - 1e-12), 0, len(items), 0
    while True:
        pivot, turn = items[start + draw_below(end, turn, end - start), 0], turn + 1
        middle, below = _move_to_front(items, start, end, pivot, False)
        if below >= wanted and middle > start:
            end = middle
            continue
        start, equal = _move_to_front(items, middle, end, pivot, True)
        wanted -= below + equal
        if not wanted > 0 or not middle < start < end:
            return pivot


@inline
def _move_to_front(items: Floats2, start: int, end: int, pivot: float, inclusive: bool) -> tuple[int, float]:
    """Partition without a branch. Return where the values below the pivot end, and their weight."""
    front, weight = start, 0.0
    for i in range(start, end):
        item, value = load(items, 2 * i, 2), items[unsigned(i), 0]
        below = (value < pivot) | (inclusive & (value == pivot))
        weight += where(below, items[unsigned(i), 1], 0.0)
        store(items, 2 * i, load(items, 2 * front, 2))
        store(items, 2 * front, item)
        front += below
    return front, weight


@kernel
def find_normalisers(raw: Floats2, normalisers: Floats2, start: int, end: int) -> None:
    normalise(raw, normalisers, start, end)


@subroutine
def normalise(raw: Floats2, normalisers: Floats2, start: int, end: int) -> None:
    """For softmax: each row's highest raw score, and one over the sum of its exp(raw - highest)."""
    for first in range(start, end, 8):
        highest, mass = load(raw, first, 8), splat(0.0, 8)
        for output in range(1, len(raw)):
            highest = higher(highest, load(raw, output * raw.shape[1] + first, 8))
        for output in range(len(raw)):
            mass = mass + exp(load(raw, output * raw.shape[1] + first, 8) - highest)
        store(normalisers, first, highest)
        store(normalisers, normalisers.shape[1] + first, splat(1.0, 8) / mass)


@inline
def _derivatives(loss: int, level: float, raw: Floats8, targets: Floats8) -> tuple[Floats8, Floats8]:
    one = splat(1.0, 8)
    if loss == SQUARED:
        return raw - targets, one
    if loss == QUANTILE:
        return where(raw > targets, one - level, where(raw < targets, one * -level, one * 0.0)), one
    if loss == HUBER:
        return lower(higher(raw - targets, one * -level), one * level), one
    if loss == POISSON:
        mean = exp(raw)
        return mean - targets, mean
    odds = exp(raw * -1.0)
    if loss == GAMMA:
        return one - targets * odds, targets * odds
    chance = one / (odds + 1.0)
    return chance - targets, chance * (chance * odds)


@subroutine
def fill_derivatives(
    loss: int,
    level: float,
    raw: Floats2,
    output: int,
    normalisers: Floats2,
    targets: Floats,
    weights: Floats,
    start: int,
    end: int,
    pairs: Floats2,
) -> tuple[float, float, float]:
    """pairs[row] = (gradient g, Hessian h). Returns the weighted sums of |g|, of h and of g ** 2."""
    sizes = curvatures = squares = splat(0.0, 8)
    for first in range(start, end, 8):
        scores, truths = load(raw, output * raw.shape[1] + first, 8), load_part(targets, first, 8)
        if loss == SOFTMAX:
            chance = exp(scores - load(normalisers, first, 8)) * load(normalisers, normalisers.shape[1] + first, 8)
            gradient = where(truths == output, chance - 1.0, chance)
            hessian = chance * (chance - 1.0) * (-len(raw) / max(1, len(raw) - 1))  # Friedman's K / (K - 1)
        else:
            gradient, hessian = _derivatives(loss, level, scores, truths)
        store(pairs, 2 * first, interleave(gradient, hessian))
        weight = load_part(weights, first, 8)
        sizes, curvatures = sizes + higher(gradient, gradient * -1.0) * weight, curvatures + hessian * weight
        squares = squares + gradient * gradient * weight
    return total(sizes), total(curvatures), total(squares)
