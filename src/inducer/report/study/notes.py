"""What the study's curves say, in sentences."""

from typing import Any, NamedTuple

import numpy as np

from inducer.description import Cell, Grid, format_cell
from inducer.selection.study import Section, StudyResult
from inducer.selection.study.curves import FIT, PREDICT, TRAINING, VALIDATION, Curve
from inducer.table.wording import counted

_SOLVED = 0.05  # Of the baseline's error.
_MOSTLY = 0.4  # Of the validation error.


class Diagnosis(NamedTuple):
    label: str
    note: str


def spelt(value: Any) -> str:
    return format_cell(value) if type(value) in (int, float, np.float64) else str(value)


def ranked(study: StudyResult) -> list[Section]:
    return sorted(study.sections, key=lambda section: _errors(section.learning, VALIDATION)[-1])


def headline(study: StudyResult) -> str:
    best, *others = ranked(study)
    score = f"{study.metric.title} {_number(best.learning.mean(VALIDATION)[-1])}"
    against = (
        f"against {_number(study.baseline)} for {'the class shares' if study.target.classes else 'the mean'} alone"
    )
    return f"{best.title}{' validates best' if others else ''}: {score}, {against}."


def rivals(study: StudyResult) -> list[str]:
    """A sentence on the learners that are within two standard errors of the best, if there are any."""
    best, *others = ranked(study)
    close = [other.title for other in others if not _is_worse(other.learning, best.learning)]
    return [f"Too close to tell apart from it: {'; '.join(close)}."] if close else []


def method_sentences(study: StudyResult) -> list[str]:
    options, rows = study.options, f"all {counted(study.n_studied, 'row')}"
    if study.n_studied < study.n_usable:
        rows = f"a random sample of {study.n_studied:,} of the {study.n_usable:,} rows (--rows takes more)"
    how = "that each test on later rows" if options.time else "that keep groups whole" if options.group else ""
    return [
        f"Studied {rows}, in {counted(study.n_folds, 'fold')} {how}".rstrip() + ".",
        "The settings were chosen on these same folds, so the best scores are a little optimistic. "
        "For an estimate from untouched rows, use inducer fit.",
    ]


def summary_grid(study: StudyResult) -> Grid:
    rows: list[list[Cell]] = []
    for section in ranked(study):
        curve = section.learning
        scores = [curve.mean(VALIDATION)[-1], curve.spread(VALIDATION)[-1], curve.mean(TRAINING)[-1]]
        times = [float(f"{section.time.mean(line)[-1] * 1000:.2g}") for line in (FIT, PREDICT)]
        rows.append([section.title, *(_like(one, scores[0]) for one in scores), *times, diagnose(section, study).label])
    header = ["learner", "validation", "± folds", "training", "fit, ms", "predict, ms", "limited by"]
    return Grid(f"{study.metric.title[0].upper()}{study.metric.title[1:]} at the best settings found", header, rows)


def settings_sentence(section: Section) -> str:
    return ", ".join(f"{name}={spelt(value)}" for name, value in section.params.items()) or "the defaults"


def diagnose(section: Section, study: StudyResult) -> Diagnosis:
    """From the learning curve's last point. Training error is bias and noise, and the gap above it is variance."""
    curve, best = section.learning, ranked(study)[0]
    train, valid = (_errors(curve, line)[-1] for line in (TRAINING, VALIDATION))
    baseline = 1 - study.baseline if curve.higher_is_better else study.baseline
    noise, least = _margin(curve.lines[VALIDATION][-1]), _errors(best.learning, VALIDATION)[-1]
    shown = (_number(curve.mean(line)[-1]) for line in (TRAINING, VALIDATION))
    facts = "The {} is {} on training rows and {} on new ones.".format(curve.measure, *shown)
    if valid > baseline - noise:
        label, why = "no signal", "That is not clearly better than the baseline, which ignores every column."
    elif valid <= _SOLVED * baseline:
        label, why = "little", "Little error is left, so bias and variance are both low."
    elif train > least + noise / 2 and _is_worse(curve, best.learning):
        label, why = "bias", f"High bias: even on its own rows it does worse than “{best.title}” does on new ones."
    elif valid - train > max(noise, _MOSTLY * valid):
        share = min((valid - train) / valid, 1)
        label, why = "variance", f"High variance: the gap between them is {share:.0%} of the error on new rows."
    else:
        label = "bias or noise"
        why = "Most of the error is there in training too, so it is bias, or noise that no learner can remove."
    return Diagnosis(label, f"{facts} {why}")


