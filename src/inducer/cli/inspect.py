"""`inducer inspect`."""

from inducer.cli import terminal
from inducer.cli.arguments import Data, Encoding, Header, Json, Separator, Sheet, Types, read
from inducer.report.columns import columns_grid
from inducer.table.wording import counted


def inspect(
    data: Data,
    types: Types = None,
    separator: Separator = None,
    header: Header = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
    as_json: Json = False,
) -> None:
    """Show how a file is read, column by column."""
    from inducer.table import guess_kinds, summarise

    table = read(data, separator, header, encoding, types, sheet=sheet)
    columns = summarise(guess_kinds(table))
    if as_json:
        terminal.show_json({"rows": len(table), "columns": columns, "notices": list(table.notices)})
    else:
        terminal.say(f"{data}: {counted(len(table), 'row')}, {counted(len(columns), 'column')}")
        terminal.show_grid(columns_grid(columns))
