"""The engine's trees against the reference's, on inputs chosen to take each of its paths."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from inducer import DecisionTreeClassifier, DecisionTreeRegressor, ID3Classifier
from inducer.algorithms.tree.columns import rank_columns
from inducer.algorithms.tree.verify import are_sound
from tests.reference import tree as reference
from tests.trees.support import CRITERIA, as_reference, audit, category, new_tree, path_of, problem_of, random_table

pytestmark = pytest.mark.kernels

seeds = st.integers(0, 1 << 30)
NUMBERS = st.sampled_from(["real", "whole", "coarse"])
mixed_columns = st.tuples(NUMBERS, st.lists(NUMBERS | st.integers(2, 5), max_size=3)).map(lambda p: [*p[1], p[0]])


def classes_for(criterion, n_classes):
    return 0 if criterion == "squared_error" else n_classes


def weights_for(seed, n_rows, kind):
    rng = np.random.default_rng(seed)
    return {"none": np.ones(n_rows), "whole": rng.integers(1, 5, n_rows), "uneven": rng.uniform(1, 4, n_rows)}[kind]


@pytest.mark.parametrize("criterion", CRITERIA)
@settings(max_examples=30)
@given(
    seeds,
    st.integers(2, 36),
    mixed_columns,
    st.sampled_from([2, 3, 6]),
    st.sampled_from([0, 0.2, 0.8]),
    st.sampled_from(["none", "whole", "uneven"]),
)
def test_every_split_is_the_best(criterion, seed, n_rows, columns, n_classes, gaps, weighting):
    frame, y = random_table(seed, n_rows, columns, classes_for(criterion, n_classes), gaps)
    # Cuts of equal gain differ in their ratio, so there ties must not arise.
    weights = weights_for(seed, n_rows, "uneven" if criterion == "gain_ratio" else weighting)
    model = new_tree(criterion).fit(frame, y, weights)
    audit(model, problem_of(model, frame, y, weights))


@pytest.mark.parametrize("criterion", ["entropy", "gain_ratio"])
@settings(max_examples=20)
@given(seeds, st.integers(2, 50), mixed_columns, st.sampled_from([2, 5]), st.sampled_from([0, 0.2]), st.integers(1, 6))
def test_every_multiway_split_is_the_best(criterion, seed, n_rows, columns, n_classes, gaps, min_leaf):
    frame, y = random_table(seed, n_rows, [40, *columns][seed % 2 :], n_classes, gaps)
    weights = weights_for(seed, n_rows, "uneven")
    model = ID3Classifier(criterion=criterion, min_samples_leaf=min_leaf).fit(frame, y, weights)
    audit(model, problem_of(model, frame, y, weights, min_leaf=min_leaf))


@pytest.mark.parametrize(("criterion", "n_classes"), [("gini", 2), ("gini", 7), ("entropy", 7), ("squared_error", 0)])
@pytest.mark.parametrize("gaps", [0, 0.15])
@pytest.mark.parametrize(
    ("n_rows", "kind"),
    [(64, "real"), (65, "real"), (420, "real"), (200, "whole"), (40, "coarse"), (700, "coarse")],
    ids=["few-row sort", "radix sort", "two-byte codes", "whole numbers", "bins", "four copies of the bins"],
)
def test_each_way_of_searching_a_number(criterion, n_classes, gaps, n_rows, kind):
    frame, y = random_table(n_rows, n_rows, [kind], n_classes, gaps)
    model = new_tree(criterion, max_depth=2).fit(frame, y)
    audit(model, problem_of(model, frame, y, max_depth=2))


@pytest.mark.parametrize("n_distinct", [1, 2, 255, 256, 65_535, 65_536])
@pytest.mark.parametrize("step", [1, 0.3, 1e9], ids=["counted", "fractions", "far apart"])
def test_codes_are_ranks_at_every_width(n_distinct, step):
    ranks = np.random.default_rng(0).permutation(n_distinct + 9) % (n_distinct + 1)
    values = np.where(ranks, (ranks - 7) * step, np.nan)
    columns = rank_columns(np.column_stack([values, ranks - np.where(ranks, 1, np.nan)]), np.array([0, n_distinct]), 2)
    assert columns.n_codes.tolist() == [n_distinct + 1] * 2
    width = (n_distinct.bit_length() + 7) // 8
    for codes in np.split(columns.codes, columns.starts[1:]):
        assert_array_equal(codes[: len(ranks) * width].reshape(-1, width) @ 256 ** np.arange(width), ranks)


@pytest.mark.parametrize("criterion", CRITERIA)
@settings(max_examples=25)
@given(
    seeds,
    st.sampled_from([0, 0.2]),
    st.fixed_dictionaries(
        {},
        optional={
            "max_depth": st.integers(1, 3),
            "min_samples_leaf": st.sampled_from([2, 9, 0.1]),
            "min_samples_split": st.sampled_from([3, 20, 0.3]),
            "min_weight_fraction_leaf": st.sampled_from([0.07, 0.3]),
            "min_impurity_decrease": st.sampled_from([0.01, 0.04]),
            "max_leaf_nodes": st.integers(2, 9),
        },
    ),
)
def test_limits_give_the_reference_tree(criterion, seed, gaps, limits):
    frame, y = random_table(seed, 30, ["real", "coarse", 2], classes_for(criterion, 3), gaps)
    weights = weights_for(seed, len(y), "uneven")
    model, total = new_tree(criterion, **limits).fit(frame, y, weights), weights.sum()
    leaf, split = (limits.get(name, 0) for name in ("min_samples_leaf", "min_samples_split"))
    problem = problem_of(
        model,
        frame,
        y,
        weights,
        max_depth=limits.get("max_depth", np.inf),
        min_leaf=max(np.ceil(leaf * total) if leaf < 1 else leaf, limits.get("min_weight_fraction_leaf", 0) * total),
        min_split=np.ceil(split * total) if split < 1 else split,
        min_gain=limits.get("min_impurity_decrease", 0) * total,
    )
    expected = reference.grow(problem, limits.get("max_leaf_nodes", np.inf))
    assert as_reference(model.tree_, problem.X)[0].shape() == expected.shape()
    assert (model.get_n_leaves(), model.get_n_nodes()) == (len(expected.leaves()), len(list(expected.walk())))
    assert model.get_depth() == max(node.depth for node in expected.walk())


@pytest.mark.parametrize("max_leaves", [2, 4, 5, 11])
def test_a_multiway_split_never_overshoots_the_limit_on_leaves(max_leaves):
    frame, y = random_table(0, 200, [4, 3, 2], 3)
    assert max_leaves - 2 <= ID3Classifier(max_leaf_nodes=max_leaves).fit(frame, y).get_n_leaves() <= max_leaves


@pytest.mark.parametrize(
    ("criterion", "n_classes", "n_levels"),
    [("gini", 2, 10), ("entropy", 2, 10), ("squared_error", 0, 10), ("gini", 5, 7), ("entropy", 5, 7)],
)
def test_subsets_of_levels_are_as_good_as_brute_force(criterion, n_classes, n_levels):
    frame, y = random_table(3, 150, [n_levels], n_classes, gaps=0.1)
    model = new_tree(criterion).fit(frame, y)
    audit(model, problem_of(model, frame, y))


@pytest.mark.parametrize("criterion", ["gini", "entropy"])
@pytest.mark.parametrize("n_classes", [11, 50])
def test_many_levels_and_many_classes_are_sorted_out_with_one_leaf_a_class(criterion, n_classes):
    codes = np.random.default_rng(0).integers(0, 400, 2000)
    frame, y = pd.DataFrame({"shop": category(codes)}), codes * 7 % n_classes
    model = new_tree(criterion).fit(frame, y)
    assert (model.score(frame, y), model.get_n_leaves()) == (1, n_classes)


def test_among_very_many_classes_the_commonest_is_split_off_first():
    codes = np.r_[np.arange(60), [58] * 40]
    stump = DecisionTreeClassifier(max_depth=1).fit(pd.DataFrame({"shop": category(codes)}), codes)
    assert "shop = v00058: 58 (41 rows, 100%)" in stump.to_text()


@pytest.mark.parametrize("n_levels", [255, 256, 700])
def test_a_multiway_split_on_very_many_levels(n_levels):
    codes = np.r_[np.arange(n_levels), np.random.default_rng(0).integers(-1, n_levels // 2, 600)]
    frame = pd.DataFrame({"half": category(codes % 2), "shop": category(codes)})
    y = np.where(codes % 2, 0, codes % 3)
    model = ID3Classifier(criterion="gain_ratio").fit(frame, y)
    audit(model, problem_of(model, frame, y))


@pytest.mark.parametrize(
    "model", [DecisionTreeRegressor(), DecisionTreeClassifier(splitter="random", random_state=0), ID3Classifier()]
)
@pytest.mark.parametrize("columns", [["real", "whole"], ["real", 4, 90]])
@pytest.mark.parametrize("n_new", [1, 8, 9, 301])
def test_prediction_follows_the_nodes(model, columns, n_new):
    frame, y = random_table(0, 150, columns, 4, gaps=0.02)
    new, _ = random_table(1, n_new, columns, 4, gaps=0.2)
    model.fit(frame, y)
    ends = [path_of(model.tree_, row)[-1] for row in model.schema_.encode(new)]
    assert_array_equal(model.apply(new), ends)
    outputs = model.predict_proba(new) if hasattr(model, "classes_") else model.predict(new)[:, None]
    assert_array_equal(outputs, model.tree_.values[ends])


@pytest.mark.parametrize("settings", [{"splitter": "random"}, {"max_features": 1}, {"max_features": "log2"}])
@pytest.mark.parametrize("criterion", CRITERIA)
def test_a_random_tree_still_grows_until_its_leaves_are_pure(settings, criterion):
    frame, y = random_table(0, 200, ["coarse", 5, 70, "real"], classes_for(criterion, 3), gaps=0.1)
    frame = frame.assign(constant=1.0, empty=np.nan, row=np.arange(200.0))
    one, other = (new_tree(criterion, random_state=seed, **settings).fit(frame, y) for seed in (0, 1))
    assert_allclose(one.predict(frame), y)
    assert one.to_text() != other.to_text()
    assert are_sound(one.tree_, one._n_levels, one._n_outputs, single=True)


@pytest.mark.parametrize("n_close", [20, 3000], ids=["put right by insertion", "sorted afresh"])
def test_values_that_differ_in_their_last_bits_are_ranked_in_order(n_close):
    rng = np.random.default_rng(0)
    close = 1.5 + 2.0**-52 * rng.integers(0, 200, n_close)
    values = rng.permutation(np.concatenate([close, -close, [0.0, -0.0, 1e308, -1e308], rng.normal(size=3000)]))
    columns = rank_columns(values[:, None], np.zeros(1, np.int64), 1)
    assert_array_equal(columns.codes[: 2 * len(values)].view("<u2"), 1 + np.unique(values, return_inverse=True)[1])
