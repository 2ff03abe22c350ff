"""Multilayer perceptrons as their users meet them."""

import _thread
import threading
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import sklearn.neural_network
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import load_digits, make_classification, make_friedman1, make_moons
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.metrics import log_loss
from sklearn.preprocessing import scale

import inducer
from inducer import InputError
from inducer.errors import ModelFileError
from inducer.estimators.neural.mlp import MLPClassifier, MLPRegressor
from tests.learners import mixed_table

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning", "error::RuntimeWarning")
SOLVERS = ["adam", "sgd", "lbfgs", "hill_climbing", "annealing", "genetic"]
CORNERS, XOR = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]


@pytest.mark.parametrize("solver", SOLVERS)
def test_one_hidden_layer_learns_xor(solver):
    model = MLPClassifier((8,), "tanh", solver=solver, random_state=0).fit(CORNERS, XOR)
    assert model.predict(CORNERS).tolist() == XOR
    assert model.best_loss_ < 0.3 * model.loss_curve_[0]


def test_no_hidden_layer_cannot_learn_xor():
    assert MLPClassifier((), solver="lbfgs", random_state=0).fit(CORNERS, XOR).loss_ == pytest.approx(
        np.log(2), abs=1e-4
    )


@pytest.mark.parametrize("activation", ["sigmoid", "tanh", "relu", "silu"])
def test_a_deep_network_of_each_unit_learns_a_curve(activation):
    X, y = make_moons(600, noise=0.15, random_state=0)
    model = MLPClassifier((16, 16, 16), activation, max_iter=200, learning_rate_init=0.03, random_state=0)
    model.set_params(n_iter_no_change=200)  # sigmoids cross a plateau first
    assert model.fit(X[:400], y[:400]).score(X[400:], y[400:]) > 0.95


@pytest.mark.parametrize("solver", ["adam", "sgd"])
@pytest.mark.parametrize("n_classes", [2, 4])
def test_from_the_same_weights_it_follows_scikit_learn(solver, n_classes):
    X, y = make_classification(300, 8, n_informative=5, n_classes=n_classes, random_state=0)
    settings = {"hidden_layer_sizes": (12, 7), "solver": solver, "shuffle": False, "alpha": 0.1, "max_iter": 1}
    settings |= {"learning_rate_init": 0.01, "random_state": 0}
    ours = MLPClassifier(**settings, scale=False).fit(X, y)
    peer = sklearn.neural_network.MLPClassifier(**settings, warm_start=True).fit(X, y)
    peer.coefs_, peer.intercepts_ = ours.coefs_, ours.intercepts_
    for model in (ours, peer):
        model.set_params(warm_start=True, max_iter=10).fit(X, y)
    assert_allclose(ours.predict_proba(X), peer.predict_proba(X), atol=1e-4)
    assert_allclose(ours.loss_curve_[1:], peer.loss_curve_[1:], rtol=1e-3)


@pytest.mark.parametrize("file", ["diabetes", "credit-g"])
def test_the_defaults_beat_scikit_learns_on_real_tables(file, shared_data):
    table = inducer.read_table(shared_data / "arff" / f"{file}.arff")
    X, y = table.drop("class"), np.asarray(table["class"])
    model = MLPClassifier(random_state=0).fit(X[:500], y[:500])
    numbers = scale(model.design_.expand(model.schema_.encode(X)))
    peer = sklearn.neural_network.MLPClassifier(random_state=0).fit(numbers[:500], y[:500])
    assert log_loss(y[500:], model.predict_proba(X[500:])) < log_loss(y[500:], peer.predict_proba(numbers[500:]))


def test_the_defaults_learn_digits():
    X, y = load_digits(return_X_y=True)
    assert MLPClassifier(random_state=0).fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.95


