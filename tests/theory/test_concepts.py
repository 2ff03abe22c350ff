import itertools
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from inducer import InputError
from inducer.table import as_table
from inducer.theory import CandidateElimination, FindS, InconsistentData, SearchTooLarge, teaching_sequence

SPORT = pd.DataFrame(
    [
        ["Sunny", "Warm", "Normal", "Strong", "Warm", "Same"],
        ["Sunny", "Warm", "High", "Strong", "Warm", "Same"],
        ["Rainy", "Cold", "High", "Strong", "Warm", "Change"],
        ["Sunny", "Warm", "High", "Strong", "Cool", "Change"],
    ],
    columns=["Sky", "AirTemp", "Humidity", "Wind", "Water", "Forecast"],
)
ENJOYED = ["Yes", "Yes", "No", "Yes"]
SPORT_LEVELS = [["Sunny", "Cloudy", "Rainy"], [], [], ["Strong", "Light"], [], []]

LEVELS = [[0, 1], ["a", "b", "c"], [0, 1], ["u", "v"]]
ROWS = list(itertools.product(*LEVELS))
EVERY = [("∅",) * 4, *itertools.product(*(["?", *values] for values in LEVELS))]
SOME_ROWS = st.lists(st.sampled_from(ROWS), min_size=1, max_size=8)


def accepts(hypothesis, row):
    return all(wanted in ("?", value) for wanted, value in zip(hypothesis, row, strict=True))


def fitting(rows, labels):
    return {h for h in EVERY if all(accepts(h, row) == label for row, label in zip(rows, labels, strict=True))}


def extension(hypothesis):
    return {row for row in ROWS if accepts(hypothesis, row)}


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.DataFrame, lambda columns: as_table(pd.DataFrame(columns))])
def test_enjoy_sport(convert):
    X = convert(SPORT.to_dict("list"))
    space = CandidateElimination(levels=SPORT_LEVELS).fit(X, ENJOYED)
    assert space.S_ == [FindS().fit(X, ENJOYED).hypothesis_] == [("Sunny", "Warm", "?", "Strong", "?", "?")]
    assert set(space.G_) == {("Sunny", *"?????"), ("?", "Warm", *"????")}
    assert (space.count(), space.class_size_, space.best_query()[1:]) == (6, 973, (3, 3))
    assert space.predict(SPORT[SPORT.columns[::-1]]).tolist() == ENJOYED
    assert "Sky = Sunny AND AirTemp = Warm AND Wind = Strong" in str(space.describe())


@given(st.sampled_from(EVERY), SOME_ROWS)
def test_the_version_space_matches_trying_every_conjunction(concept, rows):
    labels = [accepts(concept, row) for row in rows]
    space, expected = CandidateElimination(levels=LEVELS).fit(rows, labels), fitting(rows, labels)
    assert sorted(space.hypotheses(), key=str) == sorted(expected, key=str)
    assert space.count() == len(expected)
    accepted = {h: extension(h) for h in expected}
    assert set(space.S_) == {h for h in expected if not any(other < accepted[h] for other in accepted.values())}
    assert set(space.G_) == {h for h in expected if not any(other > accepted[h] for other in accepted.values())}
    votes = {row: sum(row in some for some in accepted.values()) for row in ROWS}
    assert space.predict_proba(ROWS)[:, 1] == pytest.approx([votes[row] / len(expected) for row in ROWS])
    best = max(min(n, len(expected) - n) for n in votes.values())
    for query in space.best_query(), space.best_query(ROWS):
        assert (min(query[1:]), query.positive) == (best, votes[query.row]) if best else query is None


@given(SOME_ROWS, st.lists(st.booleans(), min_size=8, max_size=8))
def test_a_conflict_is_real_and_minimal(rows, labels):
    labels = labels[: len(rows)]
    if fitting(rows, labels):
        assert FindS().fit(rows, labels).conflict_ == []
        return
    with pytest.raises(InconsistentData) as caught:
        CandidateElimination().fit(rows, labels)
    named = caught.value.rows
    for left_out in [None, *named]:
        kept = [i for i in named if i != left_out]
        assert bool(fitting([rows[i] for i in kept], [labels[i] for i in kept])) == (left_out is not None)
    with pytest.warns(UserWarning, match="does not apply"):
        assert FindS().fit(rows, labels).conflict_ == named


