"""LIBSVM and SVMlight: a label, then index:value for each feature that is not zero."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

import numpy as np

from inducer.errors import InputError
from inducer.table.assemble import RawTable
from inducer.table.cells import Cells, Numbers, Words
from inducer.table.formats import limits
from inducer.table.formats.contents import Contents
from inducer.table.formats.options import Options
from inducer.table.formats.records import in_parts
from inducer.table.wording import Origin, quoted

_NUMBER = r"[-+]?+(?:(?:\d++\.?+\d*+|\.\d++)(?:e[-+]?\d++)?+|nan|inf)"
_ROW = re.compile(rf"({_NUMBER})(?:\s++qid:(\d++))?+((?:\s++\d{{1,15}}+:{_NUMBER})*+)", re.ASCII | re.IGNORECASE)
_TIMES_OF_DAY = re.compile(r"(\s+[0-2]?\d:[0-5]\d)*")


def is_libsvm(head: Sequence[str]) -> bool:
    rows = [_ROW.match(line) for _, line in islice(_statements(head), 20)]
    whole = [row for row in rows if row and row.end() == len(row.string)]
    return bool(rows and rows[0] in whole) and not all(_TIMES_OF_DAY.fullmatch(row[3]) for row in whole)


def read_libsvm(contents: Contents, options: Options) -> Iterator[RawTable]:
    """Features are named after their indices. Those that are expected but never occur are columns of zeros."""
    expected = [int(name) for name in options.names if name.isascii() and name.isdigit() and len(name) < 7]
    if options.part_size is None:  # The size shows early, before all of a huge file has been parsed.
        n_rows = sum(1 for _ in _statements(contents.lines()))
        _, indices, _ = _entries(_rows(islice(_statements(contents.lines()), 200), contents.name))
        limits.check_cells(n_rows, int(indices.max(initial=0)), contents.name)
    for part in in_parts(_statements(contents.lines()), options.part_size, len(expected)):
        yield _table(_rows(part, contents.name), Origin(contents.name, np.array([n for n, _ in part])), expected)


def _statements(lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    bare = (line.partition("#")[0].strip() for line in lines)
    return ((number, line) for number, line in enumerate(bare, 1) if line)


def _rows(statements: Iterable[tuple[int, str]], file: str) -> list[re.Match[str]]:
    rows = []
    for number, line in statements:
        row = _ROW.match(line)
        if row is None or row.end() < len(line):
            start = line.rfind(" ", 0, row.end() + 1) + 1 if row else 0
            word = line[start:].split()[0]
            raise InputError(
                f"Line {number} of {file} has {quoted(word)}, where LIBSVM has one number and then index:value pairs. "
                "Correct it; or, if this is delimited text, name its --separator (separator=...)."
            )
        rows.append(row)
    return rows


def _entries(rows: Sequence[re.Match[str]]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The row, index and value of each pair."""
    counts = [row[3].count(":") for row in rows]
    words = (word for row in rows for word in row[3].replace(":", " ").split())
    pairs = np.fromiter(map(float, words), np.float64, 2 * sum(counts))
    return np.repeat(np.arange(len(rows)), counts), pairs[::2].astype(np.int64), pairs[1::2]


def _table(rows: Sequence[re.Match[str]], origin: Origin, expected: Sequence[int]) -> RawTable:
    places, indices, values = _entries(rows)
    low, high = min([int(indices.min(initial=1)), *expected]), max([int(indices.max(initial=0)), *expected])
    limits.check_cells(len(rows), high + 1 - low, origin.file)
    _refuse_repeats(places, indices, high + 1, origin)
    matrix = np.zeros((high + 1 - low, len(rows)))
    matrix[indices - low, places] = values
    columns: dict[str, Cells] = {"label": Words.of([row[1] for row in rows])}
    kinds = {"label": "number:point"}
    if any(row[2] for row in rows):
        columns["qid"], kinds["qid"] = Words.of([row[2] or "" for row in rows]), "id"
    columns |= {str(index): Numbers(column) for index, column in enumerate(matrix, low)}
    return RawTable(list(columns), list(columns.values()), origin, kinds=kinds)


def _refuse_repeats(places: np.ndarray, indices: np.ndarray, width: int, origin: Origin) -> None:
    keys = np.sort(places * width + indices)
    if len(repeats := keys[1:][keys[1:] == keys[:-1]]):
        row, index = divmod(int(repeats[0]), width)
        raise InputError(f"The index {index} occurs twice in {origin.place(row)}. Keep one of them.")