@pytest.mark.parametrize("n_copies", [3, 6])
def test_a_copy_cannot_vouch_for_its_row_and_noise_gets_no_confidence(n_copies):
    random, rows = np.random.default_rng(0), np.tile(np.arange(600), n_copies)
    X, noise = random.normal(size=(1000, 60)), random.integers(2, size=1000)
    model = MLPClassifier(random_state=0).fit(X[rows], noise[rows])
    assert min(model.validation_loss_) > 0.6
    assert model.status_ == "stopped early"
    assert log_loss(noise[600:], model.predict_proba(X[600:])) < 0.72


def test_rows_that_repeat_by_chance_are_all_learned():
    X = np.random.default_rng(0).integers(2, size=(1500, 7))
    assert MLPClassifier(random_state=0).fit(X, X[:, :3].sum(axis=1) % 2).score(X, X[:, :3].sum(axis=1) % 2) == 1


@pytest.mark.kernels
def test_an_array_that_is_read_in_place_gives_the_same_bits_as_a_copy():
    X, y = make_classification(150, 11, random_state=0)
    one, other = (
        MLPClassifier(max_iter=2, random_state=0).fit(layout(X * 1e3 + 5), y).network_.weights
        for layout in (np.ascontiguousarray, np.asfortranarray)
    )
    assert_array_equal(one, other)


def test_one_wild_value_does_not_flatten_its_column():
    X, y = make_friedman1(1200, 5, random_state=0)
    X[0, 3], X[1:40, 3] = 1e12, np.nan
    assert MLPRegressor(random_state=0).fit(X[:800], y[:800]).score(X[800:], y[800:]) > 0.95


@pytest.mark.parametrize("solver", ["adam", "sgd", "lbfgs"])
def test_targets_near_a_trillion(solver):
    X = np.linspace(0, 1, 200)[:, None]
    assert MLPRegressor(solver=solver, random_state=0).fit(X, 1e12 + 50 * X[:, 0]).score(X, 1e12 + 50 * X[:, 0]) > 0.98


def test_several_targets_keep_their_own_units():
    X = np.random.default_rng(0).normal(size=(300, 2))
    Y = np.column_stack([1e6 * X[:, 0], 1e-6 * X[:, 1] + 5, np.full(300, 3.0)])
    predicted = MLPRegressor(random_state=0).fit(X, Y).predict(X)
    assert (np.abs(predicted - Y).mean(axis=0) <= 0.1 * Y.std(axis=0)).all()


def test_the_weights_give_the_predictions_by_hand():
    X, y = make_friedman1(100, 5, random_state=0)
    model = MLPRegressor((7,), "tanh", solver="lbfgs", scale=False, alpha=0, random_state=0).fit(X, y)
    (first, second), (first_bias, second_bias) = model.coefs_, model.intercepts_
    assert_allclose((np.tanh(X @ first + first_bias) @ second + second_bias)[:, 0], model.predict(X), rtol=1e-9)
    assert model.loss_ == pytest.approx(np.mean((model.predict(X) - y) ** 2) / 2, rel=1e-3)


def test_every_input_has_a_name():
    model = MLPRegressor(n_bins=2, max_iter=1, random_state=0).fit(*mixed_table(MLPRegressor))
    assert len(model.input_names_) == len(model.coefs_[0])
    assert {"size", "colour = red", "age is blank"} <= set(model.input_names_)
    cuts = [float(name.split()[-1]) for name in model.input_names_ if name.startswith("age above")]
    assert_allclose(cuts, [32.5, 57.5], atol=3)


@pytest.mark.parametrize("solver", ["adam", "sgd", "lbfgs"])
def test_early_stopping_keeps_the_best_epoch(solver):
    X, y = make_classification(300, 30, flip_y=0.4, random_state=0)
    settings = {"solver": solver, "early_stopping": True, "learning_rate_init": 0.01, "random_state": 0}
    model = MLPClassifier((50,), max_iter=200, **settings).fit(X, y)
    assert model.status_ == "stopped early"
    assert len(model.validation_loss_) == len(model.loss_curve_) == model.n_iter_
    best = int(np.argmin(model.validation_loss_)) + 1
    assert best < model.n_iter_
    assert_array_equal(
        MLPClassifier((50,), max_iter=best, **settings).fit(X, y).predict_proba(X), model.predict_proba(X)
    )


