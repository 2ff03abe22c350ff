import json

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from inducer import DecisionTreeClassifier, DecisionTreeRegressor, InputError, tandem_bound
from inducer.catalog import CATALOG, SAVED, Learner
from inducer.report.wording import verdict
from inducer.selection.apply import evaluate_table, predict_table
from inducer.selection.job import run_job
from inducer.selection.options import JobOptions
from inducer.table import as_table
from inducer.theory import holdout_bound
from tests.binomial import happens_at_most
from tests.selection.tables import customers

SMALL = {"max_depth": 3, "min_samples_leaf": 2, "prune": None}
MEMORISER = {"max_depth": None, "min_samples_leaf": 1, "prune": None}


def job(frame, target="churn", test=None, **options):
    options = JobOptions(target, **{"learners": ["tree"], "params": SMALL} | options)
    result = run_job(as_table(frame), options, None if test is None else as_table(test))
    json.dumps(result.as_json(), allow_nan=False)  # Every figure is finite.
    return result


def kinds(result):
    return [finding.kind for finding in result.findings]


def noise(n=300):
    rng = np.random.default_rng(0)
    return pd.DataFrame({"a": rng.normal(size=n), "b": rng.normal(size=n), "churn": rng.choice(["yes", "no"], n)})


@pytest.fixture
def fits(monkeypatch):
    """The ids of the rows of every tree that is fitted."""
    seen, real = [], DecisionTreeClassifier.fit

    def spy(self, X, y, sample_weight=None):
        seen.append(set(X["customer_id"]))
        return real(self, X, y, sample_weight=sample_weight)

    monkeypatch.setattr(DecisionTreeClassifier, "fit", spy)
    return seen


@pytest.mark.parametrize(("target", "task"), [("churn", "classification"), ("spend", "regression")])
def test_every_suitable_learner_is_compared_and_the_best_wins(target, task):
    result = job(customers(110), target, learners=(), params={})
    board = result.comparison.leaderboard
    assert not result.comparison.failed
    suitable = {name for name in CATALOG if task in CATALOG[name].estimators}
    assert {entry.learner for entry in board} == suitable | {"ensemble"}
    assert [entry.score for entry in board] == sorted(entry.score for entry in board)
    assert result.chosen == board[0]
    assert type(result.model) is SAVED[board[0].learner].estimators[task]


def test_no_fit_sees_the_holdout_and_the_model_kept_is_the_one_tested(fits):
    frame = customers()
    result = job(frame)
    held = frame[~frame.customer_id.isin(set().union(*fits))]
    errors = int(np.sum(result.model.predict(held) != held.churn))
    assert (result.rows.train, result.rows.holdout, len(held)) == (240, 60, 60)
    assert result.as_json()["holdout"]["accuracy"] == pytest.approx(1 - errors / 60)
    assert result.trial.certificate.error_at_most == pytest.approx(holdout_bound(errors, 60, 0.05))


def test_the_certificate_holds_on_fresh_rows():
    fresh = customers(5000, seed=99)
    results = [job(customers(150, seed), seed=seed) for seed in range(20)]
    errors = [np.mean(result.model.predict(fresh) != fresh.churn) for result in results]
    assert sum(e > r.trial.certificate.error_at_most for e, r in zip(errors, results, strict=True)) <= 2


def test_intervals_cover_nine_in_ten_fresh_rows():
    result, fresh = job(customers(3000), "spend"), customers(5000, seed=1)
    columns = dict(predict_table(result.model, as_table(fresh)).columns)
    assert np.mean((columns["lower"] <= fresh.spend) & (fresh.spend <= columns["upper"])) == pytest.approx(
        0.9, abs=0.03
    )
    report = result.as_json()
    low, high = report["holdout"]["intervals"]["rmse"]
    assert low < report["holdout"]["rmse"] < high < report["baseline"]["rmse"]
    assert report["certificate"] is None
    assert not report["prediction_interval"]["approximate"]


@pytest.mark.parametrize("option", [{"refit": True}, {"weight": "age"}, {"group": "plan"}, {"time": "age"}])
def test_no_exact_claims_where_their_assumptions_fail(option):
    report = job(customers(), **option).as_json()
    assert report["holdout"]["accuracy"] > 0
    assert report["certificate"] is None
    assert report["no_certificate_because"]
    assert job(customers(), "spend", **option).as_json()["prediction_interval"]["approximate"]


def test_refit_learns_from_every_row(fits):
    job(customers(), refit=True)
    assert list(map(len, fits[-2:])) == [240, 300]


