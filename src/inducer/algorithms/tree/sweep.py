"""Sending 32 rows at once through a small tree.

Every test is applied to every row, in vector registers, and moves the rows that stand at that node. For trees of a few
dozen leaves that is several times as fast as following each row's own path.
"""

from typing import Any

import numpy as np

from inducer._jit import Floats, Ints, inline, subroutine
from inducer._simd import half, higher, load, lower, reinterpret, splat, store, where
from inducer.algorithms.tree import nodes as format_
from inducer.algorithms.tree.nodes import ConstNodes

SWEEP_ROWS = 32
MOST_SWEPT_NODES = 256  # a row's node fits a byte


@subroutine
def sweep(nodes: ConstNodes, tiles: Floats, tile_size: int, ends: Ints) -> None:
    """Set ends[:32] to the leaves of the rows in the first four tiles. The tree has no LISTED node.

    Row 4 k + i has byte k of word i, an order that takes no shuffling to fill.
    """
    at, index = splat(np.uint8(0), SWEEP_ROWS), splat(np.uint8(0), SWEEP_ROWS)
    for node in nodes:
        if node["child"] > 0:
            first, cut = node["test"] & -8, node["cut"]
            if node["test"] & format_.MASK:
                right = _among(tiles, first, cut, 0) | _among(tiles, first + tile_size, cut, 16)
                right = (
                    right
                    | _among(tiles, first + 2 * tile_size, cut, 32)
                    | _among(tiles, first + 3 * tile_size, cut, 48)
                )
            else:
                right = _above(tiles, first, cut, 0) | _above(tiles, first + tile_size, cut, 16)
                right = (
                    right
                    | _above(tiles, first + 2 * tile_size, cut, 32)
                    | _above(tiles, first + 3 * tile_size, cut, 48)
                )
            at = where(at == index, reinterpret(right, np.uint8) + node["child"], at)
        index = index + 1
    for k in range(8):
        store(ends, 4 * k, (reinterpret(at, np.int64) >> 8 * k) & 255)


@inline
def _above(tiles: Floats, first: int, threshold: float, shift: int) -> Any:
    """For a tile's eight rows, a 1 in the byte of each that is above the threshold."""
    zeros = splat(np.int64(0), 4)
    front, back = load(tiles, first, 4) > threshold, load(tiles, first + 4, 4) > threshold
    return where(front, zeros + (1 << shift), zeros) | where(back, zeros + (256 << shift), zeros)


@inline
def _among(tiles: Floats, first: int, cut: float, shift: int) -> Any:
    """The same for a set of levels. Missing values, NaN or infinite, take bit 62 or 63."""
    places = lower(higher(load(tiles, first, 8), splat(-2.0, 8)), splat(63.0, 8)) + 1.5 * 2.0**52
    bits = (splat(np.float64(cut).view(np.int64), 8) >> (reinterpret(places, np.int64) & 63)) & 1
    return (half(bits, 0) << shift) | (half(bits, 1) << shift + 8)
