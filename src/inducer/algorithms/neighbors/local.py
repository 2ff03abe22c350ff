"""Weighted least squares over each query's neighbours.

The plain fit stands where the neighbours determine it. Otherwise it takes the smallest ridge penalty for which the
answer's standard error is within the spread of the neighbours' targets, and in the end their weighted mean.
"""

import math
from typing import NamedTuple

import numpy as np

from inducer._jit import ConstFloats, ConstFloats2, Floats, Floats2, Ints, bundle, inline, kernel, subroutine, unsigned
from inducer._simd import load, multiply_add, splat, total
from inducer.algorithms.neighbors.found import Found

KERNELS = ("tricube", "gaussian", "uniform")
_TRICUBE, _GAUSSIAN = 0, 1
_RIDGES = np.array([1e-13, 1e-4, 1e-3, 1e-2, 1e-1, 1.0, 10.0])
_NEGLIGIBLE = 1e-15  # as a share of the nearest neighbour's pull
_EDGE = 1 - 1e-9  # of the window, so that rows tied with the farthest have no pull either


@bundle
class Surface(NamedTuple):
    """What is fitted: by point its columns, mean target and weight; by column a scale, and whether it is a number."""

    points: ConstFloats2
    targets: ConstFloats
    masses: ConstFloats
    factors: ConstFloats
    numeric: ConstFloats
    degree: int
    kernel: int
    bandwidth: float  # 0 for the distance of the farthest neighbour


@bundle
class Sheet(NamedTuple):
    """One neighbourhood's working."""

    points: Ints
    weights: Floats  # summing to 1
    terms: Floats2  # [term, neighbour], centred and times the root of the weight, then the targets likewise
    asked: Floats  # the query's terms
    numeric: Ints  # which terms may be multiplied
    gram: Floats2
    factor: Floats2  # Cholesky's, and two more rows for the solutions

    @staticmethod
    def make(n_terms: int, longest: int) -> "Sheet":
        size = n_terms + 1
        by_neighbour = np.empty(longest, np.int64), np.empty(longest + 8), np.empty((size, longest + 8))
        return Sheet(
            *by_neighbour, np.empty(size), np.empty(size, np.int64), np.empty((size, size)), np.empty((size + 1, size))
        )


