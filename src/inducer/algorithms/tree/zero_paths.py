"""Sending sparse rows down trees by their few values, in place of the many tests that they answer with zero.

From each root, and from each child that a zero would not take, a row of zeros follows one path to a leaf. A real row
leaves such a path at the first test that one of its values answers the other way. So only the tests on its own
columns need be looked at, and it can then jump from each such exit to the next.
"""

from typing import NamedTuple

import numpy as np

from inducer._jit import ConstFloats, ConstInt32s, ConstInts2, Floats, Int32s, Ints, bundle, inline, kernel, unsigned
from inducer._simd import where
from inducer.algorithms.tree.nodes import COLUMN_SHIFT, KIND, ConstNodes, Trees
from inducer.algorithms.tree.sparse import AnyMatrix

_NODE_BITS = (1 << 32) - 1


@bundle
class ZeroPaths(NamedTuple):
    """Nodes are counted through all the trees. A path is known by its first node."""

    leaves: Int32s  # by path
    starts: Ints  # by column: where its tests begin among the next three, and two more
    cuts: Floats
    nodes: Int32s
    paths: Int32s


def paths_worth_taking(trees: Trees, X: AnyMatrix) -> ZeroPaths | None:
    """None unless the rows would meet fewer tests this way than by walking, counting the work of finding the paths."""
    n_nodes, (n_rows, n_columns) = len(trees.nodes), X.shape
    if n_nodes > n_rows * (n_columns + 8 * trees.n_trees) or n_nodes >= 2**31 or (trees.nodes["test"] & KIND).any():
        return None
    leaves, nodes, paths, owners = np.empty((4, n_nodes), np.int32)
    found = ZeroPaths(leaves, np.zeros(n_columns + 2, np.int64), np.empty(n_nodes), nodes, paths)
    steps_of_zeros = _trace(trees.nodes, trees.starts, found, owners)
    n_met = np.diff(found.starts)[X.indices].sum()
    return found if n_met < n_rows * (2 * steps_of_zeros + n_columns / 8) else None


@kernel
def _trace(nodes: ConstNodes, starts: ConstInts2, found: ZeroPaths, owners: Int32s) -> int:
    """Fill `found`, and `owners` with each node's path. Return the length of all the roots' paths."""
    length = 0
    for at in range(len(nodes)):
        owners[at] = found.leaves[at] = at
    for tree in range(len(starts) - 1):
        root = starts[tree, 0]
        for at in range(root, starts[tree + 1, 0]):  # A parent comes before its children.
            node = nodes[at]
            if node["child"] > 0:
                following = root + node["child"] + (node["cut"] < 0)
                owners[following], found.leaves[owners[at]] = owners[at], following
                found.starts[(node["test"] >> COLUMN_SHIFT) + 2] += 1
                length += owners[at] == root
    for column in range(2, len(found.starts)):
        found.starts[column] += found.starts[column - 1]
    for at in range(len(nodes)):
        if nodes[at]["child"] > 0:
            after = (nodes[at]["test"] >> COLUMN_SHIFT) + 1  # Its entry moves from the column's start to its end.
            place = found.starts[after]
            found.cuts[place], found.nodes[place], found.paths[place] = nodes[at]["cut"], at, owners[at]
            found.starts[after] += 1
    return length


@inline
def mark_exits(paths: ZeroPaths, values: ConstFloats, columns: ConstInt32s, stamp: int, exits: Ints) -> None:
    """exits[path] becomes stamp << 32 | the node at which this row leaves it. A lower stamp outdates earlier marks."""
    for entry in range(len(values)):
        value, column = values[entry], unsigned(columns[entry])
        for test in range(paths.starts[column], paths.starts[column + unsigned(1)]):
            cut, path = paths.cuts[unsigned(test)], unsigned(paths.paths[unsigned(test)])
            mark = where((value > cut) != (cut < 0), stamp << 32 | paths.nodes[unsigned(test)], 0)
            exits[path] = min(exits[path], mark)


@inline
def end_of(nodes: ConstNodes, root: int, paths: ZeroPaths, stamp: int, exits: Ints) -> int:
    """The leaf, counted within its tree, of the row whose exits were marked last."""
    path = root
    while exits[unsigned(path)] >> 32 == stamp:
        node = nodes[unsigned(exits[unsigned(path)] & _NODE_BITS)]
        path = root + node["child"] + (node["cut"] >= 0)
    return paths.leaves[unsigned(path)] - root
