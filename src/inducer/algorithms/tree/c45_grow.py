"""Growing a C4.5 tree (Quinlan, 1993, with the charge for thresholds of Quinlan, 1996).

Gains are totals in bits: information per row times the weight of the rows whose value is known.
"""

from typing import NamedTuple

import numpy as np

from inducer._jit import Floats, Floats2, Ints, Matrix, Uint32s, bundle, inline, kernel, subroutine
from inducer._threads import checkpoint
from inducer.algorithms.tree import nodes
from inducer.algorithms.tree.builder import (
    N_NODES,
    N_ROUTES,
    N_TASKS,
    N_VALUES,
    Builder,
    has_room,
    new_builder,
    set_leaf,
)
from inducer.algorithms.tree.c45_rows import CELLS_PER_CALL, VISIT, hand_down, record_node, start_at_root, take_step
from inducer.algorithms.tree.categories import EVERY_BRANCH_LEVELS, count_levels
from inducer.algorithms.tree.columns import Columns, gather_codes
from inducer.algorithms.tree.divide import midpoint, partition
from inducer.algorithms.tree.nodes import Trees
from inducer.algorithms.tree.scoring import bin_weight, multiway_gain
from inducer.algorithms.tree.search import best_ratio, binary_information
from inducer.algorithms.tree.splits import split_number
from inducer.algorithms.tree.summary import TIE, Summary, summarise
from inducer.algorithms.tree.workspace import Rules, Sample, Scratch

# Quinlan's constants.
_MANY_LEVELS = 0.3  # a category with this many levels for each row does not count towards the average gain
_AVERAGE_SLACK = 1e-3  # bits a row
_SIDE_SHARE, _SIDE_CAP = 0.1, 25.0  # each side of a threshold needs a tenth of a class's rows, or 25

_ROUNDING = 1 - 1e-9


@bundle
class Attributes(NamedTuple):
    """By column, but for the last field."""

    averaged: Ints  # whether its gain counts towards the average
    cuts: Floats  # the last code on the left of its best threshold in the node
    n_classes: int  # those with any training weight


def grow_c45(X: Matrix, columns: Columns, sample: Sample, n_rows: int, rules: Rules, scratch: Scratch) -> Trees:
    """The unpruned tree on the sample's first `n_rows` positions."""
    rows = sample.rows[:n_rows].copy()
    averaged = columns.n_levels < _MANY_LEVELS * sample.pairs[:n_rows, 0].sum() * _ROUNDING
    n_classes = int(np.count_nonzero(np.bincount(sample.targets[rows].astype(np.int64))))
    attributes = Attributes((averaged | ~averaged.any()).astype(np.int64), np.empty(len(averaged)), n_classes)
    builder = new_builder(rules.n_classes)
    start_at_root(builder, n_rows)
    while builder.used[N_TASKS]:
        checkpoint()
        if not _grow(X, columns, attributes, sample, rules, scratch, builder):
            builder = builder.enlarged(2 * len(scratch.levels))
    tree = builder.view()
    _lower_thresholds(tree, X, rows)
    return tree


def _lower_thresholds(tree: Trees, X: Matrix, rows: Uint32s) -> None:
    """Move each threshold down to the nearest training value, so that the tree names only values that occur."""
    tests = np.flatnonzero((tree.nodes["child"] > 0) & ~nodes.is_listed(tree.nodes))
    tested, cuts = tree.nodes["test"][tests] >> nodes.COLUMN_SHIFT, tree.nodes["cut"]
    for column in np.unique(tested):
        values, own = np.sort(X[rows, column]), tests[tested == column]
        cuts[own] = values[np.searchsorted(values, cuts[own], side="right") - 1]


@kernel
def _grow(
    X: Matrix,
    columns: Columns,
    attributes: Attributes,
    sample: Sample,
    rules: Rules,
    scratch: Scratch,
    builder: Builder,
) -> bool:
    """Take steps for a short while. Return False if the builder ran out of room first."""
    cells = 0
    while builder.used[N_TASKS] and cells < CELLS_PER_CALL:
        if not has_room(builder, 2 * len(scratch.levels)):
            return False
        step, at, start, end = take_step(X, sample, builder)
        cells += (end - start + 16) * X.shape[1]
        if step != VISIT:
            continue
        node = summarise(sample, start, end, rules, scratch)
        set_leaf(builder, at, at, node.weight)
        record_node(builder, at, node, scratch)
        if node.n_classes < 2 or node.weight < 2 * rules.min_leaf:
            continue
        column = _choose_column(columns, attributes, sample, node, rules, scratch)
        if column >= 0:
            _write_test(X, columns, sample.rows[start:end], scratch, builder, at, column, attributes.cuts[column])
            hand_down(X, sample, node, scratch, builder, at)
    return True


@inline
def _choose_column(
    columns: Columns, attributes: Attributes, sample: Sample, node: Summary, rules: Rules, scratch: Scratch
) -> int:
    """The column of best gain ratio among those of at least average gain, or -1 if none gains anything."""
    found, known = scratch.found, node
    for column in range(len(found)):
        found[column, 0] = -1
        start = _set_unknown_aside(columns, column, sample, node, scratch)
        if start == node.end:
            continue
        if start > node.start or known.start > node.start:
            known = summarise(sample, start, node.end, rules, scratch)
        if columns.n_levels[column]:
            gain, information = _score_category(sample, known, rules, scratch, columns.n_codes[column])
        else:
            gain, information = _score_number(
                attributes, sample, known, rules, scratch, column, columns.n_codes[column]
            )
        # The unknown rows are one more outcome of the test.
        found[column, 0], found[column, 1] = gain, information + binary_information(scratch, node.weight, known.weight)
    return _best_of_average_gain(found, attributes.averaged, node)


