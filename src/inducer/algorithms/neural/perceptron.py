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
    Floats2,
    Ints,
    bundle,
    inline,
    kernel,
    unsigned,
)
from inducer._records import record
from inducer._simd import load, multiply_add, prefetch, splat, store, total
from inducer._threads import checkpoint, parallel_map
from inducer.algorithms.neural.order import shuffle
from inducer.algorithms.neural.workspace import csr_arrays

PERCEPTRON, DELTA, SIGMOID = range(3)
LEARNING, SETTLED, DIVERGED = range(3)
_CELLS_PER_CALL = 20_000_000
_SHARED_CELLS = 100_000  # in an epoch, from which threads share the units
MOST_HISTORY = 200_000  # numbers
_ROWS_AHEAD = 12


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


class Course(NamedTuple):
    rate: float
    decaying: bool  # whether the rate falls by half whenever the loss fails to
    epochs: int
    patience: int
    tol: float | None
    seed: int | None  # None keeps the rows in order


@record
class UnitWeights(NamedTuple):
    """[units, columns + 1], bias last. Their mean over the `n_seen` rows so far is weights - lag / n_seen."""

    weights: Floats2
    lag: Floats2
    n_seen: Ints  # by unit

    def effective(self) -> Floats2:
        return self.weights - self.lag / np.maximum(self.n_seen, 1)[:, None]


class Schooling(NamedTuple):
    units: UnitWeights
    mistakes: Ints  # [epochs], over all units
    losses: Floats  # [epochs], the mean over rows of the sum over units
    history: Any  # [epochs, units, columns + 1], of as many of the first epochs as are affordable
    states: Ints  # by unit


def lesson_of(X: Any, labels: Floats, weights: Floats, rule: int, intercept: bool, averaging: bool) -> Lesson:
    dense, sparse = (X, None) if isinstance(X, np.ndarray) else (np.empty((0, 0)), X)
    return Lesson(
        dense, *csr_arrays(sparse, np.float64), labels.astype(np.int32), weights, rule, float(intercept), averaging
    )


