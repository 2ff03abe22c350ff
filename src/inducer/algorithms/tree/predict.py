"""The answers of trees. Each tree takes a block of rows by the quickest way; a few rows take many trees at once."""

import numpy as np

from inducer._jit import (
    Bytes2,
    ConstFloats2,
    ConstInt32s,
    ConstInts2,
    Floats,
    Floats2,
    Int32s,
    Int32s2,
    Ints,
    Matrix,
    aligned,
    inline,
    kernel,
    unsigned,
)
from inducer._simd import join, load, reinterpret, splat, store, where
from inducer._threads import parallel_map
from inducer.algorithms.compressed import Compressed
from inducer.algorithms.tree.nodes import KIND, LISTED, ConstNodes, Trees
from inducer.algorithms.tree.sparse import AnyMatrix, dense_blocks
from inducer.algorithms.tree.tiles import MOST_MARCHED_NODES, MOST_SWEPT_NODES, TILE_ROWS, fill_tiles, march, sweep
from inducer.algorithms.tree.walk import MOST_WALKS, WALK_ROOM, walk
from inducer.algorithms.tree.zero_paths import ZeroPaths, end_of, mark_exits, paths_worth_taking

_FEW_ROWS = 16
_BLOCK_CELLS = 1 << 14  # fits the second-level cache beside a small tree
_TILED_COLUMNS_PER_TREE = 24  # with more, filling tiles takes longer than they save
_MOST_TILED_COLUMNS = 4096
_SHARED_WALKS = 1 << 14
_WALKS_PER_TASK = 1 << 20
_NO_BITS, _NO_TILES = np.empty((0, 0), np.uint8), np.empty(0)
_NO_SUMS, _NO_NODES = np.empty((0, 0)), np.empty((0, 0), np.int32)


def leaves(trees: Trees, X: AnyMatrix, n_threads: int) -> Int32s2:
    """[rows, trees]: the node, counted within its tree, at which each row ends."""
    found = np.empty((trees.n_trees, X.shape[0]), np.int32)
    _predict(trees, X, _NO_BITS, _NO_SUMS, found, n_threads)
    return found.T


def sum_values(trees: Trees, X: AnyMatrix, n_threads: int, skipped: Bytes2 = _NO_BITS, n_outputs: int = 0) -> Floats2:
    """[rows, outputs]: the sum of the trees' answers, added in the order of the trees.

    `skipped[tree]` has a bit, lowest first, for each row that the tree is not to answer. Trees that answer with one
    number take turns among `n_outputs`, if that is given.
    """
    sums = np.zeros((X.shape[0], n_outputs or trees.values.shape[1]))
    _predict(trees, X, skipped, sums, _NO_NODES, n_threads)
    return sums


def _predict(trees: Trees, X: AnyMatrix, skipped: Bytes2, sums: Floats2, found: Int32s2, n_threads: int) -> None:
    if type(X) is np.ndarray and len(X) <= _FEW_ROWS and skipped is _NO_BITS:
        nodes, _, _, values, routes, starts, n_pure = trees
        scratch = np.empty(WALK_ROOM + MOST_WALKS, np.int64)
        _answer(nodes, routes, starts, values, n_pure, X, 0, 0, skipped, _NO_TILES, scratch, sums, found)
    elif not isinstance(X, np.ndarray) and skipped is _NO_BITS and (paths := paths_worth_taking(trees, X)):
        _by_paths(trees, X, paths, sums, found, n_threads)
    else:
        _by_blocks(trees, X, skipped, sums, found, n_threads)


def _by_paths(trees: Trees, X: AnyMatrix, paths: ZeroPaths, sums: Floats2, found: Int32s2, n_threads: int) -> None:
    model, step = (trees.nodes, trees.starts, trees.values, trees.n_pure), 1 + _SHARED_WALKS * 4 // trees.n_trees
    exits, ends = np.zeros((n_threads, len(trees.nodes)), np.int64), np.empty((n_threads, trees.n_trees), np.int64)
    rows, n_rows = Compressed.of(X), X.shape[0]

    def run(first: int, worker: int) -> None:  # A worker's rows rise, so their stamps fall.
        _answer_sparse(*model, rows, first, min(first + step, n_rows), paths, exits[worker], ends[worker], sums, found)

    parallel_map(run, range(0, n_rows, step), n_threads)


