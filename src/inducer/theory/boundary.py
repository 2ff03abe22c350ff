"""A version space of conjunctions, held as the tests that the positive rows allow and the rows to be refused."""

import itertools
import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import and_
from typing import Any, NamedTuple

import numpy as np

from inducer.theory.checks import SearchTooLarge
from inducer.theory.conjunctions import ANY, Conjunction, Row

MAX_GENERAL = 2_000  # Members of G, after any one negative example.
MAX_STATES = 100_000  # Different sets of unrefused examples, while counting.
MAX_LISTED = 100_000
MAX_QUERY_SEARCH = 2**22  # Conjunctions that the positive examples allow.


class Query(NamedTuple):
    """A row to ask about, and how many hypotheses of the version space give each answer."""

    row: Row
    positive: int
    negative: int


@dataclass(frozen=True)
class ConjunctionSpace:
    specific: Conjunction
    negatives: list[Row]
    levels: list[list[Any]]

    @cached_property
    def _tests(self) -> list[list[Any]]:
        """For each attribute, the values that a member may demand."""
        return self.levels if self.specific.is_empty else [[] if value == ANY else [value] for value in self.specific]

    @cached_property
    def _passing(self) -> list[dict[Any, int]]:
        """For each attribute and choice, a bit for each negative row that passes."""
        return [
            {ANY: -1} | {value: _bits([row[column] == value for row in self.negatives]) for value in tests}
            for column, tests in enumerate(self._tests)
        ]

    def general(self) -> list[Conjunction]:
        """G. Taking the positive examples first gives the same boundary, and keeps it smaller on the way."""
        members: list[frozenset[tuple[int, Any]]] = [frozenset()]
        breaks = {tuple(self._tests_against(row)): None for row in self.negatives}
        for tests in sorted(breaks, key=len):
            members = _specialised(members, tests)
        width = range(len(self.levels))
        return [Conjunction(demands.get(i, ANY) for i in width) for demands in map(dict, members)] or [self.specific]

    def count(self, accepting: Row | None = None) -> int:
        """The members, or those that accept a row. Choices that leave the same negatives are counted together."""
        ways = Counter({(1 << len(self.negatives)) - 1: 1})
        for column, passing in enumerate(self._passing):
            masks = [bits for value, bits in passing.items() if accepting is None or value in (ANY, accepting[column])]
            before, ways = ways, Counter()
            for (left, number), mask in itertools.product(before.items(), masks):
                ways[left & mask] += number
                _require(len(ways), MAX_STATES, "Counting this version space", "partial counts")
        return ways[0] + (self.specific.is_empty and accepting is None)

    def members(self) -> list[Conjunction]:
        _require(self.count(), MAX_LISTED, "Listing this version space", "hypotheses")
        return [self.specific] * self.specific.is_empty + list(self._walk())

    def best_query(self) -> Query | None:
        """Among all possible rows. Summing the members along each attribute in turn counts every row's votes."""
        columns = [column for column, tests in enumerate(self._tests) if tests]
        shape = [len(self._passing[column]) for column in columns]
        _require(math.prod(shape), MAX_QUERY_SEARCH, "Finding the best query among all rows", "conjunctions")
        votes = np.ones(shape, np.int32)
        for row in self.negatives:
            votes[np.ix_(*(self._choices_passed(column, row[column]) for column in columns))] = 0
        total, asked = int(votes.sum()) + self.specific.is_empty, [self._values_to_ask(column) for column in columns]
        for axis, (column, values) in enumerate(zip(columns, asked, strict=True)):
            sums = [votes.take(self._choices_passed(column, value), axis).sum(axis, np.int32) for value in values]
            votes = np.stack(sums, axis)
        best = np.unravel_index(np.abs(2 * votes - total).argmin(), votes.shape)
        chosen = {column: values[i] for column, values, i in zip(columns, asked, best, strict=True)}
        row = tuple(chosen.get(column, values[0]) for column, values in enumerate(self.levels))
        return Query(row, int(votes[best]), total - int(votes[best])) if 0 < votes[best] < total else None

    def _tests_against(self, row: Row) -> Iterator[tuple[int, Any]]:
        return ((column, value) for column, tests in enumerate(self._tests) for value in tests if value != row[column])

    def _choices_passed(self, column: int, value: Any) -> list[int]:
        return [index for index, choice in enumerate(self._passing[column]) if choice in (ANY, value)]

    def _values_to_ask(self, column: int) -> list[Any]:
        """Values that no member demands are all alike, so one of them will do."""
        return self._tests[column] + [value for value in self.levels[column] if value not in self._tests[column]][:1]

    def _walk(self) -> Iterator[Conjunction]:
        unavoidable = [-1]  # For each attribute, the negatives that pass every test from there on.
        for passing in reversed(self._passing):
            unavoidable.insert(0, reduce(and_, passing.values(), unavoidable[0]))
        stack: list[tuple[Row, int]] = [((), (1 << len(self.negatives)) - 1)]
        while stack:
            chosen, left = stack.pop()
            if left & unavoidable[len(chosen)]:
                continue
            if len(chosen) == len(self.levels):
                yield Conjunction(chosen)
            else:
                stack += [((*chosen, value), left & bits) for value, bits in self._passing[len(chosen)].items()]


def _specialised(members: list[frozenset[Any]], tests: tuple[tuple[int, Any], ...]) -> list[frozenset[Any]]:
    """The most general members that hold one of the tests, and so refuse the row that breaks them."""
    kept = [member for member in members if not member.isdisjoint(tests)]
    rivals = {test: [member for member in kept if test in member] for test in tests}
    for member in (member for member in members if member.isdisjoint(tests)):
        taken = {column for column, _ in member}
        for test in (test for test in tests if test[0] not in taken):
            if not any(map((longer := member | {test}).issuperset, rivals[test])):
                kept.append(longer)
        _require(len(kept), MAX_GENERAL, "The general boundary", "hypotheses")
    return kept


def _bits(flags: list[bool]) -> int:
    return int.from_bytes(np.packbits(np.array(flags, bool), bitorder="little").tobytes(), "little")


def _require(amount: int, limit: int, what: str, unit: str) -> None:
    if amount > limit:
        raise SearchTooLarge(f"{what} takes more than the limit of {limit:,} {unit}. Add examples or drop columns.")
