"""The table, and making one from arrays and frames."""

import pickle
import subprocess
import sys
from datetime import UTC, date, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import GridSearchCV, cross_val_score, train_test_split

from inducer.errors import InputError
from inducer.table import Schema, as_table

PEOPLE = "id,Age,height,town\n007,30,1.50,Leeds\n07,41,,York\n7,52,1.75,\n"


def test_columns_come_as_arrays(read):
    table = read(PEOPLE)
    assert (len(table), table.shape, table.columns, table.named) == (3, (3, 4), ["id", "Age", "height", "town"], True)
    assert_array_equal(table["Age"], np.array([30, 41, 52], np.int64), strict=True)
    assert_array_equal(table["height"], [1.5, np.nan, 1.75])
    assert table["town"].tolist() == ["Leeds", "York", None]
    assert table.as_typed("height").tolist() == ["1.50", None, "1.75"]


@pytest.mark.parametrize("rows", [[0, 2], np.array([0, -1]), [True, False, True], slice(None, None, 2)])
def test_choosing_rows(read, rows):
    assert read(PEOPLE)[rows].as_typed("id").tolist() == ["007", "7"]
    assert as_table(np.arange(6.0).reshape(3, 2))[rows]["x1"].tolist() == [1, 5]


@pytest.mark.parametrize("rows", [[0.5], [True, False], [[0]]])
def test_bad_rows(read, rows):
    with pytest.raises(InputError, match="Choose rows"):
        read(PEOPLE).take(rows)


def test_choosing_columns(read):
    table = read(PEOPLE)
    assert table[["town", "id"]].columns == ["town", "id"]
    assert table.drop("id", "age").columns == ["height", "town"]
    assert table.find(" AGE ") == "Age"
    with pytest.raises(InputError, match=r"no column 'hieght'\. Did you mean 'height'"):
        table.find("hieght")


def test_declared_kinds_travel(read):
    table = read(PEOPLE, kinds={"age": "category"}).drop("id").take([0, 1])
    assert Schema.learn(pickle.loads(pickle.dumps(table))).columns[0].levels == ("30", "41")
    with pytest.raises(InputError, match="Choose from: number, category"):
        read(PEOPLE, kinds={"Age": "integer"})
    with pytest.raises(InputError, match=r"'Leeds' at line 2 of data\.csv is not a number"):
        read(PEOPLE, kinds={"town": "number"})


def test_repr(read):
    assert repr(read(PEOPLE)).splitlines()[:2] == ["Table of 3 rows and 4 columns", "  id      category  007, 07, 7"]


@pytest.mark.parametrize("export", ["to_pandas", "to_polars"])
def test_frames_keep_the_meaning(read, export):
    table = read("code,day,x\n007,13/01/2020,1.5\n7,,\n,01/02/2020,2\n")
    again = as_table(getattr(table, export)())
    assert again.kinds == {"code": "category", "day": "date", "x": "number"}
    assert_array_equal(Schema.learn(again).encode(again), Schema.learn(table).encode(table))


def test_scikit_learn_can_split_it(read):
    table = read("x,y\n" + "".join(f"{n},{'ab'[n % 2]}\n" for n in range(20)))
    X, y = table.drop("y"), table["y"]
    _, test, _, labels = train_test_split(X, y, random_state=0)
    assert ["ab"[n % 2] for n in test["x"]] == labels.tolist()
    assert cross_val_score(DummyClassifier(), X, y).tolist() == [0.5] * 5
    assert GridSearchCV(DummyClassifier(), {"strategy": ["prior"]}).fit(X, y).best_score_ == 0.5


def test_an_array_of_numbers_is_not_copied():
    array = np.arange(6.0).reshape(3, 2) / 4
    table = as_table(array)
    assert (table.named, table.columns) == (False, ["x0", "x1"])
    assert Schema.learn(table).encode(table) is Schema.learn(table).encode(array) is array
    assert array.flags.writeable
    assert not table["x0"].flags.writeable


def test_rows_keep_each_columns_type(unnamed):
    table = as_table(unnamed([[1.5, "a", 3], [None, None, 4]]))
    assert not table.named
    assert_array_equal(table["x0"], [1.5, np.nan])
    assert (table["x1"].tolist(), table["x2"].tolist()) == (["a", None], [3, 4])


