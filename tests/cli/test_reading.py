"""The commands on every format, and `predict` on files that it reads in parts."""

import gzip
import io
import sys

import numpy as np
import polars as pl
import pytest

from inducer.table import parts
from inducer.table.formats import delimited
from tests.table.samples import workbook

ROWS = 600


def houses():
    """Only the last row shows that the month comes first and that commas are decimal."""
    random = np.random.default_rng(0)
    month, day, size = random.integers(1, 13, ROWS), random.integers(1, 13, ROWS), random.integers(1, 9, ROWS)
    town = random.choice(["York", "Hull", "NA"], ROWS)
    return [
        [f"{n / 4:.2f}", f"2020-{month[n]:02}-{day[n]:02}", f"{size[n]}.125", town[n], str(month[n] * size[n])]
        for n in range(ROWS)
    ]


def text_of(rows, separator=","):
    return "".join(separator.join(row) + "\n" for row in [["ref", "day", "size", "town", "price"], *rows])


@pytest.fixture
def predict(inducer, tmp_path, monkeypatch):
    """Predicts a file whole, and again in parts."""
    (tmp_path / "train.csv").write_text(text_of(houses()))
    options = ["--learner", "tree", "--set", "max_depth=6", "--set", "min_samples_leaf=1", "--type", "ref=id"]
    assert inducer("fit", "train.csv", "--target", "price", "--out", "out", *options).status == 0

    def run(content, *arguments):
        (tmp_path / "new").write_bytes(content.encode() if isinstance(content, str) else content)
        whole = inducer("predict", "out", "new", *arguments)
        with monkeypatch.context() as patch:
            patch.setattr(parts, "PART_SIZE", 4000)
            patch.setattr(delimited, "LARGE", 1)
            in_parts = inducer("predict", "out", "new", *arguments)
        assert (in_parts.status, in_parts.out) == (whole.status, whole.out)
        return in_parts

    return run


def test_every_format_predicts_the_same_in_parts(predict):
    text = text_of(houses())
    expected = predict(text).rows
    assert [row["ref"] for row in expected] == [row[0] for row in houses()]
    frame = pl.read_csv(text.encode(), schema_overrides={"ref": pl.String}, try_parse_dates=True)
    frame.write_parquet(parquet := io.BytesIO())
    types = {"ref": "string", "day": "date", "size": "real", "town": "{York,Hull,NA}", "price": "real"}
    arff = "".join(f"@attribute {name} {sort}\n" for name, sort in types.items()) + "@data\n" + text.partition("\n")[2]
    book = workbook(Houses=[frame.columns, *frame.rows()])
    for content in [parquet.getvalue(), frame.write_ndjson(), arff, book, gzip.compress(text.encode("utf-16"))]:
        assert predict(content).rows == expected


def test_the_last_part_settles_the_spelling_of_the_first(predict):
    rows = [*houses(), ["x", "2020-01-31", "1.5", "York", "1"]]
    respelt = [[ref, f"{d[5:7]}/{d[8:]}/2020", size.replace(".", ","), *rest] for ref, d, size, *rest in rows]
    assert predict(text_of(respelt, "\t")).out == predict(text_of(rows)).out


def test_blank_rows_and_repeated_notices(predict):
    rows = [[""] * 5 if n % 50 == 7 else [*row[:2], "n/a", "Bath", ""] for n, row in enumerate(houses())]
    ran = predict(text_of(rows) + ",,,,\n" * 2000)
    assert (len(ran.rows), ran.err.count("'n/a' read as missing"), ran.err.count("'Bath'")) == (ROWS, 1, 1)


@pytest.mark.parametrize("last", [["x", "2020-01-01", "big", "York", "1"], ["x", "1", "2"]])
def test_a_late_fault_leaves_the_earlier_output(predict, tmp_path, last):
    (tmp_path / "p.csv").write_text("earlier")
    assert predict(text_of([*houses(), last]), "--out", "p.csv").refused(f"ine {ROWS + 2}")
    assert ((tmp_path / "p.csv").read_text(), list(tmp_path.glob(".inducer*"))) == ("earlier", [])


def test_libsvm_may_leave_out_the_last_features(inducer, tmp_path, monkeypatch):
    (tmp_path / "train").write_text("+1 1:1 3:1\n-1 1:1 2:1\n-1 2:1\n+1 3:2\n" * 5)
    (tmp_path / "test").write_text("-1 1:2 2:1\n")
    assert inducer("fit", "train", "--target", "label", "--learner", "id3", "--test", "test", "--out", "m").status == 0
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"0 1:1 2:1\n")))
    assert inducer("predict", "m", "-").rows[0]["prediction"] == "-1"


def test_the_sheet_option(inducer, tmp_path):
    (tmp_path / "book.xlsx").write_bytes(workbook(Notes=[["a"], [1]], Data=[["b"], [2], [3]]))
    assert inducer("inspect", "book.xlsx", "--sheet", "Data", "--json").json["rows"] == 2


def test_dates_that_are_ambiguous_throughout_are_named_by_every_command(inducer, predict):
    text = text_of([[ref, f"{d[8:]}/{d[5:7]}/2020", *rest] for ref, d, *rest in houses()])
    runs = [predict(text), inducer("inspect", "new"), inducer("evaluate", "out", "new")]
    assert all("Column 'day'" in ran.err and "--type day=date:mdy" in ran.err for ran in runs)
    assert "two ways" not in predict(text, "--type", "day=date:dmy").err


def test_serial_dates_and_respelt_names(inducer, predict):
    rows = [
        [ref, str((np.datetime64(d) - np.datetime64("1899-12-30")).astype(int)), *rest] for ref, d, *rest in houses()
    ]
    ran = predict(text_of(rows).replace("town", "To_wn"))
    assert "a spreadsheet's days" in ran.err
    declared = inducer("inspect", "new", "--type", "day=date", "--json")
    assert (declared.json["columns"][1]["min"], "spreadsheet's date" in declared.err) == ("2020-01-01", True)
    assert ran.out == predict(text_of(houses())).out
