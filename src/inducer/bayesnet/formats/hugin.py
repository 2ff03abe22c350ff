"""Hugin's NET language, for discrete chance nodes."""

import re
from dataclasses import replace

import numpy as np

from inducer.bayesnet.formats.tokens import STRING, Declarations, Tokens, in_quotes, rows_of
from inducer.bayesnet.nodes import Node, Place
from inducer.table.wording import quoted

_TOKEN = re.compile(rf'%.*|({STRING}|[^\s{{}}()=;|,"%]+|\S)')
_IDENTIFIER = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_OWN_NAME = "inducer_name"  # the attribute that keeps a name which is no identifier
_UNSUPPORTED = ("continuous", "decision", "utility", "function", "instance", "temporal")


def read(file: str, text: str) -> tuple[str, list[Node]]:
    tokens, found, name, names = Tokens(file, text, _TOKEN), Declarations(), "", {}
    if is_class := tokens.accept("class"):
        name = tokens.name()
        tokens.expect("{")
    end = "}" if is_class else ""
    while not tokens.accept(end):
        place = tokens.place
        if tokens.next.lower() in _UNSUPPORTED:
            raise place.error(f"Only discrete chance nodes can be read, and this is {quoted(tokens.next)}.")
        if tokens.accept("net"):
            name = " ".join(_attributes(tokens).get("name", []))
        elif tokens.accept("node"):
            node, attributes = tokens.name(), _attributes(tokens)
            found.variable(node, _states(attributes.get("states", [])), place)
            names[node] = " ".join(attributes.get(_OWN_NAME, [node]))
        elif tokens.accept("potential"):
            _potential(tokens, found, place)
        elif is_class:
            _attribute(tokens)
        elif not tokens.accept("discrete"):
            raise tokens.unexpected("'net', 'node' or 'potential'")
    return name, [_finished(node, names) for node in found.nodes()]


def write(name: str, nodes: list[Node]) -> str:
    ids = _identifiers([node.name for node in nodes])
    lines = ["net", "{", *[f"  name = {in_quotes(name)};"] * bool(name), "}"]
    for node in nodes:
        labels = [f"  {key} = {in_quotes(node.name)};" for key in ("label", _OWN_NAME) if ids[node.name] != node.name]
        states = f"  states = ({' '.join(map(in_quotes, node.states))});"
        lines += [f"node {ids[node.name]}", "{", *labels, states, "}"]
    for node in nodes:
        parts = [f"({row})" for row in rows_of(node)]
        for size in reversed(node.table.shape[:-1]):
            parts = ["(" + "\n    ".join(parts[at : at + size]) + ")" for at in range(0, len(parts), size)]
        given = " | " * bool(node.parents) + " ".join(map(ids.__getitem__, node.parents))
        lines += [f"potential ({ids[node.name]}{given})", "{", f"  data = {parts[0]};", "}"]
    return "\n".join(lines) + "\n"


def _identifiers(names: list[str]) -> dict[str, str]:
    ids, taken = {}, set(names)
    for position, name in enumerate(names):
        ids[name] = name
        if not _IDENTIFIER.fullmatch(name):
            ids[name] = f"n{position}"
            while ids[name] in taken:
                ids[name] += "_"
    return ids


def _attributes(tokens: Tokens) -> dict[str, list[str]]:
    attributes: dict[str, list[str]] = {}
    tokens.expect("{")
    while not tokens.accept("}"):
        attributes.update([_attribute(tokens)])
    return attributes


def _attribute(tokens: Tokens) -> tuple[str, list[str]]:
    key, values = tokens.name(), []
    tokens.expect("=")
    while not tokens.accept(";"):
        if tokens.next in ("(", ")", ","):
            tokens.take()
        else:
            values.append(tokens.name())
    return key, values


def _states(labels: list[str]) -> list[str]:
    """Hugin lets states go unlabelled."""
    return labels if any(labels) else list(map(str, range(len(labels))))


def _potential(tokens: Tokens, found: Declarations, place: Place) -> None:
    tokens.expect("(")
    child, parents, numbers = tokens.name(), [], None
    if tokens.accept("|"):
        while tokens.next != ")":
            parents.append(tokens.name())
    tokens.expect(")", "{")
    while not tokens.accept("}"):
        if tokens.accept("data"):
            tokens.expect("=")
            numbers, lines = tokens.numbers(("(", ")", ","))
            tokens.expect(";")
        else:
            _attribute(tokens)
    if numbers is None:
        raise place.error(f"The potential of {quoted(child)} has no data. Have Hugin write out its table.")
    found.table(child, parents, numbers, replace(place, row_lines=lines))


def _finished(node: Node, names: dict[str, str]) -> Node:
    """Hugin takes rows such as (10 90) as counts. A row of fractions must still sum to 1."""
    table = np.array(node.table)
    if len(table) % len(node.states) == 0:
        rows = table.reshape(-1, len(node.states))
        are_counts = ((rows == np.floor(rows)) & (rows >= 0) & (rows < 1e15)).all(axis=1) & rows.any(axis=1)
        rows[are_counts] /= rows[are_counts].sum(axis=1, keepdims=True)
    return replace(node, name=names[node.name], table=table, parents=[names.get(one, one) for one in node.parents])
