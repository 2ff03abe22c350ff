import numpy as np
import pytest

from inducer import read_table
from inducer.guarantees.copies import find_copies


def n_copies(features, y, ids=()):
    return int(np.sum(find_copies(features, y, ids) != np.arange(len(y))))


def words(rng, n, levels):
    return rng.choice([f"v{level}" for level in range(levels)], n).astype(object)


def test_each_copy_points_to_its_first_row():
    x = np.random.default_rng(0).normal(size=(2, 50))
    x[0, 3] = np.nan
    rows = np.r_[np.arange(50), 3, 3, 7]
    assert find_copies(list(x[:, rows]), rows % 2).tolist() == rows.tolist()


def test_the_same_inputs_with_another_answer_are_no_copy():
    x = np.tile(np.random.default_rng(0).normal(size=50), 2)
    assert n_copies([x, x * 2], np.repeat([0, 1], 50)) == 0


@pytest.mark.parametrize(
    ("n", "columns", "levels"), [(1000, 3, 3), (300, 1, 4), (300, 1, 60), (500, 10, 2), (2000, 4, 10)]
)
def test_chance_repeats_are_ordinary_rows(n, columns, levels):
    rng = np.random.default_rng(0)
    features = [words(rng, n, levels) for _ in range(columns)]
    assert n_copies(features, features[0] == "v0") == 0


def test_chance_repeats_among_related_columns_are_ordinary_rows():
    rng = np.random.default_rng(0)
    party = rng.random(500) < 0.5
    votes = [(party ^ (rng.random(500) < 0.1)).astype(int) for _ in range(16)]
    assert n_copies(votes, party) == 0


@pytest.mark.parametrize("numeric_columns", [1, 3])
def test_oversampled_rows_are_copies(numeric_columns):
    rng = np.random.default_rng(0)
    rows = rng.integers(200, size=600)
    features = [words(rng, 200, 2)[rows], *rng.normal(size=(numeric_columns, 200))[:, rows]]
    assert n_copies(features, rows % 2) == 600 - len(set(rows))


@pytest.mark.parametrize("beside_a_category", [False, True])
def test_oversampled_texts_are_copies(beside_a_category):
    rng = np.random.default_rng(0)
    notes = np.array([f"order {n} was sent by the depot in the north" for n in range(300)], object)
    rows = np.r_[np.arange(300), rng.integers(50, size=200)]
    features = [notes, words(rng, 300, 2)] if beside_a_category else [notes]
    assert n_copies([column[rows] for column in features], rows < 50) == 200


def test_texts_are_copies_even_if_nearly_all_are_repeated():
    rows = np.random.default_rng(0).integers(200, size=600)
    notes = np.array([f"order {n} was sent by the depot in the north" for n in rows], object)
    assert n_copies([notes], rows % 2) == 600 - len(set(rows))


def test_oversampled_whole_amounts_are_copies():
    rng = np.random.default_rng(0)
    rows = np.r_[np.arange(300), rng.integers(50, size=200)]
    assert n_copies([rng.integers(10**6, size=300)[rows], words(rng, 300, 2)[rows]], rows < 50) == 200


def test_a_tripled_table_of_categories_is_copies():
    rng = np.random.default_rng(0)
    features = [np.tile(words(rng, 200, 3), 3) for _ in range(6)]
    assert n_copies(features, np.zeros(600)) >= 400


def test_fresh_ids_do_not_hide_many_copies_but_excuse_a_few():
    x = np.random.default_rng(0).normal(size=(2, 200))
    many, few = np.r_[np.arange(200), np.arange(100)], np.r_[np.arange(200), 5]
    assert n_copies(list(x[:, many]), many % 2, [np.arange(300)]) == 100
    assert n_copies(list(x[:, few]), few % 2, [np.arange(201)]) == 0
    assert n_copies(list(x[:, few]), few % 2, [few]) == 1


@pytest.mark.parametrize(
    ("file", "expected"), [("arff/vote.arff", 0), ("arff/breast-cancer.arff", 0), ("tables/winequality-red.csv", 240)]
)
def test_real_tables(shared_data, file, expected):
    table = read_table(shared_data / file)
    *features, y = (table[name] for name in table.columns)
    assert n_copies(features, y) == expected
