import itertools

import numpy as np
import pandas as pd
import pytest

from inducer import read_table
from inducer.report.insight import look_into, probe
from inducer.selection.job import run_job
from inducer.selection.options import JobOptions
from inducer.table import as_table
from tests.selection.tables import customers

AMPLE = 1e6


def fitted(frame, target="y", learner="linear", test=None, **options):
    return run_job(as_table(frame), JobOptions(target, learners=[learner], **options), test)


def normal_columns(n_rows, n_columns):
    return pd.DataFrame(np.random.default_rng(0).normal(size=(n_rows, n_columns))).add_prefix("c")


def rises(insight):
    return {one.column: one.rise for one in insight.importance.ranking}


@pytest.fixture(scope="module")
def line():
    X = normal_columns(3000, 4)
    kind = np.random.default_rng(1).choice(["a", "b"], len(X))
    return fitted(X.drop(columns="c3").assign(kind=kind, y=3 * X.c0 - X.c1 + 4 * (kind == "b") + X.c3))


def test_importance_is_what_theory_gives_for_a_line(line):
    # Shuffling a term of variance v adds 2v to the squared error, which is 1.
    expected = {
        name: np.sqrt(1 + 2 * variance) - 1 for name, variance in {"c0": 9, "kind": 4, "c1": 1, "c2": 0}.items()
    }
    importance = look_into(line, AMPLE).importance
    assert [one.column for one in importance.ranking] == list(expected)
    assert importance.loss == pytest.approx(line.trial.assessment.scores["rmse"])
    for one in importance.ranking:
        assert abs(one.rise - expected[one.column]) < 3 * one.std_error + 0.01 < 0.5


def test_effects_are_the_terms_of_a_line(line):
    effects = {effect.column: effect for effect in look_into(line, AMPLE).effects}
    assert np.diff(effects["c0"].answers[:, 0]) / np.diff(effects["c0"].values) == pytest.approx(3, abs=0.1)
    assert effects["kind"].values == ["a", "b"]
    assert np.diff(effects["kind"].answers[:, 0]) == pytest.approx(4, abs=0.15)


def test_the_small_tree_is_small_and_scored_on_the_holdout(line):
    sketch, holdout = look_into(line, AMPLE).sketch, line.material.holdout
    assert sketch.tree.get_n_leaves() <= 7
    predicted = sketch.tree.predict(holdout.X)
    assert sketch.score == pytest.approx(np.sqrt(np.mean((predicted - holdout.y) ** 2)))


def test_the_seed_fixes_the_figures(line):
    assert look_into(line, AMPLE).importance == look_into(line, AMPLE).importance


def test_a_slow_model_is_asked_about_fewer_rows_in_the_time_given(line, monkeypatch):
    clock, predict = [0.0], probe.predict_with

    def slowly(model, target, X):
        clock[0] += len(X) / 1000
        return predict(model, target, X)

    monkeypatch.setattr(probe, "predict_with", slowly)
    for module in "inducer.report.insight", "inducer.report.insight.probe":
        monkeypatch.setattr(f"{module}.working_time", lambda: clock[0])
    insight = look_into(line, 2.0)
    assert 1 < clock[0] <= 2.2
    assert insight.importance.n_rows < len(line.material.holdout)
    assert insight.importance.ranking[0].column == insight.effects[0].column == "c0"


@pytest.mark.parametrize("holdout", [0, 0.5])
def test_noise_that_a_model_memorised_gets_no_credit(holdout):
    X = normal_columns(600, 3)
    frame = X.drop(columns="c2").assign(y=X.c0 + X.c2)
    found = rises(look_into(fitted(frame, learner="knn", params={"n_neighbors": 1}, holdout=holdout), AMPLE))
    assert found["c0"] > 0.3
    assert abs(found["c1"]) < 0.15


def test_screening_keeps_the_few_columns_that_matter_among_many():
    X = normal_columns(200, 120)
    result = fitted(X.assign(y=(X.c7 > 0) + 2.0 * (X.c50 > 0) + 4.0 * (X.c119 > 0)), learner="tree", task="regression")
    insight = look_into(result, AMPLE)
    assert list(rises(insight))[:3] == ["c119", "c50", "c7"]
    assert len(insight.importance.ranking) <= 40 < insight.importance.n_columns == 120


def test_log_loss_counts_rows_by_their_weight():
    result = fitted(customers(), "churn", weight="spend", ignore=["customer_id"], holdout=0.5)
    assert look_into(result, AMPLE).importance.loss == pytest.approx(result.trial.assessment.scores["log_loss"])


def test_a_text_is_one_column_and_its_telling_words_are_found():
    rng, labels = np.random.default_rng(0), ["win", "meet"] * 200
    filler = ["".join(letters) for letters in itertools.product("abcd", "eiou")]
    texts = [" ".join([*rng.choice(filler, 8), label]) for label in labels]
    insight = look_into(fitted(pd.DataFrame({"text": texts, "y": labels}), learner="naive-bayes"), AMPLE)
    assert list(rises(insight)) == ["text"]
    assert set(insight.effects[0].values[:2]) == {"win", "meet"}


@pytest.mark.parametrize("separate_test", [False, True])
def test_mistakes_name_the_lines_of_their_file(tmp_path, separate_test):
    X = normal_columns(150, 2)
    frame = X.assign(y=np.where((X.c0 > 0) ^ (X.index == X.c0.argmax()), "up", "down"))
    frame.loc[3, "y"] = None
    frame[["y", "c1", "c0"]].to_csv(tmp_path / "rows.csv", index=False)
    table = read_table(tmp_path / "rows.csv")
    result = fitted(frame.assign(c1=-X.c1), test=table) if separate_test else fitted(table, holdout=0)
    insight = look_into(result, AMPLE)
    assert insight.mistakes[0].row.origin.lines.tolist() == [X.c0.argmax() + 2]
    assert next(iter(rises(insight))) == "c0"
