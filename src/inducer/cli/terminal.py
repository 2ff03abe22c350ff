"""All printing. Results go to standard output; notices, errors and progress go to standard error.

Rich is only ever given `Text`, so that nothing in the user's data is taken for markup.
"""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any, BinaryIO, TextIO

from rich import box, progress
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from inducer.description import Grid, format_cell, printable
from inducer.report.layout import numeric_columns

Progress = Callable[[str, int, int], None]  # A new label, the steps done and the steps in all.

_UNWRAPPED = 10_000


def say(text: str = "", style: str = "") -> None:
    _console().print(_literal(text, style))


def notice(text: str, label: str = "note") -> None:
    _console(stderr=True).print(Text.assemble((f"{label}: ", "yellow"), _literal(text)))


def error(text: str) -> None:
    _console(stderr=True).print(Text.assemble(("error: ", "bold red"), _literal(text)))


def safe_for(stream: BinaryIO, text: bytes) -> bytes:
    """A terminal would obey any control characters in the user's names."""
    return "\n".join(map(printable, text.decode().split("\n"))).encode() if stream.isatty() else text


def to_json(document: Any) -> str:
    return json.dumps(document, indent=2, allow_nan=False)


def show_json(document: Any) -> None:
    print(to_json(document))


def show_grid(grid: Grid) -> None:
    columns = [
        Column(_literal(name), justify="right" if numeric else "left", overflow="fold")
        for name, numeric in zip(grid.header, numeric_columns(grid), strict=True)
    ]
    table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, header_style="dim", padding=(0, 0, 0, 1))
    for row in grid.rows:
        table.add_row(*(_literal(format_cell(cell)) for cell in row))
    _show_under(grid.title, table)


def show_list(title: str, sentences: list[str]) -> None:
    if not sentences:
        return
    items = Table.grid(Column(), Column(overflow="fold"))
    for sentence in sentences:
        items.add_row(" - ", _literal(sentence))
    _show_under(title, items)


@contextmanager
def working(what: str) -> Iterator[Progress]:
    """A progress bar, on a terminal only."""
    label = progress.TextColumn("{task.description}", markup=False)
    columns = label, progress.BarColumn(), progress.TaskProgressColumn(), progress.TimeElapsedColumn()
    console = _console(stderr=True)
    if not sys.stderr.isatty() or console.is_dumb_terminal:
        yield lambda *_: None
        return
    bar = progress.Progress(*columns, console=console, transient=True, redirect_stdout=False, redirect_stderr=False)
    with bar:
        task = bar.add_task(printable(what), total=None)
        yield lambda step, done, total: bar.update(task, description=f"{what} {step}", completed=done, total=total)


def _show_under(title: str, table: Table) -> None:
    say()
    say(title, "bold")
    with (console := _console()).capture() as drawn:
        console.print(table)
    print("\n".join(line.rstrip() for line in drawn.get().splitlines()))  # Rich pads each line to the table's width.


def _literal(text: str, style: str = "") -> Text:
    return Text(printable(text), style)


def _console(stderr: bool = False) -> Console:
    return _console_on(sys.stderr if stderr else sys.stdout)


@lru_cache(maxsize=2)  # A notice clears the progress bar only if they share a console.
def _console_on(stream: TextIO) -> Console:
    """Lines are wrapped for a terminal, but stay whole for a pipe or a log."""
    return Console(file=stream, width=None if stream.isatty() else _UNWRAPPED, highlight=False)
