"""Bagging, and what it shares with AdaBoost: members of any kind, and their place in a model file."""

import zipfile

import numpy as np
import polars as pl
import pytest
import sklearn.ensemble
import sklearn.tree
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_classification, make_friedman1
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import inducer
from inducer import (
    AdaBoostClassifier,
    AdaBoostRegressor,
    BaggingClassifier,
    BaggingRegressor,
    C45Classifier,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    GradientBoostingClassifier,
    InputError,
    RandomForestClassifier,
)
from inducer.errors import ModelFileError
from inducer.table import as_table
from tests.learners import answers, mixed_table

OURS = {
    "tree": DecisionTreeClassifier(max_depth=4),
    "stump": DecisionTreeClassifier(max_depth=1),
    "c45": C45Classifier(),
    "forest": RandomForestClassifier(3, max_depth=3),
    "boosting": GradientBoostingClassifier(n_estimators=5),
    "ensemble": AdaBoostClassifier(n_estimators=4),
}
every_member = pytest.mark.parametrize("member", OURS.values(), ids=OURS)
every_ensemble = pytest.mark.parametrize("cls", [BaggingClassifier, AdaBoostClassifier])
X, Y = mixed_table(BaggingClassifier)
NEW, NEW_Y = mixed_table(BaggingClassifier, seed=1)
NEW.loc[:4, "colour"] = "mauve"


def each_answer(model, table):
    pairs = zip(model.estimators_, model.estimators_features_, strict=True)
    return np.array([answers(member, table.iloc[:, columns]) for member, columns in pairs])


@every_member
@pytest.mark.parametrize("max_features", [1.0, 3])
def test_answers_with_the_mean_or_the_vote_of_its_members(member, max_features):
    model = BaggingClassifier(member, 5, max_features=max_features, random_state=0).fit(X, Y)
    shares = each_answer(model, NEW)
    assert {len(columns) for columns in model.estimators_features_} == {3 if max_features == 3 else 5}
    assert_allclose(model.predict_proba(NEW), shares.mean(axis=0), atol=1e-12)
    votes = np.eye(3)[shares.round(9).argmax(axis=2)].mean(axis=0)
    assert_allclose(model.set_params(voting="hard").fit(X, Y).predict_proba(NEW), votes, atol=1e-12)


@pytest.mark.parametrize("member", [DecisionTreeClassifier(), C45Classifier(class_weight="balanced"), OURS["ensemble"]])
def test_a_member_is_its_estimator_fitted_to_its_rows_and_columns(member):
    model = BaggingClassifier(member, 3, max_samples=0.7, max_features=4, bootstrap=False, random_state=0).fit(X, Y)
    for fitted, rows, columns in zip(
        model.estimators_, model.estimators_samples_, model.estimators_features_, strict=True
    ):
        assert len(rows) == 168
        alone = clone(member).fit(X.iloc[rows, columns], Y[rows])
        assert_allclose(fitted.predict_proba(NEW), alone.predict_proba(NEW), atol=1e-9)


def test_out_of_bag_answers_come_from_the_members_that_left_each_row_out():
    table, y = mixed_table(BaggingRegressor)
    model = BaggingRegressor(n_estimators=30, max_features=0.8, oob_score=True, random_state=0).fit(table, y)
    out = np.array([~np.isin(np.arange(len(y)), rows) for rows in model.estimators_samples_])
    expected = (each_answer(model, table) * out).sum(axis=0) / out.sum(axis=0)
    assert out.mean() == pytest.approx(1 / np.e, abs=0.02)
    assert_allclose(model.oob_prediction_, expected)
    assert model.oob_score_ == pytest.approx(1 - np.mean((expected - y) ** 2) / y.var())


def test_without_replacement_a_whole_weight_is_so_many_rows():
    weights = np.arange(len(Y)) % 4
    model = BaggingClassifier(n_estimators=2, bootstrap=False).fit(X, Y, sample_weight=weights)
    assert_array_equal(model.predict_proba(NEW), DecisionTreeClassifier().fit(X, Y, weights).predict_proba(NEW))
    model.set_params(max_samples=100).fit(X, Y, sample_weight=weights)
    assert [member.tree_.weights[0] for member in model.estimators_] == [100, 100]


def test_huge_whole_weights_get_a_warning():
    with pytest.warns(UserWarning, match="nearly every row in every bag"):
        BaggingClassifier().fit(X, Y, sample_weight=np.full(len(Y), 1000))


@pytest.mark.parametrize("name", ["BaggingClassifier", "BaggingRegressor"])
def test_is_as_accurate_as_scikit_learns(name):
    make = make_classification if name == "BaggingClassifier" else make_friedman1
    table, y = make(3000, random_state=0)
    ours, peers = (
        getattr(library, name)(n_estimators=30, random_state=0).fit(table[:600], y[:600]).score(table[600:], y[600:])
        for library in (inducer, sklearn.ensemble)
    )
    assert ours > peers - 0.015


@pytest.mark.parametrize("member", [LogisticRegression(), RidgeClassifier(), KNeighborsClassifier()])
def test_foreign_members_may_lack_weights_probabilities_or_a_class(member):
    table, y = make_classification(300, 6, class_sep=2, random_state=0)
    y = np.where(np.arange(300) == 0, "a rarity", np.where(y, "yes", "no"))
    model = BaggingClassifier(member, 25, max_features=5, oob_score=True, random_state=0).fit(table, y)
    assert model.oob_score_ > 0.9
    assert_allclose(model.predict_proba(table).sum(axis=1), 1)
    assert model.predict_proba(table)[1:, 0].mean() < 0.02


