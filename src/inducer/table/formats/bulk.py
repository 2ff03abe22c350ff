"""Large delimited files, split by kernels on all cores. Irregular rows alone go through the general reader's rules."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np

from inducer._threads import parallel_map, thread_count
from inducer.algorithms.parsing.fields import Fields, dictionary
from inducer.algorithms.parsing.rows import BLANK, ODD, QUOTE, QUOTED, STRAY, UNCLOSED, Dialect, Grid, split_rows
from inducer.table.formats import limits
from inducer.table.formats.body import MAX_FOOTERS, Body, sift
from inducer.table.formats.bulk_columns import AS_SPELT, MANY_WORDS, RawColumn, form_of
from inducer.table.formats.contents import Contents
from inducer.table.formats.layout import Layout
from inducer.table.formats.options import Options
from inducer.table.formats.records import GAPS, SPACES, Records, split, split_lines, split_unquoted
from inducer.table.names import locate

_SAMPLE_ROWS = 2000
_TAIL = MAX_FOOTERS + 2  # the last rows, which are judged one by one


@dataclass(frozen=True)
class _Stretch:
    """Some of the file's bytes, from the start of a row."""

    data: np.ndarray
    first_line: int
    grid: Grid
    quoting: bool

    def column(self, position: int, rows: np.ndarray | slice) -> Fields:
        starts, stops, _ = self.grid
        return Fields(self.data, starts, stops[position], stops[position + 1], QUOTE if self.quoting else -1).take(rows)

    def tail(self, end: int) -> int:
        """The line of the first of the last few rows before `end` that are not blank, or 0 if there are no more."""
        states = self.grid.states[:end]
        filled = np.flatnonzero((states != BLANK) & (states > 0))
        return int(filled[-_TAIL]) if len(filled) > _TAIL else 0


