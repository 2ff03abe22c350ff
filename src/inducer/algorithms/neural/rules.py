"""One unit learning row by row: the perceptron rule, the delta rule and the sigmoid unit."""

import math
from typing import Any, NamedTuple

import numpy as np

from inducer._jit import (
    ConstFloats,
    ConstFloats2,
    ConstInt32s,
    ConstInts,
    Floats,
    bundle,
    inline,
    subroutine,
    unsigned,
)
from inducer._simd import Floats8, load, load_part, multiply_add, prefetch, splat, store, total, where
from inducer.algorithms.neural.workspace import csr_arrays

PERCEPTRON, DELTA, SIGMOID = range(3)
_CACHED_CELLS = 1 << 19  # with fewer, asking ahead costs more than it saves
_ROWS_AHEAD = 12
_LANES = np.arange(8)


@bundle
class Lesson(NamedTuple):
    """The rows are `dense` or, if that has no columns, the CSR arrays."""

    dense: ConstFloats2
    values: ConstFloats
    columns: ConstInt32s
    starts: ConstInt32s
    labels: ConstInt32s
    weights: ConstFloats
    rule: int
    bias_input: float  # 1, or 0 for no intercept
    averaging: bool


def lesson_of(X: Any, labels: Floats, weights: Floats, rule: int, intercept: bool, averaging: bool) -> Lesson:
    dense, sparse = (X, None) if isinstance(X, np.ndarray) else (np.empty((0, 0)), X)
    return Lesson(
        dense, *csr_arrays(sparse, np.float64), labels.astype(np.int32), weights, rule, float(intercept), averaging
    )


@subroutine
def learn_rows(
    lesson: Lesson, order: ConstInts, positive: int, rate: float, seen: int, w: Floats, lag: Floats
) -> tuple[int, float]:
    """For each row in order, w += rate * weight * error * x. Returns the number of mistakes and the weighted loss.

    `w` and `lag` hold the columns' weights, zeros up to a whole vector, and last the bias.
    """
    X, labels, rule, bias = lesson.dense, lesson.labels, lesson.rule, unsigned(len(w) - 1)
    mistakes, loss = 0, 0.0
    distant = X.size + len(lesson.values) > _CACHED_CELLS
    for at in range(len(order)):
        row = order[at]
        if distant:
            _fetch(lesson, order[unsigned(min(at + _ROWS_AHEAD, len(order) - 1))])
        sign = where(labels[unsigned(row)] == positive, 1.0, -1.0)
        margin = sign * ((_dot(X, row, w) if X.shape[1] else _sparse_dot(lesson, row, w)) + w[bias])
        if rule == PERCEPTRON and margin > 0:
            continue
        (error, lost), weight = _error(rule, margin), lesson.weights[unsigned(row)]
        mistakes, loss, step = mistakes + (margin <= 0), loss + weight * lost, rate * weight * sign * error
        _add(lesson, X, row, step, w)
        if lesson.averaging:
            _add(lesson, X, row, step * (seen + at), lag)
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
        start = lesson.starts[unsigned(row)]
        for at in range(start, min(lesson.starts[unsigned(row + 1)] + 7, start + 128), 8):
            prefetch(lesson.values, at)
            prefetch(lesson.columns, at)


@inline
def _last_cells(X: ConstFloats2, row: int) -> Floats8:
    """A row's last vector, with zeros past its end."""
    width = X.shape[1]
    at = row * width + ((width - 1) & -8)
    cells = load(X, at, 8) if row + 8 < len(X) else load_part(X, at, 8)
    return where(load(_LANES, 0, 8) <= ((width - 1) & 7), cells, splat(0.0, 8))


@inline
def _dot(X: ConstFloats2, row: int, w: Floats) -> float:
    last = (X.shape[1] - 1) & -8
    sums = _last_cells(X, row) * load(w, last, 8)
    for at in range(0, last, 8):
        sums = multiply_add(load(X, row * X.shape[1] + at, 8), load(w, at, 8), sums)
    return total(sums)


@inline
def _sparse_dot(lesson: Lesson, row: int, w: Floats) -> float:
    result = 0.0
    for entry in range(lesson.starts[unsigned(row)], lesson.starts[unsigned(row + 1)]):
        result += lesson.values[unsigned(entry)] * w[unsigned(lesson.columns[unsigned(entry)])]
    return result


@inline
def _add(lesson: Lesson, X: ConstFloats2, row: int, step: float, w: Floats) -> None:
    width, last = X.shape[1], (X.shape[1] - 1) & -8
    w[unsigned(len(w) - 1)] += step * lesson.bias_input
    if width:
        store(w, last, multiply_add(_last_cells(X, row), splat(step, 8), load(w, last, 8)))
        for at in range(0, last, 8):
            store(w, at, multiply_add(load(X, row * width + at, 8), splat(step, 8), load(w, at, 8)))
    else:
        for entry in range(lesson.starts[unsigned(row)], lesson.starts[unsigned(row + 1)]):
            w[unsigned(lesson.columns[unsigned(entry)])] += step * lesson.values[unsigned(entry)]
