"""Support vector machines against the textbook, LIBSVM and their own optimality conditions."""

import signal
import threading
import time
from dataclasses import replace

import numpy as np
import pytest
import sklearn.svm
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.optimize import minimize_scalar
from sklearn.base import clone
from sklearn.datasets import load_svmlight_file, make_classification, make_friedman1, make_moons
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import log_loss
from sklearn.metrics.pairwise import pairwise_kernels, rbf_kernel
from sklearn.model_selection import KFold, cross_val_score

import inducer
from inducer.algorithms.svm import dual
from inducer.algorithms.svm.gram import KernelRows
from inducer.errors import InputError, ModelFileError
from inducer.estimators.base import table_to_learn
from inducer.estimators.svm.mercer import check_mercer
from inducer.estimators.svm.models import SVC, SVR
from tests.reference.svm import best_alphas, dual_objective, kernel_matrix, worst_violation

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning", "error::RuntimeWarning")

KERNELS = {
    "linear": {"kernel": "linear"},
    "rbf": {"kernel": "rbf", "gamma": 0.1},
    "poly": {"kernel": "poly", "gamma": 0.1, "coef0": 1.0, "degree": 3},
    "sigmoid": {"kernel": "sigmoid", "gamma": 0.005, "coef0": -0.5},
}
every_kernel = pytest.mark.parametrize("kernel", KERNELS.values(), ids=KERNELS)
XOR = np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]]), [0, 1, 1, 0]


def classes(n_rows, n_columns=6, n_classes=2):
    return make_classification(
        n_rows, n_columns, n_informative=4, n_redundant=0, n_classes=n_classes, flip_y=0.05, random_state=0
    )


def words(n_rows, width=900):
    X = sparse.random_array((n_rows, width), density=0.02, format="csr", rng=0)
    return X, X @ np.random.default_rng(0).normal(size=width)


def beta_of(model, n_rows):
    beta = np.zeros(n_rows)
    beta[model.support_] = sparse.csr_array(model.dual_coef_).toarray()[0]
    return beta


def assert_optimal(model, X, y, weights=1.0):
    beta, is_svr = beta_of(model, len(y)), isinstance(model, SVR)
    values, targets = (model.predict(X), y) if is_svr else (model.decision_function(X), 2.0 * y - 1)
    assert worst_violation(values, targets, beta, model.C * weights, model.epsilon if is_svr else None) <= model.tol
    assert (np.abs(beta) <= model.C * weights * (1 + 1e-12)).all()
    if model.kernel == "linear":
        assert abs(beta.sum()) <= model.tol
        assert_allclose(model.coef_[0], beta @ X - beta.sum() * X.mean(axis=0), atol=model.tol)
    else:
        assert abs(beta.sum()) <= 1e-10 * (1 + np.abs(beta).sum())


def training(model, X, y):
    return model._training(table_to_learn(X, True), y, None)


@pytest.mark.kernels
@every_kernel
def test_alphas_are_those_of_the_quadratic_program(kernel):
    X, y = classes(37)
    model, K, signs = SVC(C=2, tol=1e-9, scale=False, **kernel).fit(X, y), kernel_matrix(X, X, **kernel), 2.0 * y - 1
    beta = beta_of(model, len(y))
    assert_allclose(beta, signs * best_alphas(K, signs, 2), atol=1e-3)
    assert_allclose(model.decision_function(X), K @ beta + model.intercept_, atol=1e-8)
    assert_allclose(model.margin_, 2 / np.sqrt(beta @ K @ beta), rtol=1e-5)
    assert_array_equal(model.alpha_, np.abs(model.dual_coef_))


@every_kernel
@pytest.mark.parametrize("name", ["SVC", "SVR"])
def test_the_dual_objective_is_as_good_as_libsvms(name, kernel):
    X, y = classes(1300) if name == "SVC" else make_friedman1(1300, noise=1, random_state=0)
    weights = np.random.default_rng(0).uniform(0.2, 2, len(y))
    ours = (SVC if name == "SVC" else SVR)(scale=False, **kernel).fit(X, y, weights)
    theirs = getattr(sklearn.svm, name)(**kernel).fit(X, y, weights)
    K = pairwise_kernels(X, metric=kernel["kernel"], filter_params=True, **kernel)
    targets, epsilon = (2.0 * y - 1, 0) if name == "SVC" else (y, 0.1)
    found, known = (dual_objective(K, targets, beta_of(model, len(y)), epsilon) for model in (ours, theirs))
    assert found == pytest.approx(known, rel=2e-6)
    assert_optimal(ours, X, y, weights)


