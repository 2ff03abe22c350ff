"""From columns of raw cells, wherever they came from, to a table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from inducer.table.cells import Cells
from inducer.table.kinds import declaration
from inducer.table.names import distinct_names, find
from inducer.table.notices import column_notices
from inducer.table.series import Series, interpret, restyled
from inducer.table.spelling import PARSERS, read_as
from inducer.table.table import Table
from inducer.table.wording import Origin


@dataclass(frozen=True)
class RawTable:
    """What a reader finds, before any column is given a meaning."""

    names: Sequence[str]
    columns: Sequence[Cells]
    origin: Origin = Origin()  # noqa: RUF009 (it is frozen)
    notices: Sequence[str] = ()
    named: bool = True
    semicolons: bool = False  # the separator of places that write decimal commas
    styles: frozenset[str] = frozenset()  # shown by columns that the reader has already turned into numbers
    kinds: Mapping[str, str] = field(default_factory=dict)  # that the format declares


def assemble(raw: RawTable, kinds: Mapping[str, str] | None = None) -> Table:
    names, renamed = distinct_names(raw.names)
    stated = [*raw.kinds.items(), *(kinds or {}).items()]
    declared = {find(str(name), names): declaration(name, text) for name, text in stated}
    series = [interpret(cells, declared.get(position)) for position, cells in enumerate(raw.columns)]
    series = _in_one_style(series, raw)
    notices = [*raw.notices, *renamed]
    for name, column in zip(names, series, strict=True):
        notices += column_notices(name, column, raw.origin)
    return Table(tuple(names), tuple(series), len(raw.columns[0]), raw.named, tuple(notices), raw.origin)


def _in_one_style(series: list[Series], raw: RawTable) -> list[Series]:
    """A column that could be read two ways (1,234 or 03/04/2020) follows the columns that cannot, if they agree."""
    shown = raw.styles | {column.reading.style for column in series if column.reading and column.reading.settled}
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
