"""Drawing curves on matplotlib axes, for the study's page and for `inducer.plot`."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from numbers import Real
from typing import Any

import numpy as np
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from inducer.report.study.notes import spelt
from inducer.report.style import BLUE, GREY, PALETTE, VERMILION, keep_literal
from inducer.selection.study.curves import PREDICT, VALIDATION, Curve
from inducer.table.wording import counted

MARKERS = "os^Dv<>PX"
_TITLES = {"learning": "learning curve", "validation": "validation curve", "loss": "loss by iteration", "time": "time"}
_MOST_MARKED = 24


def draw_curve(axes: Any, curve: Curve, subject: str) -> Any:
    """Each line is the mean of the folds, in a band of one standard deviation."""
    places = _set_x(axes, curve)
    for line in curve.lines:
        first = len(curve.lines) > 1 and line == next(iter(curve.lines))
        name = f"{line} {counted(curve.n_tested, 'row')}" if line == PREDICT else line
        _draw_line(axes, places, curve, line, name, *((VERMILION, "s", "--") if first else (BLUE, "o", "-")))
    if curve.kind in ("validation", "loss") and VALIDATION in curve.lines:
        axes.axvline(
            places[curve.best], color=GREY, linewidth=1, linestyle=":", label=f"best: {spelt(curve.x[curve.best])}"
        )
    return _finish(axes, curve, f"{subject}: {_TITLES[curve.kind]}")


def draw_together(axes: Any, curves: Mapping[str, Curve], line: str, title: str) -> Any:
    """The same line of several learners' curves. Bands would hide one another."""
    for (name, curve), colour, marker in zip(curves.items(), cycle(PALETTE), cycle(MARKERS)):
        axes.plot(_set_x(axes, curve), curve.mean(line), color=colour, marker=marker, markersize=4, label=name)
    return _finish(axes, curve, title, loc="upper left", bbox_to_anchor=(1, 1))


def label(axes: Any, title: str, x: str, y: str, **legend: Any) -> Any:
    axes.set(xlabel=x, ylabel=y)
    axes.set_title(title, loc="left", y=1, fontsize="medium", fontweight="bold")  # A given y spares a layout.
    if axes.get_legend_handles_labels()[0] or legend.get("handles"):
        axes.legend(**{"fontsize": "small", "framealpha": 0.8, "edgecolor": "none"} | legend)
    keep_literal(axes)
    return axes


def _draw_line(axes: Any, places: np.ndarray, curve: Curve, line: str, name: str, *style: str) -> None:
    (colour, marker, dashes), mean, spread = style, curve.mean(line), curve.spread(line)
    if _is_categorical(curve.x):
        axes.errorbar(places, mean, spread, fmt=marker, color=colour, capsize=4, label=name)
        return
    order = np.argsort(places)
    known = np.ma.masked_invalid(curve.lines[line])  # A band must not reach scores that cannot be, such as below 0.
    low, high = (np.clip(mean + side * spread, known.min(), known.max()) for side in (-1, 1))
    axes.fill_between(places[order], low[order], high[order], color=colour, alpha=0.15, linewidth=0)
    marker = marker if len(places) <= _MOST_MARKED else ""
    axes.plot(places[order], mean[order], color=colour, marker=marker, markersize=4, linestyle=dashes, label=name)


def _is_categorical(values: Sequence[Any]) -> bool:
    return not all(
        isinstance(value, Real) and not isinstance(value, bool) and np.isfinite(float(value)) for value in values
    )


def _set_x(axes: Any, curve: Curve) -> np.ndarray:
    """Choose the scale that spaces the points most evenly, and return their places."""
    if _is_categorical(curve.x):
        axes.set_xticks(range(len(curve.x)), list(map(spelt, curve.x)))
        axes.set_xlim(-0.5, len(curve.x) - 0.5)
        return np.arange(len(curve.x))
    places = np.array(curve.x, float)
    positive = np.unique(places[places > 0])
    if len(positive) > 2 and places.min() >= 0 and np.median(positive) < 0.3 * positive[-1] >= 4 * positive[0]:
        if places.min() > 0:
            axes.set_xscale("log")
            _plain_log(axes.xaxis, positive[-1] / positive[0], 9 if 0.01 <= positive[0] < positive[-1] < 1000 else 6)
        else:
            axes.set_xscale("symlog", linthresh=10 ** np.floor(np.log10(positive[0])), linscale=0.5)
            axes.xaxis.set_major_formatter(FuncFormatter(_tick))
    else:
        axes.xaxis.set_major_locator(MaxNLocator(7, steps=[1, 2, 5, 10], integer=bool((places % 1 == 0).all())))
        axes.xaxis.set_major_formatter(FuncFormatter(_tick))
    return places


def _plain_log(axis: Any, span: float, most_ticks: int) -> None:
    per_decade = most_ticks / np.log10(span)
    axis.set_major_locator(LogLocator(subs=(1, 2, 5) if per_decade >= 3 else (1, 3) if per_decade >= 2.5 else (1,)))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(FuncFormatter(_tick))


def _tick(value: float, _: int) -> str:
    """Short enough for a label at each power of ten."""
    for size, unit in [(1e3, "k"), (1e6, "M"), (1e9, "bn")]:
        if size <= abs(value) < 1e3 * size:
            return f"{value / size:g}{unit}"
    return f"{value:g}"


def _finish(axes: Any, curve: Curve, title: str, **legend: Any) -> Any:
    means = np.array([curve.mean(line) for line in curve.lines])
    lowest, highest = np.nanmin(means[-1]), np.nanmax(means)
    if curve.kind == "time" or (curve.kind == "loss" and np.nanmin(means) > 0 and highest > 20 * lowest):
        axes.set_yscale("log")
        low, high = axes.get_ylim()
        axes.set_ylim(*((low / 2, high * 2) if high < 5 * low else (low, high)))
        _plain_log(axes.yaxis, high / low, 8)
    else:
        axes.yaxis.set_major_locator(MaxNLocator(8, steps=[1, 2, 5, 10]))
        axes.yaxis.set_major_formatter(FuncFormatter(_tick))
    axes.grid(color="#e6eaee", linewidth=0.6)
    axes.set_axisbelow(True)
    x = f"{curve.x_name} ({curve.x_meaning})" if curve.x_meaning not in ("", curve.x_name) else curve.x_name
    return label(axes, title, x, curve.measure, **legend)
