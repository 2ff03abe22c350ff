"""k nearest neighbours: the textbook's cases, plain brute force and scikit-learn."""

import dataclasses
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import sklearn.neighbors
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.metrics import r2_score

from inducer.errors import InputError, ModelFileError
from inducer.estimators.bagging import BaggingClassifier
from inducer.estimators.neighbors import base as neighbors_base
from inducer.estimators.neighbors.knn import KNeighborsClassifier, KNeighborsRegressor
from inducer.table import as_table, read_table
from tests.learners import answers, mixed_table
from tests.reference import neighbors as reference

both = pytest.mark.parametrize("cls", [KNeighborsClassifier, KNeighborsRegressor])
METRICS = [
    ("minkowski", 1),
    ("minkowski", 2),
    ("minkowski", 3),
    ("chebyshev", 2),
    ("cosine", 2),
    ("hamming", 2),
    ("gower", 2),
]


def column(*values):
    return np.array(values, float)[:, None]


def grid(n_rows, width=3, seed=0):
    """Many ties and repeated rows."""
    rng = np.random.default_rng(seed)
    X = rng.integers(0, 4, (n_rows, width)) * 1.0
    return X, (X[:, 0] + rng.integers(0, 3, n_rows)).astype(int) // 2


@pytest.mark.parametrize(
    ("metric", "k", "expected"),
    [("manhattan", 1, 29), ("manhattan", 3, 35.5), ("euclidean", 1, 8), ("euclidean", 3, 42)],
)
def test_the_syllabus_quiz(metric, k, expected):
    X, y = [[1, 6], [2, 4], [3, 7], [6, 8], [7, 1], [8, 4]], [7, 8, 16, 44, 50, 68]
    assert KNeighborsRegressor(k, metric=metric, scale=False).fit(X, y).predict([[4, 2]]) == [expected]


@pytest.mark.parametrize("algorithm", ["kd_tree", "brute"])
def test_large_offsets_lose_nothing(algorithm):
    model = KNeighborsRegressor(3, scale=False, algorithm=algorithm).fit(1.7e9 + column(0, 3, 10), [0, 1, 2])
    assert_array_equal(model.kneighbors([[1.7e9 + 2]]), [[[1, 2, 8]], [[1, 0, 2]]])


@pytest.mark.parametrize("labels", ["ab", "ba"])
def test_the_nearer_row_wins_a_tied_vote(labels):
    model = KNeighborsClassifier(2).fit(column(1, 4), list(labels))
    assert model.predict([[2]]) == [labels[0]]
    assert model.classes_[model.predict_proba([[2]]).argmax()] == labels[0]
    assert_allclose(model.predict_proba([[2]]), 0.5, rtol=1e-15)
    assert model.fit(column(1, 3, 9), [*labels, labels[1]]).predict([[2]]) == [labels[1]]  # as near, so the commoner


@pytest.mark.parametrize(("metric", "p"), METRICS)
def test_rows_at_distance_zero_take_all_the_weight_and_far_queries_stay_finite(metric, p):
    model = KNeighborsRegressor(3, weights="distance", metric=metric, p=p).fit([[5, 1], [5, 1], [6, 1]], [2, 4, 100])
    assert model.predict([[5, 1]]) == [3]
    assert np.isfinite(model.predict([[1e9, 0], [-1.7e308, 1.7e308], [0, 0]])).all()


@pytest.mark.kernels
@pytest.mark.parametrize(("metric", "p"), METRICS)
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("rule", ["uniform", "distance"])
def test_each_metric_with_row_and_column_weights(metric, p, form, rule):
    (X, y), rng = grid(300, 6), np.random.default_rng(1)
    X[:, 0] += 1  # no row of zeros
    new, weights, columns = (
        np.vstack([X[:10], X[10:30] + (rng.random((20, 6)) < 0.3)]),
        rng.uniform(0.3, 3, 300),
        rng.uniform(0, 2, 6),
    )
    model = KNeighborsClassifier(7, weights=rule, metric=metric, p=p, column_weights=columns, scale=False)
    away = [reference.distances(X, query, metric, p, columns).round(14) for query in new]
    away = [np.where(each < 1e-13, 0, each) for each in away]
    expected = [reference.mean(each, np.eye(3)[y], 7, weights, rule == "distance") for each in away]
    model.fit(form(X), y, sample_weight=weights)
    for queries in (new, sparse.csr_array(new)):
        assert_allclose(model.predict_proba(queries), expected, atol=1e-9)


@pytest.mark.kernels
def test_gower_on_categories_and_gaps():
    (X, y), (new, _) = mixed_table(KNeighborsRegressor, 400), mixed_table(KNeighborsRegressor, 25, seed=1)
    new.loc[0, "colour"], new.loc[1] = "mauve", [np.nan, None, np.nan, None, np.nan]
    expected = [reference.mean(reference.gower(X, row), y, 4) for _, row in new.iterrows()]
    assert_allclose(KNeighborsRegressor(4, metric="gower").fit(X, y).predict(new), expected)


