"""report.html: one file that needs no network and runs no script."""

import math
from typing import Any, NamedTuple

from markupsafe import Markup

from inducer._clock import working_time
from inducer.description import Grid
from inducer.drawing import tree_svg
from inducer.report import figures, guarantees, reasons, wording
from inducer.report.columns import columns_grid
from inducer.report.insight import look_into, usual_seconds
from inducer.report.insight.sketch import DEPTH
from inducer.report.templating import render
from inducer.selection.result import Result
from inducer.table import Table, guess_kinds, summarise
from inducer.table.notices import condensed

_MOST_CLASSES_IN_MATRIX, _MOST_COLUMNS = 30, 1000
_SECONDS_TO_WRITE = 0.3  # The page and the model, once all is measured.


class _Placing(NamedTuple):
    learner: str
    settings: str
    figures: list[str]
    bar: figures.Bar | None
    role: str


def render_report(
    result: Result, table: Table, command: str, show_rows: bool = False, deadline: float = math.inf
) -> str:
    """`table` is the one that the job was given, and `command` the line that would repeat the job.

    Only with `show_rows` does the page hold the inputs of single rows. `deadline` is a `working_time`.
    """
    columns = None if result.material.train.is_sparse else _columns(result, table)
    insight = look_into(result, min(usual_seconds(result), deadline - working_time() - _SECONDS_TO_WRITE))
    return render(
        "report.html.j2",
        result=result,
        insight=insight,
        wording=wording,
        guarantees=guarantees,
        reasons=reasons,
        placings=_placings(result),
        **_errors(result),
        tree=insight.sketch and Markup(tree_svg(insight.sketch.tree, DEPTH)),
        tree_text=insight.sketch and insight.sketch.tree.to_text(DEPTH),
        curve=result.outlook and figures.outlook_chart(result.outlook),
        columns=columns,
        table_width=table.shape[1],
        notices=condensed(table.notices),
        show_rows=show_rows,
        command=command,
    )


def _placings(result: Result) -> list[_Placing]:
    """Every entry and then the baseline, on one axis."""
    comparison, metric, leaders = result.comparison, result.comparison.metric.name, wording.leaders(result.comparison)
    board = comparison.leaderboard
    *bars, plain = figures.leaderboard_bars(comparison)
    roles = ["chosen" if entry == result.chosen else "leader" if entry in leaders else "weaker" for entry in board]
    placings = [
        _Placing(entry.learner, wording.settings_of(entry), wording.figures_of(entry, metric), bar, role)
        for entry, bar, role in zip(board, bars, roles, strict=True)
    ]
    score = wording.format_score(metric, comparison.baseline)
    return [*placings, _Placing("baseline", "ignores every column", [score], plain, "baseline")]


def _errors(result: Result) -> dict[str, Any]:
    outcome, confusion = result.trial.assessment.outcome, result.trial.assessment.confusion
    if confusion is None:
        return {"confusion": None, "charts": figures.regression_charts(outcome, result.calibration.threshold())}
    return {
        "confusion": wording.confusion_grid(confusion, _MOST_CLASSES_IN_MATRIX),
        "shades": figures.row_shares(confusion) if len(confusion.labels) <= _MOST_CLASSES_IN_MATRIX else None,
        "charts": figures.class_charts(outcome),
    }


def _columns(result: Result, table: Table) -> Grid:
    options, schema = result.options, result.model.schema_
    roles = dict.fromkeys(table.columns, "unused") | dict.fromkeys(options.ignore, "ignored")
    roles |= {name: role for role in ("target", "group", "time", "weight") if (name := getattr(options, role))}
    for name in (schema.columns[source].name for source in set(schema.sources.tolist())):
        roles[name] = "input, time" if name == options.time else "input"
    shown = table[table.columns[:_MOST_COLUMNS]] if table.shape[1] > _MOST_COLUMNS else table
    return columns_grid(summarise(guess_kinds(shown)), roles)
