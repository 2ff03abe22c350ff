"""One column of a table: its cells, and what the whole column was found to mean."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import compress

import numpy as np

from inducer.table import numerals
from inducer.table.cells import Cells, Numbers, Words
from inducer.table.kinds import Declaration, Kind, kind_of_words
from inducer.table.levels import in_order, merged_spellings
from inducer.table.spelling import PARSERS, Reading, best_reading, is_convincing, marks, never_values, read_as


@dataclass(frozen=True, eq=False)
class Series:
    """Subsets of the rows keep the decisions made from all of them."""

    cells: Cells
    kind: Kind
    declared: bool = False
    reading: Reading | None = None  # for words that spell numbers or dates
    merged: Mapping[str, str] = field(default_factory=dict)  # rarer spellings of a category
    text_style: str = ""  # the weighting and the most words, if the user declared them

    def take(self, rows: np.ndarray | slice) -> "Series":
        return Series(self.cells.take(rows), self.kind, self.declared, self.reading, self.merged, self.text_style)

    @property
    def is_numeric(self) -> bool:
        if isinstance(self.cells, Numbers):
            return not self.cells.are_dates
        return self.reading is not None and self.reading.kind == "number"

    def numbers(self) -> np.ndarray:
        """The numbers, or the dates as seconds."""
        if isinstance(self.cells, Numbers):
            return self.cells.values
        assert self.reading is not None
        return self.reading.values.take(self.cells.codes)

    def values(self) -> np.ndarray:
        """Numbers as int64 or float64, and anything else as strings with None for missing."""
        if not self.is_numeric:
            return self.strings(self.merged)
        numbers = self.numbers()
        if numbers.dtype.kind == "f" and _all_whole(numbers[:16]) and _all_whole(numbers):
            return numbers.astype(np.int64)
        view = numbers.view()
        view.flags.writeable = False
        return view

    def strings(self, respell: Mapping[str, str]) -> np.ndarray:
        cells = self.cells.as_words()
        words = np.array([respell.get(word, word) for word in cells.words] if respell else cells.words, object)
        words[self._missing_words(cells)] = None
        return words.take(cells.codes)

    def missing(self) -> np.ndarray:
        if isinstance(self.cells, Numbers):
            return np.isnan(self.cells.values)
        return self._missing_words(self.cells).take(self.cells.codes)

    def is_blank(self) -> bool:
        """Whether every cell is missing. The first few nearly always settle it."""
        if isinstance(self.cells, Numbers) and not all(map(math.isnan, self.cells.values[:16].tolist())):
            return False
        return bool(self.take(slice(16)).missing().all() and self.missing().all())

    def distinct(self) -> int:
        """How many different values these rows hold, not counting missing ones."""
        if isinstance(self.cells, Numbers) or self.reading is not None:
            ordered = np.sort(self.numbers()[~self.missing()])
            return int(np.count_nonzero(ordered[1:] != ordered[:-1])) + bool(len(ordered))
        return len(self._present_levels(self.cells))

    def levels(self) -> tuple[str, ...]:
        cells = self.cells.as_words()
        return tuple(filter(None, cells.words)) if cells.declared else in_order(self._present_levels(cells))

    def strays(self) -> tuple[str, ...]:
        """The unusual words that were taken to mean "missing"."""
        if self.reading is None or not self.reading.strays.any():
            return ()
        return tuple(sorted(compress(self.cells.as_words().words, self.reading.strays)))

    def _present_levels(self, cells: Words) -> set[str]:
        present = set(compress(cells.words, ((cells.counts() > 0) & ~self._missing_words(cells)).tolist()))
        return {self.merged.get(word, word) for word in present} if self.merged else present

    def _missing_words(self, cells: Words) -> np.ndarray:
        if self.reading is not None:
            return np.isnan(self.reading.values)
        return marks(cells.words, frozenset({""})) if cells.declared else never_values(cells)


def interpret(cells: Cells, declared: Declaration | None = None) -> Series:
    """Decide what a column means from all of its cells."""
    if declared is not None:
        return _as_declared(cells, declared)
    if isinstance(cells, Numbers):
        return Series(cells, "date" if cells.are_dates else "number")
    if cells.categorical:
        return Series(cells, "category")
    counts = cells.counts()
    reading = best_reading(cells.words)
    if reading is None or not is_convincing(reading, cells.words, counts) or _are_codes(cells, reading):
        return _as_words(cells, counts)
    return Series(cells, reading.kind, reading=reading)


def restyled(series: Series, style: str) -> Series:
    """The same column read in a style that other evidence has settled."""
    assert series.reading is not None
    reading = series.reading
    if style != reading.style:
        reading = read_as(reading.kind, series.cells.as_words().words, style)
    return replace(series, reading=replace(reading, settled=True, borrowed=True))


def _as_declared(cells: Cells, declared: Declaration) -> Series:
    kind, style = declared
    if kind in ("id", "constant"):
        return replace(interpret(cells), kind=kind, declared=True)
    if isinstance(cells, Numbers) and kind == ("date" if cells.are_dates else "number"):
        return Series(cells, kind, declared=True)
    words = cells.as_words()
    if kind in PARSERS:
        return Series(words, kind, declared=True, reading=read_as(kind, words.words, style))
    return Series(words, kind, declared=True, text_style=style)


def _as_words(cells: Words, counts: np.ndarray) -> Series:
    present = (counts > 0) & ~never_values(cells)
    words, counts = cells.words if present.all() else list(compress(cells.words, present.tolist())), counts[present]
    kind = kind_of_words(words, counts) if words else "category"
    return Series(cells, kind, merged=merged_spellings(words, counts) if kind == "category" else {})


def _are_codes(cells: Words, reading: Reading) -> bool:
    if reading.kind != "number" or not _all_whole(reading.values[~np.isnan(reading.values)], limit=np.inf):
        return False
    return numerals.zero_padded(cells.words) is not None


def _all_whole(numbers: np.ndarray, limit: float = 2.0**53) -> bool:
    return bool((np.rint(numbers) == numbers).all() and (np.abs(numbers) <= limit).all())
