"""Searching a k-d tree, in float64 and with any metric. Where no box can be ruled out, it is a vectorised scan."""

from typing import Annotated, Any

import numpy as np
from numba import types

from inducer._jit import ConstFloats2, Floats, inline, kernel, unsigned
from inducer._simd import (
    Vector,
    first_true,
    greatest,
    higher,
    least,
    load,
    lower,
    magnitude,
    multiply_add,
    splat,
    total,
    where,
)
from inducer.algorithms.casts import signed
from inducer.algorithms.neighbors.found import (
    BUDGET,
    NO_LIMIT,
    Found,
    Heap,
    Question,
    admit,
    close_list,
    has_room,
    mass_of,
    reach,
)
from inducer.algorithms.neighbors.kdtree import CHILD, COLUMN, COUNT, LEAF, START, KdTree
from inducer.algorithms.neighbors.metric import FAR, LARGEST, MIXED, POWER, SUM, Metric, combined

_Leaf = Annotated[Any, Vector(types.float64, LEAF)]
_LANES = np.arange(float(LEAF))


@inline
def _to_box(tree: KdTree, node: int, query: Floats, width: int, metric: Metric) -> float:
    """No point of the node has a smaller result from `_to_leaf`."""
    zeros = sums = splat(0.0, 8)
    for first in range(0, width, 8):
        at, values = 2 * node * width + first, load(query, first, 8)
        outside = higher(higher(load(tree.boxes, at, 8) - values, values - load(tree.boxes, at + width, 8)), zeros)
        gaps = outside * load(metric.factors, first, 8)
        if metric.kind <= POWER:
            sums = multiply_add(gaps, gaps, sums)
        else:
            sums = higher(gaps, sums) if metric.kind == LARGEST else sums + lower(gaps, load(metric.caps, first, 8))
    return min(greatest(sums) if metric.kind == LARGEST else total(sums), FAR)


@inline
def _to_leaf(tree: KdTree, start: int, count: int, query: Floats, width: int, metric: Metric) -> _Leaf:
    """Each point's reduced distance, or for POWER its sum of squares. Spare lanes are infinite."""
    zeros = sums = splat(0.0, LEAF)
    if metric.kind <= POWER:
        for column in range(width):
            gaps = (load(tree.leaves, start * width + column * count, LEAF) - query[column]) * metric.factors[column]
            sums = multiply_add(gaps, gaps, sums)
    else:
        shared = zeros
        for column in range(width):
            gaps = magnitude(load(tree.leaves, start * width + column * count, LEAF) - query[column])
            gaps = gaps * metric.factors[column]
            if metric.kind <= LARGEST:
                sums = sums + gaps if metric.kind == SUM else higher(gaps, sums)
            else:
                sums = where(gaps == gaps, sums + lower(gaps, splat(metric.caps[column], LEAF)), sums)
                shared = where(gaps == gaps, shared + metric.shares[column], shared)
        if metric.kind > LARGEST:
            sums = where(shared > 0.0, sums / shared, splat(1.0, LEAF))
    return where(load(_LANES, 0, LEAF) < count, lower(sums, splat(FAR, LEAF)), splat(np.inf, LEAF))


@inline
def _go_home(tree: KdTree, query: Floats, metric: Metric, stack: Floats) -> int:
    """Stack the query's own leaf on the branches passed on the way. Their cuts bound them, sooner than boxes would."""
    node, depth = 0, 0
    while metric.kind != MIXED and tree.nodes[unsigned(node), CHILD]:  # a cut says nothing about a gap
        child, column = signed(tree.nodes[unsigned(node), CHILD]), unsigned(tree.nodes[unsigned(node), COLUMN])
        right = query[column] >= tree.cuts[unsigned(node)]
        gap = abs(query[column] - tree.cuts[unsigned(node)]) * metric.factors[column]
        bound = min(gap * gap if metric.kind <= POWER else gap, FAR) if gap == gap else 0.0
        stack[unsigned(depth)], stack[unsigned(depth + 1)] = child + 1 - right, bound
        node, depth = child + right, depth + 2
    stack[unsigned(depth)], stack[unsigned(depth + 1)] = node, 0.0
    return depth + 2


@kernel
def search_tree(
    tree: KdTree,
    queries: ConstFloats2,
    question: Question,
    metric: Metric,
    found: Found,
    heap: Heap,
    query: Floats,
    gaps: Floats,
    stack: Floats,
) -> tuple[int, int]:
    """Fills `found` for the first few queries. Returns how many, and the number of leaves measured.

    `stack` has room for a node and its bound at each level.
    """
    width, n_leaves, cost = queries.shape[1], 0, LEAF * queries.shape[1] * (32 if metric.kind == POWER else 1)
    # The sum of squares is at most this many times the square of another power's distance.
    stretch = max(1.0, float(width) ** (1 - 2 / metric.power)) if metric.kind == POWER else 1.0
    for row in range(len(queries)):
        if not has_room(found, row, len(tree.order)) or n_leaves * cost > BUDGET:
            return row, n_leaves
        for column in range(width):
            query[column] = queries[row, column]
        size, held, limit, end = 0, 0.0, NO_LIMIT, found.starts[row]
        depth = _go_home(tree, query, metric, stack)
        while depth:
            depth -= 2
            node, bound, loose = int(stack[unsigned(depth)]), stack[unsigned(depth + 1)], min(limit * stretch, NO_LIMIT)
            while bound <= loose and tree.nodes[unsigned(node), CHILD]:
                child = signed(tree.nodes[unsigned(node), CHILD])
                left, right = _to_box(tree, child, query, width, metric), _to_box(tree, child + 1, query, width, metric)
                stack[unsigned(depth)], stack[unsigned(depth + 1)] = child + (left <= right), max(left, right)
                depth += 2 * (max(left, right) <= loose)
                node, bound = child + (left > right), min(left, right)
            if bound > loose:
                continue
            start, count = signed(tree.nodes[unsigned(node), START]), signed(tree.nodes[unsigned(node), COUNT])
            distances = _to_leaf(tree, start, count, query, width, metric)
            n_leaves += 1
            while first_true(distances <= min(limit * stretch, NO_LIMIT)) < LEAF:
                distance = least(distances)  # nearest first, so that few enter the heap only to leave it
                at = first_true(distances == distance)
                distances = where(load(_LANES, 0, LEAF) == at, splat(np.inf, LEAF), distances)
                if metric.kind == POWER:
                    for column in range(width):
                        value = tree.leaves[start * width + column * count + at]
                        gaps[column] = abs(value - query[column]) * metric.factors[column]
                    distance = combined(gaps, width, metric)
                point = tree.order[unsigned(start + at)]
                found.points[unsigned(end)], found.distances[unsigned(end)] = point, distance
                end += 1
                size, held = admit(heap, size, held, distance, mass_of(point, question), question.k)
                limit = reach(heap.keys[0], question, metric) if held >= question.k else NO_LIMIT
        close_list(found, row, end, limit, metric)
    return len(queries), n_leaves
