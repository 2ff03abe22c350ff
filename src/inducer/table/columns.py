"""What a schema remembers about one column, and how it turns that column's cells into features."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from inducer._records import record
from inducer.errors import InputError
from inducer.table import dates, numerals
from inducer.table.cells import Cells, Numbers, Words
from inducer.table.kinds import KINDS, Kind
from inducer.table.levels import LevelIndex
from inducer.table.series import Series
from inducer.table.spelling import PARSERS, Reading, read_as
from inducer.table.text import TextRule, Vocabulary
from inducer.table.wording import Origin, quoted

_TRUTH = {"false": "0", "true": "1"}


@record
@dataclass(frozen=True)
class Feature:
    """One column of the matrix that learners see."""

    name: str
    source: int  # its column's index in the schema
    levels: tuple[str, ...] = ()
    part: str = ""  # of a date: trend, weekday, month or hour; of a text: word

    def format(self, value: float) -> str:
        """A threshold, with every digit that it needs."""
        return dates.spell(float(value)) if self.part == "trend" else numerals.spell(float(value))


@record
@dataclass(frozen=True)
class Column:
    """One input column, as it was in training."""

    name: str
    kind: Kind
    levels: tuple[str, ...] = ()
    style: str = ""  # decides later cells that can be read two ways: point, comma, dmy or mdy
    strays: tuple[str, ...] = ()  # unusual words that meant "missing" among numbers or dates
    parts: tuple[str, ...] = ()  # a date's features
    blank: bool = False  # nothing was learned from it, so whatever it holds later is no fault
    vocabulary: Vocabulary | None = None

    @staticmethod
    def learn(name: str, series: Series, text: TextRule, weights: np.ndarray | None) -> "Column":
        if series.kind == "text":
            rule = text.overruled(series.text_style)
            return Column(name, "text", vocabulary=Vocabulary.learn(series.cells.as_words(), weights, rule) or None)
        if series.kind == "category":
            levels = series.levels()
            return Column(name, "category", levels) if levels else Column(name, "number", blank=True)
        if series.kind not in PARSERS:
            return Column(name, series.kind)
        style = series.reading.style if series.reading and series.reading.style != "point" else ""
        parts = _varying_parts(series.numbers()) if series.kind == "date" else ()
        blank = series.is_blank()
        return Column(name, series.kind, (), style, series.strays(), parts, blank)

    def features(self, source: int) -> list[Feature]:
        if self.vocabulary is not None:
            return [Feature(f"{self.name}: {word}", source, (), "word") for word in self.vocabulary.words]
        if self.kind == "date":
            return [Feature(self.name + f" ({part})" * (part != "trend"), source, (), part) for part in self.parts]
        return [Feature(self.name, source, self.levels)] if self.kind in ("number", "category") else []

    @cached_property
    def index(self) -> LevelIndex:
        return LevelIndex(self.levels)

    def encode(self, given: Series | Cells, origin: Origin) -> list[np.ndarray]:
        """One array for each of this column's features. A series brings what its own table showed about spelling."""
        cells = given.cells if isinstance(given, Series) else given
        if self.kind == "category":
            words = cells.as_words()
            return [self.level_codes(words).take(words.codes)]
        if isinstance(cells, Numbers) and cells.are_dates == (self.kind == "date"):
            values = cells.values
        else:
            values = self._read(cells.as_words(), given if isinstance(given, Series) else None, origin)
        self.refuse_infinity(values, origin)
        return [dates.part(values, part) for part in self.parts] if self.kind == "date" else [values]

    def level_codes(self, cells: Words) -> np.ndarray:
        """The code of each distinct word. A few rows of a large table look up only the words that they use."""
        if len(cells) >= len(cells.words):
            return np.array([self.index.code(word) for word in cells.words], np.float64)
        used, codes = np.flatnonzero(cells.counts()), np.zeros(len(cells.words))
        codes[used] = [self.index.code(cells.words[code]) for code in used.tolist()]
        return codes

    def refuse_infinity(self, values: np.ndarray, origin: Origin) -> None:
        if values.dtype.kind == "f" and np.isinf(values).any():
            place = origin.place(int(np.isinf(values).argmax()))
            raise InputError(f"Column {quoted(self.name)} holds infinity at {place}. Make it finite or leave it blank.")

    def _read(self, cells: Words, series: Series | None, origin: Origin) -> np.ndarray:
        reading = self._reading(cells, series.reading if series else None)
        excused = self.blank or (series is not None and series.declared and series.kind == self.kind)
        if reading.strays.any() and not excused:
            faults = reading.strays & ~np.fromiter(map(set(self.strays).__contains__, cells.words), bool)
            if (row := cells.first_row(faults)) is not None:
                raise InputError(
                    f"Column {quoted(self.name)} held {self.kind}s in training, but has {quoted(cells.word_at(row))} "
                    f"at {origin.place(row)}. Correct it or leave it blank."
                )
        return reading.values.take(cells.codes)

    def _reading(self, cells: Words, own: Reading | None) -> Reading:
        style = self.style or PARSERS[self.kind].STYLES[0]
        if own is not None and own.kind == self.kind and (own.settled or own.style == style):
            return own
        words = [_TRUTH.get(word.lower(), word) for word in cells.words] if len(cells.words) < 9 else cells.words
        return read_as(self.kind, words, assume=style)


def _varying_parts(seconds: np.ndarray) -> tuple[str, ...]:
    present = seconds[~np.isnan(seconds)]

    def varies(part: str) -> bool:
        return any(np.ptp(dates.part(rows, part)) > 0 for rows in (present[:: 1 + len(present) // 100], present))

    return tuple(part for part in dates.PARTS if part == "trend" or (len(present) and varies(part)))


def is_column(column: Any) -> bool:
    """Whether something from a file is a column that `Column.learn` could have made."""
    if not isinstance(column, Column) or not all(map(_are_words, (column.levels, column.strays, column.parts))):
        return False
    if not all(type(text) is str for text in (column.name, column.kind, column.style)) or column.kind not in KINDS:
        return False
    return (
        bool(column.levels) == (column.kind == "category")
        and bool(column.parts) == (column.kind == "date")
        and set(column.parts) <= set(dates.PARTS)
        and (not column.style or (column.kind in PARSERS and column.style in PARSERS[column.kind].STYLES))
        and type(column.blank) is bool
        and (column.vocabulary is None or (column.kind == "text" and _is_vocabulary(column.vocabulary)))
    )


def _is_vocabulary(words: Any) -> bool:
    return isinstance(words, Vocabulary) and words.is_sound() and len(words) > 0


def _are_words(words: Any) -> bool:
    return isinstance(words, tuple) and all(isinstance(word, str) for word in words) and len(set(words)) == len(words)
