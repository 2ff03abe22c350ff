"""A plan laid out as flat lists of cells and products."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from inducer._jit import Bytes, Floats, Int32s, Ints, Ints2
from inducer.algorithms.bayesnet import layout, sweeps
from inducer.algorithms.bayesnet.net import Net
from inducer.algorithms.bayesnet.plan import Plan
from inducer.algorithms.bayesnet.sweeps import INNER, MADE, OUTER, POSSIBLE, USED, Triples

CELL_BYTES, TRIPLE_BYTES = 16, 12  # a cell has a value and a slope
_PRODUCTS_PER_CALL = 4_000_000
_AT_ONCE = 1 << 18
_NO_TRIPLES = np.empty((0, 3), np.int32)


@dataclass(frozen=True, eq=False)
class Circuit:
    """The cells are an indicator for each of `slots`, the tables' `entries`, the products, and last the result."""

    slots: Ints
    entries: Ints  # positions among all the network's probabilities
    steps: Ints2
    triples: Triples
    n_products: int

    @property
    def n_cells(self) -> int:
        return int(self.steps[-1, MADE + 1])

    @cached_property
    def result(self) -> slice:
        return slice(int(self.steps[-1, MADE]), self.n_cells)

    @property
    def slot_cells(self) -> slice:
        return slice(0, len(self.slots))

    @property
    def entry_cells(self) -> slice:
        return slice(len(self.slots), len(self.slots) + len(self.entries))

    @cached_property
    def parts(self) -> list[slice]:
        """Runs of steps that are short enough for Ctrl-C to be prompt."""
        if self.n_products <= _PRODUCTS_PER_CALL:
            return [slice(None)]
        steps = self.steps
        products = (steps[:, OUTER + 1] - steps[:, OUTER]) * (steps[:, INNER + 1] - steps[:, INNER])
        cuts = np.flatnonzero(np.diff(products.cumsum() // _PRODUCTS_PER_CALL)) + 1
        return [slice(*ends) for ends in pairwise([0, *cuts.tolist(), len(steps)])]


class Possible:
    """The states that are not ruled out by one case's evidence together with the zeros of the tables."""

    def __init__(self, net: Net, case: Int32s) -> None:
        seen = case.take(net.owners)
        self.allowed: Bytes = ((seen < 0) | (seen == net.states)).view(np.uint8)
        self.digits = np.empty(len(net.families.members), np.int64)
        self.any = layout.narrow(net.families, self.allowed, self.digits, np.ones(len(net), np.uint8))
        self.sizes: Ints = np.add.reduceat(self.allowed, net.slots[:-1], dtype=np.int64)


class Estimate:
    """What a plan costs with only the possible states. It can then be laid out."""

    def __init__(self, net: Net, plan: Plan, possible: Possible) -> None:
        self._net, self.plan, self._possible = net, plan, possible
        self._lengths: Floats = np.empty(len(plan.scope_starts) - 1)
        layout.measure(plan, possible.sizes, self._lengths)
        self._tables = self._lengths[: -len(plan.steps)]
        self.n_bytes = CELL_BYTES * float(self._tables.sum())
        self.n_products = float(self._lengths[-len(plan.steps) :].sum())

    def lay_out(self) -> Circuit:
        net, plan, possible = self._net, self.plan, self._possible
        starts, steps = np.zeros(len(self._tables) + 1, np.int64), np.empty((len(plan.steps), 10), np.int64)
        starts[1:] = self._tables.cumsum()
        given = plan, possible.sizes, self._lengths, starts, steps
        triples = np.empty((layout.lay_steps(*given, _NO_TRIPLES), 3), np.int32)
        layout.lay_steps(*given, triples)
        slots = np.flatnonzero(possible.allowed)
        if len(plan.variables) < len(net):
            slots = slots[np.isin(net.owners[slots], plan.variables)]
        entries = np.empty(starts[2 * len(plan.variables)] - len(slots), np.int64)
        layout.list_entries(net.families, plan, possible.allowed, possible.digits, entries)
        return Circuit(slots, entries, steps, triples, int(self.n_products))


def without_zeros(net: Net, circuit: Circuit, most_products: int) -> Circuit:
    """The circuit less every product that is zero or unused whatever the evidence, if at most so many remain."""
    marks = np.zeros(circuit.n_cells, np.uint8)
    marks[circuit.slot_cells], marks[circuit.entry_cells] = POSSIBLE, net.families.probabilities[circuit.entries] > 0
    for part in circuit.parts:
        sweeps.mark_possible(circuit.steps[part], circuit.triples, marks)
    marks[circuit.slot_cells] = marks[-1] = POSSIBLE | USED
    kept, spans = np.zeros((most_products + 2, 3), np.int32), np.empty((len(circuit.steps), 2), np.int64)
    n_kept = 1  # The first triple stays zero, as every step's outer list.
    for part in reversed(circuit.parts):
        n_kept = sweeps.keep_used(circuit.steps[part], circuit.triples, marks, kept, n_kept, spans[part])
        if n_kept == len(kept):
            return circuit
    used = marks >= USED
    numbers = _renumber(kept[:n_kept], used)
    steps = np.hstack([np.tile([0, 1], (len(spans), 1)), spans, numbers[circuit.steps[:, MADE:]]])
    entries = circuit.entries[used[circuit.entry_cells]]
    return replace(circuit, entries=entries, steps=steps, triples=kept[:n_kept], n_products=n_kept - 1)


def _renumber(triples: Triples, used: np.ndarray) -> Int32s:
    """Close the gaps between the used cells, in place. Returns the number of used cells before each old one."""
    numbers = np.zeros(len(used) + 1, np.int32)
    numbers[1:] = used
    np.cumsum(numbers, out=numbers)
    for start in range(0, len(triples), _AT_ONCE):
        triples[start : start + _AT_ONCE] = numbers.take(triples[start : start + _AT_ONCE])
    return numbers
