"""Trees and explanations as SVG that needs no Graphviz, and models as a notebook shows them."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, chain, pairwise
from textwrap import wrap

from inducer._graphs import svg, svg_text, text_width
from inducer.description import Listing, format_cell, printable
from inducer.errors import InputError
from inducer.estimators.base import Estimator
from inducer.estimators.bayes_net import BayesNetClassifier
from inducer.estimators.blend import Blend
from inducer.estimators.tree import SingleTree, check_limits
from inducer.estimators.tree_text import TreeText
from inducer.table import Feature

_MOST_BOXES, _MOST_BRANCHES, _NAMED_LEVELS = 150, 12, 4
_LETTERS, _MOST_LINES = 28, 3
_LINE, _PADDING, _GAP, _REACH = 15, 7, 8, 26  # pixels
_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442")  # Okabe and Ito's
_GREY, _UP, _DOWN = "#888", _COLOURS[5], _COLOURS[0]
_NAME_LETTERS, _STEP, _PLOT = 44, 20, 320


class _Rounded(Feature):
    def format(self, value: float) -> str:
        """Five digits, but all of those before the point and one after it."""
        return super().format(round(value, 1) if abs(value) >= 1e4 else float(f"{value:.5g}"))


@dataclass
class _Box:
    node: int | None  # None stands for branches that are left out
    test: list[str]
    outcome: list[str]
    depth: int
    children: list["_Box"] = field(default_factory=list)
    middle: float = 0.0

    @property
    def height(self) -> float:
        return _LINE * len(self.test + self.outcome) + _PADDING


def tree_svg(fitted_tree: SingleTree, max_depth: int | None = 3) -> str:
    """A CART, ID3 or C4.5 tree down to `max_depth` tests, or as many as 150 boxes hold. "..." marks where it goes on.

    It grows from left to right. Each box has the test that leads to it, then its answer and rows. The colour is the
    class, or the size of the answer.
    """
    if not isinstance(fitted_tree, SingleTree):
        raise InputError(
            f"Only a single tree can be drawn, such as a forest's member. Got {type(fitted_tree).__name__}."
        )
    check_limits(max_depth=max_depth)
    text = fitted_tree._text(_NAMED_LEVELS)
    text = replace(text, features=[_Rounded(**vars(feature)) for feature in text.features])
    boxes = _boxes(text, max_depth)
    height, spans = _place(boxes[0], _GAP), _spans(boxes)
    shapes = [_link(box, child, spans) for box in boxes for child in box.children]
    shapes += [_draw(box, *spans[box.depth], _paint(text, box.node)) for box in boxes]
    return svg(sum(spans[-1]) + _GAP, height, shapes)


def model_html(model: Estimator) -> str:
    """A fitted model's description, with a drawing where it is one tree or a small network."""
    description, core = model.describe(), getattr(model, "best_estimator_", model)
    if isinstance(core, Blend) and len(core.mixture_.models) == 1:
        core = core.mixture_.models[0]
    if isinstance(core, SingleTree):
        tables = [section for section in description.sections if not isinstance(section, Listing)]
        return replace(description, sections=[*tables]).to_html(tree_svg(core, 4))
    drawing = core.network_._repr_svg_() if isinstance(core, BayesNetClassifier) else None
    return description.to_html(drawing or "")


def steps_svg(title: str, start: float, steps: Sequence[tuple[str, float, float | None]]) -> str:
    """A waterfall. A step is a name, an amount, and perhaps a standard error, whose whisker reaches two either way."""
    ends = list(accumulate((amount for _, amount, _ in steps), initial=start))
    reaches = [2 * (error or 0) for _, _, error in steps]
    bars = [(begin, end, end - reach, end + reach) for (begin, end), reach in zip(pairwise(ends), reaches, strict=True)]
    names = ["(baseline)", *(_clipped(name) for name, _, _ in steps), "(total)"]
    figures = [format_cell(start), *(_signed(amount) for _, amount, _ in steps), format_cell(ends[-1])]
    labels, left = _step_labels(names, figures)
    across = _scale([start, *chain.from_iterable(bars)], left)
    shapes = [svg_text(printable(title), _GAP, _STEP, ' text-anchor="start" font-weight="bold"'), *labels]
    shapes += [_step(list(map(across, bar)), _step_y(line)) for line, bar in enumerate(bars, 1)]
    for line, value in (0, start), (len(names) - 1, ends[-1]):
        shapes.append(f'<circle cx="{across(value):.1f}" cy="{_step_y(line)}" r="4" fill="#333"/>')
    return svg(max(left + _PLOT, text_width(title)) + 2 * _GAP, _step_y(len(names)), shapes)


def _step_y(line: int) -> int:
    return _STEP * (line + 2)


def _step_labels(names: list[str], figures: list[str]) -> tuple[list[str], float]:
    """Two columns of text, and where the bars may start."""
    name_edge = _GAP + max(map(text_width, names))
    figure_edge = name_edge + 2 * _GAP + max(map(text_width, figures))
    labels = [
        svg_text(text, edge, _step_y(line) + 4, ' text-anchor="end"')
        for line, pair in enumerate(zip(names, figures, strict=True))
        for text, edge in zip(pair, (name_edge, figure_edge), strict=True)
    ]
    return labels, figure_edge + 2 * _GAP


