"""Gradient boosting against its textbook form, a regression tree and scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import make_classification, make_friedman1
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.metrics import log_loss, mean_pinball_loss
from sklearn.utils.estimator_checks import parametrize_with_checks

import inducer
from inducer import DecisionTreeRegressor, GradientBoostingClassifier, GradientBoostingRegressor, InputError
from inducer.algorithms.boosting import layout, workspace
from inducer.algorithms.tree.nodes import COLUMN_SHIFT
from inducer.errors import ModelFileError
from tests.reference import boosting as reference

LOSSES = ["squared_error", "absolute_error", "quantile", "huber", "poisson", "gamma"]
ONE_FULL_STEP = {"n_estimators": 1, "learning_rate": 1.0, "min_samples_leaf": 1, "l2_regularization": 0}


def table(seed, n_rows=90, n_columns=3, zeros=0.0):
    random = np.random.default_rng(seed)
    X = random.integers(1, 12, (n_rows, n_columns)) * (random.random((n_rows, n_columns)) >= zeros) * 1.0
    y = np.exp(np.sin(X[:, 0]) + X[:, 1] / 8 + random.normal(0, 0.4, n_rows))
    X[random.random(X.shape) < 0.05] = np.nan
    return X, y, random.uniform(1, 3, n_rows)


def shops(seed, n_rows, n_levels, effect):
    """A category whose levels add `effect` times a fixed random amount, beside a number that matters."""
    random, amounts = np.random.default_rng(seed), np.random.default_rng(0).normal(size=n_levels)
    level, x = random.integers(n_levels, size=n_rows), random.normal(size=n_rows)
    frame = pd.DataFrame({"shop": pd.Categorical([f"s{each}" for each in level]), "x": x})
    return frame, x + effect * amounts[level] + random.normal(0, 0.5, n_rows)


@pytest.mark.kernels
@pytest.mark.parametrize("loss", ["squared_error", "quantile", "huber", "poisson", "gamma"])
@pytest.mark.parametrize("seed", range(2))
def test_regression_losses_match_the_reference(loss, seed):
    X, y, w = table(seed)
    l2 = 2.0 * seed
    model = GradientBoostingRegressor(
        loss=loss,
        alpha=0.7,
        n_estimators=3,
        learning_rate=0.5,
        max_leaf_nodes=4,
        min_samples_leaf=9,
        l2_regularization=l2,
    )
    raw = reference.boost(X, y, w, loss, 3, 0.5, l2, 9, 4, alpha=0.7)[:, 0]
    expected = np.exp(raw) if loss in ("poisson", "gamma") else raw
    np.testing.assert_allclose(model.fit(X, y, w).predict(X), expected, rtol=1e-8)


@pytest.mark.kernels
@settings(max_examples=8)
@given(
    seed=st.integers(0, 999), n_classes=st.sampled_from([2, 3]), l2=st.sampled_from([0.0, 1.5]), sparse=st.booleans()
)
def test_log_loss_matches_the_reference(seed, n_classes, l2, sparse):
    X, y, w = table(seed, n_columns=14, zeros=0.87) if sparse else table(seed)
    labels = np.digitize(y, np.quantile(y, np.arange(1, n_classes) / n_classes))
    model = GradientBoostingClassifier(
        n_estimators=2, learning_rate=0.5, max_leaf_nodes=4, min_samples_leaf=5, l2_regularization=l2
    )
    expected = reference.boost(X, labels, w, "log_loss", 2, 0.5, l2, 5, 4)
    np.testing.assert_allclose(model.fit(X, labels, w).decision_function(X), expected.squeeze(), atol=1e-8)


@pytest.mark.kernels
@pytest.mark.parametrize(
    "limits", [{"max_leaf_nodes": 12}, {"max_leaf_nodes": None, "max_depth": 4}, {"max_leaf_nodes": None}]
)
def test_one_full_unregularised_step_is_a_regression_tree(limits):
    X, y, w = table(3, n_rows=400)
    tree = DecisionTreeRegressor(**limits).fit(X, y, w)
    np.testing.assert_allclose(
        GradientBoostingRegressor(**ONE_FULL_STEP, **limits).fit(X, y, w).predict(X), tree.predict(X), rtol=1e-10
    )


@pytest.mark.kernels
def test_a_category_is_split_into_its_best_subsets():
    frame, y = shops(0, 900, 9, effect=2.0)
    step = GradientBoostingRegressor(**ONE_FULL_STEP, max_leaf_nodes=2).fit(frame[["shop"]], y)
    np.testing.assert_allclose(
        step.predict(frame), DecisionTreeRegressor(max_depth=1).fit(frame[["shop"]], y).predict(frame)
    )


@pytest.mark.kernels
@pytest.mark.parametrize("n_rows", [600, 20_000])
def test_packing_columns_into_bytes_changes_nothing(n_rows, monkeypatch):
    X, y, w = table(4, n_rows=n_rows, n_columns=9)
    X[:, 2:8] %= [2, 2, 3, 3, 5, 7]
    X[:, 8], y = np.sqrt(np.arange(n_rows)), y + np.nansum(np.sin(X), axis=1)
    model, answers = GradientBoostingRegressor(n_estimators=3, min_samples_leaf=40, n_jobs=2), []
    for fewest in 0, n_rows + 1:
        monkeypatch.setattr(layout, "_FEWEST_PACKED_ROWS", fewest)
        answers.append(model.fit(X, y, w).predict(X))
    assert len(np.unique(model.trees_.nodes["test"] >> COLUMN_SHIFT)) >= 6
    np.testing.assert_allclose(*answers, rtol=1e-12)


@pytest.mark.kernels
def test_a_full_pool_of_histograms_changes_nothing(monkeypatch):
    X, y, _ = table(4, n_rows=600)
    model = GradientBoostingRegressor(n_estimators=3, max_leaf_nodes=40, min_samples_leaf=3)
    roomy = model.fit(X, y).predict(X)
    monkeypatch.setattr(workspace, "_POOL_BYTES", 0)
    np.testing.assert_array_equal(model.fit(X, y).predict(X), roomy)


@pytest.mark.kernels
@pytest.mark.parametrize(("n_columns", "zeros"), [(1, 0.0), (7, 0.0), (30, 0.9)])
@pytest.mark.parametrize("loss", ["squared_error", "huber"])
def test_threads_share_a_large_tree_without_changing_it(n_columns, zeros, loss):
    X, y, w = table(5, n_rows=30_000, n_columns=max(2, n_columns), zeros=zeros)
    X, settings = (
        X[:, :n_columns],
        {"loss": loss, "n_estimators": 4, "subsample": 0.9, "early_stopping": True, "random_state": 0},
    )
    alone, *shared = (GradientBoostingRegressor(**settings, n_jobs=n).fit(X, y, w).predict(X) for n in (1, 2, 5))
    for each in shared:
        np.testing.assert_array_equal(each, alone)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_held_out_log_loss_is_as_low_as_scikit_learns(n_classes):
    X, y = make_classification(9000, 12, n_informative=7, n_classes=n_classes, flip_y=0.05, random_state=0)
    models = GradientBoostingClassifier(n_estimators=60), HistGradientBoostingClassifier(max_iter=60)
    ours, theirs = (log_loss(y[6000:], model.fit(X[:6000], y[:6000]).predict_proba(X[6000:])) for model in models)
    assert ours < 1.02 * theirs


@pytest.mark.parametrize("loss", ["squared_error", "absolute_error", "poisson", "gamma"])
def test_held_out_error_is_as_low_as_scikit_learns(loss):
    models, errors = (
        (GradientBoostingRegressor(loss=loss, n_estimators=80), HistGradientBoostingRegressor(loss=loss, max_iter=80)),
        [],
    )
    for seed in range(4):  # two fits of one table differ by up to 5%
        X, y = make_friedman1(7000, noise=0.3, random_state=seed)
        errors.append(
            [np.abs(model.fit(X[:4000], y[:4000] + 2).predict(X[4000:]) - 2 - y[4000:]).mean() for model in models]
        )
    ours, theirs = np.mean(errors, axis=0)
    assert ours < 1.03 * theirs


@pytest.mark.parametrize("name", ["alpha", "quantile"])
def test_a_quantile_covers_its_share_of_new_rows(name):
    random = np.random.default_rng(0)
    x = random.uniform(0, 4, (12_000, 1))
    y = x[:, 0] + random.normal(0, 0.2 + x[:, 0])
    model = GradientBoostingRegressor(loss="quantile", random_state=0, **{name: 0.8}).fit(x[:6000], y[:6000])
    best = x[6000:, 0] + 0.8416 * (0.2 + x[6000:, 0])
    assert (y[6000:] <= model.predict(x[6000:])).mean() == pytest.approx(0.8, abs=0.025)
    losses = [mean_pinball_loss(y[6000:], guess, alpha=0.8) for guess in (model.predict(x[6000:]), best)]
    assert losses[0] < 1.02 * losses[1]


@pytest.mark.kernels
@pytest.mark.parametrize("loss", LOSSES)
def test_monotonic_constraints_hold_everywhere(loss):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.uniform(0, 1, (1500, 3)), columns=["up", "down", "free"])
    y = 5 + 2 * frame["up"] - 2 * frame["down"] + np.sin(12 * frame).sum(axis=1) / 2 + random.normal(0, 0.2, 1500)
    frame = frame.mask(random.random(frame.shape) < 0.05)
    model = GradientBoostingRegressor(loss=loss, n_estimators=40, monotonic_cst={"up": 1, "down": -1}).fit(frame, y)
    lines = {
        name: np.array([model.predict(frame[:50].assign(**{name: x})) for x in np.linspace(0, 1, 40)]) for name in frame
    }
    assert (np.diff(lines["up"], axis=0) >= -1e-12).all()
    assert (np.diff(lines["down"], axis=0) <= 1e-12).all()
    assert np.diff(lines["free"], axis=0).min() < -0.05 < 0.05 < np.diff(lines["free"], axis=0).max()
    assert np.corrcoef(model.predict(frame), y)[0, 1] > 0.8


def test_leaves_keep_to_their_limits():
    X, y = make_classification(3000, 8, random_state=0)
    model = GradientBoostingClassifier(n_estimators=60, learning_rate=0.5, max_leaf_nodes=9, min_samples_leaf=35).fit(
        X, y
    )
    for tree in model.trees_.each():
        leaves = tree.nodes["child"] <= 0
        assert leaves.sum() <= 9
        assert tree.weights[leaves].min() >= 35
        assert tree.weights[leaves].sum() == 3000


def test_rows_and_columns_are_sampled():
    random = np.random.default_rng(0)
    X = random.normal(size=(4000, 10))
    model = GradientBoostingRegressor(
        n_estimators=60, learning_rate=0.01, subsample=0.3, max_features=0.2, random_state=0
    )
    roots = model.fit(X, X[:, 0]).trees_.starts[:-1, 0]
    assert model.trees_.weights[roots].mean() == pytest.approx(1200, rel=0.02)
    assert len(set(model.trees_.weights[roots])) > 30
    assert 0.08 < (model.trees_.nodes["test"][roots] >> COLUMN_SHIFT == 0).mean() < 0.45


@pytest.mark.kernels
@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_given_validation_set_stops_at_its_least_loss(n_classes):
    X, y = make_classification(900, 8, n_informative=4, n_classes=n_classes, flip_y=0.3, random_state=0)
    names = np.array(["a", "b", "c"])[y]
    model = GradientBoostingClassifier(n_estimators=80, learning_rate=0.2, n_iter_no_change=7, tol=0)
    model.fit(X[:600], names[:600], X_val=X[600:], y_val=names[600:])
    full = GradientBoostingClassifier(n_estimators=80, learning_rate=0.2).fit(X[:600], names[:600])
    losses = [log_loss(names[600:], chances) for chances in full.staged_predict_proba(X[600:])]
    assert model.n_estimators_ == np.argmin(losses) + 1 < 60
    np.testing.assert_allclose(model.validation_loss_[1:], losses[: model.n_estimators_ + 7])
    assert log_loss(names[600:], model.predict_proba(X[600:])) == pytest.approx(min(losses))


@pytest.mark.parametrize("loss", LOSSES)
def test_stages_are_the_models_with_fewer_rounds(loss):
    X, y, _ = table(6, n_rows=300)
    stages = list(GradientBoostingRegressor(loss=loss, n_estimators=6).fit(X, y).staged_predict(X))
    assert len(stages) == 6
    np.testing.assert_array_equal(stages[3], GradientBoostingRegressor(loss=loss, n_estimators=4).fit(X, y).predict(X))


def test_defaults_stop_soon_on_noise_even_when_rows_are_copied():
    random = np.random.default_rng(0)
    X, y = random.normal(size=(700, 6)), random.integers(2, size=700)
    model = GradientBoostingClassifier(random_state=0).fit(np.tile(X, (3, 1)), np.tile(y, 3))
    assert np.abs(model.predict_proba(random.normal(size=(2000, 6))) - 0.5).mean() < 0.08


def test_defaults_learn_a_table_of_few_patterns():
    X = np.random.default_rng(0).integers(2, size=(2000, 3))
    y = X[:, 0] ^ X[:, 1]
    assert GradientBoostingClassifier(random_state=0).fit(X, y).predict_proba(X)[np.arange(2000), y].min() > 0.95


def test_a_rare_class_does_not_blow_up():
    X, y = make_classification(
        20_000, 10, n_informative=5, n_classes=3, weights=[0.99, 0.008], flip_y=0.002, random_state=0
    )
    model = GradientBoostingClassifier(n_estimators=50).fit(X[:14_000], y[:14_000])
    prior = np.tile(np.bincount(y) / len(y), (6000, 1))
    assert log_loss(y[14_000:], model.predict_proba(X[14_000:])) < log_loss(y[14_000:], prior)


@pytest.mark.parametrize("rounds", ["auto", 100])
@pytest.mark.parametrize("n_levels", [50, 1500])
def test_a_category_of_noise_costs_little(rounds, n_levels):
    (train, y), (test, y_test) = shops(1, 5000, n_levels, 0.0), shops(2, 5000, n_levels, 0.0)
    model = GradientBoostingRegressor(n_estimators=rounds, random_state=0)
    errors = [np.std(model.fit(train[names], y).predict(test) - y_test) for names in (["shop", "x"], ["x"])]
    assert errors[0] < 1.05 * errors[1]


@pytest.mark.kernels
@pytest.mark.parametrize("n_levels", [40, 400])
def test_a_category_of_many_levels_is_learned(n_levels, tmp_path):
    (train, y), (test, y_test) = shops(1, 8000, n_levels, 1.0), shops(2, 3000, n_levels, 1.0)
    model = GradientBoostingRegressor(random_state=0).fit(train, y)
    assert np.std(model.predict(test) - y_test) < 0.58  # the noise is 0.5, and 1.1 without the category
    assert model.feature_importances_ == pytest.approx([0.5, 0.5], abs=0.15)
    strange = pd.DataFrame({"shop": ["new", None], "x": [0.0, 0.0]})
    assert np.abs(model.predict(strange)).max() < 1
    inducer.save(model, tmp_path / "model")
    np.testing.assert_array_equal(inducer.load(tmp_path / "model").predict(test), model.predict(test))


@pytest.mark.parametrize("field", ["sources", "columns", "starts", "values"])
def test_altered_level_tables_are_refused(field):
    model = GradientBoostingRegressor(n_estimators=2).fit(*shops(1, 3000, 80, 1.0))
    model._check_state()
    getattr(model.level_tables_, field)[1] += 1000
    with pytest.raises(ModelFileError):
        model._check_state()


@pytest.mark.parametrize(("unit", "origin"), [(1e-9, 0.0), (1.0, 1e9), (1e12, 0.0)])
def test_the_targets_unit_and_origin_do_not_matter(unit, origin):
    x, y = np.arange(4.0)[:, None] + 1_700_000_001, np.array([0, 0, 1, 1]) * unit + origin
    np.testing.assert_allclose(
        GradientBoostingRegressor(**ONE_FULL_STEP).fit(x, y).predict(x) - origin, y - origin, atol=1e-12 * unit
    )


@pytest.mark.parametrize(
    ("parameters", "extras", "message"),
    [
        ({"loss": "gamma"}, {}, "every target above zero"),
        ({"monotonic_cst": [1]}, {}, "each of the 2 columns"),
        ({"monotonic_cst": {"shop": 1}}, {}, "'shop' is a category"),
        ({"monotonic_cst": {"price": 1}}, {}, "'price', which is not a column"),
        ({"max_bins": 300}, {}, "max_bins"),
        ({"learning_rate": 1e6, "n_estimators": 60}, {}, "diverged"),
        ({}, {"y_val": [1.0]}, "together"),
    ],
)
def test_bad_settings_are_named(parameters, extras, message):
    with pytest.raises(InputError, match=message):
        GradientBoostingRegressor(**parameters).fit(*shops(0, 200, 4, 1.0), **extras)


@parametrize_with_checks([GradientBoostingClassifier(), GradientBoostingRegressor()])
def test_scikit_learns_checks_hold_for_the_sized_defaults(estimator, check):
    check(estimator)


@pytest.mark.parametrize("loss", ["squared_error", "absolute_error"])
def test_under_the_sized_defaults_a_weight_is_a_repeat_in_any_order(loss):
    frame, y = shops(0, 900, 30, 1.0)
    repeats = np.random.default_rng(0).integers(0, 4, 900)
    rows = np.random.default_rng(1).permutation(np.arange(900).repeat(repeats))
    model = GradientBoostingRegressor(loss=loss, random_state=0)
    weighted = model.fit(frame, y, repeats).predict(frame)
    np.testing.assert_allclose(model.fit(frame.iloc[rows], y[rows]).predict(frame), weighted, atol=1e-8)
