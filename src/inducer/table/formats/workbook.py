"""A sheet of an Excel workbook, as rows of cells that are then judged like those of delimited text."""

import re
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from typing import IO, Any

from inducer.errors import InputError
from inducer.table import numerals
from inducer.table.assemble import RawTable
from inducer.table.formats import limits
from inducer.table.formats.body import whole_body
from inducer.table.formats.contents import Contents, blocks_of, undamaged
from inducer.table.formats.delimited import layout_of, opening_notices, raw_tables
from inducer.table.formats.documents import ARCHIVE_FAULTS, is_zip
from inducer.table.formats.duck import connection
from inducer.table.formats.options import Options
from inducer.table.formats.records import Records
from inducer.table.names import locate
from inducer.table.wording import Origin, listed, quoted

_FILLED_CELL = re.compile(rb"""<(?:\w+:)?c [^<>]*?\br=["']([A-Za-z]+)(\d{1,18})["'][^<>]*(?<!/)>""")
_DAY_ZERO = "1899-12-31 "  # how a time of day begins


def read_workbook(contents: Contents, options: Options) -> Iterator[RawTable]:
    import fastexcel

    with undamaged(contents.name, fastexcel.FastExcelError, *ARCHIVE_FAULTS):
        if is_zip(contents):
            _check_size(contents)
        book = fastexcel.read_excel(contents.read(0, contents.size))
        name = _chosen(book, options.sheet, contents.name)
        rows = _rows(book, name, contents.name)
    others, notices = [other for other in book.sheet_names if other != name], []
    if others and options.sheet is None:
        notices.append(f"Read the sheet {quoted(name)}. For {listed(others)}, use --sheet (sheet=...).")
    records = Records(rows, list(range(1, len(rows) + 1)))
    layout = layout_of(records, contents.name if options.sheet is None else f"The sheet {quoted(name)}", options)
    notices += opening_notices(records, layout, options)
    body = whole_body(records, layout, contents.name, options.keep_blank_rows)
    return raw_tables(Origin(contents.name, unit="row"), layout, [body], notices)


def _check_size(contents: Contents) -> None:
    """A sheet is held as a full rectangle, so one far cell could take all memory."""
    with zipfile.ZipFile(contents.rewound()) as archive:
        limits.check_unpacked(sum(entry.file_size for entry in archive.infolist()), contents.size, contents.name)
        for entry in archive.namelist():
            if "sheet" in entry.lower():
                with archive.open(entry) as stream:
                    limits.check_cells(*_extent(stream), contents.name)


def _extent(sheet: IO[bytes]) -> tuple[int, int]:
    """The last row and the last column that hold anything."""
    height, width, carried = 0, 0, b""
    for block in blocks_of(sheet):
        if cells := _FILLED_CELL.findall(carried + block):
            letters, rows = map(set, zip(*cells, strict=True))
            height, width = max(height, *map(int, rows)), max(width, *map(_column_number, letters))
        carried = block[-256:]  # A tag may straddle two blocks.
    return height, width


def _column_number(letters: bytes) -> int:
    """A is 1 and AA is 27. Eight letters are already far beyond the limit."""
    number = 0
    for letter in letters.upper()[:8]:
        number = 26 * number + letter - ord("A") + 1
    return number


def _chosen(book: Any, sheet: str | int | None, file: str) -> str:
    """By name or by number from 1."""
    names = book.sheet_names
    if not names:
        raise InputError(f"{file} is empty: it has no sheets.")
    if sheet is None:
        return names[0] if len(names) == 1 else _likeliest(book)
    if isinstance(sheet, str) and (position := locate([sheet], names)[0]) is not None:
        return names[position]
    numbers = {str(number): name for number, name in enumerate(names, 1)}
    if str(sheet) not in numbers:
        raise InputError(f"{file} has no sheet {quoted(str(sheet))}. Choose from {listed(names, 20)}, or count from 1.")
    return numbers[str(sheet)]


def _likeliest(book: Any) -> str:
    """The first visible sheet with several rows and columns, or else with anything."""
    filled = []
    for name in book.sheet_names:
        sheet = book.load_sheet(name, header_row=None, n_rows=2, dtypes="string")
        if sheet.visible == "visible" and sheet.width:
            if min(sheet.width, sheet.height) > 1:
                return name
            filled.append(name)
    return (filled or book.sheet_names)[0]


def _rows(book: Any, name: str, file: str) -> list[list[str]]:
    """Read as text, a number is cut to nine decimals. So the sheet is read as numbers too."""
    sheets = [book.load_sheet(name, header_row=None, skip_rows=0, dtypes=sort) for sort in ("string", "float")]
    if not sheets[0].width:
        return []
    with connection(file) as database:
        texts, numbers = (database.from_arrow(sheet).fetchall() for sheet in sheets)
    return [list(map(_cell, *pair)) for pair in zip(texts, numbers, strict=True)]


def _cell(text: str | None, number: float | None) -> str:
    if text is None:
        return ""
    if number is None:
        return text[len(_DAY_ZERO) :] if text.startswith(_DAY_ZERO) else text.removesuffix(" 00:00:00")
    with suppress(ValueError):
        if float(text) != number:
            return numerals.spell(number)
    return text
