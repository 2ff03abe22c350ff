"""The best cut along rows or bins that are in order.

With weight W in the node, L and R on the two sides, and D the squared deviation of the left side's sums from their
expected values, a cut removes D W / (L R) of the variance or Gini impurity.
"""

from typing import NamedTuple

import numpy as np

from inducer._jit import Floats2, Uint32s, Uint64s, inline, subroutine, unsigned
from inducer._simd import load, prefetch, splat, store, total
from inducer.algorithms.tree.sorting import INDEX, KEY_SHIFT, bin_stride
from inducer.algorithms.tree.summary import TIE, Summary, x_log_x
from inducer.algorithms.tree.workspace import VARIANCE, Sample, Scratch

_CACHED_ROWS, _AHEAD = 1 << 15, 32


class Cut(NamedTuple):
    bar: float  # the gain that another cut must exceed: this one's, plus the width of a tie
    last: int  # the last key or place on the left; -1 if nothing has passed the bar
    left: float  # weight
    n_tried: int  # allowed cuts; counted under entropy only, for C4.5's penalty


@inline
def _offer(best: Cut, node: Summary, last: int, left: float, spread: float, allowed: bool) -> Cut:
    """The better of `best` and a cut whose gain is spread / (L R). Most fail the first test, before any division."""
    right = node.weight - left
    if allowed & (spread > best.bar * (left * right)) and min(left, right) >= node.min_leaf:
        return Cut(spread / (left * right) + TIE * node.impurity, last, left, best.n_tried)
    return best


@inline
def _offer_entropy(best: Cut, node: Summary, scratch: Scratch, last: int, left: float, purity: float) -> Cut:
    """`purity` is the sum of c log c over the class weights of both sides."""
    right = node.weight - left
    if min(left, right) < node.min_leaf:
        return best
    gain = node.impurity + purity - x_log_x(scratch.x_log_x, left) - x_log_x(scratch.x_log_x, right)
    return _offer(Cut(best.bar, best.last, best.left, best.n_tried + 1), node, last, left, gain * left * right, True)


@inline
def _split_purity(scratch: Scratch, label: int) -> float:
    left = scratch.left[unsigned(label)]
    return x_log_x(scratch.x_log_x, left) + x_log_x(scratch.x_log_x, scratch.totals[unsigned(label)] - left)


@inline
def _start_classes(node: Summary, scratch: Scratch) -> float:
    """Empty the left side. Return the sum of the squared class shares."""
    squares = splat(0.0, 4)
    for first in range(0, node.n_classes, 4):
        store(scratch.left, first, splat(0.0, 4))
        squares = squares + load(scratch.totals, first, 4) * load(scratch.totals, first, 4)
    return total(squares) / (node.weight * node.weight)


@inline
def _gini_spread(node: Summary, left: float, squares: float, overlap: float, share_squares: float) -> float:
    """D W, from the sums over classes of left ** 2, of left * total and of share ** 2."""
    return (squares + left * left * share_squares) * node.weight - 2 * left * overlap


@inline
def cut_rows(
    sample: Sample, node: Summary, criterion: int, scratch: Scratch, order: Uint64s, bar: float
) -> tuple[Cut, bool]:
    """The best threshold, and whether missing values go right. They have key 0, and try both sides."""
    n_missing, best, missing_right = 0, Cut(bar, -1, 0.0, 0), False
    while n_missing < len(order) and order[unsigned(n_missing)] >> KEY_SHIFT == 0:
        n_missing += 1
    for side in range(2 if n_missing else 1):
        cut = scan_rows(sample, node, criterion, scratch, order[side * n_missing :], best.bar)
        if cut.last >= 0:
            best, missing_right = cut, side == 1
    return best, missing_right


@inline
def cut_bins(
    node: Summary, criterion: int, scratch: Scratch, n_bins: int, any_missing: bool, bar: float
) -> tuple[Cut, bool]:
    """The same for the table's first bins, of which bin 0 holds any missing values."""
    best, missing_right = Cut(bar, -1, 0.0, 0), False
    for first in range(0 if any_missing else 1, 2):
        cut = scan_bins(node, criterion, scratch, scratch.counting[first:n_bins], best.bar)
        if cut.last >= 0:
            best, missing_right = Cut(cut.bar, cut.last + first, cut.left, cut.n_tried), any_missing and first == 1
    return best, missing_right


