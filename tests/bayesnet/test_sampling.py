import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from inducer import InputError
from inducer.algorithms.bayesnet import sampling
from inducer.bayesnet import BayesianNetwork, ImpossibleEvidence
from tests.bayesnet.test_exact import BOOLEAN, numbers, star
from tests.reference.bayesnet import random_network

every_method = pytest.mark.parametrize("method", ["rejection", "weighting", "gibbs"])


def possible_evidence(net):
    case = net.sample(1, 0)
    return {name: case[name][0] for name in net.topological_order()[-2:]}


@pytest.mark.kernels
@pytest.mark.parametrize("seed", range(4))
def test_samples_follow_the_joint_distribution(seed):
    net, n = random_network(seed, 5), 20_000
    for evidence in ({}, possible_evidence(net)):
        counts = net.sample(n, seed, evidence=evidence).to_pandas().value_counts()
        assert counts.sum() == n
        for key, share in net.query(net.variables, evidence).items():
            assert abs(counts.get(key, 0) - n * share) <= 5 * np.sqrt(n * share)


def test_a_seed_fixes_the_sample_on_any_number_of_threads():
    net = random_network(0, 80)
    one, two, other = (np.asarray(net.sample(5000, seed, n_jobs=n_jobs)) for seed, n_jobs in [(1, 1), (1, 2), (2, 2)])
    assert_array_equal(one, two)
    assert (one != other).any()
    assert len(net.sample(0)) == 0


@pytest.mark.kernels
@every_method
@pytest.mark.parametrize("seed", range(4))
def test_estimates_lie_within_their_errors_of_the_exact_answers(method, seed, monkeypatch):
    monkeypatch.setattr(sampling, "_CELLS_AT_ONCE", 30_000)
    net = random_network(seed, 9)
    found = net.estimate(evidence := possible_evidence(net), method, 20_000, seed)
    misses, errors = np.abs(numbers(found.marginals) - numbers(net.marginals(evidence))), numbers(found.std_errors)
    assert (misses <= 4.5 * errors + 1e-3).all()
    assert errors.max() < 0.03


@every_method
def test_standard_errors_match_the_spread_over_seeds(method):
    runs = [star(4).estimate({"c0": "on", "c1": "off", "c2": "on"}, method, 2000, seed) for seed in range(40)]
    spread = np.std([run.marginals["root"]["on"] for run in runs])
    assert_allclose(np.mean([run.std_errors["root"]["on"] for run in runs]), spread, rtol=0.3)


def test_gibbs_is_not_trapped_by_a_deterministic_table():
    net = BayesianNetwork().add("a", BOOLEAN, [0.3, 0.7]).add("copy", BOOLEAN, np.eye(2), ["a"])
    assert net.estimate(None, "gibbs", 20_000, 0).marginals["a"]["True"] == pytest.approx(0.3, abs=0.015)


@pytest.mark.parametrize("method", ["weighting", "gibbs"])
def test_tiny_weights_do_not_underflow(method):
    evidence = {f"c{at}": "on" if at < 401 else "off" for at in range(801)}
    assert star(801).estimate(evidence, method, 3000, 0).marginals["root"]["on"] == pytest.approx(0.9, abs=0.03)


def test_rare_and_impossible_evidence_are_told_apart():
    net = BayesianNetwork().add("a", ["usual", "rare", "never"], [1 - 1e-12, 1e-12, 0]).add("b", BOOLEAN, [0.01, 0.99])
    with pytest.raises(ImpossibleEvidence):
        net.estimate({"a": "never"})
    with pytest.raises(InputError, match=r"No sample agrees.*weighting"):
        net.estimate({"a": "rare"}, "rejection", 100)
    with pytest.raises(InputError, match="too few"):
        net.sample(100_000, evidence={"a": "rare"})
    with pytest.warns(UserWarning, match="worth only"):
        net.estimate({"b": True}, "rejection", 1000, 0)
