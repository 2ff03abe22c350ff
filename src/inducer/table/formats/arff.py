"""Weka's ARFF: dense and sparse rows; numeric, nominal, string and date attributes."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import chain
from typing import Any, TypeVar

import numpy as np

from inducer.errors import InputError
from inducer.table import dates, numerals
from inducer.table.assemble import RawTable
from inducer.table.cells import Cells, Numbers, Words
from inducer.table.formats import limits
from inducer.table.formats.contents import Contents
from inducer.table.formats.options import Options
from inducer.table.formats.records import in_parts
from inducer.table.wording import Origin, counted, listed, quoted

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_TOKEN = re.compile(rf"""{_QUOTED}|%.*|[{{}},]|[^\s{{}},%]+""")
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\S.*)", re.IGNORECASE)
_SPECIAL = re.compile(r"""['"%{}\s]""")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_JAVA_DATE = {
    "yyyy": "%Y",
    "yy": "%y",
    "MMMM": "%B",
    "MMM": "%b",
    "MM": "%m",
    "M": "%m",
    "dd": "%d",
    "d": "%d",
    "HH": "%H",
    "H": "%H",
    "hh": "%I",
    "h": "%I",
    "mm": "%M",
    "m": "%M",
    "ss": "%S",
    "s": "%S",
    "SSS": "%f",
    "a": "%p",
    "EEE": "%a",
    "EEEE": "%A",
    "DDD": "%j",
    "D": "%j",
    "Z": "%z",
    "X": "%z",
    "XXX": "%z",
    "z": "%Z",
}
_Parsed = TypeVar("_Parsed")


class _Fault(Exception):
    """A fault in one line, whose number the caller knows."""


@dataclass(frozen=True)
class _Attribute:
    name: str
    type: str  # numeric, nominal, string or date
    levels: tuple[str, ...] = ()
    date_format: str = ""

    @property
    def omitted(self) -> str:
        """What a sparse row means by leaving the attribute out."""
        return "0" if self.type == "numeric" else self.levels[0] if self.levels else ""


def is_arff(head: Sequence[str]) -> bool:
    first = next((line for line in map(str.strip, head) if line and not line.startswith("%")), "")
    return first.lower().startswith(("@relation", "@attribute"))


def read_arff(contents: Contents, options: Options) -> Iterator[RawTable]:
    n_statements = sum(1 for _ in _statements(contents))  # The size shows before a huge file has been parsed.
    statements = _statements(contents)
    attributes = _attributes(statements, contents.name)
    if options.part_size is None:
        limits.check_cells(n_statements - len(attributes) - 2, len(attributes), contents.name)
    parts = in_parts(statements, options.part_size, len(attributes))
    if (first := next(parts, None)) is None:
        raise InputError(f"{contents.name} has no rows. In ARFF they follow a line that says @data.")
    return (_part(part, attributes, contents.name) for part in chain([first], parts))


def _attributes(statements: Iterator[tuple[int, str]], file: str) -> list[_Attribute]:
    attributes: list[_Attribute] = []
    for number, line in statements:
        if line.lower().startswith("@data") and attributes:
            break
        if not line.lower().startswith("@relation"):
            attributes.append(_at(number, file, _attribute, line))
            limits.check_width(len(attributes), file)
    return attributes


def _part(statements: Sequence[tuple[int, str]], attributes: Sequence[_Attribute], file: str) -> RawTable:
    defaults = [attribute.omitted for attribute in attributes]
    rows, weights = zip(*(_at(number, file, _row, line, defaults) for number, line in statements), strict=True)
    origin = Origin(file, np.array([number for number, _ in statements]))
    columns = [
        _column(attribute, Words.of(cells), origin)
        for attribute, cells in zip(attributes, zip(*rows, strict=True), strict=True)
    ]
    names, notices = [attribute.name for attribute in attributes], []
    if set(weights) != {1}:
        origin = replace(origin, weights=np.array(weights))
        notices.append("The rows have weights. The commands use them; in Python, pass sample_weight=table.weights.")
    return RawTable(names, columns, origin, notices)


def _at(number: int, file: str, parse: Callable[..., _Parsed], *arguments: Any) -> _Parsed:
    try:
        return parse(*arguments)
    except _Fault as fault:
        raise InputError(f"Line {number} of {file}: {fault}.") from None


def _statements(contents: Contents) -> Iterator[tuple[int, str]]:
    lines = enumerate(map(str.strip, contents.lines()), 1)
    return ((number, line) for number, line in lines if line and not line.startswith("%"))


def _attribute(line: str) -> _Attribute:
    found = _ATTRIBUTE.fullmatch(line)
    tokens = _tokens(found[2]) if found else []
    if not found or not tokens:
        raise _Fault(f"expected @attribute with a name and a type, found {quoted(line)}")
    name, keyword = _unquoted(found[1]).strip(), tokens[0].lower()
    if keyword == "{":
        levels = tuple(dict.fromkeys(filter(None, (_unquoted(t).strip() for t in _values(_braced(tokens))))))
        return _Attribute(name, "nominal", levels)
    if keyword.partition("[")[0] in ("numeric", "real", "integer"):
        return _Attribute(name, "numeric")
    if keyword == "date":
        return _Attribute(name, "date", date_format=_strptime_format(" ".join(map(_unquoted, tokens[1:]))))
    if keyword == "string":
        return _Attribute(name, "string")
    raise _Fault(f"the type {quoted(tokens[0])} cannot be read; use numeric, string, date or {{a, b, ...}}")