@pytest.mark.parametrize(("n", "holdout"), [(99, None), (300, 0)])
def test_without_a_holdout_there_is_only_an_estimate(n, holdout):
    report = job(customers(n), holdout=holdout).as_json()
    assert (report["holdout"], report["certificate"], report["rows"]["train"]) == (None, None, n)
    assert report["estimate"]["log_loss"] == report["leaderboard"][0]["score"]


def test_leave_one_out_scores_are_pooled():
    frame = pd.DataFrame({"x": [0.0, 1.0, 2.5], "y": [0.0, 1.0, 5.0]})
    # Each row gets its neighbour's value: errors of 1, 1 and 4, against a total sum of squares of 14.
    assert job(frame, "y", metric="r2", params=MEMORISER).chosen.score == pytest.approx(1 - 18 / 14)


def test_copies_neither_flatter_the_score_nor_tighten_the_bound():
    result = job(pd.concat([noise()] * 3), params=MEMORISER, metric="accuracy")
    assert "duplicates" in kinds(result)
    assert (result.rows.holdout, result.trial.certificate.n) == (180, 60)
    assert max(result.chosen.score, result.trial.assessment.scores["accuracy"]) < 0.66


def test_groups_stay_together():
    frame = noise(100).assign(patient=np.arange(100)).sample(500, replace=True, random_state=0)
    frame["a"] += np.random.default_rng(0).normal(0, 1e-6, 500)
    assert job(frame, params=MEMORISER, metric="accuracy", ignore=["patient"]).chosen.score > 0.9
    assert job(frame, params=MEMORISER, metric="accuracy", group="patient").chosen.score < 0.7


def test_time_holds_out_the_latest_rows(fits):
    frame = customers().assign(day=pd.date_range("2020-01-01", periods=300).strftime("%d/%m/%Y"))
    job(frame.sample(frac=1, random_state=0), time="day")
    assert fits[-1] == set(frame.customer_id[:240])


def test_rows_without_a_target_or_weight_are_dropped_and_counted():
    frame = customers().assign(w=1.0)
    frame.loc[[3, 4], "churn"] = None
    frame.loc[[4, 5], "w"] = 0
    result = job(frame, weight="w")
    assert (result.rows.dropped, result.rows.train + result.rows.holdout) == (3, 297)
    assert kinds(result).count("dropped_rows") == 2
    assert "w" not in [column.name for column in result.model.schema_.columns]


def test_weights_reach_the_model_and_the_baseline():
    frame = noise().assign(w=lambda f: np.where(f.churn == "yes", 50, 1))
    result = job(frame, weight="w", params={"max_depth": 1, "min_samples_leaf": 50})
    assert set(result.model.predict(frame)) == {"yes"}
    assert result.trial.assessment.baseline["accuracy"] > 0.9


