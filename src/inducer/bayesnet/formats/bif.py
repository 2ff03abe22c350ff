"""The Interchange Format for Bayesian networks, as bnlearn, pgmpy, pyAgrum and JavaBayes write it."""

import math
import re
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np

from inducer.bayesnet.formats.tokens import STRING, Declarations, Tokens, in_quotes, rows_of
from inducer.bayesnet.nodes import MOST_ENTRIES, Node, Place, States, row_name, table_shape
from inducer.bayesnet.variables import no_such_state
from inducer.table.wording import counted, quoted

_WORD = r'(?:[^\s{}()\[\],;|"/]|/(?![/*])|(?<=:)//)++'
_TOKEN = re.compile(rf"//.*|/\*(?s:.*?)(?:\*/|\Z)|({STRING}|{_WORD}|\S)")


class _Entry(NamedTuple):
    key: str | list[str]  # "table", "default" or the parents' states
    numbers: list[float]
    place: Place


class _Block(NamedTuple):
    child: str
    parents: list[str]
    entries: list[_Entry]
    place: Place


def read(file: str, text: str) -> tuple[str, list[Node]]:
    tokens, found, name, blocks = Tokens(file, text, _TOKEN), Declarations(), "", []
    while tokens.next:
        place = tokens.place
        if tokens.accept("network"):
            name = " ".join(_names(tokens, "{"))
            tokens.skip_past("}")
        elif tokens.accept("variable"):
            found.variable(*_variable(tokens), place)
        elif tokens.accept("probability"):
            blocks.append(_Block(*_family(tokens), _entries(tokens), place))
        else:
            raise tokens.unexpected("'network', 'variable' or 'probability'")
    _declare_tables(blocks, found, max(MOST_ENTRIES, len(text)))
    return "" if name == "unknown" else name, found.nodes()


def _declare_tables(blocks: list[_Block], found: Declarations, most_entries: int) -> None:
    shapes = [table_shape(child, parents, found.states, place) for child, parents, _, place in blocks]
    if sum(map(math.prod, shapes)) > most_entries:
        raise blocks[-1].place.error(f"The 'default' rows stand for over {MOST_ENTRIES:,} entries, which is the limit.")
    for (child, parents, entries, place), shape in zip(blocks, shapes, strict=True):
        table, lines = _table(child, parents, entries, found.states, shape)
        if not lines.all():
            row = f" for {row_name(parents, found.states, int(lines.argmin()) // shape[-1])}" if parents else ""
            raise place.error(f"The table of {quoted(child)} has no row{row}. Add it, or a 'default' row.")
        found.table(child, parents, table, replace(place, row_lines=lines))


def write(name: str, nodes: list[Node]) -> str:
    states = {node.name: list(map(_spelt, node.states)) for node in nodes}
    lines = [f"network {_spelt(name or 'unknown')} {{", "}"]
    for node in nodes:
        declared = f"  type discrete [ {len(node.states)} ] {{ {', '.join(states[node.name])} }};"
        lines += [f"variable {_spelt(node.name)} {{", declared, "}"]
    for node in nodes:
        given = " | " * bool(node.parents) + ", ".join(map(_spelt, node.parents))
        keys = (f"({', '.join(key)})" if key else "table" for key in product(*map(states.__getitem__, node.parents)))
        rows = (f"  {key} {row};" for key, row in zip(keys, rows_of(node, ", "), strict=True))
        lines += [f"probability ( {_spelt(node.name)}{given} ) {{", *rows, "}"]
    return "\n".join(lines) + "\n"


def _spelt(name: str) -> str:
    return name if re.fullmatch(_WORD, name) and "//" not in name else in_quotes(name)


def _names(tokens: Tokens, end: str) -> list[str]:
    """Names up to the closing mark. If commas part them, one name may be several words."""
    groups: list[list[str]] = [[]]
    while not tokens.accept(end):
        if tokens.accept(","):
            groups.append([])
        else:
            groups[-1].append(tokens.name())
    return groups[0] if len(groups) == 1 else [" ".join(group) for group in groups if group]


def _variable(tokens: Tokens) -> tuple[str, list[str]]:
    name, states = " ".join(_names(tokens, "{")), []
    while not tokens.accept("}"):
        if tokens.accept("property"):
            tokens.skip_past(";")
            continue
        place = tokens.place
        tokens.expect("type", "discrete", "[")
        count = tokens.count("the number of states", MOST_ENTRIES)
        tokens.expect("]", "{")
        if len(states := _names(tokens, "}")) != count:
            raise place.error(f"{quoted(name)} is said to have {counted(count, 'state')}, but lists {len(states):,}.")
        tokens.accept(";")
    return name, states


def _family(tokens: Tokens) -> tuple[str, list[str]]:
    tokens.expect("(")
    child = tokens.name()
    tokens.accept("|")
    return child, _names(tokens, ")")


def _entries(tokens: Tokens) -> list[_Entry]:
    entries = []
    tokens.expect("{")
    while not tokens.accept("}"):
        place, word = tokens.place, tokens.next.lower()
        if tokens.accept("property"):
            tokens.skip_past(";")
            continue
        if word not in ("(", "table", "default"):
            raise tokens.unexpected("a row, 'table' or 'default'")
        key = _names(tokens, ")") if tokens.take() == "(" else word
        numbers, _ = tokens.numbers(between=[","])
        entries.append(_Entry(key, numbers, place))
        if not tokens.accept(";"):
            raise tokens.unexpected("a number or ';'")
    return entries


def _table(
    child: str, parents: list[str], entries: list[_Entry], states: States, shape: tuple[int, ...]
) -> tuple[np.ndarray, np.ndarray]:
    """The table, and the line that gave each entry. A row overrules a 'table', which overrules the 'default'."""
    table, lines, given = np.zeros(shape), np.zeros(shape, np.int32), set()
    positions = [{state: at for at, state in enumerate(states[parent])} for parent in parents]
    for key, numbers, place in sorted(entries, key=lambda entry: (entry.key != "default", entry.key != "table")):
        at = () if isinstance(key, str) else _row(key, parents, positions, place)
        if len(numbers) != (needed := table.size if key == "table" else shape[-1]):
            raise place.error(f"{quoted(child)} needs {counted(needed, 'number')} here, but has {len(numbers):,}.")
        if (label := key if isinstance(key, str) else at) in given:
            raise place.error(f"The table of {quoted(child)} gives this row a second time.")
        given.add(label)
        # In a 'table' the variable's own state changes slowest.
        table[at] = np.reshape(numbers, (shape[-1], -1)).T.reshape(shape) if key == "table" else numbers
        lines[at] = place.line
    return table, lines.ravel()


def _row(key: list[str], parents: list[str], positions: list[dict[str, int]], place: Place) -> tuple[int, ...]:
    key = [" ".join(key)] if len(parents) == 1 else key
    if len(key) != len(parents):
        raise place.error(f"The row names {counted(len(key), 'state')}, for {counted(len(parents), 'parent')}.")
    for state, parent, known in zip(key, parents, positions, strict=True):
        if state not in known:
            raise place.error(str(no_such_state(state, parent, list(known))))
    return tuple(known[state] for state, known in zip(key, positions, strict=True))
