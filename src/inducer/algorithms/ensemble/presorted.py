"""Searching all the nodes of one level of a tree at once, in lists of each column's rows that are made only once.

Boosting grows hundreds of shallow trees on the same rows, and the engine would sort each node's rows for each. Here a
column with many values is listed in order. One with few is summed into bins, and its list leaves out the commonest
value, whose bin is what the others leave of the node. The engine's own scans then score the cuts.
"""

from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from inducer._jit import (
    Bytes,
    Bytes2,
    Floats,
    Floats2,
    Int32s,
    Ints,
    Ints2,
    Uint32s,
    Uint64s,
    array,
    bundle,
    inline,
    kernel,
    unsigned,
)
from inducer._simd import load, store
from inducer._threads import parallel_map
from inducer.algorithms.casts import signed
from inducer.algorithms.tree.categories import split_in_two
from inducer.algorithms.tree.columns import Columns, gather_codes
from inducer.algorithms.tree.scoring import Cut, bin_weight, scan_bins, scan_rows
from inducer.algorithms.tree.sorting import INDEX, KEY_SHIFT
from inducer.algorithms.tree.summary import TIE, Summary
from inducer.algorithms.tree.workspace import Rules, Sample, Scratch

SORTED = -1
GAIN, CUT, MISSING_RIGHT, LEFT = range(4)
OPEN = np.dtype(
    [(name, "i8") for name in ("node", "start", "end", "depth")]
    + [(name, "f8") for name in ("weight", "impurity", "mean", "scale", "min_leaf")]
)

OpenNodes = Annotated[NDArray[Any], array(OPEN)]
Uint64s2 = Annotated[NDArray[np.uint64], array(np.uint64, 2)]
Floats3 = Annotated[NDArray[np.float64], array(np.float64, 3)]


@bundle
class Lists(NamedTuple):
    """By column."""

    entries: Uint64s2  # code << 32 | row
    lengths: Ints
    commonest: Ints  # the code that is left out, or SORTED
    first_branch: Ints  # where a category's codes start in `Frontier.branches`
    shares: Ints2  # [threads, columns]: whether a thread searches it


@bundle
class Frontier(NamedTuple):
    """The nodes of one level that may be split, each in a slot from 1 up. Slot 0 takes the rows of no such node."""

    n_classes: int  # 0 where rows have pairs instead of labels, as in `Summary`
    stride: int  # numbers in a bin
    n_slots: Ints  # one number
    nodes: OpenNodes
    totals: Floats2  # [slots, stride]: what all of a node's bins add up to
    ends: Int32s  # by row: its leaf, once it is in no slot
    slots: Bytes  # by row
    cells: Uint32s  # by row: slot * stride + label
    found: Floats3  # [slots, columns, 4]: the best cut's GAIN, which is -1 if there is none, and the rest
    branches: Bytes2  # [slots, codes of all categories]: the side that each takes in its column's best split


def list_rows(columns: Columns, n_rows: int, binned: NDArray[np.bool_], n_threads: int) -> Lists:
    n_columns, widths = len(binned), np.where(columns.n_levels > 0, columns.n_codes, 0)
    entries, every_row = np.empty((n_columns, n_rows), np.uint64), np.arange(n_rows, dtype=np.uint32)
    by_column = np.empty(n_columns, np.int64), np.where(binned, 0, SORTED), np.cumsum(widths) - widths
    lists = Lists(entries, *by_column, np.zeros((n_threads, n_columns), np.int64))

    def list_share(first: int, _: int) -> None:
        keys, counts = np.empty(n_rows + 8, np.uint32), np.empty(columns.n_codes.max(), np.uint32)
        for column in range(first, n_columns, n_threads):
            _list_column(columns, column, every_row, keys, counts[: columns.n_codes[column]], lists)

    parallel_map(list_share, range(n_threads), n_threads)
    costs, loads = np.where(binned, lists.lengths + 4 * columns.n_codes, 3 * n_rows), [0] * n_threads
    for column in np.argsort(-costs).tolist():
        idlest = loads.index(min(loads))
        lists.shares[idlest, column], loads[idlest] = 1, loads[idlest] + int(costs[column])
    return lists


