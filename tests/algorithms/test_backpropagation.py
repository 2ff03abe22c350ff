"""The network's kernels against finite differences and the textbook."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import softmax

from inducer.algorithms.compressed import Compressed
from inducer.algorithms.neural.descent import ADAM, SGD
from inducer.algorithms.neural.network import ACTIVATIONS, BINARY, SOFTMAX, SQUARED, NetworkInputs, random_network
from inducer.algorithms.neural.predict import Predictor
from inducer.algorithms.neural.search import Objective, Search
from inducer.algorithms.neural.training import Plan, Problem, train
from inducer.algorithms.neural.workspace import Examples, Rule
from tests.reference import neural as textbook

pytestmark = pytest.mark.kernels


def make(sizes, activation, loss, n_rows, n_passed=0, weighted=True):
    """A problem, and the first layer's inputs and the targets for the textbook."""
    random, n_dense = np.random.default_rng(0), sizes[0] - n_passed
    dense = random.normal(size=(n_rows, (n_dense + 1) // 2)).astype(np.float32)
    passed = sparse.random_array((n_rows, n_passed), density=0.3, format="csr", rng=0) if n_passed else None
    source = np.arange(n_dense, dtype=np.int32) % max(dense.shape[1], 1)
    inputs = NetworkInputs(np.arange(n_passed, dtype=np.int32), source, *random.random((3, n_dense)))
    u = (dense[:, source] - inputs.centre) * inputs.factor
    X = np.hstack([passed.toarray() if n_passed else u[:, :0], u / np.sqrt(1 + inputs.bend * u**2)])
    y = random.normal(size=(n_rows, sizes[-1])) if loss == SQUARED else random.integers(max(sizes[-1], 2), size=n_rows)
    weights = random.uniform(0.5, 3, n_rows) if weighted else np.ones(n_rows)
    examples = Examples(
        dense, Compressed.of(passed) if n_passed else None, y.reshape(n_rows, -1).astype(np.float32), weights
    )
    network = random_network(sizes, ACTIVATIONS[activation], loss, random)
    return Problem(network, inputs, examples, np.zeros(n_rows, bool), 0, 2), X, y


def layers_of(problem, weights):
    return problem.network._replace(weights=weights.astype(np.float64)).layers()


def loss_and_gradient(problem, alpha):
    objective = Objective(problem, Search("lbfgs", alpha, 1, 1, 0, 0, 0, 0, 2))
    return objective.loss_and_gradient(problem.network.weights)


def plan(mode, rule, batch_size, epochs, rate, dropout=0.0):
    return Plan(mode, rule, batch_size, epochs, rate, "constant", 0, dropout, False, np.inf, 0)


@pytest.mark.parametrize("activation", textbook.UNITS)
@pytest.mark.parametrize(("loss", "n_outputs"), [(SQUARED, 1), (SQUARED, 3), (BINARY, 1), (SOFTMAX, 11)])
@pytest.mark.parametrize("n_passed", [0, 3])
def test_the_gradient_equals_finite_differences(activation, loss, n_outputs, n_passed):
    problem, X, y = make([6, 5, 4, 3, n_outputs], activation, loss, 13, n_passed)
    start = problem.network.weights.astype(np.float64)

    def height(weights):
        return textbook.objective(layers_of(problem, weights), activation, X, y, problem.examples.weights, 0.3)

    value, gradient = loss_and_gradient(problem, 0.3)
    assert value == pytest.approx(height(start), rel=1e-5)
    assert_allclose(
        gradient, [(height(start + h) - height(start - h)) / 2e-6 for h in np.eye(len(start)) * 1e-6], atol=3e-6
    )


@settings(max_examples=40)
@given(st.lists(st.integers(1, 70), min_size=2, max_size=4), st.sampled_from([1, 5, 7, 133, 1025]), st.floats(0, 1))
def test_any_shape_gives_the_textbook_gradient_and_answers(sizes, n_rows, passed):
    problem, X, y = make(sizes, "tanh", SOFTMAX if sizes[-1] > 1 else BINARY, n_rows, int(passed * sizes[0]), False)
    network, inputs, (dense, rest, *_) = problem[:3]
    layers = layers_of(problem, network.weights)
    expected = np.concatenate([part.ravel() for part in textbook.gradients(layers, "tanh", X, y, 0.1)])
    assert_allclose(loss_and_gradient(problem, 0.1)[1], expected, atol=1e-5)
    predictor = Predictor(network._replace(weights=network.weights.astype(np.float64)), inputs, inputs.centre)
    scores = textbook.forward(layers, "tanh", X)[1][-1]
    expected = softmax(scores if sizes[-1] > 1 else scores * [0, 1], axis=1)
    assert_allclose(predictor(dense.astype(np.float64), rest, 2), expected, rtol=1e-9)


@pytest.mark.parametrize("solver", ["momentum", "nesterov", "adam"])
@pytest.mark.parametrize("batch_size", [1, 16, 150])
def test_steps_equal_the_textbook(solver, batch_size):
    n_rows = 2 * batch_size + 1
    problem, X, y = make([40, 50, 9, 3], "silu", SOFTMAX, n_rows, 5, weighted=False)
    rule = Rule(0.9, solver == "nesterov", 0.999, 1e-8, alpha=0.1, decay=0.2)
    outcome = train(problem, plan(ADAM if solver == "adam" else SGD, rule, batch_size, 3, 0.01))
    batches = [(X[at : at + batch_size], y[at : at + batch_size]) for at in range(0, n_rows, batch_size)] * 3
    expected = textbook.descend(layers_of(problem, problem.network.weights), "silu", batches, solver, 0.01, 0.1, 0.2)
    assert_allclose(outcome.weights, np.concatenate([layer.ravel() for layer in expected]), atol=1e-4)


def test_dropout_silences_its_share_of_units_and_scales_up_the_rest():
    problem, X, y = make([3, 2000, 1], "tanh", SQUARED, 1)
    before = layers_of(problem, problem.network.weights)
    after = layers_of(problem, train(problem, plan(SGD, Rule(), 1, 1, 1e-3, dropout=0.25)).weights)
    kept = (after[0] != before[0]).any(axis=0) | (after[1] != before[1])[:-1, 0]
    assert kept.mean() == pytest.approx(0.75, abs=0.03)
    thinned = [before[0], before[1] * np.append(kept / 0.75, 1)[:, None]]
    assert_allclose(before[0] - after[0], 1e-3 * textbook.gradients(thinned, "tanh", X, y, 0)[0], atol=1e-8)


def test_threads_do_not_change_a_bit():
    problem, *_ = make([30, 64, 64, 4], "relu", SOFTMAX, 2100)
    schedule = plan(ADAM, Rule(0.9, False, 0.99, 1e-8), 1030, 3, 0.01, dropout=0.1)
    one, three = (train(problem._replace(n_threads=n), schedule) for n in (1, 3))
    assert_array_equal(one.weights, three.weights)
    assert_array_equal(one.losses, three.losses)