@pytest.mark.parametrize("others", [["a"], ["a", "b"]])
@pytest.mark.parametrize("seed", range(6))
def test_a_class_with_one_row_among_sorted_labels(others, seed):
    frame = noise(121).assign(churn=[*np.repeat(others, 120 // len(others)), "lonely"])
    result = job(frame, seed=seed, holdout=0.5)
    (finding,) = [finding for finding in result.findings if finding.kind != "no_signal"]
    assert (finding.kind, "'lonely'" in finding.message) == ("rare_class", True)
    assert "p_lonely" in dict(predict_table(result.model, as_table(frame)).columns)


def test_a_failing_learner_is_listed_with_its_reason(monkeypatch):
    broken = Learner({"classification": DecisionTreeClassifier}, [{"criterion": "luck"}])
    monkeypatch.setitem(CATALOG, "broken", broken)
    report = job(customers(), learners=["broken", "tree"]).as_json()
    assert report["chosen"] == "tree"
    assert [(one["learner"], "criterion" in one["reason"]) for one in report["failed"]] == [("broken", True)]


def test_a_seed_fixes_the_result():
    def scores(**options):
        return job(customers(), learners=["forest"], params={"n_estimators": 5}, **options).as_json()["holdout"]

    assert scores(seed=1) == scores(seed=1, jobs=1) != scores(seed=2)


def test_a_test_file_is_the_holdout_less_any_training_rows():
    train, fresh = customers(), customers(80, seed=1)
    result = job(train, test=pd.concat([fresh, train[:40]]))
    assert (result.rows.train, result.rows.holdout, result.trial.certificate.n) == (300, 120, 80)
    assert result.trial.assessment.scores == evaluate_table(result.model, as_table(fresh)).assessment.scores
    with pytest.raises(InputError, match="tests nothing"):
        job(train, test=train)


def test_whole_number_classes_stay_numbers_in_the_model():
    frame = customers().assign(churn=lambda f: (f.churn == "yes").astype(int))
    assert np.mean(job(frame).model.predict(frame) == frame.churn) > 0.8


@pytest.mark.parametrize(("model", "target"), [(DecisionTreeClassifier(), "churn"), (DecisionTreeRegressor(), "spend")])
def test_a_model_fitted_on_an_array_is_evaluated_by_position(model, target):
    frame = customers()[[target, "age"]]
    fitted = clone(model).set_params(max_depth=2).fit(frame[["age"]].to_numpy(), frame[target])
    scores = evaluate_table(fitted, as_table(frame), target).assessment.scores
    assert scores.get("accuracy", scores.get("r2")) == pytest.approx(
        fitted.score(frame[["age"]].to_numpy(), frame[target])
    )


def test_a_refitted_model_gets_nothing_from_the_holdout():
    frame = customers(1000)
    tested, refitted = job(frame).as_json(), job(frame, refit=True).as_json()
    assert (tested["training_bound"], tested["prediction_set"]["n"]) == (None, 200)
    assert (refitted["certificate"], refitted["prediction_set"]["n"]) == (None, 800)
    assert refitted["training_bound"]["details"]["n"] == 1000


@pytest.mark.parametrize("option", [{"weight": "age"}, {"group": "plan"}, {"time": "age"}])
def test_no_training_bound_where_rows_are_not_alike(option):
    assert job(customers(), holdout=0, **option).training_bound is None


def test_the_outlook_is_relabelled_for_a_split_in_time():
    assert "later rows" in job(customers(), time="age", more_rows=True).outlook.caveat


def test_a_training_bound_from_copies_is_relabelled():
    bound = job(pd.concat([noise()] * 3), holdout=0).training_bound
    assert (bound.details["n"], "600 copied rows" in bound.caveat) == (300, True)


def test_a_chosen_forest_pays_for_its_rivals(monkeypatch):
    monkeypatch.setitem(CATALOG, "forest", Learner(CATALOG["forest"].estimators, [{}, {"min_samples_leaf": 5}]))
    frame = customers(1500).assign(churn=lambda f: f.age > 50)
    result = job(frame, holdout=0, learners=["forest"], params={"n_estimators": 5})
    n_candidates = len(result.comparison.leaderboard)
    alone = tandem_bound(result.model, frame, frame.churn.astype(str), 0.05 / n_candidates)
    assert n_candidates > 1
    assert (result.training_bound.error_at_most, result.training_bound.confidence) == (alone.error_at_most, 0.95)


def test_the_outlook_neither_sees_the_holdout_nor_changes_the_model(fits):
    plain, curious = job(customers()).as_json(), job(customers(), more_rows=True).as_json()
    assert len(set().union(*fits)) == 240
    assert (plain["more_rows"], plain["holdout"]) == (None, curious["holdout"])
    assert [point["rows"] for point in curious["more_rows"]["forecast"]] == [240, 480, 960, 2400]
    assert "few_rows" in kinds(job(customers(40), more_rows=True))


def test_the_jobs_certificate_holds_where_one_row_is_common():
    """Three rows in ten are all zeros and have a random label, so no model errs on under 15%."""
    rng, failed = np.random.default_rng(0), []
    for seed in range(30):
        X = rng.normal(size=(1000, 8)) * (rng.random((1000, 1)) > 0.3)
        frame = pd.DataFrame(X, columns=list("abcdefgh"))
        frame["churn"] = np.where(frame.a == 0, rng.integers(2, size=1000), frame.a > 0)
        failed.append(job(frame, seed=seed).trial.certificate.error_at_most < 0.15)
    assert happens_at_most(failed, 0.05)


def test_copies_relabel_the_certificate_and_the_sets():
    result = job(pd.concat([noise()] * 3))
    assert "600 copied rows" in result.trial.certificate.caveat
    assert result.as_json()["prediction_set"]["approximate"]
    assert any("approximate, because 600 copied rows" in sentence for sentence in verdict(result))
    assert job(noise()).trial.certificate.caveat is None


def test_sets_are_approximate_if_the_test_file_has_a_class_of_its_own():
    test = customers(seed=1)
    test.loc[:60, "churn"] = "paused"
    assert "no set can hold" in job(customers(), test=test).calibration.caveat
