"""Drawing a directed acyclic graph, as DOT or as SVG that needs no Graphviz. Labels are always literal text."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from html import escape
from itertools import pairwise

from inducer.description import printable

_Point = tuple[float, float]
_Arc = tuple[int, int]

_LETTER, _LINE, _PADDING, _GAP, _RISE = 7.3, 15, 8, 14, 46  # pixels, in a 12-pixel monospaced font
_ROW_WIDTH = 1000  # beyond which unconnected parts go below each other
_NOT_XML = re.compile(r"[\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True)
class Graph:
    """Nodes are numbered from 0, and each has one line of text. Only DOT shows the labels of arcs."""

    labels: Sequence[str]
    arcs: Sequence[_Arc]
    arc_labels: Mapping[_Arc, str] = field(default_factory=dict)

    def to_dot(self) -> str:
        nodes = [f'  n{node} [label="{_for_dot(label)}"];' for node, label in enumerate(self.labels)]
        notes = {arc: f' [label="{_for_dot(text)}"]' for arc, text in self.arc_labels.items()}
        arcs = [f"  n{tail} -> n{head}{notes.get((tail, head), '')};" for tail, head in self.arcs]
        return "\n".join(["digraph {", "  node [shape=box, style=rounded];", *nodes, *arcs, "}", ""])

    def to_svg(self) -> str:
        places, routes, (width, height) = self._layout()
        shapes = [shape for route in routes for shape in self._arrow(route, places)]
        shapes += [self._box(node, places[node]) for node in range(len(self.labels))]
        return svg(width, height, shapes)

    def _size(self, node: int) -> _Point:
        """Nodes past the labelled ones are the bends of long arcs."""
        if node >= len(self.labels):
            return 0, 0
        return text_width(printable(self.labels[node])) + 2 * _PADDING, _LINE + _PADDING

    def _layout(self) -> tuple[dict[int, _Point], list[list[int]], _Point]:
        """Each node's centre, the nodes that each arc passes, and the size of the whole."""
        places: dict[int, _Point] = {}
        routes: list[list[int]] = []
        left, top, width, height = 0.0, 0.0, 0.0, 0.0
        for grid, own_routes in _layers(len(self.labels), self.arcs):
            own, (across, down) = self._spread(grid)
            if left and left + across > max(width, _ROW_WIDTH):
                left, top = 0, height
            places |= {node: (left + x, top + y) for node, (x, y) in own.items()}
            routes += own_routes
            left += across
            width, height = max(width, left), max(height, top + down)
        return places, routes, (width, height)

    def _spread(self, grid: dict[int, _Point]) -> tuple[dict[int, _Point], _Point]:
        """From a layout of points to one in which the boxes clear each other."""
        sizes, rows = {node: self._size(node) for node in grid}, defaultdict(list)
        for node in sorted(grid, key=lambda node: grid[node][::-1]):
            rows[grid[node][1]].append(node)
        before = {right: left for row in rows.values() for left, right in pairwise(row)}
        columns: dict[float, float] = {}  # Nodes that the layout has aligned stay aligned.
        for node in sorted(grid, key=grid.__getitem__):
            edge = columns[grid[before[node]][0]] + sizes[before[node]][0] / 2 if node in before else 0
            columns[grid[node][0]] = max(edge + _GAP + sizes[node][0] / 2, next(reversed(columns.values()), 0))
        places: dict[int, _Point] = {}
        top = float(_GAP)
        for row in rows.values():
            tallest = max(sizes[node][1] for node in row)
            places |= {node: (columns[grid[node][0]], top + tallest / 2) for node in row}
            top += tallest + _RISE
        return places, (max(x + sizes[node][0] / 2 for node, (x, _) in places.items()) + _GAP, top - _RISE + _GAP)

    def _box(self, node: int, centre: _Point) -> str:
        (width, height), (x, y) = self._size(node), centre
        frame = f'x="{x - width / 2:.1f}" y="{y - height / 2:.1f}" width="{width:.1f}" height="{height:.1f}"'
        label = svg_text(printable(self.labels[node]), x, y - height / 2 + _LINE)
        return f'<rect {frame} rx="6" fill="#eef3fa" stroke="#46648c"/>{label}'

    def _arrow(self, route: list[int], places: dict[int, _Point]) -> Iterator[str]:
        """Straight down through each row, and curved between the rows."""
        (x, y), path = places[route[0]], ""
        start = x, y = x, y + self._size(route[0])[1] / 2
        for node in route[1:]:
            (to_x, to_y), (width, height) = places[node], self._size(node)
            to_x += width * 0.4 * (x - to_x) / (abs(x - to_x) + width + 1)  # Arrows from different sides land apart.
            to_y -= height / 2 + 7 if height else _LINE / 2
            path += f"C{x:.1f} {(y + to_y) / 2:.1f} {to_x:.1f} {(y + to_y) / 2:.1f} {to_x:.1f} {to_y:.1f}"
            path += "" if height else f"v{_LINE}"
            x, y = to_x, to_y + (0 if height else _LINE)
        yield f'<path d="M{start[0]:.1f} {start[1]:.1f}{path}" fill="none" stroke="#667"/>'
        yield f'<path d="M{x - 3.5:.1f} {y:.1f}h7l-3.5 7z" fill="#667"/>'


