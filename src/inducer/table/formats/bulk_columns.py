"""A large file's column as cells. Many distinct numbers or times skip being words, if all are beyond doubt."""

import re
from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from inducer.algorithms.parsing import values as parse
from inducer.algorithms.parsing.fields import Fields, dictionary
from inducer.table import numerals
from inducer.table.cells import Cells, Numbers, Words
from inducer.table.notices import about, read_as_missing
from inducer.table.spelling import NEVER_NUMBERS, marks, never_values, read_as

# A column's form is one of these two, "time", or a key of _MARKS for plain numbers.
AS_SPELT, MANY_WORDS = "as spelt", "many words"

_FEW_VALUES = 100  # such columns may be labels, so they stay text, as spelt
_ISO_TIME = re.compile(r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d(:\d\d(\.\d{1,6})?)?Z?")
_WHOLE = re.compile(r"0|-?[1-9][0-9]{0,14}")
_MARKS = {"whole": "", "point": ".", "comma": ","}


class Converted(NamedTuple):
    cells: Cells
    style: str = ""  # the decimal mark that they showed, if they are now numbers
    notice: str = ""


class RawColumn(NamedTuple):
    fields: Fields
    odd_rows: np.ndarray  # whose fields are empty, and whose cells are these:
    odd_cells: Sequence[str]

    def converted(self, name: str, form: str) -> Converted:
        found = None if form in (AS_SPELT, MANY_WORDS) else self._numbers(form)
        if found is None:
            return Converted(self._words())
        values, remark = found
        style = form if form in numerals.STYLES else ""
        return Converted(Numbers(values, are_dates=form == "time"), style, about(name, remark) if remark else "")

    def _words(self) -> Words:
        codes, words, lengths, tidy = dictionary(self.fields)
        cells = Words(codes, words) if tidy else Words.tidied(codes, words)
        if tidy and not self.odd_cells:
            never_values(cells, lengths)  # It is remembered, and far quicker to find with the lengths at hand.
        if wanted := dict.fromkeys(self.odd_cells):
            known = np.flatnonzero(marks(cells.words, frozenset(wanted))).tolist()
            index = {cells.words[code]: code for code in known}
            new = [word for word in wanted if word not in index]
            index.update(zip(new, range(len(cells.words), len(cells.words) + len(new)), strict=True))
            cells.words.extend(new)
            cells.codes[self.odd_rows] = list(map(index.__getitem__, self.odd_cells))
        return cells

    def _numbers(self, form: str) -> tuple[np.ndarray, str] | None:
        """None unless each cell that the kernel passed over is of the same form, or a usual way to write "missing"."""
        values = parse.times(self.fields) if form == "time" else parse.numbers(self.fields, _MARKS[form])
        rest = np.flatnonzero(np.isnan(values))
        if not len(rest):
            return values, ""
        others = RawColumn(self.fields.take(rest), np.searchsorted(rest, self.odd_rows), self.odd_cells)
        cells = others._words()
        missing = marks(cells.words, NEVER_NUMBERS)
        if not _has_form(list(compress(cells.words, ~missing)), form):
            return None
        reading = read_as("date" if form == "time" else "number", cells.words, form if form == "comma" else "")
        values[rest] = reading.values[cells.codes]
        tokens = [code for code in np.flatnonzero(missing) if cells.words[code]]
        notice = read_as_missing([cells.words[code] for code in tokens], int(cells.counts()[tokens].sum()))
        return None if reading.strays.any() else (values, notice if tokens else "")


def form_of(sample: Fields) -> str:
    found = dictionary(sample, _FEW_VALUES + 1).words
    words = [word for word in map(str.strip, found) if word not in NEVER_NUMBERS]
    if len(found) <= _FEW_VALUES or not words:
        return AS_SPELT
    forms = ("whole", "time", numerals.evident_style(words, votes=10))
    return next((form for form in forms if form and _has_form(words, form)), MANY_WORDS)


def _has_form(words: Sequence[str], form: str) -> bool:
    if form in numerals.STYLES:
        return numerals.is_plain(words, b"," * (form == "comma")) and (form == "point" or "." not in "".join(words))
    return all(map((_WHOLE if form == "whole" else _ISO_TIME).fullmatch, words))
