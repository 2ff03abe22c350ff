"""`inducer inspect`."""

from inducer.cli import terminal
from inducer.cli.arguments import Data, Json
from inducer.cli.groups import with_groups
from inducer.cli.reading import Reading


@with_groups
def inspect(data: Data, reading: Reading, as_json: Json = False) -> None:
    """Show how a file is read, column by column."""
    from inducer.report.columns import columns_grid
    from inducer.table import guess_kinds, summarise
    from inducer.table.wording import counted

    table = reading.whole(data)
    columns = summarise(guess_kinds(table))
    if as_json:
        terminal.show_json({"rows": len(table), "columns": columns, "notices": list(table.notices)})
    else:
        terminal.say(f"{data}: {counted(len(table), 'row')}, {counted(len(columns), 'column')}")
        terminal.show_grid(columns_grid(columns))
