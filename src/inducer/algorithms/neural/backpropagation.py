"""The loss of a block of rows and its gradient, in float32.

Each layer's values are followed by a constant 1, so one matrix product also adds the biases or finds their gradient.
"""

import math

import numpy as np

from inducer._jit import Singles, inline, subroutine, unsigned
from inducer._simd import (
    Singles8,
    convert,
    greatest,
    higher,
    load,
    load_part,
    lower,
    multiply_add,
    prefetch,
    root,
    splat,
    store,
    total,
    where,
)
from inducer.algorithms.chance import draw
from inducer.algorithms.exponential import exp_single
from inducer.algorithms.neural.columns import LIMIT
from inducer.algorithms.neural.network import BINARY, IDENTITY, LOGISTIC, RELU, SOFTMAX, TANH
from inducer.algorithms.neural.products import multiply_singles, transpose
from inducer.algorithms.neural.workspace import MASK_OFFSETS, Workspace

_ZERO, _ONE, _NEVER = np.float32(0), np.float32(1), np.float32(-np.inf)
_ROWS_AHEAD = 8


@subroutine
def forward(work: Workspace, part: int, weights: Singles, first: int, count: int, seed: int) -> float:
    """The weighted loss of rows order[first : first + count]. A seed of -1 switches dropout off.

    Leaves each layer's values in units[part], but in the last the loss's derivatives.
    """
    units, last = work.units[part], len(work.sizes) - 1
    _gather(work, units, first, count)
    for layer in range(last):
        below, above = (work.places[layer], work.strides[layer], 1), (work.places[layer + 1], work.strides[layer + 1])
        shape = count, work.sizes[layer + 1], work.sizes[layer] + 1
        multiply_singles(units, above, units, below, weights, (work.starts[layer], above[1]), shape, False)
        if layer == 0 and work.n_passed:
            _sparse_product(work, units, weights, first, count, True)
        if layer + 1 < last:
            _activate(work, units, work.slopes[part], layer + 1, count, seed)
    return _score(work, units, first, count)


@subroutine
def backward(
    work: Workspace, part: int, weights: Singles, gradient: Singles, first: int, count: int, add: bool
) -> None:
    """After `forward`: gradient[l] = values[l].T @ errors[l + 1]; errors[l] = errors[l + 1] @ W[l].T * slopes[l]."""
    units, slopes, turned = work.units[part], work.slopes[part], work.turned[part]
    if work.n_passed:
        for at in range(0 if add else work.starts[0]):
            gradient[unsigned(at)] = 0
    for layer in range(len(work.sizes) - 2, -1, -1):
        n_in, n_out, start, strides = work.sizes[layer], work.sizes[layer + 1], work.starts[layer], work.strides
        below, above = (work.places[layer], strides[layer]), (work.places[layer + 1], strides[layer + 1])
        values, errors = (below[0], 1, below[1]), (above[0], above[1], 1)
        multiply_singles(gradient, (start, above[1]), units, values, units, above, (n_in + 1, n_out, count), add)
        if layer:
            transpose(turned, below[1], weights, start, above[1], n_in, n_out)
            multiply_singles(units, below, units, errors, turned, (0, below[1]), (count, n_in, n_out), False)
            for at in range(below[0], below[0] + count * below[1], 16):
                store(units, at, load(units, at, 16) * load(slopes, at, 16))
    if work.n_passed:
        _sparse_product(work, units, gradient, first, count, False)


@subroutine
def _sparse_product(work: Workspace, units: Singles, flat: Singles, first: int, count: int, onward: bool) -> None:
    """Add the passed inputs' share to the first layer's sums if `onward`, or else to its gradient."""
    width = work.sizes[1]
    target, source = (units, flat) if onward else (flat, units)
    for row in range(count):
        example, line = unsigned(work.order[first + row]), work.places[1] + row * work.strides[1]
        for entry in range(work.row_starts[example], work.row_starts[example + unsigned(1)]):
            value, cell = work.values[unsigned(entry)], work.columns[unsigned(entry)] * work.strides[1]
            to, start = (line, cell) if onward else (cell, line)
            for at in range(0, width, 8):
                sums = multiply_add(load(source, start + at, 8), splat(value, 8), load(target, to + at, 8))
                store(target, to + at, sums)


@subroutine
def _gather(work: Workspace, units: Singles, first: int, count: int) -> None:
    """The first layer's values, as `NetworkInputs` defines them."""
    curves, width, stride = work.curves, work.sizes[0], work.strides[0]
    n_columns, snap = work.dense.shape[1] + work.raw.shape[1], np.float32(work.snap)
    for row in range(count):
        _prefetch_row(work, work.order[unsigned(min(first + row + _ROWS_AHEAD, len(work.order) - 1))])
        _copy_row(work, work.order[unsigned(first + row)], units, row * stride)
    for line in range(0, count * stride, stride):
        for at in range(n_columns, width):
            units[unsigned(line + at)] = units[unsigned(line + work.source[at])]
    for line in range(0, count * stride, stride):
        for at in range(0, width, 16):
            cells = load(units, line + at, 16) + snap - snap
            u = (cells - load(curves, at, 16)) * load(curves, stride + at, 16)
            store(units, line + at, u / root(multiply_add(u * load(curves, 2 * stride + at, 16), u, 1.0)))
        units[unsigned(line + width)] = 1