@kernel
def _list_column(columns: Columns, column: int, rows: Uint32s, keys: Uint32s, counts: Uint32s, lists: Lists) -> None:
    gather_codes(columns, column, rows, keys)
    for code in range(len(counts)):
        counts[code] = 0
    for row in rows:
        counts[keys[row]] += 1
    entries, length, commonest = lists.entries[column], 0, 0
    if lists.commonest[column] == SORTED:
        for code in range(len(counts)):
            counts[code], length = length, length + counts[code]
        for row in rows:
            entries[counts[keys[row]]] = np.uint64(keys[row]) << KEY_SHIFT | np.uint64(row)
            counts[keys[row]] += 1
    else:
        for code in range(len(counts)):
            commonest = code if counts[code] > counts[commonest] else commonest
        for row in rows:
            entries[unsigned(length)] = np.uint64(keys[row]) << KEY_SHIFT | np.uint64(row)
            length += keys[row] != commonest
        lists.commonest[column] = commonest
    lists.lengths[column] = length


@inline
def search_level(
    columns: Columns,
    lists: Lists,
    by_row: Sample,
    frontier: Frontier,
    rules: Rules,
    scratch: Scratch,
    room: Floats,
    share: Ints,
) -> None:
    """Fill `frontier.found` for the columns in `share`. A row's pair and label are at its own position in `by_row`."""
    n_slots = frontier.n_slots[0]
    bars, sums = room[:n_slots], room[n_slots:]
    for slot in range(n_slots):
        bars[slot] = -np.inf
    for column in range(len(share)):
        if not share[column]:
            continue
        n_codes, entries = columns.n_codes[column], lists.entries[column, : lists.lengths[column]]
        if lists.commonest[column] != SORTED:
            _sum_into_bins(entries, by_row.pairs, frontier, n_slots, sums[: n_codes * n_slots * frontier.stride])
        elif frontier.nodes[1]["end"] - frontier.nodes[1]["start"] < len(entries):
            _order_by_node(entries, frontier, n_slots, scratch)
            entries = scratch.order
        for slot in range(1, n_slots):
            node, found = _recall(frontier, slot, scratch), frontier.found[slot, column]
            if lists.commonest[column] == SORTED:
                order = entries[frontier.nodes[slot]["start"] : frontier.nodes[slot]["end"]]
                best = _cut_rows(by_row, node, rules, scratch, order, bars[slot], found)
            else:
                _fetch_bins(sums, frontier, slot, n_slots, n_codes, lists.commonest[column], scratch.table)
                if columns.n_levels[column]:
                    branches = frontier.branches[slot, lists.first_branch[column] :][:n_codes]
                    best = _cut_levels(by_row, node, rules, scratch, branches, bars[slot])
                else:
                    best = _cut_bins(node, rules, scratch, n_codes, bars[slot], found)
            found[GAIN] = max(best.bar - TIE * node.impurity, 0.0) if best.last >= 0 else -1.0
            found[LEFT] = best.left
            # A little under the best so far: near ties must come out alike however the columns are shared out.
            bars[slot] = max(bars[slot], found[GAIN] - 1e4 * TIE * node.impurity)


@inline
def _recall(frontier: Frontier, slot: int, scratch: Scratch) -> Summary:
    """The node as the scans want it, spanning every row's position. Also sets the scratch's totals."""
    node = frontier.nodes[slot]
    for cell in range(frontier.stride):
        scratch.totals[cell] = frontier.totals[slot, cell]
    weight, impurity, n_rows = node["weight"], node["impurity"], len(frontier.slots)
    return Summary(
        signed(0), n_rows, weight, impurity, node["mean"], frontier.n_classes, node["scale"], node["min_leaf"]
    )


