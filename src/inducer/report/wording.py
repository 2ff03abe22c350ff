"""Results as plain sentences and small tables, for the terminal and the page alike."""

import math
from collections.abc import Sequence
from textwrap import shorten
from typing import Any

from inducer.description import Cell, Grid, format_cell
from inducer.report import guarantees
from inducer.selection.assessment import CONFIDENCE, Assessment, Confusion
from inducer.selection.goal import RARE_SHARE
from inducer.selection.metrics import METRICS, RATES
from inducer.selection.ranking import ENSEMBLE, Entry
from inducer.selection.result import Comparison, Result
from inducer.table.wording import counted, quoted

_SHARES = {"balanced_accuracy", *RATES}
_AMOUNTS = {"rmse", "mse", "mae", "cost"}
_COLUMNS = 80
_ABOUT_POSITIVE = {"precision", "recall", "f1", "average_precision"}


def format_score(metric: str, value: float) -> str:
    if metric in _SHARES:
        # Only a perfect score may read as one.
        return f"{min(value, 0.999) if value < 1 else value:.1%}"
    return format_cell(value) if metric in _AMOUNTS else f"{value:z.3f}"


def format_alike(values: Sequence[float], digits: int = 4) -> list[str]:
    """All with the decimals that give the largest so many digits."""
    largest = max(map(abs, values))
    if not 1e-6 < largest < 1e15:
        return [f"{value:.{digits}g}" for value in values]
    decimals = max(digits - 1 - math.floor(math.log10(largest)), 0)
    return [f"{value:z,.{decimals}f}" for value in values]


def format_params(params: dict[str, Any]) -> str:
    return ", ".join(f"{name}={value}" for name, value in params.items()) or "defaults"


def column_title(name: str) -> str:
    """A file without a header has numbers for names, which alone would puzzle."""
    return f"column {name}" if name.isdigit() else name


def task_sentence(result: Result) -> str:
    return f"The task is {result.card.target.task}, because {result.task_reason}."


def rows_sentence(result: Result) -> str:
    rows = result.rows
    parts = [f"{rows.train:,} to learn from"]
    if rows.dropped:
        parts.append(f"{rows.dropped:,} left out")
    if rows.train + rows.dropped < rows.read:
        parts.append(f"{rows.holdout:,} held out for one test")
    elif rows.holdout:
        parts.append(f"and {rows.holdout:,} more in the test file")
    return f"Read {counted(rows.read, 'row')}: {', '.join(parts)}."


def verdict(result: Result) -> list[str]:
    """How good the model is, against what, and how far that can be trusted. The first sentence is the headline."""
    trial = result.trial
    subject = "The ensemble" if result.chosen.learner == ENSEMBLE else f"The {result.chosen.learner} model"
    if trial.on_holdout:
        rows = counted(result.rows.scored, "row" if result.rows.scored == result.rows.holdout else "distinct row")
        sentences = performance(trial.assessment, subject, f"{rows} it never saw")
    else:
        sentences = performance(trial.assessment, subject, f"{counted(result.rows.scored, 'row')} in cross-validation")
        unbounded = "" if result.training_bound else ", with no bound"
        sentences.append(
            f"This is an estimate{unbounded}: there is no holdout, as {trial.why_no_holdout}. "
            "Each fold is scored by the model that the other folds would have picked."
        )
    sentences += _threshold(result) + _guarantee(result) + guarantees.interval_sentences(result.calibration)
    return sentences + (guarantees.outlook_sentences(result.outlook) if result.outlook else [])


def guarantee_grids(result: Result) -> list[Grid]:
    grids = [guarantees.class_bounds_grid(result.trial.certificate)] if result.trial.certificate else []
    return grids + ([guarantees.outlook_grid(result.outlook)] if result.outlook else [])


def performance(assessment: Assessment, subject: str, rows: str) -> list[str]:
    """Accuracy says little about a rare class, so then the rows that are caught come first."""
    score, against = _score_and_baseline(assessment)
    catch = _catch(assessment)
    if catch and _is_about_rare_class(assessment):
        return [f"{subject} {catch}.", f"It {score} {rows}.", f"{against}.", *_cost(assessment)]
    against += "" if _beats_baseline(assessment) else ", so by this measure the model is no better"
    return [f"{subject} {score} {rows}.", f"{against}.", *_cost(assessment), *[f"It {catch}."] * bool(catch)]