@inline
def _prefetch_row(work: Workspace, example: int) -> None:
    for at in range(0, work.dense.shape[1] + 15 if work.dense.shape[1] else 0, 16):
        prefetch(work.dense, example * work.dense.shape[1] + at)
    for at in range(0, work.raw.shape[1] + 7 if work.raw.shape[1] else 0, 8):
        prefetch(work.raw, example * work.raw.shape[1] + at)
    prefetch(work.targets, example * work.targets.shape[1])
    prefetch(work.row_weights, example)


@inline
def _copy_row(work: Workspace, example: int, units: Singles, line: int) -> None:
    """An example's standardised dense columns, to units[line:]."""
    width = work.dense.shape[1]
    for at in range(0, width - 7, 8):
        store(units, line + at, load(work.dense, example * width + at, 8))
    for at in range(width & -8, width):
        units[unsigned(line + at)] = work.dense[unsigned(example), unsigned(at)]
    for at in range(0, work.raw.shape[1], 8):
        cells = load_part(work.raw, example * work.raw.shape[1] + at, 8) - load(work.raw_units[0], at, 8)
        cells = lower(higher(cells * load(work.raw_units[1], at, 8), splat(-LIMIT, 8)), splat(LIMIT, 8))
        store(units, line + at, convert(cells, np.float32))


@inline
def _respond(activation: int, x: Singles8) -> tuple[Singles8, Singles8]:
    """A unit's value and slope."""
    zeros, ones = splat(_ZERO, 8), splat(_ONE, 8)
    if activation == RELU:
        return higher(zeros, x), where(x > zeros, ones, zeros)
    if activation == IDENTITY:
        return x, ones
    # Held above exp(-30), since smaller values lead to subnormal numbers, which are slow.
    steep = higher(x * (2.0 if activation == TANH else 1.0), splat(np.float32(-30), 8))
    share = ones / (exp_single(steep * -1.0) + 1.0)
    slope = share * (ones - share)
    if activation == LOGISTIC:
        return share, slope
    if activation == TANH:
        return share * 2.0 - 1.0, slope * 4.0
    return x * share, multiply_add(x, slope, share)


@subroutine
def _activate(work: Workspace, units: Singles, slopes: Singles, layer: int, count: int, seed: int) -> None:
    width, masks, activation = work.sizes[layer], work.masks, work.activation
    dropping = seed >= 0 and len(masks) > 0
    for row in range(count):
        line = work.places[layer] + row * work.strides[layer]
        offset = draw(seed, line) & (MASK_OFFSETS - 1) if dropping else 0
        for at in range(0, width, 8):
            value, slope = _respond(activation, load(units, line + at, 8))
            if dropping:
                value, slope = value * load(masks, offset + at, 8), slope * load(masks, offset + at, 8)
            store(units, line + at, value)
            store(slopes, line + at, slope)
        store(units, line + width, splat(_ONE, 8))
        store(slopes, line + width, splat(_ZERO, 8))  # so that the padding learns nothing


@subroutine
def _score(work: Workspace, units: Singles, first: int, count: int) -> float:
    """Replace each row's outputs by its weight times (prediction - target), and return the weighted loss."""
    last, loss = len(work.sizes) - 1, 0.0
    for row in range(count):
        example, line = unsigned(work.order[unsigned(first + row)]), work.places[last] + row * work.strides[last]
        weight, target = work.row_weights[example], work.targets[example, 0]
        if work.loss == SOFTMAX:
            loss += weight * _softmax(units, line, work.sizes[last], int(target), weight)
        elif work.loss == BINARY:
            sign = _ONE - target - target
            against = sign * units[unsigned(line)]
            odds = math.exp(-min(abs(against), np.float32(30)))
            loss += weight * (where(against < 0, _ZERO, against) + math.log(_ONE + odds))
            units[unsigned(line)] = weight * sign * where(against < 0, odds, _ONE) / (_ONE + odds)
        else:
            for at in range(work.sizes[last]):
                error = units[unsigned(line + at)] - work.targets[example, unsigned(at)]
                loss += 0.5 * weight * error * error
                units[unsigned(line + at)] = weight * error
    return loss


@inline
def _softmax(units: Singles, line: int, width: int, label: int, weight: float) -> float:
    store(units, line + width, splat(_NEVER, 8))
    tops, sums, own = splat(_NEVER, 8), splat(_ZERO, 8), units[unsigned(line + label)]
    for at in range(line, line + width, 8):
        tops = higher(tops, load(units, at, 8))
    top = greatest(tops)
    for at in range(line, line + width, 8):
        powers = exp_single(higher(load(units, at, 8) - top, splat(np.float32(-30), 8)))
        store(units, at, powers)
        sums = sums + powers
    for at in range(line, line + width, 8):
        store(units, at, load(units, at, 8) * (weight / total(sums)))
    store(units, line + width, splat(_ZERO, 8))
    units[unsigned(line + label)] -= weight
    return math.log(total(sums)) + (top - own)
