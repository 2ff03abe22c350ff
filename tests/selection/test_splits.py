import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from inducer.selection.splits import draw_holdout, join_units, make_folds

some_units = st.lists(st.integers(0, 40), min_size=3, max_size=120).filter(lambda u: len(set(u)) > 2).map(np.array)


def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize(
    ("n", "fraction", "held"), [(1000, None, 200), (150_000, None, 20_000), (100_000, 0.3, 30_000)]
)
def test_holdout_size(n, fraction, held):
    assert draw_holdout(np.arange(n), fraction, False, rng()).sum() == held


@given(some_units, st.floats(0.001, 0.999), st.booleans())
def test_holdout_parts_no_unit_and_leaves_two(units, fraction, in_time):
    held = draw_holdout(units, fraction, in_time, rng())
    assert held.any()
    assert len(set(units[~held])) >= 2
    assert not set(units[held]) & set(units[~held])
    assert not in_time or units[held].min() > units[~held].max()


@given(some_units)
def test_folds_test_every_row_once_and_part_no_unit(units):
    folds = make_folds(units, units % 3, False, rng())
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(len(units)))
    for train, test in folds:
        assert len(test) > 0
        assert len(train) + len(test) == len(units)
        assert not set(units[train]) & set(units[test])


@given(some_units)
def test_folds_in_time_learn_only_from_the_past(units):
    folds = make_folds(units, None, True, rng())
    assert len(folds) >= 2
    assert all(units[train].max() < units[test].min() for train, test in folds)


def test_sorted_classes_are_shared_out_evenly():
    classes = np.repeat([0, 1, 2], [1500, 495, 5])
    for fold in make_folds(np.arange(2000), classes, False, rng()):
        assert np.bincount(classes[fold.test]).tolist() == [300, 99, 1]


@pytest.mark.parametrize(("n", "folds"), [(14, 14), (200, 10), (5000, 5), (60_000, 5), (100_000, 1)])
def test_fold_count_suits_the_table(n, folds):
    assert len(make_folds(np.arange(n), None, False, rng())) == folds


def test_a_copy_in_another_group_joins_the_groups():
    units = join_units(copies=np.array([0, 1, 1, 3, 4]), groups=np.array([0, 0, 1, 1, 2]))
    assert len(set(units[:4])) == 1
    assert units[4] != units[0]
