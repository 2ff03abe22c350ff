"""Top-down, greedy growth of a tree, depth-first or best-first, without recursion."""

from typing import Any

import numpy as np

from inducer._jit import Ints, inline, kernel, subroutine
from inducer._threads import checkpoint
from inducer.algorithms.casts import signed, truth
from inducer.algorithms.chance import draw
from inducer.algorithms.tree import nodes
from inducer.algorithms.tree.builder import (
    ANY_COLUMN,
    N_LEAVES,
    N_NODES,
    N_ROUTES,
    N_TASKS,
    N_VALUES,
    Builder,
    has_room,
    pop,
    push,
    set_empty_leaf,
    set_leaf,
)
from inducer.algorithms.tree.columns import Columns, gather_codes
from inducer.algorithms.tree.divide import branch_at_random, branch_on_number, mask_of, partition, write_route
from inducer.algorithms.tree.search import best_ratio, column_seed, search_columns
from inducer.algorithms.tree.splits import Split, no_split
from inducer.algorithms.tree.summary import TIE, Summary, summarise
from inducer.algorithms.tree.workspace import GAIN_RATIO, UNLIMITED, Rules, Sample, Scratch

_CELLS_PER_CALL = 1 << 25  # a few tenths of a second, which is how long Ctrl-C waits
_NO_NODE, _NO_COLUMNS = Summary(0, 0, 0.0, 0.0, 0.0, 0, 0.0, 0.0), np.empty(0, np.int64)


def grow(
    columns: Columns,
    sample: Sample,
    rules: Rules,
    scratch: Scratch,
    builder: Builder,
    seed: int,
    *,
    one_node: bool = False,
) -> Builder:
    """Work through the builder's tasks, or just the next one. Returns the builder, which may have been enlarged."""
    scratch.candidates[:] = scratch.every_column
    while builder.used[N_TASKS]:
        checkpoint()
        cells = 1 if one_node else _CELLS_PER_CALL
        if not _grow_or_search(columns, sample, rules, scratch, builder, seed, cells, _NO_NODE, _NO_COLUMNS)[0]:
            builder = builder.enlarged(len(scratch.levels))
        elif one_node:
            break
    return builder


def search_share(
    columns: Columns, sample: Sample, node: Summary, rules: Rules, scratch: Scratch, builder: Builder, share: Ints
) -> Split:
    """The best split of a node among some of the columns. It does not change the builder."""
    return Split(*_grow_or_search(columns, sample, rules, scratch, builder, 0, 0, node, share)[1])


@kernel
def _grow_or_search(
    columns: Columns,
    sample: Sample,
    rules: Rules,
    scratch: Scratch,
    builder: Builder,
    seed: int,
    cells: int,
    node: Summary,
    share: Ints,
) -> tuple[bool, tuple[Any, ...]]:
    """One kernel for both, so that the search is compiled only once."""
    if len(share):
        return truth(True), search_columns(columns, sample, node, rules, scratch, share, seed)[:]
    return _grow(columns, sample, rules, scratch, builder, seed, cells), no_split(0.0)[:]


@inline
def _grow(
    columns: Columns, sample: Sample, rules: Rules, scratch: Scratch, builder: Builder, seed: int, cells: int
) -> bool:
    """Take tasks until about `cells` cells have been read. Return False if the builder ran out of room first.

    Best-first growth meets a node twice: first to find its gain and column, and again when that gain is the greatest.
    """
    best_first = rules.max_leaves < UNLIMITED
    while builder.used[N_TASKS] and cells > 0:
        if not has_room(builder, len(scratch.levels)):
            return False
        gain, at, start, end, depth, column = pop(builder, best_first)
        node, node_seed = summarise(sample, start, end, rules, scratch), draw(seed, start << 31 ^ end)
        cells -= (end - start + 16) * min(rules.max_columns, len(scratch.candidates))
        split = no_split(0.0)
        if may_split(node, rules, depth) and builder.used[N_LEAVES] < rules.max_leaves:
            split = _choose_split(columns, sample, node, rules, scratch, column, node_seed)
        too_many = builder.used[N_LEAVES] + split.n_children - 1 > rules.max_leaves
        if split.column < 0 or split.gain < rules.min_gain - 1e3 * TIE * node.impurity or too_many:
            set_leaf(builder, at, write_values(builder, at, node, rules, scratch), node.weight)
        elif best_first and gain == np.inf:
            push(builder, True, _rounded(split.gain), at, start, end, depth, split.column)
        else:
            split_node(columns, sample, node, rules, scratch, builder, at, split, column_seed(node_seed, split.column))
            push_children(builder, at, node, scratch, split.n_children, depth + 1, best_first)
        if not rules.leaves_only:
            builder.used[N_VALUES] = builder.used[N_NODES]
    return True


