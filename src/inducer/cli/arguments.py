"""Arguments that several commands share, and the parsing of NAME=VALUE options."""

import ast
import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from inducer.cli import terminal
from inducer.errors import InputError

if TYPE_CHECKING:
    from inducer.table import Table

Data = Annotated[
    Path,
    Argument(
        metavar="DATA",
        help="CSV or other delimited text, xlsx, Parquet, JSON Lines, ARFF, LIBSVM, a folder of documents, or - for "
        "standard input. May be packed.",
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
Target = Annotated[str, Option(metavar="COL", help="The column to predict.")]
Out = Annotated[Path | None, Option(metavar="DIR", help="Where to write. Default: a new inducer-results folder.")]
Force = Annotated[bool, Option("--force", help="Replace the results that DIR already holds.")]
Params = Annotated[
    list[str] | None, Option("--set", metavar="PARAM=VALUE", help="Fix it in every learner that has it. Repeatable.")
]
Task = Annotated[
    Literal["classification", "regression"] | None,
    Option(metavar="KIND", help="classification or regression. Default: guessed from the target."),
]
Ignore = Annotated[list[str] | None, Option(metavar="COL", help="Do not learn from this column. Repeatable.")]
Group = Annotated[str | None, Option(metavar="COL", help="Keep rows that share this value on one side of each split.")]
Time = Annotated[str | None, Option(metavar="COL", help="Learn from earlier rows and test on later ones.")]
Weight = Annotated[str | None, Option(metavar="COL", help="How much each row counts.")]
Seed = Annotated[int, Option(metavar="N", help="Fixes the splits and the learners' random draws.")]
Jobs = Annotated[int, Option(metavar="N", show_default=False, help="How many cores to use. Default: all.")]

_CONSTANTS = {"none": None, "null": None, "true": True, "false": False}


def read(
    path: Path,
    separator: str | None,
    header: bool | None,
    encoding: str | None,
    types: list[str] | None = None,
    *,
    sheet: str | None = None,
    names: Sequence[str] = (),
) -> "Table":
    """Read a table and pass on the reader's notices. `names` are columns that it is expected to have."""
    from inducer.table.formats.options import Options
    from inducer.table.read import read_whole

    with terminal.working(f"Reading {path}"):
        table = read_whole(path, Options(separator, header, encoding, sheet, names=names), parse_kinds(types))
    for message in table.notices:
        terminal.notice(message)
    return table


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