def test_foreign_members_are_the_same_in_other_processes():
    table, y = make_friedman1(100, random_state=0)
    tree = sklearn.tree.DecisionTreeRegressor(max_features=2)
    one, two = (BaggingRegressor(tree, 4, n_jobs=n_jobs, random_state=0).fit(table, y) for n_jobs in (1, 2))
    assert_array_equal(one.predict(table), two.predict(table))


@every_ensemble
def test_a_plain_foreign_member_gets_the_table_as_numbers(cls):
    model = cls(sklearn.tree.DecisionTreeClassifier(max_depth=3), random_state=0).fit(X, Y)
    assert model.score(NEW, NEW_Y) > 0.7
    assert model.feature_importances_.argmax() == 0


@every_ensemble
@pytest.mark.parametrize("form", [lambda frame: frame, as_table, lambda frame: as_table(frame).to_polars()])
def test_a_pipeline_gets_the_users_own_columns(cls, form):
    columns = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["colour"]), (StandardScaler(), ["size"])
    )
    model = cls(make_pipeline(columns, LogisticRegression()), n_estimators=3, random_state=0)
    model.fit(form(X), Y, sample_weight=np.arange(len(Y)) % 5 > 0)
    assert model.score(form(NEW[NEW.columns[::-1]]), NEW_Y) > 0.7
    assert isinstance(form(X), pl.DataFrame) or "red" in model.estimators_[0][0].transformers_[0][1].categories_[0]
    assert model.describe().facts


@every_ensemble
def test_a_subclass_of_ours_keeps_its_own_methods(cls):
    class Contrary(DecisionTreeClassifier):
        def fit(self, X, y, sample_weight=None):
            return super().fit(X[["size"]], y, sample_weight)

    model = cls(Contrary(max_depth=2), n_estimators=2, random_state=0).fit(X, Y)
    assert_array_equal(model.predict(NEW.assign(colour="red", age=0)), model.predict(NEW))


@every_ensemble
@every_member
def test_a_file_holds_one_schema_and_gives_the_same_answers(cls, member, tmp_path):
    model = cls(member, n_estimators=4, random_state=0)
    model.set_params(**{"max_features": 4} if cls is BaggingClassifier else {}).fit(X, Y)
    inducer.save(model, tmp_path / "model")
    loaded = inducer.load(tmp_path / "model")
    assert zipfile.ZipFile(tmp_path / "model").read("manifest.json").count(b'"Schema"') == 1
    assert_array_equal(loaded.predict_proba(NEW), model.predict_proba(NEW))
    assert_array_equal(loaded.feature_importances_, model.feature_importances_)


def test_a_foreign_member_cannot_be_saved(tmp_path):
    model = BaggingRegressor(LinearRegression()).fit(*make_friedman1(30))
    with pytest.raises(InputError, match=r"model\.estimator: it is a sklearn.*LinearRegression"):
        inducer.save(model, tmp_path / "model")


def _break_child(trees):
    trees.nodes["child"][0] = 10**6


DAMAGE = {
    "child": (BaggingClassifier(), lambda model: _break_child(model.members_)),
    "nested child": (BaggingClassifier(OURS["forest"]), lambda model: _break_child(model.members_[1]["trees_"])),
    "own schema": (BaggingClassifier(OURS["forest"]), lambda model: model.members_[0].update(n_features_in_=1)),
    "columns": (BaggingClassifier(), lambda model: vars(model).update(seen_=np.ones((10, 9), bool))),
    "count": (BaggingClassifier(), lambda model: vars(model).update(seen_=model.seen_[1:])),
    "kind": (BaggingClassifier(), lambda model: vars(model).update(estimator_=DecisionTreeRegressor())),
    "alpha": (AdaBoostClassifier(), lambda model: model.estimator_weights_.fill(np.nan)),
    "prior": (AdaBoostClassifier(), lambda model: vars(model).update(class_prior_=np.ones(1))),
    "no trees": (AdaBoostRegressor(), lambda model: vars(model).update(members_=[])),
}


@pytest.mark.parametrize("case", DAMAGE)
def test_a_damaged_file_is_refused(case, tmp_path):
    model, damage = DAMAGE[case]
    model = clone(model).fit(*mixed_table(type(model)))
    damage(model)
    inducer.save(model, tmp_path / "model")
    with pytest.raises(ModelFileError, match="not consistent"):
        inducer.load(tmp_path / "model")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"estimator": DecisionTreeRegressor()}, "'estimator' of BaggingClassifier must be a classifier"),
        ({"estimator": DecisionTreeClassifier}, "'estimator'"),
        ({"estimator": DecisionTreeClassifier(max_depth=0)}, "max_depth"),
        ({"max_features": 6}, "max_features is 6"),
        ({"max_samples": 241, "bootstrap": False}, "max_samples asks for more than the 240 rows"),
        ({"oob_score": True, "bootstrap": False}, "oob_score"),
    ],
)
def test_slips_are_named(settings, message):
    with pytest.raises(InputError, match=message):
        BaggingClassifier(**settings).fit(X, Y)