def caption(curve: Curve) -> str:
    if curve.kind == "time":
        return _time_caption(curve)
    if curve.kind == "learning":
        return _trend(curve)
    best, errors = curve.best, _errors(curve, VALIDATION)
    behind = [
        _is_positive(_signed(curve, curve.lines[VALIDATION][end] - curve.lines[VALIDATION][best])) for end in (0, -1)
    ]
    if curve.kind == "loss":
        least = f"Validation loss is least at {spelt(curve.x[best])}"
        return least + (", and then rises." if behind[1] else ", the last." if best == len(errors) - 1 else ".")
    sentence = f"Best at {spelt(curve.x[best])}."
    if isinstance(curve.x[0], str | bool):
        return sentence
    fits_closer = _errors(curve, TRAINING)[-1] <= _errors(curve, TRAINING)[best]
    faults = [f"underfits at {spelt(curve.x[0])}"] * behind[0]
    faults += [f"{'overfits' if fits_closer else 'does worse'} at {spelt(curve.x[-1])}"] * behind[1]
    if not faults:
        return f"{sentence} The ends of the range are about as good."
    edge = " The best is at the end of the range." * (best == len(errors) - 1)
    return f"{sentence} It {' and '.join(faults)}.{edge}"


def _time_caption(curve: Curve) -> str:
    tested = counted(curve.n_tested, "row")
    fit, predict = (curve.mean(line)[-1] * 1000 for line in (FIT, PREDICT))
    return (
        f"On one core, {curve.x[-1]:,} rows take {_two(fit)} ms to learn, and {tested} {_two(predict)} ms to predict."
    )


def _trend(curve: Curve) -> str:
    """The last doubling of the rows or, if the folds disagree about that, the last two."""
    scores = curve.lines[VALIDATION]
    for back in range(2, min(len(scores), 3) + 1):
        if _is_positive(gains := _signed(curve, scores[-back] - scores[-1])):
            step = f"Going from {curve.x[-back]:,} to {curve.x[-1]:,} rows gained {_two(np.nanmean(gains))}"
            return f"{step}, so more rows {'should' if back == 2 else 'may'} help."
    return "The last rows made no clear gain."


def _errors(curve: Curve, line: str) -> np.ndarray:
    """The distance from a perfect score."""
    return np.nan_to_num(1 - curve.mean(line) if curve.higher_is_better else curve.mean(line), nan=np.inf)


def _signed(curve: Curve, differences: np.ndarray) -> np.ndarray:
    """Differences of scores as differences of errors."""
    return -differences if curve.higher_is_better else differences


def _is_worse(curve: Curve, other: Curve) -> bool:
    return _is_positive(_signed(curve, curve.lines[VALIDATION][-1] - other.lines[VALIDATION][-1]))


def _is_positive(by_fold: np.ndarray) -> bool:
    known = by_fold[np.isfinite(by_fold)]
    return bool(len(known) and known.mean() > _margin(known) + 1e-12)


def _margin(by_fold: np.ndarray) -> float:
    """Two standard errors of the mean."""
    known = by_fold[np.isfinite(by_fold)]
    return float(2 * known.std() / np.sqrt(len(known) - 1)) if len(known) > 1 else 0.0


def _number(value: float) -> str:
    return f"{value:.3f}" if 0.1 <= abs(value) <= 1 else format_cell(float(value))


def _like(value: float, other: float) -> str:
    """With as many decimals as give `other` three or four figures."""
    magnitude = int(np.log10(abs(other))) if 0 < abs(other) < np.inf else 0
    return f"{value:,.{max(3 - magnitude, 0)}f}" if -4 < magnitude < 12 else format_cell(float(value))


def _two(value: float) -> str:
    return format_cell(float(f"{value:.2g}"))
