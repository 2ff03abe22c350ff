"""What `describe()` returns: a model in words and figures, as data that any view can render."""

import re
from dataclasses import dataclass, field
from html import escape

Cell = str | int | float

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


@dataclass(frozen=True)
class Listing:
    """Lines whose indentation matters, such as a tree."""

    title: str
    lines: list[str]


@dataclass(frozen=True)
class Grid:
    """A small table, such as importances."""

    title: str
    header: list[str]
    rows: list[list[Cell]]


@dataclass(frozen=True, repr=False)
class Description:
    """A fitted model's headline facts and details. Printing it gives plain text, and a notebook shows tables."""

    title: str
    facts: dict[str, Cell] = field(default_factory=dict)
    sections: list[Listing | Grid] = field(default_factory=list)

    def __repr__(self) -> str:
        lines = [self.title, *(f"  {name}: {format_cell(value)}" for name, value in self.facts.items())]
        for section in self.sections:
            body = section.lines if isinstance(section, Listing) else _aligned(section)
            lines += ["", section.title, *(f"  {line}" for line in body)]
        return "\n".join(map(printable, lines))

    def to_html(self, drawing: str = "") -> str:
        """A fragment, with any SVG after the facts. Its classes keep a notebook from reading $a$ as mathematics."""
        parts = [_element("h4", self.title), _table([[name, value] for name, value in self.facts.items()])]
        parts += [f'<div style="overflow-x:auto;margin-top:1em">{drawing}</div>'] * bool(drawing)
        for section in self.sections:
            parts.append(_element("h5", section.title))
            if isinstance(section, Listing):
                parts.append("<pre>" + "\n".join(map(_literal, section.lines)) + "</pre>")
            else:
                parts.append(_table(section.rows, section.header))
        return '<div class="tex2jax_ignore mathjax_ignore">' + "\n".join(parts) + "</div>"

    def _repr_html_(self) -> str:
        return self.to_html()


def format_cell(value: Cell) -> str:
    if isinstance(value, str):
        return value
    return f"{value:,.0f}" if isinstance(value, int) or 1e3 <= abs(value) < 1e15 else f"{value:.4g}"


def printable(text: str) -> str:
    """Spell out control characters, so that users' text cannot steer a terminal or break a line."""
    return _CONTROL.sub(lambda found: found.group().encode("unicode_escape").decode(), text)


def _aligned(grid: Grid) -> list[str]:
    rows = [grid.header, *([printable(format_cell(cell)) for cell in row] for row in grid.rows)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def _literal(text: str) -> str:
    """Some notebooks pair dollar signs whatever the class, but never across elements."""
    return escape(printable(text)).encode(errors="backslashreplace").decode().replace("$", "<span>$</span>")


def _element(tag: str, cell: Cell) -> str:
    side = "left" if isinstance(cell, str) else "right"
    padding = ";padding:0.2em 0.6em" * (tag in ("td", "th"))
    return f'<{tag} style="text-align:{side}{padding}">{_literal(format_cell(cell))}</{tag}>'


def _table(rows: list[list[Cell]], header: list[str] | None = None) -> str:
    lines = ["".join(_element("th", name) for name in header)] if header else []
    lines += ["".join(_element("td", cell) for cell in row) for row in rows]
    return '<table style="margin-left:0">' + "".join(f"<tr>{line}</tr>" for line in lines) + "</table>"
