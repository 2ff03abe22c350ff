"""One unit learning row by row: the perceptron rule, the delta rule and the sigmoid unit."""

import math
from typing import Any, NamedTuple

import numpy as np

from inducer._jit import (
    ConstFloats,
    ConstFloats2,
    ConstInt32s,
    Floats,
    Floats2,
    bundle,
    inline,
    subroutine,
    unsigned,
)
from inducer._simd import Floats8, load, load_part, multiply_add, prefetch, splat, store, total, where
from inducer.algorithms.compressed import NO_LINES, Compressed, add_line, dot_line

PERCEPTRON, DELTA, SIGMOID = range(3)
_CACHED_CELLS = 1 << 19  # with fewer, asking ahead costs more than it saves
_ROWS_AHEAD = 12


@bundle
class Lesson(NamedTuple):
    """The rows are (dense - centre) * factor, which spares a copy of the table; or sparse, if that has no columns."""

    dense: ConstFloats2
    centre: ConstFloats  # with zeros up to a whole vector, as has the next
    factor: ConstFloats
    sparse: Compressed
    labels: ConstFloats
    weights: ConstFloats
    rule: int
    bias_input: float  # 1, or 0 for no intercept
    averaging: bool

    @property
    def n_cells(self) -> int:
        return self.dense.size + len(self.sparse.values)


_Rows = tuple[Floats2, Floats, Floats, Compressed]  # the first fields of a Lesson


def dense_rows(X: Floats2, centre: Floats, scale: Floats) -> _Rows:
    units = np.zeros((2, len(centre) + 8))
    units[0, :-8], units[1, :-8] = centre, 1 / scale
    return np.ascontiguousarray(X), units[0], units[1], NO_LINES


def sparse_rows(X: Any) -> _Rows:
    """From a CSR matrix that is already standardised."""
    return np.empty((0, 0)), np.empty(0), np.empty(0), Compressed.of(X)


@subroutine
def learn_rows(
    lesson: Lesson, order: ConstInt32s, positive: int, rate: float, seen: int, w: Floats, lag: Floats
) -> tuple[int, float]:
    """For each row in order, w += rate * weight * error * x. Returns the number of mistakes and the weighted loss.

    `w` and `lag` hold the columns' weights, zeros up to a whole vector, and last the bias.
    """
    X, labels, rule, bias = lesson.dense, lesson.labels, lesson.rule, unsigned(len(w) - 1)
    mistakes, loss = 0, 0.0
    distant = X.size + len(lesson.sparse.values) > _CACHED_CELLS
    for at in range(len(order)):
        row = order[at]
        if distant:
            _fetch(lesson, order[unsigned(min(at + _ROWS_AHEAD, len(order) - 1))])
        sign = where(labels[unsigned(row)] == positive, 1.0, -1.0)
        margin = sign * ((_dot(lesson, row, w) if X.shape[1] else dot_line(lesson.sparse, row, w)) + w[bias])
        if rule == PERCEPTRON and margin > 0:
            continue
        (error, lost), weight = _error(rule, margin), lesson.weights[unsigned(row)]
        mistakes, loss, step = mistakes + (margin <= 0), loss + weight * lost, rate * weight * sign * error
        _add(lesson, row, step, w)
        if lesson.averaging:
            _add(lesson, row, step * (seen + at), lag)
    return mistakes, loss


@inline
def _error(rule: int, margin: float) -> tuple[float, float]:
    """How far to move towards the row's side, and the row's loss. The delta rule aims at +1 and -1."""
    if rule == PERCEPTRON:
        return 1.0, -margin
    if rule == DELTA:
        return 1 - margin, (1 - margin) * (1 - margin) / 2
    miss = 1 / (1 + math.exp(margin))
    return miss * miss * (1 - miss), miss * miss / 2


@inline
def _fetch(lesson: Lesson, row: int) -> None:
    """Shuffled rows lie anywhere in memory, so ask for each well before it is needed."""
    width = lesson.dense.shape[1]
    prefetch(lesson.labels, row)
    prefetch(lesson.weights, row)
    if width:
        for at in range(0, min(width + 7, 512), 8):
            prefetch(lesson.dense, row * width + at)
    else:
        start = lesson.sparse.starts[unsigned(row)]
        for at in range(start, min(lesson.sparse.starts[unsigned(row + 1)] + 7, start + 128), 8):
            prefetch(lesson.sparse.values, at)
            prefetch(lesson.sparse.indices, at)


@inline
def _cells(lesson: Lesson, row: int, column: int) -> Floats8:
    """Eight standardised cells of a row. Those past its end have a factor of zero."""
    X, at = lesson.dense, row * lesson.dense.shape[1] + column
    cells = load(X, at, 8) if row + 8 < len(X) else load_part(X, at, 8)
    return (cells - load(lesson.centre, column, 8)) * load(lesson.factor, column, 8)


@inline
def _dot(lesson: Lesson, row: int, w: Floats) -> float:
    sums = _cells(lesson, row, 0) * load(w, 0, 8)
    for at in range(8, lesson.dense.shape[1], 8):
        sums = multiply_add(_cells(lesson, row, at), load(w, at, 8), sums)
    return total(sums)


@inline
def _add(lesson: Lesson, row: int, step: float, w: Floats) -> None:
    w[unsigned(len(w) - 1)] += step * lesson.bias_input
    for at in range(0, lesson.dense.shape[1], 8):
        store(w, at, multiply_add(_cells(lesson, row, at), splat(step, 8), load(w, at, 8)))
    if not lesson.dense.shape[1]:
        add_line(lesson.sparse, row, step, w)
