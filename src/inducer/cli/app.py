"""The list of commands."""

from typing import Annotated

import typer

from inducer import __version__
from inducer.cli.explain import explain
from inducer.cli.export import export
from inducer.cli.fit import fit
from inducer.cli.inspect import inspect
from inducer.cli.net import net
from inducer.cli.study import study
from inducer.cli.theory import theory
from inducer.cli.use import evaluate, predict
from inducer.cli.warmup import warmup

app = typer.Typer(
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
for _command in (fit, predict, evaluate, explain, inspect, study, export, warmup):
    app.command()(_command)
app.add_typer(net, name="net")
app.add_typer(theory, name="theory")


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"inducer {__version__}")
        raise typer.Exit


@app.callback()
def _inducer(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Learn to predict a column of a table, and say how far the result can be trusted.

    Start with: inducer fit data.csv --target COLUMN
    """
