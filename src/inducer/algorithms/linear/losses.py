"""A loss and its gradient in one pass over the rows, dense or sparse."""

import math
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from inducer._jit import (
    ConstFloats,
    Floats,
    Floats2,
    Matrix,
    aligned,
    bundle,
    inline,
    kernel,
    subroutine,
    unsigned,
)
from inducer._simd import (
    Floats8,
    greatest,
    higher,
    load,
    load_part,
    magnitude,
    multiply_add,
    splat,
    store,
    total,
    where,
)
from inducer.algorithms.casts import sums_by
from inducer.algorithms.compressed import Compressed, add_line, dot_line
from inducer.algorithms.exponential import exp
from inducer.algorithms.linear.problem import BLOCK, Problem, sum_over_rows
from inducer.algorithms.linear.tiles import TILE, add_tile, dot_row, new_block, pack, padded

SQUARED, LOGISTIC, SOFTMAX = range(3)


@bundle
class _Rows(NamedTuple):
    targets: ConstFloats
    weights: ConstFloats
    fitted: Floats2  # [rows, lanes]: the curvature of a logistic loss, or the probabilities of a softmax


class Loss:
    """The weighted sum of half the squared error, or of the log loss, as a function of a point [columns + 1, outputs].

    The point's last row is the score at the problem's centre. `targets` are numbers, or the indices of classes.
    """

    def __init__(self, problem: Problem, targets: Floats, kind: int, n_outputs: int = 1) -> None:
        self.problem, self.kind, self.n_outputs = problem, kind, n_outputs
        (n_rows, n_columns), self._lanes = problem.X.shape, -(-n_outputs // 8) * 8 if kind == SOFTMAX else 1
        fitted = np.empty((0 if kind == SQUARED else n_rows + 8, self._lanes))
        self._rows = _Rows(np.ascontiguousarray(targets), problem.weights, fitted)
        self._width = padded(n_columns + 1)
        self._point = aligned(self._width + TILE, self._lanes, np.float64, np.zeros)
        self._point[n_columns, n_outputs:] = -1e300  # classes that only fill a vector are impossible
        self._centre = np.zeros(self._width)
        self._centre[:n_columns] = problem.centre
        self.ones: Any = np.ndarray((n_rows, 1), np.float64, np.ones(1), strides=(0, 0))
        entries = problem.entries_per_row * (2.5 if problem.is_sparse else 1)
        self.cycles_per_row = 10 + entries if self._lanes == 1 else 40 + (entries + 16) * self._lanes / 4

    @property
    def curvature(self) -> Floats:
        """Each row's second derivative at the latest point, if there is one output."""
        return self.problem.weights if self.kind == SQUARED else self._rows.fitted[:-8, 0]

    @property
    def probabilities(self) -> Floats2:
        """Of a softmax, at the latest point."""
        return self._rows.fitted[:-8, : self.n_outputs]

    def origin(self) -> Floats2:
        """The best point without coefficients."""
        point = np.zeros((len(self.problem.centre) + 1, self.n_outputs))
        if self.kind == SQUARED:
            point[-1] = self.problem.mean_of(self._rows.targets[:, None])
        elif self.problem.has_intercept:
            logs = np.log(self._shares)
            point[-1] = logs - logs.mean() if self.kind == SOFTMAX else logs[1] - logs[0]
        return point

    def rough_diagonal(self) -> Floats:
        """The Hessian's diagonal at the origin, flat, and positive even for constant columns."""
        doubt = np.ones(1) if self.kind == SQUARED else (self._shares * (1 - self._shares))[: self.n_outputs]
        squares = np.append(np.where(self.problem.spread > 0, self.problem.spread, 1.0) ** 2, 1.0)
        return (squares[:, None] * (doubt * self.problem.weights.sum())).ravel()

    @cached_property
    def _shares(self) -> Floats:
        totals = sums_by(self._rows.targets.astype(np.intp), self.problem.weights, max(2, self.n_outputs))
        return np.clip(totals / totals.sum(), 1e-15, 1 - 1e-15)

    def __call__(self, point: Floats2) -> tuple[float, Floats2]:
        problem, size = self.problem, self._point.size
        self._point[: len(point), : self.n_outputs] = point
        if problem.is_sparse:  # centring would fill the matrix, so it moves the intercept instead
            self._point[len(point) - 1, : self.n_outputs] -= problem.centre @ point[:-1]
        sums = sum_over_rows(self._add, len(problem.weights), self.cycles_per_row, size + 1, problem.n_threads)
        gradient = np.ascontiguousarray(sums[:size].reshape(-1, self._lanes)[: len(point), : self.n_outputs])
        if not problem.has_intercept:
            gradient[-1] = 0
        elif problem.is_sparse:
            gradient[:-1] -= problem.centre[:, None] * gradient[-1]
        return float(sums[size]), gradient

    def _add(self, start: int, stop: int, sums: Floats) -> None:
        X, shared = self.problem.X, (self._rows, self.kind, start, stop, self._point, np.zeros((BLOCK, self._lanes)))
        if self.problem.is_sparse:
            sums[self._point.size] += _pass_sparse(Compressed.of(X), X.shape[1], *shared, sums)
        else:
            block = new_block(self._width, 16 if self._width > 256 and self.kind != SOFTMAX else BLOCK)  # in the cache
            sums[self._point.size] += _pass_dense(X, self.ones, self._centre, block, *shared, sums)


@inline
def _log1p(x: Floats8) -> Floats8:
    """For x in [0, 1], as 2 atanh(x / (2 + x)), good to 13 digits."""
    s = x / (x + 2.0)
    square, series = s * s, splat(0.0, 8)
    for term in (25, 23, 21, 19, 17, 15, 13, 11, 9, 7, 5, 3, 1):
        series = multiply_add(series, square, 2 / term)
    return series * s


@subroutine
def _lose_one(rows: _Rows, kind: int, first: int, count: int, scores: Floats2) -> float:
    """Return the loss of a block, and turn its scores into the loss's derivatives."""
    loss = zeros = splat(0.0, 8)
    for at in range(0, count, 8):
        score = load(scores, at, 8)
        target, weight = load_part(rows.targets, first + at, 8), load_part(rows.weights, first + at, 8)
        if kind == SQUARED:
            slope = (score - target) * weight
            loss = multiply_add(slope * 0.5, score - target, loss)
        else:
            sign = target * -2.0 + 1.0
            small = exp(higher(magnitude(score) * -1.0, splat(-200.0, 8)))
            large = splat(1.0, 8) / (small + 1.0)
            slope = where(score * sign > 0.0, large, small * large) * sign * weight
            loss = multiply_add(_log1p(small) + higher(score * sign, zeros), weight, loss)
            store(rows.fitted, first + at, small * large * large * weight)
        store(scores, at, slope)
    return total(loss)


@subroutine
def _lose_many(rows: _Rows, first: int, count: int, scores: Floats2) -> float:
    """The same for a softmax. Each stage has its own loop, so that successive rows overlap in the processor."""
    lanes, loss = scores.shape[1], 0.0
    for row in range(count):
        tops = load(scores, row * lanes, 8)
        for at in range(row * lanes + 8, (row + 1) * lanes, 8):
            tops = higher(tops, load(scores, at, 8))
        top = greatest(tops)
        loss += rows.weights[first + row] * (top - scores[row, unsigned(rows.targets[first + row])])
        for at in range(row * lanes, (row + 1) * lanes, 8):
            store(scores, at, higher(load(scores, at, 8) - top, splat(-200.0, 8)))
    for at in range(0, count * lanes, 8):
        store(scores, at, exp(load(scores, at, 8)))
    for row in range(count):
        sums, weight = splat(0.0, 8), rows.weights[first + row]
        for at in range(row * lanes, (row + 1) * lanes, 8):
            sums = sums + load(scores, at, 8)
        whole = total(sums)
        for at in range(row * lanes, (row + 1) * lanes, 8):
            shares = load(scores, at, 8) * (1 / whole)
            store(rows.fitted, first * lanes + at, shares)
            store(scores, at, shares * weight)
        scores[row, unsigned(rows.targets[first + row])] -= weight
        loss += weight * math.log(whole)
    return loss


@kernel
def _pass_dense(
    X: Matrix,
    ones: Matrix,
    centre: ConstFloats,
    block: Floats2,
    rows: _Rows,
    kind: int,
    start: int,
    stop: int,
    point: Floats2,
    scores: Floats2,
    gradient: Floats,
) -> float:
    """Add the gradient of rows start:stop, which is laid out like the point, and return their loss."""
    size, width, lanes, loss = X.shape[1] + 1, block.shape[1], point.shape[1], 0.0
    flat_point, flat_scores = point.reshape(-1), scores.reshape(-1)
    for first in range(start, stop, len(block) - 1):
        count = min(len(block) - 1, stop - first)
        pack(X, ones, centre, first, count, block)
        if kind == SOFTMAX:
            for at in range(0, BLOCK * lanes, 8):
                store(scores, at, splat(0.0, 8))
            for i in range(0, count, TILE):
                for j in range(0, lanes, 8):
                    add_tile(flat_scores, block, width, 1, point, size, i, j)
            loss += _lose_many(rows, first, count, scores)
            for i in range(0, size, TILE):
                for j in range(0, lanes, 8):
                    add_tile(gradient, block, 1, width, scores, count, i, j)
        else:
            for row in range(len(block) - 1):
                flat_scores[row] = dot_row(block, row, flat_point, size) if row < count else 0.0
            loss += _lose_one(rows, kind, first, count, scores)
            for at in range(0, size, 8):
                store(gradient, at, load(gradient, at, 8) + _weigh_rows(block, at, flat_scores, count))
    return loss


@inline
def _weigh_rows(block: Floats2, column: int, slopes: Floats, count: int) -> Floats8:
    """slopes @ block[:, column : column + 8]. The slopes after `count` are zero, up to a multiple of four."""
    a = b = c = d = splat(0.0, 8)
    width = block.shape[1]
    for row in range(0, count, 4):
        at = row * width + column
        a = multiply_add(load(block, at, 8), splat(slopes[unsigned(row)], 8), a)
        b = multiply_add(load(block, at + width, 8), splat(slopes[unsigned(row + 1)], 8), b)
        c = multiply_add(load(block, at + 2 * width, 8), splat(slopes[unsigned(row + 2)], 8), c)
        d = multiply_add(load(block, at + 3 * width, 8), splat(slopes[unsigned(row + 3)], 8), d)
    return (a + b) + (c + d)


@kernel
def _pass_sparse(
    X: Compressed,
    n_columns: int,
    rows: _Rows,
    kind: int,
    start: int,
    stop: int,
    point: Floats2,
    scores: Floats2,
    gradient: Floats,
) -> float:
    """The same for CSR rows, which are not centred."""
    values, columns, lanes, loss = X.values, X.indices, point.shape[1], 0.0
    flat_point, flat_scores = point.reshape(-1), scores.reshape(-1)
    for first in range(start, stop, BLOCK):
        count, bounds = min(BLOCK, stop - first), X.starts[first:]
        if kind == SOFTMAX:
            for row in range(count):
                for lane in range(0, lanes, 8):
                    sums = load(point, n_columns * lanes + lane, 8)
                    for entry in range(bounds[row], bounds[row + 1]):
                        cells = load(point, columns[unsigned(entry)] * lanes + lane, 8)
                        sums = multiply_add(cells, splat(values[unsigned(entry)], 8), sums)
                    store(scores, row * lanes + lane, sums)
            loss += _lose_many(rows, first, count, scores)
            for row in range(count):
                for lane in range(0, lanes, 8):
                    slopes, at = load(scores, row * lanes + lane, 8), n_columns * lanes + lane
                    store(gradient, at, load(gradient, at, 8) + slopes)
                    for entry in range(bounds[row], bounds[row + 1]):
                        at = columns[unsigned(entry)] * lanes + lane
                        store(gradient, at, slopes * values[unsigned(entry)] + load(gradient, at, 8))
        else:
            for row in range(count):
                flat_scores[row] = flat_point[n_columns] + dot_line(X, first + row, flat_point)
            loss += _lose_one(rows, kind, first, count, scores)
            for row in range(count):
                gradient[n_columns] += flat_scores[row]
                add_line(X, first + row, flat_scores[row], gradient)
    return loss
