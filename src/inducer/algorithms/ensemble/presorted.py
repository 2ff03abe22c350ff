"""Searching all the nodes of one level of a tree at once, in lists of each column's rows that are made only once.

Boosting grows hundreds of shallow trees on the same rows, and the engine would sort each node's rows for each. Here a
column with many values is listed in order. One with few is summed into bins: straight from its codes, or if most rows
have one value from a list of the others. That value's bin is what they leave of the node. The engine's own scans then
score the cuts.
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
from inducer.algorithms.tree.columns import Columns, code_at, place_of
from inducer.algorithms.tree.scoring import Cut, bin_weight, cut_bins, cut_rows
from inducer.algorithms.tree.sorting import INDEX, KEY_SHIFT
from inducer.algorithms.tree.summary import TIE, Summary
from inducer.algorithms.tree.workspace import Rules, Sample, Scratch

SORTED, UNLISTED = -1, -2
_CELLS_PER_TASK = 1 << 17
GAIN, CUT, MISSING_RIGHT, LEFT = range(4)
OPEN = np.dtype(
    [(name, "i8") for name in ("node", "start", "end", "depth")]
    + [(name, "f8") for name in ("weight", "impurity", "mean", "scale", "min_leaf")]
)

OpenNodes = Annotated[NDArray[Any], array(OPEN)]
Floats3 = Annotated[NDArray[np.float64], array(np.float64, 3)]


@bundle
class Lists(NamedTuple):
    """By column."""

    entries: Uint64s  # code << 32 | row, column after column
    starts: Ints  # and one more
    commonest: Ints  # the code that is left out, or SORTED or UNLISTED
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
    by_column = np.zeros(n_columns + 1, np.int64), np.where(binned, UNLISTED, SORTED), np.cumsum(widths) - widths
    lists = Lists(np.empty(0, np.uint64), *by_column, np.zeros((n_threads, n_columns), np.int64))
    counts, step = np.empty((n_threads, columns.n_codes.max()), np.uint32), max(1, _CELLS_PER_TASK // n_rows)

    def list_all() -> None:
        def list_some(first: int, worker: int) -> None:
            _list_columns(columns, first, min(first + step, n_columns), n_rows, counts[worker], lists)

        parallel_map(list_some, range(0, n_columns, step), n_threads)

    list_all()  # without room, to find out how much is needed
    lengths = lists.starts[1:].copy()
    lists = lists._replace(entries=np.empty(max(lengths.sum(), 1), np.uint64), starts=lists.starts.cumsum())
    list_all()
    summed = np.where(lists.commonest == UNLISTED, n_rows, lengths)
    _share_out(np.where(binned, summed + 4 * columns.n_codes, 3 * n_rows), lists.shares)
    return lists


def _share_out(costs: Ints, shares: Ints2) -> None:
    loads = [0] * len(shares)
    for column in np.argsort(-costs).tolist():
        idlest = loads.index(min(loads))
        shares[idlest, column], loads[idlest] = 1, loads[idlest] + int(costs[column])


@kernel
def _list_columns(columns: Columns, first: int, last: int, n_rows: int, counts: Uint32s, lists: Lists) -> None:
    """If the lists have no room yet, only choose each one's form, and put its length in starts[column + 1]."""
    for column in range(first, last):
        own, form = counts[: columns.n_codes[column]], lists.commonest[column]
        if len(lists.entries):
            if form != UNLISTED:
                _fill_list(columns, column, n_rows, form, own, lists.entries[lists.starts[column] :])
        elif form == SORTED:
            lists.starts[column + 1] = n_rows
        else:
            _count_codes(columns, column, n_rows, own)
            for code in range(len(own)):
                if 2 * own[code] > n_rows:
                    lists.commonest[column], lists.starts[column + 1] = code, n_rows - own[code]


@inline
def _count_codes(columns: Columns, column: int, n_rows: int, counts: Uint32s) -> None:
    place = place_of(columns, column)
    for code in range(len(counts)):
        counts[code] = 0
    for row in range(n_rows):
        counts[unsigned(code_at(columns, place, row))] += 1