def count_terms(width: int, n_numbers: int, degree: int) -> int:
    """Besides the constant. Indicators enter only linearly."""
    return (0, width, width + n_numbers * (n_numbers + 1) // 2)[degree]


@subroutine
def _dot(one: Floats, other: Floats, count: int) -> float:
    """Both have zeros from `count` to the next multiple of 8."""
    sums = splat(0.0, 8)
    for at in range(0, count, 8):
        sums = multiply_add(load(one, at, 8), load(other, at, 8), sums)
    return total(sums)


@inline
def _weigh(found: Found, query: int, surface: Surface, sheet: Sheet) -> int:
    """List the neighbours that have any pull, and return their number. The nearest always have."""
    nearest, farthest, count, everything = np.inf, 0.0, 0, 0.0
    for entry in range(found.starts[query], found.starts[query + 1]):
        nearest, farthest = min(nearest, found.distances[entry]), max(farthest, found.distances[entry])
    width = surface.bandwidth if surface.bandwidth else farthest
    for entry in range(found.starts[query], found.starts[query + 1]):
        distance, pull = found.distances[entry], 1.0
        if surface.kernel == _TRICUBE and nearest < width * _EDGE:
            ratio = distance / width
            pull = (1 - ratio * ratio * ratio) ** 3 if ratio < _EDGE else 0.0
        elif surface.kernel == _GAUSSIAN and distance > nearest:  # relative to the nearest, so that not all vanish
            pull = math.exp((nearest - distance) / width * (nearest + distance) / width / 2)
            pull = pull if pull > _NEGLIGIBLE else 0.0
        if pull > 0:
            sheet.points[count], sheet.weights[count] = found.points[entry], pull * surface.masses[found.points[entry]]
            everything += sheet.weights[count]
            count += 1
    for at in range(count + 8):
        sheet.weights[at] = sheet.weights[at] / everything if at < count else 0.0
    return count


@subroutine
def _centre(sheet: Sheet, term: int, count: int) -> bool:
    """Subtract the term's weighted mean, here and from the query's. Returns whether the term varies."""
    line, first, varies = sheet.terms[term], sheet.terms[term, 0], False
    for at in range(count):
        line[at] -= first
        varies |= line[at] != 0
    for at in range(count, count + 8):
        line[at] = 0.0
    mean = _dot(line, sheet.weights, count)
    for at in range(count):
        line[at] -= mean
    sheet.asked[term] = sheet.asked[term] - first - mean
    return varies


@inline
def _write_terms(surface: Surface, query: ConstFloats, sheet: Sheet, count: int) -> int:
    """Write the terms that vary among the neighbours, and return their number."""
    terms, asked, n_terms, n_numbers, largest = sheet.terms, sheet.asked, 0, 0, 0.0
    for column in range(len(query) if surface.degree else 0):
        origin, factor = surface.points[sheet.points[0], column], surface.factors[column]
        for at in range(count):
            terms[n_terms, at] = (surface.points[unsigned(sheet.points[at]), column] - origin) * factor
        asked[n_terms], sheet.numeric[n_numbers] = (query[column] - origin) * factor, n_terms
        if _centre(sheet, n_terms, count):
            largest = max(largest, math.sqrt(_dot(terms[n_terms], terms[n_terms], count) / count))
            n_terms, n_numbers = n_terms + 1, n_numbers + (surface.numeric[column] > 0)
    for first in range(n_numbers if surface.degree == 2 else 0):
        for second in range(first + 1):
            one, other = sheet.numeric[first], sheet.numeric[second]
            for at in range(count):
                terms[n_terms, at] = terms[one, at] * terms[other, at] / largest
            asked[n_terms] = asked[one] * asked[other] / largest
            n_terms += _centre(sheet, n_terms, count)
    return n_terms


@inline
def _solve(sheet: Sheet, n_terms: int, ridge: float, shared: float) -> None:
    """With the diagonal raised by `ridge` times itself and by `shared`, write two solutions after the factor's rows:
    the slopes, and the solution for the query's terms."""
    gram, factor = sheet.gram, sheet.factor
    for row in range(n_terms + 2):
        for column in range(min(row + 1, n_terms)):
            rest = gram[row, column] if row <= n_terms else sheet.asked[column]
            for at in range(column):
                rest -= factor[row, at] * factor[column, at]
            if row == column:
                factor[row, row] = np.sqrt(rest + ridge * gram[row, row] + shared)
            else:
                factor[row, column] = rest / factor[column, column]
    for row in range(n_terms, n_terms + 2):
        for column in range(n_terms - 1, -1, -1):
            solved = factor[row, column] = factor[row, column] / factor[column, column]
            for at in range(column):
                factor[row, at] -= solved * factor[column, at]


@inline
def _noise(surface: Surface, sheet: Sheet, n_terms: int, count: int) -> float:
    """The answer's variance, as a multiple of one row's: it is linear in the targets."""
    shares, noise = sheet.terms[n_terms], 0.0  # the targets have served their turn
    for at in range(count):
        shares[at] = sheet.weights[at]
    for term in range(n_terms):
        solved = sheet.factor[n_terms + 1, term]
        for at in range(count):
            shares[at] += solved * sheet.terms[term, at]
    for at in range(count):
        noise += (shares[at] * sheet.weights[at]) ** 2 / max(surface.masses[unsigned(sheet.points[at])], 1.0)
    return noise


@inline
def _departure(surface: Surface, sheet: Sheet, n_terms: int, count: int) -> float:
    """What the fit adds to the weighted mean. By now `sheet.weights` holds their square roots."""
    gram, trace, n_rows = sheet.gram, 0.0, 0
    for term in range(n_terms):
        trace += gram[term, term]
    for at in range(count):
        n_rows += sheet.weights[at] > 1e-3
    variance, spare = gram[n_terms, n_terms], n_rows - n_terms - 1
    for rung in range(len(_RIDGES)):
        ridge = _RIDGES[0]
        shared = _RIDGES[rung] * trace / n_terms if rung else 0.0
        _solve(sheet, n_terms, ridge, shared)
        departure, residual, unexplained, length = 0.0, variance, 0.0, 0.0
        for term in range(n_terms):
            slope, asked = sheet.factor[n_terms, term], sheet.asked[term]
            departure += slope * asked
            residual -= slope * (gram[n_terms, term] + shared * slope)
            unexplained += (ridge * sheet.factor[n_terms + 1, term]) ** 2 * gram[term, term]
            length += asked * asked / gram[term, term]
        scatter = max(residual, 1e-13 * variance) * n_rows / spare if spare > 0 else variance
        spanned = rung or unexplained <= 1e-12 * length  # else the query lies off the neighbours' line or plane
        if spanned and _noise(surface, sheet, n_terms, count) * scatter <= variance * 1.000001:
            return departure
    return 0.0


@kernel
def fit_locally(found: Found, queries: ConstFloats2, surface: Surface, sheet: Sheet, out: Floats) -> None:
    """out[query]: the value there of the polynomial with the least weighted squared error on its neighbours."""
    terms = sheet.terms
    for query in range(len(out)):
        count = _weigh(found, query, surface, sheet)
        n_terms = _write_terms(surface, queries[query], sheet, count)
        for at in range(count):
            terms[n_terms, at] = surface.targets[unsigned(sheet.points[at])]
        sheet.asked[n_terms] = 0.0
        varies = _centre(sheet, n_terms, count)
        out[query] = -sheet.asked[n_terms]
        if not (varies and n_terms):
            continue
        for at in range(count):
            sheet.weights[at] = math.sqrt(sheet.weights[at])
        for row in range(n_terms + 1):
            for at in range(count):
                terms[row, at] *= sheet.weights[at]
            for column in range(row + 1):
                sheet.gram[row, column] = _dot(terms[row], terms[column], count)
        out[query] += _departure(surface, sheet, n_terms, count)