def _row(line: str, defaults: list[str]) -> tuple[list[str], float]:
    """A line's cells, with "" for missing ones, and its weight."""
    if _SPECIAL.search(line):
        tokens, weight = _without_weight(_tokens(line))
        sparse = tokens[:1] == ["{"]
        row = _sparse_row(_braced(tokens), defaults) if sparse else list(map(_cell, _values(tokens, len(defaults))))
    else:
        row, weight = ["" if cell == "?" else cell for cell in line.split(",")], 1.0
    if len(row) == len(defaults) + 1 and not row[-1] and line.endswith(","):
        row.pop()
    if len(row) != len(defaults):
        raise _Fault(f"it has {counted(len(row), 'value')} for {counted(len(defaults), 'attribute')}")
    return row, weight


def _without_weight(tokens: list[str]) -> tuple[list[str], float]:
    """A row may end with its weight in braces."""
    if len(tokens) <= 3 or (tokens[-3], tokens[-1]) != ("{", "}"):
        return tokens, 1.0
    *values, _, text, _ = tokens
    weight = numerals.parse_one(text, "point")
    if not 0 <= weight < math.inf:
        raise _Fault(f"a row's weight must be a number from 0, not {quoted(text)}")
    return (values[:-1] if values[-1] == "," else values), weight


def _sparse_row(tokens: list[str], defaults: list[str]) -> list[str]:
    row, pairs = defaults.copy(), [token for token in tokens if token != ","]
    if len(pairs) % 2:
        raise _Fault("a sparse row must hold pairs of an index and a value")
    for index, value in zip(pairs[::2], pairs[1::2], strict=True):
        if not (index.isdecimal() and len(index) < 10 and int(index) < len(row)):
            raise _Fault(f"{quoted(index)} is not an attribute's index, from 0 to {len(row) - 1}")
        row[int(index)] = _cell(value)
    return row


def _tokens(text: str) -> list[str]:
    tokens = [token for token in _TOKEN.findall(text) if not token.startswith("%")]
    if any(token[0] in "'\"" and (len(token) < 2 or token[-1] != token[0]) for token in tokens):
        raise _Fault("a quotation mark is never closed")
    return tokens


def _braced(tokens: list[str]) -> list[str]:
    if len(tokens) < 2 or tokens[-1] != "}":
        raise _Fault("a { is not closed at the end of the line")
    return tokens[1:-1]


def _values(tokens: list[str], expected: int = 0) -> list[str]:
    """Commas separate values if there are any, which forgives unquoted spaces. Otherwise spaces do."""
    words = [token for token in tokens if token != ","]
    if len(words) in (len(tokens), expected):
        return words
    groups: list[list[str]] = [[]]
    for token in tokens:
        if token == ",":
            groups.append([])
        else:
            groups[-1].append(token)
    return [" ".join(group) for group in groups]


def _cell(token: str) -> str:
    return "" if token == "?" else _unquoted(token)


def _unquoted(token: str) -> str:
    if len(token) < 2 or token[0] not in "'\"" or token[-1] != token[0]:
        return token
    return re.sub(r"\\(.)", lambda found: _ESCAPES.get(found[1], found[1]), token[1:-1])


def _column(attribute: _Attribute, cells: Words, origin: Origin) -> Cells:
    def refuse(faulty: np.ndarray, expected: str) -> None:
        row = cells.first_row(faulty & np.array([word != "" for word in cells.words]))
        if row is not None:
            fault = f"{quoted(cells.word_at(row))} at {origin.place(row)}"
            raise InputError(f"Column {quoted(attribute.name)} has {fault}, but is declared as {expected}.")

    if attribute.type == "nominal":
        index = {level: code for code, level in enumerate(attribute.levels)}
        codes = np.array([index.get(word, len(index)) for word in cells.words], np.int32)
        refuse(codes == len(index), f"one of {listed(attribute.levels)}")
        return Words(codes[cells.codes], [*attribute.levels, ""], categorical=True, declared=True)
    if attribute.type == "string":
        return cells
    values = _parsed(attribute, cells.words)
    refuse(np.isnan(values) & np.array([word.lower() != "nan" for word in cells.words]), attribute.type)
    return Numbers(values[cells.codes], attribute.type == "date", typed=cells)


def _parsed(attribute: _Attribute, words: Sequence[str]) -> np.ndarray:
    if attribute.type == "date":
        return np.array([_seconds(word, attribute.date_format) for word in words])
    values = np.full(len(words), np.nan)
    values[[word != "" for word in words]] = numerals.parse(list(filter(None, words)), "point")
    return values


def _strptime_format(java: str) -> str:
    def translate(found: re.Match[str]) -> str:
        if found[1] is not None:
            return found[1]
        if found[0] not in _JAVA_DATE:
            raise _Fault(f"{quoted(found[0])} in the date format {quoted(java)} is not supported")
        return _JAVA_DATE[found[0]]

    return re.sub(r"'([^']*)'|([A-Za-z])\2*", translate, java.replace("%", "%%"))


def _seconds(word: str, date_format: str) -> float:
    if not date_format:
        return dates.parse_one(word)
    try:
        moment = datetime.strptime(word, date_format)
    except (ValueError, re.error):
        return math.nan
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
