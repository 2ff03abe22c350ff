"""Teaching threshold units epoch by epoch, until each settles."""

import math
from typing import Any, NamedTuple

import numpy as np

from inducer._jit import Floats, Floats2, Int32s, Ints, aligned, inline, kernel, subroutine
from inducer._records import record
from inducer._threads import checkpoint, parallel_map
from inducer.algorithms.neural.order import shuffle
from inducer.algorithms.neural.rules import DELTA, PERCEPTRON, Lesson, learn_rows

LEARNING, SETTLED, DIVERGED = range(3)
_CELLS_PER_CALL = 20_000_000
_SHARED_CELLS = 200_000  # in the first few epochs, from which threads share the units
MOST_HISTORY = 200_000  # numbers
# A unit's progress: where it is in this epoch and its tally so far; the last whole epoch's; and what sets its course.
_ROW, _WRONG, _LOST, _MISTAKES, _LOSS, _RATE, _LEAST, _STALE = range(8)


class Course(NamedTuple):
    rate: float
    decaying: bool  # whether the rate falls by half whenever the loss fails to
    epochs: int
    patience: int
    tol: float  # minus infinity never loses patience
    seed: int  # -1 keeps the rows in order
    shows_mean: bool  # whether the history is of the averaged weights


@record
class UnitWeights(NamedTuple):
    """[units, columns + 1], bias last. Their mean over the `n_seen` rows so far is weights - lag / n_seen."""

    weights: Floats2
    lag: Floats2
    n_seen: Ints  # by unit

    def effective(self) -> Floats2:
        return self.weights - self.lag / np.maximum(self.n_seen, 1)[:, None]

    def averaged_except(self, kept: list[bool]) -> "UnitWeights":
        """The units that are to be kept lose their lag, and so answer with their last weights."""
        return self._replace(lag=np.where(np.array(kept)[:, None], 0.0, self.lag))


class Schooling(NamedTuple):
    units: UnitWeights
    mistakes: Ints  # [epochs], over all units
    losses: Floats  # [epochs], the mean over rows of the sum over units
    history: Any  # [epochs, units, columns + 1], of as many of the first epochs as are affordable
    states: list[int]  # by unit
    is_separated: list[bool]  # by unit: whether its last epoch had no mistake


