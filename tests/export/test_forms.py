"""Names, spellings, sizes and refusals, and the forms that people read."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.exceptions import NotFittedError
from sklearn.tree import DecisionTreeClassifier as ForeignTree

import inducer as ind
from inducer.estimators.blend import BlendClassifier, BlendRegressor, Finish, LogScale, Member, Mixture
from inducer.export import sql_terms, to_dot, to_onnx, to_rules, to_sql
from tests.export.engines import assert_exported, in_duckdb, in_sqlite, onnx_session, run_onnx
from tests.selection.tables import customers

every_database = pytest.mark.parametrize("database", [in_duckdb, in_sqlite])
NAME, LEVELS = 'R&D <"€">, net', ["<18", "it's", "a\\b {0} &lt;", "'); --\n?"]
FRAME = customers(120)
X = FRAME[["age", "plan"]]


@pytest.fixture(scope="module")
def odd():
    frame = pd.DataFrame({NAME: LEVELS * 4, "prediction": np.repeat([0.1, 0.2], 8), "_0": 1.0})
    labels = np.where(frame.prediction > 0.15, 'say "no"', frame[NAME])
    return ind.ID3Classifier().fit(frame, labels), frame


def test_names_levels_and_labels_stay_literal(odd):
    model, frame = odd
    assert_exported(model, frame)
    assert [port.name for port in onnx_session(to_onnx(model)).get_outputs()] == ["prediction_", "probabilities"]
    assert r'[label="R&D <\"€\">, net = <18"]' in to_dot(model)
    assert r"a\\b {0} &amp;lt;" in to_dot(model)
    assert f"if {NAME} = it's and prediction <= 0.15 then it's" in to_rules(model)


@every_database
def test_a_missing_column_is_an_error_and_not_a_word(database, odd):
    with pytest.raises(Exception, match="R&D"):
        database(to_sql(odd[0]), odd[1].drop(columns=NAME))


@every_database
def test_text_cells_are_read_as_predict_reads_them_or_else_give_null(database):
    train = X.assign(day=pd.date_range("2020-01-01", periods=len(X), freq="31h"))
    model = ind.LinearRegression().fit(train, FRAME.spend)
    good = pd.DataFrame(
        {
            "age": ["41", " 4.15e1 ", "", "NA", None, "-3"],
            "plan": ["PRO", " plus ", "", "n/a", None, "gold"],
            "day": ["2020-02-29", "2020-03-01T07:30", "", "2020-03-01 07:30:15.25", None, "2020-03-01T23:00:00Z"],
        }
    )
    assert_allclose(np.ravel(database(to_sql(model), good)), model.predict(good), rtol=1e-11)
    bad = pd.concat([good[:1].assign(age=cell) for cell in ("1,234", "old", "inf")])
    bad = pd.concat([bad, *(good[:1].assign(day=cell) for cell in ("01/03/2020", "2020-03-01 07:30:00-05"))])
    assert database(to_sql(model), bad) == [(None,)] * 5


def test_truths_and_codes_are_known_in_any_type():
    train = pd.DataFrame({"member": [True, False] * 6, "zone": pd.Categorical([1, 2, 3] * 4)})
    model = ind.LinearRegression().fit(train, train.member + 10.0 * train.zone.astype(int))
    assert_exported(model, train.astype({"zone": float}))


@pytest.mark.parametrize("cls", [ind.DecisionTreeRegressor, ind.RandomForestRegressor])
def test_thresholds_keep_every_bit(cls):
    values = np.exp(np.random.default_rng(0).uniform(-40, 40, 150))
    frame = pd.DataFrame({"x": np.concatenate([values, np.nextafter(values, np.inf)])})
    model = cls(**({"n_estimators": 2} if cls is ind.RandomForestRegressor else {})).fit(frame, np.arange(300.0))
    assert_exported(model, frame)


def test_sums_and_nesting_keep_within_the_engines_limits(monkeypatch):
    many = ind.GradientBoostingRegressor(n_estimators=1100, max_depth=1, learning_rate=0.01).fit(X, FRAME.spend)
    assert_exported(many, X[:9])
    line = pd.DataFrame({"x": np.arange(2048.0)})
    bushy = ind.DecisionTreeRegressor().fit(line, line.x)
    assert bushy.get_depth() == 11
    assert_exported(bushy, line[::7])
    monkeypatch.setattr(sql_terms, "MOST_SQLITE_COLUMNS", 1)
    with pytest.warns(UserWarning, match="SQLite cannot"):
        to_sql(many)
    for limit in ("MOST_STEPS", "MOST_TERMS"):
        monkeypatch.setattr(sql_terms, limit, 5)
        with pytest.raises(ind.InputError, match=f"over 5 {limit[5:].lower()}. Export it to ONNX"):
            to_sql(many)


def lone(cls, tree, finish, scale=None):
    return cls.of(Mixture((Member("tree", (tree,), 1.0, scale),), finish), tree)


def test_rules_and_graphs_give_the_answers_of_a_threshold_or_log_scale():
    x = pd.DataFrame({"x": [0.0] * 10 + [1.0] * 10})
    tree = ind.DecisionTreeClassifier().fit(x, ["no"] * 17 + ["yes"] * 3)
    eager = lone(BlendClassifier, tree, Finish(np.array([0.85, 0.15]), 1.0, np.array([[0, 1], [4.0, 0]])))
    assert to_rules(tree) == "if true then no  (support 20, confidence 85.0%)\n"
    assert to_rules(eager).splitlines()[1] == "if x > 0.5 then yes  (support 10, confidence 30.0%)"
    assert_exported(eager, x)
    logged = ind.DecisionTreeRegressor().fit(x, np.log(100 + 900 * x.x))
    assert '"1000 (10 rows)"' in to_dot(lone(BlendRegressor, logged, Finish(np.ones(1)), LogScale(0.0, 0.0, 9.0)))


def test_a_network_is_a_graph():
    model = ind.BayesNetClassifier().fit(X, FRAME.churn)
    assert to_dot(model) == model.network_.to_dot()


def test_a_calibrated_model_is_exported_as_its_estimator():
    tree = ind.DecisionTreeClassifier(max_depth=2).fit(X[:60], FRAME.churn[:60])
    assert to_sql(ind.calibrate(tree, X[60:], FRAME.churn[60:])) == to_sql(tree)
    assert len(run_onnx(tree, X[:1])[0]) == 1


@pytest.mark.parametrize("export", [to_onnx, to_sql])
def test_what_cannot_be_exact_is_refused_by_name(export):
    y, notes = FRAME.churn, [f"the customer wrote to us about invoice number {at} again" for at in range(len(X))]
    knn, line = ind.KNeighborsClassifier().fit(X, y), ind.LogisticRegression().fit(X, y)
    members = Member("knn", (knn,), 0.5), Member("linear", (line,), 0.5)
    either = pd.DataFrame([(a, b, a | b) for a in (False, True) for b in (False, True)] * 51, columns=list("abc"))
    either = either.sort_values(["a", "b"], ignore_index=True)
    for model, words in [
        (knn, "knn cannot .* --learner boosting"),
        (BlendClassifier.of(Mixture(members, Finish(np.full(2, 0.5))), knn), "ensemble.* knn .* --learner linear\\.$"),
        (ind.BaggingClassifier(ForeignTree(), 2).fit(X[["age"]], y), "sklearn.tree"),
        (ind.LogisticRegression().fit(X.assign(notes=notes), y), "'notes'.*--ignore"),
        (ind.SVC(kernel=lambda a, b: a @ b.T).fit(X, y), "a function"),
        (ind.BayesNetClassifier(structure="hill_climb").fit(either, either.index % 2), "max_parents=1"),
        (ForeignTree(), "own estimators"),
    ]:
        with pytest.raises(ind.InputError, match=words):
            export(model)
    with pytest.raises(NotFittedError):
        export(ind.SVC())


@pytest.mark.parametrize("export", [to_dot, to_rules])
def test_only_a_single_tree_has_rules(export):
    with pytest.raises(ind.InputError, match=r"learner is forest\. Fit one with --learner tree"):
        export(ind.RandomForestClassifier(2).fit(X, FRAME.churn))
