"""Where the table is in a file's first rows: titles, the header if there is one, and the start of the data."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import median

import numpy as np

from inducer.table import dates, numerals
from inducer.table.formats.records import Records, is_blank
from inducer.table.formats.separators import is_number, usual_width
from inducer.table.spelling import NEVER_NUMBERS

Row = Sequence[str]

SEARCHED_ROWS = 10_000  # among which the table must start
_SAMPLE_ROWS = 200
_TELLING_ROWS, _TELLING_COLUMNS = 20, 3
_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum:?", re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    header: list[str] | None
    width: int
    start: int  # the index of the first record of data
    skipped: list[int]  # the indices of titles, and of units under the header
    numeric_first_column: bool
    row_names: bool  # the header's line is one name short, and the first column is taken to be the nameless one
    evident: bool  # the header is plainly unlike the cells below it

    @cached_property
    def names(self) -> list[str]:
        if self.header is None:
            return [str(position + 1) for position in range(self.width)]
        return [name or f"column {position + 1}" for position, name in enumerate(self.header)]

    @property
    def needed(self) -> int:
        """How many cells a row must have. It may leave out those of nameless columns at the end."""
        return len(trimmed(self.header)) if self.header else self.width


def find_layout(records: Records, header: bool | None, first: int = 0) -> Layout:
    """`header` overrules the guess. Records before `first` are known to be titles. At least one must not be blank."""
    searched = enumerate(records.rows[first : first + SEARCHED_ROWS], first)
    indices = [index for index, row in searched if not is_blank(row)][:_SAMPLE_ROWS]
    sample = _Sample([[cell.strip() for cell in records.rows[index]] for index in indices])
    titles, at, start = sample.find(header)
    names = None if at is None else sample.names(at)
    skipped = [index for index in range(first) if not is_blank(records.rows[index])]
    skipped += indices[:titles] + indices[titles + 1 : start]
    after = indices[start - 1] + 1 if start else first
    if titles and names is None:
        after = indices[start]  # The gap under a title is no row.
    row_names = at is not None and names != sample.rows[at]
    evident = at is not None and (sample.names_numbers(at) or sample.names_categories(at))
    return Layout(names, len(names) if names else sample.width, after, skipped, 0 in sample.typed, row_names, evident)


def is_footer(row: Row, layout: Layout, after_gap: bool) -> bool:
    """Whether a last row is a note or a total."""
    filled = [cell.strip() for cell in row if cell.strip()]
    if layout.width == 1 or not filled or _is_value(filled[0]):
        return False
    if _TOTAL.fullmatch(filled[0]):
        return len(filled) > 1 and all(_is_value(cell) or cell in NEVER_NUMBERS for cell in filled[1:])
    if len(filled) > 1 or not row[0].strip() or filled[0] in NEVER_NUMBERS:
        return False
    return after_gap or layout.numeric_first_column or (len(row) == 1 and not filled[0].replace("-", "").isalnum())


def trimmed(row: Row) -> Row:
    end = len(row)
    while end and not row[end - 1].strip():
        end -= 1
    return row[:end]


def _is_value(cell: str) -> bool:
    return is_number(cell) or any(not math.isnan(dates.parse_one(cell, style)) for style in dates.STYLES)


def _filled(row: Row) -> int:
    return sum(map(bool, row))


class _Sample:
    """The first rows that are not blank, with unpadded cells."""

    def __init__(self, rows: list[list[str]]) -> None:
        self.rows = rows
        self.width = usual_width(rows)
        self.fitting = [row for row in rows if len(row) == self.width]
        self.body = self.fitting[len(self.fitting) // 2 :][:20]  # surely data, if anything is
        self.typical = median(map(_filled, self.body))

    @cached_property
    def typed(self) -> set[int]:
        """The columns of numbers or dates."""
        present = ([cell for cell in cells if cell not in NEVER_NUMBERS][:5] for cells in zip(*self.body, strict=True))
        return {column for column, cells in enumerate(present) if 2 * sum(map(_is_value, cells)) > len(cells)}

    def find(self, header: bool | None) -> tuple[int, int | None, int]:
        """The number of title rows, the header's position if there is one, and the position of the first data."""
        at = None if header is False else self._words_above_numbers()
        if at is not None:
            has_units = at + 2 < len(self.rows) and self._is_units(self.rows[at + 1])
            return at, at, at + 1 + has_units
        titles = next((n for n, row in enumerate(self.rows) if not self._is_title(row)), 0)
        if header or (header is None and self._looks_like_header(titles)):
            return titles, titles, titles + 1
        return titles, None, titles

    def names(self, at: int) -> list[str]:
        names, below = self.rows[at], self.rows[at + 1 :]
        # R writes row names with no heading above them.
        row_names = len(below) > 1 and all(len(row) == len(names) + 1 for row in below)
        if row_names and len({row[0] for row in below}) == len(below) and any(row[-1] for row in below):
            return ["", *names]
        return names

    def names_numbers(self, at: int) -> bool:
        words, values = self._words_and_values(self.rows[at])
        return words > values and not (words == 1 and self._recurs(at))

    def names_categories(self, at: int) -> bool:
        """Whether none of the row's words comes again, even in several columns whose other words all do."""
        below = [row for row in self.rows[at + 1 :] if len(row) == self.width]
        if len(below) < _TELLING_ROWS or self._recurring(at):
            return False
        repetitive = (min(Counter(cells).values()) > 1 for cells in zip(*below, strict=True))
        return sum(repetitive) >= _TELLING_COLUMNS

    def _words_and_values(self, row: Row) -> tuple[int, int]:
        cells = [row[column] for column in self.typed if column < len(row) and row[column] not in NEVER_NUMBERS]
        values = sum(map(_is_value, cells))
        return len(cells) - values, values

    def _words_above_numbers(self) -> int | None:
        """Of the rows above the first data that have words where numbers belong, the one with most names."""
        names: dict[int, int] = {}
        for position, row in enumerate(self.rows if self.typed else ()):
            words, values = self._words_and_values(row)
            full = 2 * _filled(row) > self.typical and not (row[0].startswith("#") and len(row) != self.width)
            if full and words > values and not (self._recurs(position) and (names or self._has_stand_ins(position))):
                names[position] = len(set(row[: self.width]) - {""})
            elif full and values and len(row) >= self.width:
                break
        fitting = [position for position in names if len(self.rows[position]) == self.width]
        return max(fitting or names, key=names.__getitem__, default=None)

    def _is_units(self, row: Row) -> bool:
        words, values = self._words_and_values(row)
        others = [cell for column, cell in enumerate(row) if column not in self.typed]
        marked = words > 0 or (any(row) and set(row) <= {"", "-"} and self.width > 2)
        return marked and not values and self.width > 1 and all(not cell or cell[0] in "([-" for cell in others)

    def _is_title(self, row: list[str]) -> bool:
        if len(row) != self.width and (row[0].startswith("#") or (self.width > 1 and _filled(row) == 1)):
            return True
        sparse = _filled(row) == 1 < self.typical or (_filled(row) == 2 and len(row) == 2 < self.width - 1)
        return sparse and bool(row[0]) and not _is_value(row[0]) and not self._recurs(self.rows.index(row))

    def _recurs(self, position: int) -> bool:
        """Whether the row's words come again in their columns, as values do and names do not."""
        columns = {c for c, cell in enumerate(self.rows[position]) if cell not in NEVER_NUMBERS} - self.typed
        again = len(columns & self._recurring(position))
        return again > 0 and 2 * again >= len(columns)

    def _recurring(self, position: int) -> set[int]:
        """The columns in which the row's word comes again."""
        row = self.rows[position]
        below = [other for other in self.rows[position + 1 :] if other != row and len(other) == len(row)]
        words = ((column, cell) for column, cell in enumerate(row) if cell not in NEVER_NUMBERS)
        return {column for column, cell in words if any(other[column] == cell for other in below)}

    def _has_stand_ins(self, position: int) -> bool:
        """Whether it is data with "unknown" for a number, and not a header with a column "spam" of spam and ham."""
        row, again = self.rows[position], self._recurring(position)
        words = {row[column] for column in self.typed if column < len(row)} - NEVER_NUMBERS
        return not again.isdisjoint(self.typed) or (len(words) == 1 and len(again) > 1)

    def _looks_like_header(self, position: int) -> bool:
        row = self.rows[position]
        if self._words_and_values(row)[1]:
            return position + 1 < len(self.rows) and _counts_up(row) and not _counts_up(self.rows[position + 1])
        names = [cell for cell in row if cell]
        repeats = 3 * (len(names) - len(set(names))) >= len(names)
        blank_numbers = bool(self.typed) and not self._words_and_values(row)[0] and len(self.rows) > 1
        return not (self._recurs(position) or repeats or blank_numbers or "?" in names)


def _counts_up(row: Row) -> bool:
    """Whether the row's numbers are headings: years, or an even scale such as 0, 1, 2."""
    numbers = np.array([value for value in map(numerals.parse_one, row) if math.isfinite(value)])
    steps = np.diff(numbers)
    if not len(steps) or steps[0] <= 0 or not np.allclose(steps, steps[0]):
        return False
    years = numbers[0] >= 1900 and numbers[-1] <= 2100 and steps[0] == 1
    return bool(years or len(numbers) >= 5 or (len(numbers) >= 3 and numbers[0] == 0 and steps[0] == 1))
