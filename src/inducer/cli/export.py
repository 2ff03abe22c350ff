"""`inducer export`."""

import sys
from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from inducer.cli import destination, terminal
from inducer.cli.arguments import Model, OutFile
from inducer.cli.saved import model_file, open_model
from inducer.errors import InputError

_Form = Annotated[
    Literal["onnx", "sql", "dot", "rules"],
    Option("--to", help="onnx and sql predict; dot and rules show a single tree."),
]
_Keep = Annotated[
    list[str] | None,
    Option(metavar="COL", help="For SQL: pass this column on. Repeatable. Default: the id columns of training."),
]


def export(
    model: Model,
    form: _Form,
    out: OutFile = None,
    table: Annotated[str | None, Option(metavar="NAME", help="For SQL: the table to score. Default: data.")] = None,
    keep: _Keep = None,
) -> None:
    """Write a saved model as ONNX, SQL, a Graphviz graph or rules."""
    if form != "sql" and (table or keep):
        raise InputError("--table and --keep are for --to sql. Leave them out.")
    if out is None and form == "onnx" and sys.stdout.isatty():
        raise InputError("ONNX is not text. Name a file with --out, such as model.onnx.")
    destination.check_file(out, [model_file(model)])
    content = _content(model, form, table or "data", keep)
    with destination.open_output(out) as stream:
        stream.write(terminal.safe_for(stream, content))


def _content(path: Path, form: str, table: str, keep: list[str] | None) -> bytes:
    model = open_model(path)
    from inducer.export import to_dot, to_onnx, to_rules, to_sql

    if form == "onnx":
        return to_onnx(model)
    text = to_sql(model, table, keep) if form == "sql" else {"dot": to_dot, "rules": to_rules}[form](model)
    return text.encode(errors="backslashreplace")
