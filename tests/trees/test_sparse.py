"""A sparse matrix gives the model and the answers that the dense one does."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler
from sklearn.svm import SVC

import inducer
from inducer.algorithms.tree import predict
from inducer.algorithms.tree import sparse as tree_sparse
from inducer.algorithms.tree.zero_paths import paths_worth_taking

pytestmark = pytest.mark.kernels


def table(n_rows=600, n_columns=60):
    """Has negative values, and columns that are empty, full, of whole numbers and of more values than a byte holds."""
    random = np.random.default_rng(0)
    X = random.normal(size=(n_rows, n_columns)) * (random.random((n_rows, n_columns)) < 0.1)
    X[:, 0], X[:, 1], X[:, 2] = 0, random.normal(size=n_rows), random.poisson(0.5, n_rows)
    X[3:, 3], X[:, 4] = 0, random.normal(size=n_rows) * (random.random(n_rows) < 0.6)
    return X, X[:, :12].sum(axis=1) + random.normal(0, 0.3, n_rows), random.integers(0, 3, n_rows)


def untidy(X):
    """With stored zeros, and each row's columns in falling order."""
    matrix = sparse.csr_array(np.where(np.arange(X.size).reshape(X.shape) % 31, X, np.inf)[:, ::-1])
    rows, matrix.indices = matrix.tocoo().row, X.shape[1] - 1 - matrix.indices
    return sparse.csr_array((X[rows, matrix.indices], matrix.indices, matrix.indptr), X.shape)


def outputs(model, X):
    return model.predict_proba(X) if is_classifier(model) else model.predict(X)


MODELS = [
    inducer.DecisionTreeClassifier(prune="cv", cv=2),
    inducer.DecisionTreeRegressor(prune="reduced_error", splitter="random"),
    inducer.DecisionTreeRegressor(),
    inducer.ID3Classifier(criterion="gain_ratio"),
    inducer.RandomForestRegressor(3, max_features=0.3),
    inducer.RandomForestClassifier(25, oob_score=True),
    inducer.ExtraTreesRegressor(3),
    inducer.BaggingClassifier(n_estimators=25, max_features=0.5, oob_score=True),
    inducer.BaggingRegressor(inducer.GradientBoostingRegressor(n_estimators=2), 2, max_features=0.5),
    inducer.AdaBoostClassifier(),
    inducer.AdaBoostRegressor(n_estimators=5),
    inducer.GradientBoostingClassifier(learning_rate=0.5),
    inducer.GradientBoostingRegressor(n_estimators=5, max_bins=20),
]


@pytest.mark.filterwarnings("ignore:.*rows were in every bag")
@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
def test_the_model_is_that_of_the_dense_matrix(model, monkeypatch, tmp_path):
    monkeypatch.setattr(tree_sparse, "_BLOCK_CELLS", 6000)
    (X, y, weights), model = table(), clone(model).set_params(random_state=0)
    y, given = np.digitize(y, [-1, 1]) if is_classifier(model) else y, untidy(X)
    dense, expected = clone(model).fit(X, y, weights), given.copy()
    model.fit(given, y, weights)
    assert sparse.issparse(model._encode(given))
    assert_array_equal(given.indices, expected.indices)
    assert_array_equal(outputs(model, X * 0.9), outputs(dense, X * 0.9))
    assert_array_equal(outputs(model, given * 0.9), outputs(dense, X * 0.9))
    assert_array_equal(outputs(dense, given.tocsc()), outputs(dense, X))
    assert getattr(model, "oob_score_", 0) == getattr(dense, "oob_score_", 0)
    inducer.save(model, tmp_path / "model.inducer")
    assert_allclose(outputs(inducer.load(tmp_path / "model.inducer"), given[:1]), outputs(dense, X[:1]))


@pytest.mark.parametrize("n_threads", [1, 3])
@pytest.mark.parametrize("kind", [inducer.ExtraTreesClassifier, inducer.GradientBoostingClassifier])
def test_jumping_along_the_paths_of_zeros_ends_where_walking_does(kind, n_threads, monkeypatch):
    X, y, _ = table(n_columns=400)
    X[:, 5], X[:, 6] = np.sign(X[:, 5]), -np.abs(X[:, 6])
    trees = kind(n_estimators=7, random_state=0).fit(X, np.digitize(y, [-1, 1])).trees_
    tests = np.flatnonzero(trees.nodes["child"] > 0)
    trees.nodes["cut"][tests[::9]] = 0  # which a zero is not above
    monkeypatch.setattr(predict, "_SHARED_WALKS", 50)
    given = untidy(X)
    assert paths_worth_taking(trees, given) is not None
    assert_array_equal(predict.leaves(trees, given, n_threads), predict.leaves(trees, X, 1))
    sums = [predict.sum_values(trees, rows, n_threads, n_outputs=3) for rows in (given, X)]
    assert_array_equal(*sums)


def test_a_sparse_row_is_explained():
    X, y, _ = table()
    model = inducer.GradientBoostingRegressor(n_estimators=5).fit(sparse.csr_array(X), y)
    assert inducer.explain(model, sparse.csr_array(X[:1])).total == pytest.approx(model.predict(X[:1])[0])
    assert "x1" in str(model.describe())


@pytest.mark.parametrize("member", [SVC(), make_pipeline(MaxAbsScaler(), SVC()), inducer.MultinomialNB()], ids=str)
def test_other_members_get_the_matrix_and_leave_it_unchanged(member):
    X, y, _ = table(200)
    X, y = np.abs(X).round(), y > 0
    given, model = untidy(X).astype(np.int64), inducer.BaggingClassifier(member, 3, max_features=0.8, random_state=0)
    assert_allclose(clone(model).fit(given, y).predict_proba(given), model.fit(X, y).predict_proba(X), atol=1e-9)
    assert_array_equal(given.toarray(), X)


@pytest.mark.parametrize("model", [inducer.C45Classifier(), inducer.BaggingClassifier(inducer.C45Classifier())])
def test_c45_says_that_it_needs_a_dense_table(model):
    with pytest.raises(inducer.InputError, match="toarray"):
        model.fit(sparse.eye_array(4), [0, 1, 0, 1])


@pytest.mark.parametrize("shape", [(100_000, 20_001), (4, 250_001)])
@pytest.mark.parametrize("kind", [inducer.RandomForestRegressor, inducer.AdaBoostRegressor])
def test_too_large_a_matrix_is_refused(kind, shape):
    with pytest.raises(inducer.InputError, match="min_df"):
        kind().fit(sparse.eye_array(*shape), np.arange(shape[0]))


@pytest.mark.parametrize(
    "model",
    [
        inducer.RandomForestClassifier(2, max_depth=2),
        inducer.AdaBoostClassifier(n_estimators=2),
        inducer.GradientBoostingClassifier(n_estimators=2, min_samples_leaf=2, max_leaf_nodes=3),
    ],
    ids=lambda model: type(model).__name__,
)
def test_the_values_are_never_all_dense(model):
    X = sparse.random_array((10_000, 1000), density=0.002, format="csr", rng=0)
    y = X[:, :100].sum(axis=1) > 0
    model.set_params(n_jobs=1).fit(X[:500], y[:500]).predict(X[:500])
    tracemalloc.start()
    try:
        model.fit(X, y).predict(X)
        assert tracemalloc.get_traced_memory()[1] < 2.5 * 10_000 * 1000
    finally:
        tracemalloc.stop()
