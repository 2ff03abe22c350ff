"""The best split of a node on one column of numbers, or a random one."""

from typing import NamedTuple

import numpy as np

from inducer._jit import Floats, Uint32s, inline, subroutine, unsigned
from inducer._simd import (
    bit_length,
    every,
    greatest,
    higher,
    interleave,
    least,
    load,
    load_part,
    lower,
    splat,
    store,
    total,
    where,
)
from inducer.algorithms.casts import signed, truth
from inducer.algorithms.chance import draw, draw_fraction
from inducer.algorithms.tree.columns import END_ENTRY, FIRST_ENTRY, ZERO_CODE, Columns, value_at
from inducer.algorithms.tree.scoring import Cut, cut_bins, cut_rows, scan_bins
from inducer.algorithms.tree.sorting import FEW_ROWS, INDEX, KEY_SHIFT, bin_stride, fill_bins, sort_keys
from inducer.algorithms.tree.summary import TIE, Summary
from inducer.algorithms.tree.workspace import MAX_BINS, Rules, Sample, Scratch

_SORTED_ROWS = 24  # in a sampled tree, nodes up to this size are searched exactly


class Split(NamedTuple):
    """A way to divide a node. For a category, `scratch.branches` holds the child of each code."""

    column: int  # -1 if no split passed the bar
    bar: float  # the merit that another split must exceed
    gain: float
    cut: float  # the last code on the left; for a random cut, the threshold itself
    missing_right: bool
    left: float  # weight
    n_tried: int
    n_children: int


@inline
def binary_split(node: Summary, column: int, best: Cut, cut: float, missing_right: bool) -> Split:
    gain = best.bar - TIE * node.impurity
    return Split(column if best.last >= 0 else -1, best.bar, gain, cut, missing_right, best.left, best.n_tried, 2)


@inline
def no_split(bar: float) -> Split:
    return Split(-1, bar, 0.0, 0.0, truth(False), 0.0, 0, 0)


@inline
def _key_range(keys: Uint32s, count: int) -> tuple[int, int, bool]:
    """The lowest and highest code of a known value, and whether any value is missing."""
    lowest = highest = load(keys, 0, 8)
    below_known = lowest - 1  # missing wraps round to the top
    for first in range(8, count, 8):
        codes = load(keys, first, 8)
        lowest, highest, below_known = lower(lowest, codes), higher(highest, codes), lower(below_known, codes - 1)
    return signed(least(below_known)) + 1, signed(greatest(highest)), least(lowest) == 0


@subroutine
def split_number(
    sample: Sample, node: Summary, rules: Rules, scratch: Scratch, column: int, limit: int, bar: float
) -> Split:
    """The best threshold, given each row's code (below `limit`) in the keys. Missing values try both sides.

    Few rows are sorted. Many are counted into bins when the codes span a short range, or when a sampled tree may
    merge neighbouring codes. Its bins span only the node's own range, so they get finer as the tree gets deeper.
    """
    count, stride = node.end - node.start, bin_stride(node)
    keys, low, span, shift, spares, binned, any_missing = scratch.keys, 1, limit - 1, 0, 0, False, False
    if count > (_SORTED_ROWS if rules.sampled or limit <= FEW_ROWS else FEW_ROWS):
        low, high, any_missing = _key_range(keys, count)
        span = high - low + 1
        if span + any_missing < 2:
            return no_split(bar)
        if rules.sampled:
            shift = bit_length((span - 1) >> (bit_length(min(max(count, 32), MAX_BINS)) - 1))
        n_bins = ((span - 1) >> shift) + 2
        binned = n_bins * (stride + 6) < 16 * count and n_bins + 8 <= len(scratch.counting)
        # The lowest value is often zero, in most rows. Each addition to its bin would wait for the last, so it gets
        # eight more bins to take turns among.
        spares = 8 if binned and count > 128 and n_bins > 16 else 0
        lowest = load(scratch.counting, n_bins, 8) if spares else splat(np.uint32(1), 8)
        for first in range(0, count, 8):
            codes = load(keys, first, 8)
            store(keys, first, where(codes == low, lowest, where(codes == 0, codes, ((codes - low) >> shift) + 1)))
    n_bins = ((span - 1) >> shift) + 2
    if binned:
        fill_bins(sample, node, scratch, n_bins + spares)
        _merge_spares(scratch.table, stride, n_bins, spares)
        best, missing_right = cut_bins(node, rules.criterion, scratch, n_bins, any_missing, bar)
    else:
        sort_keys(scratch, count, n_bins)
        best, missing_right = cut_rows(sample, node, rules.criterion, scratch, scratch.order[:count], bar)
    return binary_split(node, column, best, low + (best.last << shift) - 1, missing_right)


