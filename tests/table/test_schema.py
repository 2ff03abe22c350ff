"""Learning a schema, and encoding later data by it."""

from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from inducer.errors import InputError, ModelFileError
from inducer.table import Column, Schema, as_table

NAN = np.nan
TRAINING = {"size": [1.5, None, 2.0], "colour": ["red", "blue", None]}


def learn(X):
    return Schema.learn(as_table(X))


@pytest.fixture
def schema():
    return learn(pd.DataFrame(TRAINING))


def test_every_source_gives_the_same_schema_and_matrix(named, schema):
    assert learn(named(TRAINING)) == schema
    assert_array_equal(schema.encode(named(TRAINING)), [[1.5, 1], [NAN, 0], [2, NAN]])
    assert_array_equal(schema.n_levels, np.array([0, 2], np.int32), strict=True)


def test_levels_come_from_the_training_rows_only(read):
    table = read("colour\nred\ngreen\nblue\n")
    assert Schema.learn(table[[0, 2]]) == Schema.learn(table[[2, 0]])
    assert Schema.learn(table[[0, 2]]).encode(table).tolist() == [[1], [2], [0]]


@pytest.mark.parametrize("rows", [1, 2])
def test_columns_match_by_name(named, schema, rows):
    new = named({"extra": ["x"] * rows, " COLOUR": [" RED "] * rows, "size": [3] * rows})
    assert schema.encode(new).tolist() == [[3, 1]] * rows


def test_frames_of_numbers_match_by_name_too(named):
    schema = learn(named({"a": [1.5, 2.5], "b": [3, 4]}))
    for new in named({"b": [5, 6], "c": [0, 0], "a": [7, 8]}), as_table(named({"b": [5, 6], "a": [7, 8]})):
        assert schema.encode(new).tolist() == [[7, 5], [8, 6]]


def test_unnamed_columns_match_by_position(unnamed, schema):
    assert_array_equal(schema.encode(unnamed([[3.5, "blue"], [None, "pink"]])), [[3.5, 0], [NAN, 2]])
    assert learn(unnamed([[1, "a"], [2, "b"]])).encode(pl.DataFrame({"p": [5], "q": ["b"]})).tolist() == [[5, 1]]
    with pytest.raises(InputError, match="X has 1 features, but Tree is expecting 2 features as input"):
        schema.encode(unnamed([[1]]), owner="Tree")


def test_unused_columns_may_be_absent(read):
    schema = Schema.learn(read("id,x\n1,5\n2,6\n", kinds={"id": "id"}))
    assert schema.encode(read("x\n7\n")).tolist() == [[7]]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"size": [1], "color": ["red"]}, "no column 'colour'.*Did you mean 'color'"),
        ({"size": [1, np.inf], "colour": ["red"] * 2}, "'size' holds infinity at (line 3|row index 1)"),
        ({"size": [-np.inf], "colour": ["red"]}, "'size' holds infinity"),
        ({"size": ["1", "big"], "colour": ["red"] * 2}, "'size' held numbers.*'big' at (line 3|row index 1)"),
        ({"size": [*map(str, range(99)), "X9"], "colour": ["red"] * 100}, "'X9' at (line 101|row index 99)"),
    ],
)
def test_faults_name_the_column_and_place(named, schema, columns, message):
    with pytest.raises(InputError, match=message):
        schema.encode(named(columns))


def test_infinity_in_an_array():
    with pytest.raises(InputError, match="'x1' holds infinity at row index 0"):
        learn(np.ones((2, 2))).encode(np.array([[1, np.inf]]))


def test_a_word_for_missing_is_remembered(read):
    schema = Schema.learn(read("age\n" + "".join(f"{n}\nunknown\n" for n in range(30))))
    assert_array_equal(schema.encode(pd.DataFrame({"age": ["unknown", "4"]})), [[NAN], [4]])


@pytest.mark.parametrize(
    ("levels", "cells", "codes"),
    [
        (["007", "7", "A"], ["007", "7", "07"], [0, 1, 3]),
        (["007", "7", "A"], [7], [1]),
        (["007", "12", "A"], [7, 12], [0, 1]),
        (["1", "2", "many"], [1.0, 2.0, None], [0, 1, NAN]),
        (["1.0", "2.0", "many"], [2, 1], [1, 0]),
        (["FALSE", "TRUE"], [True, False], [1, 0]),
        ([False, True], ["TRUE", "false"], [1, 0]),
        ([False, True], [1, 0], [1, 0]),
        (["EU", "NA"], ["NA", "NA"], [1, 1]),
        (["EU", "US"], ["NA", "?"], [NAN, NAN]),
        (["EU", "US"], [None, None], [NAN, NAN]),
        (["caf\u00e9", "tea"], ["cafe\u0301"], [0]),
    ],
)
def test_categories_survive_being_typed_differently(named, levels, cells, codes):
    schema = learn(named({"c": levels}))
    assert_array_equal(schema.encode(named({"c": cells, "other": ["x"] * len(cells)}))[:, 0], codes)


