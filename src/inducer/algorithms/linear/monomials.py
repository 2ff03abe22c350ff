"""The terms of a polynomial: listing them, computing them, and rewriting them for the columns' own units."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import combinations, combinations_with_replacement
from typing import Any

import numpy as np

from inducer._jit import ConstFloats, ConstFloats2, ConstInt32s, Floats, Floats2, Int32s, Ints2, kernel, unsigned
from inducer._records import record
from inducer._simd import higher, lane, load, lower, multiply_add, splat, store
from inducer._threads import checkpoint, parallel_map
from inducer.algorithms.soundness import are_counts, is_array

Term = tuple[int, ...]  # the columns that it multiplies, in order, each as often as its power
_CELLS_PER_TASK = 1 << 18
_LIMIT = 1e100  # of a term's size


@dataclass(frozen=True)
class Recipe:
    """Which terms there are. Every column is one, and only the `numbers` are multiplied."""

    n_columns: int
    numbers: list[int]
    products: bool  # of different columns
    powers: bool

    def count(self, degree: int) -> int:
        """Without the constant. It is quick however large the answer."""
        n = len(self.numbers)
        if not degree:
            return 0
        if self.products and self.powers:
            return self.n_columns - n + math.comb(n + degree, n) - 1
        if self.products:
            return self.n_columns + sum(math.comb(n, order) for order in range(2, min(degree, n) + 1))
        return self.n_columns + n * (degree - 1) * self.powers

    def terms(self, degree: int) -> Iterator[Term]:
        """By degree, so that the terms of a lower one come first."""
        yield from ((column,) for column in range(self.n_columns if degree else 0))
        for order in range(2, (degree if self.powers and self.numbers else min(degree, len(self.numbers))) + 1):
            if self.products:
                yield from (combinations_with_replacement if self.powers else combinations)(self.numbers, order)
            elif self.powers:
                yield from ((column,) * order for column in self.numbers)


@record
@dataclass(frozen=True, eq=False)
class Monomials:
    """Term t is column factors[t], times the earlier term parents[t] unless that is -1."""

    parents: Int32s
    factors: Int32s

    @staticmethod
    def of(terms: Iterator[Term]) -> "Monomials":
        places = {term: place for place, term in enumerate(terms)}
        parents = [places.get(term[:-1], -1) for term in places]
        return Monomials(np.array(parents, np.int32), np.array([term[-1] for term in places], np.int32))

    def __len__(self) -> int:
        return len(self.parents)

    def terms(self) -> list[Term]:
        terms: list[Term] = []
        for parent, factor in zip(self.parents.tolist(), self.factors.tolist(), strict=True):
            terms.append((*(terms[parent] if parent >= 0 else ()), factor))
        return terms

    def values(self, Z: Floats2, n_threads: int = 1) -> Floats2:
        """[rows, terms], each held within 1e100 of zero."""
        out, step = np.empty((len(Z), len(self))), 1 + _CELLS_PER_TASK // (1 + len(self))

        def fill(start: int, _: int) -> None:
            _multiply_out(Z[start : start + step], self.parents, self.factors, out[start : start + step])

        parallel_map(fill, range(0, len(Z), step), n_threads)
        return out

    def scores(self, Z: Floats2, weights: Floats2, intercepts: Floats) -> Floats2:
        """values(Z) @ weights.T + intercepts, without holding the values."""
        out, scratch = np.empty((len(Z), len(weights))), np.empty(8 * (Z.shape[1] + len(self.parents)))
        _score(Z, self.parents, self.factors, weights, intercepts, scratch, out)
        return out

    def change_of_units(self, centre: Floats, scale: Floats) -> Callable[[Floats2], Floats2]:
        """What takes coefficients[1 + terms, any] of (x - centre) / scale, the constant's first, to those of x."""
        terms, factors = [(), *self.terms()], (1 / scale).tolist()
        units = np.array([math.prod([factors[column] for column in term]) for term in terms], np.float64)
        steps = _horner_steps(terms)

        def change(coefficients: Floats2) -> Floats2:
            _shift(steps, -centre / scale, shifted := np.array(coefficients, order="C"))
            return shifted * units[:, None]

        return change

    def is_sound(self, n_columns: int) -> bool:
        if not (are_counts(self.factors, None, np.int32) and is_array(self.parents, np.int32, self.factors.shape)):
            return False
        earlier = (self.parents >= -1) & (self.parents < np.arange(len(self)))
        return bool(earlier.all() and (self.factors < n_columns).all())


