"""Each exported learner answers as `predict` does."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import is_classifier

import inducer as ind
from inducer.catalog import CATALOG
from inducer.estimators.blend import BlendClassifier, BlendRegressor, Finish, LogScale, Member, Mixture
from inducer.export import to_onnx
from tests.export.engines import assert_exported, awkward_rows, onnx_session
from tests.learners import ENTRIES, mixed_table, quick

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

EXPORTED = [cls for name, _, cls in ENTRIES if name not in ("knn", "local")]
SMALL = {"n_estimators": 4, "hidden_layer_sizes": (5, 3), "max_iter": 200}


def small(cls, **settings):
    return quick(
        cls, **{**SMALL, **({"max_iter": -1} if cls in CATALOG["svm"].estimators.values() else {}), **settings}
    )


def check(model, n_classes=3, n_rows=90, change=lambda X, y: (X, y)):
    kind = ind.DecisionTreeClassifier if is_classifier(model) else ind.DecisionTreeRegressor
    model.fit(*change(*mixed_table(kind, n_rows, n_classes=n_classes)))
    assert_exported(model, awkward_rows(model, change(*mixed_table(kind, 200, seed=1))[0]))


@pytest.mark.parametrize("cls", EXPORTED)
def test_every_learner(cls):
    check(small(cls))


@pytest.mark.parametrize(
    "cls", [ind.GradientBoostingClassifier, ind.LogisticRegression, ind.Perceptron, ind.MLPClassifier, ind.SVC]
)
def test_two_classes_have_one_score(cls):
    check(small(cls), n_classes=2, n_rows=60)


@pytest.mark.parametrize(
    "model",
    [
        *(ind.SVC(kernel=kernel, coef0=0.5) for kernel in ("linear", "poly", "sigmoid")),
        *(small(ind.MLPRegressor, activation=name) for name in ("identity", "relu", "logistic", "tanh", "silu")),
        ind.NaiveBayesClassifier(n_bins=4, priors=[0.5, 0, 0.5]),
        ind.BayesNetClassifier(structure="naive"),
        ind.BayesNetClassifier(structure="hill_climb", max_parents=1, alpha=1e-9),
        ind.PolynomialRegression(degree=3, alpha=1.0),
        ind.PolynomialRegression(degree=0),
        ind.C45Classifier(confidence=None, min_samples_leaf=1),
        ind.DecisionTreeClassifier(min_impurity_decrease=9.0),
        ind.AdaBoostClassifier(ind.C45Classifier(min_samples_leaf=8), n_estimators=3),
        ind.AdaBoostRegressor(ind.LinearRegression(), n_estimators=4, random_state=0),
        ind.BaggingClassifier(ind.NaiveBayesClassifier(), 3, max_features=3, voting="hard", random_state=0),
        ind.BaggingRegressor(n_estimators=3, max_features=3, random_state=0),
    ],
    ids=lambda model: "".join(repr(model).split())[:60],
)
def test_settings_that_change_the_arithmetic(model):
    check(model, n_rows=60)


def test_a_log_link():
    check(small(ind.GradientBoostingRegressor, loss="poisson"), change=lambda X, y: (X, np.exp(y / 3)))


def test_several_targets():
    check(ind.LinearRegression(), change=lambda X, y: (X, np.column_stack([y, y * y])))


def test_one_class():
    check(ind.NaiveBayesClassifier(), change=lambda X, y: (X, np.full(len(y), 7)))


@pytest.mark.parametrize(
    ("cls", "n_levels"),
    [
        (ind.DecisionTreeRegressor, 61),
        (ind.RandomForestRegressor, 61),
        (ind.RandomForestRegressor, 90),
        (ind.ID3Classifier, 70),
        (ind.C45Classifier, 70),
        (ind.GradientBoostingRegressor, 40),
        (ind.GradientBoostingClassifier, 90),
        (ind.LinearRegression, 300),
        (ind.MLPRegressor, 300),
    ],
)
def test_many_levels(cls, n_levels):
    rng = np.random.default_rng(0)
    level = np.append(np.arange(n_levels), rng.geometric(5 / n_levels, 1500) % n_levels)
    X = pd.DataFrame({"town": [f"t{at}" for at in level], "x": rng.normal(size=len(level))})
    y = rng.normal(size=n_levels)[level] + X.x / 3
    model = small(cls, max_depth=4, max_iter=3).fit(X, np.digitize(y, [-0.5, 0.5]) if is_classifier(cls()) else y)
    assert_exported(model, awkward_rows(model, X[:400]))


def blend(cls, models, finish, view, scale=None):
    members = tuple(Member("tree", folds, 1 / len(models), scale) for folds in models)
    return cls.of(Mixture(members, finish), view)


def test_a_calibrated_ensemble_with_costs_whose_folds_lack_a_class_a_level_and_a_column():
    X, y = mixed_table(ind.SVC, 120)
    part = (y != "mid") & (X.colour != "red")
    whole = ind.NaiveBayesClassifier().fit(X, y)
    folds = ind.LogisticRegression().fit(X[part].assign(shape=None), y[part]), ind.LogisticRegression().fit(X, y)
    finish = Finish(np.array([0.3, 0.5, 0.2]), 0.7, np.array([[0, 1, 1], [9, 0, 4], [1, 1, 0.0]]))
    model = blend(BlendClassifier, [(whole,), folds], finish, whole)
    assert (model.predict(X) != model.classes_[model.predict_proba(X).argmax(axis=1)]).any()
    assert_exported(model, awkward_rows(model, X))


def test_a_log_scale():
    X, y = mixed_table(ind.SVR, 120)
    scale = LogScale(0.5, -2.0, 2.0, 1.1)
    line = ind.LinearRegression().fit(X, y)
    assert_exported(blend(BlendRegressor, [(line,)], Finish(np.array([2.0]), 0.9), line, scale), awkward_rows(line, X))


def test_dates_and_their_parts():
    rng = np.random.default_rng(0)
    moments = pd.to_datetime(rng.integers(-3e9, 5e9, 300), unit="s") + pd.to_timedelta(np.arange(300) % 4 / 4, unit="s")
    edges = pd.to_datetime(["1900-03-01", "2000-02-29", "2100-02-28 23:59:59", "1969-12-31 23:59:59"], format="ISO8601")
    X = pd.DataFrame({"when": moments.append(edges).as_unit("us")})
    model = ind.LinearRegression().fit(X, X.when.dt.month + X.when.dt.hour * X.when.dt.day_of_week + X.when.dt.year)
    assert model.schema_.n_features == 4
    assert_exported(model, awkward_rows(model, X))


def test_an_array_gives_one_input_matrix():
    X = np.random.default_rng(0).poisson(2, (50, 4)).astype(float)
    model = ind.MultinomialNB().fit(X, X[:, 0] > X[:, 3])
    X[::7, 1] = np.nan
    for rows in (X, X[:1]):
        labels, chances = onnx_session(to_onnx(model)).run(None, {"X": rows})
        assert_allclose(chances, model.predict_proba(rows), atol=1e-12)
        assert labels.tolist() == model.predict(rows).tolist()
    assert_exported(model, pd.DataFrame(X, columns=["x0", "x1", "x2", "x3"]), ["sqlite"])