@inline
def _take(order: Uint64s, i: int, pairs: Floats2, labels: Uint32s, labelled: bool) -> tuple[int, int]:
    """The row and key at a place in the order. In a node that outgrows the cache, also sends for a later row."""
    if len(order) > _CACHED_ROWS and i + _AHEAD < len(order):
        later = order[unsigned(i + _AHEAD)] & INDEX
        prefetch(pairs, later + later)
        if labelled:
            prefetch(labels, later)
    return order[i] & INDEX, order[i] >> KEY_SHIFT


@subroutine
def scan_rows(sample: Sample, node: Summary, criterion: int, scratch: Scratch, order: Uint64s, bar: float) -> Cut:
    """Move the rows in `order` to the left one by one, and try a cut wherever the key changes."""
    pairs, labels = sample.pairs[node.start : node.end], sample.labels[node.start : node.end]
    best, left = Cut(bar, -1, 0.0, 0), 0.0
    if node.n_classes == 0:
        deviation, scale = 0.0, node.scale * node.weight
        for i in range(len(order) - 1):
            row, key = _take(order, i, pairs, labels, False)
            left, deviation = left + pairs[row, 0], deviation + pairs[row, 1]
            best = _offer(best, node, key, left, deviation * deviation * scale, key != order[i + 1] >> KEY_SHIFT)
        return best
    share_squares, squares, overlap = _start_classes(node, scratch), 0.0, 0.0
    if criterion == VARIANCE:
        for i in range(len(order) - 1):
            row, key = _take(order, i, pairs, labels, True)
            weight, label = pairs[row, 0], labels[row]
            squares += weight * (2 * scratch.left[label] + weight)
            left, overlap = left + weight, overlap + weight * scratch.totals[label]
            scratch.left[label] += weight
            spread = _gini_spread(node, left, squares, overlap, share_squares)
            best = _offer(best, node, key, left, spread, key != order[i + 1] >> KEY_SHIFT)
        return best
    purity = x_log_x(scratch.x_log_x, node.weight) - node.impurity
    for i in range(len(order) - 1):
        row, key = _take(order, i, pairs, labels, True)
        before = _split_purity(scratch, labels[row])
        scratch.left[labels[row]] += pairs[row, 0]
        left, purity = left + pairs[row, 0], purity + (_split_purity(scratch, labels[row]) - before)
        if key != order[i + 1] >> KEY_SHIFT:
            best = _offer_entropy(best, node, scratch, key, left, purity)
    return best


@subroutine
def scan_bins(node: Summary, criterion: int, scratch: Scratch, bins: Uint32s, bar: float) -> Cut:
    """Move table[bins[0]], table[bins[1]], ... to the left, and try a cut after each but the last."""
    table, best, left = scratch.table, Cut(bar, -1, 0.0, 0), 0.0
    if node.n_classes == 0:
        deviation, scale = 0.0, node.scale * node.weight
        for place in range(len(bins) - 1):
            cell = np.int64(bins[place]) * 2
            left, deviation = left + table[cell], deviation + table[cell + 1]
            best = _offer(best, node, place, left, deviation * deviation * scale, True)
        return best
    share_squares, stride = _start_classes(node, scratch), bin_stride(node)
    for place in range(len(bins) - 1):
        weights = squares = overlap = splat(0.0, 4)
        for first in range(0, stride, 4):
            sums = load(scratch.left, first, 4) + load(table, bins[place] * stride + first, 4)
            store(scratch.left, first, sums)
            weights, squares = weights + sums, squares + sums * sums
            overlap = overlap + sums * load(scratch.totals, first, 4)
        before, left = left, total(weights)
        if criterion == VARIANCE:
            spread = _gini_spread(node, left, total(squares), total(overlap), share_squares)
            best = _offer(best, node, place, left, spread, True)
        elif left > before:
            purity = 0.0
            for label in range(node.n_classes):
                purity += _split_purity(scratch, label)
            best = _offer_entropy(best, node, scratch, place, left, purity)
    return best


@inline
def bin_weight(node: Summary, scratch: Scratch, at: int) -> float:
    first, weight = at * bin_stride(node), 0.0
    for cell in range(first, first + max(1, node.n_classes)):
        weight += scratch.table[unsigned(cell)]
    return weight


@inline
def multiway_gain(node: Summary, scratch: Scratch, bins: Uint32s) -> tuple[float, float]:
    """The information gain of giving each bin a child, and the information in the split itself."""
    gain, information = node.impurity, x_log_x(scratch.x_log_x, node.weight)
    for at in bins:
        size = x_log_x(scratch.x_log_x, bin_weight(node, scratch, at))
        gain, information = gain - size, information - size
        for label in range(node.n_classes):
            gain += x_log_x(scratch.x_log_x, scratch.table[unsigned(at * bin_stride(node) + label)])
    return gain, information