@inline
def _fill_list(columns: Columns, column: int, n_rows: int, commonest: int, places: Uint32s, entries: Uint64s) -> None:
    length, place = 0, place_of(columns, column)
    if commonest == SORTED:
        _count_codes(columns, column, n_rows, places)
        for code in range(len(places)):
            places[code], length = length, length + places[code]
    for row in range(n_rows):
        code = code_at(columns, place, row)
        if commonest == SORTED:
            entries[places[unsigned(code)]] = code << 32 | row
            places[unsigned(code)] += 1
        elif code != commonest:
            entries[unsigned(length)] = code << 32 | row
            length += 1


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
        n_codes, entries = columns.n_codes[column], lists.entries[lists.starts[column] : lists.starts[column + 1]]
        if lists.commonest[column] != SORTED:
            own_sums = sums[: n_codes * n_slots * frontier.stride]
            _sum_into_bins(columns, column, lists.commonest[column], entries, by_row.pairs, frontier, own_sums)
        elif frontier.nodes[1]["end"] - frontier.nodes[1]["start"] < len(entries):
            _order_by_node(entries, frontier, n_slots, scratch)
            entries = scratch.order
        for slot in range(1, n_slots):
            node, found = _recall(frontier, slot, scratch), frontier.found[slot, column]
            if lists.commonest[column] == SORTED:
                order = entries[frontier.nodes[slot]["start"] : frontier.nodes[slot]["end"]]
                best, missing_right = cut_rows(by_row, node, rules.criterion, scratch, order, bars[slot])
            else:
                _fetch_bins(sums, frontier, slot, n_slots, n_codes, lists.commonest[column], scratch.table)
                if columns.n_levels[column]:
                    branches = frontier.branches[slot, lists.first_branch[column] :][:n_codes]
                    best, missing_right = _cut_levels(by_row, node, rules, scratch, branches, bars[slot]), False
                else:
                    any_missing = bin_weight(node, scratch, 0) > 0
                    best, missing_right = cut_bins(node, rules.criterion, scratch, n_codes, any_missing, bars[slot])
            found[GAIN] = max(best.bar - TIE * node.impurity, 0.0) if best.last >= 0 else -1.0
            found[CUT], found[MISSING_RIGHT], found[LEFT] = best.last, missing_right, best.left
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
def _sum_into_bins(
    columns: Columns, column: int, commonest: int, entries: Uint64s, pairs: Floats2, frontier: Frontier, sums: Floats
) -> None:
    """Fill sums[codes, slots, stride]."""
    cells, width, n_classes = frontier.cells, frontier.n_slots[0] * frontier.stride, frontier.n_classes
    for at in range(len(sums)):
        sums[at] = 0
    for entry in entries:
        _add_row(sums, signed(entry >> KEY_SHIFT) * width + cells[entry & INDEX], pairs, entry & INDEX, n_classes)
    if commonest == UNLISTED:
        place = place_of(columns, column)
        for row in range(len(cells)):
            _add_row(sums, code_at(columns, place, row) * width + cells[row], pairs, row, n_classes)


@inline
def _add_row(sums: Floats, cell: int, pairs: Floats2, row: int, n_classes: int) -> None:
    if n_classes:
        sums[unsigned(cell)] += pairs[unsigned(row), 0]
    else:
        store(sums, cell, load(sums, cell, 2) + load(pairs, 2 * row, 2))


@inline
def _fetch_bins(
    sums: Floats, frontier: Frontier, slot: int, n_slots: int, n_codes: int, commonest: int, table: Floats
) -> None:
    """Copy one node's bins to table[codes, stride], and work out any that was left out."""
    stride, totals = frontier.stride, frontier.totals[slot]
    for cell in range(0, stride, 2):
        rest = load(totals, cell, 2)
        for code in range(n_codes):
            amounts = load(sums, (code * n_slots + slot) * stride + cell, 2)
            store(table, code * stride + cell, amounts)
            rest = rest - amounts
        if commonest != UNLISTED:
            store(table, commonest * stride + cell, rest)
    if commonest == UNLISTED:
        return
    own = table[commonest * stride :]
    for cell in range(stride - 1, -1, -1):  # what rounding leaves in an empty bin must not pass for rows
        weighed = cell if frontier.n_classes else 0
        if own[weighed] <= TIE * totals[weighed]:
            own[cell] = 0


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
