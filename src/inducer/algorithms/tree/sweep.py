"""Sending 32 rows at once through a small tree.

Every test is applied to every row, in vector registers, and moves the rows that stand at that node. For trees of a few
dozen leaves that is several times as fast as following each row's own path.
"""

import numpy as np

from inducer._jit import Floats, Ints, inline, subroutine, unsigned
from inducer._simd import Ints4, half, higher, load, lower, reinterpret, splat, store, where
from inducer.algorithms.tree import nodes as format_
from inducer.algorithms.tree.nodes import ConstNodes

SWEEP_ROWS = 32
MOST_SWEPT_NODES = 256  # a row's node fits a byte
_EVERY_BYTE = 0x0101010101010101


@subroutine
def sweep(nodes: ConstNodes, tiles: Floats, tile_size: int, tests: Ints, ends: Ints) -> None:
    """Set `ends` to the leaves of the tiles' rows. The tree has no LISTED node, and `tests` is scratch.

    Of 32 rows, row 4 k + i has byte k of word i, an order that takes no shuffling to fill.
    """
    count = 0
    for index in range(len(nodes)):  # a branch on leaves in the main loop would often be mispredicted
        tests[unsigned(count)] = index * _EVERY_BYTE
        tests[unsigned(count + 1)] = nodes[index]["child"] * _EVERY_BYTE
        count += 2 * (nodes[index]["child"] > 0)
    for group in range(0, len(ends), SWEEP_ROWS):
        four = tiles[unsigned(group // 8 * tile_size) :]
        at = splat(np.uint8(0), SWEEP_ROWS)
        for test in range(0, count, 2):
            node = nodes[unsigned(tests[unsigned(test)] & 255)]
            first, cut = node["test"] & -8, node["cut"]
            if node["test"] & format_.MASK:
                right = _among(four, first, cut, 0) | _among(four, first + tile_size, cut, 16)
                right = (
                    right | _among(four, first + 2 * tile_size, cut, 32) | _among(four, first + 3 * tile_size, cut, 48)
                )
            else:
                front = _halves(_above(four, first, cut), _above(four, first + tile_size, cut), 16)
                back = _halves(_above(four, first + 2 * tile_size, cut), _above(four, first + 3 * tile_size, cut), 16)
                right = _halves(front, back, 32)
            here = at == reinterpret(splat(tests[unsigned(test)], 4), np.uint8)
            at = where(here, reinterpret(right + tests[unsigned(test + 1)], np.uint8), at)
        for k in range(8):
            store(ends, group + 4 * k, (reinterpret(at, np.int64) >> 8 * k) & 255)


@inline
def _halves(low: Ints4, high: Ints4, shift: int) -> Ints4:
    return low | (high << shift)


@inline
def _above(tiles: Floats, first: int, threshold: float) -> Ints4:
    """For a tile's eight rows, a 1 in the byte of each that is above the threshold."""
    zeros = splat(np.int64(0), 4)
    front, back = load(tiles, first, 4) > threshold, load(tiles, first + 4, 4) > threshold
    return where(front, zeros + 1, zeros) | where(back, zeros + 256, zeros)


@inline
def _among(tiles: Floats, first: int, cut: float, shift: int) -> Ints4:
    """The same for a set of levels. Missing values, NaN or infinite, take bit 62 or 63."""
    places = lower(higher(load(tiles, first, 8), splat(-2.0, 8)), splat(63.0, 8)) + 1.5 * 2.0**52
    bits = (splat(np.float64(cut).view(np.int64), 8) >> (reinterpret(places, np.int64) & 63)) & 1
    return (half(bits, 0) << shift) | (half(bits, 1) << shift + 8)
