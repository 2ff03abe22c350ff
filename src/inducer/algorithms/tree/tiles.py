"""Sending rows through trees that fit the cache, in registers.

Rows are read from tiles, [columns, copies, 32]. If any value is missing, a column has a second copy with infinity in
its place, so that a node's MISSING_RIGHT bit is simply part of the address.
"""

import numpy as np

from inducer._jit import Floats, Ints, Matrix, inline, subroutine, unsigned
from inducer._simd import Ints4, half, higher, join, load, lower, reinterpret, splat, store, total, where
from inducer.algorithms.tree import nodes as format_
from inducer.algorithms.tree.nodes import ConstNodes

TILE_ROWS = 32
MOST_SWEPT_NODES = 256  # a row's node fits a byte
MOST_MARCHED_NODES = 1 << 16  # in larger trees, eight rows at a time would mostly wait for memory
_EVERY_BYTE = 0x0101010101010101


@inline
def fill_tiles(X: Matrix, tiles: Floats) -> int:
    """Return the number of copies. The last row fills the spare lanes."""
    (n_rows, n_columns), sums = X.shape, splat(0.0, 4)
    n_lanes, last = (n_rows + TILE_ROWS - 1) & -TILE_ROWS, n_rows - 1
    for first in range(0, n_lanes, 4):
        a, b = X[unsigned(min(first, last))], X[unsigned(min(first + 1, last))]
        c, d = X[unsigned(min(first + 2, last))], X[unsigned(min(first + 3, last))]
        start = (first & -TILE_ROWS) * n_columns + first % TILE_ROWS
        for column in range(n_columns):
            four = join(join(splat(a[column], 1), splat(b[column], 1)), join(splat(c[column], 1), splat(d[column], 1)))
            store(tiles, start + TILE_ROWS * column, four)
            sums = sums + four
    if not np.isnan(total(sums)):
        return 1
    for cell in range(n_lanes * n_columns - TILE_ROWS, -1, -TILE_ROWS):
        values = load(tiles, cell, TILE_ROWS)
        store(tiles, 2 * cell, values)
        store(tiles, 2 * cell + TILE_ROWS, where(values == values, values, splat(np.inf, TILE_ROWS)))
    return 2


@inline
def _first_cell(test: int, n_copies: int) -> int:
    return (test >> (format_.COLUMN_SHIFT + 1 - n_copies)) * TILE_ROWS


@subroutine
def sweep(nodes: ConstNodes, tiles: Floats, n_columns: int, n_copies: int, tests: Ints, ends: Ints) -> None:
    """Set `ends`, in whole tiles, to the leaves of the tiles' rows. The tree has no LISTED node; `tests` is scratch.

    Every test is applied to every row of a tile, in vector registers, and moves the rows that stand at that node. For
    a few dozen leaves that is several times as fast as following each row's own path.

    Row 4 k + i has byte k of word i, an order that takes no shuffling to fill.
    """
    count = 0
    for at in range(len(nodes)):  # a branch on leaves in the main loop would often be mispredicted
        tests[unsigned(count)], tests[unsigned(count + 1)] = at * _EVERY_BYTE, nodes[at]["child"] * _EVERY_BYTE
        count += 2 * (nodes[at]["child"] > 0)
    for first in range(0, len(ends), TILE_ROWS):
        tile, places = tiles[unsigned(first * n_columns * n_copies) :], splat(np.uint8(0), TILE_ROWS)
        for test in range(0, count, 2):
            node = nodes[unsigned(tests[unsigned(test)] & 255)]
            cell, cut = _first_cell(node["test"], n_copies), node["cut"]
            if node["test"] & format_.MASK:
                a, b = _among(tile, cell, cut), _among(tile, cell + 8, cut)
                right = _packed(a, b, _among(tile, cell + 16, cut), _among(tile, cell + 24, cut))
            else:
                a, b = _above(tile, cell, cut), _above(tile, cell + 8, cut)
                right = _packed(a, b, _above(tile, cell + 16, cut), _above(tile, cell + 24, cut))
            here = places == reinterpret(splat(tests[unsigned(test)], 4), np.uint8)
            places = where(here, reinterpret(right + tests[unsigned(test + 1)], np.uint8), places)
        for k in range(8):
            store(ends, first + 4 * k, (reinterpret(places, np.int64) >> 8 * k) & 255)


@inline
def _packed(a: Ints4, b: Ints4, c: Ints4, d: Ints4) -> Ints4:
    return (a | b << 16) | (c | d << 16) << 32


@inline
def _above(tile: Floats, cell: int, threshold: float) -> Ints4:
    """For eight rows, a 1 in the byte of each that is above the threshold."""
    zeros = splat(np.int64(0), 4)
    front, back = load(tile, cell, 4) > threshold, load(tile, cell + 4, 4) > threshold
    return where(front, zeros + 1, zeros) | where(back, zeros + 256, zeros)


@inline
def _among(tile: Floats, cell: int, cut: float) -> Ints4:
    """The same for a set of levels. Missing values, NaN or infinite, take bit 62 or 63."""
    places = lower(higher(load(tile, cell, 8), splat(-2.0, 8)), splat(63.0, 8)) + 1.5 * 2.0**52
    bits = (splat(np.float64(cut).view(np.int64), 8) >> (reinterpret(places, np.int64) & 63)) & 1
    return half(bits, 0) | half(bits, 1) << 8


@subroutine
def march(nodes: ConstNodes, tiles: Floats, n_columns: int, n_copies: int, ends: Ints) -> None:
    """The same for a larger tree of thresholds alone. Eight rows go in step, without a branch.

    A row only moves to later nodes, so all have ended when their sum stands still.
    """
    for first in range(0, len(ends), 8):
        tile = tiles[unsigned((first & -TILE_ROWS) * n_columns * n_copies + first % TILE_ROWS) :]
        a = b = c = d = e = f = g = h = reached = 0
        before = -1
        while reached > before:
            a, b = _step(nodes, tile, n_copies, a, 0), _step(nodes, tile, n_copies, b, 1)
            c, d = _step(nodes, tile, n_copies, c, 2), _step(nodes, tile, n_copies, d, 3)
            e, f = _step(nodes, tile, n_copies, e, 4), _step(nodes, tile, n_copies, f, 5)
            g, h = _step(nodes, tile, n_copies, g, 6), _step(nodes, tile, n_copies, h, 7)
            before, reached = reached, a + b + c + d + e + f + g + h
        for lane, end in enumerate((a, b, c, d, e, f, g, h)):
            ends[unsigned(first + lane)] = end


@inline
def _step(nodes: ConstNodes, tile: Floats, n_copies: int, at: int, lane: int) -> int:
    """A row at a leaf stays there."""
    node = nodes[unsigned(at)]
    child = node["child"] + (tile[unsigned(_first_cell(node["test"], n_copies) + lane)] > node["cut"])
    return where(child > at, child, at)
