"""From columns of raw cells, wherever they came from, to a table."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from inducer.table.cells import Cells, Words
from inducer.table.kinds import Declaration, Kind, declaration
from inducer.table.names import distinct_names, find
from inducer.table.notices import column_notices
from inducer.table.series import Series, interpret, restyled
from inducer.table.spelling import PARSERS, read_as
from inducer.table.table import Table
from inducer.table.wording import Origin, counted


@dataclass(frozen=True)
class RawTable:
    """What a reader finds, before any column is given a meaning."""

    names: Sequence[str]
    columns: Sequence[Cells]
    origin: Origin = Origin()  # noqa: RUF009 (it is frozen)
    notices: Sequence[str] = ()
    named: bool = True
    semicolons: bool = False  # the separator of places that write decimal commas
    styles: Mapping[str, str] = field(default_factory=dict)  # that columns are known to have, by name
    kinds: Mapping[str, str] = field(default_factory=dict)  # that the format declares
    nameless: frozenset[str] = frozenset()  # columns that are left out if they have no values
    unquoted: bool = False  # a tab file whose quotes were found to enclose nothing


def assemble(raw: RawTable, kinds: Mapping[str, str] | None = None) -> Table:
    names, renamed = distinct_names(raw.names)
    columns = {
        name: cells
        for name, cells in zip(names, raw.columns, strict=True)
        if name not in raw.nameless or not isinstance(cells, Words) or any(cells.words)
    }
    notices = [*raw.notices, *renamed]
    if len(columns) < len(names):
        notices.append(f"Left out {counted(len(names) - len(columns), 'column')} with no name and no values.")
    names, stated = list(columns), [*raw.kinds.items(), *(kinds or {}).items()]
    declared = {name if name in columns else names[find(str(name), names)]: declaration(name, k) for name, k in stated}
    series = [_interpreted(cells, declared.get(name), raw.styles.get(name)) for name, cells in columns.items()]
    series = _in_one_style(series, raw)
    for name, column in zip(names, series, strict=True):
        notices += column_notices(name, column, raw.origin)
    return Table(tuple(names), tuple(series), len(raw.columns[0]), raw.named, tuple(notices), raw.origin)


def _interpreted(cells: Cells, declared: Declaration | None, style: str | None) -> Series:
    """`style` is what other parts of the same column have shown."""
    kind: Kind = "number" if style in PARSERS["number"].STYLES else "date"
    if style and isinstance(cells, Words) and declared in (None, (kind, "")):
        return Series(cells, kind, declared is not None, read_as(kind, cells.words, style))
    return interpret(cells, declared)


def shown_styles(series: Iterable[Series]) -> list[str | None]:
    readings = (column.reading for column in series)
    return [reading.style if reading and reading.settled and not reading.borrowed else None for reading in readings]


def _in_one_style(series: list[Series], raw: RawTable) -> list[Series]:
    """A column that could be read two ways (1,234 or 03/04/2020) follows the columns that cannot, if they agree."""
    shown = {*raw.styles.values(), *filter(None, shown_styles(series))}
    result = []
    for column in series:
        if column.reading and not column.reading.settled:
            words = column.cells.as_words().words
            styles = shown.intersection(PARSERS[column.reading.kind].STYLES)
            if len(styles) == 1:
                column = restyled(column, *styles)
            elif raw.semicolons and column.is_numeric and "," in "".join(words):
                column = Series(column.cells, column.kind, column.declared, read_as("number", words, assume="comma"))
        result.append(column)
    return result