@inline
def _rounded(gain: float) -> float:
    """Without its last 20 bits, so that rounding does not order equal gains."""
    return np.int64((np.float64(gain).view(np.int64) + (1 << 19)) & -(1 << 20)).view(np.float64)


@inline
def may_split(node: Summary, rules: Rules, depth: int) -> bool:
    return node.impurity > 0 and depth < rules.max_depth and node.weight >= max(rules.min_split, 2 * rules.min_leaf)


@inline
def _choose_split(
    columns: Columns, sample: Sample, node: Summary, rules: Rules, scratch: Scratch, column: int, seed: int
) -> Split:
    while True:
        candidates = scratch.candidates if column == ANY_COLUMN else scratch.every_column[column : column + 1]
        split = search_columns(columns, sample, node, rules, scratch, candidates, seed)
        if column != ANY_COLUMN or split.column < 0 or rules.criterion != GAIN_RATIO:
            return split
        column = best_ratio(scratch.found, TIE * node.impurity)


@inline
def write_values(builder: Builder, at: int, node: Summary, rules: Rules, scratch: Scratch) -> int:
    """Record the node's mean or class shares, and return the number by which a leaf refers to them."""
    row, n_pure = at, 0
    if rules.leaves_only:
        row, n_pure = builder.used[N_VALUES], rules.n_classes
        if n_pure and node.impurity == 0:
            for label in range(n_pure):
                if scratch.class_weights[label] == node.weight:
                    return label
        builder.used[N_VALUES] += 1
    builder.values[row, 0] = node.mean
    for label in range(rules.n_classes):
        builder.values[row, label] = scratch.class_weights[label] / node.weight
    return n_pure + row


@subroutine
def split_node(
    columns: Columns,
    sample: Sample,
    node: Summary,
    rules: Rules,
    scratch: Scratch,
    builder: Builder,
    at: int,
    split: Split,
    seed: int,
) -> None:
    """Write the node's test, and move its rows to their children."""
    if not rules.leaves_only:
        write_values(builder, at, node, rules, scratch)
    rows, n_levels = sample.rows[node.start : node.end], columns.n_levels[split.column]
    heavier_right = split.left < node.weight * (0.5 - TIE)  # where values go that the node has not seen
    if n_levels == 0:
        cut, saw_missing = branch_on_number(columns, rows, split, rules, scratch.keys)
        kind, missing_right = nodes.NUMBER, split.missing_right if saw_missing else heavier_right
    else:
        gather_codes(columns, split.column, rows, scratch.keys)
        codes = scratch.keys[: len(rows)]
        if rules.random_cuts:
            branch_at_random(codes, split, seed, scratch.branches)
        if rules.leaves_only and n_levels <= nodes.MASK_LEVELS and not rules.multiway:
            cut, missing_right, saw_missing = mask_of(codes, scratch.branches, heavier_right)
            kind = nodes.MASK
        else:
            route = builder.routes[builder.used[N_ROUTES] :]
            absent = signed(heavier_right) if rules.leaves_only else nodes.STOP
            saw_missing = write_route(scratch, len(rows), n_levels + 1, split.n_children, absent, route)
            kind, cut, missing_right = nodes.LISTED, float(builder.used[N_ROUTES]), False
            builder.used[N_ROUTES] += nodes.HEADER + 2 * route[nodes.N_LISTED]
        for i in range(len(codes)):
            codes[i] = scratch.branches[codes[i]]
    partition(sample, node, scratch, split.n_children)
    test = builder.nodes[at]
    test["cut"], test["child"] = cut, builder.used[N_NODES]
    test["test"] = nodes.pack_test(split.column, kind, missing_right, saw_missing)
    # Rounding must not pass for a gain, or it would count in importances and in pruning.
    builder.weights[at], builder.gains[at] = node.weight, split.gain if split.gain > TIE * node.impurity else 0.0


@inline
def push_children(
    builder: Builder, at: int, node: Summary, scratch: Scratch, n_children: int, depth: int, best_first: bool
) -> None:
    first = builder.used[N_NODES]
    builder.used[N_NODES] += n_children
    builder.used[N_LEAVES] += n_children - 1
    for branch in range(n_children - 1, -1, -1):
        start, end = node.start + (scratch.counts[branch - 1] if branch else 0), node.start + scratch.counts[branch]
        if start < end:
            push(builder, best_first, np.inf, first + branch, start, end, depth, ANY_COLUMN)
        else:
            set_empty_leaf(builder, first + branch, at)
