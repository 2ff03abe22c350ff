"""Building a k-d tree. Each node has a tight box, and each leaf lies column by column, to be measured as one vector."""

from typing import NamedTuple

import numpy as np

from inducer._jit import ConstFloats, ConstFloats2, Floats, Int32s, Int32s2, Ints, bundle, inline, kernel, unsigned
from inducer._simd import first_true, greatest, higher, lane, load, load_part, splat, where
from inducer._threads import parallel_map
from inducer.algorithms.casts import signed
from inducer.algorithms.neighbors.metric import PADDING, Metric

LEAF = 32
START, COUNT, CHILD, COLUMN = range(4)  # a node's fields. Its second child follows the first, and a leaf has child 0.
_SAMPLE = 16
_CELLS_PER_BRANCH = 1 << 16  # a branch is one task, and its rows stay in the cache


@bundle
class KdTree(NamedTuple):
    nodes: Int32s2
    cuts: Floats  # values below go to the first child; NaN where the points were simply halved
    order: Int32s  # the points, leaf by leaf
    leaves: Floats  # from START * width: [width, COUNT]
    boxes: Floats  # [nodes, low and high, width]; unbounded in a column where a point has a gap


def build_tree(points: ConstFloats2, metric: Metric, n_threads: int) -> KdTree:
    n_points, width = points.shape
    order, units = np.arange(n_points, dtype=np.int32), np.minimum(metric.factors, metric.caps)

    def grow(start: int, count: int, largest: int) -> tuple[Int32s2, Floats]:
        nodes, cuts = np.empty((2 * count, 4), np.int32), np.empty(2 * count)
        nodes[0] = start, count, 0, 0
        n_nodes = _grow(points, units, largest, order, nodes, cuts)
        return nodes[:n_nodes].copy(), cuts[:n_nodes].copy()

    largest = max(_CELLS_PER_BRANCH // width, n_points // 32, 2048)
    nodes, cuts = trunk = grow(0, n_points, largest if n_points > largest else LEAF)
    spans: list[tuple[int, int]] = []
    if n_points > largest:
        tips = np.flatnonzero(nodes[:, CHILD] == 0).tolist()
        branches = parallel_map(lambda tip, _: grow(trunk[0][tip, START], trunk[0][tip, COUNT], LEAF), tips, n_threads)
        nodes, cuts, spans = _graft(trunk, tips, branches)
    leaves, boxes = np.empty(points.size + LEAF), np.zeros(2 * len(nodes) * width + PADDING)
    leaves[-LEAF:] = 0
    tree = KdTree(nodes, cuts, order, leaves, boxes)
    parallel_map(lambda span, _: _fill(points, tree, *span), spans, n_threads)
    _fill(points, tree, 0, len(trunk[0]))
    return tree


def _graft(
    trunk: tuple[Int32s2, Floats], tips: list[int], branches: list[tuple[Int32s2, Floats]]
) -> tuple[Int32s2, Floats, list[tuple[int, int]]]:
    """One table of nodes, in which each branch's root replaces its tip, and where the rest of each branch lies."""
    spans, end = [], len(trunk[0])
    for tip, (nodes, cuts) in zip(tips, branches, strict=True):
        nodes[:, CHILD] += (nodes[:, CHILD] > 0) * (end - 1)
        trunk[0][tip], trunk[1][tip] = nodes[0], cuts[0]
        spans.append((end, end := end + len(nodes) - 1))
    nodes = np.concatenate([trunk[0], *(branch[0][1:] for branch in branches)])
    cuts = np.concatenate([trunk[1], *(branch[1][1:] for branch in branches)])
    return nodes, cuts, spans


@inline
def _choose_cut(points: ConstFloats2, units: ConstFloats, order: Int32s, start: int, count: int) -> tuple[int, float]:
    """The column that varies most in a sample, and its mean there. Unlike a median, that never falls within a level."""
    width, best, column, cut = points.shape[1], -1.0, 0, 0.0
    zeros, step = splat(0.0, 8), count // _SAMPLE
    for first in range(0, width, 8):
        origin, sums, squares = load_part(points, order[unsigned(start)] * width + first, 8), zeros, zeros
        for draw in range(1, _SAMPLE):
            offset = load_part(points, order[unsigned(start + draw * step)] * width + first, 8) - origin
            offset = where(offset == offset, offset, zeros)
            sums, squares = sums + offset, squares + offset * offset
        unit, mean = load(units, first, 8), sums * (1 / _SAMPLE)
        spread = higher((squares - sums * mean) * unit * unit, zeros)
        if greatest(spread) > best:
            best = greatest(spread)
            at = first_true(spread == best)
            column, cut = first + at, lane(origin + mean, at)
    return column, cut


@kernel
def _grow(points: ConstFloats2, units: ConstFloats, largest: int, order: Int32s, nodes: Int32s2, cuts: Floats) -> int:
    """Split nodes[0] until no leaf has more than `largest` points, rearranging `order`. Returns the number of nodes."""
    node, n_nodes = 0, 1
    while node < n_nodes:
        start, count = signed(nodes[node, START]), signed(nodes[node, COUNT])
        if count > largest:
            column, cut = _choose_cut(points, units, order, start, count)
            middle = start
            for at in range(start, start + count):
                point = order[unsigned(at)]
                order[unsigned(at)], order[unsigned(middle)] = order[unsigned(middle)], point
                middle += points[unsigned(point), unsigned(column)] < cut
            if middle == start or middle == start + count:
                middle, cut = start + count // 2, np.nan
            nodes[node, CHILD], nodes[node, COLUMN], cuts[node] = n_nodes, column, cut
            nodes[n_nodes, START], nodes[n_nodes, COUNT], nodes[n_nodes, CHILD] = start, middle - start, 0
            nodes[n_nodes + 1, START], nodes[n_nodes + 1, COUNT] = middle, start + count - middle
            nodes[n_nodes + 1, CHILD] = 0
            n_nodes += 2
        node += 1
    return n_nodes


@kernel
def _fill(points: ConstFloats2, tree: KdTree, first: int, end: int) -> None:
    """Write the leaves and boxes of nodes[first:end], children before parents."""
    width, boxes = points.shape[1], tree.boxes
    for node in range(end - 1, first - 1, -1):
        start, count, child = tree.nodes[node, START], tree.nodes[node, COUNT], tree.nodes[node, CHILD]
        for side in range(2 if child else 0):
            for column in range(width):
                one = boxes[unsigned((2 * child + side) * width + column)]
                other = boxes[unsigned((2 * child + 2 + side) * width + column)]
                boxes[unsigned((2 * node + side) * width + column)] = max(one, other) if side else min(one, other)
        for column in range(0 if child else width):
            low, high, gap = np.inf, -np.inf, False
            for at in range(count):
                value = points[unsigned(tree.order[unsigned(start + at)]), column]
                tree.leaves[unsigned(start * width + column * count + at)] = value
                low, high, gap = value if value < low else low, value if value > high else high, gap | (value != value)
            boxes[unsigned(2 * node * width + column)] = -np.inf if gap else low
            boxes[unsigned((2 * node + 1) * width + column)] = np.inf if gap else high


@kernel
def home_leaves(tree: KdTree, queries: ConstFloats2, keys: Ints) -> None:
    """keys[query] = its leaf's START << 32 | query. In that order, each query finds most of its leaves in the cache."""
    for first in range(0, len(queries), 16):  # several at once, since each step waits for the one before
        end, moving = min(first + 16, len(queries)), True
        for query in range(first, end):
            keys[unsigned(query)] = 0
        while moving:
            moving = False
            for query in range(first, end):
                node = unsigned(keys[unsigned(query)])
                child = signed(tree.nodes[node, CHILD])
                column = where(child > 0, signed(tree.nodes[node, COLUMN]), signed(0))
                right = queries[unsigned(query), unsigned(column)] >= tree.cuts[node]
                keys[unsigned(query)] = where(child > 0, child + right, signed(node))
                moving |= child > 0
        for query in range(first, end):
            keys[query] = signed(tree.nodes[keys[query], START]) << 32 | query