@pytest.mark.kernels
@settings(max_examples=60)
@given(
    st.integers(2, 70),
    st.sampled_from([1, 3, 45]),
    st.sampled_from(list(KERNELS.values())),
    st.sampled_from([1e-3, 1.0, 100.0]),
    st.sampled_from([None, 0.0, 0.3]),
    st.integers(0, 99),
)
def test_the_optimality_conditions_hold_among_ties_and_copies(n_rows, width, kernel, C, epsilon, seed):
    rng = np.random.default_rng(seed)
    X, y = rng.integers(-2, 3, (n_rows, width)).astype(float), np.arange(n_rows) % 2
    model = SVC() if epsilon is None else SVR(epsilon=epsilon)
    y = y if epsilon is None else y + X[:, 0]
    assert_optimal(model.set_params(C=C, scale=False, **kernel).fit(X, y), X, y)


@pytest.mark.parametrize("options", [{"tol": 1e-9}, {"C": 300}, {"shrinking": False}, {"gamma": 3.0}], ids=str)
def test_large_working_sets_and_tolerances_beyond_float32(options):
    X, y = classes(6500 if "shrinking" in options else 1500)
    assert_optimal(SVC(scale=False, **options).fit(X, y), X, y)


@every_kernel
def test_many_classes_have_scikit_learns_attributes(kernel):
    X, y = classes(300, n_classes=4)
    options = {"tol": 1e-8, "class_weight": {1: 3}, "decision_function_shape": "ovo"} | kernel
    ours, theirs = SVC(scale=False, **options).fit(X, y), sklearn.svm.SVC(**options).fit(X, y)
    for name in ("support_", "n_support_", "support_vectors_"):
        assert_array_equal(getattr(ours, name), getattr(theirs, name))
    assert_allclose(ours.dual_coef_, theirs.dual_coef_, atol=0.02)
    assert_allclose(ours.intercept_, theirs.intercept_, atol=1e-3)
    assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-3)
    for model in (ours, theirs):
        model.set_params(decision_function_shape="ovr", break_ties=True)
    assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-3)
    assert_array_equal(ours.predict(X), theirs.predict(X))
    assert hasattr(ours, "coef_") == hasattr(theirs, "coef_")
    assert_allclose(getattr(ours, "coef_", 0), getattr(theirs, "coef_", 0), atol=1e-3)


def test_gamma_is_scikit_learns_on_raw_numbers():
    X, y = classes(50)
    X += np.arange(6)
    assert SVC(scale=False).fit(X, y).gamma_ == pytest.approx(1 / (6 * X.var()))
    assert SVC().fit(X, y).gamma_ == pytest.approx(1 / 6) == SVC(gamma="auto", scale=False).fit(X, y).gamma_


def test_libsvms_own_example(shared_data):
    X, y = load_svmlight_file(str(shared_data / "tables" / "heart_scale"))
    model = SVC(gamma="auto", scale=False).fit(X, y)
    assert (len(model.support_), round(270 * model.score(X, y))) == (132, 234)


def test_the_margin_is_two_over_the_norm_of_w():
    X, y = [[0, 0], [-1, -3], [3, 4], [5, 9]], ["no", "no", "yes", "yes"]
    model = SVC(kernel="linear", C=np.inf, scale=False, tol=1e-8).fit(X, y)
    assert_array_equal(model.support_, [0, 2])
    assert_allclose(model.coef_, [[6 / 25, 8 / 25]])
    assert_allclose([*model.margin_, *model.intercept_, *model.alpha_[0]], [5, -1, 2 / 25, 2 / 25])
    assert "margin width: 5" in repr(model.describe())


def test_the_squared_dot_product_is_a_line_in_three_dimensions():
    X = np.random.default_rng(0).normal(size=(60, 2))
    y, lifted = (X**2).sum(axis=1) > 1.4, np.c_[X**2, np.sqrt(2) * X.prod(axis=1)]
    trick = SVC(kernel="poly", degree=2, gamma=1, C=np.inf, scale=False, tol=1e-8).fit(X, y)
    plain = SVC(kernel="linear", C=np.inf, scale=False, tol=1e-8).fit(lifted, y)
    assert trick.score(X, y) == 1
    assert_allclose(trick.decision_function(X), plain.decision_function(lifted), atol=1e-4)
    assert_allclose(trick.margin_, plain.margin_, rtol=1e-5)


