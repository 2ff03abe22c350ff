"""Sending rows down trees.

A block of rows takes each step together. No row's step waits for another's, so their cache misses overlap, and rows
that reach a leaf drop out of the list without a branch.
"""

from collections.abc import Callable

import numpy as np

from inducer._jit import (
    Bytes2,
    ConstFloats2,
    ConstInt32s,
    ConstInts2,
    Floats2,
    Int32s,
    Matrix,
    Uint64s,
    inline,
    kernel,
    unsigned,
)
from inducer._simd import where
from inducer._threads import parallel_map
from inducer.algorithms.tree import nodes as format_
from inducer.algorithms.tree.nodes import ConstNodes, Trees

_BLOCK_CELLS = 1 << 15  # fits the second-level cache beside a small tree
_SHARED_WALKS = 1 << 13
_NO_BITS = np.empty((0, 0), np.uint8)
_LOW, _HIGH = np.uint64(0xFFFFFFFF), np.uint64(32)


def leaves(trees: Trees, X: Matrix, n_threads: int) -> Int32s:
    """[rows, trees]: the node, counted within its tree, at which each row ends."""
    found = np.empty((len(X), trees.n_trees), np.int32)

    def find(block: ConstFloats2, rows: slice, walks: Uint64s) -> None:
        _find_leaves(trees.nodes, trees.routes, trees.starts, block, walks, found[rows].reshape(-1))

    _by_blocks(find, trees, X, n_threads)
    return found


def sum_values(trees: Trees, X: Matrix, n_threads: int, skipped: Bytes2 = _NO_BITS) -> Floats2:
    """[rows, outputs]: the sum of the trees' answers, added in the order of the trees.

    `skipped[tree]` has a bit, lowest first, for each row that the tree is not to answer.
    """
    sums = np.zeros((len(X), trees.values.shape[1]))

    def add(block: ConstFloats2, rows: slice, walks: Uint64s) -> None:
        model = trees.nodes, trees.routes, trees.starts, trees.values, trees.n_pure
        _add_values(*model, block, skipped, rows.start, walks, sums[rows])

    _by_blocks(add, trees, X, n_threads)
    return sums


