"""An `Insight` in words, charts and small tables."""

from typing import NamedTuple

import numpy as np

from inducer.description import Cell, Grid
from inducer.report.charts import Axis, Chart, Mark, clipped, date_axis, named_axis, number_axis
from inducer.report.figures import Bar, error_bars, series_of
from inducer.report.insight import Insight
from inducer.report.insight.effects import Effect
from inducer.report.insight.importance import Importance
from inducer.report.insight.mistakes import Mistake
from inducer.report.insight.sketch import DEPTH, Sketch
from inducer.report.wording import column_title, format_alike, format_score
from inducer.selection.result import Result
from inducer.selection.target import Target
from inducer.table.wording import counted, quoted

_MOST_RANKED, _MOST_LINES, _MOST_VALUES, _MOST_LETTERS = 15, 5, 12, 240
_CLEAR = 2  # Standard errors.


class Ranked(NamedTuple):
    column: str
    rise: str
    std_error: str
    bar: Bar
    zero: float  # Where on the axis the bar starts.
    is_clear: bool


def reliance_sentence(importance: Importance | None) -> str:
    ranking = importance.ranking[:3] if importance and importance.n_columns > 1 else []
    names = [one.column for one in ranking if one.rise > max(_CLEAR * one.std_error, ranking[0].rise / 10)]
    return f"It relies most on {', then '.join(map(quoted, names))}." if names else ""


def ranked_columns(importance: Importance) -> list[Ranked]:
    shown = importance.ranking[:_MOST_RANKED]
    zero, *bars = error_bars([(0, 0), *((one.rise, one.std_error) for one in shown)])
    texts = iter(format_alike([value for one in shown for value in (one.rise, one.std_error)], 3))
    return [
        Ranked(column_title(one.column), next(texts), next(texts), bar, zero.centre, one.rise > _CLEAR * one.std_error)
        for one, bar in zip(shown, bars, strict=True)
    ]


def importance_sentences(importance: Importance, result: Result) -> list[str]:
    """What goes above the bars, and what goes below."""
    metric, title = ("log_loss", "log loss") if result.card.target.classes else ("rmse", "RMSE")
    rows, shown = counted(importance.n_rows, "row"), min(len(importance.ranking), _MOST_RANKED)
    where = (
        f"{rows} of the holdout" if result.trial.on_holdout else f"{rows}, by copies of the model fitted to other folds"
    )
    rest = f"These are the first {shown} of {importance.n_columns:,} columns. " * (shown < importance.n_columns)
    return [
        f"How far the {title} rises from {format_score(metric, importance.loss)} when one column is shuffled. "
        f"Measured on {where}.",
        f"{rest}Whiskers are one standard error; a pale bar may be luck. Columns that are alike share the credit.",
    ]


def effect_charts(effects: list[Effect], target: Target) -> list[Chart]:
    """The answers share one scale, so that a small effect looks small."""
    drawn = [(effect, _lines(effect, target)) for effect in effects if effect.kind != "text"]
    answers = np.concatenate([[], *(effect.answers[:, lines].ravel() for effect, lines in drawn)])
    scale = _answer_axis(answers, target)
    charts = {effect.column: _effect_chart(effect, lines, scale, target) for effect, lines in drawn}
    return [charts.get(effect.column) or _words_chart(effect, target) for effect in effects]


def _lines(effect: Effect, target: Target) -> list[int]:
    """The outputs to draw: the positive class, or those that the column moves most."""
    if target.positive is not None:
        return [target.positive]
    return sorted(np.argsort(-np.ptp(effect.answers, axis=0), kind="stable")[:_MOST_LINES].tolist())


def _answer_axis(answers: np.ndarray, target: Target) -> Axis:
    if not target.classes:
        return number_axis(answers, clipped(f"predicted {target.name}", 28))
    of = "" if target.positive is None else f" of {quoted(target.labels[target.positive])}"
    return number_axis(np.r_[0, answers], clipped(f"probability{of}", 28), percent=True)


