"""The search, the ensemble, costs, budgets, clusters and the Auto estimators."""

import json
import os
import pickle
import signal
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.stats import binomtest
from sklearn import metrics
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score

import inducer
from inducer import AutoClassifier, AutoRegressor, InputError, _threads
from inducer.catalog import CATALOG
from inducer.estimators.blend import Blend
from inducer.report.wording import search_sentences, verdict
from inducer.selection import candidates, runners, splits
from inducer.selection.dataset import Dataset
from inducer.selection.job import run_job
from inducer.selection.mixing import best_sharpness, mix_weights
from inducer.selection.options import JobOptions
from inducer.selection.target import Target
from inducer.table import Table, as_table
from tests.selection.tables import customers

SOME = ["tree", "naive-bayes", "boosting"]


def job(frame, target="churn", progress=lambda *_: None, **options):
    result = run_job(as_table(frame), JobOptions(target, **{"learners": SOME} | options), progress=progress)
    json.dumps(result.as_json(), allow_nan=False)
    return result


def timeless(result):
    report = result.as_json()
    for entry in (*report["leaderboard"], report["simplest"]):
        entry["seconds"] = None
    return report


def test_weights_find_a_known_mixture_and_calibration_a_known_slope():
    rng = np.random.default_rng(0)
    parts = rng.normal(size=(3, 5000, 1))
    tested = Dataset(Table((), (), 5000), (0.7 * parts[0] + 0.3 * parts[1])[:, 0], None, Target("y"))
    assert_allclose(mix_weights(list(parts), tested), [0.7, 0.3, 0], atol=0.02)
    slight = replace(tested, y=(0.96 * parts[0] + 0.04 * parts[1])[:, 0])
    assert mix_weights(list(parts), slight).tolist() == [1, 0, 0]
    odds = 2 * parts[0, :, 0]
    y = (rng.random(5000) < 1 / (1 + np.exp(-odds))).astype(np.intp)
    slope = LogisticRegression(C=np.inf, fit_intercept=False).fit(odds[:, None] / 2, y).coef_.item()
    timid = 1 / (1 + np.exp(np.c_[odds, -odds] / 2))
    tested = Dataset(tested.X, y, None, Target("y", [0, 1], ["0", "1"]))
    assert best_sharpness(timid, tested, np.array([0.5, 0.5])) == pytest.approx(slope, abs=0.01)


@pytest.mark.parametrize("target", ["churn", "spend"])
@pytest.mark.filterwarnings("ignore:Column .customer_id")
def test_the_ensemble_is_its_members_weighted_and_survives_saving(target, tmp_path):
    frame, learners = customers(), ["forest", "boosting"]
    result = job(frame, target, learners=learners)
    model = result.model
    assert (result.chosen.learner, isinstance(model, Blend)) == ("ensemble", True)
    ask = "predict_proba" if target == "churn" else "predict"
    members, finish = model.mixture_.members, model.mixture_.finish
    mean = sum(one.weight * np.mean([getattr(each, ask)(frame) for each in one.models], axis=0) for one in members)
    assert_allclose(getattr(model, ask)(frame), finish.calibrated(mean, target == "churn"))
    inducer.save(model, tmp_path / "model")
    assert_array_equal(getattr(inducer.load(tmp_path / "model"), ask)(frame), getattr(model, ask)(frame))
    assert "boosting" in repr(model.describe()) or "forest" in repr(model.describe())
    assert clone(model).fit(frame.drop(columns=target), frame[target]).score(frame, frame[target]) > 0.8
    assert timeless(job(frame, target, learners=learners, jobs=1)) == timeless(result)


def test_the_user_may_prefer_a_single_or_a_simple_model():
    accurate, single, simple = (job(customers(), prefer=kind) for kind in ("accurate", "single", "simple"))
    board = accurate.comparison.leaderboard
    assert single.chosen.score == next(entry.score for entry in board if entry.learner != "ensemble")
    assert simple.chosen.learner == accurate.comparison.simplest.learner == "tree"
    assert simple.chosen.score <= board[0].score + board[0].std_error
    assert type(simple.model) is inducer.DecisionTreeClassifier