def test_a_hard_margin_is_found_or_refused():
    assert_allclose(SVC(C=np.inf).fit(*XOR).decision_function(XOR[0]), [-1, 1, 1, -1], atol=1e-3)
    for kernel, data in [("linear", XOR), ("poly", XOR), ("rbf", ([[1], [1], [2]], [0, 1, 1]))]:
        with pytest.raises(InputError, match="0 and 1 are not separable"):
            SVC(kernel=kernel, C=np.inf).fit(*data)
    assert_allclose(SVR(C=np.inf, epsilon=0, scale=False).fit(*XOR).predict(XOR[0]), XOR[1], atol=1e-3)
    with pytest.raises(InputError, match="within epsilon"):
        SVR(kernel="linear", C=np.inf).fit(*XOR)


def test_coefficients_are_in_the_users_units():
    X, y = make_friedman1(200, 5, random_state=0)
    X, y = X * [1, 10, 1e3, 1e-3, 1] + 50, 1e4 * y
    model = SVR(kernel="linear").fit(X, y)
    assert_allclose(X @ model.coef_[0] + model.intercept_, model.predict(X))
    assert_array_equal(model.support_vectors_, X[model.support_])
    assert np.abs(model.dual_coef_).max() == pytest.approx(y.std())


@pytest.mark.parametrize("form", ["shifted", "two clusters", "sparse"])
def test_rbf_keeps_its_digits_far_from_the_origin(form):
    X, y = make_moons(100, noise=0.2, random_state=0)
    X, model = np.round(X * 64) / 64, SVC(gamma=1, scale=False, tol=1e-8)
    expected, far = model.fit(X, y).decision_function(X), X + 1.7e9
    if form == "two clusters":
        far, y, expected = np.r_[X, far], np.r_[y, y], np.r_[expected, expected]
    elif form == "sparse":
        far = sparse.hstack([far, sparse.csr_array((100, 50))])
    assert_allclose(model.fit(far, y).decision_function(far), expected, atol=1e-5)


@pytest.mark.kernels
@every_kernel
@pytest.mark.parametrize("cls", [SVC, SVR])
def test_sparse_rows_give_the_dense_model(cls, kernel, tmp_path):
    X, y = words(120)
    y = y if cls is SVR else np.digitize(y, [-1, 1])
    models = [cls(scale=False, tol=1e-8, **kernel).fit(given, y) for given in (X, X.toarray())]
    assert sparse.issparse(models[0].support_vectors_)
    inducer.save(models[0], tmp_path / "model")
    answers = [
        model.predict(given) if cls is SVR else model.decision_function(given)
        for model in (*models, inducer.load(tmp_path / "model"))
        for given in (X, X.toarray())
    ]
    assert_allclose(answers[1:], answers[:1] * 5, atol=1e-5)


@pytest.mark.parametrize("case", ["tall", "wide", "words", "words and a large number"])
def test_the_linear_solver_is_optimal_on_every_shape(case):
    X, y = {"tall": lambda: classes(30_000), "wide": lambda: classes(150, 400)}.get(case, lambda: words(1500))()
    if sparse.issparse(X):
        y = (y > 0.5).astype(int)
    if "large" in case:  # too hard for coordinate descent, so Newton's method takes over
        X = sparse.hstack([X, np.random.default_rng(0).normal(0, 100, (len(y), 1))], "csr")
    assert_optimal(SVC(kernel="linear", scale=False).fit(X, y), X, y)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_raw_text_is_learned(shared_data, kernel):
    table = inducer.read_table(shared_data / "text" / "SMSSpamCollection")
    X, y = table.drop("1"), np.asarray(table["1"])
    assert SVC(kernel=kernel).fit(X[:2000], y[:2000]).score(X[2000:], y[2000:]) > 0.96


@pytest.mark.kernels
def test_precomputed_and_user_kernels_give_the_same_model(tmp_path):
    X, y = classes(700, n_classes=3)
    weights, K, options = np.arange(700) % 5, rbf_kernel(X, gamma=0.1), {"tol": 1e-9, "scale": False}
    expected = SVC(gamma=0.1, **options).fit(X, y, weights)
    function = SVC(kernel=lambda A, B: rbf_kernel(A, B, gamma=0.1), **options).fit(X, y, weights)
    inducer.save(SVC(kernel="precomputed", **options).fit(K, y, weights), tmp_path / "model")
    for model, rows in [(function, X), (inducer.load(tmp_path / "model"), K)]:
        assert_array_equal(model.support_, expected.support_)
        assert_allclose(model.predict_proba(rows[:50]), expected.predict_proba(X[:50]), atol=1e-5)
        assert model.describe().facts["support vectors"] == len(expected.support_)
    assert cross_val_score(SVC(kernel="precomputed"), K, y, cv=2).min() > 0.6


