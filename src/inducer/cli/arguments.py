"""Arguments that several commands share, and the parsing of NAME=VALUE options."""

import ast
import json
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from inducer.cli import terminal
from inducer.errors import InputError

if TYPE_CHECKING:
    from inducer.table import Table

Data = Annotated[Path, Argument(metavar="DATA", help="A table: delimited text such as CSV, or ARFF; may be gzipped.")]
Model = Annotated[Path, Argument(metavar="MODEL", help="A model file, or a folder of results that holds one.")]
Json = Annotated[bool, Option("--json", help="Print one JSON document and nothing else.")]
Types = Annotated[
    list[str] | None,
    Option(
        "--type",
        metavar="COL=KIND",
        help="Read COL as number, category, date, text, id or constant. number:point, number:comma, date:dmy and "
        "date:mdy also settle its spelling. Repeatable.",
    ),
]
Positive = Annotated[str | None, Option(metavar="CLASS", help="The class that precision and recall are about.")]
Separator = Annotated[str | None, Option(metavar="CHAR", help="A character, tab, space or none. Default: detected.")]
Header = Annotated[bool | None, Option("--header/--no-header", help="Whether line 1 holds names. Default: detected.")]
Encoding = Annotated[str | None, Option(metavar="NAME", help="The text encoding. Default: detected.")]

_CONSTANTS = {"none": None, "null": None, "true": True, "false": False}


def read(
    path: Path,
    separator: str | None,
    header: bool | None,
    encoding: str | None,
    types: list[str] | None = None,
    *,
    names: Sequence[str] = (),
    keep_blank_rows: bool = False,
) -> "Table":
    """Read a table and pass on the reader's notices. Finding one of `names` in the first row makes it the header."""
    from inducer.table import read_table
    from inducer.table.formats.delimited import HEADER_ON_TRUST

    kinds = dict(_split(text, "--type", "COL=KIND", text.rpartition("=")) for text in types or [])
    read_with = partial(
        read_table, path, kinds=kinds or None, separator=separator, encoding=encoding, keep_blank_rows=keep_blank_rows
    )
    with terminal.working(f"Reading {path}"):
        table = read_with(header=header)
        if header is None and _took_names_for_data(table, names):
            table = read_with(header=True)
    if any(name in table for name in names):
        table = replace(table, notices=tuple(notice for notice in table.notices if notice != HEADER_ON_TRUST))
    for message in table.notices:
        terminal.notice(message)
    return table


def _took_names_for_data(table: "Table", names: Sequence[str]) -> bool:
    if not table.origin.headerless_width or any(name in table for name in names):
        return False
    return any(series.cells.as_words().word_at(0) in names for series in table[:1].series)


def parse_params(assignments: list[str] | None) -> dict[str, Any]:
    pairs = (_split(text, "--set", "PARAM=VALUE", text.partition("=")) for text in assignments or [])
    return {name.strip(): _parse_value(value.strip()) for name, value in pairs}


def _split(text: str, option: str, form: str, parts: tuple[str, str, str]) -> tuple[str, str]:
    if not all(parts):
        raise InputError(f"{option} takes {form}, but got '{text}'.")
    return parts[0], parts[2]


def _parse_value(text: str) -> Any:
    """A Python literal that result.json can hold, or else the text itself."""
    if text.lower() in _CONSTANTS:
        return _CONSTANTS[text.lower()]
    try:
        value = ast.literal_eval(text)
        json.dumps(value, allow_nan=False)
    except (ValueError, TypeError, SyntaxError):
        return text
    return value
