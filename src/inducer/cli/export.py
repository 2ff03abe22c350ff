"""The `export` command."""

import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from inducer._files import atomic_write
from inducer.cli import destination
from inducer.cli.arguments import Model
from inducer.cli.compiling import announce_compiling
from inducer.cli.use import _load, _model_path
from inducer.description import printable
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
    out: Annotated[Path | None, Option(metavar="FILE", help="Where to write. Default: standard output.")] = None,
    table: Annotated[str | None, Option(metavar="NAME", help="For SQL: the table to score. Default: data.")] = None,
    keep: _Keep = None,
) -> None:
    """Write a saved model as ONNX, SQL, a Graphviz graph or rules."""
    if form != "sql" and (table or keep):
        raise InputError("--table and --keep are for --to sql. Leave them out.")
    if out is not None:
        destination.check_file(out, [_model_path(model)])
    elif form == "onnx" and sys.stdout.isatty():
        raise InputError("ONNX is not text. Name a file with --out, such as model.onnx.")
    with announce_compiling():
        content = _content(model, form, table or "data", keep)
    if out is not None:
        out.parent.mkdir(parents=True, exist_ok=True)
    elif sys.stdout.isatty():
        content = "\n".join(map(printable, content.decode().split("\n"))).encode()
    with nullcontext(sys.stdout.buffer) if out is None else atomic_write(out) as stream:
        stream.write(content)


def _content(path: Path, form: str, table: str, keep: list[str] | None) -> bytes:
    from inducer.export import to_dot, to_onnx, to_rules, to_sql

    model = _load(path)
    if form == "onnx":
        return to_onnx(model)
    text = to_sql(model, table, keep) if form == "sql" else to_dot(model) if form == "dot" else to_rules(model)
    return text.encode(errors="backslashreplace")
