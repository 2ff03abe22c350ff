"""Sending rows down trees.

Eight rows step together in registers, without a branch, so that their waits for memory overlap. They read their values
from a tile, [columns, 2, 8]: the second copy of a column has infinity for a missing value, so a node's MISSING_RIGHT
bit is simply part of the address.
"""

import numpy as np

from inducer._jit import (
    Bytes2,
    ConstFloats2,
    ConstInt32s,
    ConstInts2,
    Floats,
    Floats2,
    Int32s2,
    Ints,
    Matrix,
    aligned,
    inline,
    kernel,
    subroutine,
    unsigned,
)
from inducer._simd import join, splat, store, where
from inducer._threads import parallel_map
from inducer.algorithms.tree import nodes as format_
from inducer.algorithms.tree.nodes import ConstNodes, Trees
from inducer.algorithms.tree.sweep import MOST_SWEPT_NODES, SWEEP_ROWS, sweep

_LANES = 8
_FEW_ROWS = 2  # these are quicker one by one
_SPARE = 2 * MOST_SWEPT_NODES
_BLOCK_CELLS = 1 << 14  # fits the second-level cache beside a small tree
_SHARED_WALKS = 1 << 15
_WALKS_PER_TASK = 1 << 20
_NO_BITS, _NO_SUMS, _NO_NODES = np.empty((0, 0), np.uint8), np.empty((0, 0)), np.empty((0, 0), np.int32)

Lanes = tuple[int, int, int, int, int, int, int, int]


def leaves(trees: Trees, X: Matrix, n_threads: int) -> Int32s2:
    """[rows, trees]: the node, counted within its tree, at which each row ends."""
    found = np.empty((len(X), trees.n_trees), np.int32)
    _by_blocks(trees, X, _NO_BITS, _NO_SUMS, found, n_threads)
    return found


def sum_values(trees: Trees, X: Matrix, n_threads: int, skipped: Bytes2 = _NO_BITS, n_outputs: int = 0) -> Floats2:
    """[rows, outputs]: the sum of the trees' answers, added in the order of the trees.

    `skipped[tree]` has a bit, lowest first, for each row that the tree is not to answer. Trees that answer with one
    number take turns among `n_outputs`, if that is given.
    """
    sums = np.zeros((len(X), n_outputs or trees.values.shape[1]))
    _by_blocks(trees, X, skipped, sums, _NO_NODES, n_threads)
    return sums


