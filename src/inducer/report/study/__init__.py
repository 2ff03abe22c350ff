"""A study as files: one page, each figure as PNG and SVG, and the numbers."""

import math
from collections.abc import Callable
from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np

from inducer.report.study import notes
from inducer.report.study.figures import draw_curve, draw_together
from inducer.report.style import new_figure, to_png, to_svg
from inducer.report.templating import render
from inducer.selection.study import Section, StudyResult
from inducer.selection.study.curves import FIT, VALIDATION, Curve

_HEIGHT, _WIDTH, _LEGEND_WIDTH = 3.3, 4.6, 1.9  # inches
_HEADER = ("learner", "figure", "x_name", "x", "measure", "line", "mean", "std", "folds")


class Picture(NamedTuple):
    section: str  # Empty for those that compare the learners.
    name: str
    caption: str
    svg: bytes
    png: bytes


def draw_pictures(study: StudyResult, progress: Callable[[str, int, int], None] = lambda *_: None) -> list[Picture]:
    curves = [(section, curve) for section in study.sections for curve in section.curves]
    pictures = _comparisons(study) if len(study.sections) > 1 else []
    for done, (section, curve) in enumerate(curves):
        progress(section.name, done, len(curves))
        axes = draw_curve(new_figure(_WIDTH, _HEIGHT)[1], curve, section.title)
        pictures.append(_picture(section.name, f"{section.name}-{_figure_name(curve)}", notes.caption(curve), axes))
    return pictures


def render_study(study: StudyResult, pictures: list[Picture], command: str) -> str:
    return render("study.html.j2", study=study, pictures=pictures, notes=notes, command=command)


def number_columns(study: StudyResult) -> list[tuple[str, np.ndarray]]:
    """A row for each point of each line of each figure."""
    rows = [
        (section.name, _figure_name(curve), curve.x_name, str(x), curve.measure, line, *point)
        for section in study.sections
        for curve in section.curves
        for line, folds in curve.lines.items()
        for x, *point in zip(curve.x, curve.mean(line), curve.spread(line), np.isfinite(folds).sum(axis=1), strict=True)
    ]
    return [(name, np.array(column)) for name, column in zip(_HEADER, zip(*rows, strict=True), strict=True)]


def study_json(study: StudyResult) -> dict[str, Any]:
    return {
        **study.target.as_json(),
        "metric": study.metric.name,
        "baseline": _known([study.baseline])[0],
        "rows": {"usable": study.n_usable, "studied": study.n_studied},
        "folds": study.n_folds,
        "learners": [_section_json(section, study) for section in study.sections],
        "failed": [{"learner": name, "reason": reason} for name, reason in study.failed.items()],
        "findings": list(map(asdict, study.findings)),
    }


def _section_json(section: Section, study: StudyResult) -> dict[str, Any]:
    limit, note = notes.diagnose(section, study)
    curves = [
        {
            "figure": _figure_name(curve),
            "x_name": curve.x_name,
            "x": list(curve.x),
            "measure": curve.measure,
            "lines": {
                line: {"mean": _known(curve.mean(line)), "std": _known(curve.spread(line))} for line in curve.lines
            },
        }
        for curve in section.curves
    ]
    score = _known(section.learning.mean(VALIDATION))[-1]
    about = {"learner": section.name, "params": section.params, "score": score}
    return about | {"limited_by": limit, "note": note, "curves": curves}


def _known(numbers: Any) -> list[float | None]:
    return [float(number) if math.isfinite(number) else None for number in numbers]


def _figure_name(curve: Curve) -> str:
    return f"validation-{curve.x_name}" if curve.kind == "validation" else curve.kind


def _comparisons(study: StudyResult) -> list[Picture]:
    scores = {section.title: section.learning for section in study.sections}
    times = {section.title: section.time for section in study.sections}
    size = _WIDTH + _LEGEND_WIDTH, _HEIGHT
    learning = draw_together(new_figure(*size)[1], scores, VALIDATION, "All learners: validation score")
    time = draw_together(new_figure(*size)[1], times, FIT, "All learners: time to fit")
    return [
        _picture("", "all-learning", "Each learner at the best settings found for it.", learning),
        _picture("", "all-time", "On one core.", time),
    ]


def _picture(section: str, name: str, caption: str, axes: Any) -> Picture:
    """The margins and labels are fixed, since working them out would draw each file twice."""
    figure = axes.figure
    widest = max(len(tick.get_text()) for tick in axes.get_yticklabels())
    figure.set_layout_engine(None)
    left, right = (inches / figure.get_figwidth() for inches in (0.42 + 0.09 * widest, _WIDTH - 0.2))
    figure.subplots_adjust(left=left, right=right, bottom=0.15, top=0.91)
    axes.xaxis.set_label_coords((left + right) / 2, 0.07, figure.transFigure)
    axes.yaxis.set_label_coords(0.24 / figure.get_figwidth(), 0.53, figure.transFigure)
    return Picture(section, name, caption, to_svg(figure), to_png(figure))