def _by_blocks(task: Callable[[ConstFloats2, slice, Uint64s], None], trees: Trees, X: Matrix, n_threads: int) -> None:
    n_rows, n_columns = X.shape
    if n_rows * trees.n_trees < _SHARED_WALKS:
        task(np.ascontiguousarray(X), slice(0, n_rows), np.empty(2 * n_rows, np.uint64))
        return
    # Each block loads every tree anew, so large trees want large blocks.
    cells = min(max(_BLOCK_CELLS, 8 * len(trees.nodes) // trees.n_trees), 32 * _BLOCK_CELLS)
    n_blocks = -(-n_rows * n_columns // (cells * n_threads)) * n_threads
    size = -(-n_rows // n_blocks)

    def run(first: int, _: int) -> None:
        rows = slice(first, first + size)
        task(np.ascontiguousarray(X[rows]), rows, np.empty(2 * size, np.uint64))

    parallel_map(run, range(0, n_rows, size), n_threads)


@inline
def listed_child(routes: ConstInt32s, start: int, value: float) -> int:
    """Which child a level takes at the LISTED node whose route begins at `start`, or STOP."""
    if np.isnan(value):
        return routes[start + format_.MISSING_CHILD]
    count, level = routes[start + format_.N_LISTED], int(value)
    at, span = start + format_.HEADER, np.int64(count)
    while span > 1:
        half = span >> 1
        at, span = where(routes[unsigned(at + half)] <= level, at + half, at), span - half
    return routes[at + count] if count and routes[at] == level else routes[start + format_.ABSENT_CHILD]


@inline
def next_node(nodes: ConstNodes, routes: ConstInt32s, at: int, X: ConstFloats2, row: int) -> int:
    """The child that a row takes from node `at`. Where its walk ends, minus the row of values that answers it."""
    node = nodes[unsigned(at)]
    test, cut = node["test"], node["cut"]
    value = X[unsigned(row), unsigned(test >> format_.COLUMN_SHIFT)]
    if test & format_.LISTED:
        branch = listed_child(routes, int(cut), value)
        return -at if branch == format_.STOP else node["child"] + branch
    level = np.float64(value + 2.0**52).view(np.int64) & 63  # the low bits of this sum are the whole number
    right = where(test & format_.MASK != 0, (np.float64(cut).view(np.int64) >> level) & 1, np.int64(value > cut))
    return node["child"] + where(np.isnan(value), (test // format_.MISSING_RIGHT) & 1, right)


@inline
def walk(
    nodes: ConstNodes, routes: ConstInt32s, X: ConstFloats2, plain: bool, walks: Uint64s, ends: Uint64s, count: int
) -> None:
    """Follow walks[:count], each row << 32 | node, and set ends[row] to the node at which it ends.

    `plain` promises that no value is missing and that every test is a threshold.
    """
    while count:
        going = 0
        if plain:
            for step in walks[:count]:
                row, node = step >> _HIGH, nodes[step & _LOW]
                child = node["child"] + (X[row, unsigned(node["test"] >> format_.COLUMN_SHIFT)] > node["cut"])
                ends[row], walks[unsigned(going)] = step, (step & ~_LOW) | np.uint32(child)
                going += child > 0
        else:
            for step in walks[:count]:
                child = next_node(nodes, routes, np.int64(step & _LOW), X, np.int64(step >> _HIGH))
                ends[step >> _HIGH], walks[unsigned(going)] = step, (step & ~_LOW) | np.uint32(child)
                going += child > 0
        count = going


@inline
def _is_complete(X: ConstFloats2) -> bool:
    any_missing = False
    for row in range(len(X)):
        for column in range(X.shape[1]):
            any_missing |= np.isnan(X[row, column])
    return not any_missing


@inline
def _only_thresholds(nodes: ConstNodes, n_rows: int) -> bool:
    """For a few rows it is not worth finding out."""
    if n_rows * 64 < len(nodes):
        return False
    kinds = 0
    for at in range(len(nodes)):
        kinds |= nodes[at]["test"]
    return kinds & format_.KIND == 0


@kernel
def _find_leaves(
    all_nodes: ConstNodes, routes: ConstInt32s, starts: ConstInts2, X: ConstFloats2, walks: Uint64s, found: Int32s
) -> None:
    n_rows, n_trees, complete = len(X), len(starts) - 1, _is_complete(X)
    ends = walks[n_rows:]
    for tree in range(n_trees):
        nodes = all_nodes[starts[tree, 0] : starts[tree + 1, 0]]
        for row in range(n_rows):
            walks[row] = np.uint64(row) << _HIGH
        walk(nodes, routes[starts[tree, 2] :], X, complete and _only_thresholds(nodes, n_rows), walks, ends, n_rows)
        for row in range(n_rows):
            found[row * n_trees + tree] = ends[row] & _LOW


@kernel
def _add_values(
    all_nodes: ConstNodes,
    routes: ConstInt32s,
    starts: ConstInts2,
    all_values: ConstFloats2,
    n_pure: int,
    X: ConstFloats2,
    skipped: Bytes2,
    first_row: int,
    walks: Uint64s,
    sums: Floats2,
) -> None:
    n_rows, complete = len(X), _is_complete(X)
    ends = walks[n_rows:]
    for tree in range(len(starts) - 1):
        nodes, values = all_nodes[starts[tree, 0] : starts[tree + 1, 0]], all_values[starts[tree, 1] :]
        count = 0
        if len(skipped):
            for row in range(n_rows):
                walks[unsigned(count)], ends[row], bit = np.uint64(row) << _HIGH, _LOW, first_row + row
                count += 1 - (skipped[tree, bit >> 3] >> (bit & 7) & 1)
        else:
            for count in range(1, n_rows + 1):
                walks[count - 1] = np.uint64(count - 1) << _HIGH
        walk(nodes, routes[starts[tree, 2] :], X, complete and _only_thresholds(nodes, n_rows), walks, ends, count)
        for row in range(n_rows):
            end = ends[row] & _LOW
            if end == _LOW:
                continue
            child = nodes[end]["child"]
            answer = where(child > 0, np.int64(end), -child)  # a walk that stops early answers with that node's values
            if answer < n_pure:
                sums[row, unsigned(answer)] += 1
            elif values.shape[1] == 1:
                sums[row, 0] += values[unsigned(answer), 0]
            else:
                for output in range(values.shape[1]):
                    sums[row, output] += values[unsigned(answer - n_pure), output]
