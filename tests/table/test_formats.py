"""Workbooks, Parquet, JSON, LIBSVM, packed files and standard input."""

import bz2
import gzip
import io
import lzma
import sys
from datetime import date, datetime, time
from pathlib import Path

import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_svmlight_file

from inducer.errors import InputError
from inducer.table import Schema, read_table
from tests.table.samples import FRAME, SAMPLES, workbook, zipped


@pytest.mark.parametrize("pack", [bytes, gzip.compress, bz2.compress, lzma.compress, lambda data: zipped(table=data)])
@pytest.mark.parametrize("form", ["csv", "xlsx", "parquet", "jsonl", "json"])
def test_every_form_gives_the_same_matrix(read, form, pack):
    expected, table = read(SAMPLES["csv"]), read(pack(SAMPLES[form]), "it's [1]")
    schema = Schema.learn(expected)
    assert table.kinds == expected.kinds
    assert_array_equal(schema.encode(table), schema.encode(FRAME))
    assert table.as_typed("code").tolist() == ["007", "07", "7"]


@pytest.mark.parametrize("form", SAMPLES)
def test_standard_input(read, monkeypatch, form):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(SAMPLES[form])))
    assert repr(read_table("-")) == repr(read(SAMPLES[form]))


def test_a_sheet_is_judged_like_text(read):
    rows = [["Sales"], [], [None, "at", "when", "x"], [None, time(18), datetime(2020, 1, 2, 3, 4), 1e-12]]
    table = read(workbook(Sales=[*rows, [None, time(9, 30), date(2021, 5, 6), "n/a"], [None, "Total", None, 5]]))
    assert table["at"].tolist() == ["18:00:00", "09:30:00"]
    assert table["when"].tolist() == ["2020-01-02 03:04:00", "2021-05-06"]
    assert (table["x"][0], table.origin.place(1)) == (1e-12, "row 5 of data.csv")
    assert all(words in " ".join(table.notices) for words in ["line 1, above", "line 6: a note or total"])


def test_an_old_xls_workbook():
    macrodata = pytest.importorskip("statsmodels.datasets.macrodata")
    path = Path(macrodata.__file__).parent / "src/macrodata.xls/macrodata.xls"
    if not path.exists():
        pytest.skip("this release of statsmodels does not hold the workbook")
    table = read_table(path)
    assert (table.shape, table.columns[:2], table["DATE"][1]) == ((911, 5), ["DATE", "CPIAUCSL"], "1934-02-01")
    assert list(table.kinds.values()) == ["date"] + ["number"] * 4


@pytest.mark.parametrize("text", ["town,n\nМосква,1\nТверь,2\n", "@attribute town string\n@data\nМосква\nТверь\n"])  # noqa: RUF001
def test_guessing_windows_1252_is_mentioned(read, text):
    assert "--encoding" in read(text.encode("cp1251")).notices[0]
    for table in read(text.encode("cp1251"), encoding="cp1251"), read(text), read(text.encode("utf-16")):
        assert (table["town"].tolist(), table.notices) == (["Москва", "Тверь"], ())


def test_choosing_a_sheet(read):
    book = workbook(Empty=[], First=[["a"], [1]], Second=[["b"], [2]])
    assert [read(book, sheet=sheet).columns for sheet in (None, "second", 2, "3")] == [["a"], ["b"], ["a"], ["b"]]
    assert read(workbook(Notes=[["Made by"], ["Ann"]], Data=[["a", "b"], [1, 2]])).columns == ["a", "b"]
    assert "--sheet" in read(book).notices[0]
    for content, sheet, message in [(book, "x", "'First'"), (book, 1, "'Empty' is empty"), ("a\n1\n", 1, "no sheets")]:
        with pytest.raises(InputError, match=message):
            read(content, sheet=sheet)


def test_json_keys_may_come_and_go(read):
    table = read('{"a": 1, "b": {"c/~": "x"}}\n\n{"A": true, "a": 2.5, "d": [1], "id": 12345678901234567891}\n')
    assert {name: table.as_typed(name).tolist() for name in table.columns} == {
        "a": ["1", "2.5"],
        "b.c/~": ["x", None],
        "A": [None, "True"],
        "d": [None, "[1]"],
        "id": [None, "12345678901234567891"],
    }


def test_parquet_keeps_long_ids_among_gaps(read):
    pl.DataFrame({"id": [2**60 + 1, None]}).write_parquet(file := io.BytesIO())
    assert read(file.getvalue()).as_typed("id").tolist() == [str(2**60 + 1), None]


def test_libsvm(read):
    table = read("# made by a script\n+1 qid:3 2:0.5 0:1e-1 # note\n\n-1\n")
    assert (table.columns, table.as_typed("label").tolist()) == (["label", "qid", "0", "1", "2"], ["+1", "-1"])
    assert (table["0"].tolist(), table["2"].tolist(), table.origin.lines.tolist()) == ([0.1, 0], [0.5, 0], [2, 4])
    assert read("1 10:30\n2 11:45\n").columns == ["1", "2"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("1 1:2 2:3\n0 1:5 2:x 3:1\n", "Line 2 .* '2:x'"),
        ("1 1:2 2:3\n0,1 1:5\n", "Line 2 .* '0,1'"),
        ("1 1:2 2:3\n0 2:5 2:1\n", "index 2 occurs twice in line 2"),
        ('{"a": 1}\n{"a": 2}\n{"a": }\n', "[Ll]ine 3"),
        ('{"a": 1}\n[2]\n', "not one object"),
        ('// exported\n{"a": 1}\n', "Line 1 .* not JSON"),
        (SAMPLES["parquet"][:-20], "cannot be read"),
        (SAMPLES["xlsx"][:-20], "damaged"),
        (zipped(**{"content.xml": b"", "mimetype": b""}), "OpenDocument"),
    ],
    ids=lambda value: value if isinstance(value, str) else "bytes",
)
def test_faults_are_named(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_heart_scale_agrees_with_scikit_learn(shared_data):
    X, y = load_svmlight_file(shared_data / "tables/heart_scale")
    table = read_table(shared_data / "tables/heart_scale")
    assert_array_equal(table.drop("label"), X.toarray())
    assert_array_equal(table["label"], y)


def test_the_air_quality_workbook_agrees_with_its_text(shared_data):
    text, book = (read_table(shared_data / f"tables/AirQualityUCI.{end}") for end in ("csv", "xlsx"))
    schema = Schema.learn(text)
    assert book.kinds == text.kinds
    assert_allclose(schema.encode(book), schema.encode(text), rtol=0, atol=0.51)  # The text has fewer digits.