@given(st.lists(st.sampled_from([0, 1, "?", "?", "?"]), min_size=1, max_size=6), st.randoms(use_true_random=True))
def test_find_s_makes_at_most_n_plus_one_mistakes(concept, random):
    rows = list(itertools.product([0, 1], repeat=len(concept)))
    random.shuffle(rows)
    model = FindS().fit(rows, [accepts(concept, row) for row in rows])
    assert model.hypothesis_ == tuple(concept)
    assert 1 <= model.mistakes_ <= model.mistake_bound_ == len(concept) + 1


def test_find_s_can_be_forced_to_its_bound():
    assert FindS().fit(np.tri(8, 7, -1, int), np.ones(8, int)).mistakes_ == 8


@given(st.sampled_from(EVERY[1:]))
def test_a_teacher_needs_only_k_plus_two_examples(concept):
    rows, labels = teaching_sequence(concept, LEVELS)
    assert fitting(rows, labels) == {concept}
    assert len(rows) <= sum(wanted != "?" for wanted in concept) + 2


def test_asking_the_best_query_finds_the_concept():
    concept, rows = (1, "?", 0, "?"), [(1, "a", 0, "u")]
    while query := (
        space := CandidateElimination(levels=LEVELS).fit(rows, [accepts(concept, r) for r in rows])
    ).best_query():
        rows.append(query.row)
    assert (space.hypotheses(), len(rows)) == ([concept], 5)


def test_exhaustion_is_judged_on_the_population():
    space = CandidateElimination().fit([[1, 1]], [1])
    everyone, truth = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 0, 1, 1]
    assert space.epsilon_exhausted(everyone, truth, 0.5)
    found = space.epsilon_exhausted(everyone, truth, 0.5, weights=[0.1, 0.5, 0.4, 0])
    assert (bool(found), found.worst_error, space.hypotheses()[found.worst]) == (False, 0.9, ("?", 1))


def test_a_huge_space_is_counted_but_not_searched():
    space = CandidateElimination().fit([[1] * 200, [0] * 200], [1, 0])
    assert space.count() == 2**200 - 1
    for search in space.hypotheses, space.best_query:
        with pytest.raises(SearchTooLarge, match="limit of"):
            search()


def test_an_exploding_general_boundary_is_refused():
    negatives = 1 - np.repeat(np.eye(30, dtype=int), 2, axis=1)
    with pytest.raises(SearchTooLarge, match="general boundary"):
        CandidateElimination().fit([[1] * 60, *negatives], [1] + [0] * 30)


@pytest.mark.parametrize("blank", [None, np.nan, pd.NA, "?"])
def test_a_blank_is_a_value_of_its_own(blank):
    model = FindS().fit([[blank, "a"], [blank, "b"]], [1, 1])
    assert model.predict([[None, "c"], ["x", "a"]]).tolist() == [1, 0]


@pytest.mark.parametrize(
    ("y", "positive", "words"),
    [
        (["cat", "dog"], None, "Which"),
        (["cat", "dog"], "cow", "No example"),
        ([1, None], None, "no label"),
        ([1], 1, "2 ex"),
    ],
)
def test_unclear_labels_are_refused(y, positive, words):
    with pytest.raises(InputError, match=words):
        FindS(positive).fit([[0], [1]], y)


def test_a_pickled_version_space_without_positive_examples_is_the_same():
    space = CandidateElimination(positive=True).fit([[0, 1], [1, 1]], [False, False])
    copy = pickle.loads(pickle.dumps(space))
    assert copy.S_[0].is_empty
    assert copy.count() == space.count() == 4


@pytest.mark.parametrize("question", ["count", "hypotheses", "best_query", "describe"])
def test_a_failed_fit_leaves_no_earlier_version_space(question):
    space = CandidateElimination().fit([[0], [1]], [False, True])
    with pytest.raises(InconsistentData):
        space.fit([[0], [0]], [False, True])
    with pytest.raises(InputError, match="not fitted"):
        getattr(space, question)()
