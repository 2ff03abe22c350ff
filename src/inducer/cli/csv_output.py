"""Writing predictions as CSV that is safe to open in a spreadsheet."""

import csv
import io
import re
from collections.abc import Callable
from functools import lru_cache
from typing import TYPE_CHECKING, Any, BinaryIO

from inducer.description import printable

if TYPE_CHECKING:
    import numpy as np

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_HARMLESS = re.compile(r"\s*(?:[=+\-@]|[+-](?:\d[\d.,]*|\.\d+)(?:[eE][+-]?\d+)?%?)\s*")
_ROWS_AT_ONCE = 20_000


def write_csv(stream: BinaryIO, columns: list[tuple[str, "np.ndarray"]], header: bool = True) -> None:
    """UTF-8. Numbers keep every digit, and missing values are blank."""
    clean: Callable[[str], str] = (lambda text: printable(as_text(text))) if stream.isatty() else as_text
    if header:
        stream.write(_lines([[clean(name) for name, _ in columns]]))
    for start in range(0, len(columns[0][1]), _ROWS_AT_ONCE):
        chunk = [cells(values[start : start + _ROWS_AT_ONCE], clean) for _, values in columns]
        stream.write(_lines(zip(*chunk, strict=True)))


def as_text(cell: str) -> str:
    """A leading apostrophe stops a spreadsheet from running a cell as a formula."""
    return f"'{cell}" if _FORMULA.match(cell) and not _HARMLESS.fullmatch(cell) else cell


def cells(values: "np.ndarray", clean: Callable[[str], str] = str) -> list[Any]:
    """Python values, with None for what is missing."""
    if values.dtype.kind == "f":
        return [None if value != value else value for value in values.tolist()]
    spelt = {value: None if value is None else clean(_spelt(value)) for value in set(values.tolist())}
    return list(map(spelt.__getitem__, values.tolist()))


def _spelt(value: Any) -> str:
    return _joined(value) if isinstance(value, tuple) else str(value)


@lru_cache(maxsize=4096)
def _joined(labels: tuple[str, ...]) -> str:
    """A set of labels in one cell, parted by bars. A label that holds a bar is quoted, as in CSV."""
    text = io.StringIO()
    csv.writer(text, delimiter="|").writerow(labels)
    return text.getvalue().removesuffix("\r\n")


def _lines(rows: Any) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue().encode()