@pytest.mark.parametrize("costs", [{"fn": 9}, {"yes": 9}, {"yes:no": 18, "fp": 2}])
def test_costs_set_the_threshold_and_the_metric(costs):
    report = job(customers(), costs=costs).as_json()
    (_, false_alarms), (misses, _) = report["confusion"]["counts"]
    assert (report["metric"], report["threshold"]) == ("cost", pytest.approx(0.1))
    assert report["holdout"]["cost"] == pytest.approx((9 * misses + false_alarms) * costs.get("fp", 1) / 60)


def test_with_costs_the_baseline_is_the_cheapest_answer_and_is_called_so():
    result = job(customers(), learners=["tree"], costs={"fn": 9})
    assert result.as_json()["baseline"]["recall"] == 1
    assert verdict(result)[1].startswith("Always giving the cheapest answer")


def test_a_refit_predicts_a_class_that_only_the_holdout_had():
    frame = customers().assign(day=range(300))
    frame.loc[270:, ["age", "churn"]] = np.c_[np.arange(200, 230).astype(object), ["late"] * 30]
    result = job(frame, learners=["tree", "naive-bayes"], time="day", refit=True)
    assert result.model.mixture_.finish.sharpness != 1
    assert set(result.model.predict(frame[270:])) == {"late"}


def test_no_training_row_is_tested_as_the_copy_of_a_later_one():
    frame = pd.concat([customers(100)] * 3, ignore_index=True).assign(row_id=range(300))
    result = job(frame, learners=["tree"], time="row_id")
    assert result.material.holdout.X["row_id"].min() > result.material.train.X["row_id"].max()


def test_a_rare_class_is_the_positive_one_even_if_it_is_spelt_no():
    frame = customers(600)
    frame["churn"] = np.where(frame.age > 78, "no", "yes")
    report = job(frame, learners=["tree"]).as_json()
    assert (report["positive"], report["metric"]) == ("no", "average_precision")


def test_costs_that_make_no_sense_are_refused():
    for options in ({"costs": {"maybe": 2}}, {"costs": {"fn": -1}}, {"metric": "cost"}, {"budget": 0}):
        with pytest.raises(InputError, match=r"cost|kind of error|budget"):
            job(customers(), **options)


def test_holdout_scores_and_their_intervals():
    result = job(customers(1000), learners=["tree"])
    scores, outcome = result.as_json()["holdout"], result.trial.assessment.outcome
    (tn, fp), (fn, tp) = metrics.confusion_matrix(outcome.y, outcome.predicted).tolist()
    for name, k, n in ("tpr", tp, tp + fn), ("tnr", tn, tn + fp), ("fpr", fp, tn + fp), ("precision", tp, tp + fp):
        assert scores[name] == pytest.approx(k / n)
        assert scores["intervals"][name] == pytest.approx(tuple(binomtest(k, n).proportion_ci()))
    for name in ("roc_auc", "log_loss", "f1", "average_precision", "balanced_accuracy"):
        low, high = scores["intervals"][name]
        assert scores[name] - 0.2 < low < scores[name] < high < scores[name] + 0.2


def test_weak_candidates_are_dropped_after_one_fold_and_listed():
    result = job(customers(5000), params={"n_estimators": 1, "learning_rate": 1e-6})
    assert {entry.learner for entry in result.comparison.leaderboard} == {"ensemble", "tree", "naive-bayes"}
    assert any(one.learner == "boosting" and "first round" in one.reason for one in result.comparison.skipped)


def test_a_small_table_drops_weak_settings_but_ranks_every_learner():
    comparison = job(customers(), params={"n_estimators": 1, "learning_rate": 1e-6}).comparison
    assert [entry.learner for entry in comparison.leaderboard].count("boosting") == 1
    assert [one.learner for one in comparison.skipped].count("boosting") == 3


