"""`inducer study`."""

import re
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Context, Option

from inducer._files import atomic_write
from inducer.cli import destination, terminal
from inducer.cli.arguments import (
    Data,
    Encoding,
    Force,
    Group,
    Header,
    Ignore,
    Jobs,
    Json,
    Out,
    Params,
    Positive,
    Seed,
    Separator,
    Sheet,
    Target,
    Task,
    Time,
    Types,
    Weight,
    parse_params,
    read,
)
from inducer.cli.compiling import announce_compiling
from inducer.cli.csv_output import write_csv
from inducer.errors import InputError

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


def study(
    context: Context,
    data: Data,
    target: Target,
    out: Out = None,
    force: Force = False,
    learners: _Learners = None,
    params: Params = None,
    rows: _Rows = None,
    task: Task = None,
    metric: _Metric = None,
    ignore: Ignore = None,
    types: Types = None,
    group: Group = None,
    time: Time = None,
    weight: Weight = None,
    positive: Positive = None,
    seed: Seed = 0,
    jobs: Jobs = -1,
    separator: Separator = None,
    header: Header = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
    as_json: Json = False,
) -> None:
    """Draw each learner's learning, validation, loss and timing curves."""
    _check_destination(out, force, [data])
    table = read(data, separator, header, encoding, types, sheet=sheet, names=[target])
    with announce_compiling(), terminal.working("Studying") as progress:
        from inducer.selection.options import JobOptions
        from inducer.selection.study import run_study

        options = JobOptions(
            target, task, metric, positive, learners or (), parse_params(params), ignore or (),
            group=group, time=time, weight=weight, seed=seed, jobs=jobs,
        )  # fmt: skip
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


def _check_destination(folder: Path | None, force: bool, inputs: list[Path]) -> None:
    destination.check_folder(folder, True, [])  # The results of `fit` may stay beside these.
    if folder is None:
        return
    destination.check_folder(folder / FIGURES, True, [])
    for path in folder / PAGE, folder / NUMBERS, *_figures_in(folder):
        destination.check_file(path, inputs)
        if path.exists() and not force:
            raise InputError(f"{folder} already holds a study. Name another --out, or add --force to replace it.")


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