@dataclass(frozen=True)
class Scanner:
    file: str
    separator: str
    layout: Layout
    options: Options

    def bodies(self, contents: Contents, start: int, line: int) -> Iterator[Body]:
        """From the byte `start` on, in parts if the options say so. A part leaves its last rows to the next."""
        size = self.options.part_size
        while size is not None and start + size < contents.size:
            stretch = self._split(np.frombuffer(contents.read(start, size), np.uint8), line, last=False)
            if cut := stretch.tail(_first_unfinished(stretch)):
                yield self._body(stretch, cut)
                start, line, size = start + int(stretch.grid.starts[cut]), line + cut, self.options.part_size
            else:
                size *= 2
        rest = memoryview(contents.data)[start:] if size is None else contents.read(start, size)
        yield self._body(self._split(np.frombuffer(rest, np.uint8), line, last=True), None)

    def _split(self, data: np.ndarray, line: int, last: bool) -> _Stretch:
        """Tab files are often written without quoting. That is so if every line has the same number of tabs."""
        stretch = self._split_as(data, line, quoting=True)
        states = stretch.grid.states[: None if last else _first_unfinished(stretch)][:-1]
        if self.separator == "\t" and (self.options.unquoted or not states.all() or (states >= STRAY).any()):
            literal = self._split_as(data, line, quoting=False)
            odd = np.flatnonzero(literal.grid.states[: None if last else -2] == ODD)
            if all(len(row) == self.layout.width for row in self._records(literal, odd).rows):
                return literal
        return stretch

    def _split_as(self, data: np.ndarray, line: int, quoting: bool) -> _Stretch:
        gap = len(self.separator) if self.separator in (SPACES, GAPS) else 0
        dialect = Dialect(ord(self.separator[0]), gap, quoting, self.layout.needed)
        header = "".join(self.layout.header or ()).encode()
        grid = split_rows(data, self.layout.width, dialect, header, thread_count(None))
        lines = np.flatnonzero(grid.states)
        lengths = np.diff(grid.starts[lines], append=len(data))
        if lengths.max(initial=0) > limits.MAX_LINE:
            raise limits.too_long(f"Line {line + lines[lengths.argmax()]} of {self.file}")
        return _Stretch(data, line, grid, quoting)

    def _records(self, stretch: _Stretch, lines: np.ndarray) -> Records:
        """The rows that start on these lines, as the general reader splits them."""
        starts, _, states = stretch.grid

        @cache  # Blank lines may be many.
        def cells(text: bytes) -> list[str]:
            spelt = text.decode(errors="replace")  # A part's last row may stop within a letter.
            if not stretch.quoting:
                return split_unquoted(spelt)
            return split(split_lines(spelt), self.separator, literal_tabs=False).rows[0]

        bounds = np.append(starts[states > 0], len(stretch.data))
        ends = bounds[np.searchsorted(bounds, starts[lines], "right")]
        rows = [cells(stretch.data[a:b].tobytes()) for a, b in zip(starts[lines].tolist(), ends.tolist(), strict=True)]
        return Records(rows, (lines + stretch.first_line).tolist())

    def _body(self, stretch: _Stretch, cut: int | None) -> Body:
        """The rows above the line `cut`, or all of them if the file ends here."""
        states = stretch.grid.states[:cut]
        trusted = (states > 0) & (states < BLANK)
        if cut is None:
            trusted[stretch.tail(len(states)) :] = False
        records = self._records(stretch, np.flatnonzero((states > 0) & ~trusted))
        if self.separator not in (SPACES, GAPS):
            strays = np.flatnonzero((states == QUOTED) | (states >= STRAY))
            records.stray_quotes = (strays + stretch.first_line).tolist()

        def starts_other_row(word: str) -> bool:
            return word.strip() in dictionary(stretch.column(0, trusted)).words

        keep_blank_rows = self.options.keep_blank_rows
        rows, lines, notices = sift(records, self.layout, self.file, keep_blank_rows, cut is None, starts_other_row)
        lines = lines - stretch.first_line
        trusted[lines] = True
        odd = np.flatnonzero(states[lines] >= BLANK)
        return self._converted(stretch, np.flatnonzero(trusted), lines[odd], [rows[n] for n in odd.tolist()], notices)

    def _converted(
        self, stretch: _Stretch, lines: np.ndarray, odd: np.ndarray, odd_rows: list[list[str]], notices: list[str]
    ) -> Body:
        """The columns of the rows on `lines`. Those on the `odd` lines have been split already."""
        stretch.grid.stops[:, odd] = 0
        rows = slice(len(lines)) if len(lines) and lines[-1] == len(lines) - 1 else lines
        places, names, n_threads = np.searchsorted(lines, odd), self.layout.names, thread_count(None)
        spelt = set(locate(self.options.spelt, names))

        def column(position: int) -> RawColumn:
            return RawColumn(stretch.column(position, rows), places, [row[position].strip() for row in odd_rows])

        sample = lines[:: max(1, len(lines) // _SAMPLE_ROWS)]
        forms = [AS_SPELT if n in spelt else form_of(stretch.column(n, sample)) for n in range(len(names))]
        order = sorted(range(len(names)), key=lambda n: forms[n] != MANY_WORDS)  # The slowest start first.
        done = parallel_map(lambda n, _: column(n).converted(names[n], forms[n]), order, n_threads)
        columns = [done[turn] for turn in np.argsort(order)]
        notices = notices + [one.notice for one in columns if one.notice]
        styles = {position: one.style for position, one in enumerate(columns) if one.style}
        return Body([one.cells for one in columns], lines + stretch.first_line, notices, styles, not stretch.quoting)


def _first_unfinished(stretch: _Stretch) -> int:
    """The line of the first row whose quote may be closed beyond the end of this part."""
    starts, _, states = stretch.grid
    unclosed = np.flatnonzero(states == UNCLOSED)
    return int(min(unclosed[len(stretch.data) - starts[unclosed] <= limits.MAX_LINE], default=len(states)))
