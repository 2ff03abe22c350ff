"""Our cross-validation and curves against scikit-learn's, which refit for every value."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import config_context, linear_model, model_selection
from sklearn.base import clone, is_classifier
from sklearn.cluster import KMeans
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_classification
from sklearn.exceptions import FitFailedWarning
from sklearn.metrics import hinge_loss, make_scorer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import inducer
from inducer import SVC, DecisionTreeClassifier, InputError, KNeighborsClassifier, LinearRegression
from inducer.catalog import SAVED
from inducer.selection.curves import cross_validate, learning_curve, validation_curve
from inducer.table import as_table
from tests.learners import CLASSES, answers, mixed_table, quick

VALUES = {
    "max_depth": [3, 1, None, 6, 3],
    "ccp_alpha": [0.02, 0.0, 0.004, 10.0],
    "n_estimators": [7, 1, 12, 7],
    "n_neighbors": [5, 1, 12],
    "C": [1.0, 0.05, 4.0],
    "alpha": [1.0, 0.01, 30.0],
    "degree": [2, 1],
}
SWEEPS = [(cls, name, {}) for cls in CLASSES for name in cls._sweeps]
TREE, BOOSTING = DecisionTreeClassifier, inducer.GradientBoostingClassifier
VARIANTS = [
    *((TREE, "max_depth", {name: value}) for name, value in [
        ("max_features", 2), ("max_leaf_nodes", 6), ("ccp_alpha", 0.01), ("prune", "cv"), ("splitter", "random"),
    ]),
    (TREE, "ccp_alpha", {"prune": "cv"}),
    (TREE, "ccp_alpha", {"prune": "reduced_error", "class_weight": "balanced"}),
    (BOOSTING, "n_estimators", {"subsample": 0.6, "max_features": 0.5}),
    (BOOSTING, "n_estimators", {"early_stopping": True, "learning_rate": 1.0}),
    (inducer.BaggingClassifier, "n_estimators", {"estimator": inducer.NaiveBayesClassifier(), "max_features": 3}),
    (inducer.AdaBoostClassifier, "n_estimators", {"estimator": TREE()}),  # which is perfect after one round
]  # fmt: skip
X, y = make_classification(120, 6, flip_y=0.1, random_state=0)
DEPTHS = {"param_name": "max_depth", "param_range": [1, 2, 5]}


def assert_same_curves(model, X, y, atol=1e-9, **options):
    ours, theirs = (run(model, X, y, **options) for run in (validation_curve, model_selection.validation_curve))
    assert np.isfinite(theirs).all()
    assert_allclose(ours, theirs, atol=atol)


def forbid_refits(monkeypatch, cls):
    monkeypatch.setattr(cls, "fit", lambda *_, **__: pytest.fail("refitted"))


@pytest.mark.parametrize(("cls", "name", "settings"), SWEEPS + VARIANTS)
def test_every_sweep_equals_refitting(cls, name, settings):
    frame, target = mixed_table(cls, 150)
    weights, new = np.random.default_rng(0).integers(0, 3, 150), mixed_table(cls, 60, seed=1)[0]
    model = quick(cls, **settings | ({"tol": 1e-10} if name == "C" else {}))
    shared = clone(model)
    data = shared._training(as_table(frame), target, weights)
    for value, outputs in zip(VALUES[name], shared._sweep(name, VALUES[name], data, shared._encode(new)), strict=True):
        expected = answers(clone(model).set_params(**{name: value}).fit(frame, target, weights), new)
        assert_allclose(outputs.reshape(expected.shape), expected, atol=1e-5 if name == "C" else 1e-8)


@pytest.mark.parametrize(("cls", "name"), [sweep[:2] for sweep in SWEEPS])
def test_every_sweep_gives_scikit_learns_curve_without_refitting(cls, name, monkeypatch):
    model, table = quick(cls, **({"tol": 1e-10} if name == "C" else {})), mixed_table(cls, 90, n_classes=2)
    options = {"param_name": name, "param_range": VALUES[name][:2], "cv": 2}
    options["scoring"] = "roc_auc" if is_classifier(model) else None
    expected = model_selection.validation_curve(model, *table, **options)
    forbid_refits(monkeypatch, cls)
    assert_allclose(validation_curve(model, *table, **options), expected, atol=1e-6)


def test_sweeps_of_automatic_rounds_and_of_counts():
    model = BOOSTING(random_state=0)
    assert_same_curves(model, X, y, param_name="n_estimators", param_range=[3, "auto"], cv=2, scoring="neg_log_loss")
    counts, model = sparse.coo_array(np.abs(X).round()), SAVED["multinomial-nb"].estimators["classification"]()
    assert_same_curves(model, counts, y, param_name="alpha", param_range=[0.1, 9], cv=2, scoring="neg_log_loss")


@pytest.mark.parametrize(
    "cv",
    [
        None,
        model_selection.RepeatedStratifiedKFold(n_splits=2, n_repeats=2, random_state=0),
        model_selection.LeaveOneOut(),
        model_selection.TimeSeriesSplit(3),
        model_selection.LeaveOneGroupOut(),
        [(np.arange(70) < 40, np.arange(70) >= 40)],
    ],
)
def test_splitters(cv):
    groups = np.arange(70) % 3 if isinstance(cv, model_selection.LeaveOneGroupOut) else None
    assert_same_curves(TREE(), X[:70], y[:70], param_name="max_depth", param_range=[2], cv=cv, groups=groups)


@pytest.mark.parametrize("form", [as_table, pl.DataFrame, np.ndarray.tolist, sparse.csr_array])
def test_table_forms_and_weights(form):
    options = {"param_name": "n_neighbors", "param_range": [1, 7], "params": {"sample_weight": 1 + np.arange(120) % 3}}
    assert_same_curves(KNeighborsClassifier(), form(X), np.array(["no", "yes"])[y].tolist(), cv=2, **options)


@pytest.mark.parametrize(
    "scoring",
    ["f1", "neg_brier_score", make_scorer(hinge_loss, response_method="decision_function"), lambda m, X, y: m.C_],
)
def test_any_scoring(scoring):
    model = inducer.LogisticRegression(tol=1e-10)
    assert_same_curves(model, X, y, 1e-6, param_name="C", param_range=[0.1, 3], cv=2, scoring=scoring)


@pytest.mark.parametrize("kernel", ["rbf", "precomputed"])
def test_folds_share_kernel_rows_only_when_they_learn_the_same_kernel(kernel, monkeypatch):
    given, model = X if kernel == "rbf" else X @ X.T, SVC(kernel=kernel, gamma=0.2, scale=False, tol=1e-9)
    options = {"param_name": "C", "param_range": [0.1, 2], "cv": 3, "scoring": "neg_log_loss"}
    assert_same_curves(clone(model).set_params(gamma="scale"), given, y, 1e-5, **options)
    monkeypatch.setattr(SVC, "_sweep", lambda *_: pytest.fail("went fold by fold"))
    assert_same_curves(model, given, y, 1e-5, **options)


def test_cross_validate_returns_what_scikit_learn_does():
    frame, target = mixed_table(LinearRegression, 90)
    scoring = [
        "r2",
        "neg_mean_squared_error",
        "neg_root_mean_squared_error",
        "neg_mean_absolute_error",
        "neg_max_error",
    ]
    options = {"return_train_score": True, "return_estimator": True, "return_indices": True, "cv": 3}
    ours, theirs = (
        run(LinearRegression(), frame, target, scoring=scoring, **options)
        for run in (cross_validate, model_selection.cross_validate)
    )
    assert list(ours) == list(theirs)
    for name in list(ours)[4:]:
        assert_allclose(ours[name], theirs[name])
    assert_array_equal(ours["indices"]["test"], theirs["indices"]["test"])
    assert_allclose(ours["estimator"][2].coef_, theirs["estimator"][2].coef_)
    several = cross_validate(TREE(max_depth=2), X, y, scoring=lambda model, *_: {"depth": model.get_depth()})
    assert several["test_depth"].tolist() == [2] * 5


@pytest.mark.parametrize(
    "options",
    [{}, {"shuffle": True, "random_state": 3, "train_sizes": [20, 50]}, {"exploit_incremental_learning": True}],
)
def test_learning_curve(options):
    ours, theirs = (
        run(inducer.NaiveBayesClassifier(), X, y, cv=3, return_times=True, **options)
        for run in (learning_curve, model_selection.learning_curve)
    )
    assert [part.shape for part in ours] == [part.shape for part in theirs]
    for mine, expected in zip(ours[:3], theirs, strict=False):
        assert_allclose(mine, expected)


def test_foreign_estimators():
    frame, target = mixed_table(TREE, 90)
    model = make_pipeline(make_column_transformer((OneHotEncoder(), ["shape"])), linear_model.LogisticRegression())
    expected = model_selection.cross_validate(model, frame, target)["test_score"]
    assert_allclose(cross_validate(model, as_table(frame), target)["test_score"], expected)
    assert_same_curves(KMeans(random_state=0), X, None, param_name="n_clusters", param_range=[2], cv=2)
    with config_context(enable_metadata_routing=True):
        assert_same_curves(TREE(), X, y, cv=2, **DEPTHS)


@pytest.mark.parametrize("model", [LinearRegression(), linear_model.LinearRegression()])
def test_leave_one_out_pools_r2(model):
    scoring = ["r2", "neg_mean_absolute_error"]
    found = cross_validate(model, [[0], [1], [2]], [0, 1, 5], cv=model_selection.LeaveOneOut(), scoring=scoring)
    assert_allclose(found["test_r2"], -0.446, atol=5e-4)
    assert_allclose(found["test_neg_mean_absolute_error"], [-3, -1.5, -3])


@pytest.mark.parametrize("scoring", [None, "neg_log_loss"])
def test_a_class_of_one_row_in_sorted_labels_is_named_and_scored(scoring):
    labels = np.array(["a"] * 60 + ["b"] * 59 + ["lone"])
    with pytest.warns(UserWarning, match="'lone'"):
        assert np.isfinite(cross_validate(TREE(), X, labels, scoring=scoring)["test_score"]).all()
    with pytest.warns(UserWarning, match="'lone'"):
        assert np.isfinite(validation_curve(TREE(), X, labels, scoring=scoring, **DEPTHS)).all()


def test_a_number_of_folds_keeps_groups_whole():
    groups = np.arange(120) % 12
    found = cross_validate(TREE(), X, y, groups=groups, cv=3, return_indices=True)["indices"]
    assert not any(set(groups[train]) & set(groups[test]) for train, test in zip(*found.values(), strict=True))


def test_a_bad_value_costs_only_its_own_scores():
    options = {"param_name": "max_depth", "param_range": [2, -1], "cv": 2}
    with pytest.warns(FitFailedWarning, match="2 fits failed.*\n.*max_depth"):
        _, test = validation_curve(TREE(), X, y, error_score=-7, **options)
    assert (test[0] > 0.5).all()
    assert test[1].tolist() == [-7, -7]
    with pytest.raises(InputError, match="max_depth"):
        validation_curve(TREE(), X, y, error_score="raise", **options)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"param_name": "maxdepth"}, "max_depth"),
        ({"param_range": []}, "empty"),
        ({"param_range": [0]}, "All the 5 fits failed"),
        ({"scoring": ["f1"]}, "one scoring"),
        ({"cv": []}, "no splits"),
        ({"error_score": "skip"}, "error_score"),
    ],
)
def test_bad_arguments(options, words):
    with pytest.raises(InputError, match=words):
        validation_curve(TREE(), X, y, **DEPTHS | options)
