"""The commands that use a saved model: `predict`, `evaluate` and `explain`."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from inducer._files import atomic_write
from inducer.cli import destination, terminal
from inducer.cli.arguments import Data, Encoding, Header, Json, Model, Positive, Separator, Types, read
from inducer.cli.compiling import announce_compiling
from inducer.cli.csv_output import cells, write_csv
from inducer.table.wording import counted

if TYPE_CHECKING:
    from inducer.estimators.base import Estimator
    from inducer.selection.apply import Evaluation, Predictions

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
    as_json: Json = False,
) -> None:
    """Write a prediction for each row, as CSV."""
    if out is not None:
        destination.check_file(out, [_model_path(model), data])
    with announce_compiling():
        from inducer.selection.apply import predict_table

        estimator = _load(model)
        table = read(data, separator, header, encoding, types, names=_inputs(estimator), keep_blank_rows=True)
        with terminal.working("Predicting"):
            predictions = predict_table(estimator, table, coverage)
    _warn_about(predictions, estimator)
    if out is not None:
        out.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(out) as stream:
            write_csv(stream, predictions.columns)
        terminal.notice(f"Wrote {counted(len(table), 'prediction')} to {out}.")
    if as_json:
        terminal.show_json(_predictions_json(predictions, len(table), with_rows=out is None))
    elif out is None:
        write_csv(sys.stdout.buffer, predictions.columns)


def evaluate(
    model: Model,
    data: Data,
    target: Annotated[str | None, Option(metavar="COL", help="The true answers. Default: as in training.")] = None,
    positive: Positive = None,
    types: Types = None,
    separator: Separator = None,
    header: Header = None,
    encoding: Encoding = None,
    as_json: Json = False,
) -> None:
    """Score a saved model on labelled rows."""
    with announce_compiling():
        from inducer.selection.apply import evaluate_table

        estimator = _load(model)
        table = read(data, separator, header, encoding, types, names=_inputs(estimator))
        with terminal.working("Scoring"):
            evaluation = evaluate_table(estimator, table, target, positive)
    for finding in evaluation.findings:
        terminal.notice(finding.message, finding.kind)
    if as_json:
        terminal.show_json(evaluation.as_json())
    else:
        _show_evaluation(evaluation)


def explain(model: Model, as_json: Json = False) -> None:
    """Describe a saved model in words."""
    with announce_compiling():
        description = _load(model).describe()
    if as_json:
        terminal.show_json(asdict(description))
    else:
        print(description)


def _model_path(path: Path) -> Path:
    return path / destination.MODEL if path.is_dir() else path


def _load(path: Path) -> "Estimator":
    from inducer.modelfile import load

    return load(_model_path(path))


def _inputs(model: "Estimator") -> list[str]:
    schema = model.schema_
    return [column.name for column in schema.columns] if schema.named and not schema.headerless_width else []


def _warn_about(predictions: "Predictions", model: "Estimator") -> None:
    from inducer.guarantees.conformal import calibration_of

    for finding in predictions.findings:
        terminal.notice(finding.message, finding.kind)
    what = {"upper": "lower and upper", "label_set": "The label sets"}.get(predictions.columns[-1][0])
    calibration = calibration_of(model)
    if what and calibration is None:
        terminal.notice(f"{what} are blank: only a model from `inducer fit` or inducer.calibrate knows its errors.")
    elif what and calibration and calibration.caveat:
        terminal.notice(f"{what} are approximate, because {calibration.caveat}.")


def _predictions_json(predictions: "Predictions", n_rows: int, with_rows: bool) -> dict[str, Any]:
    document = {"rows": n_rows, "findings": [asdict(finding) for finding in predictions.findings]}
    if not with_rows:
        return document
    names = [name for name, _ in predictions.columns]
    rows = zip(*(_json_cells(values) for _, values in predictions.columns), strict=True)
    return document | {"predictions": [dict(zip(names, row, strict=True)) for row in rows]}


def _json_cells(values: Any) -> list[Any]:
    return list(map(list, values)) if isinstance(values[0], tuple) else cells(values)


def _show_evaluation(evaluation: "Evaluation") -> None:
    from inducer.report import wording

    assessment = evaluation.assessment
    for sentence in wording.performance(assessment, "The model", counted(len(assessment.outcome.y), "row")):
        terminal.say(sentence)
    terminal.show_grid(wording.scores_grid(assessment, "Scores"))
    if assessment.confusion is not None:
        terminal.show_grid(wording.confusion_grid(assessment.confusion, _MOST_CLASSES_IN_MATRIX))
