import pickle

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from inducer import DecisionTreeClassifier, InputError, calibrate, load, predict_interval, predict_set, save
from tests.binomial import happens_about, happens_at_most
from tests.guarantees.sources import Identity, Sign


def blobs(n, rng, names=("a", "b", "c")):
    codes = rng.integers(len(names), size=n)
    return np.eye(3)[codes] * 1.5 + rng.normal(size=(n, 3)), np.array(names)[codes]


@pytest.mark.parametrize("coverage", [0.5, 0.9])
def test_intervals_cover_at_their_level_even_with_nine_skewed_rows(coverage):
    rng, covered = np.random.default_rng(0), []
    for X in rng.normal(size=(1500, 10, 1)):
        y = X[:, 0] + rng.lognormal(size=10) * X[:, 0]
        ((low, high),) = predict_interval(calibrate(Identity(), X[1:], y[1:]), X[:1], coverage)
        covered.append(low <= y[0] <= high)
    assert happens_about(covered, coverage)


@pytest.mark.parametrize(
    ("model", "names"),
    [
        (make_pipeline(StandardScaler(), LogisticRegression()), ("a", "b", "c")),
        (DecisionTreeClassifier(max_depth=4), ("a", "b", "c")),
        (LinearSVC(), ("a", "b", "c")),
        (LinearSVC(), (3, 4)),
    ],
)
def test_sets_cover_at_their_level(model, names):
    rng, missed, sizes = np.random.default_rng(0), [], []
    model.fit(*blobs(300, rng, names))
    for _ in range(250):
        X, y = blobs(40, rng, names)
        (labels,) = calibrate(model, X[1:], y[1:]).predict_set(X[:1], 0.9)
        missed.append(y[0] not in labels)
        sizes.append(len(labels))
    assert happens_at_most(missed, 0.1)
    assert min(sizes) == 1 < np.mean(sizes) < len(names) - 0.5


def test_a_model_without_scores_gives_its_label_or_everything():
    X = np.linspace(-1, 1, 100)[:, None]
    calibrated = calibrate(Sign(), X, (X[:, 0] > 0.3).astype(int))
    assert [calibrated.predict_set(X[:1], coverage) for coverage in (0.8, 0.9)] == [[{0}], [{0, 1}]]


def test_a_class_that_training_lacked_can_enter_a_set():
    rng = np.random.default_rng(0)
    calibrated = calibrate(LogisticRegression().fit(*blobs(100, rng, ("a", "b"))), *blobs(100, rng))
    assert predict_set(calibrated, np.zeros((1, 3))) == [{"a", "b", "c"}]


def test_refitting_the_original_spoils_nothing():
    X = np.arange(30.0)[:, None]
    model = LinearRegression().fit(X, X[:, 0])
    calibrated = calibrate(model, X, X[:, 0] + 1)
    model.fit(X, -X[:, 0])
    assert pickle.loads(pickle.dumps(calibrated)).predict_interval([[5.0]])[0] == pytest.approx([4, 6])
    with pytest.raises(InputError, match="no calibration"):
        predict_interval(model, X)


def test_a_calibration_is_saved_and_does_not_survive_a_refit(tmp_path):
    rng = np.random.default_rng(0)
    X, y = blobs(100, rng)
    calibrated = calibrate(DecisionTreeClassifier(max_depth=2).fit(*blobs(100, rng)), X, y)
    save(calibrated, tmp_path / "m")
    loaded = load(tmp_path / "m")
    assert predict_set(loaded, X, 0.8) == calibrated.predict_set(X, 0.8)
    with pytest.raises(InputError, match="fitted again"):
        predict_set(loaded.fit(X, y), X)


def test_too_few_rows_for_the_coverage():
    X = np.arange(19.0)[:, None]
    calibrated = calibrate(Identity(), X, X[:, 0] * 2)
    assert calibrated.predict_interval(X[:1], 0.95).tolist() == [[-18, 18]]
    with pytest.raises(InputError, match=r"at most 0\.95"):
        calibrated.predict_interval(X, 0.96)
    with pytest.warns(UserWarning, match="approximate, because only 8 rows"):
        calibrate(Identity(), X[:8], X[:8, 0]).predict_interval(X)


def test_copies_count_once():
    X = np.tile(np.random.default_rng(0).normal(size=(40, 2)), (3, 1))
    calibrated = calibrate(Identity(), X, X[:, 1])
    assert len(calibrated.conformal_.scores) == 40
    with pytest.warns(UserWarning, match="approximate, because 80 copied rows"):
        calibrated.predict_interval(X)


def test_the_wrong_question_or_level():
    X = np.arange(20.0)[:, None]
    numbers, classes = calibrate(Identity(), X, X[:, 0]), calibrate(Sign(), X, np.ones(20, int))
    with pytest.raises(InputError, match="Use predict_interval"):
        numbers.predict_set(X)
    with pytest.raises(InputError, match="Use predict_set"):
        classes.predict_interval(X)
    with pytest.raises(InputError, match="coverage must lie"):
        numbers.predict_interval(X, 90)
