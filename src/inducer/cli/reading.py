"""The options that say how DATA is read, and the reading."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from inducer.cli import terminal
from inducer.cli.arguments import Encoding, Header, Separator, Sheet, Types, parse_kinds

if TYPE_CHECKING:
    from inducer.table import Schema, Table
    from inducer.table.formats.options import Options


class Reading(NamedTuple):
    types: Types = None
    separator: Separator = None
    header: Header = None
    encoding: Encoding = None
    sheet: Sheet = None

    def whole(self, path: Path, names: Sequence[str] = (), keep_blank_rows: bool = False) -> "Table":
        """Passes on the reader's notices. `names` are columns that the table is expected to have."""
        from inducer.table.notices import condensed
        from inducer.table.read import read_whole

        with terminal.working(f"Reading {path}"):
            table = read_whole(path, self._options(names, keep_blank_rows), parse_kinds(self.types))
        for message in condensed(table.notices):
            terminal.notice(message)
        return table

    def parts(self, path: Path, schema: "Schema") -> Iterator["Table"]:
        """For a model to answer. Blank rows stay, so that the answers line up with the file."""
        from inducer.table.parts import read_parts

        return read_parts(path, self._options(input_names(schema), True), parse_kinds(self.types), schema)

    def _options(self, names: Sequence[str], keep_blank_rows: bool) -> "Options":
        from inducer.table.formats.options import Options

        return Options(self.separator, self.header, self.encoding, self.sheet, keep_blank_rows, names)


def input_names(schema: "Schema") -> list[str]:
    return [column.name for column in schema.columns] if schema.named and not schema.headerless_width else []
