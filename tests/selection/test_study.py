import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import validation_curve

from inducer import DecisionTreeClassifier, InputError, KNeighborsClassifier, MLPClassifier
from inducer.catalog import CATALOG, Learner
from inducer.report.study import notes
from inducer.selection import study as study_module
from inducer.selection.curves import set_up
from inducer.selection.options import JobOptions
from inducer.selection.splits import Fold, make_folds
from inducer.selection.study import run_study
from inducer.selection.study.curves import TRAINING, VALIDATION, Bench, Measure, balanced_order
from inducer.table import as_table
from tests.learners import ENTRIES, mixed_table


def table_for(cls, n_rows):
    frame, target = mixed_table(cls, n_rows)
    return as_table(frame.assign(y=target))


def study_of(frame, *learners, **options):
    return run_study(as_table(pd.DataFrame(frame)), JobOptions("y", learners=learners, **options))


@pytest.fixture
def folds_made(monkeypatch):
    """Keeps the study to two folds, and tells which they were."""
    made = []

    def first_two(*arguments):
        made[:] = make_folds(*arguments)[:2]
        return made

    monkeypatch.setattr(study_module, "make_folds", first_two)
    return made


@pytest.mark.parametrize(("name", "task", "cls"), ENTRIES)
def test_every_learner_is_studied(name, task, cls, folds_made):
    study = run_study(table_for(cls, 70), JobOptions("y", learners=[name]))
    assert not study.failed
    for section in study.sections:
        assert len(section.validations) == 2
        for curve in section.curves:
            assert all(np.isfinite(scores[-1]).all() for scores in curve.lines.values())
            assert notes.caption(curve)
        assert all(np.isfinite(curve.lines[VALIDATION]).all() for curve in section.validations)


def test_a_new_catalog_entry_gets_the_usual_ranges(monkeypatch, folds_made):
    monkeypatch.setitem(CATALOG, "new", Learner({"classification": KNeighborsClassifier}))
    (section,) = run_study(table_for(KNeighborsClassifier, 70), JobOptions("y", learners=["new"])).sections
    assert [curve.x_name for curve in section.validations] == ["n_neighbors"]


def test_the_numbers_are_those_of_refitting_on_the_same_folds(folds_made):
    table = table_for(DecisionTreeClassifier, 200)
    depth, _ = run_study(table, JobOptions("y", learners=["tree"])).sections[0].validations
    options = {"param_name": "max_depth", "param_range": depth.x, "cv": folds_made}
    expected = validation_curve(DecisionTreeClassifier(), table.drop("y"), table["y"], **options)
    assert_allclose([depth.lines[TRAINING], depth.lines[VALIDATION]], expected)


def test_the_loss_by_epoch_is_that_of_partial_fit():
    (frame, y), fold = mixed_table(MLPClassifier, 90), Fold(np.arange(60), np.arange(60, 90))
    model = MLPClassifier(4, max_iter=3, random_state=0)
    experiment = set_up(model, frame, y, "neg_log_loss")
    with pytest.warns(UserWarning, match="converge"):
        curve = Bench(experiment, [fold], Measure("loss", experiment.scores["score"], False, -1)).by_iteration(model)
    for loss in curve.mean(VALIDATION):
        shares = model.partial_fit(frame[:60], y[:60]).predict_proba(frame[60:])
        assert loss == pytest.approx(-np.log(shares[model.classes_ == y[60:, None]]).mean())
    assert curve.x == [1, 2, 3]


def test_bias_variance_and_noise_are_told_apart():
    rng = np.random.default_rng(0)
    a, b, flipped = rng.normal(size=1000), rng.normal(size=1000), rng.random(1000) < 0.1
    frame = {"a": a, "b": b, "y": (a * b + 0.3 * a > 0) ^ flipped}

    def labels(frame, *learners, **params):
        study = study_of(frame, *learners, params=params)
        return [notes.diagnose(section, study).label for section in study.sections]

    assert labels(frame, "linear", "knn", C=1, l1_ratio=0, metric="euclidean") == ["bias", "bias or noise"]
    assert labels(frame, "knn", n_neighbors=1, metric="euclidean") == ["variance"]
    assert labels(frame | {"y": flipped ^ (rng.random(1000) < 0.5)}, "knn", metric="euclidean") == ["no signal"]
    assert labels(frame | {"y": a > 0}, "tree") == ["little"]


def test_copies_do_not_flatter_one_neighbour():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"a": rng.normal(size=150), "b": rng.normal(size=150), "y": rng.choice(["p", "q"], 150)})
    study = study_of(pd.concat([frame] * 3), "knn", params={"n_neighbors": 1, "metric": "euclidean"})
    assert study.sections[0].learning.mean(VALIDATION)[-1] < 0.65
    assert [finding.kind for finding in study.findings] == ["duplicates"]


def test_a_sample_keeps_rare_classes_and_is_announced():
    frame = pd.DataFrame({"a": np.random.default_rng(0).normal(size=3000), "y": ["p"] * 2700 + ["q"] * 299 + ["lone"]})
    study = run_study(as_table(frame), JobOptions("y", learners=["naive-bayes"], metric="log_loss"), 100)
    assert "sample of 100 of the 3,000 rows" in notes.method_sentences(study)[0]
    assert "'lone'" in study.findings[-1].message
    assert np.isfinite(study.sections[0].learning.lines[VALIDATION]).all()
    codes = np.repeat([0, 1, 2], [2700, 299, 1])
    assert np.bincount(codes[balanced_order(np.arange(3000), codes, np.random.default_rng(0))[:100]]).tolist() == [
        89,
        10,
        1,
    ]


def test_a_chosen_kernel_is_studied_alone_and_a_failure_is_listed(folds_made):
    options = JobOptions("y", learners=["svm", "knn"], params={"kernel": "linear", "n_neighbors": 0})
    study = run_study(table_for(DecisionTreeClassifier, 70), options)
    assert [(section.name, section.params["kernel"]) for section in study.sections] == [("svm", "linear")]
    assert "n_neighbors" in study.failed["knn"]


def test_a_tiny_table_still_has_error_bands():
    study = study_of({"a": np.sqrt(np.arange(14)), "y": np.arange(14) ** 1.5}, "knn")
    assert study.n_folds == 5
    assert study.sections[0].learning.spread(VALIDATION)[-1] > 0


def test_too_few_rows_are_refused():
    with pytest.raises(InputError, match="at least 10"):
        study_of({"a": [1.5, 2, 3, 7], "y": list("ppqq")})
