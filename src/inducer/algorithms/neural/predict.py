"""A network's answers, in float64 so that a row's answer does not depend on the rows beside it."""

import math
from typing import Any

import numpy as np

from inducer._jit import ConstFloats, ConstInts, Floats, Floats2, Matrix, aligned, inline, kernel, subroutine, unsigned
from inducer._simd import Floats8, higher, load, lower, multiply_add, root, splat, store, where
from inducer._threads import parallel_map, thread_count
from inducer.algorithms.exponential import exp
from inducer.algorithms.neural.network import (
    BINARY,
    IDENTITY,
    LOGISTIC,
    RELU,
    SQUARED,
    TANH,
    LayeredNetwork,
    NetworkInputs,
    Padding,
)
from inducer.algorithms.neural.products import multiply_floats

_BLOCK_ROWS = 48
_WORK_PER_TASK = 4_000_000  # weights times rows
_LIMIT = 1e30


class Predictor:
    """`network.weights` are float64. `fill` stands in for a gap in each of the dense inputs' columns."""

    def __init__(self, network: LayeredNetwork, inputs: NetworkInputs, fill: Floats) -> None:
        sizes, n_passed = network.sizes.copy(), len(inputs.passed)
        sizes[0] -= n_passed
        padding, self._passed = Padding(sizes), network.layers()[0][:n_passed]
        self._stride, self._n_outputs = int(padding.strides.max()), 2 if network.loss == BINARY else int(sizes[-1])
        # Each argument of a kernel adds to the time for one row, so the model goes in two arrays.
        layers = np.column_stack([sizes[:-1], sizes[1:], 4 * self._stride + padding.starts[:-1], padding.strides[1:]])
        self._shape = np.concatenate([[network.activation, network.loss, len(layers)], layers.ravel(), inputs.source])
        self._numbers = aligned(1, 4 * self._stride + len(padding.used), np.float64, np.zeros)[0]
        self._numbers[: 4 * self._stride].reshape(4, -1)[:, : sizes[0]] = (
            fill,
            inputs.centre,
            inputs.factor,
            inputs.bend,
        )
        self._numbers[4 * self._stride :][padding.used] = network.weights[self._passed.size :]
        self._step, self._nothing = (
            _BLOCK_ROWS * (1 + _WORK_PER_TASK // (_BLOCK_ROWS * len(self._numbers))),
            np.empty((0, 0)),
        )

    def __call__(self, dense: Matrix, sparse: Any, n_jobs: int | None) -> Floats2:
        """[rows, outputs]: probabilities or numbers."""
        out = np.empty((len(dense), self._n_outputs))
        if sparse is None and len(dense) <= _BLOCK_ROWS:
            _answer(dense, self._nothing, self._shape, self._numbers, np.zeros(2 * len(dense) * self._stride), out)
            return out

        def answer(start: int, _: int) -> None:
            rows, scratch = (
                slice(start, start + self._step),
                aligned(1, 2 * _BLOCK_ROWS * self._stride, np.float64, np.zeros),
            )
            sums = self._nothing if sparse is None else sparse[rows] @ self._passed
            _answer(dense[rows], sums, self._shape, self._numbers, scratch[0], out[rows])

        parallel_map(answer, range(0, len(dense), self._step), thread_count(n_jobs))
        return out


@kernel
def _answer(X: Matrix, sums: Floats2, shape: ConstInts, numbers: ConstFloats, scratch: Floats, out: Floats2) -> None:
    """Fill out[rows, outputs]. sums[rows, units] is the passed inputs' share of the first layer, or empty."""
    activation, loss, n_layers, half = shape[0], shape[1], shape[2], len(scratch) // 2
    stride = shape[5] // 4
    for first in range(0, len(X), _BLOCK_ROWS):
        count, below, above = min(_BLOCK_ROWS, len(X) - first), 0, half
        _inputs(X, first, count, shape[3 + 4 * n_layers :], numbers, scratch, stride)
        for layer in range(n_layers):
            n_in, n_out, matrix = (
                shape[3 + 4 * layer],
                shape[4 + 4 * layer],
                (shape[5 + 4 * layer], shape[6 + 4 * layer]),
            )
            begun = layer == 0 and len(sums) > 0
            for row in range(count):
                scratch[unsigned(below + row * stride + n_in)] = 1.0
                for at in range(n_out if begun else 0):
                    scratch[unsigned(above + row * stride + at)] = sums[unsigned(first + row), unsigned(at)]
            multiply_floats(
                scratch, (above, stride), scratch, (below, stride, 1), numbers, matrix, (count, n_out, n_in + 1), begun
            )
            for line in range(above, above + count * stride if layer < n_layers - 1 else 0, stride):
                for at in range(line, line + n_out, 8):
                    store(scratch, at, _respond(activation, load(scratch, at, 8)))
            below, above = above, below
        for row in range(count):
            _outputs(loss, scratch[below + row * stride :], out[first + row])


@subroutine
def _inputs(
    X: Matrix, first: int, count: int, source: ConstInts, curves: ConstFloats, values: Floats, stride: int
) -> None:
    for row in range(count):
        for at in range(len(source)):
            values[unsigned(row * stride + at)] = X[unsigned(first + row), unsigned(source[at])]
    for line in range(0, count * stride, stride):
        for at in range(0, len(source), 8):
            x = load(values, line + at, 8)
            u = (where(x == x, x, load(curves, at, 8)) - load(curves, stride + at, 8)) * load(
                curves, 2 * stride + at, 8
            )
            u = lower(higher(u, splat(-_LIMIT, 8)), splat(_LIMIT, 8))
            store(values, line + at, u / root(multiply_add(u * load(curves, 3 * stride + at, 8), u, 1.0)))


@inline
def _respond(activation: int, x: Floats8) -> Floats8:
    if activation == RELU:
        return higher(x, splat(0.0, 8))
    if activation == IDENTITY:
        return x
    share = splat(1.0, 8) / (exp(x * (-2.0 if activation == TANH else -1.0)) + 1.0)
    return share if activation == LOGISTIC else share * 2.0 - 1.0 if activation == TANH else x * share


@inline
def _outputs(loss: int, scores: Floats, out: Floats) -> None:
    if loss == BINARY:
        scores[0], scores[1] = 0.0, scores[0]
    top, total = -math.inf, 0.0
    for at in range(len(out)):
        out[at], top = scores[at], max(top, scores[at])
    if loss != SQUARED:
        for at in range(len(out)):
            out[at] = math.exp(out[at] - top)
            total += out[at]
        for at in range(len(out)):
            out[at] /= total
