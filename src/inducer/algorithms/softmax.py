"""From scores to probabilities."""

import math

import numpy as np

from inducer._jit import ConstFloats, ConstFloats2, Floats, Floats2, Ints, inline, kernel
from inducer._simd import where


def probabilities(scores: Floats2, n_classes: int) -> Floats2:
    """[rows, classes]. Two classes have one score, the second's log odds."""
    out = np.empty((len(scores), n_classes))
    _softmax(np.ascontiguousarray(scores), out)
    return out


@kernel
def _softmax(scores: ConstFloats2, out: Floats2) -> None:
    for row in range(len(out)):
        softmax_row(scores[row], out[row])


@inline
def softmax_row(scores: ConstFloats, out: Floats) -> None:
    """If `out` is one longer than `scores`, the first class has a score of zero."""
    skipped, top, whole = len(out) - len(scores), -np.inf, 0.0
    for at in range(len(out)):
        out[at] = scores[at - skipped] if at >= skipped else 0.0
        top = max(top, out[at])
    for at in range(len(out)):
        out[at] = math.exp(out[at] - top) if out[at] < top else 1.0
        whole += out[at]
    for at in range(len(out)):
        out[at] /= whole


@kernel
def find_likeliest(scores: ConstFloats2, out: Ints) -> bool:
    """out[row] = the class of the highest score. False if two were so close that their probabilities may be equal."""
    binary, clear = scores.shape[1] == 1, True
    for row in range(len(out)):
        best, top, second = 0, 0.0 if binary else -np.inf, -np.inf
        for at in range(scores.shape[1]):
            score = scores[row, at]
            best, second = where(score > top, at + binary, best), max(second, min(top, score))
            top = max(top, score)
        out[row] = best
        clear &= top - second > 1e-12
    return clear