def teach(lesson: Lesson, start: UnitWeights, positives: list[int], course: Course, n_threads: int) -> Schooling:
    """Unit u learns to fire for class positives[u], until it settles. `start` is left alone."""
    units = UnitWeights(np.array(start.weights), np.array(start.lag), np.array(start.n_seen))
    history = np.empty((len(positives), min(course.epochs, MOST_HISTORY // units.weights.size), units.weights.shape[1]))

    def school(unit: int, _: int) -> tuple[int, Floats2]:
        return _school(lesson, course, positives[unit], units, unit, history[unit])

    shared = lesson.n_cells * min(course.epochs, 10) > _SHARED_CELLS
    reports = parallel_map(school, range(len(positives)), n_threads if shared else 1)
    marks = np.zeros((max(len(own) for _, own in reports), 2))
    for unit, (_, own) in enumerate(reports):
        marks[: len(own)] += own
        if len(own) < len(marks):  # a unit that has stopped stays as it was
            marks[len(own) :] += own[-1]
            history[unit, len(own) : len(marks)] = history[unit, len(own) - 1 : len(own)]
    history = history[:, : len(marks)].swapaxes(0, 1)
    states, is_separated = [state for state, _ in reports], [not own[-1, 0] for _, own in reports]
    return Schooling(units, marks[:, 0].astype(np.int64), marks[:, 1], history, states, is_separated)


def _school(
    lesson: Lesson, course: Course, positive: int, units: UnitWeights, unit: int, history: Floats2
) -> tuple[int, Floats2]:
    """Train one unit in place. Returns its state and [epochs, mistakes and loss]."""
    n_rows, width = len(lesson.labels), units.weights.shape[1] - 1
    order = np.arange(n_rows, dtype=np.int32)
    span = 1 + _CELLS_PER_CALL * n_rows // (lesson.n_cells + 16 * n_rows)
    kept = units.weights[unit], units.lag[unit], units.n_seen[unit : unit + 1]
    desk, progress = aligned(2, (width + 15) // 8 * 8, np.float64, np.zeros), np.zeros(8)
    progress[_RATE], progress[_LEAST] = course.rate, math.inf
    state, n_epochs, parts = LEARNING, 0, []
    while state == LEARNING and n_epochs < course.epochs:
        checkpoint()
        marks = np.empty((min(course.epochs - n_epochs, 1 + span // n_rows, 1024), 2))
        state, count = _study(lesson, course, positive, span, order, *kept, desk, progress, marks, history[n_epochs:])
        parts.append(marks[:count])
        n_epochs += count
    return state, np.concatenate(parts)


@kernel
def _study(
    lesson: Lesson,
    course: Course,
    positive: int,
    span: int,
    order: Int32s,
    weights: Floats,
    lag: Floats,
    n_seen: Ints,
    desk: Floats2,
    progress: Floats,
    marks: Floats2,
    history: Floats2,
) -> tuple[int, int]:
    """Go on for len(marks) epochs, or `span` rows of one. Returns the unit's state and the number of epochs ended.

    An epoch works on desk[weights and lag, whole vectors + one], and is kept unless it diverges.
    """
    for epoch in range(len(marks)):
        first = int(progress[_ROW])
        if not first:
            _copy(weights, desk[0], len(weights) - 1)
            _copy(lag, desk[1], len(weights) - 1)
            progress[_WRONG] = progress[_LOST] = 0
            if course.seed >= 0:
                shuffle(order, len(order), course.seed + n_seen[0])
        rows, rate, seen = order[first : first + span], progress[_RATE], n_seen[0] + first
        wrong, lost = learn_rows(lesson, rows, positive, rate, seen, desk[0], desk[1])
        progress[_WRONG], progress[_LOST] = progress[_WRONG] + wrong, progress[_LOST] + lost
        progress[_ROW] = (first + len(rows)) % len(order)
        if progress[_ROW]:
            return LEARNING, epoch
        state = _judge(lesson.rule, course, desk[0], progress[_LOST] / len(order), progress)
        if state != DIVERGED:
            _copy(desk[0], weights, len(weights) - 1)
            _copy(desk[1], lag, len(weights) - 1)
            n_seen[0] += len(order)
        marks[epoch, 0], marks[epoch, 1] = progress[_MISTAKES], progress[_LOSS]
        for at in range(len(weights) if epoch < len(history) else 0):
            history[epoch, at] = weights[at] - course.shows_mean * lag[at] / max(n_seen[0], 1)
        if state != LEARNING:
            return state, epoch + 1
    return LEARNING, len(marks)


@subroutine
def _copy(source: Floats, target: Floats, width: int) -> None:
    """The weights of the columns, and the bias, which is last in both."""
    for at in range(width):
        target[at] = source[at]
    target[len(target) - 1] = source[len(source) - 1]


@inline
def _judge(rule: int, course: Course, w: Floats, loss: float, progress: Floats) -> int:
    """The unit's state after an epoch."""
    finite = loss <= 1e6 if rule == DELTA else loss < 1e100
    for at in range(len(w)):
        finite &= abs(w[at]) < 1e100
    if not finite:
        return DIVERGED
    progress[_MISTAKES], progress[_LOSS] = progress[_WRONG], loss
    if course.decaying and loss > progress[_LEAST]:
        progress[_RATE] /= 2
    progress[_STALE] = 0 if loss < progress[_LEAST] - course.tol else progress[_STALE] + 1
    progress[_LEAST] = min(progress[_LEAST], loss)
    return SETTLED if progress[_STALE] >= course.patience or (rule == PERCEPTRON and not progress[_WRONG]) else LEARNING
