from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pytest

from inducer._graphs import Graph

ODD = 'R&D <"€">, net\\N'


def test_labels_stay_literal():
    graph = Graph([ODD, "<18\n&lt;\x1b"], [(0, 1)], {(0, 1): "</text>"})
    texts = [text.text for text in ElementTree.fromstring(graph.to_svg()).iterfind("{*}text")]
    assert sorted(texts) == sorted([ODD, "<18\\n&lt;\\x1b"])
    assert r'n0 [label="R&D <\"€\">, net\\N"];' in graph.to_dot()
    assert r'n1 [label="<18\\n&amp;lt;\\x1b"];' in graph.to_dot()
    assert 'n0 -> n1 [label="</text>"];' in graph.to_dot()


@pytest.mark.parametrize("seed", range(20))
def test_boxes_are_apart_and_inside_and_arcs_point_down(seed):
    rng = np.random.default_rng(seed)
    arcs = [arc for arc in combinations(range(2 * seed + 1), 2) if rng.random() < 1.5 / (seed + 1)]
    graph = Graph(["x" * rng.integers(1, 30) for _ in range(2 * seed + 1)], arcs)
    svg = ElementTree.fromstring(graph.to_svg())
    boxes = np.array(
        [[float(box.get(key)) for key in ("x", "y", "width", "height")] for box in svg.findall("{*}rect")[1:]]
    )
    low, high = boxes[:, :2], boxes[:, :2] + boxes[:, 2:]
    assert (low >= 0).all()
    assert (high <= [float(svg.get("width")), float(svg.get("height"))]).all()
    assert all(((high[a] < low[b]) | (high[b] < low[a])).any() for a, b in combinations(range(len(boxes)), 2))
    assert all(high[tail, 1] < low[head, 1] for tail, head in arcs)
    assert len(svg.findall("{*}path")) == 2 * len(arcs)
    assert graph.to_svg() == graph.to_svg()
