"""The records below the header. Every one becomes a row, a notice or an error."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import compress

import numpy as np

from inducer.errors import InputError
from inducer.table.cells import Cells, Words
from inducer.table.formats.layout import Layout, is_footer, trimmed
from inducer.table.formats.records import Records, is_blank
from inducer.table.wording import counted, lines_named

MAX_FOOTERS = 20
_NO_VALUES, _COMMENT = "no values", "a comment"
_AT_THE_END = "blank lines at the end"  # which need no notice

Rows = list[list[str]]
Skipped = dict[str, list[int]]  # the indices of rows, by the reason


@dataclass(frozen=True)
class Body:
    columns: Sequence[Cells]
    lines: np.ndarray
    notices: list[str]
    styles: Mapping[int, str] = field(default_factory=dict)  # the decimal marks of columns that are already numbers
    unquoted: bool = False


def whole_body(records: Records, layout: Layout, file: str, keep_blank_rows: bool) -> Body:
    below = Records(records.rows[layout.start :], records.lines[layout.start :], records.stray_quotes)
    rows, lines, notices = sift(below, layout, file, keep_blank_rows)
    return Body([Words.of(cells) for cells in zip(*rows, strict=True)], lines, notices)


def sift(
    records: Records,
    layout: Layout,
    file: str,
    keep_blank_rows: bool,
    last: bool = True,
    starts_other_row: Callable[[str], bool] = lambda _: False,
) -> tuple[Rows, np.ndarray, list[str]]:
    """The rows of data, all of one width; their lines; and notices of the rest.

    `last` says that the file ends with these records. `starts_other_row` looks among the rows that are not given.
    """
    rows, skipped = records.rows, _skipped(records.rows, layout, last)
    if last:
        comments = set(skipped[_COMMENT])
        footers = _footers(rows, layout, starts_other_row, keep_blank_rows)
        skipped["a note or total below the data"] = [index for index in footers if index not in comments]
    if keep_blank_rows:
        rows, skipped = _with_blank_rows(rows, skipped, layout.width, last)
    lines, kept, notices = np.array(records.lines, np.int64), np.ones(len(rows), bool), []
    for what, indices in skipped.items():
        kept[indices] = False
        if indices and what != _AT_THE_END:
            notices.append(f"Skipped {lines_named(lines[indices].tolist())}: {what}.")
    if records.stray_quotes:
        notices.append(f"Quotation marks do not enclose whole cells in {lines_named(records.stray_quotes)}.")
    rows = list(compress(rows, kept.tolist()))
    _even_out(rows, lines[kept], layout, file)
    return rows, lines[kept], notices


def _skipped(rows: Rows, layout: Layout, last: bool) -> Skipped:
    end = len(rows)
    while last and end and len(rows[end - 1]) <= 1 and is_blank(rows[end - 1]):
        end -= 1
    empty, repeats, comments = [], [], []
    name = layout.header[0] if layout.header and layout.width > 1 else None
    for index, row in enumerate(rows[:end]):
        first = row[0].strip() if row else ""
        if not first and is_blank(row):
            empty.append(index)
        elif first == name and [cell.strip() for cell in row] == layout.header:
            repeats.append(index)
        elif len(row) != layout.width and first.startswith("#"):
            comments.append(index)
    trailing = list(range(end, len(rows)))
    return {_AT_THE_END: trailing, _NO_VALUES: empty, "the header again": repeats, _COMMENT: comments}


def _with_blank_rows(rows: Rows, skipped: Skipped, width: int, last: bool) -> tuple[Rows, Skipped]:
    """Take back the rows of blank cells above the last data. An empty line is such a row only in a single column."""
    left_out = set().union(*skipped.values())
    if width == 1:  # A last "" is how programs write a missing value there.
        left_out = {index for index in left_out if rows[index] != [""]}
    end = next((index for index in reversed(range(len(rows))) if index not in left_out), -1) if last else len(rows)
    blank = {n for n in skipped[_AT_THE_END] + skipped[_NO_VALUES] if n <= end and (len(rows[n]) > 1 or width == 1)}
    rows = [[""] * width if index in blank else row for index, row in enumerate(rows)]
    return rows, {what: [index for index in indices if index not in blank] for what, indices in skipped.items()}


def _footers(rows: Rows, layout: Layout, starts_other_row: Callable[[str], bool], keep_blank_rows: bool) -> list[int]:
    found: list[int] = []
    for index in range(len(rows) - 1, 0, -1):
        # Where a row of blank cells is data, one word with every separator after it may well be too.
        whole = keep_blank_rows and len(rows[index - 1]) == len(rows[index]) == layout.width
        gap = is_blank(rows[index - 1]) and not (whole and " " not in "".join(rows[index]).strip())
        if len(found) < MAX_FOOTERS and is_footer(rows[index], layout, after_gap=gap):
            first = rows[index][0]
            if first and (any(row[:1] == [first] for row in rows[:index]) or starts_other_row(first)):
                break  # "Total" is one of the column's values
            found.append(index)
        elif not is_blank(rows[index]):
            break
    return found[::-1]


def _even_out(rows: Rows, lines: np.ndarray, layout: Layout, file: str) -> None:
    """Add or remove empty cells beyond the named columns. Any other difference in length is an error."""
    width, needed = layout.width, layout.needed
    uneven = [index for index, row in enumerate(rows) if len(row) != width]
    ragged = [index for index in uneven if len(rows[index]) < needed or len(trimmed(rows[index])) > width]
    if ragged:
        others = f" Also uneven: {lines_named(lines[ragged[1:]].tolist())}." if len(ragged) > 1 else ""
        raise InputError(
            f"Line {lines[ragged[0]]} of {file} has {counted(len(rows[ragged[0]]), 'cell')} where "
            f"{'the header has' if layout.header else 'other lines have'} {width}."
            f"{others} Add the missing separators or put quotes around cells "
            "that hold one; or, if the separator was mistaken, name it with --separator (separator=...)."
        )
    for index in uneven:
        rows[index] = (rows[index] + [""] * width)[:width]
