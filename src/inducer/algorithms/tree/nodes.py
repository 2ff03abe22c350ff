"""The one format of grown trees, whatever grew them.

A node's children are contiguous from `child`. A leaf has `child <= 0`, and its answer is row `-child` of the tree's
values. `test` packs the column, the kind of test and the flags below; `cut` depends on the kind:

- NUMBER: a threshold. Values above it take the second child.
- MASK: the bits of a 64-bit set of the levels that take the second child. Bit 62 is clear and bit 63 set.
- LISTED: where the node's route starts in the tree's routes: HEADER numbers, then the sorted levels that the node
  saw, then the child that each takes. A route to STOP answers with the node's own values.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from inducer._jit import Floats, Floats2, Int32s, Ints2, array, inline
from inducer._records import record
from inducer.algorithms.casts import sums_by

NODE = np.dtype([("cut", "<f8"), ("child", "<i4"), ("test", "<u4")], align=True)
Nodes = Annotated[NDArray[Any], array(NODE)]
ConstNodes = Annotated[NDArray[Any], array(NODE, readonly=True)]

NUMBER, MASK, LISTED = 0, 1, 2
KIND = 3
SAW_MISSING = 4  # training rows with a missing value reached this node
MISSING_RIGHT = 8  # a missing value takes the second child
COLUMN_SHIFT = 4

MASK_LEVELS = 61  # the unseen level takes one more bit
N_CHILDREN, MISSING_CHILD, ABSENT_CHILD, N_LISTED, HEADER = range(5)
STOP = -1
_BATCH_NODES = 1 << 15


@record
class Trees(NamedTuple):
    """One tree or many. Indices inside a tree count from that tree's row of `starts`.

    A single tree has a row of values for every node. An ensemble has them for leaves only, and a leaf whose row is
    below `n_pure` has none: it is certain of the class with that number.
    """

    nodes: Nodes
    weights: Floats  # training weight that reached each node
    gains: Floats  # weighted impurity that each node's split removed
    values: Floats2  # [rows, outputs]: class shares, or one number
    routes: Int32s
    starts: Ints2  # [trees + 1, 3]: each tree's first node, row of values and route
    n_pure: int

    @property
    def n_trees(self) -> int:
        return len(self.starts) - 1

    def copy(self) -> "Trees":
        per_node = self.nodes.copy(), self.weights.copy(), self.gains.copy()
        return Trees(*per_node, self.values.copy(), self.routes.copy(), self.starts.copy(), self.n_pure)

    def part(self, first: int, last: int) -> "Trees":
        """A view of trees first to last - 1."""
        starts = self.starts[first : last + 1]
        nodes, values, routes = map(slice, starts[0], starts[-1])
        per_node = self.nodes[nodes], self.weights[nodes], self.gains[nodes]
        return Trees(*per_node, self.values[values], self.routes[routes], starts - starts[0], self.n_pure)

    def each(self) -> Iterator["Trees"]:
        """A view of each tree."""
        return (self.part(index, index + 1) for index in range(self.n_trees))

    def batches(self) -> Iterator["Trees"]:
        """Views of whole trees: enough to make NumPy's calls worth while, and few enough to stay in cache."""
        firsts = np.flatnonzero(np.diff(self.starts[:-1, 0] // _BATCH_NODES, prepend=-1)).tolist()
        return (self.part(*span) for span in pairwise([*firsts, self.n_trees]))

    def by_node(self, by_tree: NDArray[Any]) -> NDArray[Any]:
        """Each tree's item, for each of its nodes."""
        return np.repeat(by_tree, np.diff(self.starts[:, 0]))

    def joined(self) -> "Trees":
        """As if they were one tree with many roots: every index counts from the start of its array."""
        nodes, listed = _as_bytes(self.nodes).copy().view(NODE), np.flatnonzero(is_listed(self.nodes))
        child, (first_node, first_value, first_route) = nodes["child"], self.starts[:-1].T.astype(np.int32)
        child += np.where(child > 0, self.by_node(first_node), -self.by_node(first_value) * (-child >= self.n_pure))
        nodes["cut"][listed] += self.by_node(first_route)[listed]
        return single_tree(nodes, self.weights, self.gains, self.values, self.routes, self.n_pure)


class TreeStore:
    """Collects trees into one record. The first tells how much room all need, so a forest is not held twice."""

    def __init__(self, n_outputs: int, n_pure: int = 0, n_expected: int = 1) -> None:
        per_node = np.empty(0, NODE), np.empty(0), np.empty(0)
        self._arrays: list[NDArray[Any]] = [*per_node, np.empty((0, n_outputs)), np.empty(0, np.int32)]
        self._starts = [[0, 0, 0]]
        self._n_pure, self._n_expected = n_pure, n_expected

    def __len__(self) -> int:
        return len(self._starts) - 1

    def append(self, trees: Trees) -> None:
        sizes = self._sizes()
        self._starts += (trees.starts[1:] + self._starts[-1]).tolist()
        added: list[NDArray[Any]] = [trees.nodes, trees.weights, trees.gains, trees.values, trees.routes]
        for field, (items, size) in enumerate(zip(added, sizes, strict=True)):
            stored, end = self._arrays[field], size + len(items)
            if end > len(stored):  # room that is never written takes no memory
                room = int(1.3 * end * max(1, self._n_expected / len(self)))
                self._arrays[field] = np.empty((room, *stored.shape[1:]), stored.dtype)
                _as_bytes(self._arrays[field][:size])[:] = _as_bytes(stored[:size])
            _as_bytes(self._arrays[field][size:end])[:] = _as_bytes(items)

    def finish(self) -> Trees:
        for items, size in zip(self._arrays, self._sizes(), strict=True):
            items.resize((size, *items.shape[1:]), refcheck=False)
        nodes, weights, gains, values, routes = self._arrays
        return Trees(nodes, weights, gains, values, routes, np.array(self._starts, np.int64), self._n_pure)

    def _sizes(self) -> list[int]:
        n_nodes, n_values, n_routes = self._starts[-1]
        return [n_nodes, n_nodes, n_nodes, n_values, n_routes]


def _as_bytes(items: NDArray[Any]) -> NDArray[np.uint8]:
    """NumPy copies records field by field, several times as slowly as their bytes."""
    return items.reshape(-1).view(np.uint8)


def single_tree(
    nodes: Nodes, weights: Floats, gains: Floats, values: Floats2, routes: Int32s, n_pure: int = 0
) -> Trees:
    starts = np.array([[0, 0, 0], [len(nodes), len(values), len(routes)]], np.int64)
    return Trees(nodes, weights, gains, values, routes, starts, n_pure)


@inline
def mask_cut(levels: int) -> float:
    """The cut of a MASK node that sends this set of levels to the second child."""
    return np.int64(levels & ((1 << 62) - 1) | -(1 << 63)).view(np.float64)


@inline
def pack_test(column: int, kind: int, missing_right: bool, saw_missing: bool) -> int:
    return column << COLUMN_SHIFT | kind | missing_right * MISSING_RIGHT | saw_missing * SAW_MISSING


def is_listed(nodes: Nodes) -> NDArray[np.bool_]:
    return (nodes["test"] & KIND) == LISTED


def child_counts(tree: Trees) -> NDArray[np.int64]:
    """The number of children of each node of one tree."""
    counts = 2 * (tree.nodes["child"] > 0).astype(np.int64)
    listed = is_listed(tree.nodes)
    counts[listed] = tree.routes[tree.nodes["cut"][listed].astype(np.int64) + N_CHILDREN]
    return counts


def column_gains(trees: Trees, n_columns: int) -> Floats:
    """The impurity removed by the splits on each column."""
    return sums_by(trees.nodes["test"] >> COLUMN_SHIFT, trees.gains, n_columns)
