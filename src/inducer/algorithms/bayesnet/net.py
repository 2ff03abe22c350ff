"""A network without its names, and what its graph alone can tell."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from graphlib import TopologicalSorter
from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from inducer._jit import ConstFloats, ConstInts, Ints, array, bundle

Parents = Sequence[tuple[int, ...]]
# [variables, cases]: each variable's state, or UNSEEN
Codes = Annotated[NDArray[np.int32], array(np.int32, 2)]
UNSEEN = -1


@bundle
class Families(NamedTuple):
    """The tables as kernels read them. A variable's family is its parents and then itself."""

    sizes: ConstInts  # [variables]: the number of states
    slots: ConstInts  # [variables + 1]: where each starts when the states of all are laid end to end
    order: ConstInts  # parents first
    member_starts: ConstInts  # [variables + 1], into `members` and `strides`
    members: ConstInts
    strides: ConstInts
    child_starts: ConstInts  # [variables + 1], into `children`
    children: ConstInts
    table_starts: ConstInts  # [variables + 1], into the three arrays below
    probabilities: ConstFloats
    logs: ConstFloats
    cumulative: ConstFloats  # along each row of a table; exactly 1 from its last possible state on


@dataclass(frozen=True, eq=False)
class Net:
    """`tables[v]` has an axis for each of `parents[v]`, and a last one for the states of v."""

    parents: Parents
    tables: Sequence[NDArray[np.float64]]

    def __len__(self) -> int:
        return len(self.tables)

    @cached_property
    def sizes(self) -> list[int]:
        return [table.shape[-1] for table in self.tables]

    @cached_property
    def slots(self) -> Ints:
        return starts_of(self.sizes)

    @cached_property
    def owners(self) -> Ints:
        """The variable of each slot."""
        return np.repeat(np.arange(len(self)), self.sizes)

    @cached_property
    def states(self) -> NDArray[np.int32]:
        """The state of each slot."""
        return (np.arange(self.slots[-1]) - self.slots[self.owners]).astype(np.int32)

    @cached_property
    def order(self) -> list[int]:
        return topological_order(self.parents)

    @cached_property
    def children(self) -> list[list[int]]:
        children: list[list[int]] = [[] for _ in self.parents]
        for child, parents in enumerate(self.parents):
            for parent in parents:
                children[parent].append(child)
        return children

    def family(self, variable: int) -> tuple[int, ...]:
        return (*self.parents[variable], variable)

    def ancestry(self, variables: Iterable[int]) -> set[int]:
        """The variables and their ancestors. No other variable affects their distribution."""
        return _reachable(variables, self.parents)

    def d_separated(self, one: set[int], other: set[int], given: set[int]) -> bool:
        """Whether `given` cuts the two apart in the moral graph of the ancestry of all three (Lauritzen, 1990)."""
        links: list[set[int]] = [set() for _ in self.parents]
        for variable in self.ancestry(one | other | given):
            family = set(self.family(variable)) - given
            for member in family:
                links[member] |= family
        return not _reachable(one - given, links) & other

    def markov_blanket(self, variable: int) -> set[int]:
        return {member for child in (variable, *self.children[variable]) for member in self.family(child)} - {variable}

    def log_joint(self, codes: Codes) -> NDArray[np.float64]:
        """Of complete cases."""
        with np.errstate(divide="ignore"):
            logs = (np.log(table[tuple(codes[at] for at in self.family(v))]) for v, table in enumerate(self.tables))
            return sum(logs, np.zeros(codes.shape[1]))

    @cached_property
    def families(self) -> Families:
        members = [self.family(variable) for variable in range(len(self))]
        running = [table.cumsum(axis=-1) for table in self.tables]
        with np.errstate(divide="ignore"):
            logs = np.log(flat(self.tables))
        return Families(
            np.array(self.sizes, np.int64),
            self.slots,
            np.array(self.order, np.int64),
            starts_of(map(len, members)),
            flat(members, np.int64),
            flat((strides_of(table.shape) for table in self.tables), np.int64),
            starts_of(map(len, self.children)),
            flat(self.children, np.int64),
            starts_of(table.size for table in self.tables),
            flat(self.tables),
            logs,
            flat(sums / sums[..., -1:] for sums in running),
        )


def topological_order(parents: Parents) -> list[int]:
    """Parents before their children. Raises `graphlib.CycleError`."""
    return list(TopologicalSorter(dict(enumerate(parents))).static_order())


def count_parameters(tables: Iterable[NDArray[np.float64]]) -> int:
    return sum(table.size - table.size // table.shape[-1] for table in tables)


def starts_of(lengths: Iterable[int]) -> Ints:
    return np.cumsum([0, *lengths], dtype=np.int64)


def strides_of(shape: Sequence[int]) -> list[int]:
    strides = [1] * len(shape)
    for axis in range(len(shape) - 1, 0, -1):
        strides[axis - 1] = strides[axis] * shape[axis]
    return strides


def flat(parts: Iterable[Any], dtype: Any = np.float64) -> NDArray[Any]:
    return np.concatenate([np.asarray(part, dtype).ravel() for part in parts])


def _reachable(start: Iterable[int], links: Sequence[Iterable[int]]) -> set[int]:
    found = set(start)
    waiting = list(found)
    while waiting:
        fresh = [other for other in links[waiting.pop()] if other not in found]
        found.update(fresh)
        waiting += fresh
    return found
