"""Sending a row down a C4.5 tree: where a tested value is missing, it takes every branch in part."""

import numpy as np

from inducer._jit import ConstFloats, ConstFloats2, ConstInt32s, Floats, Floats2, Ints, Matrix, inline, kernel
from inducer._threads import parallel_map
from inducer.algorithms.casts import signed
from inducer.algorithms.tree import nodes as format_
from inducer.algorithms.tree.nodes import ConstNodes, Trees
from inducer.algorithms.tree.predict import sum_values
from inducer.algorithms.tree.walk import listed_child

MISSING = format_.STOP - 1
_NODES_PER_CALL = 1 << 24  # a row that lacks every value visits every node


def blended_values(tree: Trees, X: Matrix, n_threads: int) -> Floats2:
    """[rows, classes]: the answers of the leaves that each row reaches, weighted by the part of it that does."""
    outputs, gaps = sum_values(tree, X, n_threads), np.isnan(X)
    if not np.count_nonzero(gaps):  # quicker than any() for one row
        return outputs
    rows, size = np.flatnonzero(gaps.any(axis=1)), len(tree.nodes)
    step = min(1 + _NODES_PER_CALL // size, 4096)

    def blend(first: int, _: int) -> None:
        room = np.empty(size, np.int64), np.empty(size)
        _blend(tree.nodes, tree.weights, tree.routes, tree.values, X, rows[first : first + step], *room, outputs)

    parallel_map(blend, range(0, len(rows), step), n_threads)
    return outputs


@kernel
def _blend(
    nodes: ConstNodes,
    weights: ConstFloats,
    routes: ConstInt32s,
    values: ConstFloats2,
    X: Matrix,
    rows: Ints,
    ends: Ints,
    parts: Floats,
    outputs: Floats2,
) -> None:
    for row in rows:
        for label in range(values.shape[1]):
            outputs[row, label] = 0
        for i in range(spread_row(nodes, weights, routes, X, row, 0, False, ends, parts)):
            for label in range(values.shape[1]):
                outputs[row, label] += parts[i] * values[ends[i], label]


@inline
def spread_row(
    nodes: ConstNodes,
    weights: ConstFloats,
    routes: ConstInt32s,
    X: Matrix,
    row: int,
    top: int,
    to_leaves: bool,
    ends: Ints,
    parts: Floats,
) -> int:
    """List the nodes under `top` at which the row ends and the part of it at each, and return their number.

    A level without a branch stops at its test, unless the row must go on `to_leaves` as if it were missing.
    """
    ends[0], parts[0], count, i = top, 1.0, 1, 0
    while i < count:
        at = ends[i]
        first = nodes[at]["child"]
        branch = branch_of(nodes, routes, at, X, row) if first > 0 else format_.STOP
        if branch >= 0:
            ends[i] = first + branch
        elif first <= 0 or (branch == format_.STOP and not to_leaves):
            i += 1
        else:
            part = parts[i] / weights[at]
            ends[i], parts[i] = first, part * weights[first]
            for child in range(first + 1, first + count_children(nodes, routes, at)):
                ends[count], parts[count] = child, part * weights[child]
                count += 1
    return count


@inline
def branch_of(nodes: ConstNodes, routes: ConstInt32s, at: int, X: Matrix, row: int) -> int:
    """The child that a row takes at an inner node: MISSING for a gap, STOP for a level that has none."""
    node = nodes[at]
    value = X[row, node["test"] >> format_.COLUMN_SHIFT]
    if np.isnan(value):
        return MISSING
    if node["test"] & format_.LISTED:
        return signed(listed_child(routes, int(node["cut"]), value))
    return signed(value > node["cut"])


@inline
def count_children(nodes: ConstNodes, routes: ConstInt32s, at: int) -> int:
    node = nodes[at]
    return signed(routes[int(node["cut"]) + format_.N_CHILDREN]) if node["test"] & format_.LISTED else 2
