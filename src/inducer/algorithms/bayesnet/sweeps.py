"""The kernels of exact inference. All of it is one operation: cell[made] += cell[left] * cell[right].

A step multiplies two tables into a third. It visits each sum of an outer and an inner triple (made, left, right), so a
full table needs two short lists, and a table without its zeros is an inner list alone. Going back over the steps gives
the derivative of the result by each cell (Darwiche, 2003), and so every marginal.
"""

import math
from typing import Annotated

import numpy as np
from numba import types
from numpy.typing import NDArray

from inducer._jit import Bytes, Floats, Ints2, array, inline, kernel, unsigned
from inducer._simd import load, multiply_add, store

Triples = Annotated[NDArray[np.int32], array(np.int32, 2)]
_Triple = Annotated[tuple[int, int, int], types.UniTuple(types.int64, 3)]

# A step is five ranges, each a start and then a stop: two of triples and three of cells.
OUTER, INNER, MADE, LEFT, RIGHT = 0, 2, 4, 6, 8
# What a cell holds: a number, a number for each of many cases, or a logarithm, of a sum or of its greatest term.
ONE, MANY, LOGS, GREATEST = range(4)
LANES = 8
POSSIBLE, USED = 1, 2


@inline
def _cells(triples: Triples, outer: _Triple, inner: int) -> _Triple:
    at = unsigned(inner)
    return outer[0] + triples[at, 0], outer[1] + triples[at, 1], outer[2] + triples[at, 2]


@inline
def _add_product(cells: Floats, made: int, left: int, right: int, width: int, mode: int) -> None:
    if mode == ONE:
        cells[unsigned(made)] += cells[unsigned(left)] * cells[unsigned(right)]
    elif mode == MANY:
        for lane in range(0, width, LANES):
            one, other = load(cells, left * width + lane, LANES), load(cells, right * width + lane, LANES)
            store(cells, made * width + lane, multiply_add(one, other, load(cells, made * width + lane, LANES)))
    else:
        term, so_far = cells[left] + cells[right], cells[made]
        high, low = (term, so_far) if term > so_far else (so_far, term)
        cells[made] = high + math.log1p(math.exp(low - high)) if mode == LOGS and low > high - 40 else high


@inline
def _clear(cells: Floats, start: int, stop: int, mode: int) -> None:
    for at in range(start, stop):
        cells[unsigned(at)] = -math.inf if mode >= LOGS else 0.0


@inline
def _sweep(steps: Ints2, triples: Triples, cells: Floats, width: int, mode: int, backward: bool) -> None:
    slopes = len(cells) // (2 * width)
    for turn in range(len(steps)):
        step = len(steps) - 1 - turn if backward else turn
        for table in range(LEFT if backward else MADE, RIGHT + 2 if backward else LEFT, 2):
            shift = slopes if backward else 0
            _clear(cells, (shift + steps[step, table]) * width, (shift + steps[step, table + 1]) * width, mode)
        first, last = steps[step, INNER], steps[step, INNER + 1]
        for outer in range(steps[step, OUTER], steps[step, OUTER + 1]):
            origin = _cells(triples, (0, 0, 0), outer)
            for inner in range(first, last):
                made, left, right = _cells(triples, origin, inner)
                if backward:
                    _add_product(cells, slopes + left, slopes + made, right, width, mode)
                    _add_product(cells, slopes + right, slopes + made, left, width, mode)
                else:
                    _add_product(cells, made, left, right, width, mode)


@kernel
def sweep(steps: Ints2, triples: Triples, cells: Floats, width: int, mode: int, backward: bool) -> None:
    """Run the steps on cells[2, n, width]: forward for the values in cells[0], or back for the slopes in cells[1]."""
    if mode == ONE:  # Each call is compiled for its own constants.
        _sweep(steps, triples, cells, 1, ONE, backward)
    elif mode == MANY:
        _sweep(steps, triples, cells, width, MANY, backward)
    else:
        _sweep(steps, triples, cells, 1, max(mode, LOGS), backward)


@kernel
def trace_greatest(steps: Ints2, triples: Triples, values: Floats, chosen: Bytes) -> None:
    """After a GREATEST sweep, go back and mark the two cells that gave each chosen cell its value."""
    for step in range(len(steps) - 1, -1, -1):
        found = False
        for outer in range(steps[step, OUTER], steps[step, OUTER + 1]):
            origin = _cells(triples, (0, 0, 0), outer)
            for inner in range(steps[step, INNER], steps[step, INNER + 1]):
                made, left, right = _cells(triples, origin, inner)
                if not found and chosen[made] and values[left] + values[right] == values[made]:
                    chosen[left] = chosen[right] = 1
                    found = True


@kernel
def mark_possible(steps: Ints2, triples: Triples, marks: Bytes) -> None:
    """Mark the cells that can be above zero, given the marks of the inputs."""
    for step in range(len(steps)):
        first, last = steps[step, INNER], steps[step, INNER + 1]
        for outer in range(steps[step, OUTER], steps[step, OUTER + 1]):
            origin = _cells(triples, (0, 0, 0), outer)
            for inner in range(first, last):
                made, left, right = _cells(triples, origin, inner)
                marks[unsigned(made)] |= marks[unsigned(left)] & marks[unsigned(right)]


@kernel
def keep_used(steps: Ints2, triples: Triples, marks: Bytes, kept: Triples, n_kept: int, spans: Ints2) -> int:
    """Going back, append to `kept` the products that can add to a USED cell, and mark their factors as USED.

    Sets spans[step] to each step's part of `kept`. Returns the new count, or len(kept) once that is full.
    """
    for step in range(len(steps) - 1, -1, -1):
        spans[step, 0], first, last = n_kept, steps[step, INNER], steps[step, INNER + 1]
        for outer in range(steps[step, OUTER], steps[step, OUTER + 1]):
            origin = _cells(triples, (0, 0, 0), outer)
            for inner in range(first, last):
                made, left, right = _cells(triples, origin, inner)
                if marks[unsigned(made)] & USED and marks[unsigned(left)] and marks[unsigned(right)]:
                    if n_kept == len(kept):
                        return n_kept
                    marks[left] = marks[right] = POSSIBLE | USED
                    kept[n_kept, 0], kept[n_kept, 1], kept[n_kept, 2] = made, left, right
                    n_kept += 1
        spans[step, 1] = n_kept
    return n_kept
