import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from inducer import InputError
from inducer.theory import (
    InconsistentData,
    best_query,
    epsilon_exhausted,
    halving,
    hardest_distribution,
    version_space,
    weighted_majority,
)

TABLES = arrays(
    np.int8, st.tuples(st.integers(1, 9), st.integers(1, 12)), elements=st.integers(0, 1), fill=st.nothing()
)
GATES = [
    lambda x: x[0],
    lambda x: 1 - x[0],
    lambda x: x[1],
    lambda x: 1 - x[1],
    lambda x: 1,
    lambda x: 0,
    lambda x: x[0] | x[1],
    lambda x: x[0] & x[1],
    lambda x: x[0] ^ x[1],
    lambda x: 1 - (x[0] ^ x[1]),
]
INPUTS, XOR = [(0, 0), (0, 1), (1, 0), (1, 1)], [0, 1, 1, 0]


def test_a_version_space_of_gates_and_its_exhaustion():
    left = version_space(GATES, [0, 1], X=[(0, 0), (1, 0)])
    assert left == [0, 6, 8]
    space, chances = [GATES[i] for i in left], [0.1, 0.5, 0.4, 0]
    assert epsilon_exhausted(space, XOR, 0.5, INPUTS, chances)
    assert not epsilon_exhausted(space, XOR, 0.49, INPUTS, chances)


def test_the_best_query_splits_most_evenly():
    assert best_query([[0, 0, 1], [0, 1, 1], [0, 1, 0], [0, 1, 0]]) == 2


@given(TABLES)
def test_halving_keeps_its_bound(table):
    run = halving(table, table[-1])
    assert run.mistakes == np.sum(run.predictions != table[-1])
    assert 2**run.mistakes <= 2**run.mistake_bound <= len(table)
    assert np.flatnonzero(run.weights).tolist() == version_space(table, table[-1])


def test_halving_can_be_forced_to_its_bound():
    table = list(itertools.product([0, 1], repeat=5))
    assert max(halving(table, truth).mistakes for truth in table) == halving(table, table[0]).mistake_bound == 5


@given(TABLES, st.sampled_from([0.125, 0.5, 0.75]))
def test_weighted_majority_matches_the_textbook_and_keeps_its_bound(table, beta):
    experts, y = table[1:] if len(table) > 1 else table, table[0]
    weights, expected = np.ones(len(experts)), []
    for said, label in zip(experts.T, y, strict=True):
        expected.append(int(weights[said == 1].sum() > weights[said == 0].sum()))
        weights[said != label] *= beta
    run = weighted_majority(experts, y, beta=beta)
    assert run.predictions == expected
    assert run.mistakes <= run.mistake_bound


def test_weights_survive_thousands_of_mistakes():
    y = np.arange(3000) % 2
    run = weighted_majority([np.zeros(3000), np.ones(3000)], y)
    assert run.weights.tolist() == [0.5, 0.5]
    assert run.mistake_bound == int(1501 / np.log2(4 / 3))


def test_an_empty_version_space_names_its_rows():
    with pytest.raises(InconsistentData) as caught:
        halving([[0, 0, 1, 1], [0, 1, 1, 0]], [0, 0, 1, 0])
    assert caught.value.rows == [1, 3]


def test_an_evil_distribution():
    found = hardest_distribution([[0, 1, 1, 1], [1, 0, 0, 1], [0, 1, 0, 1]])
    assert (found.error, found.is_weak_learner) == (0.5, False)
    assert (found.distribution[0], found.distribution[3]) == pytest.approx((0.5, 0))


def test_stumps_learn_majority_weakly_but_not_xor():
    cube = list(itertools.product([0, 1], repeat=3))
    found = hardest_distribution(np.transpose(cube), [int(sum(row) >= 2) for row in cube])
    assert (found.error, found.is_weak_learner) == (pytest.approx(1 / 3), True)
    assert not hardest_distribution(GATES[:6], XOR, INPUTS).is_weak_learner


@given(TABLES)
def test_the_distribution_and_the_vote_prove_each_other_optimal(right):
    found = hardest_distribution(right)
    assert (found.distribution.sum(), found.vote.sum()) == pytest.approx((1, 1))
    assert ((1 - right) @ found.distribution).min() == pytest.approx(found.error, abs=1e-8)
    assert (found.vote @ (1 - right)).max() == pytest.approx(found.error, abs=1e-8)


@pytest.mark.parametrize("arguments", [([],), ([[1, 0], [1]],), ([[1, 2]],), ([[1, 0]], [1]), (GATES, XOR)])
def test_malformed_tables_are_refused(arguments):
    with pytest.raises(InputError):
        hardest_distribution(*arguments)