def _scale(values: list[float], left: float) -> Callable[[float], float]:
    low, span = min(values), max(values) - min(values)
    return lambda value: left + _PLOT * ((value - low) / span if 0 < span < math.inf else 0.5)


def _signed(amount: float) -> str:
    return ("+" if amount > 0 else "") + format_cell(amount)


def _clipped(name: str) -> str:
    name = printable(name)
    return name if len(name) <= _NAME_LETTERS else name[: _NAME_LETTERS - 1] + "\u2026"


def _step(bar: list[float], y: float) -> str:
    start, end, lower, upper = bar
    links = f'<path d="M{start:.1f} {y - _STEP + 7}v6M{end:.1f} {y + 7}v6" stroke="{_GREY}"/>'
    frame = f'x="{min(start, end):.1f}" y="{y - 7}" width="{max(abs(end - start), 1):.1f}" height="14"'
    whisker = f'<path d="M{lower:.1f} {y}H{upper:.1f}" stroke="#000"/>' if lower < upper else ""
    return f'{links}<rect {frame} fill="{_UP if end > start else _DOWN}"/>{whisker}'


def _boxes(text: TreeText, max_depth: int | None) -> list[_Box]:
    """Level by level, so that a large tree loses its deepest tests."""
    boxes = [_Box(0, ["all rows"], _wrapped(text.outcome(0)), 0)]
    for box in boxes:
        branches = [] if box.node is None else text.branches(box.node)
        shown = sorted(branches, key=lambda branch: -text.tree.weights[branch[0]])[:_MOST_BRANCHES]
        if branches and (box.depth == max_depth or len(boxes) + len(shown) >= _MOST_BOXES):
            box.outcome[-1] += " ..."
            continue
        for child, condition in sorted(shown, key=lambda branch: branch[0]):
            test = _wrapped(condition.spell(_NAMED_LEVELS))
            box.children.append(_Box(child, test, _wrapped(text.outcome(child)), box.depth + 1))
        if len(branches) > len(shown):
            box.children.append(_Box(None, [], [f"and {len(branches) - len(shown):,} more"], box.depth + 1))
        boxes += box.children
    return boxes


def _wrapped(line: str) -> list[str]:
    return wrap(printable(line), _LETTERS, max_lines=_MOST_LINES, placeholder="\u2026", break_on_hyphens=False) or [""]


def _place(box: _Box, top: float) -> float:
    """Give the subtree a band of its own from `top` down, and return where the next band starts."""
    bottom = top
    for child in box.children:
        bottom = _place(child, bottom)
    among_children = (box.children[0].middle + box.children[-1].middle) / 2 if box.children else top
    box.middle = max(among_children, top + box.height / 2)
    return max(bottom, box.middle + box.height / 2 + _GAP)


def _spans(boxes: list[_Box]) -> list[tuple[float, float]]:
    """The left edge and the width of each depth's boxes."""
    widths: dict[int, float] = defaultdict(float)
    for box in boxes:
        widths[box.depth] = max(widths[box.depth], *map(text_width, box.test + box.outcome))
    spans, left = [], float(_GAP)
    for width in widths.values():
        spans.append((left, width + 2 * _PADDING))
        left += width + 2 * _PADDING + _REACH
    return spans


def _paint(text: TreeText, node: int | None) -> tuple[str, float]:
    """A colour and its strength from 0 to 1."""
    if node is None:
        return _GREY, 0.0
    values = text.tree.values
    if text.classes is None:
        return _COLOURS[0], (values[node, 0] - values.min()) / (values.max() - values.min() or 1)
    label, even = values[node].argmax(), 1 / values.shape[1]
    return _COLOURS[label] if label < len(_COLOURS) else _GREY, (values[node, label] - even) / (1 - even or 1)


def _link(box: _Box, child: _Box, spans: list[tuple[float, float]]) -> str:
    start, half = sum(spans[box.depth]), _REACH / 2
    return f'<path d="M{start:.1f} {box.middle:.1f}h{half}V{child.middle:.1f}h{half}" fill="none" stroke="#667"/>'


def _draw(box: _Box, left: float, width: float, paint: tuple[str, float]) -> str:
    top, (colour, strength) = box.middle - box.height / 2, paint
    frame = f'x="{left:.1f}" y="{top:.1f}" width="{width:.1f}" height="{box.height:.1f}" rx="5"'
    styled = [(line, ' font-weight="bold"') for line in box.test] + [(line, "") for line in box.outcome]
    lines = (svg_text(line, left + width / 2, top + _LINE * (at + 1), style) for at, (line, style) in enumerate(styled))
    rectangle = f'<rect {frame} fill="{colour}" fill-opacity="{0.05 + 0.35 * strength:.2f}" stroke="{colour}"/>'
    return rectangle + "".join(lines)
