"""The arrays that the training kernels work on."""

from typing import Any, NamedTuple

import numpy as np

from inducer._jit import (
    ConstFloats2,
    ConstInt32s,
    ConstInts,
    ConstSingles,
    ConstSingles2,
    Floats,
    Floats2,
    Int32s,
    Ints,
    Singles2,
    aligned,
    bundle,
)
from inducer.algorithms.compressed import NO_LINES, Compressed
from inducer.algorithms.crew import new_board
from inducer.algorithms.neural.network import LayeredNetwork, NetworkInputs, Padding

# The rows of `state`, each laid out by `Padding`. Every part of a batch has a gradient of its own.
WEIGHTS, AVERAGE, VELOCITY, SQUARES, PENALISED, GRADIENT = range(6)
MASK_OFFSETS = 4096
_MOST_BLOCK_ROWS = 132
_WORK_PER_PART = 150_000  # weights times rows: some microseconds, which repay a hand-over


class Examples(NamedTuple):
    """Rows to learn from. Their dense columns are those that `NetworkInputs.source` names, in order."""

    dense: Any  # standardised float32; or, which spares a copy of the table, a float64 C array in other `units`
    sparse: Compressed | None  # the passed columns
    targets: Singles2  # [rows, outputs] of numbers, or [rows, 1] of class indices
    weights: Floats
    units: tuple[Floats, Floats] | None = None  # each dense column's centre and scale
    snap: float = 0.0  # a power of two, or 1.5 times one: adding it to the dense cells rounds them


@bundle
class Rule(NamedTuple):
    """The constants of a step."""

    momentum: float = 0.0  # Adam's beta_1
    nesterov: bool = False
    beta_2: float = 0.0
    epsilon: float = 0.0
    alpha: float = 0.0  # the penalty is alpha / 2 * |W| ** 2 for each batch
    decay: float = 0.0  # each step also shrinks the weights by this times the rate
    averaging: float = 0.0  # the share of the running average that each step replaces


@bundle
class Workspace(NamedTuple):
    dense: ConstSingles2  # without columns if `raw` has them
    raw: ConstFloats2
    raw_units: ConstFloats2  # centre and factor, padded
    snap: float
    values: ConstSingles  # these three are CSR arrays
    columns: ConstInt32s
    row_starts: ConstInt32s
    targets: ConstSingles2
    row_weights: ConstSingles  # with mean 1
    order: Int32s  # batches are runs of these rows
    source: ConstInt32s  # of each input, among the dense columns
    curves: Singles2  # centre, factor and bend, padded
    n_passed: int
    sizes: ConstInts  # without the passed inputs
    starts: ConstInts  # of each layer's weights, after those of the passed inputs
    strides: ConstInts
    places: ConstInts  # of each layer in `units` and `slopes`
    block_rows: int
    activation: int
    loss: int
    state: Singles2
    units: Singles2  # [parts, :]: a block's values on the way forward, and its errors on the way back
    slopes: Singles2
    turned: Singles2  # room to transpose one layer's weights
    masks: ConstSingles  # dropout's factors, from which each row takes a run at random; or empty
    losses: Floats2  # [parts, a cache line]
    job: Floats  # what the leader tells the helpers
    board: Ints


def new_workspace(
    network: LayeredNetwork,
    padding: Padding,
    inputs: NetworkInputs,
    examples: Examples,
    batch_size: int,
    dropout: float,
    seed: int,
) -> Workspace:
    n_passed, sizes = len(inputs.passed), network.sizes.copy()
    starts, strides, sparse = padding.starts.copy(), padding.strides.copy(), examples.sparse or NO_LINES
    sizes[0], strides[0], starts[0] = sizes[0] - n_passed, strides[0] - n_passed // 16 * 16, n_passed * strides[1]
    n_parts = _count_parts(batch_size, int(starts[-1] - starts[0]), int(starts[0]))
    block_rows = min(-(-batch_size // n_parts), _MOST_BLOCK_ROWS)
    places = np.concatenate([[0], np.cumsum(strides * block_rows)])
    return Workspace(
        *_dense_rows(examples),
        examples.snap,
        sparse.values.astype(np.float32),
        sparse.indices,
        sparse.starts,
        examples.targets,
        np.divide(examples.weights, examples.weights.mean(), out=np.empty(len(examples.weights), np.float32)),
        np.arange(len(examples.weights), dtype=np.int32),
        *_curves(inputs, strides[0]),
        n_passed,
        sizes,
        starts,
        strides,
        places,
        block_rows,
        network.activation,
        network.loss,
        _state(network, padding, n_parts),
        aligned(n_parts, places[-1], np.float32, np.zeros),
        aligned(n_parts, places[-1], np.float32, np.zeros),
        aligned(n_parts, max(strides[1:-1] * strides[2:], default=0), np.float32),
        _masks(dropout, int(strides.max()), seed),
        aligned(n_parts, 8, np.float64, np.zeros),
        np.zeros(8),
        new_board(),
    )


def _dense_rows(examples: Examples) -> tuple[Singles2, Floats2, Floats2]:
    if examples.units is None:
        return examples.dense, np.empty((0, 0)), np.empty((0, 0))
    (centre, scale), units = examples.units, np.zeros((2, examples.dense.shape[1] + 8))
    units[0, :-8], units[1, :-8] = centre, 1 / scale
    return np.empty((0, 0), np.float32), examples.dense, units


def _count_parts(batch_size: int, n_dense_weights: int, n_sparse_weights: int) -> int:
    """Threads share a batch by parts. Their number must not depend on the threads, since it orders the sums."""
    if batch_size < 32 or (batch_size * n_dense_weights < 2 * _WORK_PER_PART and n_sparse_weights < 100_000):
        return 1
    return 2 if batch_size < 1024 or n_sparse_weights else 4


def _curves(inputs: NetworkInputs, stride: int) -> tuple[Any, Singles2]:
    curves = aligned(3, stride, np.float32, np.zeros)
    curves[:, : len(inputs.source)] = inputs.centre, inputs.factor, inputs.bend
    return np.unique(inputs.source, return_inverse=True)[1].astype(np.int32), curves


def _state(network: LayeredNetwork, padding: Padding, n_parts: int) -> Singles2:
    state = aligned(GRADIENT + n_parts, len(padding.used), np.float32, np.zeros)
    state[WEIGHTS][padding.used] = network.weights
    state[AVERAGE] = state[WEIGHTS]
    for layer in padding.layers(state[PENALISED]):
        layer[:-1] = 1
    return state


def _masks(dropout: float, widest: int, seed: int) -> Any:
    if not dropout:
        return np.empty(0, np.float32)
    kept = np.random.default_rng(seed).permutation(MASK_OFFSETS) < max(1, round((1 - dropout) * MASK_OFFSETS))
    return np.resize(kept / kept.mean(), MASK_OFFSETS + widest).astype(np.float32)