def _layers(n_nodes: int, arcs: Sequence[_Arc]) -> Iterator[tuple[dict[int, _Point], list[list[int]]]]:
    """For each connected part, Sugiyama's layout of points (y grows downwards) and the route of each arc."""
    from fast_sugiyama import from_edges

    linked, n_points = sorted({node for arc in arcs for node in arc}), n_nodes
    dense = {node: at for at, node in enumerate(linked)}  # The library numbers each part's bends on from these.
    parts = from_edges([(dense[tail], dense[head]) for tail, head in arcs], dummy_vertices=True) if arcs else []
    for positions, _, _, links in parts:
        bends = [point for point, _ in positions if int(point) >= len(linked)]
        number: dict[int | str, int] = {bend: n_points + at for at, bend in enumerate(bends)}
        number |= {point: linked[int(point)] for point, _ in positions if point not in number}
        n_points += len(bends)
        pairs = [(number[tail], number[head]) for tail, head in links or ()]
        onward, routes = dict(pairs), [[tail, head] for tail, head in pairs if tail < n_nodes]
        for route in routes:
            while route[-1] >= n_nodes:
                route.append(onward[route[-1]])
        routes.sort(key=lambda route: (route[0], route[-1]))
        yield {number[point]: (x, -y) for point, (x, y) in positions}, routes
    for node in sorted(set(range(n_nodes)) - set(linked)):
        yield {node: (0, 0)}, []


def svg(width: float, height: float, shapes: Sequence[str]) -> str:
    """A picture on white, whose text is centred unless it says otherwise."""
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0f}" height="{height:.0f}" '
        f'viewBox="0 0 {width:.0f} {height:.0f}" font-family="monospace" font-size="12" text-anchor="middle">\n'
        f'<rect width="100%" height="100%" fill="#fff"/>\n' + "\n".join(shapes) + "\n</svg>\n"
    )


def text_width(line: str) -> float:
    return _LETTER * sum(1 + (unicodedata.east_asian_width(letter) in "WF") for letter in line)


def svg_text(line: str, x: float, y: float, style: str = "") -> str:
    shown = escape(_NOT_XML.sub("\ufffd", line))
    return f'<text x="{x:.1f}" y="{y:.1f}"{style}>{shown}</text>'


def _for_dot(label: str) -> str:
    """Graphviz would read a backslash as a command, and &lt; as an entity."""
    escaped = re.sub(r'["\\]', r"\\\g<0>", printable(label))
    return re.sub(r"&(?=#?\w+;)", "&amp;", escaped)
