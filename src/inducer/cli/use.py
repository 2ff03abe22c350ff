"""The commands that use a saved model: `predict` and `evaluate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from inducer.cli import destination, terminal
from inducer.cli.arguments import (
    Data,
    Encoding,
    Header,
    Json,
    Model,
    Positive,
    Separator,
    Sheet,
    Types,
    parse_kinds,
    read,
)
from inducer.cli.compiling import announce_compiling
from inducer.table.wording import counted

if TYPE_CHECKING:
    from inducer.estimators.base import Estimator
    from inducer.selection.apply import Evaluation

_MOST_CLASSES_IN_MATRIX = 10
_Coverage = Annotated[
    float | None,
    Option(metavar="FRACTION", help="How often intervals hold the truth (default 0.9). For classes, adds label sets."),
]


def predict(
    model: Model,
    data: Data,
    out: Annotated[Path | None, Option(metavar="FILE", help="Where to write. Default: standard output.")] = None,
    coverage: _Coverage = None,
    types: Types = None,
    separator: Separator = None,
    header: Header = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
    as_json: Json = False,
) -> None:
    """Write a prediction for each row, as CSV."""
    if out is not None:
        destination.check_file(out, [_model_path(model), data])
    with announce_compiling():
        from inducer.cli.predicting import Predicting
        from inducer.table.formats.options import Options
        from inducer.table.parts import read_parts

        estimator = _load(model)
        options = Options(separator, header, encoding, sheet, keep_blank_rows=True, names=_inputs(estimator))
        tables = read_parts(data, options, parse_kinds(types), estimator.schema_)
        Predicting(estimator, coverage).write(tables, out, as_json)


def evaluate(
    model: Model,
    data: Data,
    target: Annotated[str | None, Option(metavar="COL", help="The true answers. Default: as in training.")] = None,
    positive: Positive = None,
    types: Types = None,
    separator: Separator = None,
    header: Header = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
    as_json: Json = False,
) -> None:
    """Score a saved model on labelled rows."""
    with announce_compiling():
        from inducer.selection.apply import evaluate_table

        estimator = _load(model)
        table = read(data, separator, header, encoding, types, sheet=sheet, names=_inputs(estimator))
        with terminal.working("Scoring"):
            evaluation = evaluate_table(estimator, table, target, positive)
    for finding in evaluation.findings:
        terminal.notice(finding.message, finding.kind)
    if as_json:
        terminal.show_json(evaluation.as_json())
    else:
        _show_evaluation(evaluation)


def _model_path(path: Path) -> Path:
    return path / destination.MODEL if path.is_dir() else path


def _load(path: Path) -> "Estimator":
    from inducer.modelfile import load

    return load(_model_path(path))


def _inputs(model: "Estimator") -> list[str]:
    schema = model.schema_
    return [column.name for column in schema.columns] if schema.named and not schema.headerless_width else []


def _show_evaluation(evaluation: "Evaluation") -> None:
    from inducer.report import wording

    assessment = evaluation.assessment
    for sentence in wording.performance(assessment, "The model", counted(len(assessment.outcome.y), "row")):
        terminal.say(sentence)
    terminal.show_grid(wording.scores_grid(assessment, "Scores"))
    if assessment.confusion is not None:
        terminal.show_grid(wording.confusion_grid(assessment.confusion, _MOST_CLASSES_IN_MATRIX))
