import numpy as np
import pandas as pd
import pytest

import inducer
from inducer.algorithms.shapley_trees import add_shapley_values
from inducer.algorithms.tree.nodes import COLUMN_SHIFT, NODE, single_tree
from inducer.explanations import explain
from tests.reference.shapley import shapley_values, tree_worth

pytestmark = pytest.mark.kernels


@pytest.fixture(scope="module")
def table():
    """A number with gaps, few levels with gaps, more levels than a mask holds, and a date."""
    random, n_rows = np.random.default_rng(0), 400
    size, colour, town, day = random.normal(size=n_rows), *(random.integers(n, size=n_rows) for n in (4, 70, 300))
    X = pd.DataFrame(
        {
            "size": np.where(random.random(n_rows) < 0.1, np.nan, size),
            "colour": np.array(["red", "green", "blue", None])[colour],
            "town": [f"t{at}" for at in town],
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(day, "D"),
        }
    )
    y = size * (colour - 1) + town % 2 * 2 + (day % 7 > 4) + day / 200
    odd = X[:3].assign(size=[np.nan, 0.3, np.nan], colour=["pink", None, "red"], town=["t1", "new", None])
    return X, y, pd.concat([X[:2], odd])


def assert_equals(explanation, worth, columns):
    baseline, values = shapley_values(worth, len(columns))
    assert explanation.baseline == pytest.approx(baseline, abs=1e-11)
    assert explanation.amounts == pytest.approx(dict(zip(columns, values, strict=True)), abs=1e-11)


@pytest.mark.parametrize(
    "model",
    [
        inducer.DecisionTreeClassifier(max_depth=6),
        inducer.ID3Classifier(max_depth=2, criterion="gain_ratio"),
        inducer.C45Classifier(confidence=None, min_samples_leaf=12),
        inducer.RandomForestClassifier(3, max_depth=5, random_state=0),
    ],
    ids=lambda model: type(model).__name__,
)
def test_trees_give_the_shapley_values_of_the_definition(model, table):
    X, y, rows = table
    model.fit(X, np.digitize(y, [1, 2.5]))
    trees = list((model.tree_ if hasattr(model, "tree_") else model.trees_).each())
    for at, cells in enumerate(model.schema_.encode(rows)):
        worths = [tree_worth(one, cells, model.schema_.sources, type(model) is inducer.C45Classifier) for one in trees]
        found = explain(model, rows[at : at + 1], label=1)
        assert_equals(found, lambda known, worths=worths: np.mean([worth(known)[1] for worth in worths]), X.columns)
        assert found.total == pytest.approx(model.predict_proba(rows)[at, 1], abs=1e-11)


def test_the_columns_that_boosting_looks_up_play_as_their_category(table):
    X, y, rows = table
    model = inducer.GradientBoostingRegressor(n_estimators=4, max_leaf_nodes=8).fit(X, y)
    tables, sources = model.level_tables_, model.schema_.sources
    assert (model.trees_.nodes["test"] >> COLUMN_SHIFT >= len(sources)).any()
    players = [*sources, *[2] * len(tables.columns)]
    for at, cells in enumerate(tables.widen(model.schema_.encode(rows))):
        worths = [tree_worth(tree, cells, players) for tree in model.trees_.each()]
        found = explain(model, rows[at : at + 1])
        assert_equals(
            found, lambda known, all=worths: model.baseline_[0] + sum(one(known)[0] for one in all), X.columns
        )
        assert found.total == pytest.approx(model.predict(rows)[at], abs=1e-11)


def chain(columns, share):
    """Answers 1 if every test finds a value above 0, which this share of the weight does at each."""
    depth = len(columns)
    nodes, values = np.zeros(2 * depth + 1, NODE), np.zeros((2 * depth + 1, 1))
    nodes["child"] = -np.arange(len(nodes))
    nodes["child"][:-1:2], nodes["test"][:-1:2], values[-1] = np.arange(1, 2 * depth, 2), columns << COLUMN_SHIFT, 1
    weights = np.repeat(share ** np.arange(depth + 1), 2)[:-1] * np.resize([1, 1 - share], len(nodes))
    return single_tree(nodes, weights, np.zeros(len(nodes)), values, np.empty(0, np.int32))


@pytest.mark.parametrize(
    ("depth", "n_players", "share"), [(10_000, 4, 0.9999), (10_000, 10_000, 0.99), (900, 900, 0.5)]
)
def test_equal_players_of_a_very_deep_tree_share_equally(depth, n_players, share):
    players, amounts = np.arange(n_players), np.zeros(n_players)
    tree = chain(np.resize(players, depth), share)
    mean = add_shapley_values(tree, np.ones(n_players), np.ones(1), players, False, amounts)
    assert mean == pytest.approx(share**depth, rel=1e-9)
    np.testing.assert_allclose(amounts, (1 - share**depth) / n_players, rtol=1e-8)