def test_for_hamming_a_gap_equals_only_a_gap():
    model = KNeighborsRegressor(3, metric="hamming").fit(
        pd.DataFrame({"a": ["x", None, "y"], "b": [1, 2, np.nan]}), [0, 1, 2]
    )
    assert_array_equal(model.kneighbors(pd.DataFrame({"a": [None], "b": [np.nan]})), [[[0.5, 0.5, 1]], [[1, 2, 0]]])


@pytest.mark.parametrize("width", [2, 30])
@pytest.mark.parametrize(
    "settings", [{}, {"weights": "distance", "p": 1}, {"metric": "cosine"}, {"weights": lambda d: np.exp(-d)}]
)
def test_without_ties_it_is_scikit_learn_on_scaled_columns(width, settings):
    rng = np.random.default_rng(0)
    X, new, y = (
        rng.normal(1, size=(500, width)) * np.arange(1, width + 1),
        rng.normal(size=(40, width)),
        rng.normal(size=500),
    )
    ours, spread = KNeighborsRegressor(**settings).fit(X, y), X.std(axis=0)
    theirs = sklearn.neighbors.KNeighborsRegressor(**settings).fit(X / spread, y)
    assert_allclose(ours.predict(new), theirs.predict(new / spread))
    assert_allclose(ours.kneighbors(new, 9), theirs.kneighbors(new / spread, 9), atol=1e-12)
    assert_allclose(
        ours.kneighbors_graph(mode="distance").toarray(), theirs.kneighbors_graph(mode="distance").toarray(), atol=1e-12
    )


@both
def test_ties_survive_scaling_and_row_order(cls):
    (X, y), order = grid(200), np.random.default_rng(1).permutation(200)
    X, new = X * [0.1, 7, 1e5] + [0, 1.7e9, 0], (grid(50, seed=2)[0] + 0.5) * [0.1, 7, 1e5] + [0, 1.7e9, 0]
    model, shuffled = cls(2).fit(X, y), cls(2).fit(X[order], y[order])
    assert_allclose(answers(shuffled, new), answers(model, new), rtol=1e-13)
    assert_allclose(shuffled.predict(new), model.predict(new), rtol=1e-13)
    assert KNeighborsRegressor(1).fit(column(0.1, 0.3, 7), [0, 1, 9]).predict([[0.2]]) == [0.5]


def test_thousands_of_identical_rows_are_one_point():
    X, y = grid(50_000, 1)
    model = KNeighborsRegressor().fit(X, y)
    assert_allclose(model.predict(X), np.array([y[X[:, 0] == x].mean() for x in range(4)])[X[:, 0].astype(int)])
    assert model._lookup().finder.n_points == 4


@pytest.mark.kernels
def test_kneighbors_lists_rows_as_given_and_passes_over_the_query_itself():
    model = KNeighborsRegressor(2, scale=False).fit(column(9, 5, 5, 5, 7), range(5), sample_weight=[0, 9, 1, 1, 1])
    assert_array_equal(model.kneighbors([[9]], 3), [[[2, 4, 4]], [[4, 1, 2]]])
    assert_array_equal(model.kneighbors(return_distance=False), [[2, 3], [1, 3], [1, 2], [1, 2]])


@both
def test_k_goes_up_to_n_and_no_further(cls):
    X, y = grid(40)
    expected = np.bincount(y) / 40 if cls is KNeighborsClassifier else y.mean()
    assert_allclose(answers(cls(40).fit(X, y), X[:1])[0], expected)
    with pytest.raises(InputError, match=r"n_neighbors is 41.*only 40"):
        cls(41).fit(X, y)
    with pytest.raises(InputError, match="from 1 to 39"):
        cls().fit(X, y).kneighbors(n_neighbors=40)


@pytest.mark.kernels
@both
@pytest.mark.parametrize("rule", ["uniform", "distance"])
def test_cv_scores_are_those_of_leaving_each_row_out(cls, rule):
    X, y = grid(45)
    X[:25, 1] += np.random.default_rng(0).random(25)
    model = cls("cv", weights=rule, scale=False, max_neighbors=6).fit(X, y)
    for k, score in enumerate(model.cv_scores_, 1):
        others = (np.arange(45) != row for row in range(45))
        guesses = np.concatenate(
            [cls(k, weights=rule, scale=False).fit(X[kept], y[kept]).predict(X[~kept]) for kept in others]
        )
        assert score == pytest.approx(np.mean(guesses == y) if cls is KNeighborsClassifier else r2_score(y, guesses))
    assert model.n_neighbors_ == model.cv_scores_.argmax() + 1
    assert_array_equal(model.predict(X), cls(model.n_neighbors_, weights=rule, scale=False).fit(X, y).predict(X))


