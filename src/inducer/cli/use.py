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
    from inducer.selection.card import ModelCard

_MOST_CLASSES_IN_MATRIX = 10


def predict(
    model: Model,
    data: Data,
    out: Annotated[Path | None, Option(metavar="FILE", help="Where to write. Default: standard output.")] = None,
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

        estimator, card = _load(model)
        table = read(data, separator, header, encoding, types)
        with terminal.working("Predicting"):
            predictions = predict_table(estimator, card, table)
    _warn_about(predictions, card)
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

        estimator, card = _load(model)
        table = read(data, separator, header, encoding, types)
        with terminal.working("Scoring"):
            evaluation = evaluate_table(estimator, card, table, target, positive)
    for finding in evaluation.findings:
        terminal.notice(finding.message, finding.kind)
    if as_json:
        terminal.show_json(evaluation.as_json())
    else:
        _show_evaluation(evaluation)


def explain(model: Model, as_json: Json = False) -> None:
    """Describe a saved model in words."""
    with announce_compiling():
        description = _load(model)[0].describe()
    if as_json:
        terminal.show_json(asdict(description))
    else:
        print(description)


def _model_path(path: Path) -> Path:
    return path / destination.MODEL if path.is_dir() else path


def _load(path: Path) -> tuple["Estimator", "ModelCard | None"]:
    from inducer.modelfile import load_with_card

    return load_with_card(_model_path(path))


def _warn_about(predictions: "Predictions", card: "ModelCard | None") -> None:
    for finding in predictions.findings:
        terminal.notice(finding.message, finding.kind)
    if predictions.columns[-1][0] != "upper":
        return
    if card is None:
        terminal.notice("lower and upper are blank: only a model from `inducer fit` knows how large its errors are.")
    elif not card.margin_is_exact:
        terminal.notice("lower and upper are approximate: this model was not tested on enough independent rows.")


def _predictions_json(predictions: "Predictions", n_rows: int, with_rows: bool) -> dict[str, Any]:
    document = {"rows": n_rows, "findings": [asdict(finding) for finding in predictions.findings]}
    if not with_rows:
        return document
    names = [name for name, _ in predictions.columns]
    rows = zip(*(cells(values) for _, values in predictions.columns), strict=True)
    return document | {"predictions": [dict(zip(names, row, strict=True)) for row in rows]}


def _show_evaluation(evaluation: "Evaluation") -> None:
    from inducer.report import wording

    assessment = evaluation.assessment
    for sentence in wording.performance(assessment, "The model", counted(len(assessment.outcome.y), "row")):
        terminal.say(sentence)
    terminal.show_grid(wording.scores_grid(assessment, "Scores"))
    if assessment.confusion is not None:
        terminal.show_grid(wording.confusion_grid(assessment.confusion, _MOST_CLASSES_IN_MATRIX))
