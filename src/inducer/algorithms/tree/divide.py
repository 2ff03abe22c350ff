"""Carrying out a split: the node's test, and its rows moved to its children."""

import numpy as np

from inducer._jit import Int32s, Uint32s, inline, kernel, subroutine, unsigned
from inducer._simd import convert, first_true, greatest, higher, least, load, lower, splat, store, where
from inducer.algorithms.casts import signed
from inducer.algorithms.tree import nodes
from inducer.algorithms.tree.columns import Columns, gather_codes, value_at
from inducer.algorithms.tree.nodes import Nodes
from inducer.algorithms.tree.sorting import KEY_SHIFT, sort_keys
from inducer.algorithms.tree.splits import Split, random_position
from inducer.algorithms.tree.summary import Summary
from inducer.algorithms.tree.workspace import Rules, Sample, Scratch

_ONLY_MISSING = -1


@inline
def midpoint(low: float, high: float, tidy: bool) -> float:
    """low <= threshold < high. A tidy one has 15 digits where that fits: 2.45, not 2.4499999999999997."""
    middle = low / 2 + high / 2
    if tidy and 1e-8 <= abs(middle) < 1e15:
        scale = 1.0
        while abs(middle) * scale < 1e14:
            scale *= 10
        rounded = np.rint(middle * scale) / scale
        if low < rounded < high:
            return rounded
    return middle if low <= middle < high else low


@subroutine
def branch_on_number(columns: Columns, rows: Uint32s, split: Split, rules: Rules, keys: Uint32s) -> tuple[float, bool]:
    """Set each row's key to its child. Return the node's cut, and whether any value was missing.

    Unless it is random, the cut names the rows on either side of it, until `settle_thresholds` looks them up.
    """
    any_missing = False
    if rules.random_cuts:
        for i in range(len(rows)):
            value = value_at(columns, rows[i], split.column)
            keys[i] = (value > split.cut) | (split.missing_right & np.isnan(value))
            any_missing |= np.isnan(value)
        return split.cut, any_missing
    gather_codes(columns, split.column, rows, keys)
    last, wrap = int(split.cut), np.int64(split.missing_right)
    below = splat(np.uint32(0), 8)
    lowest = above = below - 1
    for first in range(0, len(rows), 8):
        codes = load(keys, first, 8)
        below, above = where(codes > last, below, higher(below, codes)), where(codes > last, lower(above, codes), above)
        lowest = lower(lowest, codes)
    neighbours = _ONLY_MISSING
    if greatest(below):
        neighbours = np.int64(rows[_find(keys, greatest(below))]) << 32 | rows[_find(keys, least(above))]
    for first in range(0, len(rows), 8):  # taking one from the code for missing wraps it round to the top
        store(keys, first, convert(load(keys, first, 8) - wrap > last - wrap, np.uint32))
    return np.int64(neighbours).view(np.float64), least(lowest) == 0


@kernel
def settle_thresholds(tree_nodes: Nodes, columns: Columns, tidy: bool) -> None:
    """Put each threshold midway between its two rows. Done for all nodes at once, the cache misses overlap."""
    for at in range(len(tree_nodes)):
        node = tree_nodes[at]
        if node["child"] > 0 and node["test"] & nodes.KIND == nodes.NUMBER:
            rows, column = signed(np.float64(node["cut"]).view(np.int64)), node["test"] >> nodes.COLUMN_SHIFT
            if rows == _ONLY_MISSING:
                node["cut"] = -np.inf
            else:
                low, high = value_at(columns, rows >> 32, column), value_at(columns, rows & 0xFFFFFFFF, column)
                node["cut"] = midpoint(low, high, tidy)


@inline
def _find(keys: Uint32s, key: int) -> int:
    for first in range(0, len(keys), 8):
        lane = first_true(load(keys, first, 8) == key)
        if lane < 8:
            return first + lane
    return 0


@inline
def branch_at_random(codes: Uint32s, split: Split, seed: int, branches: Uint32s) -> None:
    for code in codes:
        branches[code] = random_position(code - 1.0 if code else np.nan, True, seed) > split.cut


@inline
def mask_of(codes: Uint32s, branches: Uint32s, absent_right: bool) -> tuple[float, bool, bool]:
    """The cut for the levels that go right, whether missing values do, and whether there were any."""
    seen, right = 0, 0
    for code in codes:
        bit = 1 << ((code - 1) & 63)  # missing takes the sign bit
        seen, right = seen | bit, right | (bit * branches[code])
    right |= ~seen if absent_right else 0
    return nodes.mask_cut(right), right < 0, seen < 0


@subroutine
def write_route(scratch: Scratch, count: int, n_codes: int, n_children: int, absent: int, route: Int32s) -> bool:
    """List the child of each code among the first `count` keys. Return whether any value was missing."""
    n_listed, previous = 0, 0
    sort_keys(scratch, count, n_codes)
    order = scratch.order[:count]
    for item in order:
        code = signed(item >> KEY_SHIFT)
        route[unsigned(nodes.HEADER + n_listed)] = code - 1
        n_listed, previous = n_listed + (code != previous), code
    for i in range(nodes.HEADER, nodes.HEADER + n_listed):
        route[i + n_listed] = scratch.branches[route[i] + 1]
    any_missing = order[0] >> KEY_SHIFT == 0
    route[nodes.N_CHILDREN], route[nodes.N_LISTED], route[nodes.ABSENT_CHILD] = n_children, n_listed, absent
    route[nodes.MISSING_CHILD] = np.int64(scratch.branches[0]) if any_missing else absent
    return any_missing


@subroutine
def partition(sample: Sample, node: Summary, scratch: Scratch, n_children: int) -> None:
    """Reorder the node's rows and weights by key, stably. scratch.counts[child] becomes where the child ends."""
    rows, pairs = sample.rows[node.start : node.end], sample.pairs[node.start : node.end]
    # The deviations have served, so weights on the move wait in their place.
    keys, ends, moved_rows, moved_weights = scratch.keys, scratch.counts, scratch.order, pairs[:, 1]
    kept = 0
    if n_children == 2:
        for i in range(len(rows)):
            row, weight, moved = rows[i], pairs[i, 0], unsigned(i - kept)
            rows[unsigned(kept)], pairs[unsigned(kept), 0] = row, weight
            moved_rows[moved], moved_weights[moved] = row, weight
            kept += 1 - keys[i]
        ends[0], ends[1] = kept, len(rows)
    else:
        for child in range(n_children + 1):
            ends[child] = 0
        for i in range(len(rows)):
            ends[keys[i] + 1] += 1
        for child in range(n_children):
            ends[child + 1] += ends[child]
        for i in range(len(rows)):
            moved_rows[ends[keys[i]]], moved_weights[ends[keys[i]]] = rows[i], pairs[i, 0]
            ends[keys[i]] += 1
    for i in range(len(rows) - kept):
        rows[unsigned(kept + i)], pairs[unsigned(kept + i), 0] = moved_rows[i], moved_weights[i]
