"""A network's answers, in float64 so that a row's answer does not depend on the rows beside it."""

import numpy as np

from inducer._jit import (
    ConstFloats,
    ConstFloats2,
    ConstInts,
    Floats,
    Floats2,
    Matrix,
    aligned,
    inline,
    kernel,
    subroutine,
    unsigned,
)
from inducer._simd import Floats8, higher, load, lower, multiply_add, root, splat, store, where
from inducer._threads import parallel_map, thread_count
from inducer.algorithms.compressed import Compressed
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
from inducer.algorithms.neural.products import multiply_floats, multiply_row
from inducer.algorithms.softmax import softmax_row

_BLOCK_ROWS = 48
_WORK_PER_TASK = 4_000_000  # weights times rows
_LIMIT = 1e30
_NO_SUMS = np.empty((0, 0))
# `shape` holds these, then four numbers for each layer, then the inputs' sources.
_ACTIVATION, _LOSS, _N_LAYERS, _STRIDE, _LAYERS = range(5)


class Predictor:
    """`network.weights` are float64. `fill` stands in for a gap in each of the dense inputs' columns."""

    def __init__(self, network: LayeredNetwork, inputs: NetworkInputs, fill: Floats) -> None:
        sizes, n_passed = network.sizes.copy(), len(inputs.passed)
        sizes[0] -= n_passed
        padding, self._passed = Padding(sizes), network.layers()[0][:n_passed]
        stride = self._stride = int(padding.strides.max())
        # Each argument of a kernel adds to the time for one row, so the model goes in two arrays.
        layers = np.column_stack([sizes[:-1], sizes[1:], 4 * stride + padding.starts[:-1], padding.strides[1:]])
        head = [network.activation, network.loss, len(layers), stride]
        self._shape = np.concatenate([head, layers.ravel(), inputs.source])
        self._numbers = aligned(1, 4 * stride + len(padding.used), np.float64, np.zeros)[0]
        curves, weights = np.split(self._numbers, [4 * stride])
        curves.reshape(4, -1)[:, : sizes[0]] = fill, inputs.centre, inputs.factor, inputs.bend
        weights[padding.used] = network.weights[self._passed.size :]
        self._n_outputs = 2 if network.loss == BINARY else int(sizes[-1])
        self._step = _BLOCK_ROWS * (1 + _WORK_PER_TASK // (_BLOCK_ROWS * len(self._numbers)))

    def __call__(self, dense: Matrix, sparse: Compressed | None, n_jobs: int | None) -> Floats2:
        """[rows, outputs]: probabilities or numbers."""
        n_rows = len(dense)
        out = np.empty((n_rows, self._n_outputs))
        if n_rows <= _BLOCK_ROWS:
            sums = _NO_SUMS if sparse is None else self._passed_sums(sparse, 0, n_rows)
            _answer(dense, sums, self._shape, self._numbers, np.zeros(2 * n_rows * self._stride), out)
            return out

        def answer(start: int, _: int) -> None:
            rows = slice(start, min(start + self._step, n_rows))
            sums = _NO_SUMS if sparse is None else self._passed_sums(sparse, start, rows.stop - start)
            scratch = aligned(1, 2 * _BLOCK_ROWS * self._stride, np.float64, np.zeros)[0]
            _answer(dense[rows], sums, self._shape, self._numbers, scratch, out[rows])

        parallel_map(answer, range(0, n_rows, self._step), thread_count(n_jobs))
        return out

    def _passed_sums(self, sparse: Compressed, first: int, count: int) -> Floats2:
        sums = np.zeros((count, self._passed.shape[1]))
        _add_passed(sparse, first, self._passed, sums)
        return sums


@kernel
def _add_passed(rows: Compressed, first: int, weights: ConstFloats2, sums: Floats2) -> None:
    """sums += rows[first : first + len(sums)] @ weights"""
    for row in range(len(sums)):
        line = sums[row]
        for entry in range(rows.starts[first + row], rows.starts[first + row + 1]):
            value, factors = rows.values[entry], weights[rows.indices[entry]]
            for unit in range(len(line)):
                line[unit] += value * factors[unit]


@kernel
def _answer(X: Matrix, sums: Floats2, shape: ConstInts, numbers: ConstFloats, scratch: Floats, out: Floats2) -> None:
    """Fill out[rows, outputs]. sums[rows, units] is the passed inputs' share of the first layer, or empty."""
    activation, n_layers, stride = shape[_ACTIVATION], shape[_N_LAYERS], shape[_STRIDE]
    for first in range(0, len(X), _BLOCK_ROWS):
        count, below, above = min(_BLOCK_ROWS, len(X) - first), 0, len(scratch) // 2
        _inputs(X, first, count, shape[_LAYERS + 4 * n_layers :], numbers, scratch, stride)
        for layer in range(n_layers):
            about = shape[_LAYERS + 4 * layer :]
            n_in, n_out, matrix = about[0], about[1], (about[2], about[3])
            begun = layer == 0 and len(sums) > 0
            for row in range(count):
                scratch[unsigned(below + row * stride + n_in)] = 1.0
                for at in range(n_out if begun else 0):
                    scratch[unsigned(above + row * stride + at)] = sums[unsigned(first + row), unsigned(at)]
            size = count, n_out, n_in + 1
            if count == 1:
                multiply_row(scratch, above, scratch, below, numbers, matrix, size, begun)
            else:
                multiply_floats(scratch, (above, stride), scratch, (below, stride, 1), numbers, matrix, size, begun)
            for line in range(above, above + count * stride if layer < n_layers - 1 else 0, stride):
                for at in range(line, line + n_out, 8):
                    store(scratch, at, _respond(activation, load(scratch, at, 8)))
            below, above = above, below
        for row in range(count):
            _outputs(shape[_LOSS], scratch[below + row * stride :], out[first + row])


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
            x = where(x == x, x, load(curves, at, 8))
            u = (x - load(curves, stride + at, 8)) * load(curves, 2 * stride + at, 8)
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
    if loss == SQUARED:
        for at in range(len(out)):
            out[at] = scores[at]
    else:
        softmax_row(scores[: 1 if loss == BINARY else len(out)], out)
