import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from inducer import InputError
from inducer.theory import (
    AgnosticBound,
    Conjunctions,
    HausslerBound,
    VCBound,
    agnostic_samples,
    haussler_samples,
    vc_samples,
)
from tests.binomial import happens_at_most

BOUNDS = st.sampled_from([HausslerBound(973), HausslerBound(2**2000), AgnosticBound(2**2000), VCBound(1), VCBound(50)])
FRACTIONS = st.floats(0.001, 0.9)


def test_worked_examples():
    assert haussler_samples(10, 0.1, 0.2) == 40
    assert haussler_samples(Conjunctions(10).size, 0.1, 0.05) == 140
    assert agnostic_samples(10, 0.1, 0.2) == math.ceil(math.log(50) / 0.02) == 196
    assert vc_samples(3, 0.1, 0.05) == math.ceil(10 * (24 * math.log2(130) + 4 * math.log2(40))) == 1899


def test_figures_beyond_a_float():
    assert haussler_samples(2**2000, 0.1, 0.05) == math.ceil(10 * (2000 * math.log(2) + math.log(20)))
    assert agnostic_samples(10, 1e-200, 0.05) // 10**398 == 264


@given(BOUNDS, FRACTIONS, FRACTIONS)
def test_the_three_solutions_agree(bound, epsilon, delta):
    n = bound.examples(epsilon, delta)
    assert bound.epsilon(n, delta) <= epsilon < bound.epsilon(n - 1, delta)
    assert bound.delta(n, epsilon) <= delta < bound.delta(n - 1, epsilon)


def test_too_few_examples_are_called_vacuous():
    assert HausslerBound(2**100).solve(examples=10, delta=0.05).vacuous
    assert VCBound(10).solve(examples=10, epsilon=0.1).vacuous
    assert not HausslerBound(10).solve(examples=40, delta=0.2).vacuous


@pytest.mark.parametrize("function", [haussler_samples, agnostic_samples, vc_samples])
@pytest.mark.parametrize("bad", [0, 1, -0.1, 5, float("nan"), "0.1", None])
def test_epsilon_and_delta_lie_between_0_and_1(function, bad):
    with pytest.raises(InputError, match=r"^epsilon must lie strictly between 0 and 1"):
        function(10, bad, 0.1)
    with pytest.raises(InputError, match=r"^delta must lie strictly between 0 and 1"):
        function(10, 0.1, bad)


@pytest.mark.parametrize("size", [0, -1, 2.5, math.inf, "10"])
def test_a_size_is_a_whole_number(size):
    with pytest.raises(InputError, match=r"^n_hypotheses must"):
        haussler_samples(size, 0.1, 0.1)


def test_haussler_holds_where_it_is_nearly_tight():
    """Each of 8 bad hypotheses errs on its own 10.1% of the source, and survives if no example falls there."""
    rng, n = np.random.default_rng(0), haussler_samples(9, 0.1, 0.2)
    survives = (rng.multinomial(n, [0.101] * 8 + [0.192], 4000)[:, :8] == 0).any(axis=1)
    assert survives.mean() > 0.1
    assert happens_at_most(survives, 0.2)


def test_the_agnostic_bound_holds_for_coins():
    rng, n = np.random.default_rng(0), agnostic_samples(20, 0.1, 0.3)
    flattered = (rng.binomial(n, 0.5, (4000, 20)) / n < 0.4).any(axis=1)
    assert flattered.any()
    assert happens_at_most(flattered, 0.3)


def test_the_vc_bound_holds_for_the_worst_consistent_threshold():
    def worst_error(x):
        return max(0.5 - x[x < 0.5].max(), x[x >= 0.5].min() - 0.5)

    samples = np.random.default_rng(0).random((300, vc_samples(1, 0.2, 0.1)))
    assert happens_at_most([worst_error(x) > 0.2 for x in samples], 0.1)
    too_few = [np.append(x[:8], [0, 1]) for x in samples]
    assert not happens_at_most([worst_error(x) > 0.2 for x in too_few], 0.1)


@pytest.mark.parametrize("given_names", [(), ("delta",), ("examples", "epsilon", "delta")])
def test_solving_takes_exactly_two(given_names):
    figures = dict(zip(given_names, itertools.repeat(0.5), strict=False))
    with pytest.raises(InputError, match="exactly two"):
        HausslerBound(10).solve(**figures)
