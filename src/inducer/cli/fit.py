"""`inducer fit`."""

import math
import shlex
from contextlib import ExitStack, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Context, Option

from inducer._clock import working_time
from inducer._files import atomic_write
from inducer.cli import destination, terminal
from inducer.cli.arguments import Data, Force, Json, OutFolder
from inducer.cli.groups import with_groups
from inducer.cli.imports import quick_imports
from inducer.cli.interrupts import acknowledge_interrupt
from inducer.cli.problem import Problem
from inducer.cli.reading import Reading
from inducer.cli.warmup import compiling_on_all_cores
from inducer.errors import InputError

if TYPE_CHECKING:
    from inducer.selection.result import Result
    from inducer.table import Table

_RESULTS = destination.MODEL, destination.REPORT, destination.RESULT

_Learners = Annotated[
    list[str] | None, Option("--learner", metavar="NAME", help="Try only this, such as tree or forest. Repeatable.")
]
_Metric = Annotated[str | None, Option(metavar="NAME", help="What picks the winner. Default: log_loss or rmse.")]
_Test = Annotated[Path | None, Option(metavar="FILE", help="Learn from all of DATA and use this file as the holdout.")]
_Holdout = Annotated[
    float | None, Option(metavar="FRACTION", help="The share set aside. Default: 0.2, or 0 under 100 rows.")
]
_Refit = Annotated[bool, Option("--refit", help="After the test, retrain on all rows. Drops the error bound.")]
_MoreRows = Annotated[bool, Option("--more-rows", help="Forecast the winner's error with 2, 4 and 10 times the rows.")]
_Precision = Annotated[
    float | None, Option(metavar="FRACTION", help="As --more-rows, sizing a holdout for this precision. Default: 0.02.")
]
_Costs = Annotated[
    list[str] | None,
    Option("--cost", metavar="ERROR=PRICE", help="fn, fp, a class or TRUE:PREDICTED; others cost 1. Repeatable."),
]
_Prefer = Annotated[
    Literal["accurate", "single", "simple"],
    Option(metavar="KIND", help="accurate, single (no ensemble) or simple (the simplest that is about as good)."),
]
_Budget = Annotated[float | None, Option(metavar="SECONDS", help="Finish in this time, with the best model so far.")]
_Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Run the search on this Dask cluster.")]
_ShowRows = Annotated[bool, Option("--show-rows", help="Put the values of the worst mistakes' rows in the report.")]


@with_groups
def fit(
    context: Context,
    data: Data,
    problem: Problem,
    out: OutFolder = None,
    force: Force = False,
    learners: _Learners = None,
    metric: _Metric = None,
    costs: _Costs = None,
    prefer: _Prefer = "accurate",
    budget: _Budget = None,
    scheduler: _Scheduler = None,
    test: _Test = None,
    holdout: _Holdout = None,
    refit: _Refit = False,
    more_rows: _MoreRows = False,
    precision: _Precision = None,
    show_rows: _ShowRows = False,
    *,
    reading: Reading,
    as_json: Json = False,
) -> None:
    """Compare learners, test the best once, and save it with a report."""
    started = working_time()
    destination.check_folder(out)
    if out is not None:
        destination.check_results([out / name for name in _RESULTS], force, [data, test or data], "results", out)
    table, test_table = _read(reading, data, test, problem.target)
    with terminal.working("Fitting") as progress:
        with quick_imports():
            from inducer.report.page import render_report
            from inducer.selection.job import run_job

        options = problem.job_options(
            learners=learners or (), metric=metric, costs=_prices(costs or []), prefer=prefer, budget=budget,
            scheduler=scheduler, holdout=holdout, refit=refit, more_rows=more_rows, precision=precision,
            on_interrupt=acknowledge_interrupt,
        )  # fmt: skip
        with nullcontext() if learners else compiling_on_all_cores(options.jobs, progress):
            result = run_job(table, options, test_table, progress, started)
        deadline = started + (budget or math.inf)
        page = render_report(result, table, shlex.join(["inducer", *context.obj]), show_rows, deadline)
        folder = _write_results(result, page, out)
    if as_json:
        terminal.show_json(result.as_json())
        terminal.notice(f"The results are in {folder}.")
    else:
        _show(result, folder)


def _read(reading: Reading, data: Path, test: Path | None, target: str) -> tuple["Table", "Table | None"]:
    table = reading.whole(data, [target])
    if test is None:
        return table, None
    if test.suffix != data.suffix:
        reading = reading._replace(sheet=None)
    return table, reading.whole(test, table.columns)


def _prices(assignments: list[str]) -> dict[str, float]:
    try:
        return {error: float(price) for error, price in (text.rsplit("=", 1) for text in assignments)}
    except ValueError:
        raise InputError("--cost takes ERROR=PRICE, such as fn=5.") from None


def _write_results(result: "Result", page: str, out: Path | None) -> Path:
    from inducer.modelfile import write_model

    texts = {destination.REPORT: page, destination.RESULT: terminal.to_json(result.as_json()) + "\n"}
    folder = destination.make_folder(out)
    with ExitStack() as files:  # No earlier file is replaced until all three have been written.
        model = files.enter_context(atomic_write(folder / destination.MODEL))
        write_model(model, result.model)
        model.flush()
        for name, text in texts.items():
            stream = files.enter_context(atomic_write(folder / name))
            stream.write(text.encode(errors="backslashreplace"))
            stream.flush()
    return folder


def _show(result: "Result", folder: Path) -> None:
    from inducer.report import wording

    terminal.say(wording.rows_sentence(result))
    terminal.say(wording.task_sentence(result))
    terminal.show_grid(wording.leaderboard_grid(result))
    for sentence in [wording.leaderboard_key(result), *wording.search_sentences(result)]:
        terminal.say(sentence)
    terminal.show_grid(wording.trial_grid(result))
    for grid in wording.guarantee_grids(result):
        terminal.show_grid(grid)
    terminal.show_list("Findings", [finding.message for finding in result.findings])
    terminal.show_list("Verdict", wording.verdict(result))
    terminal.say()
    terminal.say(f"Report: {folder / destination.REPORT}")
    terminal.say(f"Next:   {shlex.join(['inducer', 'predict', str(folder / destination.MODEL), 'NEW_DATA'])}")