@pytest.mark.parametrize(
    ("kernel", "X", "message"),
    [
        ("precomputed", np.ones((4, 3)), "square matrix. Input is a 4x3"),
        ("precomputed", np.triu(np.ones((4, 4))), "symmetric"),
        ("precomputed", np.where(np.eye(4), np.nan, 0), "NaN"),
        (lambda A, B: A @ B.T + A[:, :1], XOR[0], "symmetric"),
        (lambda A, B: A.sum(), XOR[0], "returned shape"),
        (lambda A, B: A @ B.T * np.nan, XOR[0], "NaN or infinity"),
        ("poly", XOR[0] * 1e20, "too large"),
    ],
)
def test_faulty_kernels_are_refused(kernel, X, message):
    with pytest.raises(InputError, match=message):
        SVC(kernel=kernel, gamma=1, scale=False).fit(X, XOR[1])


@pytest.mark.kernels
@pytest.mark.parametrize("form", ["dense", "sparse"])
def test_neither_the_cache_nor_the_threads_change_a_digit(form):
    X, y = classes(1100, 50) if form == "dense" else words(700)
    models = [SVC(C=5, cache_size=size, n_jobs=n).fit(X, y > 0) for size, n in [(200, 1), (2.5, 2), (0.05, 3)]]
    for model in models[1:]:
        assert_array_equal(model.dual_coef_, models[0].dual_coef_)


@pytest.fixture
def caches(monkeypatch):
    made, start = [], KernelRows.__init__
    monkeypatch.setattr(KernelRows, "__init__", lambda self, *arguments: made.append(self) or start(self, *arguments))
    return made


def test_the_cache_keeps_to_its_size(caches):
    SVC(cache_size=1, n_jobs=1).fit(*classes(1100, 50))
    assert 0.9 * 2**20 < caches[0]._stored.nbytes <= 2**20


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
@pytest.mark.parametrize("cls", [SVC, SVR])
def test_a_sweep_over_c_equals_refitting(cls, kernel):
    (X, y), costs = classes(700, n_classes=3), [10, 0.01, 0.1, 1, 0.1]
    y, model = y + X[:, 0] if cls is SVR else y, cls(kernel=kernel, tol=1e-9)
    swept = model._sweep("C", costs, training(model, X, y), X[:50])
    for C, outputs in zip(costs, swept, strict=True):
        assert_allclose(outputs, clone(model).set_params(C=C).fit(X, y)._outputs(X[:50]), atol=1e-5)


@pytest.mark.parametrize("kernel", ["rbf", "precomputed"])
def test_folds_share_kernel_rows_and_equal_refitting(kernel, caches):
    X, y = classes(600, 50)
    X, folds = X if kernel == "rbf" else rbf_kernel(X), list(KFold(3).split(X))
    model = SVC(kernel=kernel, gamma=0.02, scale=False, tol=1e-9)
    data = training(model, X, y)
    assert model._shares_kernel(data)
    swept = model._sweep_folds([0.3, 3], data, folds)
    assert 0 < sum(cache.n_computed for cache in caches) <= len(y)
    for (rows, test), outputs in zip(folds, swept, strict=True):
        seen = X if kernel == "rbf" else X[:, rows]
        expected = [clone(model).set_params(C=C).fit(seen[rows], y[rows]).predict_proba(seen[test]) for C in (0.3, 3)]
        assert_allclose(outputs, expected, atol=1e-5)


def test_folds_that_learn_their_own_kernel_do_not_share_it():
    X, y = classes(30)
    fixed, gappy = {"gamma": 1, "scale": False}, np.where(X > 2, np.nan, X)
    for options, rows in [
        ({"gamma": 1}, X),
        ({"scale": False}, X),
        (fixed | {"class_weight": "balanced"}, X),
        (fixed, gappy),
    ]:
        model = SVC(**options)
        assert not model._shares_kernel(training(model, rows, y))


@every_kernel
@pytest.mark.parametrize("labels", [["a", "b"], ["b", "a"]])
def test_probabilities_from_two_rows_agree_with_the_label(kernel, labels):
    model = SVC(**kernel).fit([[0], [1]], labels)
    assert model.predict([[0], [1]]).tolist() == labels
    assert model.classes_[model.predict_proba([[0], [1]]).argmax(axis=1)].tolist() == labels


