"""Following many rows through one tree, or one row through many trees.

All walks take each step together, so that their waits for memory overlap, and those that have ended drop out of the
list without a branch. A step is three short loops (fetch, test, move): in one long loop each walk would hold the
processor's queues for the whole of its wait.

A walk is its node << 32 | its owner, which is the number of its row or of its tree.
"""

import numpy as np

from inducer._jit import ConstInt32s, ConstInts2, Ints, Matrix, inline, kernel, subroutine, unsigned
from inducer._simd import convert, greatest, higher, load, prefetch, reinterpret, splat, store, where
from inducer.algorithms.tree import nodes as format_
from inducer.algorithms.tree.nodes import ConstNodes

MOST_WALKS = 512
# A scratch array starts with the walks. These lists follow, each with room for a last vector.
_CUTS, _TESTS, _VALUES, _CHILDREN, WALK_ROOM = range(MOST_WALKS + 8, 6 * (MOST_WALKS + 8), MOST_WALKS + 8)
_OWNER = (1 << 32) - 1


@subroutine
def walk(nodes: ConstNodes, routes: ConstInt32s, starts: ConstInts2, X: Matrix, scratch: Ints, ends: Ints) -> None:
    """Set `ends` to the node, counted within its tree, at which each walk ends. Either X or `starts` has one row."""
    count = len(ends)
    for owner in range(count):
        scratch[owner] = owner
    while count:
        _find_children(nodes, routes, starts, X, scratch, count)
        count = _move(nodes[starts[0, 0] :], scratch, count, ends)


@kernel
def step_from_each(
    nodes: ConstNodes, routes: ConstInt32s, starts: ConstInts2, X: Matrix, scratch: Ints, children: Ints
) -> None:
    """For each node of one tree, the child that the one row of X would take from it; 0 or less if it ends there."""
    for first in range(0, len(nodes), MOST_WALKS):
        count = min(MOST_WALKS, len(nodes) - first)
        for i in range(count):
            scratch[i] = (first + i) << 32
        _find_children(nodes, routes, starts, X, scratch, count)
        for i in range(count):
            children[first + i] = scratch[_CHILDREN + i]


@inline
def _find_children(
    nodes: ConstNodes, routes: ConstInt32s, starts: ConstInts2, X: Matrix, scratch: Ints, count: int
) -> None:
    if len(starts) == 1:
        own = nodes[starts[0, 0] :]
        for i in range(count):
            _fetch(own, scratch[i] >> 32, X, scratch[i] & _OWNER, scratch, i)
    else:
        for i in range(count):
            _fetch(nodes, starts[scratch[i] & _OWNER, 0] + (scratch[i] >> 32), X, 0, scratch, i)
    if _apply_tests(scratch, count) == format_.LISTED:
        _look_up_levels(routes, starts, scratch, count)


@inline
def _fetch(nodes: ConstNodes, at: int, X: Matrix, row: int, scratch: Ints, i: int) -> None:
    """Copy out a walk's cut, its test << 32 | first child, and the value to be tested."""
    node = nodes[unsigned(at)]
    cut, test = node["cut"], np.uint64(node["test"]) << np.uint64(32) | np.uint64(np.uint32(node["child"]))
    value = X[unsigned(row), test >> np.uint64(32 + format_.COLUMN_SHIFT)]
    scratch[unsigned(_TESTS + i)] = test
    scratch[unsigned(_CUTS + i)] = np.float64(cut).view(np.int64)
    scratch[unsigned(_VALUES + i)] = np.float64(value).view(np.int64)


@inline
def _apply_tests(scratch: Ints, count: int) -> int:
    """Fill the children for thresholds and masks. Return the highest kind of test among the walks."""
    kinds = splat(0, 8)
    store(scratch, _TESTS + count, kinds)
    for i in range(0, count, 8):
        cuts, tests = load(scratch, _CUTS + i, 8), load(scratch, _TESTS + i, 8)
        values, kind = reinterpret(load(scratch, _VALUES + i, 8), np.float64), tests >> 32 & format_.KIND
        levels = reinterpret(values + 2.0**52, np.int64) & 63  # the low bits of this sum
        above = convert(values > reinterpret(cuts, np.float64), np.int64)
        right = where(kind == format_.MASK, cuts >> levels & 1, above)
        right = where(values == values, right, convert(tests >> 32 & format_.MISSING_RIGHT > 0, np.int64))
        store(scratch, _CHILDREN + i, convert(convert(tests, np.int32), np.int64) + right)
        kinds = higher(kinds, kind)
    return greatest(kinds)


@inline
def _look_up_levels(routes: ConstInt32s, starts: ConstInts2, scratch: Ints, count: int) -> None:
    for i in range(count):
        test, tree = scratch[_TESTS + i], scratch[i] & _OWNER if len(starts) > 1 else 0
        if test >> 32 & format_.LISTED:
            route = starts[tree, 2] + int(np.int64(scratch[_CUTS + i]).view(np.float64))
            branch = listed_child(routes, route, np.int64(scratch[_VALUES + i]).view(np.float64))
            scratch[_CHILDREN + i] = where(branch == format_.STOP, 0, (test & _OWNER) + branch)


@inline
def _move(nodes: ConstNodes, scratch: Ints, count: int, ends: Ints) -> int:
    """Return the number of walks that go on."""
    kept = 0
    for i in range(count):
        walk, child = scratch[i], scratch[unsigned(_CHILDREN + i)]
        prefetch(nodes, child)
        ends[walk & _OWNER], scratch[unsigned(kept)] = walk >> 32, child << 32 | walk & _OWNER
        kept += child > walk >> 32
    return kept


@inline
def listed_child(routes: ConstInt32s, start: int, value: float) -> int:
    """Which child a level takes at the LISTED node whose route begins at `start`, or STOP."""
    if np.isnan(value):
        return routes[start + format_.MISSING_CHILD]
    count, level = routes[start + format_.N_LISTED], int(value)
    at, span = start + format_.HEADER, np.int64(count)
    while span > 1:
        half = span >> 1
        at, span = where(routes[unsigned(at + half)] <= level, at + half, at), span - half
    return routes[at + count] if count and routes[at] == level else routes[start + format_.ABSENT_CHILD]
