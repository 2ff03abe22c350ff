"""Carrying out a split: the node's test, and its rows moved to its children."""

import numpy as np

from inducer._jit import Int32s, Matrix, Uint32s, inline, unsigned
from inducer._simd import where
from inducer.algorithms.tree import nodes
from inducer.algorithms.tree.columns import Columns, gather_codes
from inducer.algorithms.tree.sorting import KEY_SHIFT, sort_keys
from inducer.algorithms.tree.splits import Split, random_position
from inducer.algorithms.tree.summary import Summary
from inducer.algorithms.tree.workspace import Rules, Sample, Scratch


@inline
def midpoint(low: float, high: float, tidy: bool) -> float:
    """A threshold with low <= threshold < high. A tidy one has 15 digits where that fits: 2.45, not 2.4499999999999997."""
    middle = low / 2 + high / 2
    if tidy and 1e-8 <= abs(middle) < 1e15:
        scale = 1.0
        while abs(middle) * scale < 1e14:
            scale *= 10
        rounded = np.rint(middle * scale) / scale
        if low < rounded < high:
            return rounded
    return middle if low <= middle < high else low


@inline
def branch_on_number(
    X: Matrix, columns: Columns, rows: Uint32s, split: Split, rules: Rules, keys: Uint32s
) -> tuple[float, bool]:
    """Set each row's key to its child. Return the threshold, and whether any value was missing."""
    column, any_missing = unsigned(split.column), False
    if rules.random_cuts:
        for i in range(len(rows)):
            value = X[rows[i], column]
            keys[i] = (value > split.cut) | (split.missing_right & np.isnan(value))
            any_missing |= np.isnan(value)
        return split.cut, any_missing
    gather_codes(columns, split.column, rows, keys)
    last, below, above = int(split.cut), 0, 1 << 62
    for i in range(len(rows)):
        code = np.int64(keys[i])
        tagged = code << 32 | i
        below, above = max(below, where(code > last, 0, tagged)), min(above, where(code > last, tagged, above))
        keys[i] = (code > last) | (split.missing_right & (code == 0))
        any_missing |= code == 0
    if below >> 32 == 0:  # the split parts the missing values from all others
        return -np.inf, any_missing
    return midpoint(
        X[rows[below & 0xFFFFFFFF], column], X[rows[above & 0xFFFFFFFF], column], not rules.sampled
    ), any_missing


@inline
def branch_at_random(codes: Uint32s, split: Split, seed: int, branches: Uint32s) -> None:
    for code in codes:
        branches[code] = random_position(code - 1.0 if code else np.nan, True, seed) > split.cut


@inline
def mask_of(codes: Uint32s, branches: Uint32s, absent_right: bool) -> tuple[int, bool, bool]:
    """The set of levels that go right, whether missing values do, and whether there were any."""
    seen, right = 0, 0
    for code in codes:
        bit = 1 << ((code - 1) & 63)  # missing borrows the unseen level's bit
        seen, right = seen | bit, right | (bit * branches[code])
    right |= ~seen if absent_right else 0
    unseen = 1 << nodes.MASK_LEVELS
    return (right | unseen if absent_right else right & ~unseen), right < 0, seen < 0


@inline
def write_route(scratch: Scratch, count: int, n_codes: int, n_children: int, absent: int, route: Int32s) -> bool:
    """List the child of each code among the first `count` keys. Return whether any value was missing."""
    n_listed, previous = 0, 0
    sort_keys(scratch, count, n_codes)
    order = scratch.order[:count]
    for item in order:
        code = np.int64(item >> KEY_SHIFT)
        route[unsigned(nodes.HEADER + n_listed)] = code - 1
        n_listed, previous = n_listed + (code != previous), code
    for i in range(nodes.HEADER, nodes.HEADER + n_listed):
        route[i + n_listed] = scratch.branches[route[i] + 1]
    any_missing = order[0] >> KEY_SHIFT == 0
    route[nodes.N_CHILDREN], route[nodes.N_LISTED], route[nodes.ABSENT_CHILD] = n_children, n_listed, absent
    route[nodes.MISSING_CHILD] = np.int64(scratch.branches[0]) if any_missing else absent
    return any_missing


@inline
def partition(sample: Sample, node: Summary, scratch: Scratch, n_children: int) -> None:
    """Reorder the node's rows and weights by key, stably. scratch.counts[child] becomes the child's last position + 1."""
    rows, pairs = sample.rows[node.start : node.end], sample.pairs[node.start : node.end]
    keys, ends, moved_rows, moved_weights = scratch.keys, scratch.counts, scratch.order, scratch.spare_floats
    kept = 0
    if n_children == 2:
        for i in range(len(rows)):
            row, weight, moved = rows[i], pairs[i, 0], unsigned(i - kept)
            rows[unsigned(kept)], pairs[unsigned(kept), 0], moved_rows[moved], moved_weights[moved] = (
                row,
                weight,
                row,
                weight,
            )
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
