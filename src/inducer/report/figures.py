"""Charts of how good the answers are, and the bars and shades that the page draws in CSS."""

from collections.abc import Sequence
from dataclasses import astuple
from typing import NamedTuple

import numpy as np
from sklearn.metrics import precision_recall_curve, roc_curve

from inducer.guarantees.conformal import COVERAGE
from inducer.report.charts import Axis, Chart, Mark, number_axis, share_axis
from inducer.selection.assessment import Confusion
from inducer.selection.metrics import Outcome
from inducer.selection.outlook import Outlook
from inducer.selection.result import Comparison
from inducer.table.wording import quoted

_MOST_POINTS, _CURVE_POINTS, _MOST_CURVES = 800, 200, 5
_MOST_BINS, _FEWEST_IN_BIN, _FEWEST_IN_TENTH = 10, 25, 10
_DIAGONAL = Mark("guide", [0, 1], [0, 1])


class Bar(NamedTuple):
    """A value and one standard error either side, in percent of the axis."""

    low: float
    centre: float
    high: float


def error_bars(spans: Sequence[tuple[float, float]]) -> list[Bar]:
    """For values and their standard errors, on one axis. In CSS they reflow on a phone."""
    ends = np.array([(value - error, value, value + error) for value, error in spans])
    return [Bar(*row) for row in np.round(100 * (ends - ends.min()) / (np.ptp(ends) or 1), 1).tolist()]


def leaderboard_bars(comparison: Comparison) -> list[Bar | None]:
    """For each entry and the baseline, unless that is so far off that it would squeeze the others together."""
    spans = [(entry.score, entry.std_error) for entry in comparison.leaderboard]
    ends = [score + side * error for score, error in spans for side in (-1, 1)]
    if np.ptp([*ends, comparison.baseline]) > 2 * np.ptp(ends) > 0 and len(spans) > 1:
        return [*error_bars(spans), None]
    return [*error_bars([*spans, (comparison.baseline, 0)])]


def row_shares(confusion: Confusion) -> list[list[float]]:
    """Each cell's share of its true class, to shade it by."""
    counts = np.array(confusion.counts)
    return np.round(counts / np.maximum(counts.sum(axis=1, keepdims=True), 1), 2).tolist()


def series_of(classes: Sequence[int], n_classes: int) -> list[int]:
    """Few classes keep their colours from chart to chart."""
    return list(classes) if n_classes <= _MOST_CURVES else list(range(len(classes)))


def class_charts(outcome: Outcome) -> list[Chart]:
    """ROC, precision against recall, and calibration. Without rows both in and out of a class, only the last."""
    classes, labels = _charted_classes(outcome), outcome.target.labels
    if not classes:
        return [_calibration(outcome)]
    roc, precision, lone = [_DIAGONAL], list[Mark](), outcome.target.positive is not None
    for code, series in zip(classes, [0] if lone else series_of(classes, len(labels)), strict=True):
        curves = _curves(outcome, code, series, "" if lone else labels[code])
        roc, precision = roc + curves[0], precision + curves[1]
    which = f"For {quoted(labels[classes[0]])}." if lone else "Each class against the rest."
    if not lone and len(labels) > _MOST_CURVES:
        which = f"The {len(classes)} classes missed most, each against the rest."
    if lone:
        precision.insert(0, Mark("guide", [0, 1], [np.average(outcome.y == classes[0], weights=outcome.weights)] * 2))
    about_roc = f"{which} Nearer the top left is better. A dot marks the model's own answers."
    about_precision = "Nearer the top right is better." + " The dashes are guessing." * lone
    recall = share_axis("caught (recall)")
    return [
        Chart("ROC curve", share_axis("false alarms (false positive rate)"), recall, roc, about_roc),
        Chart("Precision and recall", recall, share_axis("right when said (precision)"), precision, about_precision),
        _calibration(outcome),
    ]


def _charted_classes(outcome: Outcome) -> list[int]:
    target, y = outcome.target, outcome.y
    codes = range(len(target.classes)) if target.positive is None else [target.positive]
    present = [code for code in codes if 0 < np.count_nonzero(y == code) < len(y)]
    by_misses = sorted(present, key=lambda code: -np.count_nonzero(outcome.predicted[y == code] != code))
    return sorted(by_misses[:_MOST_CURVES])


def _curves(outcome: Outcome, code: int, series: int, name: str) -> tuple[list[Mark], list[Mark]]:
    real, flagged, weights = outcome.y == code, outcome.predicted == code, outcome.weights
    alarms, caught, _ = roc_curve(real, outcome.probabilities[:, code], sample_weight=weights)
    precision, recall, _ = precision_recall_curve(real, outcome.probabilities[:, code], sample_weight=weights)
    hits, misfires = weights[real & flagged].sum(), weights[~real & flagged].sum()
    own_recall, own_precision = hits / weights[real].sum(), hits / (hits + misfires) if flagged.any() else np.nan
    # Precision holds until the next threshold: a straight line between two would promise too much.
    steps = np.repeat(recall, 2)[1:-1], np.repeat(precision[:-1], 2)
    return (
        [_line(alarms, caught, series, name), Mark("dots", [misfires / weights[~real].sum()], [own_recall], series)],
        [_line(*steps, series, name), Mark("dots", [own_recall], [own_precision], series)],
    )


def _line(x: np.ndarray, y: np.ndarray, series: int, name: str) -> Mark:
    """Without the points that are too near the one before to be seen."""
    cells = np.round(np.array([x, y]) * _CURVE_POINTS)
    kept = np.r_[True, np.diff(cells).any(axis=0)]
    return Mark("line", x[kept], y[kept], series, name)