def test_in_time_the_first_round_has_the_longest_past():
    folds = splits.make_folds(np.arange(6000), None, True, rng := np.random.default_rng(0))
    assert [len(fold.train) for fold in splits.first_round(folds, 1, rng).folds] == [5000]


@pytest.mark.parametrize(("noise", "holders"), [(0.0, ["knn"]), (2.0, [])])
def test_training_rows_are_kept_only_for_a_clear_gain(monkeypatch, noise, holders):
    monkeypatch.setattr(candidates, "CATALOG", {name: CATALOG[name] for name in ("tree", "linear", "knn")})
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(400, 2)), columns=["a", "b"])
    frame["y"] = frame.a + np.sin(2 * frame.b) / 3 + rng.normal(0, noise, 400)
    result = job(frame, "y", learners=[])
    assert result.holding_rows == holders
    assert any("holds training rows" in sentence for sentence in search_sentences(result)) == bool(holders)
    assert "knn" in job(frame, "y", learners=["tree", "linear", "knn"]).chosen.params


def test_a_large_table_gets_one_fold_after_a_round_on_a_sample(monkeypatch):
    monkeypatch.setattr(splits, "_ONE_FOLD_FROM", 1000)
    monkeypatch.setattr(splits, "_FIRST_ROUND_ROWS", (400, 400))
    result = job(customers(2000))
    assert result.comparison.folds == 1
    assert 0 < result.chosen.std_error < 0.1
    assert result.as_json()["holdout"]["accuracy"] > 0.85


def set_clock(monkeypatch, done):
    for module in ("job", "search", "assembly", "trials"):
        monkeypatch.setattr(f"inducer.selection.{module}.working_time", lambda: sum(done))
    monkeypatch.setattr(_threads, "working_time", lambda: sum(done))


@pytest.mark.parametrize(("budget", "ranked"), [(0.01, ["tree"]), (6, ["tree"]), (10, ["boosting", "tree"])])
def test_a_candidate_that_the_budget_cuts_off_is_not_ranked(monkeypatch, budget, ranked):
    done, real = [], runners.run_trial  # Each trial takes a second, and nothing else takes any time.
    monkeypatch.setattr(runners, "run_trial", lambda *arguments: (real(*arguments), done.append(1))[0])
    set_clock(monkeypatch, done)
    result = job(customers(), budget=budget, jobs=1)
    assert sorted({entry.learner for entry in result.comparison.leaderboard} - {"ensemble"}) == ranked
    assert len(done) <= max(budget, 3)
    assert all("the budget" in one.reason for one in result.comparison.skipped)
    assert "naive-bayes" in [one.learner for one in result.comparison.skipped]


@pytest.mark.parametrize(("budget", "at_least"), [(3000, 1000), (15_000, 4800)])
def test_a_budget_too_short_for_the_folds_goes_into_the_final_fit(monkeypatch, budget, at_least):
    done, real = [], Dataset.fit  # A row takes a second to learn.
    monkeypatch.setattr(Dataset, "fit", lambda data, model: (real(data, model), done.append(len(data)))[0])
    monkeypatch.setattr(splits, "_FIRST_ROUND_ROWS", (200, 200))
    monkeypatch.setattr("inducer.selection.job.leaks", lambda *_: [])
    set_clock(monkeypatch, done)
    result = job(customers(6000), learners=["tree"], budget=budget, jobs=1)
    (sampled,) = [finding.details for finding in result.findings if finding.kind == "sampled"]
    assert sampled == {"compared_on": 200, "learned_from": pytest.approx(done[-1], abs=2)}
    assert at_least <= done[-1] < sum(done) <= budget
    assert result.as_json()["holdout"]["accuracy"] > 0.85


@pytest.mark.parametrize("jobs", [1, 2])
def test_ctrl_c_keeps_the_best_finished_model(jobs):
    def press_after(n_trials):
        return lambda _, done, __: done == n_trials and signal.raise_signal(signal.SIGINT)

    result = job(customers(), progress=press_after(8), jobs=jobs)
    assert result.comparison.stopped_by == "Ctrl-C"
    assert result.as_json()["holdout"]["accuracy"] > 0.8
    with pytest.raises(KeyboardInterrupt):
        job(customers(), progress=press_after(1), jobs=jobs)


