"""The terms of a polynomial: listing them, computing them, and rewriting them for the columns' own units."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import combinations, combinations_with_replacement

import numpy as np

from inducer._jit import ConstFloats, ConstFloats2, ConstInt32s, Floats, Floats2, Int32s, Ints2, kernel, unsigned
from inducer._records import record
from inducer._threads import parallel_map

Term = tuple[int, ...]  # the columns that it multiplies, in order, each as often as its power
_CELLS_PER_TASK = 1 << 18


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
        arrays = self.parents, self.factors
        if not all(isinstance(part, np.ndarray) and part.dtype == np.int32 and part.ndim == 1 for part in arrays):
            return False
        earlier = (self.parents >= -1) & (self.parents < np.arange(len(self)))
        known = (self.factors >= 0) & (self.factors < n_columns)
        return len(earlier) == len(known) and bool(earlier.all() and known.all())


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
            line[term] = min(max(earlier * cells[unsigned(factors[term])], -1e100), 1e100)
