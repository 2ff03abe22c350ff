"""Labels in a dataframe's own series, which its library numbers for us."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from inducer import InputError, NaiveBayesClassifier

X = np.arange(6.0)[:, None]
LABELS = ["pear", "fig", "pear", "apple", "fig", "pear"]
SERIES = [
    lambda labels: pd.Series(labels, dtype="str"),
    lambda labels: pd.Series(pd.Categorical(labels, ["unused", "pear", "fig", "apple"])),
    pl.Series,
]


@pytest.mark.parametrize("series", SERIES)
def test_a_series_gives_the_model_of_its_array(series):
    model, expected = (NaiveBayesClassifier().fit(X, y) for y in (series(LABELS), np.asarray(series(LABELS))))
    assert model.classes_.tolist() == ["apple", "fig", "pear"]
    assert model.classes_.dtype == expected.classes_.dtype
    assert_allclose(model.predict_proba(X), expected.predict_proba(X))


@pytest.mark.parametrize("series", SERIES)
def test_a_faulty_series_is_refused_with_the_place(series):
    with pytest.raises(InputError, match="blanks: 1, the first at index 5"):
        NaiveBayesClassifier().fit(X, series([*LABELS[:5], None]))
    with pytest.raises(InputError, match="6 rows but 5 targets"):
        NaiveBayesClassifier().fit(X, series(LABELS[:5]))


def test_numbered_categories_stay_numbers():
    y = pd.Series([30, 10, 30, 10, 20, 30], dtype="category")
    assert_array_equal(NaiveBayesClassifier().fit(X, y).classes_, np.array([10, 20, 30]), strict=True)
