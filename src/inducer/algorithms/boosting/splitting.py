"""The best split of a node on one column, from its cumulative histogram.

With gradient sum G and Hessian sum H, a leaf of value v = -G / (H + l2) lowers the loss by half of G ** 2 / (H + l2).
A split's gain is the rise in that quantity. It is the tree engine's variance gain, with Hessians for weights.
"""

from typing import Any, NamedTuple

import numpy as np

from inducer._jit import Int32s, Ints, inline, subroutine, unsigned
from inducer._simd import convert, first_true, greatest, higher, load, lower, splat, store, total, where
from inducer.algorithms.boosting.histogram import sums_through
from inducer.algorithms.boosting.layout import VECTOR, Layout
from inducer.algorithms.boosting.workspace import Settings, Workspace

MIN_HESSIAN = 1e-3
_HIGHEST = (1 << 63) - 1


class Scan(NamedTuple):
    """A node's totals and limits, in the rounded units of its histogram."""

    g: int
    h: int
    c: int
    l2: float
    min_h: int
    min_c: int
    low: float  # the bounds that monotonic constraints put on its value
    high: float
    bounded: bool


@inline
def scan_of(settings: Settings, work: Workspace, node: int) -> Scan:
    span, state = work.spans[node], work.state[0]
    min_c = int(min(settings.min_leaf * state["c_scale"], 2.0**30)) + 1
    # Rows that are already predicted with certainty say little, so a leaf needs its share of the curvature as well.
    share = settings.min_leaf * state["c_scale"] / span["c"]
    min_h = int(min(max(MIN_HESSIAN * state["h_scale"], share * span["h"] * (1 - 1e-6)), 2.0**30)) + 1
    l2 = settings.l2 * state["h_scale"]
    return Scan(span["g"], span["h"], span["c"], l2, min_h, min_c, span["low"], span["high"], settings.monotone)


@inline
def bounded_value(scan: Scan, g: int, h: int) -> float:
    return min(max(-g / (h + scan.l2), scan.low), scan.high)


@inline
def _merits(histogram: Int32s, at: int, scan: Scan, direction: int, g0: int, h0: int, c0: int) -> Any:
    """For eight cuts, numbers that rise with the gain; -inf where a cut is not allowed. (g0, h0, c0) goes right."""
    g, h, c = load(histogram, at, 8) - g0, load(histogram, at + 8, 8) - h0, load(histogram, at + 16, 8) - c0
    # Parting the missing values from all others is the cut after bin 0, so here known values must join them.
    most = scan.c - max(scan.min_c, c0 + 1)
    allowed = (c >= scan.min_c) & (c <= most) & (h >= scan.min_h) & (h <= scan.h - scan.min_h)
    left, right = convert(h, np.float32) + scan.l2, convert(splat(np.int32(scan.h), 8) - h, np.float32) + scan.l2
    pull = convert(g, np.float32)
    if scan.bounded:
        low, high, right_pull = splat(np.float32(-scan.high), 8), splat(np.float32(-scan.low), 8), (pull - scan.g) * -1
        drop, right_drop = lower(higher(pull / left, low), high), lower(higher(right_pull / right, low), high)
        allowed = allowed & ((drop - right_drop) * direction >= 0)
        merits = drop * (pull * 2 - left * drop) + right_drop * (right_pull * 2 - right * right_drop)
    else:
        deviation = pull - left * (scan.g / (scan.h + 2 * scan.l2))
        merits = deviation * deviation / (left * right)
    return where(allowed, merits, splat(np.float32(-np.inf), 8))


@subroutine
def _best_cut(
    histogram: Int32s, scan: Scan, direction: int, g0: int, h0: int, c0: int, bar: float
) -> tuple[float, int]:
    """The greatest gain and the first bin that gives it; bin -1 if it is not above both `bar` and rounding."""
    best = splat(np.float32(-np.inf), 8)
    for at in range(0, len(histogram), 3 * VECTOR):
        best = higher(best, _merits(histogram, at, scan, direction, g0, h0, c0))
    merit, value = greatest(best), bounded_value(scan, scan.g, scan.h)
    unsplit = -value * (2 * scan.g + (scan.h + scan.l2) * value)
    gain = merit - unsplit
    if not scan.bounded:
        gain = merit * (scan.h + 2 * scan.l2) - unsplit * scan.l2 / (scan.h + 2 * scan.l2)
    if gain > max(bar, abs(unsplit) * (1e-6 if scan.bounded else 1e-11)):
        for at in range(0, len(histogram), 3 * VECTOR):
            lane = first_true(_merits(histogram, at, scan, direction, g0, h0, c0) == merit)
            if lane < VECTOR:
                return gain, at // 3 + lane
    return gain, -1


