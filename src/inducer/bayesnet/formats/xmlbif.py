"""XMLBIF 0.3. A file that declares an entity is refused, so nothing is ever expanded or fetched."""

import re
from dataclasses import dataclass, field, replace
from typing import Any
from xml.parsers import expat
from xml.sax.saxutils import escape

from inducer.bayesnet.formats.tokens import Declarations, Tokens, rows_of
from inducer.bayesnet.nodes import Node, Place
from inducer.errors import InputError
from inducer.table.wording import quoted

_TOKEN = re.compile(r"([^\s,]+)")
_NOT_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]")
_DEEPEST = 50


@dataclass
class _Element:
    tag: str
    place: Place
    kind: str = "nature"
    pieces: list[str] = field(default_factory=list)
    children: list["_Element"] = field(default_factory=list)

    def all(self, *tags: str) -> list["_Element"]:
        return [child for child in self.children if child.tag in tags]

    def texts(self, *tags: str) -> list[str]:
        return ["".join(child.pieces).strip() for child in self.all(*tags)]

    def one(self, tag: str) -> "_Element":
        if len(found := self.all(tag)) != 1:
            raise self.place.error(f"<{self.tag}> needs one <{tag}>, but has {len(found)}.")
        return found[0]

    def text(self, tag: str) -> str:
        return "".join(self.one(tag).pieces).strip()


def read(file: str, text: str) -> tuple[str, list[Node]]:
    network, found = _parse(file, text).one("BIF").one("NETWORK"), Declarations()
    for variable in network.all("VARIABLE"):
        if variable.kind.lower() not in ("nature", "chance", "discrete"):
            raise variable.place.error(f"Only chance variables can be read, and this is {quoted(variable.kind)}.")
        found.variable(variable.text("NAME"), variable.texts("OUTCOME", "VALUE"), variable.place)
    for definition in network.all("DEFINITION", "PROBABILITY"):
        numbers, lines = _numbers(definition.one("TABLE"))
        place = replace(definition.place, row_lines=lines)
        found.table(definition.text("FOR"), definition.texts("GIVEN"), numbers, place)
    return " ".join(network.texts("NAME")), found.nodes()


def write(name: str, nodes: list[Node]) -> str:
    lines = ['<?xml version="1.0" encoding="UTF-8"?>', '<BIF VERSION="0.3">', "<NETWORK>", _tagged("NAME", name)]
    for node in nodes:
        outcomes = (_tagged("OUTCOME", state) for state in node.states)
        lines += ['<VARIABLE TYPE="nature">', _tagged("NAME", node.name), *outcomes, "</VARIABLE>"]
    for node in nodes:
        given, table = (_tagged("GIVEN", parent) for parent in node.parents), "\n    ".join(rows_of(node))
        lines += ["<DEFINITION>", _tagged("FOR", node.name), *given, _tagged("TABLE", table), "</DEFINITION>"]
    return "\n".join([*lines, "</NETWORK>", "</BIF>", ""])


def _numbers(table: _Element) -> tuple[list[float], list[int]]:
    tokens = Tokens(table.place.file, "".join(table.pieces), _TOKEN, table.place.line)
    numbers, lines = tokens.numbers()
    if tokens.next:
        raise tokens.unexpected("a number")
    return numbers, lines


def _tagged(tag: str, text: str) -> str:
    if _NOT_XML.search(text):
        raise InputError(f"XML cannot hold the control character in {quoted(text)}. Write BIF, or change the name.")
    return f"  <{tag}>{escape(text)}</{tag}>"


def _parse(file: str, text: str) -> _Element:
    parser, path = expat.ParserCreate("utf-8"), [_Element("the file", Place(file, 1))]

    def start(tag: str, attributes: dict[str, str]) -> None:
        place = Place(file, parser.CurrentLineNumber)
        if len(path) > _DEEPEST:
            raise place.error("The elements are nested too deeply for XMLBIF.")
        path[-1].children.append(_Element(tag.upper(), place, attributes.get("TYPE", "nature")))
        path.append(path[-1].children[-1])

    def refuse_entity(name: str, *_: Any) -> None:
        message = f"The file uses the entity {quoted(name)}. Entities are never expanded: write out its text."
        raise Place(file, parser.CurrentLineNumber).error(message)

    parser.specified_attributes = True  # A long default would be copied into every element.
    parser.StartElementHandler, parser.EndElementHandler = start, lambda _: path.pop()
    parser.CharacterDataHandler = lambda piece: path[-1].pieces.append(piece)
    parser.CommentHandler = lambda comment: path[-1].pieces.append("\n" * comment.count("\n"))  # to keep count of lines
    parser.EntityDeclHandler = parser.SkippedEntityHandler = refuse_entity
    try:
        parser.Parse(text, True)
    except expat.ExpatError as error:
        cause = expat.ErrorString(error.code)
        raise Place(file, error.lineno).error(f"This is not well-formed XML: {cause}.") from None
    return path[0]
