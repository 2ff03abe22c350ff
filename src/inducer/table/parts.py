"""Reading a file for a trained model a part at a time, so that it need not fit in memory."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from inducer.table.assemble import RawTable, assemble, shown_styles
from inducer.table.formats.options import Options
from inducer.table.formats.source import open_source, within_memory
from inducer.table.names import distinct_names, locate
from inducer.table.notices import about
from inducer.table.schema import Schema
from inducer.table.table import Table

PART_SIZE = 16 << 20


def read_parts(path: Path, options: Options, kinds: Mapping[str, str], schema: Schema) -> Iterator[Table]:
    """A large file is read twice. The first time finds its faults, and whatever one part settles for the others."""
    words = [c.name for c in schema.columns if c.kind in ("category", "id", "text")] if schema.named else []
    options = replace(options, part_size=PART_SIZE, spelt=words)

    def table_of(raw: RawTable) -> Table:
        comparable = raw.origin.headerless_width == schema.headerless_width
        return _with_dates(assemble(_with_words(raw, words), kinds), schema) if comparable else assemble(raw, kinds)

    with within_memory(path):
        source, styles, filled, count = open_source(path, options), dict[str, str](), set[str](), 0
        for raw in source(options):
            table, count = table_of(raw), count + 1
            shown = {
                name: style for name, style in zip(table.columns, shown_styles(table.series), strict=True) if style
            }
            styles = {**shown, **raw.styles, **styles}
            filled.update(table.columns)
            options = replace(options, unquoted=options.unquoted or raw.unquoted)
        if count == 1:
            yield table
            return
        for raw in source(options):
            yield table_of(replace(raw, styles=styles, nameless=raw.nameless - filled))


def _with_words(raw: RawTable, wanted: list[str]) -> RawTable:
    """Cells that the model takes as words stay as they are spelt, whatever their neighbours look like."""
    names, _ = distinct_names(raw.names)
    found = (names[position] for position in locate(wanted, names) if position is not None)
    return replace(raw, kinds={**raw.kinds, **{name: "category" for name in found if name not in raw.nameless}})


def _with_dates(table: Table, schema: Schema) -> Table:
    """Own up to the numbers that the model will take for dates."""
    names, kinds = table.columns, table.kinds
    positions = locate([column.name for column in schema.columns if column.kind == "date"], names)
    numeric = [names[at] for at in positions if at is not None and kinds[names[at]] == "number"]
    sentence = "it held dates in training, so its numbers are read as a spreadsheet's days, or as yyyymmdd."
    more = (about(name, sentence) for name in numeric if table.as_typed(name).any())
    return replace(table, notices=(*table.notices, *more))