@inline
def _order_by_node(entries: Uint64s, frontier: Frontier, n_slots: int, scratch: Scratch) -> None:
    """Copy the entries to scratch.order, each node's in the range of its positions and still in order."""
    order, places, slots = scratch.order, scratch.counts, frontier.slots
    places[0] = len(entries)  # rows of no node overwrite one spare place
    for slot in range(1, n_slots):
        places[slot] = frontier.nodes[slot]["start"]
    for entry in entries:
        own = slots[entry & INDEX]
        place = places[own]
        order[place], places[own] = entry, place + (own > 0)


@inline
def _sum_into_bins(entries: Uint64s, pairs: Floats2, frontier: Frontier, n_slots: int, sums: Floats) -> None:
    """Fill sums[codes, slots, stride]."""
    cells, width = frontier.cells, unsigned(n_slots * frontier.stride)
    for at in range(len(sums)):
        sums[at] = 0
    if frontier.n_classes:
        for entry in entries:
            sums[(entry >> KEY_SHIFT) * width + cells[entry & INDEX]] += pairs[entry & INDEX, 0]
    else:
        for entry in entries:
            cell = (entry >> KEY_SHIFT) * width + cells[entry & INDEX]
            store(sums, cell, load(sums, cell, 2) + load(pairs, (entry & INDEX) * unsigned(2), 2))


@inline
def _fetch_bins(
    sums: Floats, frontier: Frontier, slot: int, n_slots: int, n_codes: int, commonest: int, table: Floats
) -> None:
    """Copy one node's bins to table[codes, stride], and work out the commonest."""
    stride, totals = frontier.stride, frontier.totals[slot]
    for cell in range(0, stride, 2):
        rest = load(totals, cell, 2)
        for code in range(n_codes):
            amounts = load(sums, (code * n_slots + slot) * stride + cell, 2)
            store(table, code * stride + cell, amounts)
            rest = rest - amounts
        store(table, commonest * stride + cell, rest)
    own = table[commonest * stride :]
    for cell in range(stride - 1, -1, -1):  # what rounding leaves in an empty bin must not pass for rows
        weighed = cell if frontier.n_classes else 0
        if own[weighed] <= TIE * totals[weighed]:
            own[cell] = 0


@inline
def _cut_rows(
    by_row: Sample, node: Summary, rules: Rules, scratch: Scratch, order: Uint64s, bar: float, found: Floats
) -> Cut:
    """The best threshold, with any missing values on the left and then on the right."""
    n_missing, best = 0, Cut(bar, -1, 0.0, 0)
    while n_missing < len(order) and order[unsigned(n_missing)] >> KEY_SHIFT == 0:
        n_missing += 1
    for side in range(2 if n_missing else 1):
        cut = scan_rows(by_row, node, rules.criterion, scratch, order[side * n_missing :], best.bar)
        if cut.last >= 0:
            best, found[CUT], found[MISSING_RIGHT] = cut, cut.last, side
    return best


@inline
def _cut_bins(node: Summary, rules: Rules, scratch: Scratch, n_codes: int, bar: float, found: Floats) -> Cut:
    any_missing, best = bin_weight(node, scratch, 0) > 0, Cut(bar, -1, 0.0, 0)
    for first in range(0 if any_missing else 1, 2):
        cut = scan_bins(node, rules.criterion, scratch, scratch.counting[first:n_codes], best.bar)
        if cut.last >= 0:
            best, found[CUT], found[MISSING_RIGHT] = cut, cut.last + first, any_missing * first
    return best


@inline
def _cut_levels(by_row: Sample, node: Summary, rules: Rules, scratch: Scratch, branches: Bytes, bar: float) -> Cut:
    """The best two sets of levels, which it notes in `branches`."""
    n_used = 0
    for code in range(len(branches)):
        scratch.used[unsigned(n_used)], scratch.levels[code], scratch.branches[code] = code, code, 0
        n_used += bin_weight(node, scratch, code) > 0
    if n_used < 2:
        return Cut(bar, -1, 0.0, 0)
    split = split_in_two(by_row, node, rules, scratch, scratch.used[:n_used], 0, 0, bar)
    for code in range(len(branches)):
        branches[code] = scratch.branches[code]
    return Cut(split.bar, split.column, split.left, 0)
