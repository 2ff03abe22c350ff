"""One variable of a network with its table, and the checks that a network must pass."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from graphlib import CycleError, TopologicalSorter
from typing import Any

import numpy as np

from inducer.bayesnet.variables import as_list, spelt, state_of
from inducer.errors import InputError
from inducer.table.levels import LevelIndex
from inducer.table.names import suggestion
from inducer.table.wording import counted, quoted

MOST_ENTRIES, MOST_PARENTS = 1 << 25, 30
States = Mapping[str, tuple[str, ...]]


@dataclass(frozen=True)
class Place:
    """Where in a file something is."""

    file: str
    line: int
    row_lines: Sequence[int] | np.ndarray = ()  # of a table

    def error(self, message: str) -> InputError:
        return InputError(f"{self.file}, line {self.line}: {message}" if self.file else message)


NOWHERE = Place("", 0)  # for what was made in Python


@dataclass(frozen=True, eq=False)
class Node:
    """A variable, and the probabilities of its states for each combination of its parents' states.

    `table` is a nested list or array [first parent, ..., last parent, own state], or its rows in that order, or
    {parents' states: row}. A row may be {state: probability}. Without a table the variable is uniform.
    """

    name: str
    states: Sequence[Any]
    table: Any = None
    parents: Sequence[str] = ()
    place: Place = field(default=NOWHERE, repr=False)


def checked(nodes: Sequence[Node], earlier: States, normalise: bool) -> dict[str, Node]:
    """The nodes by name, with tuples of strings and read-only tables whose rows sum to 1."""
    named: dict[str, Node] = {}
    for node in map(_with_clean_names, nodes):
        if node.name in named or node.name in earlier:
            raise node.place.error(f"There are two variables called {quoted(node.name)}.")
        named[node.name] = node
    states = {**earlier, **{name: tuple(node.states) for name, node in named.items()}}
    shapes = [table_shape(node.name, node.parents, states, node.place) for node in named.values()]
    _refuse_cycle(named)
    tables = (_table(node, shape, states, normalise) for node, shape in zip(named.values(), shapes, strict=True))
    return {name: replace(node, table=table) for (name, node), table in zip(named.items(), tables, strict=True)}


def clean_states(name: str, states: Any, place: Place) -> tuple[str, ...]:
    words = tuple(map(spelt, as_list(states)))
    if not (name and words and all(words)):
        raise place.error(f"The variable {quoted(name)} needs a name and at least one state, and none may be blank.")
    if len(set(words)) < len(words):
        raise place.error(f"{quoted(name)} has two states called {quoted(Counter(words).most_common(1)[0][0])}.")
    return words


def table_shape(name: str, parents: Sequence[str], states: States, place: Place) -> tuple[int, ...]:
    for member in (name, *parents):
        if member not in states:
            hint = suggestion(member, list(states)) or " Declare it first."
            raise place.error(f"The table of {quoted(name)} names {quoted(member)}, which is not a variable.{hint}")
    if len(set(parents)) < len(parents):
        raise place.error(f"The table of {quoted(name)} names a parent twice.")
    shape = tuple(len(states[member]) for member in (*parents, name))
    if len(parents) > MOST_PARENTS or math.prod(shape) > MOST_ENTRIES:
        limits = f"{MOST_PARENTS} parents and {MOST_ENTRIES:,} entries"
        raise place.error(f"The table of {quoted(name)} is too large: the limits are {limits}. Give it fewer parents.")
    return shape


def row_name(parents: Sequence[str], states: States, row: int) -> str:
    at = np.unravel_index(row, [len(states[parent]) for parent in parents])
    return ", ".join(f"{parent}={states[parent][state]}" for parent, state in zip(parents, at, strict=True))


def is_rounding(sums: Any, n_terms: int) -> Any:
    """Whether sums are as near to 1 as numbers with three decimals would be, and within 0.005."""
    return np.abs(sums - 1) <= min(0.0005 * n_terms, 0.005) + 1e-12


def as_array(table: Any, axes: States, what: str, place: Place) -> np.ndarray:
    """A table over the axes, from an array or from a mapping whose keys are states of the leading axes."""
    shape = tuple(map(len, axes.values()))
    if isinstance(table, Mapping):
        return _from_mapping(table, axes, what, place)
    try:
        array = np.array(table, np.float64)
    except (TypeError, ValueError):
        raise place.error(f"{what} must be numbers, in rows of equal length.") from None
    if array.size != math.prod(shape):
        raise place.error(f"{what} has {counted(array.size, 'number')}, but needs {math.prod(shape):,}.")
    if array.ndim > 1 and array.shape not in (shape, (array.size // shape[-1], shape[-1])):
        raise place.error(f"{what} has the shape {array.shape}, but needs {shape}: an axis for {', '.join(axes)}.")
    return array.reshape(shape)


def _from_mapping(table: Mapping[Any, Any], axes: States, what: str, place: Place) -> np.ndarray:
    array, names = np.full(tuple(map(len, axes.values())), math.nan), list(axes)
    levels = [LevelIndex(states) for states in axes.values()]
    for key, part in table.items():
        if len(words := [spelt(word) for word in as_list(key)]) > len(axes):
            raise place.error(f"{what} has the key {key!r}, which holds too many states.")
        at = tuple(state_of(levels[i], word, names[i], axes[names[i]]) for i, word in enumerate(words))
        array[at] = as_array(part, {name: axes[name] for name in names[len(at) :]}, what, place)
    if np.isnan(array).any():
        raise place.error(f"{what} has nothing for {row_name(names, axes, int(np.isnan(array).argmax()))}.")
    return array


def _with_clean_names(node: Node) -> Node:
    if not isinstance(node, Node):
        raise InputError("A network is made from a list of Node(name, states, table, parents), or by read_network.")
    name, parents = spelt(node.name), tuple(map(spelt, as_list(node.parents)))
    return Node(name, clean_states(name, node.states, node.place), node.table, parents, node.place)


def _refuse_cycle(nodes: dict[str, Node]) -> None:
    try:
        TopologicalSorter({name: node.parents for name, node in nodes.items()}).prepare()
    except CycleError as error:
        cycle = error.args[1]
        last = max((nodes[name] for name in cycle), key=lambda node: node.place.line)
        path = " -> ".join(cycle if len(cycle) < 20 else [*cycle[:10], "...", *cycle[-5:]])
        raise last.place.error(f"The parents of {quoted(last.name)} close a cycle: {path}. Remove an arc.") from None


def _table(node: Node, shape: tuple[int, ...], states: States, normalise: bool) -> np.ndarray:
    what, axes = f"The table of {quoted(node.name)}", {name: states[name] for name in (*node.parents, node.name)}
    table = np.full(shape, 1 / shape[-1]) if node.table is None else as_array(node.table, axes, what, node.place)
    table = np.ascontiguousarray(table)
    rows = table.reshape(-1, shape[-1])
    with np.errstate(over="ignore", invalid="ignore"):
        sums = rows.sum(axis=1)
    proper = (rows >= 0).all(axis=1) & (sums > 0) & np.isfinite(sums)
    if not (good := proper & (normalise | is_rounding(sums, shape[-1]))).all():
        row = int(good.argmin())
        fault = f"sums to {sums[row]:.6g}, not 1" if (rows[row] >= 0).all() else "has a number that is no probability"
        hint = ", or rescale every row with normalise=True (--normalise)" * bool(proper[row])
        raise node.place.error(f"{what} {fault}{_where(node, states, row)}. Correct it{hint}.")
    rows /= np.where(np.abs(sums - 1) > 1e-13, sums, 1)[:, None]  # What was written is read back bit for bit.
    table.flags.writeable = False
    return table


def _where(node: Node, states: States, row: int) -> str:
    lines = node.place.row_lines
    line = f" (line {lines[row]})" if row < len(lines) and lines[row] != node.place.line else ""
    return (f", for {row_name(node.parents, states, row)}" if node.parents else "") + line
