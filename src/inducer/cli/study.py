"""`inducer study`."""

import re
import shlex
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Context, Option

from inducer._files import atomic_write
from inducer.cli import destination, terminal
from inducer.cli.arguments import Data, Force, Json, OutFolder
from inducer.cli.csv_output import write_csv
from inducer.cli.groups import with_groups
from inducer.cli.imports import quick_imports
from inducer.cli.problem import Problem
from inducer.cli.reading import Reading
from inducer.cli.warmup import compiling_on_all_cores

if TYPE_CHECKING:
    from inducer.report.study import Picture
    from inducer.selection.study import StudyResult

PAGE, NUMBERS, FIGURES = "study.html", "study.csv", "study-figures"
_OUR_FIGURE = re.compile(r"[\w-]+-(learning|loss|time|validation-\w+)\.(png|svg)")

_Learners = Annotated[
    list[str] | None,
    Option("--learner", metavar="NAME", help="Study this. Repeatable. Default: tree, boosting, mlp, svm and knn."),
]
_Metric = Annotated[str | None, Option(metavar="NAME", help="What the curves show. Default: accuracy or rmse.")]
_Rows = Annotated[int | None, Option(metavar="N", help="Study a sample of at most this many rows. Default: 4000.")]


@with_groups
def study(
    context: Context,
    data: Data,
    problem: Problem,
    out: OutFolder = None,
    force: Force = False,
    learners: _Learners = None,
    metric: _Metric = None,
    rows: _Rows = None,
    *,
    reading: Reading,
    as_json: Json = False,
) -> None:
    """Draw each learner's learning, validation, loss and timing curves."""
    _check_destination(out, force, data)
    table = reading.whole(data, [problem.target])
    with terminal.working("Studying") as progress:
        with quick_imports():
            from inducer.selection.study import run_study

        options = problem.job_options(learners=learners or (), metric=metric)
        with nullcontext() if learners else compiling_on_all_cores(options.jobs, progress):
            result = run_study(table, options, rows, progress)
    with terminal.working("Drawing") as progress:
        from inducer.report.study import draw_pictures, render_study, study_json

        pictures = draw_pictures(result, progress)
        page = render_study(result, pictures, shlex.join(["inducer", *context.obj]))
        folder = _write(result, pictures, page, out)
    if as_json:
        terminal.show_json(study_json(result))
        terminal.notice(f"The results are in {folder}.")
    else:
        _show(result, folder)


def _check_destination(folder: Path | None, force: bool, data: Path) -> None:
    destination.check_folder(folder)
    if folder is not None:
        destination.check_folder(folder / FIGURES)
        ours = [folder / PAGE, folder / NUMBERS, *_figures_in(folder)]  # The results of `fit` may stay beside these.
        destination.check_results(ours, force, [data], "a study", folder)


def _figures_in(folder: Path) -> set[Path]:
    return {path for path in (folder / FIGURES).glob("*") if _OUR_FIGURE.fullmatch(path.name)}


def _write(result: "StudyResult", pictures: list["Picture"], page: str, out: Path | None) -> Path:
    from inducer.report.study import number_columns

    folder = destination.make_folder(out)
    figures = destination.make_folder(folder / FIGURES)
    files = {figures / f"{one.name}.{kind}": getattr(one, kind) for one in pictures for kind in ("png", "svg")}
    files[folder / PAGE] = page.encode(errors="backslashreplace")
    for path, content in files.items():
        with atomic_write(path) as stream:
            stream.write(content)
    with atomic_write(folder / NUMBERS) as stream:
        write_csv(stream, number_columns(result))
    for stale in _figures_in(folder) - files.keys():  # They would pass for this study's.
        stale.unlink()
    return folder


def _show(result: "StudyResult", folder: Path) -> None:
    from inducer.report.study import notes

    for sentence in notes.method_sentences(result):
        terminal.say(sentence)
    terminal.show_grid(notes.summary_grid(result))
    terminal.show_list("Not studied", [f"{name}: {reason}" for name, reason in result.failed.items()])
    terminal.show_list("Findings", [finding.message for finding in result.findings])
    terminal.say()
    terminal.say(" ".join([notes.headline(result), *notes.rivals(result)]))
    terminal.say()
    terminal.say(f"Page:    {folder / PAGE}")
    terminal.say(f"Figures: {folder / FIGURES}")
    terminal.say(f"Numbers: {folder / NUMBERS}")