@pytest.mark.parametrize("penalty", [{"alpha": 10}, {"weight_decay": 2}])
def test_a_penalty_shrinks_the_weights(penalty):
    X, y = make_classification(200, 10, random_state=0)
    free, held = (
        MLPClassifier((20,), max_iter=100, learning_rate_init=0.01, random_state=0, **extra).fit(X, y)
        for extra in ({}, penalty)
    )
    assert np.abs(held.coefs_[0]).sum() < 0.5 * np.abs(free.coefs_[0]).sum()


def test_schedules_lower_the_rate():
    X, y = make_friedman1(200, 5, noise=1, random_state=0)
    settings = {"solver": "sgd", "learning_rate_init": 0.05, "batch_size": 10, "max_iter": 900, "random_state": 0}
    fits = {
        name: MLPRegressor((5,), learning_rate=name, **settings).fit(X, y)
        for name in ("constant", "adaptive", "invscaling", "cosine")
    }
    assert fits["adaptive"].n_iter_ > fits["constant"].n_iter_
    for name in ("adaptive", "invscaling", "cosine"):
        assert np.ptp(fits[name].loss_curve_[-5:]) < 0.1 * np.ptp(fits["constant"].loss_curve_[-5:]), name


@pytest.mark.parametrize("rate", [1e3, 1e30])
@pytest.mark.parametrize("scaled", [True, False])
def test_divergence_is_reported_and_leaves_finite_weights(rate, scaled):
    X, y = make_friedman1(500, 5, random_state=0)
    with pytest.warns(ConvergenceWarning, match="diverged.*Lower learning_rate_init"):
        model = MLPRegressor(solver="sgd", learning_rate_init=rate, scale=scaled, random_state=0).fit(X * 1e6, y)
    assert not model.converged_
    assert np.isfinite(model.predict(X)).all()
    assert "diverged" in repr(model.describe())


@pytest.mark.parametrize("solver", ["adam", "sgd", "lbfgs"])
def test_running_out_of_epochs_is_reported(solver):
    with pytest.warns(ConvergenceWarning, match="did not converge within max_iter=3"):
        model = MLPRegressor((9,), solver=solver, max_iter=3).fit(*make_friedman1(100, random_state=0))
    assert (model.n_iter_, model.converged_) == (3, False)


def test_batches_add_up_to_a_fit_even_through_a_file(tmp_path):
    X, y = mixed_table(MLPClassifier)
    whole = MLPClassifier((9,), max_iter=4, shuffle=False, random_state=0).fit(X, y)
    model = MLPClassifier((9,), shuffle=False, random_state=0)
    for _ in range(4):
        inducer.save(model.partial_fit(X, y), tmp_path / "model")
        model = inducer.load(tmp_path / "model")
    assert_array_equal(model.predict_proba(X), whole.predict_proba(X))
    assert model.loss_curve_ == whole.loss_curve_


def test_a_stream_of_single_rows_is_learned():
    X = np.random.default_rng(0).normal(size=(400, 2))
    model = MLPRegressor((8,), learning_rate_init=0.02, random_state=0)
    for row in X:
        model.partial_fit([row], [3 + row[0]])
    assert model.score(X, 3 + X[:, 0]) > 0.9


def test_hill_climbing_only_descends_annealing_also_climbs_and_the_fittest_survives():
    X, y = make_moons(80, noise=0.2, random_state=0)
    curves = {
        solver: MLPClassifier(solver=solver, max_iter=150, random_state=0).fit(X, y).loss_curve_
        for solver in SOLVERS[3:]
    }
    assert {solver for solver, curve in curves.items() if (np.diff(curve) > 0).any()} == {"annealing"}
    assert all(curve[-1] < 0.7 * curve[0] for curve in curves.values())


