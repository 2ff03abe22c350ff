"""Delimited text. Every line becomes a row, a notice or an error."""

from itertools import compress

import numpy as np

from inducer.errors import InputError
from inducer.table.assemble import RawTable
from inducer.table.cells import Words
from inducer.table.formats import bulk
from inducer.table.formats.contents import LARGE, Contents
from inducer.table.formats.layout import Body, Layout, find_layout, is_footer, trimmed
from inducer.table.formats.lines import NO_VALUES, skipped_lines
from inducer.table.formats.records import SPACES, Records, is_blank, split
from inducer.table.formats.separators import doubts, find_separator, prose_before_numbers
from inducer.table.wording import Origin, counted, lines_named, quoted

HEADER_ON_TRUST = "The first row is taken as the header. If it is data, use --no-header (header=False)."
_HEAD = 256 << 10
_SNIFFED_LINES = 200
_MAX_FOOTERS = 20


def read_delimited(contents: Contents, separator: str | None, header: bool | None, keep_blank_rows: bool) -> RawTable:
    lines = contents.head(_HEAD)
    notices = []
    if separator is None:
        separator = find_separator(lines[:_SNIFFED_LINES])
        notices = doubts(lines[:_SNIFFED_LINES], separator)
    head = split(lines, separator)
    if all(map(is_blank, head.rows[:10_000])) or not "".join(lines).strip(",; \r\n"):
        raise InputError(f"{contents.name} is empty: it has no header and no rows.")
    layout = find_layout(head, header, prose_before_numbers(lines[:_SNIFFED_LINES]) if separator == SPACES else 0)
    names = _names(layout)
    body = bulk.scan(contents, separator, layout, head, names, keep_blank_rows) if len(contents.data) >= LARGE else None
    if body is None:
        records = head if len(contents.data) <= _HEAD else split(list(contents.lines()), separator)
        body = _body(records, layout, contents.name, keep_blank_rows)
    return _finished(contents.name, layout, body, notices + _opening_notices(head, layout, header), separator)


def _names(layout: Layout) -> list[str]:
    if layout.header is None:
        return [str(position + 1) for position in range(layout.width)]
    return [name or f"column {position + 1}" for position, name in enumerate(layout.header)]


def _opening_notices(head: Records, layout: Layout, header: bool | None) -> list[str]:
    notices = []
    if layout.skipped:
        where = lines_named([head.lines[index] for index in layout.skipped])
        text = " ".join(cell.strip() for cell in head.rows[layout.skipped[0]]).strip()
        notices.append(f"Skipped {where}, above the data: {quoted(text)}.")
    if layout.row_names:
        notices.append(
            "The header is one name short, so the first column is taken for row names, as R writes them. "
            "If another column lacks its name, add it."
        )
    if layout.header is None and header is None:
        notices.append(
            "The first row looks like data, so the columns are called 1, 2, ... "
            "If it is a header, use --header (header=True)."
        )
    elif header is None and not layout.evident:
        notices.append(HEADER_ON_TRUST)
    return notices


def _finished(file: str, layout: Layout, body: Body, notices: list[str], separator: str) -> RawTable:
    kept = [
        layout.header is None or bool(layout.header[position]) or not isinstance(cells, Words) or any(cells.words)
        for position, cells in enumerate(body.columns)
    ]
    if not all(kept):
        notices.append(f"Left out {counted(kept.count(False), 'column')} with no name and no values.")
    origin = Origin(file, body.lines, 0 if layout.header else layout.width)
    names, columns = list(compress(_names(layout), kept)), list(compress(body.columns, kept))
    return RawTable(names, columns, origin, notices + body.notices, semicolons=separator == ";", styles=body.styles)


def _body(records: Records, layout: Layout, file: str, keep_blank_rows: bool) -> Body:
    rows, lines = records.rows[layout.start :], records.lines[layout.start :]
    skipped = _skipped(rows, layout)
    if keep_blank_rows:
        rows, skipped = _with_blank_rows(rows, skipped, layout.width)
    kept = np.ones(len(rows), bool)
    notices = []
    for what, indices in skipped.items():
        kept[indices] = False
        if what and indices:
            notices.append(skipped_lines([lines[index] for index in indices], what))
    if records.stray_quotes:
        notices.append(f"Quotation marks do not enclose whole cells in {lines_named(records.stray_quotes)}.")
    rows, numbers = list(compress(rows, kept.tolist())), np.array(lines, np.int64)[kept]
    if not rows:
        raise InputError(f"{file} has a header but no rows. If that line is data, use --no-header (header=False).")
    _even_out(rows, numbers, layout, file)
    return Body([Words.of(cells) for cells in zip(*rows, strict=True)], numbers, notices)


def _skipped(rows: list[list[str]], layout: Layout) -> dict[str, list[int]]:
    """The rows that are not data, by reason. Blank lines at the end need none."""
    end = len(rows)
    while end and len(rows[end - 1]) <= 1 and is_blank(rows[end - 1]):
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
    return {
        "": list(range(end, len(rows))),
        NO_VALUES: empty,
        "the header again": repeats,
        "a comment": comments,
        "a note or total below the data": [index for index in _footers(rows, layout) if index not in comments],
    }


def _with_blank_rows(
    rows: list[list[str]], skipped: dict[str, list[int]], width: int
) -> tuple[list[list[str]], dict[str, list[int]]]:
    """Take back the rows of blank cells above the last data. An empty line is such a row only in a single column."""
    left_out = set().union(*skipped.values())
    if width == 1:  # A last "" is how programs write a missing value there.
        left_out = {index for index in left_out if rows[index] != [""]}
    last = next((index for index in reversed(range(len(rows))) if index not in left_out), -1)
    blank = {
        index for index in skipped[""] + skipped[NO_VALUES] if index <= last and (len(rows[index]) > 1 or width == 1)
    }
    rows = [[""] * width if index in blank else row for index, row in enumerate(rows)]
    return rows, {what: [index for index in indices if index not in blank] for what, indices in skipped.items()}


def _footers(rows: list[list[str]], layout: Layout) -> list[int]:
    found: list[int] = []
    for index in range(len(rows) - 1, 0, -1):
        if len(found) < _MAX_FOOTERS and is_footer(rows[index], layout, after_gap=is_blank(rows[index - 1])):
            if any(row[:1] == rows[index][:1] != [""] for row in rows[:index]):
                break  # "Total" is one of the column's values
            found.append(index)
        elif not is_blank(rows[index]):
            break
    return found[::-1]


def _even_out(rows: list[list[str]], lines: np.ndarray, layout: Layout, file: str) -> None:
    """Add or remove empty cells beyond the named columns. Any other difference in length is an error."""
    width = layout.width
    needed = len(trimmed(layout.header)) if layout.header else width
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