def _effect_chart(effect: Effect, lines: list[int], scale: Axis, target: Target) -> Chart:
    series = series_of(lines, len(target.classes)) if lines[1:] else [0]
    drawn = [
        (effect.answers[:, at], style, target.labels[at] if lines[1:] else "")
        for at, style in zip(lines, series, strict=True)
    ]
    note = f"The {len(lines)} classes that it moves most. " * (1 < len(lines) < len(target.classes))
    if effect.kind != "category":
        across = date_axis(effect.values) if effect.kind == "date" else number_axis(effect.values)
        marks = [Mark("line", effect.values, *line) for line in drawn]
        if effect.n_values == len(effect.values):
            marks += [Mark("dots", effect.values, answers, style) for answers, style, _ in drawn]
        return Chart(column_title(effect.column), across, scale, marks, note)
    if len(effect.values) < effect.n_values:
        note += f"The {len(effect.values)} commonest of {effect.n_values:,} values."
    marks = [Mark("dots", answers, range(len(answers)), style, name) for answers, style, name in drawn]
    levels = named_axis([level or "(blank)" for level in effect.values])
    return Chart(column_title(effect.column), scale, levels, marks, note)


def _words_chart(effect: Effect, target: Target) -> Chart:
    words, answers = effect.values, effect.answers[:, target.positive or 0]
    if target.classes and target.positive is None:
        answers, likeliest = effect.answers.max(axis=1), effect.answers.argmax(axis=1)
        words = [f"{word} → {target.labels[code]}" for word, code in zip(words, likeliest, strict=True)]
    order = np.argsort(-answers, kind="stable")
    marks = [Mark("dots", answers[order], range(len(order)))]
    note = "The most telling words, and the mean answer for the rows that hold each."
    rows = named_axis([words[at] for at in order], letters=36)
    return Chart(column_title(effect.column), _answer_axis(answers, target), rows, marks, note, is_wide=True)


def mistakes_grid(mistakes: list[Mistake], target: Target) -> Grid:
    origin = mistakes[0].row.origin
    places = [str(one.row.origin.lines[0]) if one.row.origin.lines is not None else "?" for one in mistakes]
    rows: list[list[Cell]] = [[place, *_answers(one, target)] for place, one in zip(places, mistakes, strict=True)]
    last = "probability given to the actual" if target.classes else "actual minus predicted"
    return Grid("The worst mistakes", [origin.unit, "actual", "predicted", last], rows)


def _answers(mistake: Mistake, target: Target) -> list[str]:
    if mistake.chance is None:
        return format_alike([mistake.actual, mistake.predicted, mistake.actual - mistake.predicted])
    labels = [*target.labels, "(unknown)"]
    actual, predicted = (labels[min(int(code), len(target.labels))] for code in (mistake.actual, mistake.predicted))
    return [actual, predicted, f"{mistake.chance:z.1%}"]


def mistakes_values(insight: Insight) -> list[list[tuple[str, str]]]:
    """For each mistake, some of its cells as they were typed: ids, then the columns that matter most."""
    first = insight.mistakes[0].row
    ids = [name for name, kind in first.kinds.items() if kind == "id"]
    ranked = [first.find(one.column) for one in insight.importance.ranking] if insight.importance else []
    names = list(dict.fromkeys(ids[:2] + ranked + first.columns))[:_MOST_VALUES]
    return [[(column_title(name), _as_shown(one.row.as_typed(name)[0])) for name in names] for one in insight.mistakes]


def _as_shown(cell: str | None) -> str:
    return clipped(" ".join((cell or "(blank)").split()), _MOST_LETTERS)


def sketch_sentences(sketch: Sketch, result: Result) -> list[str]:
    if sketch.n_rows is None:
        sentences = ["This is the model itself" + f", down to {DEPTH} tests" * (sketch.tree.get_depth() > DEPTH) + "."]
    else:
        sentences = [f"This is not the model, but a summary grown on {counted(sketch.n_rows, 'training row')}."]
    # A threshold or costs give up accuracy on purpose, so the summary would look the better model.
    if sketch.score is not None and result.threshold is None and not result.card.target.costs:
        metric, verb = ("accuracy", "right on") if result.card.target.classes else ("rmse", "off by")
        own, models = (format_score(metric, score) for score in (sketch.score, result.trial.assessment.scores[metric]))
        sentences.append(f"In the holdout it is {verb} {own}, and the model {verb} {models}.")
    return sentences + ["A test on a word counts how often the text holds it."] * bool(sketch.tree.schema_.n_words)