@both
def test_cv_takes_a_whole_weight_as_repeats(cls):
    (X, y), weights = grid(60, 5), np.random.default_rng(0).integers(1, 4, 60)
    repeated = cls("cv").fit(X.repeat(weights, axis=0), y.repeat(weights))
    assert_allclose(cls("cv").fit(X, y, sample_weight=weights).cv_scores_, repeated.cv_scores_)


@both
@pytest.mark.parametrize("rule", ["uniform", "distance"])
def test_a_sweep_equals_refitting(cls, rule):
    (X, y), (new, _), values = grid(200), grid(30, seed=1), [9, 1, "cv", 200, 9]
    model = cls(weights=rule)
    data = model._training(as_table(X), y, None)
    for value, outputs in zip(values, model._sweep("n_neighbors", values, data, new), strict=True):
        assert_allclose(outputs, cls(value, weights=rule).fit(X, y)._outputs(new), rtol=1e-13)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_function_as_metric(form):
    X, y = grid(40)
    own = KNeighborsRegressor(metric=lambda a, b, times: times * np.abs(a - b).sum(), metric_params={"times": 2})
    assert_allclose(own.fit(form(X), y).predict(X), KNeighborsRegressor(p=1).fit(X, y).predict(X))
    with pytest.raises(InputError, match="one number"):
        KNeighborsRegressor(metric=lambda a, b: np.nan).fit(X, y).predict(X)


def test_column_weights_by_name():
    X, y = mixed_table(KNeighborsRegressor)
    weighted = KNeighborsRegressor(column_weights={"colour": 0, "noise": 0}).fit(X, y)
    assert_allclose(
        weighted.predict(X), KNeighborsRegressor().fit(rest := X.drop(columns=["colour", "noise"]), y).predict(rest)
    )
    for weights in ({"color": 1}, [1, 2], [0] * 5, [-1, 1, 1, 1, 1], list("abcde")):
        with pytest.raises(InputError, match="column_weights"):
            KNeighborsRegressor(column_weights=weights).fit(X, y)


def test_memory_does_not_grow_with_queries_times_rows():
    X = np.random.default_rng(0).normal(size=(1500, 6))
    model = KNeighborsRegressor(1499, n_jobs=1).fit(X, X[:, 0])
    model.predict(X[:2])
    tracemalloc.start()
    model.predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(X) ** 2 / 2


def test_queries_taken_in_slabs_keep_their_places(monkeypatch):
    X, y = grid(200, 6)
    model = KNeighborsRegressor("cv").fit(X, y)
    expected = model.predict(X), model.cv_scores_
    monkeypatch.setattr(neighbors_base, "_CELLS_AT_ONCE", 100)
    assert_array_equal(model.predict(X), expected[0])
    assert_allclose(clone(model).fit(X, y).cv_scores_, expected[1])


def test_it_can_be_bagged():
    X, y = mixed_table(KNeighborsClassifier)
    assert BaggingClassifier(KNeighborsClassifier(), n_estimators=5, random_state=0).fit(X, y).score(X, y) > 0.8


@pytest.mark.parametrize(
    ("part", "field", "damage"),
    [
        ("rows_", "targets", lambda targets: targets + 3),
        ("rows_", "weights", lambda weights: weights[1:]),
        ("rows_", "columns", lambda columns: columns + 1),
        ("rows_", "starts", lambda starts: starts[::-1].copy()),
        ("space_", "units", lambda units: units[1:]),
        ("space_", "name", lambda _: "function"),
    ],
)
def test_damaged_state_is_refused(part, field, damage):
    X, y = grid(30)
    model = KNeighborsClassifier().fit(sparse.csr_array(X), y)
    model._check_state()
    whole = getattr(model, part)
    setattr(model, part, dataclasses.replace(whole, **{field: damage(getattr(whole, field))}))
    with pytest.raises(ModelFileError):
        model._check_state()


def test_letters_and_news(shared_data):
    letters = read_table(shared_data / "tables" / "letter-recognition.data")
    X, y = letters.drop("1"), np.asarray(letters["1"])
    assert KNeighborsClassifier(3, scale=False).fit(X[:16000], y[:16000]).score(X[16000:], y[16000:]) > 0.95
    news = read_table(shared_data / "arff" / "ReutersCorn-test.arff")
    X, y = news.drop(news.columns[-1]), np.asarray(news[news.columns[-1]])
    assert KNeighborsClassifier("cv", metric="cosine").fit(X, y).cv_scores_.max() > max(
        np.mean(y == label) for label in set(y)
    )