@dataclass(frozen=True, eq=False)
class TermMatrix:
    """`monomials.values(Z)`, which may be many times the size of Z, computed only a block of rows at a time."""

    monomials: Monomials
    Z: Floats2
    __array_ufunc__ = None  # so that `array @ self` is left to this class

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.Z), len(self.monomials)

    def __len__(self) -> int:
        return len(self.Z)

    def __getitem__(self, rows: Any) -> "TermMatrix":
        return TermMatrix(self.monomials, np.ascontiguousarray(self.Z[rows]))

    def first_terms(self, count: int) -> "TermMatrix":
        return TermMatrix(Monomials(self.monomials.parents[:count], self.monomials.factors[:count]), self.Z)

    def toarray(self) -> Floats2:
        return self.monomials.values(self.Z)

    def __matmul__(self, right: Floats2) -> Floats2:
        weights, zeros = np.ascontiguousarray(right.T), np.zeros(right.shape[1])
        return np.concatenate([self.monomials.scores(self.Z[rows], weights, zeros) for rows in self._blocks()])

    def __rmatmul__(self, left: Any) -> Any:
        return sum(left[..., rows] @ self[rows].toarray() for rows in self._blocks())

    def _blocks(self) -> Iterator[slice]:
        step = 1 + _CELLS_PER_TASK // (1 + len(self.monomials))
        for start in range(0, len(self.Z), step):
            checkpoint()
            yield slice(start, start + step)


def _horner_steps(terms: list[Term]) -> Ints2:
    """[steps, (column, round, minus its power, term, the term with one power less)]: repeated synthetic division."""
    places, steps = {term: place for place, term in enumerate(terms)}, []
    for term, place in places.items():
        for column in set(term):
            at, power = term.index(column), term.count(column)
            lower = places[term[:at] + term[at + 1 :]]
            steps += [(column, turn, -power, place, lower) for turn in range(power)]
    return np.array(sorted(steps), np.int64).reshape(-1, 5)


@kernel
def _shift(steps: Ints2, shifts: ConstFloats, coefficients: Floats2) -> None:
    """Turn coefficients[1 + terms, any] of z + shifts into those of z."""
    for step in range(len(steps)):
        shift, source, target = shifts[steps[step, 0]], coefficients[steps[step, 3]], coefficients[steps[step, 4]]
        for at in range(len(source) if shift else 0):
            target[at] += shift * source[at]


@kernel
def _multiply_out(Z: ConstFloats2, parents: ConstInt32s, factors: ConstInt32s, out: Floats2) -> None:
    for row in range(len(Z)):
        cells, line = Z[row], out[row]
        for term in range(len(line)):
            earlier = line[unsigned(parents[term])] if parents[term] >= 0 else 1.0
            line[term] = min(max(earlier * cells[unsigned(factors[term])], -_LIMIT), _LIMIT)


@kernel
def _score(
    Z: ConstFloats2,
    parents: ConstInt32s,
    factors: ConstInt32s,
    weights: ConstFloats2,
    intercepts: ConstFloats,
    scratch: Floats,
    out: Floats2,
) -> None:
    """Eight rows at a time. scratch[8 * (columns + terms)] holds a vector for each column, and then for each term."""
    width = Z.shape[1]
    for first in range(0, len(Z), 8):
        count = min(8, len(Z) - first)
        for row in range(8):
            cells = Z[first + min(row, count - 1)]
            for column in range(width):
                scratch[unsigned(8 * column + row)] = cells[column]
        for term in range(len(parents)):
            values = load(scratch, 8 * factors[term], 8)
            if parents[term] >= 0:
                values = values * load(scratch, 8 * (width + parents[term]), 8)
            store(scratch, 8 * (width + term), lower(higher(values, splat(-_LIMIT, 8)), splat(_LIMIT, 8)))
        for output in range(len(weights)):
            sums = splat(0.0, 8)
            for term in range(len(parents)):
                sums = multiply_add(load(scratch, 8 * (width + term), 8), splat(weights[output, term], 8), sums)
            for row in range(count):
                out[first + row, output] = lane(sums, row) + intercepts[output]