@inline
def _set_unknown_aside(columns: Columns, column: int, sample: Sample, node: Summary, scratch: Scratch) -> int:
    """Move the rows that lack the column to the front. Return where the rest start, with their codes in the keys."""
    rows, keys, n_unknown = sample.rows[node.start : node.end], scratch.keys, 0
    gather_codes(columns, column, rows, keys)
    for i in range(len(rows)):
        n_unknown += keys[i] == 0
    if 0 < n_unknown < len(rows):
        for i in range(len(rows)):
            keys[i] = keys[i] > 0
        partition(sample, node, scratch, 2)
        gather_codes(columns, column, rows[n_unknown:], keys)
    return node.start + n_unknown


@inline
def _score_category(
    sample: Sample, known: Summary, rules: Rules, scratch: Scratch, n_codes: int
) -> tuple[float, float]:
    """The gain and split information of a branch for each level. The gain is -1 unless two are large enough."""
    used, n_large = scratch.used[: count_levels(sample, known, scratch, n_codes)], 0
    for at in used:
        n_large += bin_weight(known, scratch, at) >= rules.min_leaf
    if n_large < 2:
        return -1.0, 0.0
    gain, information = multiway_gain(known, scratch, used)
    return max(gain, 0.0), information


@inline
def _score_number(
    attributes: Attributes, sample: Sample, known: Summary, rules: Rules, scratch: Scratch, column: int, n_codes: int
) -> tuple[float, float]:
    """The same for the best threshold. Its gain is charged log2 of the number tried, and is -1 unless some is left."""
    side = min(_SIDE_SHARE * known.weight / attributes.n_classes, _SIDE_CAP) * _ROUNDING
    side = max(side, rules.min_leaf, known.min_leaf)
    if known.n_classes < 2 or known.weight < 2 * side:
        return -1.0, 0.0
    node = Summary(known.start, known.end, known.weight, known.impurity, 0.0, known.n_classes, 1.0, side)
    split = split_number(sample, node, rules, scratch, column, n_codes, 0.0)
    gain = split.gain - np.log2(max(split.n_tried, 1))
    if split.column < 0 or gain <= 1e3 * TIE * known.weight:
        return -1.0, 0.0
    attributes.cuts[column] = split.cut
    return gain, binary_information(scratch, known.weight, split.left)


@inline
def _best_of_average_gain(found: Floats2, averaged: Ints, node: Summary) -> int:
    total = counted_total = count = n_counted = 0.0
    for column in range(len(found)):
        if found[column, 0] >= 0:
            total, count = total + found[column, 0], count + 1
            counted_total, n_counted = counted_total + averaged[column] * found[column, 0], n_counted + averaged[column]
    if not n_counted:
        return -1
    # `best_ratio` measures its slack from the average of all, so the slack also moves that to the average that counts.
    column = best_ratio(found, _AVERAGE_SLACK * node.weight + total / count - counted_total / n_counted)
    return column if column >= 0 and found[column, 0] > 1e3 * TIE * node.weight else -1


@subroutine
def _write_test(
    X: Matrix, columns: Columns, rows: Uint32s, scratch: Scratch, builder: Builder, at: int, column: int, last: float
) -> None:
    """Make the node a test of the column, and make room for its children."""
    codes, test, kind, n_children = scratch.keys[: len(rows)], builder.nodes[at], nodes.NUMBER, 2
    gather_codes(columns, column, rows, scratch.keys)
    if columns.n_levels[column]:
        n_children = _write_route(codes, columns.n_levels[column], scratch.branches, builder)
        test["cut"], kind = builder.used[N_ROUTES], nodes.LISTED
        builder.used[N_ROUTES] += nodes.HEADER + 2 * n_children
    else:
        test["cut"] = _threshold(X, rows, codes, column, last)
    test["child"], test["test"] = builder.used[N_NODES], nodes.pack_test(column, kind, False, False)
    builder.used[N_NODES] = builder.used[N_VALUES] = builder.used[N_NODES] + n_children


@inline
def _threshold(X: Matrix, rows: Uint32s, codes: Uint32s, column: int, last: float) -> float:
    """Just above the middle of the gap after code `last`: a value at the middle goes left, whatever its unit."""
    low, high = -np.inf, np.inf
    for i in range(len(rows)):
        if codes[i] > last:
            high = min(high, X[rows[i], column])
        elif codes[i]:
            low = max(low, X[rows[i], column])
    middle = midpoint(low, high, False)
    above = middle + (high - middle) * 1e-6
    return above if above < high else middle


@inline
def _write_route(codes: Uint32s, n_levels: int, listed: Uint32s, builder: Builder) -> int:
    """A child for each level, or if they are very many for each among `codes`. Return the number of children."""
    route, count = builder.routes[builder.used[N_ROUTES] :], 0
    for code in range(n_levels + 1):
        listed[code] = n_levels <= EVERY_BRANCH_LEVELS
    for code in codes:
        listed[code] = 1
    for level in range(n_levels):
        route[nodes.HEADER + count] = level
        count += listed[level + 1]
    for child in range(count):
        route[nodes.HEADER + count + child] = child
    route[nodes.N_CHILDREN] = route[nodes.N_LISTED] = count
    route[nodes.MISSING_CHILD] = route[nodes.ABSENT_CHILD] = nodes.STOP
    return count