@inline
def _merge_spares(table: Floats, stride: int, first: int, count: int) -> None:
    """Add these bins to bin 1."""
    for spare in range(first, first + count):
        for cell in range(0, stride, 2):
            store(table, stride + cell, load(table, stride + cell, 2) + load(table, spare * stride + cell, 2))


@inline
def is_nearly_empty(columns: Columns, column: int, count: int) -> bool:
    """Whether `split_sparse` suits a node of `count` rows. So few codes would not be merged in a sampled tree."""
    if not columns.n_sparse_rows:
        return False
    n_entries = columns.sparse[unsigned(column), END_ENTRY] - columns.sparse[unsigned(column), FIRST_ENTRY]
    return 2 * n_entries < count and columns.n_codes[unsigned(column)] <= min(count >> 1, MAX_BINS)


@subroutine
def split_sparse(
    columns: Columns, sample: Sample, node: Summary, rules: Rules, scratch: Scratch, column: int, bar: float
) -> Split:
    """What `split_number` finds, from only the cells that are not zero. The zeros' bin is what they leave."""
    own, n_codes, stride, table = columns.sparse[column], columns.n_codes[column], bin_stride(node), scratch.table
    zeros, any_inside = own[ZERO_CODE] * stride, False
    for cell in range(n_codes * stride):
        table[cell] = 0
    for cell in range(node.n_classes):
        table[zeros + cell] = scratch.totals[cell]
    if not node.n_classes:
        table[zeros] = node.weight  # and deviations from the mean add up to nothing
    for entry in columns.entries[own[FIRST_ENTRY] : own[END_ENTRY]]:
        at, first = node.start + scratch.places[entry & INDEX], signed(entry >> KEY_SHIFT) * stride
        if at < node.end and sample.rows[at] == entry & INDEX:
            any_inside = True
            for part in range(1 if node.n_classes else 2):
                cell = signed(sample.labels[at]) if node.n_classes else part
                table[first + cell] += sample.pairs[at, part]
                table[zeros + cell] -= sample.pairs[at, part]
    if not any_inside:
        return no_split(bar)
    best = cut_bins(node, rules.criterion, scratch, n_codes, False, bar)[0]
    return binary_split(node, column, best, best.last, False)


@inline
def random_position(value: float, is_category: bool, seed: int) -> float:
    """Where a value lies on the line that a random cut crosses. Levels, missing among them, lie at random."""
    return draw_fraction(seed, 2 if np.isnan(value) else int(value) + 3) if is_category else value


@subroutine
def split_at_random(
    columns: Columns, sample: Sample, node: Summary, rules: Rules, scratch: Scratch, column: int, seed: int, bar: float
) -> Split:
    """A threshold drawn uniformly between the node's lowest and highest value; missing values take a random side."""
    rows, values = sample.rows[node.start : node.end], scratch.spare_floats
    is_category = columns.n_levels[unsigned(column)] > 0
    for i in range(len(rows)):
        values[i] = random_position(value_at(columns, rows[i], column), is_category, seed)
    store(values, len(rows), splat(np.nan, 4))
    lows, highs = splat(np.inf, 4), splat(-np.inf, 4)
    for first in range(0, len(rows), 4):
        lows, highs = lower(load(values, first, 4), lows), higher(load(values, first, 4), highs)
    low, high = least(lows), greatest(highs)
    share, missing_right = draw_fraction(seed, 0), draw(seed, 1) & 1 == 1
    threshold = low * (1 - share) + high * share
    if not low < high:  # only the missing values can be parted from the rest
        threshold, missing_right = -np.inf, False
    elif not low <= threshold < high:
        threshold = low
    _fill_left_bin(sample, node, scratch, threshold, missing_right)
    return binary_split(
        node, column, scan_bins(node, rules.criterion, scratch, scratch.counting[:2], bar), threshold, missing_right
    )


@inline
def _fill_left_bin(sample: Sample, node: Summary, scratch: Scratch, threshold: float, missing_right: bool) -> None:
    """Sum into bin 0 the rows whose value, in the spare floats, goes left."""
    values, count = scratch.spare_floats, node.end - node.start
    if node.n_classes:
        for i in range(count):
            scratch.keys[i] = (values[i] > threshold) | (missing_right & np.isnan(values[i]))
        fill_bins(sample, node, scratch, 2)
        return
    pairs, missing = sample.pairs[node.start : node.end], splat(np.inf if missing_right else -np.inf, 4)
    sums = zeros = splat(0.0, 8)
    for first in range(0, count, 4):
        four = load(values, first, 4)
        four = where(four == four, four, missing)
        sums = sums + where(interleave(four, four) > threshold, zeros, load_part(pairs, 2 * first, 8))
    scratch.table[0], scratch.table[1] = total(every(sums, 0, 2)), total(every(sums, 1, 2))
