"""Accounting for every line of a file that another library has parsed."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from inducer.table.cells import Cells, Words
from inducer.table.formats.contents import Contents
from inducer.table.wording import lines_named

NO_VALUES = "no values"

_FEED, _RETURN = b"\n\r"
_BLOCK = 1 << 18  # small enough for a comparison's result to stay in cache


class Lines(NamedTuple):
    of_rows: np.ndarray
    blank: np.ndarray


def skipped_lines(lines: Sequence[int], reason: str) -> str:
    return f"Skipped {lines_named(lines)}: {reason}."


def row_lines(contents: Contents, columns: Sequence[Cells], first: int) -> Lines | None:
    """Each row's line, or None unless the rows and blank lines add up to the file's lines from `first` on."""
    tail = contents.data[-4096:]
    data = np.frombuffer(contents.data, np.uint8)[: len(contents.data) - len(tail) + len(tail.rstrip(b"\r\n"))]
    blocks = {start: data[start : start + _BLOCK] for start in range(0, len(data), _BLOCK)}
    lines = np.arange(first, 2 + sum(int(np.count_nonzero(block == _FEED)) for block in blocks.values()))
    rows, none = len(columns[0]), lines[:0]
    if len(lines) == rows:
        return Lines(lines, none)
    breaks = _breaks_within(columns)
    if breaks.any():
        return Lines(lines[:rows] + np.cumsum(breaks) - breaks, none) if rows + breaks.sum() == len(lines) else None
    feeds = np.concatenate([start + np.flatnonzero(block == _FEED) for start, block in blocks.items()])
    after = feeds + 1 + (data[np.minimum(feeds + 1, len(data) - 1)] == _RETURN)
    blank = np.flatnonzero(after[:-1] == feeds[1:]) + 2
    blank = blank[blank >= first]
    return Lines(np.delete(lines, blank - first), blank) if rows + len(blank) == len(lines) else None


def _breaks_within(columns: Sequence[Cells]) -> np.ndarray:
    """The number of line breaks in each row's quoted cells."""
    breaks = np.zeros(len(columns[0]), np.int64)
    for cells in columns:
        if isinstance(cells, Words):
            breaks += np.array([word.count("\n") for word in cells.words])[cells.codes]
    return breaks