def teach(lesson: Lesson, start: UnitWeights, positives: list[int], course: Course, n_threads: int) -> Schooling:
    """Unit u learns to fire for class positives[u], until it settles. `start` is left alone."""
    units = UnitWeights(np.array(start.weights), np.array(start.lag), np.array(start.n_seen))
    n_rows, n_cells = len(lesson.labels), lesson.dense.size + len(lesson.values)
    order, span = np.arange(n_rows), max(1, _CELLS_PER_CALL * n_rows // (n_cells + 16 * n_rows))
    pupils = [_Pupil(lesson, units, unit, positive, course) for unit, positive in enumerate(positives)]
    mistakes, losses, history = [], [], []
    for epoch in range(course.epochs):
        if not (active := [pupil for pupil in pupils if pupil.state == LEARNING]):
            break
        if course.seed is not None:
            shuffle(order, n_rows, course.seed + int(units.n_seen.max()))
        parallel_map(lambda pupil, _: pupil.study(order, span), active, n_threads if n_cells > _SHARED_CELLS else 1)
        mistakes.append(sum(pupil.mistakes for pupil in pupils))
        losses.append(sum(pupil.loss for pupil in pupils))
        if (epoch + 1) * units.weights.size <= MOST_HISTORY:
            history.append(units.effective())
    shaped = np.reshape(history, (-1, *units.weights.shape))
    return Schooling(units, np.array(mistakes), np.array(losses), shaped, np.array([pupil.state for pupil in pupils]))


def sharpness(scores: Floats2, labels: Ints, weights: Floats) -> float:
    """The s above zero for which softmax(s * scores) has the least log loss, by Newton's method from below.

    Each label is softened as if by one row spread over all classes, so s is finite where there are no mistakes.
    """
    scores = np.ascontiguousarray(scores.T)
    scores -= scores.max(axis=0)
    shares, doubt = weights / weights.sum(), 1 / (len(labels) + 1)
    if not (size := -float((scores.mean(axis=0) * shares).sum())) > 1e-100:
        return 1.0
    scores /= size
    aim, factor = (1 - doubt) * float((scores[labels, np.arange(len(labels))] * shares).sum()) - doubt, 0.01
    for _ in range(30):
        chances = np.exp(factor * scores)
        weighted = chances * scores / chances.sum(axis=0)
        means = weighted.sum(axis=0)
        curvature = float((((weighted * scores).sum(axis=0) - means * means) * shares).sum())
        step = (aim - float((means * shares).sum())) / max(curvature, 1e-12)
        factor = min(max(factor + step, factor / 2), 10 * factor + 1)
        if abs(step) < 0.02 * factor:
            break
    return factor / size


class _Pupil:
    """One unit's progress."""

    def __init__(self, lesson: Lesson, units: UnitWeights, unit: int, positive: int, course: Course) -> None:
        self._lesson, self._positive, self._course, self._rate = lesson, positive, course, course.rate
        self._weights, self._lag, self._n_seen = units.weights[unit], units.lag[unit], units.n_seen[unit : unit + 1]
        self.state, self.mistakes, self.loss = LEARNING, 0, 0.0
        self._least, self._stale = math.inf, 0

    def study(self, order: Ints, span: int) -> None:
        """One epoch. If it diverges, it is undone."""
        weights, lag, seen = self._weights.copy(), self._lag.copy(), int(self._n_seen[0])
        mistakes, loss = 0, 0.0
        for at in range(0, len(order), span):  # on copies, which no other thread's cache line holds
            checkpoint()
            wrong, lost = _epoch(
                self._lesson, order[at : at + span], self._positive, self._rate, seen + at, weights, lag
            )
            mistakes, loss = mistakes + wrong, loss + lost / len(order)
        if not (loss < 1e100 and np.abs(weights).max() < 1e100) or (self._lesson.rule == DELTA and loss > 1e6):
            self.state = DIVERGED
            return
        self._weights[:], self._lag[:], self._n_seen[0] = weights, lag, seen + len(order)
        self.mistakes, self.loss = mistakes, loss
        self.state = self._judge()

    def _judge(self) -> int:
        course, by_mistakes = self._course, self._lesson.rule == PERCEPTRON
        if by_mistakes and not self.mistakes:
            return SETTLED
        if course.decaying and self.loss > self._least:
            self._rate /= 2
        self._stale = 0 if course.tol is None or self.loss < self._least - course.tol else self._stale + 1
        self._least = min(self._least, self.loss)
        return SETTLED if self._stale >= course.patience else LEARNING


@kernel
def _epoch(
    lesson: Lesson, order: ConstInts, positive: int, rate: float, seen: int, w: Floats, lag: Floats
) -> tuple[int, float]:
    """For each row in order, w += rate * weight * error * x. Returns the number of mistakes and the weighted loss."""
    mistakes, loss, bias = 0, 0.0, unsigned(len(w) - 1)
    for at in range(len(order)):
        row = order[at]
        _fetch(lesson, order[unsigned(min(at + _ROWS_AHEAD, len(order) - 1))])
        sign = 1.0 if lesson.labels[unsigned(row)] == positive else -1.0
        margin, weight = sign * (_dot(lesson, row, w) + w[bias]), lesson.weights[unsigned(row)]
        if lesson.rule == PERCEPTRON and margin > 0:
            continue
        error, lost = _error(lesson.rule, margin)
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
        start = lesson.starts[unsigned(row)]
        for at in range(start, min(lesson.starts[unsigned(row + 1)] + 7, start + 128), 8):
            prefetch(lesson.values, at)
            prefetch(lesson.columns, at)


@inline
def _dot(lesson: Lesson, row: int, w: Floats) -> float:
    X, width, rest = lesson.dense, lesson.dense.shape[1], 0.0
    if not width:
        for entry in range(lesson.starts[unsigned(row)], lesson.starts[unsigned(row + 1)]):
            rest += lesson.values[unsigned(entry)] * w[unsigned(lesson.columns[unsigned(entry)])]
        return rest
    sums = splat(0.0, 8)
    for at in range(0, width - 7, 8):
        sums = multiply_add(load(X, row * width + at, 8), load(w, at, 8), sums)
    for at in range(width & -8, width):
        rest += X[unsigned(row), unsigned(at)] * w[unsigned(at)]
    return total(sums) + rest


@inline
def _add(lesson: Lesson, row: int, step: float, w: Floats) -> None:
    X, width = lesson.dense, lesson.dense.shape[1]
    w[unsigned(len(w) - 1)] += step * lesson.bias_input
    if not width:
        for entry in range(lesson.starts[unsigned(row)], lesson.starts[unsigned(row + 1)]):
            w[unsigned(lesson.columns[unsigned(entry)])] += step * lesson.values[unsigned(entry)]
    for at in range(0, width - 7, 8):
        store(w, at, multiply_add(load(X, row * width + at, 8), splat(step, 8), load(w, at, 8)))
    for at in range(width & -8, width):
        w[unsigned(at)] += step * X[unsigned(row), unsigned(at)]
