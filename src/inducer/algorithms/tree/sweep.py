"""Sending 32 rows at once through a small tree.

Every test is applied to every row, in vector registers, and moves the rows that stand at that node. For trees of a few
dozen leaves that is several times as fast as following each row's own path.
"""

from typing import Annotated, Any

import numpy as np
from numba import types

from inducer._jit import Floats, Ints, inline, subroutine
from inducer._simd import Vector, join, load, reinterpret, splat, store, where
from inducer.algorithms.tree import nodes as format_
from inducer.algorithms.tree.nodes import ConstNodes

SWEEP_ROWS = 32
MOST_SWEPT_NODES = 256

Floats32 = Annotated[Any, Vector(types.float64, SWEEP_ROWS)]


@subroutine
def sweep(nodes: ConstNodes, tiles: Floats, tile_size: int, ends: Ints) -> None:
    """Set ends[:32] to the leaves of the rows in the first four tiles. The tree has no LISTED node."""
    at = splat(np.int64(0), SWEEP_ROWS)
    for index in range(len(nodes)):
        node = nodes[index]
        if node["child"] > 0:
            values = _column(tiles, np.int64(node["test"] & -8), tile_size)
            if node["test"] & format_.MASK:
                levels = where(values < 62, values, where(values > 62, splat(63.0, 32), splat(62.0, 32)))
                bits = splat(np.float64(node["cut"]).view(np.int64), 32) >> (
                    reinterpret(levels + 2.0**52, np.int64) & 63
                )
                at = where(at == index, (bits & 1) + node["child"], at)
            else:
                child = splat(np.int64(node["child"]), 32)
                at = where(
                    at == index,
                    child - where(values > node["cut"], splat(np.int64(-1), 32), splat(np.int64(0), 32)),
                    at,
                )
    store(ends, 0, at)


@inline
def _column(tiles: Floats, first: int, tile_size: int) -> Floats32:
    front = join(load(tiles, first, 8), load(tiles, first + tile_size, 8))
    return join(front, join(load(tiles, first + 2 * tile_size, 8), load(tiles, first + 3 * tile_size, 8)))
