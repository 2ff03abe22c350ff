"""Arguments that several commands share, and the parsing of NAME=VALUE options."""

import ast
import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from inducer.errors import InputError

Data = Annotated[
    Path,
    Argument(
        metavar="DATA",
        help="CSV or other delimited text, xlsx, xls, Parquet, JSON Lines, ARFF, LIBSVM, a folder of documents, or - "
        "for standard input. May be packed.",
    ),
]
Model = Annotated[Path, Argument(metavar="MODEL", help="A model file, or a folder of results that holds one.")]
Json = Annotated[bool, Option("--json", help="Print one JSON document and nothing else.")]
Types = Annotated[
    list[str] | None,
    Option(
        "--type",
        metavar="COL=KIND",
        help="Read COL as number, category, date, text, id or constant. number:point, number:comma, date:dmy and "
        "date:mdy also settle its spelling; text:counts, text:tfidf and text:5000 how words are counted. Repeatable.",
    ),
]
Positive = Annotated[str | None, Option(metavar="CLASS", help="The class that precision and recall are about.")]
Separator = Annotated[str | None, Option(metavar="CHAR", help="A character, tab, space or none. Default: detected.")]
Header = Annotated[bool | None, Option("--header/--no-header", help="Whether line 1 holds names. Default: detected.")]
Encoding = Annotated[str | None, Option(metavar="NAME", help="The text encoding. Default: detected.")]
Sheet = Annotated[str | None, Option(metavar="NAME", help="A workbook's sheet, by name or number. Default: the first.")]
OutFile = Annotated[Path | None, Option(metavar="FILE", help="Where to write. Default: standard output.")]
OutFolder = Annotated[Path | None, Option(metavar="DIR", help="Where to write. Default: a new inducer-results folder.")]
Force = Annotated[bool, Option("--force", help="Replace the results that DIR already holds.")]
Ignore = Annotated[list[str] | None, Option(metavar="COL", help="Do not learn from this column. Repeatable.")]
Jobs = Annotated[int, Option(metavar="N", show_default=False, help="How many cores to use. Default: all.")]

_CONSTANTS = {"none": None, "null": None, "true": True, "false": False}


def parse_kinds(types: list[str] | None) -> dict[str, str]:
    return dict(_split(text, "--type", "COL=KIND", text.rpartition("=")) for text in types or [])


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
