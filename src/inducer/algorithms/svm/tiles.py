"""Kernel values of dense rows, four rows against one panel at a time, in vector registers.

A panel holds one vector's worth of rows column by column. The RBF kernel subtracts before it squares, so it keeps its
digits far from the origin. Training works in float32 and prediction in float64.
"""

from typing import Annotated, Any

import numpy as np
from numba import types
from numpy.typing import NDArray

from inducer._jit import (
    ConstFloats,
    ConstFloats2,
    ConstInts,
    ConstInts2,
    ConstSingles2,
    Floats,
    Floats2,
    Singles2,
    aligned,
    array,
    inline,
    kernel,
    subroutine,
    unsigned,
)
from inducer._simd import convert, load, multiply_add, splat, store, total
from inducer.algorithms.exponential import exp_of_width, exp_single_of_width
from inducer.algorithms.registers import VECTOR_BYTES
from inducer.algorithms.svm.kernels import RBF, formula_of

# Two registers to a vector, so that eight sums are under way at once.
LANES = 2 * VECTOR_BYTES // 4
DOUBLE_LANES = LANES // 2
_STRIP = 512  # the most columns of kernel values that are held at once
_STRIP_BYTES = 1 << 15  # of panels, which should stay in the fastest cache

_Four = Annotated[Any, types.UniTuple(types.int64, 4)]


def panels_of(points: NDArray[Any], lanes: int) -> NDArray[Any]:
    """[panels, columns * lanes], with rows of zeros to fill the last."""
    (n_whole, rest), width = divmod(len(points), lanes), points.shape[1]
    panels = aligned(n_whole + bool(rest), width * lanes, points.dtype)
    by_row = panels.reshape(-1, width, lanes).transpose(0, 2, 1)
    by_row[:n_whole] = points[: n_whole * lanes].reshape(-1, lanes, width)
    if rest:
        by_row[-1, :rest], by_row[-1, rest:] = points[-rest:], 0
    return panels


