"""What each column is taken to mean, and what the user is told."""

import json

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from inducer.table import Schema, as_table, guess_kinds, summarise
from inducer.table.notices import condensed


def beside_row_numbers(name, values):
    return {name: values, "row": list(range(len(values)))}


def test_na_and_none_are_values_except_among_numbers(named):
    table = as_table(named({"region": ["NA", "EU", ""], "pain": ["None", "Mild", "Severe"], "x": ["1.5", "NA", "2"]}))
    assert table["region"].tolist() == ["NA", "EU", None]
    assert table["pain"].tolist() == ["None", "Mild", "Severe"]
    assert_array_equal(table["x"], [1.5, np.nan, 2])
    assert table.notices == ("Column 'x': 'NA' read as missing in 1 cell.",)


def test_codes_with_leading_zeros_are_categories(named):
    table = as_table(named({"code": ["007", "07", "7"]}))
    assert table.kinds == {"code": "category"}
    assert table["code"].tolist() == table.as_typed("code").tolist() == ["007", "07", "7"]
    assert "--type code=number" in table.notices[0]


@pytest.mark.parametrize("distinct", [3, 5000])
def test_a_late_fraction_is_kept_and_a_late_word_is_named(read, distinct):
    table = read("x\n" + "".join(f"{n % distinct}\n" for n in range(5000)) + "2.5\nX9\n")
    assert_array_equal(table["x"][-2:], [2.5, np.nan])
    assert "'X9' at line 5003 of data.csv is not a number" in table.notices[0]
    assert "--type x=category" in table.notices[0]


def test_a_common_word_among_a_few_numbers_makes_categories(read):
    table = read("children\n" + "0\n1\n2\n3+\n" * 20)
    assert table.kinds == {"children": "category"}
    assert "'3+' at line 5" in table.notices[0]


def test_blanks_in_a_money_column(named):
    table = as_table(named(beside_row_numbers("paid", ["$1,200.50", " ", "", "$3", " "])))
    assert_array_equal(table["paid"], [1200.5, np.nan, np.nan, 3, np.nan])


def test_spellings_of_a_word_are_merged_but_short_codes_are_not(named):
    table = as_table(named({"answer": ["Yes", "yes.", " Yes", "NO", "No", "No"], "gene": ["AA", "Aa", "aa"] * 2}))
    assert [column.levels for column in Schema.learn(table).columns] == [("No", "Yes"), ("AA", "Aa", "aa")]
    assert table["answer"].tolist() == ["Yes"] * 3 + ["No"] * 3
    assert "2 spellings merged" in table.notices[0]
    assert len(Schema.learn(table.with_kinds({"answer": "category"})).columns[0].levels) == 4


def test_ambiguous_dates_are_named_and_can_be_settled(read):
    text = "day\n03/04/2020\n05/06/2020\n"
    assert "--type day=date:mdy" in read(text).notices[0]
    assert summarise(read(text))[0]["min"] == "2020-04-03"
    settled = read(text, kinds={"day": "date:mdy"})
    assert (summarise(settled)[0]["min"], settled.notices) == ("2020-03-04", ())


def test_ambiguous_numbers_are_named_and_can_be_settled(read):
    text = "x\ty\n1,234\ta\n5,678\tb\n"
    assert read(text)["x"].tolist() == [1234, 5678]
    assert "--type x=number:comma" in read(text).notices[0]
    assert read(text, kinds={"x": "number:comma"})["x"].tolist() == [1.234, 5.678]


def test_other_columns_settle_an_ambiguous_one(read):
    table = read("a;b;from;to\n1.234;2,5;03/04/2020;03/24/2020\n")
    assert (table["a"].tolist(), summarise(table)[2]["min"]) == ([1234], "2020-03-04")
    assert "a decimal comma, like other columns" in table.notices[0]


def test_ids_and_prose_are_told_apart_without_guessing(named):
    columns = {
        "name": [f"Smith, Mr. John {chr(65 + n)}" for n in range(40)],
        "review": [f"it broke after {n} days" for n in range(40)],
        "number": list(range(40)),
    }
    schema = Schema.learn(as_table(named(columns)))
    assert [column.kind for column in schema.columns] == ["id", "text", "number"]
    assert schema.sources.tolist() == [2] + [1] * schema.n_words
    assert "review: 12" in [feature.name for feature in schema.features]


def test_a_small_tables_distinct_words_stay_categories():
    table = as_table([[animal] for animal in ["cat", "dog", "hen", "owl", "ant", "bee"]])
    assert guess_kinds(table).kinds == {"x0": "category"}


def test_an_unnamed_index_is_an_id_and_a_measurement_is_not(read):
    table = read(",weight,same,class\n" + "".join(f"{n},{n * 37 % 101},5,{'ab'[n // 30]}\n" for n in range(60)))
    assert list(table.kinds.values()) == ["number", "number", "number", "category"]
    assert list(guess_kinds(table).kinds.values()) == ["id", "number", "constant", "category"]
    assert guess_kinds(table)["column 1"].tolist() == list(range(60))


@pytest.mark.parametrize(("name", "kind"), [("PassengerId", "id"), ("order_no", "id"), ("paid", "number")])
def test_a_name_can_mark_an_id(named, name, kind):
    table = as_table(named({"x": [0.5] * 40, name: [n * n for n in range(40)]}))
    assert guess_kinds(table).kinds[name] == kind


def test_guesses_leave_declared_kinds_and_informative_gaps(read):
    table = read("id,flag\n" + "".join(f"{n},{'x' * (n % 2)}\n" for n in range(40)), kinds={"id": "number"})
    assert guess_kinds(table).kinds == {"id": "number", "flag": "category"}


def test_summaries_are_plain_json(read):
    summaries = summarise(read("x;town;none\n1,5;York;\n2,5;Leeds;\ninf;;\n"))
    x, town, none = json.loads(json.dumps(summaries, allow_nan=False))
    assert (x["kind"], x["mean"], x["max"], x["spelling"]) == ("number", 2, 2.5, "a decimal comma")
    assert town == {"name": "town", "kind": "category", "missing": 1, "distinct": 2, "levels": ["Leeds", "York"]}
    assert (none["missing"], none["mean"]) == (3, None)


def test_columns_that_spell_missing_alike_share_one_notice():
    rows = [dict.fromkeys(["it's: a", *"bcdefg"], cell) | {"h": cell.replace("NA", "-")} for cell in ("1", "NA", "NA")]
    assert condensed(("Something else.", *as_table(rows).notices)) == [
        "Something else.",
        """Columns "it's: a", 'b', 'c', 'd', 'e' and 2 more: 'NA' read as missing in 14 cells.""",
        "Column 'h': '-' read as missing in 2 cells.",
    ]
