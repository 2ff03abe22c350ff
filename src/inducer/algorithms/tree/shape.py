"""Walks over all the nodes of one tree. A child always comes after its parent, so none needs a stack."""

import numpy as np
from numpy.typing import NDArray

from inducer._jit import Floats, Floats2, Ints, kernel
from inducer.algorithms.tree.nodes import HEADER, N_LISTED, Trees, child_counts, is_listed, single_tree


def ranges(starts: NDArray[np.integer], lengths: NDArray[np.integer]) -> Ints:
    """range(start, start + length) for each pair, end to end."""
    return np.repeat(starts - (np.cumsum(lengths) - lengths), lengths) + np.arange(lengths.sum())


def take_trees(trees: Trees, chosen: Ints) -> Trees:
    sizes = np.diff(trees.starts, axis=0)[chosen]
    nodes, values, routes = map(ranges, trees.starts[chosen].T, sizes.T)
    starts = np.cumsum(np.pad(sizes, [(1, 0), (0, 0)]), axis=0)
    per_node = trees.nodes[nodes], trees.weights[nodes], trees.gains[nodes]
    return Trees(*per_node, trees.values[values], trees.routes[routes], starts, trees.n_pure)


def parents(tree: Trees) -> Ints:
    """Each node's parent; a root is its own."""
    counts, found = child_counts(tree), np.arange(len(tree.nodes), dtype=np.int64)
    found[ranges(tree.nodes["child"], counts)] = np.repeat(np.arange(len(counts)), counts)
    return found


def ancestors_among(tree: Trees, marked: NDArray[np.bool_]) -> Ints:
    """For each node, how many of the nodes above it are marked."""
    above = parents(tree)
    counts = marked[above].astype(np.int64)
    is_root = above == np.arange(len(above))  # pruning may have cut some nodes loose
    counts[is_root] = above[is_root] = 0
    while above.any():  # each round doubles the reach
        counts, above = counts + counts[above], above[above]
    return counts


def depths(tree: Trees) -> Ints:
    return ancestors_among(tree, np.ones(len(tree.nodes), bool))


def subtree_sums(tree: Trees, amounts: Floats2) -> Floats2:
    """amounts[nodes, k], summed over each node and all below it."""
    sums = np.array(amounts, np.float64, order="C")
    _add_to_parents(parents(tree), sums)
    return sums


@kernel
def _add_to_parents(above: Ints, sums: Floats2) -> None:
    for node in range(len(above) - 1, 0, -1):
        for k in range(sums.shape[1]):
            sums[above[node], k] += sums[node, k]


def collapse(tree: Trees, ends: NDArray[np.bool_]) -> Trees:
    """A single tree in which the nodes marked in `ends` are leaves."""
    return keep_nodes(tree, ancestors_among(tree, ends) == 0, ends)


def keep_nodes(tree: Trees, kept: NDArray[np.bool_], ends: NDArray[np.bool_]) -> Trees:
    """The `kept` nodes, numbered afresh. They must be a whole tree once the `ends` are leaves."""
    nodes, gains = tree.nodes[kept], tree.gains[kept]
    leaves = np.flatnonzero(ends[kept] | (nodes["child"] <= 0))
    nodes[leaves], gains[leaves] = (np.inf, 0, 0), 0
    nodes["child"] = (np.cumsum(kept) - 1)[nodes["child"]]
    nodes["child"][leaves] = -leaves
    listed = is_listed(nodes)
    starts = nodes["cut"][listed].astype(np.int64)
    lengths = HEADER + 2 * tree.routes[starts + N_LISTED]
    nodes["cut"][listed] = np.cumsum(lengths) - lengths
    return single_tree(nodes, tree.weights[kept], gains, tree.values[kept], tree.routes[ranges(starts, lengths)])


def with_inner_values(tree: Trees) -> Trees:
    """A forest's tree as a single tree: each inner node gets the weighted mean of its leaves."""
    nodes, leaves = tree.nodes.copy(), np.flatnonzero(tree.nodes["child"] <= 0)
    answers = np.concatenate([np.eye(tree.n_pure, tree.values.shape[1]), tree.values])[-nodes["child"][leaves]]
    amounts = np.zeros((len(nodes), answers.shape[1]))
    amounts[leaves] = answers * tree.weights[leaves, None]
    values: Floats = subtree_sums(tree, amounts) / tree.weights[:, None]
    values[leaves], nodes["child"][leaves] = answers, -leaves
    return single_tree(nodes, tree.weights, tree.gains, values, tree.routes)