def _by_blocks(trees: Trees, X: Matrix, skipped: Bytes2, sums: Floats2, found: Int32s2, n_threads: int) -> None:
    model, (n_rows, n_columns) = (trees.nodes, trees.routes, trees.starts, trees.values, trees.n_pure), X.shape
    if n_rows <= _LANES:
        _walk_trees(
            *model, X, skipped, 0, np.empty(2 * _LANES * n_columns), np.empty(_SPARE + _LANES, np.int64), sums, found
        )
        return
    if n_rows * trees.n_trees < _SHARED_WALKS:
        n_threads = 1
    # Each block loads every tree anew, so large trees want large blocks.
    cells = min(max(_BLOCK_CELLS, 4 * SWEEP_ROWS * n_columns, 8 * len(trees.nodes) // trees.n_trees), 32 * _BLOCK_CELLS)
    n_blocks = -(-n_rows * n_columns // (cells * n_threads)) * n_threads
    size = -(-n_rows // (n_blocks * SWEEP_ROWS)) * SWEEP_ROWS
    tiles, ends = aligned(n_threads, 2 * size * n_columns, np.float64), aligned(n_threads, _SPARE + size, np.int64)
    # A thread's task is several blocks, for a hand-over takes as long as a block of a small model.
    step = size * max(1, min(_WALKS_PER_TASK // (size * trees.n_trees), n_blocks // n_threads))

    def run(first: int, worker: int) -> None:
        rows = slice(first, first + step)
        _walk_trees(*model, X[rows], skipped, first, tiles[worker], ends[worker], sums[rows], found[rows])

    parallel_map(run, range(0, n_rows, step), n_threads)


@kernel
def _walk_trees(
    all_nodes: ConstNodes,
    routes: ConstInt32s,
    starts: ConstInts2,
    values: ConstFloats2,
    n_pure: int,
    X: Matrix,
    skipped: Bytes2,
    first_row: int,
    tiles: Floats,
    scratch: Ints,
    sums: Floats2,
    found: Int32s2,
) -> None:
    """Note each row's last node in found[rows, trees], or if that is empty add its answers to sums[rows, outputs]."""
    spare, ends = scratch[:_SPARE], scratch[_SPARE:]
    for first in range(0, len(X), len(ends)):
        block = X[first : first + len(ends)]
        _fill_tiles(block, min(len(ends), (len(block) + SWEEP_ROWS - 1) & -SWEEP_ROWS), tiles)
        for tree in range(len(starts) - 1):
            nodes = all_nodes[starts[tree, 0] : starts[tree + 1, 0]]
            _find_ends(nodes, routes[starts[tree, 2] :], tiles, len(block), X.shape[1], spare, ends)
            for row in range(len(block) if len(found) else 0):
                found[first + row, tree] = ends[row]
            for row in range(len(block) if len(skipped) else 0):
                bit = first_row + first + row
                ends[row] = where(skipped[tree, bit >> 3] >> (bit & 7) & 1 == 1, -1, ends[row])
            _add_answers(nodes, values[starts[tree, 1] :], n_pure, spare, ends, tree, sums[first : first + len(ends)])


@subroutine
def _add_answers(
    nodes: ConstNodes, values: ConstFloats2, n_pure: int, spare: Ints, ends: Ints, tree: int, sums: Floats2
) -> None:
    single = values.shape[1] == 1 and n_pure == 0
    turn = unsigned(tree % max(1, sums.shape[1]))
    if single and len(nodes) < min(len(spare), 2 * len(sums)):  # look each node's answer up once
        spare[0] = 0  # for a skipped row, whose end is -1
        for at in range(len(nodes)):
            child = nodes[at]["child"]
            spare[at + 1] = np.float64(
                values[unsigned(where(child > 0, where(len(values) > at, at, 0), -child)), 0]
            ).view(np.int64)
        for row in range(len(sums)):
            sums[row, turn] += np.int64(spare[unsigned(ends[row] + 1)]).view(np.float64)
        return
    for row in range(len(sums)):
        if ends[row] < 0:
            continue
        child = nodes[unsigned(ends[row])]["child"]
        answer = where(child > 0, ends[row], -child)  # a walk that stops early answers with that node's values
        if single:
            sums[row, turn] += values[unsigned(answer), 0]
        elif answer < n_pure:
            sums[row, unsigned(answer)] += 1
        else:
            for output in range(values.shape[1]):
                sums[row, output] += values[unsigned(answer - n_pure), output]


@inline
def _fill_tiles(X: Matrix, n_lanes: int, tiles: Floats) -> None:
    """The last row fills the spare lanes."""
    for first in range(0, n_lanes, _LANES):
        tile, last = tiles[unsigned(2 * first * X.shape[1]) :], len(X) - 1
        for place in range(0, _LANES, 4):  # four rows at a time fill half a cache line
            a, b = X[unsigned(min(first + place, last))], X[unsigned(min(first + place + 1, last))]
            c, d = X[unsigned(min(first + place + 2, last))], X[unsigned(min(first + place + 3, last))]
            for column in range(X.shape[1]):
                front = join(splat(a[column], 1), splat(b[column], 1))
                four = join(front, join(splat(c[column], 1), splat(d[column], 1)))
                store(tile, 2 * _LANES * column + place, four)
                store(tile, 2 * _LANES * column + place + _LANES, where(four == four, four, splat(np.inf, 4)))


@inline
def _find_ends(
    nodes: ConstNodes, routes: ConstInt32s, tiles: Floats, n_rows: int, n_columns: int, spare: Ints, ends: Ints
) -> None:
    if n_rows <= _FEW_ROWS:
        for row in range(n_rows):
            at, before = 0, -1
            while at > before:
                at, before = _any_step(nodes, routes, tiles, at, row), at
            ends[row] = at
        return
    kinds = format_.KIND
    if n_rows * 16 >= len(nodes):  # for a few rows it is not worth finding out
        kinds = 0
        for at in range(len(nodes)):
            kinds |= nodes[at]["test"] & format_.KIND
    if len(nodes) <= MOST_SWEPT_NODES and n_rows > _LANES and not kinds & format_.LISTED:
        sweep(nodes, tiles, 2 * _LANES * n_columns, spare, ends[: (n_rows + SWEEP_ROWS - 1) & -SWEEP_ROWS])
        return
    for first in range(0, n_rows, _LANES):
        reached = _walk(nodes, routes, tiles[2 * first * n_columns :], kinds == 0)
        for place in range(_LANES):
            ends[first + place] = reached[place]


@subroutine
def _walk(nodes: ConstNodes, routes: ConstInt32s, tile: Floats, plain: bool) -> Lanes:
    """Where the tile's rows end. A row only moves to later nodes, so all have ended when their sum stands still."""
    a = b = c = d = e = f = g = h = reached = 0
    before = -1
    while plain and reached > before:
        a, b, c, d = (
            _step(nodes, tile, a, 0),
            _step(nodes, tile, b, 1),
            _step(nodes, tile, c, 2),
            _step(nodes, tile, d, 3),
        )
        e, f, g, h = (
            _step(nodes, tile, e, 4),
            _step(nodes, tile, f, 5),
            _step(nodes, tile, g, 6),
            _step(nodes, tile, h, 7),
        )
        before, reached = reached, a + b + c + d + e + f + g + h
    while reached > before:
        a, b = _any_step(nodes, routes, tile, a, 0), _any_step(nodes, routes, tile, b, 1)
        c, d = _any_step(nodes, routes, tile, c, 2), _any_step(nodes, routes, tile, d, 3)
        e, f = _any_step(nodes, routes, tile, e, 4), _any_step(nodes, routes, tile, f, 5)
        g, h = _any_step(nodes, routes, tile, g, 6), _any_step(nodes, routes, tile, h, 7)
        before, reached = reached, a + b + c + d + e + f + g + h
    return a, b, c, d, e, f, g, h


@inline
def _step(nodes: ConstNodes, tile: Floats, at: int, lane: int) -> int:
    """One step through a threshold. A row at a leaf stays there."""
    node = nodes[unsigned(at)]
    child = node["child"] + (tile[unsigned((node["test"] & -_LANES) + lane)] > node["cut"])
    return where(child > at, child, at)


@inline
def _any_step(nodes: ConstNodes, routes: ConstInt32s, tile: Floats, at: int, lane: int) -> int:
    node = nodes[unsigned(at)]
    test, cut = node["test"], node["cut"]
    value = tile[unsigned((test & -_LANES) + lane)]
    if test & format_.LISTED:
        branch = listed_child(routes, int(cut), value)
        return where(branch == format_.STOP, at, node["child"] + branch)
    # The low bits of this sum are the level. A missing one, which is NaN or infinity, takes the bit for its side.
    level = np.float64(where(value < 62, value, where(value > 62, 63.0, 62.0)) + 2.0**52).view(np.int64) & 63
    child = node["child"] + where(
        test & format_.MASK != 0, np.float64(cut).view(np.int64) >> level & 1, np.int64(value > cut)
    )
    return where(child > at, child, at)


@inline
def listed_child(routes: ConstInt32s, start: int, value: float) -> int:
    """Which child a level takes at the LISTED node whose route begins at `start`, or STOP."""
    if not value < np.inf:
        return routes[start + format_.MISSING_CHILD]
    count, level = routes[start + format_.N_LISTED], int(value)
    at, span = start + format_.HEADER, np.int64(count)
    while span > 1:
        half = span >> 1
        at, span = where(routes[unsigned(at + half)] <= level, at + half, at), span - half
    return routes[at + count] if count and routes[at] == level else routes[start + format_.ABSENT_CHILD]