def _by_blocks(trees: Trees, X: AnyMatrix, skipped: Bytes2, sums: Floats2, found: Int32s2, n_threads: int) -> None:
    model, (n_rows, n_columns) = (trees.nodes, trees.routes, trees.starts, trees.values, trees.n_pure), X.shape
    n_threads = n_threads if n_rows * trees.n_trees >= _SHARED_WALKS else 1
    size, tiled = _block_rows(trees, n_rows, n_columns, n_threads)
    tiles = aligned(n_threads, 2 * size * n_columns * tiled, np.float64)
    scratch = aligned(n_threads, WALK_ROOM + size, np.int64)
    # A thread's task is several blocks, for a hand-over takes as long as a block of a small model.
    step = size * max(1, min(_WALKS_PER_TASK // (size * trees.n_trees), -(-n_rows // (size * n_threads))))

    def run(first: int, worker: int) -> None:
        for start, rows in dense_blocks(X, first, first + step):
            _answer(*model, rows, start, size, skipped, tiles[worker], scratch[worker], sums, found)

    parallel_map(run, range(0, n_rows, step), n_threads)


def _block_rows(trees: Trees, n_rows: int, n_columns: int, n_threads: int) -> tuple[int, bool]:
    """The rows in a block, in whole tiles and even shares for the threads, and whether to fill the tiles."""
    tree_size = len(trees.nodes) // trees.n_trees
    # A tree is read through before it takes tiles, which must not take longer than walking the rows would.
    tiled = tree_size <= min(MOST_MARCHED_NODES, 16 * n_rows)
    tiled &= n_columns <= min(_TILED_COLUMNS_PER_TREE * trees.n_trees, _MOST_TILED_COLUMNS)
    # Each block loads every tree anew, so large trees want large blocks.
    cells = min(max(_BLOCK_CELLS, 16 * tree_size), 64 * _BLOCK_CELLS)
    most_rows = max(cells // n_columns, 4 * TILE_ROWS if tiled else MOST_WALKS)
    n_blocks = max(1, -(-n_rows // (most_rows * n_threads))) * n_threads
    return max(1, -(-n_rows // (n_blocks * TILE_ROWS))) * TILE_ROWS, tiled


@kernel
def _answer(
    all_nodes: ConstNodes,
    routes: ConstInt32s,
    starts: ConstInts2,
    all_values: ConstFloats2,
    n_pure: int,
    X: Matrix,
    first_row: int,
    block_rows: int,
    skipped: Bytes2,
    tiles: Floats,
    scratch: Ints,
    sums: Floats2,
    found: Int32s2,
) -> None:
    """Note each row's last node in found[trees, rows], or if that is empty add its answers to sums[rows, outputs].

    X holds the rows from `first_row` on. Without `block_rows` they go one by one, and without `tiles` they all walk.
    """
    spare, ends = scratch[:WALK_ROOM], scratch[WALK_ROOM:]
    if not block_rows:
        _answer_one_by_one(all_nodes, routes, starts, all_values, n_pure, X, spare, ends, sums, found)
        return
    for first in range(0, len(X), block_rows):
        block = X[first : first + block_rows]
        n_copies, own_ends = fill_tiles(block, tiles) if len(tiles) else 0, ends[: len(block)]
        for tree in range(len(starts) - 1):
            nodes, values = all_nodes[starts[tree, 0] : starts[tree + 1, 0]], all_values[starts[tree, 1] :]
            kinds = _kinds_in(nodes) if len(tiles) and len(nodes) <= MOST_MARCHED_NODES else KIND
            in_tiles = ends[: (len(block) + TILE_ROWS - 1) & -TILE_ROWS]
            if len(nodes) <= MOST_SWEPT_NODES and not kinds & LISTED:
                sweep(nodes, tiles, X.shape[1], n_copies, spare, in_tiles)
            elif not kinds:
                march(nodes, tiles, X.shape[1], n_copies, in_tiles)
            else:
                for at in range(0, len(block), MOST_WALKS):
                    some = block[at : at + MOST_WALKS]
                    walk(all_nodes, routes, starts[tree : tree + 1], some, spare, ends[at : at + len(some)])
            if len(found):
                _note(own_ends, found[tree, first_row + first :])
            else:
                _skip(own_ends, skipped, tree, first_row + first)
                _add_answers(nodes, values, n_pure, own_ends, spare, tree % sums.shape[1], sums[first_row + first :])


@inline
def _answer_one_by_one(
    nodes: ConstNodes,
    routes: ConstInt32s,
    starts: ConstInts2,
    values: ConstFloats2,
    n_pure: int,
    X: Matrix,
    scratch: Ints,
    ends: Ints,
    sums: Floats2,
    found: Int32s2,
) -> None:
    for first in range(0, len(starts) - 1, MOST_WALKS):
        some = starts[first : min(first + MOST_WALKS, len(starts) - 1)]
        for row in range(len(X)):
            walk(nodes, routes, some, X[row : row + 1], scratch, ends[: len(some)])
            _deliver(nodes, some, values, n_pure, ends, first, row, sums, found)


@kernel
def _answer_sparse(
    nodes: ConstNodes,
    starts: ConstInts2,
    values: ConstFloats2,
    n_pure: int,
    rows: Compressed,
    first_row: int,
    last_row: int,
    paths: ZeroPaths,
    exits: Ints,
    ends: Ints,
    sums: Floats2,
    found: Int32s2,
) -> None:
    """Like `_answer`, for CSR rows first_row to last_row - 1. exits[nodes] and ends[trees] are scratch."""
    for row in range(first_row, last_row):
        start, end, stamp = rows.starts[row], rows.starts[row + 1], -1 - row
        mark_exits(paths, rows.values[start:end], rows.indices[start:end], stamp, exits)
        for tree in range(len(ends)):
            ends[tree] = end_of(nodes, starts[tree, 0], paths, stamp, exits)
        _deliver(nodes, starts[:-1], values, n_pure, ends, 0, row, sums, found)


@inline
def _deliver(
    nodes: ConstNodes,
    starts: ConstInts2,
    values: ConstFloats2,
    n_pure: int,
    ends: Ints,
    first_tree: int,
    row: int,
    sums: Floats2,
    found: Int32s2,
) -> None:
    """Note or add up where one row ended in each of the trees that `starts` lists."""
    if len(found):
        for tree in range(len(starts)):
            found[first_tree + tree, row] = ends[tree]
        return
    turn, own_sums = first_tree % sums.shape[1], sums[row]
    for tree in range(len(starts)):
        _add_answer(values, starts[tree, 1], n_pure, _answer_at(nodes, starts[tree, 0], ends[tree]), turn, own_sums)
        turn = where(turn + 1 < len(own_sums), turn + 1, 0)


@inline
def _kinds_in(nodes: ConstNodes) -> int:
    kinds = 0
    for at in range(len(nodes)):
        kinds |= nodes[at]["test"] & KIND
    return kinds


@inline
def _note(ends: Ints, found: Int32s) -> None:
    for row in range(len(ends)):
        found[row] = ends[row]


@inline
def _skip(ends: Ints, skipped: Bytes2, tree: int, first_bit: int) -> None:
    """Set the ends of the rows that the tree is not to answer to -1."""
    for row in range(len(ends) if len(skipped) else 0):
        bit = first_bit + row
        ends[row] = where(skipped[tree, bit >> 3] >> (bit & 7) & 1 == 1, -1, ends[row])


@inline
def _add_answers(
    nodes: ConstNodes, values: ConstFloats2, n_pure: int, ends: Ints, spare: Ints, turn: int, sums: Floats2
) -> None:
    if values.shape[1] <= 2 and not n_pure and len(nodes) < min(len(spare) // 2, 2 * len(ends)):
        _add_tabled_answers(nodes, values, ends, spare, turn, sums)
        return
    for row in range(len(ends)):
        if ends[row] >= 0:
            _add_answer(values, 0, n_pure, _answer_at(nodes, 0, ends[row]), turn, sums[row])


@inline
def _add_tabled_answers(
    nodes: ConstNodes, values: ConstFloats2, ends: Ints, table: Ints, turn: int, sums: Floats2
) -> None:
    """A small tree spends as long here as in its tests, so each node's one or two values are looked up only once."""
    store(table, 0, splat(0, 2))  # for a skipped row
    for at in range(len(nodes)):
        own = values[unsigned(min(_answer_at(nodes, 0, at), len(values) - 1))]
        store(table, 2 * at + 2, reinterpret(join(splat(own[0], 1), splat(own[-1], 1)), np.int64))
    if values.shape[1] == 1:
        for row in range(len(ends)):
            sums[row, unsigned(turn)] += np.int64(table[unsigned(2 * ends[row] + 2)]).view(np.float64)
    else:
        for row in range(len(ends)):
            store(sums, 2 * row, load(sums, 2 * row, 2) + reinterpret(load(table, 2 * ends[row] + 2, 2), np.float64))


@inline
def _answer_at(nodes: ConstNodes, first_node: int, end: int) -> int:
    """A leaf names its answer. A walk that stops early answers with that node's own values."""
    child = nodes[unsigned(first_node + end)]["child"]
    return where(child > 0, end, -child)


@inline
def _add_answer(values: ConstFloats2, first_value: int, n_pure: int, answer: int, turn: int, sums: Floats) -> None:
    row = unsigned(first_value + answer - n_pure)
    if answer < n_pure:
        sums[unsigned(answer)] += 1
    elif values.shape[1] == 1:
        sums[unsigned(turn)] += values[row, 0]
    else:
        for output in range(values.shape[1]):
            sums[output] += values[row, output]