@pytest.mark.kernels
def test_probabilities_agree_with_the_votes_of_many_classes():
    rng = np.random.default_rng(0)
    model = SVC().fit(rng.normal(size=(90, 3)), np.arange(90) % 7, np.arange(90) % 7 > 0)
    new = rng.normal(size=(3001, 3))
    shares = model.predict_proba(new)
    assert_array_equal(shares.argmax(axis=1), model.predict(new))
    assert_allclose(shares.sum(axis=1), 1, rtol=1e-12)
    assert shares[:, 0].max() < 1e-9  # the class without weight


@pytest.mark.parametrize("options", [{}, {"C": 100}, {"gamma": 0.3}, {"kernel": "linear"}], ids=str)
def test_probabilities_are_as_good_as_a_slope_fitted_to_the_test_rows(options):
    X, y = classes(6000, 15)
    model = SVC(**options).fit(X[:2000], y[:2000])
    margins = model.decision_function(X[2000:]) * (2 * y[2000:] - 1)
    best = minimize_scalar(lambda slope: np.logaddexp(0, -slope * margins).mean(), bounds=(0, 20)).fun
    assert log_loss(y[2000:], model.predict_proba(X[2000:])) < 1.03 * best


def test_memorised_noise_gets_no_confidence():
    X = np.random.default_rng(0).normal(size=(800, 10))
    model = SVC(C=1000).fit(X[:400], np.arange(400) % 2)
    assert model.score(X[:400], np.arange(400) % 2) == 1
    assert np.abs(model.predict_proba(X[400:]) - 0.5).mean() < 0.06


def test_the_solver_ends_and_says_if_it_did_not_converge():
    with pytest.warns(ConvergenceWarning, match="scale=True"):
        model = SVC(kernel="poly", gamma=1, scale=False).fit([[3, 400000], [4, 400000]], [0, 1])
    assert (model.fit_status_, model.describe().facts["converged"]) == (1, "no")
    for kernel in ("rbf", "linear"):
        with pytest.warns(ConvergenceWarning, match="max_iter"):
            assert SVC(kernel=kernel, max_iter=3).fit(*classes(200)).n_iter_ == [3]


@pytest.mark.parametrize("n_classes", [2, 4])
def test_ctrl_c_stops_every_thread(monkeypatch, n_classes):
    calls, improve = [], dual.improve

    def interrupting(*arguments):
        calls.append(None)
        if len(calls) == 3:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        return improve(*arguments)

    monkeypatch.setattr(dual, "improve", interrupting)
    model = SVC(C=1e6, n_jobs=2)
    with pytest.raises(KeyboardInterrupt):
        model.fit(*classes(3000, n_classes=n_classes))
    so_far = len(calls)
    time.sleep(0.2)
    assert len(calls) <= so_far + 1
    assert not hasattr(model, "support_")


@pytest.mark.parametrize(
    "damage",
    [
        lambda machine: {"counts": machine.counts + 1},
        lambda machine: {"coefficients": machine.coefficients[:1]},
        lambda machine: {"slopes": machine.slopes[:2]},
        lambda machine: {"columns": machine.columns + 900},
        lambda machine: {"starts": machine.starts[::-1].copy()},
        lambda machine: {"starts": None},
        lambda machine: {"kernel": replace(machine.kernel, degree=-1)},
        lambda machine: {"kernel": replace(machine.kernel, kind="linear")},
    ],
)
def test_a_damaged_machine_is_refused(damage):
    X, y = words(40)
    model = SVC().fit(X, np.digitize(y, [-1, 1]))
    model._check_state()
    model.machine_ = replace(model.machine_, **damage(model.machine_))
    with pytest.raises(ModelFileError):
        model._check_state()


def test_mercers_condition():
    X, _ = classes(80)
    for kernel in ("rbf", "linear", "poly", lambda A, B: (A @ B.T + 1) ** 2):
        assert check_mercer(X, kernel)
    failed = check_mercer(X, "sigmoid", gamma=1, coef0=-1, scale=False)
    assert not failed
    assert failed.smallest_eigenvalue == pytest.approx(np.linalg.eigvalsh(np.tanh(X @ X.T - 1))[0])
    assert "fails on these 80 rows" in str(failed)
    assert check_mercer([[1, 2], [2, 1]], "precomputed").smallest_eigenvalue == pytest.approx(-1)
    assert "not symmetric" in str(check_mercer([[1, 1], [0, 1]], "precomputed"))
