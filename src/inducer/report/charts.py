"""Small charts as SVG. Importing matplotlib would take longer than all the rest of the page."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from markupsafe import Markup

from inducer._graphs import svg_text, text_width
from inducer.description import printable
from inducer.report.style import GREY, PALETTE
from inducer.table import dates

_WIDTH, _WIDE, _HEIGHT, _ROW = 290, 420, 190, 22  # Pixels: the whole widths, the plot's height, and a named row's.
_TOP, _RIGHT, _BOTTOM, _TITLE = 8, 14, 38, 18
_NARROWER = 0.88  # Than the monospaced letters that `text_width` measures.
_MOST_LETTERS, _DAY, _YEAR = 20, 86_400, 31_556_952
_UNITS = (1e9, "bn", 5e8), (1e6, "M", 5e5), (1e3, "k", 5e3)  # The last is the least step that uses each.
# Series differ by more than colour, for print.
_DASHES = ("none", "7 3", "2 3", "9 3 2 3", "4 4", "12 3", "1 5")
_MARKERS = (
    "m-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0",
    "m-3.5-3.5h7v7h-7",
    "m0-4.5 4.5 8h-9",
    "m0-5 5 5-5 5-5-5",
    "m0 4.5 4.5-8h-9",
)


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    ticks: list[tuple[float, str]]
    title: str = ""
    named: bool = False  # Each tick is a row of its own.

    def fitting(self, length: float) -> list[tuple[float, str]]:
        """Every tick, or every second or third, so that labels side by side do not touch."""
        needed = sum(_NARROWER * text_width(label) + 6 for _, label in self.ticks)
        return self.ticks[:: max(math.ceil(needed / length), 1)]

    def scale(self, start: float, end: float) -> Callable[[Any], Any]:
        return lambda values: start + (np.asarray(values, float) - self.low) / (self.high - self.low) * (end - start)


@dataclass(frozen=True)
class Mark:
    """`cloud` is many faint dots, `area` a polygon, and `guide` a grey line to compare with. `whiskers` join pairs."""

    kind: Literal["line", "dots", "cloud", "area", "guide", "whiskers"]
    x: Any
    y: Any
    series: int = 0
    name: str = ""  # For the legend.


@dataclass(frozen=True)
class Chart:
    title: str
    x: Axis
    y: Axis
    marks: list[Mark]
    note: str = ""
    is_wide: bool = False

    def svg(self) -> Markup:
        left = 10 + _NARROWER * max(text_width(label) for _, label in self.y.ticks) + _TITLE * bool(self.y.title)
        width = _WIDE if self.is_wide else _WIDTH
        right, bottom = width - _RIGHT, _TOP + (_ROW * len(self.y.ticks) if self.y.named else _HEIGHT)
        across, down = self.x.scale(left, right), self.y.scale(bottom, _TOP)
        rules = [f"M{left:.1f} {down(at):.1f}H{right}" for at, _ in self.y.ticks]
        rules += [f"M{across(at):.1f} {_TOP}V{bottom + 3}" for at, _ in self.x.ticks]
        shapes = [f'<path class="rules" d="{"".join(rules)}"/>']
        shapes += [_text(label, left - 6, down(at) + 4, ' text-anchor="end"') for at, label in self.y.ticks]
        shapes += [_text(label, across(at), bottom + 15) for at, label in self.x.fitting(right - left)]
        shapes.append(_text(self.x.title, (left + right) / 2, bottom + 32))
        shapes.append(_text(self.y.title, -(_TOP + bottom) / 2, 11, ' transform="rotate(-90)"'))
        shapes += [_draw(mark, across(mark.x), down(mark.y)) for mark in self.marks]
        return _picture(width, bottom + _BOTTOM - _TITLE * (not self.x.title), self.title, shapes)

    def legend(self) -> list[tuple[Markup, str]]:
        def key(mark: Mark) -> Markup:
            x = np.array([12] if mark.kind == "dots" else [0, 24])
            return _picture(24, 12, "", [_draw(mark, x, np.full(len(x), 6))])

        return [(key(mark), mark.name) for mark in self.marks if mark.name]


def number_axis(values: Any, title: str = "", percent: bool = False) -> Axis:
    """Just wider than the values, with a few round ticks."""
    low, high = _ends(values)
    are_whole = not percent and high - low > 1 and np.array_equal(np.round(values), values)
    step = _round_step(max((high - low) / 5, are_whole))
    ticks = (np.arange(math.ceil(low / step), math.floor(high / step) + 1) * step).tolist()
    return Axis(low, high, list(zip(ticks, _labels(ticks, step, percent), strict=True)), title)


def share_axis(title: str) -> Axis:
    return Axis(-0.02, 1.02, [(at / 4, f"{at / 4:.0%}") for at in range(5)], title)


def date_axis(seconds: Any) -> Axis:
    low, high = _ends(seconds)
    part = slice(7) if high - low > _YEAR else slice(10) if high - low > 4 * _DAY else slice(5, 16)
    ticks = [round(low + share * (high - low)) for share in (0.12, 0.5, 0.88)]
    return Axis(low, high, [(at, dates.spell(at)[part]) for at in ticks])


def named_axis(names: Sequence[str], letters: int = _MOST_LETTERS) -> Axis:
    """Row 0 is at the top."""
    return Axis(len(names) - 0.5, -0.5, [(at, clipped(name, letters)) for at, name in enumerate(names)], named=True)


def clipped(name: str, letters: int) -> str:
    name = printable(name[: letters + 1])
    while text_width(name) > text_width("x" * letters):
        name = name[: min(letters, len(name) - 1) - 1] + "…"
    return name


def _ends(values: Any) -> tuple[float, float]:
    finite = np.asarray(values, float)[np.isfinite(values)]
    low, high = np.clip([finite.min(), finite.max()], -1e300, 1e300).tolist() if len(finite) else (0.0, 1.0)
    spread = high - low if high - low > max(1e-12 * abs(high), 1e-300) else abs(high) + 1
    return low - 0.04 * spread, high + 0.04 * spread


def _round_step(least: float) -> float:
    power = 10.0 ** math.floor(math.log10(least))
    return next(power * factor for factor in (1, 2, 5, 10) if power * factor >= 0.85 * least)


def _labels(ticks: list[float], step: float, percent: bool) -> list[str]:
    """As short as tells the ticks apart."""
    unit, suffix = (0.01, "%") if percent else next((one[:2] for one in _UNITS if step >= one[2]), (1, ""))
    decimals = max(-math.floor(math.log10(step / unit) + 1e-9), 0)
    if decimals > 5 or step > 1e12:
        return [f"{at:z.3g}" for at in ticks]
    return [f"{at / unit:z.{decimals}f}{suffix}" if at or percent else "0" for at in ticks]


def _text(words: str, x: float, y: float, style: str = "") -> str:
    return svg_text(printable(words), x, y, style) if words else ""


def _draw(mark: Mark, x: np.ndarray, y: np.ndarray) -> str:
    colour, series = PALETTE[mark.series % len(PALETTE)], mark.series
    points = [(f"{a:.1f}", f"{b:.1f}") for a, b in zip(x.tolist(), y.tolist(), strict=True) if math.isfinite(a + b)]
    if mark.kind == "cloud":
        dots = "".join(f'<circle cx="{a}" cy="{b}" r="2.2"/>' for a, b in points)
        return f'<g fill="{colour}" fill-opacity="{0.6 if len(points) < 200 else 0.3}">{dots}</g>'
    if mark.kind == "dots":
        path = "".join(f"M{a} {b}{_MARKERS[series % len(_MARKERS)]}z" for a, b in points)
        return f'<path d="{path}" fill="{colour}" stroke="#fff" stroke-width=".5"/>'
    if mark.kind == "whiskers":
        path = "".join(f"{'ML'[at % 2]}{a} {b}" for at, (a, b) in enumerate(points))
        return f'<path d="{path}" stroke="{colour}" stroke-width="1.5" stroke-opacity=".6"/>'
    paint = {
        "line": f'fill="none" stroke="{colour}" stroke-width="2" stroke-dasharray="{_DASHES[series % len(_DASHES)]}"',
        "guide": f'fill="none" stroke="{GREY}" stroke-dasharray="3 3"',
        "area": f'fill="{colour}" fill-opacity=".12"',
    }
    return f'<polyline points="{" ".join(map(",".join, points))}" {paint[mark.kind]}/>'


def _picture(width: float, height: float, title: str, shapes: list[str]) -> Markup:
    frame = Markup('<svg class="chart" viewBox="0 0 {} {}" role="img" aria-label="{}">')
    return frame.format(width, height, printable(title)) + Markup("".join(shapes) + "</svg>")