def padded(count: int) -> int:
    return -(-count // LANES) * LANES


def new_scratch(dtype: Any, n_rows: int) -> NDArray[Any]:
    """Aligning it would take longer than predicting a few rows."""
    return aligned(4, _STRIP, dtype) if n_rows > 4 else np.empty((4, _STRIP), dtype)


def panels_per_strip(width: int) -> int:
    return max(2, min(_STRIP // LANES, _STRIP_BYTES // (4 * LANES * width)))


def _strip_of(dtype: Any, lanes: int, exp: Any) -> Any:
    apply_formula = formula_of(dtype, lanes, exp)

    @subroutine
    def strip(
        formula: ConstFloats,
        points: Annotated[Any, array(dtype, 2, readonly=True)],
        rows: _Four,
        panels: Annotated[Any, array(dtype, 2, readonly=True)],
        out: Annotated[Any, array(dtype, 2)],
        starts: _Four,
    ) -> None:
        """out.flat[starts[r] + c] = K(points[rows[r]], the panels' row c)"""
        one, two, three, four = points[rows[0]], points[rows[1]], points[rows[2]], points[rows[3]]
        zeros = splat(dtype(0), lanes)
        for panel in range(len(panels)):
            a, b, c, d, cells = zeros, zeros, zeros, zeros, panels[panel]
            if formula[0] == RBF:
                for column in range(len(one)):
                    z = load(cells, column * lanes, lanes)
                    p, q, r, s = z - one[column], z - two[column], z - three[column], z - four[column]
                    a, b = multiply_add(p, p, a), multiply_add(q, q, b)
                    c, d = multiply_add(r, r, c), multiply_add(s, s, d)
            else:
                for column in range(len(one)):
                    z = load(cells, column * lanes, lanes)
                    a, b = multiply_add(z, splat(one[column], lanes), a), multiply_add(z, splat(two[column], lanes), b)
                    c = multiply_add(z, splat(three[column], lanes), c)
                    d = multiply_add(z, splat(four[column], lanes), d)
            store(out, starts[0] + panel * lanes, a)
            store(out, starts[1] + panel * lanes, b)
            store(out, starts[2] + panel * lanes, c)
            store(out, starts[3] + panel * lanes, d)
        for row in range(4):
            if row and starts[row] == starts[row - 1]:
                break
            for at in range(starts[row], starts[row] + len(panels) * lanes, lanes):
                store(out, at, apply_formula(formula, load(out, at, lanes)))

    return strip


_single_strip = _strip_of(np.float32, LANES, exp_single_of_width(LANES))
_double_exp = exp_of_width(DOUBLE_LANES)
_double_strip = _strip_of(np.float64, DOUBLE_LANES, _double_exp)
_apply_double = formula_of(np.float64, DOUBLE_LANES, _double_exp)


@inline
def _lone_strip(formula: ConstFloats, point: ConstFloats, panels: ConstFloats2, out: Floats2) -> None:
    """The RBF strip of one row, to the same bits. Four panels are under way at once, in place of four rows."""
    for first in range(0, len(panels), 4):
        at = _four_from(first, len(panels))
        one, two, three, four = panels[at[0]], panels[at[1]], panels[at[2]], panels[at[3]]
        a = b = c = d = splat(0.0, DOUBLE_LANES)
        for column in range(len(point)):
            x, cell = point[unsigned(column)], column * DOUBLE_LANES
            p, q = load(one, cell, DOUBLE_LANES) - x, load(two, cell, DOUBLE_LANES) - x
            r, s = load(three, cell, DOUBLE_LANES) - x, load(four, cell, DOUBLE_LANES) - x
            a, b = multiply_add(p, p, a), multiply_add(q, q, b)
            c, d = multiply_add(r, r, c), multiply_add(s, s, d)
        store(out, at[0] * DOUBLE_LANES, a)
        store(out, at[1] * DOUBLE_LANES, b)
        store(out, at[2] * DOUBLE_LANES, c)
        store(out, at[3] * DOUBLE_LANES, d)
    for cell in range(0, len(panels) * DOUBLE_LANES, DOUBLE_LANES):
        store(out, cell, _apply_double(formula, load(out, cell, DOUBLE_LANES)))


@inline
def _four_from(first: int, count: int) -> _Four:
    """The next four positions, with the last repeated where they run out."""
    return first, min(first + 1, count - 1), min(first + 2, count - 1), min(first + 3, count - 1)


@inline
def _pick(items: ConstInts, at: _Four, factor: int, offset: int) -> _Four:
    a, b, c, d = items[at[0]], items[at[1]], items[at[2]], items[at[3]]
    return a * factor + offset, b * factor + offset, c * factor + offset, d * factor + offset


@kernel
def fill_rows(
    formula: ConstFloats,
    points: ConstSingles2,
    rows: ConstInts,
    panels: ConstSingles2,
    step: int,
    out: Singles2,
    slots: ConstInts,
    weights: ConstFloats,
    sums: Floats,
) -> None:
    """out[slots[r], c] = K(points[rows[r]], the panels' row c), `step` panels at a time.

    Or, if there are weights, sums[c] += weights[r] * K(...) for each r in turn, and `out` is only scratch.
    """
    for first in range(0, len(panels), step):
        part = panels[first : first + step]
        for row in range(0, len(rows), 4):
            at = _four_from(row, len(rows))
            starts = 0, _STRIP, 2 * _STRIP, 3 * _STRIP
            if not len(weights):
                starts = _pick(slots, at, out.shape[1], first * LANES)
            _single_strip(formula, points, _pick(rows, at, 1, 0), part, out, starts)
            count = min(4, len(weights) - row)
            for column in range(0, len(part) * LANES if count > 0 else 0, LANES):
                running = load(sums, first * LANES + column, LANES)
                for line in range(count):
                    values = convert(load(out, line * _STRIP + column, LANES), np.float64)
                    running = multiply_add(values, splat(weights[row + line], LANES), running)
                store(sums, first * LANES + column, running)


@kernel
def add_stored_rows(stored: ConstSingles2, slots: ConstInts, weights: ConstFloats, first: int, sums: Floats) -> None:
    """sums[c] += weights[r] * stored[slots[r], first + c], rounded just as `fill_rows` does."""
    for row in range(len(slots)):
        line = stored[slots[row]]
        weight = splat(weights[row], LANES)
        for column in range(0, len(sums), LANES):
            values = convert(load(line, first + column, LANES), np.float64)
            store(sums, column, multiply_add(values, weight, load(sums, column, LANES)))


@kernel
def add_expansions(
    formula: ConstFloats,
    points: ConstFloats2,
    panels: ConstFloats2,
    strips: ConstInts2,
    coefficients: ConstFloats2,
    scratch: Floats2,
    out: Floats2,
) -> None:
    """out[r, strip[2 + k]] += the sum of coefficients[k, c] * K(points[r], c) over the strip's rows c.

    A strip runs from panel strip[0] up to strip[1].
    """
    zeros = splat(0.0, DOUBLE_LANES)
    for number in range(len(strips)):
        strip = strips[number]
        part, first = panels[strip[0] : strip[1]], strip[0] * DOUBLE_LANES
        for row in range(0, len(points), 4):
            at = _four_from(row, len(points))
            starts = 0, (at[1] - row) * _STRIP, (at[2] - row) * _STRIP, (at[3] - row) * _STRIP
            if len(points) == 1 and formula[0] == RBF:
                _lone_strip(formula, points[0], part, scratch)
            else:
                _double_strip(formula, points, at, part, scratch, starts)
            for output in range(len(coefficients)):
                a, b, c, d, line = zeros, zeros, zeros, zeros, coefficients[output]
                for column in range(0, len(part) * DOUBLE_LANES, DOUBLE_LANES):
                    factors = load(line, first + column, DOUBLE_LANES)
                    a = multiply_add(load(scratch, column, DOUBLE_LANES), factors, a)
                    b = multiply_add(load(scratch, starts[1] + column, DOUBLE_LANES), factors, b)
                    c = multiply_add(load(scratch, starts[2] + column, DOUBLE_LANES), factors, c)
                    d = multiply_add(load(scratch, starts[3] + column, DOUBLE_LANES), factors, d)
                totals = total(a), total(b), total(c), total(d)
                for offset in range(at[3] - row + 1):
                    out[row + offset, strip[2 + output]] += totals[offset]
