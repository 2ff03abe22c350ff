from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import inducer
from inducer.drawing import tree_svg
from inducer.explanations import explain

X = pd.DataFrame({"<b>x</b>": [1, 2, 3, 4] * 4, "$a^$": ["[red]"] * 8 + ["a&b"] * 8})
Y = np.where((X["<b>x</b>"] > 2) & (X["$a^$"] == "[red]"), "<i>", "no")


def texts(markup):
    return "\n".join("".join(element.itertext()) for element in ElementTree.fromstring(markup).iter())


def boxes(svg):
    rectangles = ElementTree.fromstring(svg).findall("{*}rect")[1:]
    return np.array([[float(one.get(name)) for name in ("x", "y", "width", "height")] for one in rectangles])


def test_names_stay_literal_in_every_view():
    model = inducer.DecisionTreeClassifier().fit(X, Y)
    found, html = explain(model, X[2:3]), model._repr_mimebundle_()["text/html"]
    views = [tree_svg(model), html, model.describe()._repr_html_(), found._repr_html_(), found.to_svg()]
    for shown in [*map(texts, views), repr(found)]:
        assert all(name in shown for name in ("<b>x</b>", "$a^$ ", "[red]", "<i>"))
    assert "<svg" in html


def test_an_unfitted_model_shows_its_parameters_and_a_network_its_graph():
    assert "sk-" in inducer.DecisionTreeClassifier()._repr_html_()
    assert "<svg" in inducer.BayesNetClassifier().fit(X, Y)._repr_html_()


def test_a_large_tree_is_cut_short_and_its_boxes_do_not_overlap():
    random = np.random.default_rng(0)
    wide = pd.DataFrame(
        {"level": random.choice([f"a long name, {at}" for at in range(30)], 900), "x": random.random(900)}
    )
    model = inducer.ID3Classifier().fit(wide, random.integers(9, size=900))
    assert (len(boxes(tree_svg(model, 1))), "and 18 more" in tree_svg(model, 1)) == (14, True)
    svg = tree_svg(model, None)
    low, size = np.split(boxes(svg), 2, axis=1)
    assert 100 < len(low) <= 150
    assert "..." in svg
    overlaps = ((low[:, None] < (low + size)[None]) & (low[None] < (low + size)[:, None])).all(axis=2)
    assert overlaps.sum() == len(low)
    assert ((low + size) <= [float(ElementTree.fromstring(svg).get(side)) for side in ("width", "height")]).all()


def test_only_trees_are_drawn():
    assert len(boxes(tree_svg(inducer.DecisionTreeRegressor().fit(X, np.ones(16))))) == 1
    with pytest.raises(inducer.InputError, match="single tree"):
        tree_svg(inducer.RandomForestClassifier())
    with pytest.raises(inducer.InputError, match="max_depth"):
        tree_svg(inducer.DecisionTreeClassifier().fit(X, Y), 0)
