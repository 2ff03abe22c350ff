"""The one factor that turns a perceptron's sums into log odds."""

import numpy as np

from inducer._jit import ConstFloats, Floats, Floats2, Matrix, inline, kernel
from inducer._simd import load, splat, total
from inducer.algorithms.exponential import exp


def sharpness(scores: Matrix, labels: Floats, weights: Floats) -> float:
    """The s above zero for which softmax(s * scores) has the least log loss, by Newton's method from below.

    Each label is softened as if by one row spread over all classes, so s is finite where there are no mistakes.
    """
    table = np.zeros((1 + scores.shape[1], -(-len(scores) // 8) * 8))
    return _sharpness(scores, np.ascontiguousarray(labels), np.ascontiguousarray(weights), table)


@kernel
def _sharpness(scores: Matrix, labels: ConstFloats, weights: ConstFloats, table: Floats2) -> float:
    """table[1 + classes, rows in whole vectors] starts at zero. It gets the weights, and each score less the best."""
    weight = size = aim = 0.0
    for row in range(len(scores)):
        best, table[0, row] = -np.inf, weights[row]
        for label in range(scores.shape[1]):
            best = max(best, scores[row, label])
        for label in range(scores.shape[1]):
            table[1 + label, row] = scores[row, label] - best
            size -= weights[row] * table[1 + label, row]
        weight, aim = weight + weights[row], aim + weights[row] * table[1 + int(labels[row]), row]
    size, doubt, factor = size / (weight * scores.shape[1]), 1 / (max(weight, len(labels)) + 1), 0.01
    if not size > 1e-100:
        return 1.0
    aim = (1 - doubt) * aim / (weight * size) - doubt
    for _ in range(30):
        mean, curvature = _mean_and_variance(table, 1 / size, factor)
        step = (aim - mean / weight) / max(curvature / weight, 1e-12)
        factor = min(max(factor + step, factor / 2), 10 * factor + 1)
        if abs(step) < 0.02 * factor:
            break
    return factor / size


@inline
def _mean_and_variance(table: Floats2, unit: float, factor: float) -> tuple[float, float]:
    """Of each row's scores * unit under softmax(factor * those), summed with the weights."""
    means = variances = splat(0.0, 8)
    for row in range(0, table.shape[1], 8):
        whole = sums = squares = splat(0.0, 8)
        for label in range(1, len(table)):
            scores = load(table, label * table.shape[1] + row, 8) * unit
            chances = exp(scores * factor)
            whole, sums, squares = whole + chances, sums + chances * scores, squares + chances * scores * scores
        mean, weights = sums / whole, load(table, row, 8)
        means, variances = means + weights * mean, variances + weights * (squares / whole - mean * mean)
    return total(means), total(variances)