@pytest.mark.filterwarnings("ignore")
def test_a_cluster_gives_the_local_result_though_a_worker_is_killed():
    import dask.dataframe
    from distributed import Client, LocalCluster

    frame, local = customers(), job(customers())
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
        victim = next(iter(cluster.workers.values())).pid

        def kill_midway(_, done, __):
            if done == 12:
                os.kill(victim, getattr(signal, "SIGKILL", signal.SIGTERM))

        remote = job(frame, scheduler=cluster.scheduler_address, progress=kill_midway)
        assert timeless(remote) == timeless(local)
        with Client(cluster):
            parts = dask.dataframe.from_pandas(frame, npartitions=3)
            predicted = parts.map_partitions(lambda part: pd.Series(remote.model.predict(part)), meta=(None, object))
            assert predicted.compute().tolist() == local.model.predict(frame).tolist()


def test_the_auto_estimators_are_the_job(tmp_path):
    frame = customers()
    X, y = frame.drop(columns="churn"), frame.churn
    model, result = AutoClassifier(learners=SOME).fit(X, y), job(frame)
    assert model.result_["holdout"] == result.as_json()["holdout"]
    assert_array_equal(model.predict_proba(X), result.model.predict_proba(X))
    model.save_report(tmp_path / "report.html")
    assert "Predicting churn" in (tmp_path / "report.html").read_text()
    inducer.save(model, tmp_path / "model")
    for twin in (inducer.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert_array_equal(twin.predict(X), model.predict(X))
    assert X.customer_id[0].encode() not in pickle.dumps(model)
    assert [finding.kind for finding in model.check(X.assign(age=X.age * 12))] == ["shift"]
    assert inducer.predict_set(model, X[:1])[0] <= {"yes", "no"}


@pytest.mark.parametrize("labels", [[False, True], [2.0, 10.0], ["10", "9"]])
def test_auto_gives_back_the_labels_that_it_was_given(labels):
    frame = customers()
    y = np.array(labels)[(frame.churn == "yes").to_numpy(int)]
    model = AutoClassifier(learners=["tree"], positive=labels[1], costs={"fn": 1.5}).fit(frame[["age", "plan"]], y)
    assert model.predict(frame).dtype == y.dtype
    assert model.score(frame, y) > 0.85


def test_auto_takes_arrays_weights_and_groups_and_works_among_scikit_learns_tools():
    frame = customers()
    X, y, model = frame[["age"]].to_numpy(), frame.spend.to_numpy(), AutoRegressor(learners=["tree"], random_state=1)
    assert cross_val_score(model, X, y, cv=2).min() > 0.7
    report = model.fit(X, y, sample_weight=np.arange(300) % 3, groups=np.arange(300) // 5).result_
    assert report["rows"]["dropped"] == 100
    assert report["prediction_interval"]["approximate"]


@pytest.mark.parametrize("auto", [AutoClassifier, AutoRegressor])
def test_auto_takes_a_sparse_matrix(auto, tmp_path):
    X = sparse.random_array((200, 3000), density=0.002, rng=0).tolil()
    X[::2, 0] = 1
    X, y = sparse.vstack([X, X], "coo"), np.arange(400) % 2
    model = auto(learners=["linear", "knn"]).fit(X, y)
    assert model.score(X, y) > 0.9
    assert model.result_["rows"]["scored"] == model.result_["rows"]["holdout"] / 2
    inducer.save(model, tmp_path / "model")
    assert_array_equal(inducer.load(tmp_path / "model").predict(X), model.predict(X))
    model.save_report(tmp_path / "report.html", show_rows=True)
    assert model.check(X) == []
    assert auto(learners=["tree"], holdout=0).fit(X, y).score(X, y) > 0.9
    refusing = "c45" if auto is AutoClassifier else "local"
    with pytest.raises(InputError, match=f"'{refusing}' takes no sparse"):
        auto(learners=[refusing]).fit(X, y)