def test_a_column_that_was_empty_in_training_accepts_anything(named):
    schema = learn(named({"note": [None, None], "x": [1, 2]}))
    assert_array_equal(schema.encode(named({"note": ["late"], "x": [3]})), [[NAN, 3]])


def test_training_settles_what_the_scoring_file_cannot(read, named):
    schema = Schema.learn(read("day\tx\n01/31/2020\t2,5\n"))
    encoded = schema.encode(named({"day": ["03/04/2020"], "x": ["1,250"]}))
    assert (schema.features[0].format(encoded[0, 0]), encoded[0, 1]) == ("2020-03-04", 1.25)


def test_a_scoring_file_may_have_its_own_style(read):
    schema = Schema.learn(read("day;x\n31.01.2020;2,5\n"))
    expected = schema.encode(read("day;x\n24.03.2020;1.234,5\n"))
    assert_array_equal(schema.encode(read('x,day\n"1,234.5",3/24/2020\n')), expected)
    assert_array_equal(schema.encode(read("x,day\n1234.5,2020-03-24\n")), expected)


def test_dates_give_the_parts_that_vary(named):
    schema = learn(named({"day": ["2024-01-01", "2024-01-03"]}))
    assert [feature.name for feature in schema.features] == ["day", "day (weekday)"]
    trend, weekday = schema.encode(named({"day": ["2024-01-07 12:00"]}))[0]
    assert (schema.features[0].format(trend), schema.features[1].format(weekday)) == ("2024-01-07 12:00:00", "7")


def test_thresholds_print_exactly(schema):
    assert [schema.features[0].format(np.float64(x)) for x in (3e-7, 1700000002.5, 4)] == ["3e-07", "1700000002.5", "4"]


def test_headerless_files_with_or_without_the_target(read):
    training = read("a,1,10\nb,2,20\na,3,30\n")
    schema = Schema.learn(training.drop("1"))
    assert schema.encode(read("a,4,40\n").drop("1")).tolist() == [[4, 40]]
    assert schema.encode(read("?,4,40\n")).tolist() == schema.encode(read("4,40\n")).tolist() == [[4, 40]]
    assert schema.encode(read("a,4,40,\n")).tolist() == [[4, 40]]
    with pytest.raises(InputError, match="training file's 3 columns"):
        Schema.learn(training[["2"]]).encode(read("4,40\n"))


def test_unseen_values_are_counted(named, schema):
    new = named({"size": [1] * 5, "colour": ["pink", "RED", "teal", "teal", None]})
    assert schema.unseen(new) == {"colour": {"teal": 2, "pink": 1}}
    assert schema.unseen(named(TRAINING)) == {}


@pytest.mark.parametrize(
    "columns",
    [
        (),
        ("x",),
        (Column("x", "number"), Column("x", "number")),
        (Column("x", "colour"),),
        (Column("x", "category"),),
        (Column("x", "category", ("a", "a")),),
        (Column("x", "category", (1,)),),
        (Column("x", "number", ("a",)),),
        (Column("x", "number", style="dmy"),),
        (Column("x", "date", parts=("century",)),),
    ],
)
def test_an_inconsistent_schema_is_refused(schema, columns):
    schema.check()
    with pytest.raises(ModelFileError):
        replace(schema, columns=columns).check()


NUMBERS = st.none() | st.floats(-1e12, 1e12)
WORDS = st.none() | st.sampled_from(["red", "a,b", 'say "hi"', "two\nlines", "été", "<18", "x;y"])


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(NUMBERS, WORDS), max_size=8))
def test_encoding_equals_a_plain_lookup(named, rows):
    numbers, words = map(list, zip((0.5, "red"), *rows, strict=True))
    X = named({"x": numbers, "word": words, "filled": [1] * len(words)})
    levels = sorted(set(words) - {None})
    expected = np.array([numbers, [word and levels.index(word) for word in words], [1] * len(words)], float).T
    assert_array_equal(learn(X).encode(X), expected)
    assert_array_equal(learn(X).encode(X[-1:]), expected[-1:])
