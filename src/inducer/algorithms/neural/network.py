"""A layered network as plain arrays."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from inducer._jit import Floats, Int32s, Ints, Singles
from inducer._records import record
from inducer.algorithms.soundness import are_counts, are_finite

IDENTITY, RELU, LOGISTIC, TANH, SILU = range(5)
ACTIVATIONS = {
    "identity": IDENTITY,
    "relu": RELU,
    "logistic": LOGISTIC,
    "sigmoid": LOGISTIC,
    "tanh": TANH,
    "silu": SILU,
}
SQUARED, BINARY, SOFTMAX = range(3)


@record
class NetworkInputs(NamedTuple):
    """How the standardised columns z of a design become a network's inputs.

    The columns in `passed` come first, as they are: they are the sparse ones. Then input i is
    u / sqrt(1 + bend[i] * u ** 2), where u = (z[source[i]] - centre[i]) * factor[i]. That is a straight line if `bend`
    is 0, and otherwise levels off at 1 / sqrt(bend). The first sources are each of the other columns, in order.
    """

    passed: Int32s
    source: Int32s
    centre: Floats
    factor: Floats
    bend: Floats

    @property
    def width(self) -> int:
        return len(self.passed) + len(self.source)

    def suit(self, n_columns: int, is_sparse: bool) -> bool:
        if not (are_counts(self.passed, None, np.int32) and are_counts(self.source, None, np.int32)):
            return False
        if not all(are_finite(curve, self.source.shape) for curve in (self.centre, self.factor, self.bend)):
            return False
        dense = np.unique(self.source)
        whole = np.array_equal(self.passed, np.setdiff1d(np.arange(n_columns), dense)) and (dense < n_columns).all()
        in_order = np.array_equal(self.source[: len(dense)], dense)
        return bool(whole and in_order and (is_sparse or not len(self.passed)) and (self.bend >= 0).all())


@record
class LayeredNetwork(NamedTuple):
    """`weights` holds each layer in turn as [inputs + 1, units], with the biases in the last row."""

    sizes: Ints  # the inputs, each hidden layer and the outputs
    weights: Singles
    activation: int  # of the hidden units
    loss: int  # and so what the outputs mean: numbers, the log odds of the second class, or a score for each class

    def layers(self) -> list[NDArray[Any]]:
        """Views of the weights."""
        ends = np.cumsum((self.sizes[:-1] + 1) * self.sizes[1:])
        return [part.reshape(-1, n) for part, n in zip(np.split(self.weights, ends[:-1]), self.sizes[1:], strict=True)]

    def is_sound(self) -> bool:
        if not (are_counts(self.sizes, None) and are_finite(self.weights, (None,), np.float32) and len(self.sizes) > 1):
            return False
        sizes = self.sizes.tolist()
        return (
            min(sizes) > 0
            and count_weights(sizes) == len(self.weights)
            and type(self.activation) is type(self.loss) is int
            and self.activation in ACTIVATIONS.values()
        )


def count_weights(sizes: list[int]) -> int:
    return sum((n_in + 1) * n_out for n_in, n_out in pairwise(sizes))


class Padding:
    """The kernels' layout of the weights. Rows fill whole cache lines, with a vector to spare for the constant 1."""

    def __init__(self, sizes: Ints) -> None:
        self._sizes, self.strides = sizes.tolist(), (sizes + 8 + 15) // 16 * 16
        self.starts = np.concatenate([[0], np.cumsum((sizes[:-1] + 8) // 8 * 8 * self.strides[1:])])
        self.used = np.zeros(self.starts[-1], bool)
        for layer in self.layers(self.used):
            layer[:] = True

    def layers(self, padded: NDArray[Any]) -> list[NDArray[Any]]:
        shapes = zip(pairwise(self.starts), self.strides[1:], pairwise(self._sizes), strict=True)
        return [padded[a:b].reshape(-1, stride)[: n_in + 1, :n_out] for (a, b), stride, (n_in, n_out) in shapes]


def random_network(sizes: list[int], activation: int, loss: int, random: np.random.Generator) -> LayeredNetwork:
    """Small random weights, uniform within Glorot's bound, which keeps the signal's size from layer to layer."""
    uniform = random.random(count_weights(sizes), np.float32) * 2 - 1
    network = LayeredNetwork(np.array(sizes, np.int64), uniform, activation, loss)
    for layer in network.layers():
        layer *= np.float32(np.sqrt(6 / (sum(layer.shape) - 1)))
    if activation == LOGISTIC:  # its slope is at most a quarter, so a deep network's signal would fade
        for layer in network.layers()[:-1]:
            layer *= 4
    return network
