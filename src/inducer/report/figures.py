"""The page's figures."""

import io
from collections.abc import Callable
from dataclasses import astuple
from typing import Any, NamedTuple

import numpy as np

from inducer.selection.assessment import Confusion
from inducer.selection.metrics import Outcome
from inducer.selection.outlook import Outlook
from inducer.selection.result import Comparison

_MOST_POINTS = 1500
_BLUE, _GREY = "#0b62a4", "#5b6670"


class Bar(NamedTuple):
    """A score and one standard error either side, in percent of the axis."""

    low: float
    centre: float
    high: float


def error_bars(comparison: Comparison) -> list[Bar]:
    """A bar for each entry, then one for the baseline. The page draws them in CSS, so they reflow on a phone."""
    spans = [
        (entry.score - entry.std_error, entry.score, entry.score + entry.std_error) for entry in comparison.leaderboard
    ]
    spans.append((comparison.baseline,) * 3)
    ends = np.array(spans)
    return [Bar(*row) for row in np.round(100 * (ends - ends.min()) / (np.ptp(ends) or 1), 1).tolist()]


def row_shares(confusion: Confusion) -> list[list[float]]:
    """Each cell's share of its true class, to shade it by."""
    counts = np.array(confusion.counts)
    return np.round(counts / np.maximum(counts.sum(axis=1, keepdims=True), 1), 2).tolist()


def residual_plot(outcome: Outcome, margin: float) -> bytes:
    """Errors against predictions, inside the prediction interval's band, as SVG."""
    shown = outcome.take(np.random.default_rng(0).permutation(len(outcome.y))[:_MOST_POINTS])

    def draw(axes: Any) -> None:
        axes.axhspan(-margin, margin, color=_BLUE, alpha=0.1, linewidth=0)
        axes.axhline(0, color=_GREY, linewidth=1)
        axes.plot(shown.predicted, shown.y - shown.predicted, "o", color=_BLUE, alpha=0.5, markersize=4, mew=0)
        axes.set(xlabel="predicted", ylabel="actual minus predicted")
        axes.locator_params(nbins=5)

    return _svg(draw)


def outlook_plot(outlook: Outlook) -> bytes:
    """The learning curve as measured and as forecast, each inside its range, as SVG."""

    def draw(axes: Any) -> None:
        for name, points, style in ("measured", outlook.measured, "o-"), ("forecast", outlook.forecast, "--"):
            rows, error, low, high = np.transpose([astuple(point) for point in points])
            axes.fill_between(rows, low, high, color=_BLUE, alpha=0.1, linewidth=0)
            axes.plot(rows, error, style, color=_BLUE, markersize=4, label=name)
        axes.set(xscale="log", xlabel="training rows", ylabel="error" if outlook.measure == "error" else "RMSE")
        axes.xaxis.set_major_formatter("{x:,.0f}")
        if outlook.measure == "error":
            axes.yaxis.set_major_formatter("{x:.1%}")
        axes.legend(frameon=False)

    return _svg(draw)


def _svg(draw: Callable[[Any], None]) -> bytes:
    # Only a page with a plot pays for importing matplotlib.
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    with rc_context({"svg.hashsalt": "inducer", "font.size": 11, "axes.formatter.limits": (-4, 7)}):
        figure = Figure(figsize=(5.6, 3.8), layout="constrained")
        axes = figure.subplots()
        draw(axes)
        axes.spines[["top", "right"]].set_visible(False)
        svg = io.BytesIO()
        figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    return svg.getvalue()
