from dataclasses import replace

import numpy as np
import pytest
from sklearn import metrics as sk

from inducer.selection.assessment import assess, calibrate_on
from inducer.selection.metrics import METRICS, Outcome, all_scores, jackknife_error
from inducer.selection.target import Target, guess_task

BINARY = Target("y", ["a", "b"], ["a", "b"], positive=1)


def classified(y, p, train_rows=1000, weights=None):
    p = np.array(p, float)
    weights = np.ones(len(y)) if weights is None else weights
    return Outcome(BINARY, np.array(y), (p > 0.5).astype(int), np.c_[1 - p, p], weights, train_rows)


def regressed(y, predicted):
    return Outcome(Target("y"), np.array(y), np.array(predicted), np.zeros((len(y), 0)), np.ones(len(y)), 100)


def test_weighted_scores_are_the_usual_ones():
    rng = np.random.default_rng(0)
    y, p, w = rng.integers(2, size=200), rng.uniform(0.05, 0.95, 200), rng.uniform(1, 3, 200)
    scores = all_scores(classified(y, p, weights=w))
    assert scores["log_loss"] == pytest.approx(sk.log_loss(y, p, sample_weight=w))
    assert scores["roc_auc"] == pytest.approx(sk.roc_auc_score(y, p, sample_weight=w))
    assert scores["recall"] == pytest.approx(w[(y == 1) & (p > 0.5)].sum() / w[y == 1].sum())
    assert scores["f1"] == pytest.approx(sk.f1_score(y, p > 0.5, sample_weight=w))
    assert scores["balanced_accuracy"] == pytest.approx(sk.balanced_accuracy_score(y, p > 0.5, sample_weight=w))
    usual = {"rmse": sk.root_mean_squared_error, "mse": sk.mean_squared_error, "mae": sk.mean_absolute_error}
    expected = {name: score(y, p, sample_weight=w) for name, score in (usual | {"r2": sk.r2_score}).items()}
    assert all_scores(replace(regressed(y, p), weights=w)) == pytest.approx(expected)


def test_a_confident_miss_costs_the_log_of_the_training_size():
    assert all_scores(classified([1, 0], [0, 0], train_rows=98))["log_loss"] == pytest.approx(np.log(100) / 2)


def test_undefined_scores_are_left_out():
    assert "roc_auc" not in all_scores(classified([0, 0], [0.2, 0.3]))
    assert set(all_scores(regressed([1.0, 1.0], [2.0, 0.0]))) == {"rmse", "mse", "mae"}


def test_an_unknown_class_is_an_error_with_a_row_of_its_own():
    assessment = assess(classified([0, 1, 2], [0.1, 0.9, 0.9]), [0.6, 0.4])
    assert assessment.scores["accuracy"] == pytest.approx(2 / 3)
    assert assessment.confusion.counts == [[1, 0, 0], [0, 1, 0], [0, 1, 0]]


def test_the_standard_error_of_a_mean_is_that_of_the_folds():
    errors = np.random.default_rng(0).random(50)
    folds = np.arange(50) // 10
    expected = errors.reshape(5, 10).mean(axis=1).std(ddof=1) / np.sqrt(5)
    assert jackknife_error(METRICS["mae"], regressed(errors, np.zeros(50)), folds) == pytest.approx(expected)


@pytest.mark.parametrize(("n", "expected"), [(99, (90, True)), (100, (91, True)), (9, (9, True)), (8, (8, False))])
def test_conformal_rank(n, expected):
    calibration = calibrate_on(regressed(np.arange(1.0, n + 1), np.zeros(n)), None)
    assert (calibration.threshold(), calibration.caveat is None) == expected


@pytest.mark.parametrize(
    ("values", "task"),
    [
        (np.array(["a", "b"], object), "classification"),
        (np.array([0, 1, 1]), "classification"),
        (np.tile(np.arange(3, 9), 20), "classification"),
        (np.array([7, 8, 16, 44, 50, 68]), "regression"),
        (np.tile([0.5, 1.5, 2.5], 20), "regression"),
        (np.tile(np.arange(30), 20), "regression"),
    ],
)
def test_task_guess(values, task):
    assert guess_task("y", values)[0] == task