@inline
def search_number(settings: Settings, work: Workspace, histogram: Int32s, scan: Scan, column: int, result: int) -> None:
    """Improve work.found[result]. Missing values, which fill bin 0, try both sides."""
    split = work.found[result]
    g0, h0, c0 = sums_through(histogram, 0)
    for side in range(2 if c0 else 1):
        gain, last = _best_cut(
            histogram, scan, settings.directions[column], side * g0, side * h0, side * c0, split["merit"]
        )
        if last < 0:
            continue
        g, h, c = sums_through(histogram, last)
        after = last + 1
        while sums_through(histogram, after)[2] == c:  # the cut goes in the middle of any empty bins
            after += 1
        split["column"], split["gain"], split["merit"] = column, gain, gain
        split["last"] = (last + after - 1) // 2 if last else 0
        split["g"], split["h"], split["c"] = g - side * g0, h - side * h0, c - side * c0
        split["saw_missing"], split["missing_right"] = c0 > 0, side if c0 else 2 * c < scan.c


@subroutine
def search_levels(
    layout: Layout,
    settings: Settings,
    work: Workspace,
    worker: int,
    histogram: Int32s,
    scan: Scan,
    column: int,
    result: int,
) -> None:
    """Order the levels by their smoothed value and cut that order. Levels that the node lacks join the heavier side.

    The more levels, the more a split gains from noise alone, so that much is taken off when it competes.
    """
    split, state, scratch = work.found[result], work.state[0], work.levels[worker]
    ordered, bins = scratch[:192], scratch[192:]
    smoothing = settings.level_smoothing * scan.h / scan.c * state["c_scale"]
    count = _order_levels(histogram, layout.n_bins[column], scan, smoothing, work.level_keys[worker], bins)
    if count < 2:
        return
    g, h, c = 0, 0, 0
    for place in range((count + VECTOR - 1) & -VECTOR):
        if place < count:
            own = _sums_of(histogram, bins[place])
            g, h, c = g + own[0], h + own[1], c + own[2]
        at = 3 * (place & -VECTOR) + (place & (VECTOR - 1))
        ordered[at], ordered[at + VECTOR], ordered[at + 2 * VECTOR] = g, h, c
    chance = settings.level_penalty * state["dispersion"] * (count - 2)
    gain, last = _best_cut(ordered[: 3 * ((count + VECTOR - 1) & -VECTOR)], scan, 0, 0, 0, 0, split["merit"] + chance)
    if last < 0:
        return
    split["column"], split["gain"], split["merit"] = column, gain, gain - chance
    split["g"], split["h"], split["c"] = sums_through(ordered, last)
    right = -1 if 2 * split["c"] < scan.c else 0
    for place in range(count):
        bit = 1 << ((bins[place] - 1) & 63)  # missing takes the sign bit
        right = right | bit if place > last else right & ~bit
    split["levels"], split["missing_right"], split["saw_missing"] = right, right < 0, sums_through(histogram, 0)[2] > 0


@inline
def varies(histogram: Int32s, common: int, scan: Scan) -> bool:
    """Whether the rows outside one bin could fill a leaf. In a small node, those of most words cannot."""
    return scan.c - _sums_of(histogram, common)[2] >= scan.min_c


@inline
def _sums_of(histogram: Int32s, at: int) -> tuple[int, int, int]:
    through, before = sums_through(histogram, at), sums_through(histogram, at - 1) if at else (0, 0, 0)
    return through[0] - before[0], through[1] - before[1], through[2] - before[2]


@inline
def _order_levels(histogram: Int32s, n_bins: int, scan: Scan, smoothing: float, keys: Ints, bins: Int32s) -> int:
    """Fill `bins` with those that hold rows, by rising gradient ratio, and return their number."""
    count, present, mean = 0, bins[64:], scan.g / scan.h
    for at in range(n_bins):
        g, h, c = _sums_of(histogram, at)
        # A whole number in the ratio's order. Its low bits are the bin, so that no two are equal.
        bits = np.float64((g - mean * h) / (h + smoothing + 1)).view(np.int64)
        keys[unsigned(count)], present[unsigned(count)] = (bits ^ (bits >> 63 & _HIGHEST)) & -64 | at, at
        count += c > 0
    store(keys, count, splat(_HIGHEST, 4))
    for i in range(count):
        below = splat(0, 4)
        for first in range(0, count, 4):
            below = where(load(keys, first, 4) < keys[i], below + 1, below)
        bins[unsigned(total(below))] = present[i]
    return count
