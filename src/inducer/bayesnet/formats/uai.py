"""The format of the UAI inference competitions. It has no names, so variables and states are called 0, 1, ..."""

import re
from dataclasses import replace

from inducer.bayesnet.formats.tokens import Declarations, Tokens, rows_of
from inducer.bayesnet.nodes import MOST_ENTRIES, MOST_PARENTS, Node, States
from inducer.errors import InputError

_TOKEN = re.compile(r"#.*|([^\s#]+)")


def read(file: str, text: str) -> tuple[str, list[Node]]:
    tokens, found, room = Tokens(file, text, _TOKEN), Declarations(), len(text)
    if tokens.next.upper() == "MARKOV":
        raise tokens.place.error("This is a Markov network, which has no arcs. Only the type BAYES can be read.")
    tokens.expect("bayes")
    for variable in range(tokens.count("the number of variables", room)):
        place, size = tokens.place, tokens.count("a number of states", room)
        found.variable(str(variable), list(map(str, range(size))), place)
        room -= size  # Each state takes at least one number further on.
    families = [_family(tokens, len(found.states)) for _ in range(tokens.count("the number of tables", len(text)))]
    for *parents, child in families:
        place, size = tokens.place, tokens.count("the size of a table", MOST_ENTRIES + 1)
        numbers, lines = tokens.numbers(most=size)
        if len(numbers) < size:
            raise tokens.unexpected(f"a probability of variable {child}")
        found.table(child, parents, numbers, replace(place, row_lines=lines))
    if tokens.next:
        raise tokens.unexpected("nothing after the last table")
    return "", found.nodes()


def write(name: str, nodes: list[Node]) -> str:
    positions = {node.name: position for position, node in enumerate(nodes)}
    lines = ["BAYES", str(len(nodes)), " ".join(str(len(node.states)) for node in nodes), str(len(nodes))]
    for node in nodes:
        family = [positions[member] for member in (*node.parents, node.name)]
        lines.append(" ".join(map(str, [len(family), *family])))
    for node in nodes:
        lines += ["", str(node.table.size), *rows_of(node)]
    return "\n".join(lines) + "\n"


def read_evidence(file: str, text: str, states: States) -> dict[str, str]:
    """A count and then pairs of variable and state. The older form begins with its number of cases, which must be 1."""
    tokens, names, evidence = Tokens(file, text, _TOKEN), list(states), {}
    if sum(map(bool, _TOKEN.findall(text))) % 2 == 0 and not tokens.accept("1"):
        raise InputError(f"{file} must hold one case: a count, and then a variable and its state for each.")
    for _ in range(tokens.count("the number of observed variables", len(names) + 1)):
        place, name = tokens.place, names[tokens.count("a variable", len(names))]
        if name in evidence:
            raise place.error(f"Variable {names.index(name)} is observed twice.")
        evidence[name] = states[name][tokens.count(f"a state of variable {name}", len(states[name]))]
    if tokens.next:
        raise tokens.unexpected("nothing after the last pair")
    return evidence


def _family(tokens: Tokens, n_variables: int) -> list[str]:
    if tokens.next.strip("0") == "":
        raise tokens.unexpected("a table of at least one variable")
    size = tokens.count("a table's number of variables", MOST_PARENTS + 2)
    return [str(tokens.count("a variable", n_variables)) for _ in range(size)]
