"""Tables on which workbenches mislead, under default settings, and clean ones on which nothing may cry wolf."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer, load_diabetes, load_iris, load_wine

import inducer
from inducer import AutoClassifier, AutoRegressor, read_table
from inducer.report.wording import verdict
from inducer.selection.apply import predict_table, watch_for
from inducer.selection.job import run_job
from inducer.selection.options import JobOptions
from inducer.table import as_table
from tests.selection.tables import customers

ALARMS = {"leak", "no_signal", "imbalance", "duplicates"}
QUICK = ["tree", "boosting"]


def job(frame, target="churn", **options):
    return run_job(as_table(frame), JobOptions(target, **{"learners": QUICK} | options))


def found(result, kind):
    return [finding for finding in result.findings if finding.kind == kind]


def noisy_copy(frame, share):
    flipped = np.random.default_rng(1).random(len(frame)) < share
    return np.where((frame.churn == "yes") ^ flipped, "closed", "open")


LEAKS = {
    "a recoding": lambda frame: noisy_copy(frame, 0),
    "a recoding with slips": lambda frame: noisy_copy(frame, 0.01),
    "an amount": lambda frame: (frame.churn == "yes") * frame.spend,
    "blanks": lambda frame: frame.spend.where(frame.churn == "yes"),
    "blanks in most cases": lambda frame: frame.spend.where((frame.churn == "yes") & (frame.index % 4 > 0)),
}


@pytest.mark.parametrize("kind", LEAKS)
def test_a_leak_is_named_with_the_score_without_it(kind):
    frame = customers(1000)
    (leak,) = found(job(frame.assign(status=LEAKS[kind](frame))), "leak")
    assert leak.columns == ["status"]
    assert leak.details["score_without"]["accuracy"] == pytest.approx(0.9, abs=0.04)


def test_two_leaks_do_not_hide_each_other_and_a_number_leaks_too():
    frame = customers(1000)
    twice = frame.assign(tax=frame.spend * 0.2, total=np.log(frame.spend + 100))
    (leak,) = found(job(twice, "spend"), "leak")
    assert leak.columns == ["tax", "total"]
    assert leak.details["score_without"]["rmse"] == pytest.approx(60, rel=0.15)


@pytest.mark.parametrize("load", [load_iris, load_wine, load_breast_cancer, load_diabetes])
def test_clean_tables_raise_no_alarm(load):
    result = job(load(as_frame=True).frame, "target")
    assert not ALARMS & {finding.kind for finding in result.findings}


@pytest.mark.parametrize("name", ["vote", "credit-g", "glass", "hypothyroid", "labor", "soybean", "cpu"])
def test_public_tables_raise_no_alarm(shared_data, name):
    table = read_table(shared_data / f"arff/{name}.arff")
    result = run_job(table, JobOptions(table.columns[-1], learners=["forest"], params={"n_estimators": 20}))
    assert not {"leak", "no_signal", "imbalance"} & {finding.kind for finding in result.findings}


def test_random_labels_have_no_signal_and_picking_a_winner_does_not_flatter_the_estimate():
    winners, estimates, flagged = [], [], []
    for seed in range(8):
        rng = np.random.default_rng(seed)
        frame = pd.DataFrame(rng.normal(size=(60, 6)), columns=list("abcdef")).assign(churn=rng.permutation(60) % 2)
        result = job(frame, learners=["tree", "c45", "naive-bayes", "adaboost"], metric="accuracy")
        winners.append(result.chosen.score)
        estimates.append(result.as_json()["estimate"]["accuracy"])
        flagged.append(bool(found(result, "no_signal")))
    assert sum(flagged) >= 7
    assert np.mean(estimates) < 0.55 < np.mean(winners)


def test_a_rare_class_gets_a_metric_and_a_threshold_that_catch_it(tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(8000, 2)), columns=["a", "b"])
    frame["churn"] = np.where(rng.random(8000) < 1 / (1 + np.exp(5.6 - 1.5 * frame.a)), "yes", "no")
    result = job(frame)
    report = result.as_json()
    assert (report["metric"], bool(found(result, "imbalance"))) == ("average_precision", True)
    assert report["holdout"]["recall"] > 0.1
    assert " catches " in verdict(result)[0]
    inducer.save(result.model, tmp_path / "model")
    model = inducer.load(tmp_path / "model")
    assert report["threshold"] < 0.4
    assert ((model.predict(frame) == "yes") == (model.predict_proba(frame)[:, 1] > report["threshold"])).all()


@pytest.mark.parametrize("column", ["day", "note"])
def test_the_weekday_or_a_text_decides(column):
    rng = np.random.default_rng(0)
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 1500, 400), "D")
    late = days.day_of_week >= 5
    notes = [f"order {n} was {'delayed' if flag else 'sent'} by the depot in the north" for n, flag in enumerate(late)]
    X = pd.DataFrame({column: days if column == "day" else notes, "noise": rng.normal(size=400)})
    assert AutoClassifier(learners=QUICK).fit(X, late).result_["holdout"]["accuracy"] > 0.97


def test_next_months_file_is_checked_against_training():
    model, new = job(customers(600)).model, customers(300, seed=1)

    def alarms(frame):
        return {(finding.kind, *finding.columns) for finding in predict_table(model, as_table(frame)).findings}

    assert not any(alarms(new[:n_rows]) for n_rows in (1, 5, 30, 300))
    assert alarms(new.assign(age=new.age * 12)) == alarms(new[:1].assign(age=700)) == {("shift", "age")}
    assert alarms(new.assign(age=new.age / 12)) == alarms(new.assign(age=np.nan)) == {("shift", "age")}
    assert alarms(new.assign(plan="pro")) == {("shift", "plan")}
    assert ("unseen_category", "plan") in alarms(new.replace("plus", "premium"))
    moved, watch = as_table(new.assign(age=new.age + 35)), watch_for(model)
    for start in range(0, 300, 10):
        watch.add(moved[start : start + 10])
    assert watch.findings() == predict_table(model, moved).findings != []


def test_a_text_does_not_hide_a_shift_beside_it():
    frame = customers()
    frame.insert(0, "note", [f"order {n} was sent by the depot in the north" for n in range(300)])
    findings = predict_table(job(frame, learners=["naive-bayes"]).model, as_table(frame.assign(age=700))).findings
    assert [finding.columns for finding in findings] == [["age"]]


def test_a_refit_on_a_log_scale_survives_a_zero_in_the_holdout():
    x = np.random.default_rng(0).normal(size=300)
    frame = pd.DataFrame({"x": x, "day": range(300), "y": np.append(np.exp(x[:-1]), 0)})
    result = job(frame, "y", learners=["linear", "tree"], time="day", refit=True)
    assert result.model.mixture_.members[0].log_scale is not None
    assert result.model.score(frame, frame.y) > 0.9


def test_a_skewed_target_is_tried_on_a_log_scale_without_bias():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 3))
    y = np.exp(0.3 * X.sum(axis=1) + rng.normal(0, 0.5, 3000))
    model = AutoRegressor(learners=QUICK, holdout=0).fit(X[:1000], y[:1000])
    assert any(entry["params"].get("log_target") for entry in model.result_["leaderboard"])
    assert model.predict(X[1000:]).mean() == pytest.approx(y[1000:].mean(), rel=0.05)
