"""Trees as the two-way tests that ONNX and SQL have."""

from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from inducer._jit import Floats2, Ints
from inducer.algorithms.tree import nodes as format_
from inducer.algorithms.tree.nodes import Trees, child_counts
from inducer.export.features import GAP_SLOT
from inducer.export.values import Value, constant, is_gap, join, look_up, total, where

Columns = Callable[[int], Value]


class Fork(NamedTuple):
    """A row goes to `yes` if its cell is among the slots or, without any, is at most the cut.

    A way on is a later fork's number, or ~line for a line of the tree's answers.
    """

    column: int
    yes: int
    no: int
    slots: tuple[int, ...] = ()
    cut: float = 0.0
    gap_is_yes: bool = False


class ForkedTree(NamedTuple):
    """The root is the first fork. Its answers are added to the outputs from `first_output` on."""

    forks: list[Fork]
    answers: Floats2
    first_output: int


def tree_sum(trees: Trees, columns: Columns, n_levels: Ints, n_outputs: int) -> Value:
    """`sum_values`: trees that answer with fewer numbers than there are outputs take turns."""
    used: dict[int, int] = defaultdict(lambda: len(used))
    forked = [
        ForkedTree(_forks(tree, n_levels, used), _answers(tree), turn % n_outputs * (tree.values.shape[1] == 1))
        for turn, tree in enumerate(trees.each())
    ]
    return Value("trees", n_outputs, (join(map(columns, used)),), forked)


def blended_tree(tree: Trees, columns: Columns, n_levels: Ints) -> Value:
    """`blended_values`: at a gap, the children's answers in proportion to their training weights."""
    counts = child_counts(tree).tolist()
    below: dict[int, Value] = {}
    for node in np.flatnonzero(counts)[::-1].tolist():
        _, first, test = tree.nodes[node].item()
        children, column = np.arange(first, first + counts[node]), test >> format_.COLUMN_SHIFT
        ways, parts = np.append(children, node), _parts(tree, node, children, columns(column), n_levels[column])
        inner = [at for at, child in enumerate(children.tolist()) if child in below]
        ends = np.setdiff1d(np.arange(parts.width), inner)
        answers = [parts[at] * below.pop(first + at) for at in inner]
        below[node] = total([*answers, parts[ends] @ tree.values[ways[ends]]] if len(ends) else answers)
    return below.get(0, constant(tree.values[0]))


def _parts(tree: Trees, node: int, children: Ints, cell: Value, n_levels: int) -> Value:
    """How much of a row goes to each child and then, of a category, how much stops here."""
    at_gap, cut = tree.weights[children] / tree.weights[node], float(tree.nodes["cut"][node])
    if not n_levels:
        return where(is_gap(cell), at_gap, where(cell > cut, [0, 1], [1, 0]))
    table = np.zeros((n_levels + 2, len(children) + 1))
    table[np.arange(len(table)), _listed_branches(tree, int(cut), n_levels)] = 1  # STOP is the last
    table[GAP_SLOT] = [*at_gap, 0]
    return look_up(table, cell)


def _answers(tree: Trees) -> Floats2:
    return np.concatenate([np.eye(tree.n_pure, tree.values.shape[1]), tree.values])


def _forks(tree: Trees, n_levels: Ints, used: dict[int, int]) -> list[Fork]:
    """A test of many ways becomes a chain. `used` numbers the columns as they turn up."""
    nodes, forks = tree.nodes.tolist(), []
    ways = [~-child for _, child, _ in nodes]  # right for the leaves; for now, forks are numbered from the last
    for node in np.flatnonzero(tree.nodes["child"] > 0)[::-1].tolist():
        cut, first, test = nodes[node]
        column = test >> format_.COLUMN_SHIFT
        if test & format_.KIND == format_.NUMBER:
            forks.append(Fork(used[column], ways[first], ways[first + 1], (), cut, not test & format_.MISSING_RIGHT))
            ways[node] = len(forks) - 1
            continue
        groups = _slot_groups(tree, node, n_levels[column])
        way, *others = (~node if branch == format_.STOP else ways[first + branch] for branch in groups)
        for yes, slots in zip(others, list(groups.values())[1:], strict=True):
            forks.append(Fork(used[column], yes, way, slots))
            way = len(forks) - 1
        ways[node] = way
    if ways[0] != len(forks) - 1 or not forks:  # a tree without a test still needs a root
        forks.append(Fork(used[0], ways[0], ways[0]))
    last = len(forks) - 1
    return [
        Fork(column, yes if yes < 0 else last - yes, no if no < 0 else last - no, slots, cut, gap_is_yes)
        for column, yes, no, slots, cut, gap_is_yes in reversed(forks)
    ]


def _slot_groups(tree: Trees, node: int, n_levels: int) -> dict[int, tuple[int, ...]]:
    """The slots that take each branch, the largest group first."""
    cut, test = tree.nodes["cut"][node], int(tree.nodes["test"][node])
    if test & format_.LISTED:
        branches = _listed_branches(tree, int(cut), n_levels).tolist()
    else:
        mask, gap = int(cut.view(np.uint64)), 63 if test & format_.MISSING_RIGHT else 62
        branches = [mask >> min(level, 63) & 1 for level in (gap, *range(n_levels + 1))]
    groups = defaultdict(list)
    for slot, branch in enumerate(branches):
        groups[branch].append(slot)
    return {branch: tuple(groups[branch]) for branch in sorted(groups, key=lambda branch: -len(groups[branch]))}


def _listed_branches(tree: Trees, start: int, n_levels: int) -> Ints:
    """The child that each slot takes, or STOP."""
    _, missing, absent, count = tree.routes[start : start + format_.HEADER].tolist()
    levels, children = tree.routes[start + format_.HEADER :][: 2 * count].reshape(2, count)
    branches = np.full(n_levels + 2, absent)
    branches[GAP_SLOT], branches[levels + 1] = missing, children
    return branches