def test_the_best_restart_is_kept():
    X, y = make_moons(80, noise=0.2, random_state=0)
    model = MLPClassifier(solver="hill_climbing", max_iter=50, n_restarts=5, alpha=0, random_state=0).fit(X, y)
    ends = model.loss_curve_[49::50]
    assert len(set(ends)) == 6
    assert log_loss(y, model.predict_proba(X)) == pytest.approx(min(ends), rel=1e-4)


def test_weights_move_the_answer():
    model = MLPClassifier(solver="lbfgs", class_weight={0: 1, 1: 2}, random_state=0)
    assert model.fit([[0], [0]], [0, 1], sample_weight=[2, 3]).predict_proba([[0]])[0, 1] == pytest.approx(
        0.75, abs=1e-3
    )


def test_sparse_input_is_never_made_dense():
    X = sparse.random_array((3000, 20_000), density=0.0005, format="csr", rng=0)
    y = X @ np.random.default_rng(0).normal(size=20_000) > 0
    model = MLPClassifier((4,), max_iter=10, learning_rate_init=0.02, random_state=0)
    model.fit(X[:50], y[:50]).predict(X[:50])
    tracemalloc.start()
    score = model.fit(X, y).score(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert score > 0.95
    assert peak < 3000 * 20_000


def test_words_and_numbers_are_learned_together():
    random = np.random.default_rng(0)
    words = random.choice(["good", "bad", "the", "film", "was", "very", "plot", "long", "and", "so"], (600, 8))
    X = pd.DataFrame({"review": list(map(" ".join, words)), "price": random.normal(1000, 100, 600)})
    y = (words == "good").any(axis=1) ^ (X["price"] > 1000)
    model = MLPClassifier(random_state=0).fit(X[:450], y[:450])
    assert model.design_.sparse
    assert model.score(X[450:], y[450:]) > 0.85


@pytest.mark.parametrize("solver", ["adam", "annealing"])
def test_ctrl_c_ends_a_fit_that_would_take_hours(solver):
    X, y = make_classification(5000, random_state=0)
    model = MLPClassifier((64, 64), solver=solver, max_iter=1, n_iter_no_change=10**9).fit(X, y)
    threading.Timer(0.1, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        model.set_params(max_iter=10**8).fit(X, y)
    with pytest.raises(NotFittedError):
        model.predict(X)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"hidden_layer_sizes": (4, 0)}, "hidden_layer_sizes"),
        ({"hidden_layer_sizes": (2.5,)}, "hidden_layer_sizes"),
        ({"hidden_layer_sizes": (10**6, 10**6)}, "the limit is"),
        ({"solver": "lbfgs", "dropout": 0.1}, "need solver 'adam' or 'sgd'"),
    ],
)
def test_impossible_settings_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        MLPClassifier(**settings).fit(CORNERS, XOR)


@pytest.mark.parametrize(
    ("name", "field", "damage"),
    [
        ("network_", "weights", lambda weights: weights[:-1]),
        ("network_", "weights", lambda weights: weights * np.nan),
        ("network_", "sizes", lambda sizes: sizes[::-1].copy()),
        ("network_", "loss", lambda loss: loss + 1),
        ("inputs_", "source", lambda source: source + 1),
        ("inputs_", "bend", lambda bend: bend[1:]),
    ],
)
def test_a_damaged_network_is_not_loaded(name, field, damage, tmp_path):
    model = MLPClassifier((3,), max_iter=1).fit(CORNERS, XOR)
    part = getattr(model, name)
    setattr(model, name, part._replace(**{field: damage(getattr(part, field))}))
    inducer.save(model, tmp_path / "model")
    with pytest.raises(ModelFileError):
        inducer.load(tmp_path / "model")
