"""Numbers as states, and classifying with a network over them."""

import math

from inducer._jit import ConstFloats, ConstInts, Floats2, Ints, Matrix, inline, kernel, unsigned
from inducer.algorithms.bayesnet.net import UNSEEN, Codes, Families


@kernel
def encode(X: Matrix, n_levels: ConstInts, cut_starts: ConstInts, cuts: ConstFloats, codes: Codes) -> None:
    """Set codes[columns, rows] to each level, or the number of cuts below each number. An unseen level is UNSEEN."""
    for column in range(X.shape[1]):
        levels, first, last = n_levels[column], cut_starts[column], cut_starts[column + 1]
        for row in range(len(X)):
            value, state = X[row, column], 0
            for cut in range(first, last):
                state += value > cuts[unsigned(cut)]
            if levels:
                codes[column, row] = int(value) if 0 <= value < levels else UNSEEN
            else:
                codes[column, row] = UNSEEN if math.isnan(value) else state


@inline
def _entry(net: Families, codes: Codes, variable: int, row: int) -> int:
    """Where a row leads in the variable's table for the first class, or -1 if it lacks a parent."""
    entry = net.table_starts[variable]
    for member in range(net.member_starts[variable] + 1, net.member_starts[variable + 1]):
        state = codes[unsigned(net.members[member]), row]
        if state < 0:
            return -1
        entry += net.strides[member] * state
    return entry


@kernel
def classify(net: Families, codes: Codes, shares: Floats2, hard: Ints) -> int:
    """Set shares[rows, classes]. The class is the last variable, and the first parent of every other.

    Rows that have a variable but lack one of its parents need inference. They are listed in `hard`, and counted.
    """
    target, classes, n_hard = len(codes) - 1, range(shares.shape[1]), 0
    for row in range(len(shares)):
        highest, total, is_hard = -math.inf, 0.0, False
        for label in classes:
            shares[row, label] = net.logs[net.table_starts[target] + label]
        for variable in range(target):
            if codes[variable, row] >= 0:
                entry, stride = _entry(net, codes, variable, row), net.strides[net.member_starts[variable]]
                is_hard |= entry < 0
                for label in range(shares.shape[1] if entry >= 0 else 0):
                    shares[row, label] += net.logs[unsigned(entry + label * stride)]
        for label in classes:
            highest = max(highest, shares[row, label])
        for label in classes:
            shares[row, label] = math.exp(shares[row, label] - highest)
            total += shares[row, label]
        for label in classes:
            shares[row, label] /= total
        hard[n_hard] = row
        n_hard += is_hard
    return n_hard
