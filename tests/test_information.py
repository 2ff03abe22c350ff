"""Entropy and gain against the textbook's figures and definitions."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from inducer import InputError, read_table
from inducer.information import (
    conditional_entropy,
    entropy,
    gain_ratio,
    gini,
    information_gain,
    specific_conditional_entropy,
)
from tests.reference import tree as reference
from tests.trees.support import play_tennis


def test_play_tennis():
    X, play = play_tennis()
    assert entropy(play) == pytest.approx(0.940286, abs=1e-6)
    gains = [information_gain(play, X[name]) for name in ("outlook", "humidity", "wind", "temperature")]
    assert gains == pytest.approx([0.246750, 0.151836, 0.048127, 0.029223], abs=1e-6)
    assert specific_conditional_entropy(play, X["outlook"], "sunny") == pytest.approx(0.970951, abs=1e-6)
    assert specific_conditional_entropy(play, X["outlook"], "overcast") == 0
    assert gain_ratio(play, X["outlook"]) == pytest.approx(0.156428, abs=1e-6)
    assert gini(play) == pytest.approx(90 / 196)


def test_the_restaurant(shared_data):
    table = read_table(shared_data / "tables" / "restaurant.csv", header=False)
    assert information_gain(table["11"], table["5"]) == pytest.approx(0.540852, abs=1e-6)
    assert information_gain(table["11"], table["9"]) == 0


@given(st.lists(st.tuples(st.sampled_from("abc"), st.integers(0, 3), st.integers(0, 3)), max_size=30))
def test_the_definitions_hold_and_a_weight_repeats_the_row(rows):
    labels, attribute, weights = zip(("a", 0, 1), *rows, strict=True)
    y, x = np.repeat(labels, weights), np.repeat(attribute, weights)

    def plain(values):
        return reference.entropy(np.unique(values, return_counts=True)[1] / len(values))

    remaining = sum((x == value).mean() * plain(y[x == value]) for value in set(x))
    assert entropy(labels, sample_weight=weights) == pytest.approx(plain(y))
    assert gini(labels, sample_weight=weights) == pytest.approx((y != y[:, None]).mean())
    assert specific_conditional_entropy(labels, attribute, 0, sample_weight=weights) == pytest.approx(plain(y[x == 0]))
    assert conditional_entropy(labels, attribute, sample_weight=weights) == pytest.approx(remaining)
    assert information_gain(labels, attribute, sample_weight=weights) == pytest.approx(plain(y) - remaining)
    assert gain_ratio(labels, attribute, sample_weight=weights) * plain(x) == pytest.approx(plain(y) - remaining)


@pytest.mark.parametrize(
    "column",
    [
        ["a", "a", None, float("nan")],
        ["a", "a", pd.NA, pd.NaT],
        [1, 1, np.float32("nan"), np.float32("nan")],
        np.array([1, 1, np.nan, np.nan]),
        np.array(["2024", "2024", "NaT", "NaT"], "M8[Y]"),
        pd.Series([1, 1, None, None], dtype="Int64"),
        pd.Series(["a", "a", None, None], dtype="category"),
        pl.Series(["a", "a", None, None]),
    ],
)
def test_missing_values_are_one_more_value(column):
    assert entropy(column) == information_gain("yynn", column) == 1
    assert specific_conditional_entropy("yyny", column, None) == 1


def test_iterators_are_read_once_and_a_constant_has_no_ratio():
    assert gain_ratio(iter("yynn"), iter("aabb")) == 1
    assert gain_ratio("yynn", "aaaa") == 0


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: entropy([]), "no rows"),
        (lambda: entropy(np.zeros((2, 2))), "one column"),
        (lambda: entropy([[0, 1], [1, 0]]), "one column"),
        (lambda: entropy(3), "one column"),
        (lambda: specific_conditional_entropy("ab", pd.DataFrame({"x": [0, 1]}), 0), "one column"),
        (lambda: information_gain("ab", "abc"), "2 labels but 3 values"),
        (lambda: specific_conditional_entropy("ab", "ab", "c"), "No row has the value 'c'"),
        (lambda: entropy("ab", sample_weight=[0, 0]), "sample_weight"),
        (lambda: gini("ab", sample_weight=[-1, 2]), "sample_weight"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()
