"""Writing predictions as CSV that is safe to open in a spreadsheet."""

import math
import re
from collections.abc import Callable, Iterable
from itertools import groupby
from typing import TYPE_CHECKING, Any, BinaryIO

from inducer.description import printable

if TYPE_CHECKING:
    import numpy as np

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_HARMLESS = re.compile(r"\s*(?:[=+\-@]|[+-](?:\d[\d.,]*|\.\d+)(?:[eE][+-]?\d+)?%?)\s*")
_CELLS_AT_ONCE = 500_000
# DuckDB spells numbers as Python does, in a quarter of the time. From here on, that repays its import and its query.
_MANY_NUMBERS, _MANY_ROWS = 100_000, 1000


def write_csv(stream: BinaryIO, columns: list[tuple[str, "np.ndarray"]], header: bool = True) -> None:
    """UTF-8. Numbers keep every digit, and missing values are blank."""
    on_terminal = stream.isatty()

    def field(text: str) -> str:
        return _quoted(printable(as_text(text)) if on_terminal else as_text(text), ",")

    if header:
        stream.write(_lines([[field(name)] for name, _ in columns]))
    step = max(1, _CELLS_AT_ONCE // len(columns))
    for start in range(0, len(columns[0][1]), step):
        fields: list[list[str]] = []
        for numeric, neighbours in groupby((values[start : start + step] for _, values in columns), _holds_floats):
            run = list(neighbours)
            fields += _number_fields(run) if numeric else [_text_cells(values, field, "") for values in run]
        stream.write(_lines(fields))


def as_text(cell: str) -> str:
    """A leading apostrophe stops a spreadsheet from running a cell as a formula."""
    return f"'{cell}" if _FORMULA.match(cell) and not _HARMLESS.fullmatch(cell) else cell


def cells(values: "np.ndarray") -> list[Any]:
    """Python values, with None for what is missing."""
    if _holds_floats(values):
        return [None if math.isnan(value) else value for value in values.tolist()]
    return _text_cells(values, str, None)


def _holds_floats(values: "np.ndarray") -> bool:
    return values.dtype.kind == "f"


def _text_cells(values: "np.ndarray", clean: Callable[[str], str], blank: str | None) -> list[Any]:
    given = values.tolist()
    spelt = {value: blank if value is None else clean(_spelt(value)) for value in set(given)}
    return list(map(spelt.__getitem__, given))


def _spelt(value: Any) -> str:
    """A set of labels goes in one cell, parted by bars."""
    return "|".join(_quoted(label, "|") for label in value) if isinstance(value, tuple) else str(value)


def _quoted(text: str, separator: str) -> str:
    if separator in text or '"' in text or "\n" in text or "\r" in text:
        return '"' + text.replace('"', '""') + '"'
    return text


def _number_fields(columns: list["np.ndarray"]) -> list[list[str]]:
    """A list for each column, or one that holds them all with their commas."""
    if len(columns) * len(columns[0]) < _MANY_NUMBERS or len(columns[0]) < _MANY_ROWS:
        return [["" if value is None else repr(value) for value in cells(values)] for values in columns]
    from inducer.table.formats.duck import connection

    named = {f"c{number}": values.astype(float) for number, values in enumerate(columns)}
    with connection("The output") as database:
        database.register("numbers", named)  # NaN becomes null, which `concat` leaves blank.
        pieces = ", ',', ".join(named)
        return [database.sql(f"SELECT concat({pieces}) AS line FROM numbers").fetchnumpy()["line"].tolist()]


def _lines(fields: Iterable[list[str]]) -> bytes:
    lines = (line or '""' for line in map(",".join, zip(*fields, strict=True)))  # Readers skip an empty line.
    return ("\n".join(lines) + "\n").encode()
