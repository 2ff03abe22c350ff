"""Bounds, prediction intervals and the outlook for more rows, in words and small tables."""

from inducer.description import Cell, Grid, format_cell
from inducer.guarantees.certificate import Certificate, ClassBound
from inducer.guarantees.conformal import COVERAGE, Calibration
from inducer.guarantees.training import rounded_up
from inducer.selection.outlook import CurvePoint, Outlook
from inducer.table.wording import counted, quoted
from inducer.theory.bounds import LIKE_NEW_ROWS

_MOST_CLASSES = 10
_ANSWERS = {
    "yes": "More rows would probably help",
    "no": "More rows would hardly help this learner",
    "unclear": "It is unclear whether more rows would help",
}


def certificate_sentences(certificate: Certificate) -> list[str]:
    caveat = f" It is approximate, because {certificate.caveat}." if certificate.caveat else ""
    return [
        f"With {certificate.confidence:.0%} confidence, its error on new rows like these is at most "
        f"{rounded_up(certificate.error_at_most)}. {certificate.assumes}{caveat}",
        _weakest_promise(certificate.per_class),
    ]


def _weakest_promise(bounds: list[ClassBound]) -> str:
    worst = max(bounds, key=lambda one: (one.error_at_most, one.n))
    label, others = quoted(worst.label), sum(one.errors == one.n for one in bounds) - 1
    if worst.errors < worst.n:
        most = rounded_up(worst.error_at_most)
        return f"The weakest promise is for the class {label}: it misses at most {most} of them."
    why = "it missed every test row of it" if worst.n else "no test row had it"
    return f"Nothing is promised for the class {label}, as {why}" + f", nor for {others:,} more" * bool(others) + "."


def class_bounds_grid(certificate: Certificate) -> Grid:
    """Of many classes, the commonest: the weakest bounds are those of classes with hardly a row."""
    shown, which = certificate.per_class, "each class"
    if len(shown) > _MOST_CLASSES:
        shown = sorted(shown, key=lambda one: -one.n)[:_MOST_CLASSES]
        which = f"the {_MOST_CLASSES} commonest of {len(certificate.per_class):,} classes"
    rows: list[list[Cell]] = [[one.label, one.n, one.errors, rounded_up(one.error_at_most)] for one in shown]
    title = f"Error bound for {which}, each with {certificate.confidence:.0%} confidence"
    return Grid(title, ["true class", "rows", "missed", "error at most"], rows)


def interval_sentences(calibration: Calibration) -> list[str]:
    if calibration.classes:
        return []
    margin = format_cell(calibration.threshold())
    if calibration.caveat is not None:
        return [
            f"Predictions come with a {COVERAGE:.0%} interval of ±{margin}, approximate because {calibration.caveat}."
        ]
    return [
        f"Predictions come with an interval of ±{margin}, which covers {COVERAGE:.0%} of new rows like these. "
        f"It assumes that the holdout was {LIKE_NEW_ROWS}."
    ]


def outlook_sentences(outlook: Outlook) -> list[str]:
    now, doubled = outlook.forecast[:2]
    doubt = f", or more, because {outlook.caveat}" if outlook.caveat else ""
    if outlook.measure == "error":
        measure, goal = "error", f"To bound the error within {outlook.precision * 100:.3g} points"
    else:
        measure, goal = "RMSE", f"To know the RMSE within {outlook.precision * 100:.3g}%"
    return [
        f"{_ANSWERS[outlook.helps]}: with twice as many, the {measure} would go from about "
        f"{_figure(outlook, now.error)} to {_figure(outlook, doubled.error)} ({_range(outlook, doubled)}).",
        f"{goal}, a holdout needs about {counted(outlook.holdout_rows, 'row')}{doubt}.",
    ]


def outlook_grid(outlook: Outlook) -> Grid:
    rows: list[list[Cell]] = [
        [source, point.rows, _figure(outlook, point.error), _range(outlook, point)]
        for source, points in [("measured", outlook.measured), ("forecast", outlook.forecast)]
        for point in points
    ]
    header = [
        "",
        "training rows",
        "error" if outlook.measure == "error" else "RMSE",
        f"approx. {outlook.range:.0%} range",
    ]
    return Grid("Would more rows help?", header, rows)


def _figure(outlook: Outlook, value: float) -> str:
    return f"{value:.1%}" if outlook.measure == "error" else format_cell(value)


def _range(outlook: Outlook, point: CurvePoint) -> str:
    return f"{_figure(outlook, point.low)} to {_figure(outlook, point.high)}"