def _score_and_baseline(assessment: Assessment) -> tuple[str, str]:
    target = assessment.outcome.target
    metric = "accuracy" if target.classes else "rmse"
    mine, plain = (format_score(metric, scores[metric]) for scores in (assessment.scores, assessment.baseline))
    if not target.classes:
        return f"is off by {mine} (RMSE) on", f"Always giving the mean is off by {plain}"
    which = "cheapest answer" if target.costs else "commonest class"
    return f"is right on {mine} of", f"Always giving the {which} gets {plain}"


def _beats_baseline(assessment: Assessment) -> bool:
    if assessment.outcome.target.classes:
        return assessment.scores["accuracy"] > assessment.baseline["accuracy"]
    return assessment.scores["rmse"] < assessment.baseline["rmse"]


def _is_about_rare_class(assessment: Assessment) -> bool:
    outcome = assessment.outcome
    return bool(0 < (outcome.y == outcome.target.positive).mean() < RARE_SHARE)


def _cost(assessment: Assessment) -> list[str]:
    if "cost" not in assessment.scores:
        return []
    mine, plain = (format_score("cost", scores["cost"]) for scores in (assessment.scores, assessment.baseline))
    return [f"Its mistakes cost {mine} a row, against {plain} for that answer."]


def _catch(assessment: Assessment) -> str:
    target = assessment.outcome.target
    if assessment.confusion is None or target.positive is None:
        return ""
    counts, positive = assessment.confusion.counts, target.positive
    caught, cases = counts[positive][positive], sum(counts[positive])
    alarms = counted(sum(row[positive] for row in counts) - caught, "false alarm")
    label = quoted(target.labels[positive])
    return f"catches {caught:,} of {counted(cases, 'row')} where '{target.name}' is {label}, with {alarms}"


def _threshold(result: Result) -> list[str]:
    target = result.card.target
    if result.threshold is None or target.positive is None:
        return []
    return [f"It says {quoted(target.labels[target.positive])} above a probability of {result.threshold:.3g}, not 0.5."]


def _guarantee(result: Result) -> list[str]:
    trial = result.trial
    if trial.certificate is not None:
        return guarantees.certificate_sentences(trial.certificate)
    sentences = []
    if "rmse" in trial.intervals:
        ends = _span("rmse", trial.intervals["rmse"])
        sentences.append(f"An approximate {CONFIDENCE:.0%} interval for its RMSE is {ends}.")
    if result.refitted:
        unbounded = "" if result.training_bound else " and has no error bound"
        sentences.append(f"The saved model was then retrained on all rows, so it is untested{unbounded}.")
    elif trial.on_holdout and result.card.target.classes:
        sentences.append(f"There is no error bound, because {trial.why_no_certificate}.")
    return sentences + ([str(result.training_bound)] if result.training_bound else [])


def leaders(comparison: Comparison) -> list[Entry]:
    """The best setting of each learner, and the chosen one."""
    best = {entry.learner: entry for entry in reversed(comparison.leaderboard)}
    return [entry for entry in comparison.leaderboard if entry in (best[entry.learner], comparison.chosen)]


def settings_of(entry: Entry) -> str:
    if entry.learner == ENSEMBLE and len(entry.params) == 1:
        return f"of {next(iter(entry.params))} alone, calibrated"
    if entry.learner == ENSEMBLE:
        return ", ".join(f"{learner} {share:.0%}" for learner, share in entry.params.items())
    return format_params(entry.params)


def figures_of(entry: Entry, metric: str) -> list[str]:
    """The score, its standard error and the seconds."""
    pair = [entry.score, entry.std_error]
    scores = format_alike(pair) if metric in _AMOUNTS else [format_score(metric, value) for value in pair]
    return [*scores, f"{entry.seconds:.{2 if entry.seconds < 10 else 0}f}"]


def leaderboard_grid(result: Result) -> Grid:
    """The leaders, in 80 columns."""
    comparison, name, shown = result.comparison, result.comparison.metric.name, leaders(result.comparison)
    header = ["  learner", "score", "± s.e.", "seconds"]
    rows: list[list[Any]] = [
        [f"{'*' if entry == result.chosen else ' '} {entry.learner}", *figures_of(entry, name)] for entry in shown
    ]
    rows.append(["  baseline", format_score(name, comparison.baseline), "", ""])
    room = _COLUMNS - 1 - sum(2 + max(map(len, column)) for column in zip(header, *rows, strict=True))
    for row, settings in zip(rows, [*map(settings_of, shown), ""], strict=True):
        row.append(shorten(settings, max(room, 10), placeholder=" ...", break_on_hyphens=False))
    return Grid(leaderboard_caption(result), [*header, "settings"], rows)


