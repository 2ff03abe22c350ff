"""One row takes a short way through the schema, which must end where the long one does."""

import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from inducer import InputError, MultinomialNB
from inducer.table import Schema, as_table, dates
from inducer.table.sparse import sparse_rows

pytestmark = pytest.mark.kernels

MOMENTS = pd.to_datetime(["1969-12-31 23:59:59.5", "2024-02-29 13:00:00.0", None, "2021-07-04 00:00:01.0"])
MIXED = pd.DataFrame(
    {
        "float": [1.5, np.nan, -2.0, 1e300],
        "single": np.array([0.1, 2, np.nan, 4], np.float32),
        "whole": [1, 2, 2**60 + 1, -4],
        "nullable": pd.array([1, None, 3, 4], "Int64"),
        "truth": [True, False, True, True],
        "word": ["red", " blue", None, "NA"],
        "level": pd.Categorical(["b", None, "a", "b"]),
        "numbered level": pd.Categorical([10, 20, None, 10]),
        "moment": MOMENTS,
        "zoned": MOMENTS.tz_localize("Asia/Kolkata"),
        "day": [dt.date(2020, 1, 31), None, dt.date(1950, 6, 1), dt.date(2020, 3, 2)],
        "wait": pd.to_timedelta([1.5, None, 3600, 0], "s"),
        "money": [Decimal("1.10"), None, Decimal(3), Decimal("-0.5")],
        "note": ["The cat, the CAT and the dog sat on the mat all day", None, "Été à la plage 漢字 cat", "null"],
        "title": ["a cat", "dogs and a cat", "", "a"],
    }
)
FORMS = {
    "pandas": lambda frame: frame,
    "polars": lambda frame: pl.DataFrame({name: [None if pd.isna(x) else x for x in frame[name]] for name in frame}),
    "dicts": lambda frame: frame.to_dict("records"),
    "objects": lambda frame: frame.to_numpy(object),
}


@pytest.mark.parametrize("weighting", ["counts", "tfidf"])
@pytest.mark.parametrize("form", FORMS)
def test_each_row_alone_is_encoded_as_it_is_among_the_others(form, weighting):
    kinds = {"note": "text", "title": "text", "numbered level": "category"}
    schema, X = Schema.learn(as_table(MIXED).with_kinds(kinds), None, weighting), FORMS[form](MIXED)
    together = schema.encode(MIXED)
    assert_allclose(schema.encode(X), together, rtol=1e-15)
    assert_allclose(np.vstack([schema.encode(X[row : row + 1]) for row in range(4)]), together, rtol=1e-15)


@given(st.datetimes())
def test_the_parts_of_one_date_are_those_of_an_array(moment):
    seconds = dates.seconds_of(np.array([moment], "M8[us]"))
    expected = [dates.part(seconds, name)[0] for name in dates.PARTS]
    assert_allclose(dates.parts_of_one(moment, dates.PARTS), expected, rtol=1e-15)


@pytest.mark.parametrize("form", [pd.DataFrame, pl.DataFrame, list, lambda rows: pd.DataFrame(rows).to_numpy()])
def test_a_row_of_numbers_keeps_its_gaps_and_refuses_infinity(form):
    schema = Schema.learn(as_table([{"a": 1.0, "b": 2, "c": 0.5}]))
    assert_array_equal(schema.encode(form([{"a": np.nan, "b": 3, "c": 1e308}])), [[np.nan, 3, 1e308]])
    assert_array_equal(schema.encode(form([{"a": 1e308, "b": 3, "c": 1e308}])), [[1e308, 3, 1e308]])
    for infinity in np.inf, -np.inf:
        with pytest.raises(InputError, match="'c' holds infinity"):
            schema.encode(form([{"a": np.nan, "b": 3, "c": infinity}]))


def test_dicts_are_matched_by_key_and_an_absent_key_is_a_blank():
    schema = Schema.learn(as_table([{"size": 1.5, "colour": "red"}, {"colour": "blue"}]))
    assert_array_equal(schema.encode([{"colour": "red", "spare": 0, "size": "2"}]), [[2, 1]])
    assert_array_equal(schema.encode([{"colour": "blue"}, {"size": 4}]), [[np.nan, 0], [4, np.nan]])
    assert_array_equal(schema.encode([{"Colour": "red", "id": 7}]), [[np.nan, 1]])
    with pytest.raises(InputError, match=r"no column 'size'.*Did you mean 'sise'"):
        schema.encode([{"colour": "red", "sise": 1}])
    with pytest.raises(InputError, match="no columns 'size', 'colour'"):
        schema.encode([{"other": 1}])
    with pytest.raises(InputError, match="must be strings"):
        schema.encode([{1: "red", 0: 1.5}])
    with pytest.raises(InputError, match="without names"):
        Schema.learn(as_table(np.eye(2))).encode([{"a": 1, "b": 2}])
    with pytest.raises(InputError, match=r"one row as \[row\]"):
        schema.encode({"colour": "red", "size": 1})
    with pytest.raises(InputError, match="first row is a dict"):
        schema.encode([{"colour": "red", "size": 1}, [1, "red"]])


def test_a_list_row_of_numbers_keeps_its_long_codes():
    rows = [[code, 1.5] for code in (2**60 + 1, 2**60 + 2, "none given")]
    assert_array_equal(Schema.learn(as_table(rows)).encode(rows[1:2]), [[1, 1.5]])


def test_a_model_of_documents_takes_documents_of_one_word():
    model = MultinomialNB().fit(["cheap pills now", "lunch at noon"], ["spam", "ham"])
    assert model.predict(["pills"]).tolist() == ["spam"]
    assert model.predict(pd.Series(["lunch", "cheap"])).tolist() == ["ham", "spam"]


@given(st.lists(st.lists(st.integers(0, 5), max_size=4), min_size=1, max_size=4))
def test_sparse_rows_end_with_distinct_columns_and_the_same_sums(rows):
    columns, starts = np.array(sum(rows, []), np.int32), np.cumsum([0, *map(len, rows)])  # noqa: RUF017
    given = sparse.csr_matrix((np.arange(1.0, len(columns) + 1), columns, starts), (len(rows), 6))
    matrix = sparse_rows(given).sparse
    matrix.check_format()
    assert matrix.nnz == sum(len(set(row)) for row in rows)
    assert_array_equal(matrix.toarray(), given.toarray())


@pytest.mark.parametrize(("part", "at", "value"), [("indices", 1, 3), ("indices", 0, -1), ("indptr", 1, 9)])
def test_a_sparse_matrix_that_points_outside_itself_is_refused(part, at, value):
    matrix = sparse.csr_array(np.eye(3))
    getattr(matrix, part)[at] = value
    with pytest.raises(InputError, match="damaged"):
        sparse_rows(matrix)


def test_the_months_of_a_long_column_are_those_of_its_days():
    days = np.tile(np.arange(-400, 400), 3)
    expected = [(dt.date(1970, 1, 1) + dt.timedelta(day)).month for day in days.tolist()]
    assert_array_equal(dates.part(days * 86_400.0, "month"), expected)
