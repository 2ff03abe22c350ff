"""Bayesian learning over finite sets of hypotheses."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from inducer import InputError
from inducer.hypotheses import HypothesisSpace

THRESHOLDS = [lambda x, cut=cut: x >= cut for cut in range(11)]


def test_the_disease_test():
    positive = {"sick": 0.98, "well": 1 - 0.97}
    space = HypothesisSpace({"sick": "sick", "well": "well"}, [0.008, 0.992], noise=lambda _, state: positive[state])
    space.fit(["patient"], ["+"])
    assert space.posterior_["sick"] == pytest.approx(0.2085106383, abs=1e-10)
    assert (space.map(), space.maximum_likelihood()) == ("well", "sick")
    assert math.exp(space.log_evidence_) == pytest.approx(0.0376)


def test_the_bayes_optimal_answer_can_differ_from_that_of_the_most_probable_hypothesis():
    space = HypothesisSpace(["+", "-", "-"], [0.4, 0.3, 0.3])
    assert space.hypotheses[space.map()] == "+"
    assert space.predict([0]).tolist() == ["-"]
    assert space.predict_proba([0]) == [pytest.approx({"+": 0.4, "-": 0.6})]
    assert np.mean(space.gibbs(range(4000), random_state=0) == "+") == pytest.approx(0.4, abs=0.03)


@given(st.lists(st.integers(0, 9), min_size=1), st.integers(0, 10))
def test_noise_free_data_gives_a_uniform_posterior_over_the_version_space(X, truth):
    y = [x >= truth for x in X]
    consistent = [cut for cut, rule in enumerate(THRESHOLDS) if list(map(rule, X)) == y]
    space = HypothesisSpace(THRESHOLDS).fit(X, y)
    assert space.version_space_ == consistent
    assert space.posterior_ == pytest.approx({cut: (cut in consistent) / len(consistent) for cut in range(11)})


@pytest.mark.parametrize(("seed", "sigma"), [(0, 0.01), (1, 1), (2, 50)])
def test_gaussian_noise_gives_least_squares(seed, sigma):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=2000)
    y = 1.3 * x - 0.4 + rng.normal(size=2000)
    slope, intercept = np.polyfit(x, y, 1)
    steps = itertools.product([0.01, 0, -0.01], repeat=2)
    lines = {step: lambda x, a=slope + step[0], b=intercept + step[1]: a * x + b for step in steps}
    space = HypothesisSpace(lines, noise="gaussian", sigma=sigma).fit(x, y)
    assert space.maximum_likelihood() == space.map() == (0, 0)
    assert space.predict([1.0]) == pytest.approx(slope + intercept)


def test_flips_by_hand_and_in_batches():
    X, y = [1, 2, 8, 9], [False, True, True, True]
    space = HypothesisSpace({"low": THRESHOLDS[2], "high": THRESHOLDS[5]}, noise="flips", flip_rate=0.2)
    assert space.fit(X, y).posterior_ == pytest.approx({"low": 0.8, "high": 0.2})
    assert space.fit(X[:1], y[:1]).partial_fit(X[1:], y[1:]).posterior_ == pytest.approx({"low": 0.8, "high": 0.2})
    three = HypothesisSpace("ab", noise="flips", flip_rate=0.2, classes="abc").fit([0], ["a"])
    assert three.posterior_[0] == pytest.approx(0.8 / 0.9)


def test_a_long_description_must_pay_for_itself():
    rules = {"simple": THRESHOLDS[5], "memorised": lambda x: x >= 5 or x == 2}
    space = HypothesisSpace(rules, description_lengths={"simple": 4, "memorised": 8}, noise="flips", flip_rate=0.2)
    space.fit([2, 7], [True, True])
    assert space.description_lengths_["simple"] == pytest.approx(4 - math.log2(0.2 * 0.8))
    assert (space.mdl(), space.maximum_likelihood(), space.mdl([4, 5])) == ("simple", "memorised", "memorised")
    assert space.partial_fit([2, 2], [True, True]).mdl() == "memorised"
    assert "memorised" in repr(space.describe())


def test_fitted_estimators_are_hypotheses():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 2))
    y = np.where(X[:, 0] + rng.logistic(size=400) / 3 > 0, "yes", "no")
    models = {C: LogisticRegression(C=C).fit(X[:200], y[:200]) for C in (0.001, 10)}
    space = HypothesisSpace(models, noise="predicted").fit(X[200:], y[200:])
    losses = {C: -log_loss(y[200:], model.predict_proba(X[200:]), normalize=False) for C, model in models.items()}
    assert space.log_likelihoods_ == pytest.approx(losses)
    assert space.predict(X).tolist() == models[10].predict(X).tolist()


def test_bad_input_is_refused_and_changes_nothing():
    space = HypothesisSpace(THRESHOLDS).fit([3], [True])
    with pytest.raises(InputError, match=r"positions \[0, 1\]"):
        space.partial_fit([2, 8], [True, False])
    with pytest.raises(InputError, match="impossible"):
        space.partial_fit([8], [False])
    assert space.version_space_ == [0, 1, 2, 3]
    for settings in ({"priors": [1]}, {"priors": [0] * 11}, {"noise": "loud"}, {"sigma": 0}):
        with pytest.raises(InputError, match=next(iter(settings))):
            HypothesisSpace(THRESHOLDS, **settings)
