"""The commands that use a saved model: `predict` and `evaluate`."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from inducer.cli import destination, terminal
from inducer.cli.arguments import Data, Json, Model, OutFile, Positive
from inducer.cli.groups import with_groups
from inducer.cli.reading import Reading, input_names
from inducer.cli.saved import model_file, open_model

if TYPE_CHECKING:
    from inducer.selection.apply import Evaluation

_MOST_CLASSES_IN_MATRIX = 10
_Coverage = Annotated[
    float | None,
    Option(metavar="FRACTION", help="How often intervals hold the truth (default 0.9). For classes, adds label sets."),
]


@with_groups
def predict(
    model: Model,
    data: Data,
    out: OutFile = None,
    coverage: _Coverage = None,
    *,
    reading: Reading,
    as_json: Json = False,
) -> None:
    """Write a prediction for each row, as CSV."""
    destination.check_file(out, [model_file(model), data])
    estimator = open_model(model)
    from inducer.cli.predicting import Predicting

    Predicting(estimator, coverage).write(reading.parts(data, estimator.schema_), out, as_json)


@with_groups
def evaluate(
    model: Model,
    data: Data,
    target: Annotated[str | None, Option(metavar="COL", help="The true answers. Default: as in training.")] = None,
    positive: Positive = None,
    *,
    reading: Reading,
    as_json: Json = False,
) -> None:
    """Score a saved model on labelled rows."""
    estimator = open_model(model)
    from inducer.selection.apply import evaluate_table

    table = reading.whole(data, input_names(estimator.schema_))
    with terminal.working("Scoring"):
        evaluation = evaluate_table(estimator, table, target, positive)
    for finding in evaluation.findings:
        terminal.notice(finding.message, finding.kind)
    if as_json:
        terminal.show_json(evaluation.as_json())
    else:
        _show_evaluation(evaluation)


def _show_evaluation(evaluation: "Evaluation") -> None:
    from inducer.report import wording
    from inducer.table.wording import counted

    assessment = evaluation.assessment
    for sentence in wording.performance(assessment, "The model", counted(len(assessment.outcome.y), "row")):
        terminal.say(sentence)
    terminal.show_grid(wording.scores_grid(assessment, "Scores"))
    if assessment.confusion is not None:
        terminal.show_grid(wording.confusion_grid(assessment.confusion, _MOST_CLASSES_IN_MATRIX))
