"""Variable elimination as a list of products of two tables. It holds for any evidence, and touches no number."""

import heapq
import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from inducer._jit import ConstInts, ConstInts2, bundle
from inducer.algorithms.bayesnet.net import Net, starts_of
from inducer.algorithms.bayesnet.ordering import Scope, elimination_order

_PARTNERS = 8


@bundle
class Plan(NamedTuple):
    """The tables are each variable's indicators, then each one's probabilities, then one made by each step.

    A step multiplies two tables and sums over the variables that no other table has. A variable with one possible
    state is in no scope.
    """

    variables: ConstInts
    steps: ConstInts2  # [steps, 3]: the tables made, left and right
    scope_starts: ConstInts  # [tables + steps + 1], into `scopes`
    scopes: ConstInts  # of each table, and then of each step's product before it is summed


def make_plan(net: Net, variables: list[int], sizes: list[int], keep: Scope, n_uses: int, limit: float) -> Plan | None:
    """A plan whose last table is over `keep`, given the numbers of possible states; None if there is no hope."""
    families = [*((variable,) for variable in variables), *map(net.family, variables)]
    scopes = [tuple(member for member in family if sizes[member] > 1) for family in families]
    order = elimination_order(scopes, sizes, keep, n_uses, limit)
    if order is None:
        return None
    products = _Products(scopes, sizes, [*order, *reversed(keep)], keep)
    for table in range(len(variables)):
        products.wait(products.multiply(table, len(variables) + table))
    for bucket in filter(None, products.buckets[: len(order)]):
        products.wait(products.multiply_all(bucket))
    products.multiply_all([table for bucket in products.buckets[len(order) :] for table in bucket])
    scopes = products.scopes + products.loops
    members = np.array([variable for scope in scopes for variable in scope], np.int64)
    return Plan(np.array(variables, np.int64), np.array(products.steps, np.int64), starts_of(map(len, scopes)), members)


class _Products:
    """Bucket elimination: a table waits in the bucket of the first of its variables to be summed out."""

    def __init__(self, scopes: list[Scope], sizes: Sequence[int], order: list[int], keep: Scope) -> None:
        self.scopes, self._sizes = scopes, sizes
        self.steps: list[tuple[int, int, int]] = []
        self.loops: list[Scope] = []
        self.buckets: list[list[int]] = [[] for _ in range(len(order) + 1)]
        self._turn = {variable: turn for turn, variable in enumerate(order)}
        self._uses = Counter(variable for scope in (*scopes, keep) for variable in scope)

    def wait(self, table: int) -> None:
        scope = self.scopes[table]
        self.buckets[self._turn[scope[-1]] if scope else -1].append(table)

    def multiply(self, one: int, other: int) -> int:
        scopes = self.scopes
        loop = tuple(sorted({*scopes[one], *scopes[other]}, key=self._turn.__getitem__, reverse=True))
        for variable in scopes[one]:
            self._uses[variable] -= variable in scopes[other]
        scopes.append(tuple(variable for variable in loop if self._uses[variable] > 1))
        self.steps.append((len(scopes) - 1, one, other))
        self.loops.append(loop)
        return len(scopes) - 1

    def multiply_all(self, tables: list[int]) -> int:
        """Among the smallest few tables, the two with the smallest product go first."""
        heap = sorted((self._cells(table), table) for table in tables)
        while len(heap) > 1:
            few = [heapq.heappop(heap)[1] for _ in range(min(_PARTNERS, len(heap)))]
            pairs = [(one, other) for at, one in enumerate(few) for other in few[:at]]
            pair = min(pairs, key=lambda pair: self._cells(*pair))
            for table in (*(table for table in few if table not in pair), self.multiply(*pair)):
                heapq.heappush(heap, (self._cells(table), table))
        return heap[0][1]

    def _cells(self, *tables: int) -> int:
        return math.prod(map(self._sizes.__getitem__, set().union(*map(self.scopes.__getitem__, tables))))