def test_frame_types(named):
    columns = {
        "flag": [True, None, False],
        "price": [Decimal("1.10"), Decimal("2.25"), None],
        "day": [date(2020, 1, 31), None, date(2021, 2, 1)],
        "moment": [None, datetime(2020, 1, 1, 6, tzinfo=UTC), datetime(2020, 1, 1, 7, tzinfo=UTC)],
        "count": [1, None, 3],
    }
    table = as_table(named(columns))
    assert list(table.kinds.values()) == ["category", "number", "date", "date", "number"]
    expected = [
        [1, 1.1, 1580428800, 5, 1, np.nan, np.nan, 1],
        [np.nan, 2.25, np.nan, np.nan, np.nan, 1577858400, 6, np.nan],
        [0, np.nan, 1612137600, 1, 2, 1577862000, 7, 3],
    ]
    schema = Schema.learn(table)
    assert_array_equal(schema.encode(table), expected)
    assert_array_equal(np.vstack([schema.encode(named(columns)[row : row + 1]) for row in range(3)]), expected)


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame({"a": pd.Categorical([10, 2, None], categories=[10, 5, 2])}),
        pl.DataFrame({"a": pl.Series(["10", "2", None], dtype=pl.Categorical)}),
        pl.DataFrame({"a": pl.Series(["10", "2", None], dtype=pl.Enum(["10", "5", "2"]))}),
    ],
)
def test_categoricals_stay_categories(frame):
    schema = Schema.learn(as_table(frame))
    assert schema.columns[0].levels == ("2", "10")
    assert_array_equal(schema.encode(frame), [[1], [0], [np.nan]])


def test_long_ids_are_not_rounded(named):
    table = as_table(named({"id": [2**60 + 1, 2**60 + 2], "x": [0.5, 1.5]}))
    assert table.as_typed("id").tolist() == [str(2**60 + 1), str(2**60 + 2)]


def test_repeated_names_in_a_frame():
    frame = pd.DataFrame([[1, 2], [3, 4]], columns=["a", "a"])
    assert as_table(frame).columns == ["a", "a.1"]
    assert Schema.learn(as_table(frame)).encode(frame).tolist() == [[1, 2], [3, 4]]


def test_masked_cells_are_missing():
    assert_array_equal(as_table(np.ma.array([[1], [2]], mask=[[0], [1]]))["x0"], [1, np.nan])


@pytest.mark.parametrize(
    ("X", "error", "message"),
    [
        (np.ones(3), InputError, "Reshape your data"),
        (pd.Series([1, 2]), InputError, "Reshape your data"),
        (np.ones((0, 3)), InputError, r"0 sample\(s\)"),
        (np.ones((12, 0)), InputError, r"0 feature\(s\) \(shape=\(12, 0\)\) while a minimum of 1 is required\."),
        (np.ones((2, 2), complex), InputError, "Complex data not supported"),
        (np.array([[{"a": 1}, 2.0]]), TypeError, "argument must be .* string.* number"),
        (sparse.csr_array(np.eye(2)), InputError, "sparse"),
        ([[1, 2], [3]], InputError, "same length"),
        ("data.csv", InputError, "read_table"),
        (pl.LazyFrame({"a": [1]}), InputError, "collect"),
    ],
)
def test_refusals(X, error, message):
    with pytest.raises(error, match=message):
        as_table(X)


def test_importing_is_light():
    heavy = "{'sklearn', 'numba', 'pandas', 'polars', 'duckdb', 'chardet'}"
    subprocess.run(
        [sys.executable, "-c", f"import sys, inducer.table; assert not {heavy} & set(sys.modules)"], check=True
    )


def test_frames_need_no_pyarrow():
    script = """
import sys; sys.modules["pyarrow"] = None
import datetime, pandas, polars
from inducer.table import Schema, as_table
columns = {"a": ["x", None, "y"], "b": [datetime.date(2020, 1, 1)] * 3, "c": [True, None, False]}
for frame in pandas.DataFrame(columns), polars.DataFrame(columns):
    table = as_table(frame)
    for same in frame, table.to_pandas(), table.to_polars():
        assert Schema.learn(table).encode(same)[2].tolist() == [1, 1577836800, 0]
"""
    subprocess.run([sys.executable, "-c", script], check=True)
