"""What the formats share: a stream of words that knows its lines, and matching tables to variables."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from inducer.bayesnet.nodes import Node, Place, clean_states
from inducer.errors import InputError
from inducer.table.wording import quoted

STRING = r'"(?:[^"\\]|\\(?s:.))*+"?'
_NUMBER = re.compile(r"[-+]?(?:\d++\.?\d*+|\.\d+)(?:[eE][-+]?\d+)?", re.ASCII)


class Tokens:
    """`pattern` has one group, which is a token. What it matches outside the group is a comment."""

    def __init__(self, file: str, text: str, pattern: re.Pattern[str], first_line: int = 1) -> None:
        found = [match for match in pattern.finditer(text) if match[1]]
        breaks = [match.start() for match in re.finditer("\n", text)]
        self._words, self._file, self._at = [match[1] for match in found], file, 0
        self._lines = (first_line + np.searchsorted(breaks, [*(match.start() for match in found), len(text)])).tolist()

    @property
    def next(self) -> str:
        """The next token, or "" at the end."""
        return self._words[self._at] if self._at < len(self._words) else ""

    @property
    def place(self) -> Place:
        return Place(self._file, self._lines[self._at])

    def unexpected(self, wanted: str) -> InputError:
        found = f"found {quoted(self.next)}" if self.next else "the text ends"
        return self.place.error(f"Expected {wanted}, but {found}.")

    def take(self, wanted: str = "more") -> str:
        if not self.next:
            raise self.unexpected(wanted)
        self._at += 1
        return self._words[self._at - 1]

    def accept(self, word: str) -> bool:
        found = self.next.lower() == word
        self._at += found
        return found

    def expect(self, *words: str) -> None:
        for word in words:
            if not self.accept(word):
                raise self.unexpected(repr(word))

    def skip_past(self, word: str) -> None:
        while self.take(repr(word)) != word:
            pass

    def name(self) -> str:
        """A word, or the content of a string."""
        if self.next in "{}()[],;|" or self.next == '"':
            raise self.unexpected("a name")
        word = self.take()
        return re.sub(r'\\(["\\])', r"\1", word[1:-1]).strip() if word[0] == '"' else word

    def count(self, wanted: str, limit: int) -> int:
        if not (self.next.isascii() and self.next.isdigit() and len(self.next) < 19 and int(self.next) < limit):
            raise self.unexpected(f"{wanted} (a whole number below {limit:,})")
        return int(self.take())

    def numbers(self, between: Sequence[str] = (), most: float = np.inf) -> tuple[list[float], list[int]]:
        """As many numbers as follow, and their lines."""
        values: list[float] = []
        lines = []
        while len(values) < most and (word := self.next):
            if _NUMBER.fullmatch(word):
                values.append(float(word))
                lines.append(self._lines[self._at])
            elif word not in between:
                break
            self._at += 1
        return values, lines


class Declarations:
    """Variables and tables, which a file may give in any order. A table's place has the line of each number."""

    def __init__(self) -> None:
        self.states: dict[str, tuple[str, ...]] = {}
        self._places: dict[str, Place] = {}
        self._tables: dict[str, Node] = {}

    def variable(self, name: str, states: Sequence[str], place: Place) -> None:
        if name in self.states:
            raise place.error(f"There are two variables called {quoted(name)}.")
        self.states[name], self._places[name] = clean_states(name, states, place), place

    def table(self, name: str, parents: Sequence[str], numbers: object, place: Place) -> None:
        if name in self._tables:
            raise place.error(f"{quoted(name)} already has a table, at line {self._tables[name].place.line}.")
        self._tables[name] = Node(name, (), numbers, parents, place)

    def nodes(self) -> list[Node]:
        for name, node in self._tables.items():
            if name not in self.states:
                raise node.place.error(f"There is a table for {quoted(name)}, which is not a variable. Declare it.")
        for name, place in self._places.items():
            if name not in self._tables:
                raise place.error(f"The variable {quoted(name)} has no table.")
        return [self._node(self._tables[name], states) for name, states in self.states.items()]

    @staticmethod
    def _node(table: Node, states: tuple[str, ...]) -> Node:
        row_lines = table.place.row_lines[:: len(states)]
        return replace(table, states=states, place=replace(table.place, row_lines=row_lines))


def in_quotes(text: str) -> str:
    return '"' + re.sub(r'["\\]', r"\\\g<0>", text) + '"'


def rows_of(node: Node, between: str = " ") -> list[str]:
    """The table's rows as text, with every digit."""
    return [between.join(map(repr, row)) for row in node.table.reshape(-1, len(node.states)).tolist()]
