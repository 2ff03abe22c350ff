"""Trees from a damaged file are refused, or else are safe to walk."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from inducer import (
    BaggingClassifier,
    DecisionTreeClassifier,
    ID3Classifier,
    RandomForestClassifier,
    RandomForestRegressor,
    load,
    save,
)
from inducer.algorithms.tree import nodes as format_
from inducer.algorithms.tree.nodes import is_listed
from inducer.errors import ModelFileError
from tests.trees.support import path_of, random_table

pytestmark = pytest.mark.kernels

FRAME, Y = random_table(0, 300, ["real", 4, 90], 3, gaps=0.1)
MODELS = {
    "tree": DecisionTreeClassifier(max_depth=4),
    "id3": ID3Classifier(max_depth=2),
    "forest": RandomForestClassifier(3, max_depth=5, max_features=1, random_state=0),
    "regression forest": RandomForestRegressor(2, max_depth=3, max_features=1, random_state=0),
}


@pytest.fixture(scope="module", params=MODELS)
def fitted(request):
    model = MODELS[request.param].fit(FRAME, Y)
    name = "tree_" if hasattr(model, "tree_") else "trees_"
    assert model._is_sound()
    return model, name, getattr(model, name)


def put(items, index, value):
    items[index] = value


def first(marked):
    return np.flatnonzero(marked)[0]


def leaf(trees):
    return first(trees.nodes["child"] <= 0)


def listed(trees):
    return first(is_listed(trees.nodes))


DAMAGE = {
    "child beyond the end": lambda t: put(t.nodes["child"], 0, len(t.nodes)),
    "cycle": lambda t: put(t.nodes["child"], np.flatnonzero(t.nodes["child"] > 0)[1], 1),
    "orphans": lambda t: put(t.nodes, 0, (np.inf, 0, 0)),
    "answer beyond the values": lambda t: put(t.nodes["child"], leaf(t), -(1 << 31)),
    "leaf with a test": lambda t: put(t.nodes["test"], leaf(t), 1 << 20),
    "leaf with a cut": lambda t: put(t.nodes["cut"], leaf(t), 0),
    "no such column": lambda t: put(t.nodes["test"], 0, 3 << format_.COLUMN_SHIFT),
    "no such kind": lambda t: put(t.nodes["test"], listed(t), t.nodes["test"][listed(t)] | 3),
    "route on a number": lambda t: put(t.nodes["test"], listed(t), format_.LISTED),
    "route beyond the end": lambda t: put(t.nodes["cut"], listed(t), len(t.routes)),
    "route before the start": lambda t: put(t.nodes["cut"], listed(t), -1),
    "route at NaN": lambda t: put(t.nodes["cut"], listed(t), np.nan),
    "long route": lambda t: put(t.routes, format_.N_LISTED, (1 << 31) - 1),
    "negative route": lambda t: put(t.routes, format_.N_LISTED, -1),
    "too many children": lambda t: put(t.routes, format_.N_CHILDREN, (1 << 31) - 1),
    "no such child": lambda t: put(t.routes, format_.HEADER + t.routes[format_.N_LISTED], 999),
    "no such child for blanks": lambda t: put(t.routes, format_.MISSING_CHILD, -2),
    "no such child for new levels": lambda t: put(t.routes, format_.ABSENT_CHILD, 999),
    "no such level": lambda t: put(t.routes, format_.HEADER, 90),
    "levels out of order": lambda t: put(t.routes, format_.HEADER, t.routes[format_.HEADER + 1]),
    "answer of NaN": lambda t: put(t.values, 0, np.nan),
    "negative weight": lambda t: put(t.weights, 0, -1),
    "starts beyond the end": lambda t: put(t.starts, (1, 0), 1 << 40),
    "negative start": lambda t: put(t.starts, (0, 1), -1),
    "short weights": lambda t: t._replace(weights=t.weights[1:]),
    "wide values": lambda t: t._replace(values=np.tile(t.values, 2)),
    "narrow floats": lambda t: t._replace(values=t.values.astype(np.float32)),
    "plain nodes": lambda t: t._replace(nodes=t.nodes["cut"].copy()),
    "no trees": lambda t: t._replace(starts=t.starts[:1]),
    "more classes": lambda t: t._replace(n_pure=99),
    "not a record": tuple,
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_damage_is_refused_on_loading(fitted, damage, tmp_path, monkeypatch):
    model, name, trees = fitted
    altered = trees.copy()
    monkeypatch.setattr(model, name, DAMAGE[damage](altered) or altered)
    save(model, tmp_path / "model.inducer")
    with pytest.raises(ModelFileError, match="not consistent"):
        load(tmp_path / "model.inducer")


def test_a_child_in_the_next_tree_is_refused():
    model = RandomForestRegressor(2, max_depth=1, bootstrap=False).fit([[0], [1]], [0, 1])
    model.trees_.starts[1, 0] = 2
    assert not model._is_sound()


def test_a_bagged_tree_may_test_only_its_own_columns():
    model = BaggingClassifier(max_features=1, random_state=0).fit(FRAME, Y)
    assert model._is_sound()
    model.seen_ = np.roll(model.seen_, 1, axis=1)
    assert not model._is_sound()


@settings(max_examples=100)
@given(st.sampled_from(["nodes", "routes", "starts"]), st.integers(0, 1 << 30))
def test_whatever_passes_with_a_flipped_bit_can_be_walked(fitted, field, seed):
    model, name, trees = fitted
    altered, rng = trees.copy(), np.random.default_rng(seed)
    octets = getattr(altered, field).reshape(-1).view(np.uint8)
    octets[rng.integers(len(octets))] ^= 1 << int(rng.integers(8))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(model, name, altered)
        if model._is_sound():
            X = model.schema_.encode(FRAME[:20])
            # Python checks every index, so this comes before the kernel.
            ends = [[path_of(tree, row)[-1] for tree in altered.each()] for row in X]
            assert model.apply(FRAME[:20]).reshape(20, -1).tolist() == ends
            assert np.isfinite(model._outputs(X)).all()