def _calibration(outcome: Outcome) -> Chart:
    positive = outcome.target.positive
    about = outcome.probabilities.argmax(axis=1) if positive is None else np.full(len(outcome.y), positive)
    said, true = outcome.probabilities[np.arange(len(about)), about], outcome.y == about
    marks = [_DIAGONAL, *_share_marks(*_shares_by_bin(_tenths(said), said, true, outcome.weights))]
    what = "its likeliest class" if positive is None else quoted(outcome.target.labels[positive])
    note = f"For {what}. On the dashes, a probability means what it says. Whiskers are 95% intervals."
    return Chart("Calibration", share_axis("probability given"), share_axis("how often it was so"), marks, note)


def _tenths(chances: np.ndarray) -> np.ndarray:
    """Each one's bin. A tenth with few rows joins the next, or it would draw only noise."""
    tenths = np.minimum(chances * _MOST_BINS, _MOST_BINS - 1).astype(int)
    bins, held = [0], 0
    for count in np.bincount(tenths, minlength=_MOST_BINS).tolist():
        is_full = (held := held + count) >= _FEWEST_IN_TENTH
        bins.append(bins[-1] + is_full)
        held *= not is_full
    return np.array(bins)[tenths]


def _share_marks(x: np.ndarray, share: np.ndarray, low: np.ndarray, high: np.ndarray) -> list[Mark]:
    return [Mark("whiskers", np.repeat(x, 2), np.c_[low, high].ravel()), Mark("dots", x, share)]


def _shares_by_bin(bins: np.ndarray, x: np.ndarray, true: np.ndarray, weights: np.ndarray) -> list[np.ndarray]:
    """For each bin that has rows: the mean of x, the share that is true, and Wilson's 95% interval for that."""
    which = np.unique(bins, return_inverse=True)[1]
    total = np.bincount(which, weights)
    mean, share = (np.bincount(which, weights * values) / total for values in (x, true))
    doubt = 1.96**2 * np.bincount(which, (weights / total[which]) ** 2)
    centre, reach = share + doubt / 2, np.sqrt(np.maximum(doubt * share * (1 - share), 0) + doubt**2 / 4)
    return [mean, share, (centre - reach) / (1 + doubt), (centre + reach) / (1 + doubt)]


def _band(x: np.ndarray, low: np.ndarray, high: np.ndarray) -> Mark:
    return Mark("area", np.r_[x, x[::-1]], np.r_[low, high[::-1]])


def regression_charts(outcome: Outcome, margin: float) -> list[Chart]:
    """`margin` is half the width of the prediction interval, which is infinite if there are too few rows."""
    shown = outcome.take(np.random.default_rng(0).permutation(len(outcome.y))[:_MOST_POINTS])
    x, errors = shown.predicted, shown.y - shown.predicted
    ends = np.array([x.min(), x.max()])
    reach, across = np.full(2, margin if np.isfinite(margin) else 0), number_axis(x, "predicted")
    fit = [_band(ends, ends - reach, ends + reach), Mark("guide", ends, ends), Mark("cloud", x, shown.y)]
    residuals = [_band(ends, -reach, reach), Mark("guide", ends, [0, 0]), Mark("cloud", x, errors)]
    rows = "Each dot is a row" + f", of {len(x)} drawn at random" * (len(x) < len(outcome.y))
    about_fit = f"{rows}." + f" The band is the {COVERAGE:.0%} prediction interval." * bool(reach[0])
    about_residuals = "A bend is a pattern that the model missed. A fan means that errors grow with the answer."
    actual = number_axis(np.r_[shown.y, fit[0].y], "actual")
    missed = number_axis(np.r_[errors, reach, -reach], "actual minus predicted")
    charts = [
        Chart("Actual against predicted", across, actual, fit, about_fit),
        Chart("Residuals", across, missed, residuals, about_residuals),
    ]
    return charts + ([_coverage(outcome, margin)] if reach[0] and len(x) >= 2 * _FEWEST_IN_BIN else [])


def _coverage(outcome: Outcome, margin: float) -> Chart:
    x, n_bins = outcome.predicted, min(len(outcome.y) // _FEWEST_IN_BIN, _MOST_BINS)
    bins = np.quantile(x, np.arange(1, n_bins) / n_bins).searchsorted(x)
    x, *shares = _shares_by_bin(bins, x, np.abs(outcome.y - x) <= margin, outcome.weights)
    marks = [Mark("guide", x[[0, -1]], [COVERAGE] * 2), *_share_marks(x, *shares)]
    note = f"It has one width for all rows, so it covers {COVERAGE:.0%} only on average. Whiskers are 95% intervals."
    return Chart(
        "Where the interval holds", number_axis(x, "predicted"), share_axis("rows inside the interval"), marks, note
    )


def outlook_chart(outlook: Outlook) -> Chart:
    """The learning curve as measured and as forecast, each inside its range."""
    marks = []
    for series, (name, points) in enumerate([("measured", outlook.measured), ("forecast", outlook.forecast)]):
        rows, error, low, high = np.transpose([astuple(point) for point in points])
        marks += [_band(np.log(rows), low, high), Mark("line", np.log(rows), error, series, name)]
    sizes = [point.rows for point in (outlook.measured[0], outlook.forecast[0], outlook.forecast[-1])]
    ticks = [(float(np.log(size)), f"{size:,}") for size in sizes]
    across = Axis(ticks[0][0] - 0.1, ticks[-1][0] + 0.3, ticks, "training rows (log scale)")
    is_error = outlook.measure == "error"
    up = number_axis(np.concatenate([mark.y for mark in marks]), "error" if is_error else "RMSE", is_error)
    return Chart("Learning curve", across, up, marks)
