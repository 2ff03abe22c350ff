"""Delimited text, and rows of cells from any other source: from the layout of their first lines to a raw table."""

from collections.abc import Iterable, Iterator

from inducer.errors import InputError
from inducer.table.assemble import RawTable
from inducer.table.formats import limits
from inducer.table.formats.body import Body, whole_body
from inducer.table.formats.contents import LARGE, Contents
from inducer.table.formats.layout import SEARCHED_ROWS, Layout, find_layout
from inducer.table.formats.options import Options
from inducer.table.formats.records import SPACES, Records, is_blank, split
from inducer.table.formats.separators import doubts, find_separator, named_separator, prose_before_numbers
from inducer.table.names import distinct_names
from inducer.table.wording import Origin, lines_named, quoted

_HEAD = 256 << 10
_SNIFFED_LINES = 200


def read_delimited(contents: Contents, options: Options) -> Iterator[RawTable]:
    lines, notices = contents.head(_HEAD), []
    sniffed = lines[:_SNIFFED_LINES]
    if options.separator is None:
        notices = doubts(sniffed, separator := find_separator(sniffed))
    else:
        separator = named_separator(options.separator)
    head = split(lines, separator) if "".join(lines).strip(",; \r\n") else Records()
    layout = layout_of(head, contents.name, options, prose_before_numbers(sniffed) if separator == SPACES else 0)
    notices += opening_notices(head, layout, options)
    if contents.size >= LARGE and separator.isascii() and layout.start < len(head.rows):
        bodies = _in_bulk(contents, lines[: head.lines[layout.start] - 1], separator, layout, options)
    else:
        records = head if contents.size <= _HEAD else split(list(contents.lines()), separator)
        bodies = [whole_body(records, layout, contents.name, options.keep_blank_rows)]
    return raw_tables(Origin(contents.name), layout, bodies, notices, semicolons=separator == ";")


def _in_bulk(contents: Contents, above: list[str], separator: str, layout: Layout, options: Options) -> Iterable[Body]:
    """The rows below the lines `above`. Only a large file is worth loading Numba for."""
    from inducer.table.formats.bulk import Scanner

    scanner = Scanner(contents.name, separator, layout, options)
    return scanner.bodies(contents, len("".join(above).encode()), len(above) + 1)


def layout_of(head: Records, file: str, options: Options, first: int = 0) -> Layout:
    """Finding an expected name in the first row makes it the header."""
    if all(map(is_blank, head.rows[:SEARCHED_ROWS])):
        raise InputError(f"{file} is empty: it has no header and no rows.")
    limits.check_width(max(map(len, head.rows)), file)
    layout, expected = find_layout(head, options.header, first), set(options.names)
    if options.header is None and layout.header is None and expected.isdisjoint(layout.names):
        row = next((row for row in head.rows[layout.start :] if not is_blank(row)), [])
        if not expected.isdisjoint(map(str.strip, row)):
            return find_layout(head, True, first)
    return layout


def opening_notices(head: Records, layout: Layout, options: Options) -> Iterator[str]:
    if layout.skipped:
        where = lines_named([head.lines[index] for index in layout.skipped])
        text = " ".join(cell.strip() for cell in head.rows[layout.skipped[0]]).strip()
        yield f"Skipped {where}, above the data: {quoted(text)}."
    if layout.row_names:
        yield (
            "The header is one name short, so the first column is taken for row names, as R writes them. "
            "If another column lacks its name, add it."
        )
    if options.header is None and layout.header is None:
        yield (
            "The first row looks like data, so the columns are called 1, 2, ... "
            "If it is a header, use --header (header=True)."
        )
    elif options.header is None and not layout.evident and set(options.names).isdisjoint(layout.names):
        yield "The first row is taken as the header. If it is data, use --no-header (header=False)."


def raw_tables(
    origin: Origin, layout: Layout, bodies: Iterable[Body], notices: list[str], semicolons: bool = False
) -> Iterator[RawTable]:
    names, found = distinct_names(layout.names)[0], False
    nameless = frozenset(name for name, given in zip(names, layout.header or (), strict=False) if not given)
    for body in bodies:
        notices = notices + body.notices
        if len(body.lines):
            where = Origin(origin.file, body.lines, 0 if layout.header else layout.width, unit=origin.unit)
            styles = {names[position]: style for position, style in body.styles.items()}
            yield RawTable(
                layout.names, body.columns, where, notices,
                semicolons=semicolons, styles=styles, nameless=nameless, unquoted=body.unquoted,
            )  # fmt: skip
            found, notices = True, []
    if not found:
        raise InputError(
            f"{origin.file} has a header but no rows. If that line is data, use --no-header (header=False)."
        )
