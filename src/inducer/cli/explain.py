"""`inducer explain`: a model in words, or why one row got its answer."""

from collections.abc import Iterable
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from inducer.cli import terminal
from inducer.cli.arguments import Json, Model
from inducer.cli.groups import with_groups
from inducer.cli.reading import Reading
from inducer.cli.saved import open_model
from inducer.errors import InputError

if TYPE_CHECKING:
    from inducer.explanations import Explanation
    from inducer.table import Table

_FEWEST_BACKGROUND_ROWS = 30
_ROW_HELP = "The row of DATA to explain, counted from 1 without the header, as in the output of predict."
_BACKGROUND_HELP = "Rows to compare with, where contributions are sampled. Default: DATA, if it has 30 rows or more."


@with_groups
def explain(
    model: Model,
    data: Annotated[Path | None, Argument(metavar="[DATA]", help="A table that holds the row to explain.")] = None,
    row: Annotated[int | None, Option(metavar="N", help=_ROW_HELP)] = None,
    label: Annotated[str | None, Option(metavar="CLASS", help="The class to explain. Default: the predicted.")] = None,
    against: Annotated[str | None, Option(metavar="CLASS", help="Another class to set it against.")] = None,
    background: Annotated[Path | None, Option(metavar="FILE", help=_BACKGROUND_HELP)] = None,
    samples: Annotated[int | None, Option(metavar="N", help="How many to draw. More give smaller errors.")] = None,
    seed: Annotated[int, Option(metavar="N", help="For the sampling.")] = 0,
    *,
    reading: Reading,
    as_json: Json = False,
) -> None:
    """Describe a saved model in words, or say why one row got its answer."""
    if data is None:
        if any(option is not None for option in (row, label, against, background, samples)):
            raise InputError("To explain a row, name its file too: inducer explain MODEL DATA --row N.")
        return _describe(model, as_json)
    estimator = open_model(model)
    from inducer import explanations
    from inducer.table.notices import condensed

    with terminal.working("Explaining"):
        table, at = _find_row(reading.parts(data, estimator.schema_), row, data)
        pool = table if len(table) >= _FEWEST_BACKGROUND_ROWS else None
        if background is not None:
            pool = next(reading.parts(background, estimator.schema_))
        explanation = explanations.explain(
            estimator, table[at], label=label, against=against, background=pool, samples=samples, random_state=seed
        )
    for message in condensed(table.notices):
        terminal.notice(message)
    return _show(explanation, row or 1, "" if table.origin.lines is None else table.origin.place(at), as_json)


def _describe(model: Path, as_json: bool) -> None:
    description = open_model(model).describe()
    if as_json:
        terminal.show_json(asdict(description))
    else:
        print(description)


def _find_row(parts: Iterable["Table"], row: int | None, path: Path) -> tuple["Table", int]:
    """The part of the file that holds the row, and its index there. A file of one row needs no number."""
    from inducer.table.wording import counted

    if row is not None and row < 1:
        raise InputError(f"--row counts from 1, the first row after any header. Got {row}.")
    passed = 0
    for table in parts:
        if row is None and len(table) > 1:
            raise InputError(f"Say which row of {path} to explain with --row N. The first after any header is 1.")
        if (row or 1) <= passed + len(table):
            return table, (row or 1) - passed - 1
        passed += len(table)
    raise InputError(f"There is no row {row}: {path} has {counted(passed, 'row')}, counted from 1 without the header.")


def _show(explanation: "Explanation", row: int, place: str, as_json: bool) -> None:
    if as_json:
        terminal.show_json({"row": row, **explanation.as_json()})
    else:
        description = explanation.describe()
        where = f"Row {row} ({place})" if place else f"Row {row}"
        print(replace(description, title=f"{where}. {description.title}"))
