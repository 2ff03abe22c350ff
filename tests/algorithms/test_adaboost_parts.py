"""AdaBoost's fast parts, each against the plain way of doing the same."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import poisson

from inducer.algorithms.ensemble.adaboost import new_distribution, resample
from inducer.algorithms.ensemble.median import TreeMedian, median_of_answers
from inducer.algorithms.ensemble.shallow import ShallowGrower
from inducer.algorithms.ensemble.stumps import merge_stumps, sum_steps
from inducer.algorithms.tree.columns import rank_columns
from inducer.algorithms.tree.nodes import TreeStore
from inducer.algorithms.tree.predict import leaves, sum_values
from inducer.algorithms.tree.single import grow_tree
from inducer.algorithms.tree.verify import are_sound
from inducer.algorithms.tree.workspace import ENTROPY, VARIANCE, Rules
from tests.reference.adaboost import weighted_median

N_LEVELS = np.array([0, 0, 0, 4, 12, 70])


def table(rng, n_rows, gaps):
    """Numbers that are all different, few and mostly zero, then categories."""
    numbers = (
        rng.normal(size=n_rows),
        rng.integers(0, 5, n_rows),
        rng.integers(1, 9, n_rows) * (rng.random(n_rows) < 0.2),
    )
    X = np.column_stack([*numbers, *(rng.integers(0, size, n_rows) for size in N_LEVELS[3:])])
    signal = np.sin(X * rng.normal(size=6)).sum(axis=1) + rng.normal(size=n_rows) / 3
    return np.where(rng.random(X.shape) < gaps, np.nan, X), signal


def targets_for(signal, n_classes):
    return np.floor(np.argsort(np.argsort(signal)) * n_classes / len(signal)) if n_classes else signal + 1e6


@settings(max_examples=150)
@given(
    seed=st.integers(0, 10**6),
    n_rows=st.sampled_from([2, 9, 80, 700, 6000]),
    gaps=st.sampled_from([0, 0.2, 0.7]),
    task=st.sampled_from([(0, VARIANCE), (2, VARIANCE), (2, ENTROPY), (3, VARIANCE), (6, VARIANCE), (5, ENTROPY)]),
    depth=st.integers(1, 4),
    min_leaf=st.sampled_from([0.0, 6.0]),
    absent=st.sampled_from([0, 0.4]),
)
def test_presorted_trees_are_as_good_as_the_engines(seed, n_rows, gaps, task, depth, min_leaf, absent):
    rng, rules = np.random.default_rng(seed), Rules(*task, max_depth=depth, min_leaf=min_leaf)
    X, signal = table(rng, n_rows, gaps)
    columns, targets = rank_columns(X, N_LEVELS, 1), targets_for(signal, task[0])
    grower = ShallowGrower(X, columns, new_distribution(targets, np.ones(n_rows), task[0]), rules, 2)
    with grower.at_work():
        for _ in range(2):  # nothing may linger from the first tree
            weights = rng.uniform(0.2, 2, n_rows) * ((rng.random(n_rows) >= absent) | (np.arange(n_rows) == 0))
            tree, ends = grower.grow(weights)
    expected, learned = grow_tree(columns, targets, weights, rules, 0, 1), X[weights > 0]
    assert are_sound(tree, N_LEVELS, max(1, task[0]), single=True)
    assert_array_equal(ends, leaves(tree, X, 1)[:, 0])
    assert_allclose(np.sort(tree.gains), np.sort(expected.gains), rtol=1e-6, atol=1e-9)
    assert_allclose(sum_values(tree, learned, 1), sum_values(expected, learned, 1), rtol=1e-12, atol=1e-9)


def random_trees(rng, n_classes, depth, count, multiway=False):
    (X, signal), store = table(rng, 200, 0.15), TreeStore(max(1, n_classes))
    columns, rules = (
        rank_columns(X, N_LEVELS, 1),
        Rules(n_classes, ENTROPY * multiway, depth, max_columns=1, multiway=multiway),
    )
    for seed in range(count):
        targets = targets_for(rng.permutation(signal), n_classes) * (seed != 3)  # one tree is a leaf
        store.append(grow_tree(columns, targets, np.ones(200), rules, seed, 1))
    new = table(rng, 300, 0.15)[0]
    new[:20, 3:], new[20:40, 0], new[40:60, 1] = N_LEVELS[3:], [-1e308, 1e308] * 10, np.arange(20) / 2
    return store.finish(), new


@settings(max_examples=30)
@given(seed=st.integers(0, 10**6), n_classes=st.sampled_from([0, 2, 3]), count=st.integers(1, 40))
def test_merged_stumps_add_up_as_the_stumps_do(seed, n_classes, count):
    trees, new = random_trees(np.random.default_rng(seed), n_classes, 1, count, multiway=n_classes == 3)
    assert_allclose(sum_steps(merge_stumps(trees, N_LEVELS), new, 2), sum_values(trees, new, 1), rtol=1e-12)


def test_deeper_trees_are_not_merged():
    assert merge_stumps(random_trees(np.random.default_rng(0), 2, 2, 3)[0], N_LEVELS) is None


@settings(max_examples=20)
@given(seed=st.integers(0, 10**6), count=st.integers(1, 12), even=st.booleans())
def test_medians_equal_the_definition(seed, count, even):
    rng = np.random.default_rng(seed)
    trees, new = random_trees(rng, 0, 3, count)
    weights = np.ones(count) if even else rng.exponential(size=count)
    answers = np.hstack([sum_values(tree, new, 1) for tree in trees.each()])
    expected = [weighted_median(row, weights) for row in answers]
    assert_array_equal(TreeMedian(trees, weights).predict(new, 2), expected)
    assert_array_equal(median_of_answers(answers, weights), expected)


@pytest.mark.parametrize("mean", [1e-100, 0.1, 1, 15.9, 400])
def test_in_a_large_sample_each_count_is_poisson(mean):
    counts = resample(np.append(np.full(100_003, mean), 3000.0), 0)[:-1]
    values = np.arange(counts.max() + 1)
    assert_allclose(np.bincount(counts.astype(int)).cumsum() / len(counts), poisson.cdf(values, mean), atol=0.005)


@pytest.mark.parametrize("scale", [1, 100])
def test_resampling_draws_the_total_weight_in_proportion(scale):
    weights = np.array([1e-100] * 6 + [6, 0.5, 0.25, 0.25, 3] + [1e-100] * 2) * scale
    counts = np.array([resample(weights, seed) for seed in range(3000)])
    assert (counts.sum(axis=1) == 10 * scale).all()
    assert_allclose(counts.mean(axis=0), weights, rtol=0.1, atol=1e-9)
    assert counts[:, 6].var() == pytest.approx(10 * scale * 0.6 * 0.4, rel=0.1)
