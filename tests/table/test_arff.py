"""Weka's ARFF."""

import contextlib

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from inducer.errors import InputError
from inducer.table import Schema, summarise

HEAD = """% A comment
@RELATION 'a test'
@attribute 'wind speed' REAL % another
@attribute\tsky{sunny, 'light rain', fog, '?', 1}
@attribute note string
@attribute day date "dd/MM/yyyy HH:mm"
@data
"""
ROW = "1.50,sunny,plain,'03/04/2020 10:30'\n"


def test_each_type(read):
    table = read(HEAD + ROW + "?, 'light rain' , \"it's \\\"50%\\\",\\nok\", ? % why\n2 '?' x ?\n")
    assert table.kinds == {"wind speed": "number", "sky": "category", "note": "category", "day": "date"}
    assert_array_equal(table["wind speed"], [1.5, np.nan, 2])
    assert table.as_typed("wind speed")[0] == "1.50"
    assert table["sky"].tolist() == ["sunny", "light rain", "?"]
    assert table["note"][1] == 'it\'s "50%",\nok'
    assert summarise(table)[3]["min"] == "2020-04-03 10:30:00"


def test_declared_levels_keep_their_order_even_when_absent(read):
    table = read(HEAD + ROW + "1,1,x,?\n1,?,x,?\n")[["sky"]]
    schema = Schema.learn(table[:1])
    assert schema.columns[0].levels == ("sunny", "light rain", "fog", "?", "1")
    assert_array_equal(schema.encode(table), [[0], [4], [np.nan]])


def test_sparse_rows_omit_zero_and_the_first_level(read):
    table = read(HEAD + "{0 2.5, 2 'a, b'}\n{1 fog}\n{}\n{0 ?}\n")
    assert_array_equal(table["wind speed"], [2.5, 0, 0, np.nan])
    assert table["sky"].tolist() == ["sunny", "fog", "sunny", "sunny"]


def test_weights_follow_their_rows_and_are_no_column(read):
    table = read(HEAD + ROW + "1,fog,x,?, {5}\n{1 fog}, {0.5}\n")
    assert (table.weights.tolist(), table.drop("sky")[[2, 0]].weights.tolist()) == ([1, 5, 0.5], [0.5, 1])
    assert table.columns == read(HEAD + ROW).columns
    assert "sample_weight=table.weights" in table.notices[0]
    assert read(HEAD + "1,fog,x,?, {1}\n").weights is None


@pytest.mark.parametrize("weight", ["-1", "?", "heavy", "inf"])
def test_a_weight_that_is_none(read, weight):
    with pytest.raises(InputError, match="weight must be a number from 0"):
        read(HEAD + f"1,fog,x,?, {{{weight}}}\n")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEAD, "no rows"),
        (HEAD + "1,fog\n", "Line 8 .* 2 values for 4 attributes"),
        (HEAD + ROW + "1,hail,x,?\n", "'sky' has 'hail' at line 9"),
        (HEAD + "fast,fog,x,?\n", "'wind speed' has 'fast' at line 8"),
        (HEAD + "1,fog,x,2020\n", "'day' has '2020' at line 8"),
        (HEAD + "1,fog,'x,?\n", "Line 8 .* never closed"),
        (HEAD + "{4 1}\n", "Line 8 .* from 0 to 3"),
        (HEAD + "{0 1\n", "Line 8 .* not closed"),
        (HEAD.replace("string", "relational"), "Line 5 .*'relational'"),
        (HEAD.replace("@data", ROW), "Line 7 .* expected @attribute"),
    ],
)
def test_faults_name_the_line(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


WHOLE = HEAD + ROW + "{0 2, 1 fog}, {3}\n"
EDITS = st.tuples(st.integers(0, len(WHOLE)), st.integers(0, 6), st.text("{},'\"%?\\ \n1d@", max_size=3))


@settings(max_examples=300, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(EDITS, max_size=3))
def test_a_damaged_file_gives_a_table_or_a_clear_error(read, edits):
    text = WHOLE
    for start, length, insert in edits:
        text = text[:start] + insert + text[start + length :]
    with contextlib.suppress(InputError):
        table = read(text)
        assert len(Schema.learn(table).encode(table)) == len(table)