def leaderboard_key(result: Result) -> str:
    hidden = len(result.comparison.leaderboard) - len(leaders(result.comparison))
    return "* is the one chosen." + f" The report also ranks {counted(hidden, 'weaker setting')}." * bool(hidden)


def leaderboard_caption(result: Result) -> str:
    metric, folds = result.comparison.metric, counted(result.comparison.folds, "fold")
    return f"Cross-validated {metric.title} over {folds}, {'higher' if metric.higher_is_better else 'lower'} is better"


def search_sentences(result: Result) -> list[str]:
    """What the leaderboard does not show."""
    comparison, reasons = result.comparison, dict[str, list[str]]()
    sentences = [f"{one.learner} ({format_params(one.params)}) failed: {one.reason}" for one in comparison.failed]
    ranked = {entry.learner for entry in comparison.leaderboard}
    for one in comparison.skipped:
        if one.learner not in ranked:
            gist = "too slow at this size, unless named by --learner" if one.reason.startswith("too slow") else None
            reasons.setdefault(gist or one.reason.partition(", with a loss")[0], []).append(one.learner)
    sentences += [f"Not ranked ({reason}): {', '.join(dict.fromkeys(names))}." for reason, names in reasons.items()]
    if comparison.stopped_by:
        sentences.append(f"The search was cut short by {comparison.stopped_by}. More time may find a better model.")
    if (simplest := comparison.simplest) != comparison.chosen:
        name, behind = comparison.metric.name, abs(simplest.score - comparison.leaderboard[0].score)
        near = behind <= comparison.leaderboard[0].std_error
        what = "The simplest model within one standard error of the best" if near else "The best single model"
        sentences.append(
            f"{what} is {simplest.learner}, at {format_score(name, simplest.score)}. --prefer simple picks it."
        )
    return sentences + _held_rows(result)


def _held_rows(result: Result) -> list[str]:
    if holders := " and ".join(result.holding_rows):
        advice = " To avoid that, name other learners with --learner." * (not result.options.learners)
        return [f"The model file holds training rows, because of {holders}.{advice}"]
    best = result.comparison.leaderboard[0]
    if best == result.chosen or result.options.prefer != "accurate":
        return []
    return [
        f"{best.learner} was passed over: it brings no clear gain, and its model file would hold training rows. "
        f"--learner {best.learner} takes it."
    ]


def trial_grid(result: Result) -> Grid:
    trial = result.trial
    grid = scores_grid(trial.assessment, "Holdout scores" if trial.on_holdout else "Cross-validated estimate")
    if not trial.intervals:
        return grid
    spans = [_span(name, trial.intervals.get(name, [])) for name in _shown(trial.assessment)]
    rows = [[*row, span] for row, span in zip(grid.rows, spans, strict=True)]
    return Grid(grid.title, [*grid.header, f"approx. {CONFIDENCE:.0%} interval"], rows)


def scores_grid(assessment: Assessment, title: str) -> Grid:
    target = assessment.outcome.target
    suffix = "" if target.positive is None else f" for {quoted(target.labels[target.positive])}"
    rows: list[list[Cell]] = [
        [
            METRICS[name].title + (suffix if name in _ABOUT_POSITIVE else ""),
            format_score(name, assessment.scores[name]),
            format_score(name, assessment.baseline[name]) if name in assessment.baseline else "",
        ]
        for name in _shown(assessment)
    ]
    return Grid(title, ["measure", "model", "baseline"], rows)


def confusion_grid(confusion: Confusion, most_classes: int) -> Grid:
    """The matrix or, if it has too many classes to read, its largest mistakes."""
    labelled = list(zip(confusion.labels, confusion.counts, strict=True))
    if len(labelled) <= most_classes:
        rows: list[list[Cell]] = [[label, *counts] for label, counts in labelled]
        return Grid("Confusion matrix", ["true \\ predicted", *confusion.labels], rows)
    mistakes = [
        (true, predicted, n)
        for true, counts in labelled
        for predicted, n in zip(confusion.labels, counts, strict=True)
        if n and true != predicted
    ]
    largest = sorted(mistakes, key=lambda mistake: -mistake[2])[:10]
    return Grid("Commonest confusions", ["true", "predicted", "rows"], [list(mistake) for mistake in largest])


def _shown(assessment: Assessment) -> list[str]:
    return [name for name in assessment.scores if name not in ("mse", "tpr", "fpr", "fnr")]  # They repeat others.


def _span(metric: str, ends: list[float]) -> str:
    return " to ".join(format_score(metric, end) for end in ends)
