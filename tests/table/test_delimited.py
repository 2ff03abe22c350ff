"""Delimited text, as people and programs save it."""

import contextlib
import gzip

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from inducer.errors import InputError
from inducer.table import Schema, guess_kinds, read_table, summarise

HEADER = "town,price,rooms\n"
BODY = "Orléans,1234.5,3\nYork,20.25,4\nYork,7,5\n"
PLAIN = HEADER + BODY
COLUMNS = {"town": ["Orléans", "York", "York"], "price": [1234.5, 20.25, 7], "rooms": [3, 4, 5]}


def contents(table):
    return {name: table[name].tolist() for name in table.columns}


@pytest.mark.parametrize(
    "content",
    [
        *(PLAIN.replace(",", separator) for separator in [",", ";", "\t", "|", ", ", " | ", " ", "    "]),
        *(PLAIN.encode(encoding) for encoding in ["utf-8-sig", "utf-16", "utf-16-le", "cp1252"]),
        *(PLAIN.replace("\n", end) for end in ["\r\n", "\r"]),
        PLAIN.rstrip(),
        PLAIN + "\n\n",
        PLAIN.replace(",", ";").replace(".", ",").replace("1234", "1.234"),
        PLAIN.replace(",", "  ").replace(".", ","),
        PLAIN.replace("York", '"York"').replace(",", " , "),
        HEADER + BODY.replace("\n", ",\n"),
        gzip.compress(PLAIN.encode(), mtime=0),
    ],
)
def test_other_ways_to_save_it(read, content):
    assert contents(read(content)) == COLUMNS


@pytest.mark.parametrize(
    ("content", "notice"),
    [
        ("Prices, 2024\n\n" + PLAIN, "line 1, above the data"),
        ("Prices,,\n,,\n" + PLAIN, "line 1, above the data"),
        ("Exported by,Ann\nRows,3\n\n" + PLAIN, "lines 1, 2, above the data"),
        ("# made by a script, twice, today, again\n" + PLAIN, "line 1, above the data"),
        ("sep=;\n" + PLAIN.replace(",", ";"), "line 1, above the data"),
        ("Where,What,What\n" + PLAIN, "line 1, above the data"),
        (HEADER + ",EUR,count\n" + BODY, "line 2, above the data"),
        (HEADER + "-,-,-\n" + BODY, "line 2, above the data"),
        (PLAIN.replace("3\n", "3\n\n,,\n"), "lines 3, 4: no values"),
        (PLAIN.replace("3\n", "3\n" + HEADER), "line 3: the header again"),
        (PLAIN.replace("3\n", "3\n# checked\n"), "line 3: a comment"),
        (PLAIN + "Total,1261.75,12\n", "line 5: a note or total"),
        (PLAIN + "\nSource: the town hall\n", "line 6: a note or total"),
        (PLAIN.replace("\n", ",,\n"), "2 columns with no name and no values"),
    ],
)
def test_what_is_skipped_is_named(read, content, notice):
    table = read(content)
    assert contents(table) == COLUMNS
    assert notice in table.notices[-1]


@pytest.mark.parametrize(
    ("content", "columns", "rows"),
    [
        (BODY, ["1", "2", "3"], 3),
        ("York,7,5\n", ["1", "2", "3"], 1),
        ("1\n2\n3\n", ["1"], 3),
        ("yes,red\nno,blue\nyes,blue\n", ["1", "2"], 3),
        ("?,?,a\n1,2,b\n3,4,c\n", ["1", "2", "3"], 3),
        ("answer,colour\nyes,red\nno,blue\n", ["answer", "colour"], 2),
        ("answer,colour\nyes,red\n", ["answer", "colour"], 1),
        ("city\nNew York\nSan Diego\nRome\n", ["city"], 3),
        ("when\n2020-01-01 10:00\n2020-01-02 11:00\n", ["when"], 2),
        ("country,2019,2020\nPeru,5,9\nChad,7,3\n", ["country", "2019", "2020"], 2),
        ("0,1,2\n0.5,0.1,7\n0.2,0.3,8\n", ["0", "1", "2"], 2),
        ('"a" "b"\n"1" 5 6\n"2" 7 8\n', ["column 1", "a", "b"], 2),
        ("city      size\nNew York  8\nRome      3\n", ["city", "size"], 2),
        ("a,a,b,a.1\n1,2,3,4\n", ["a", "a.2", "b", "a.1"], 1),
        ('"R&D <""€"">, net",y\n1,<18\n', ['R&D <"€">, net', "y"], 1),
        ("sex,n\nMale,1\nTotal,3\nMale,2\nTotal,5\n", ["sex", "n"], 4),
        ("x,y,z\n1,,\n2,,\n3,4,5\n", ["x", "y", "z"], 3),
        ("name,x,y\nAnn,,\nBo,1,2\nCy,,\n", ["name", "x", "y"], 3),
        ("length,spam\n5,spam\n7,ham\n9,spam\n", ["length", "spam"], 3),
        ("age,bmi,smoker,male\n5,20,smoker,male\n7,21,never,female\n", ["age", "bmi", "smoker", "male"], 2),
        ("unknown,spam\n7,ham\nunknown,ham\n9,spam\n3,ham\n4,ham\n", ["1", "2"], 6),
        ("unknown,spam,red\n7,ham,red\n9,spam,blue\n", ["1", "2", "3"], 3),
        ("tags,x\na;b;c,1\nd;e;f,2\n", ["tags", "x"], 2),
    ],
)
def test_shapes(read, content, columns, rows):
    table = read(content)
    assert (table.columns, len(table)) == (columns, rows)


@pytest.mark.parametrize(
    "content",
    ["yes,red\nno,blue\n", "maybe,green\n" + "yes,red\nno,blue\n" * 50, "0,1,2\n5,3,8\n4,4,1\n", "odd\na\nb\na\n"],
)
def test_a_header_taken_on_trust_is_mentioned(read, content):
    assert "--no-header" in read(content).notices[0]
    assert len(read(content, header=False)) == content.count("\n")
    assert read(PLAIN).notices == ()


def test_names_above_many_rows_of_categories_need_no_mention(read):
    rows = "yes,red,low\nno,blue,high\n" * 10
    table = read("sold,colour,price\n" + rows)
    assert (table.columns, table.notices) == (["sold", "colour", "price"], ())
    assert read("sold,colour,low\n" + rows).notices


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        ("price\n1,5\n2,25\n3,75\n", {"price": [1.5, 2.25, 3.75]}),
        ("net price\n1,5\n2\n1.003,75\n", {"net price": [1.5, 2, 1003.75]}),
        ("price\n1,234.5\n2,000.25\n", {"price": [1234.5, 2000.25]}),
        ("1,5\n2\n3,75\n", {"1": [1.5, 2, 3.75]}),
        ("size\n5 kg\n7 kg\n8 lb\n", {"size": ["5 kg", "7 kg", "8 lb"]}),
        ("home town\n1 High St\n2 Low Rd\n3 Mid Av\n", {"home town": ["1 High St", "2 Low Rd", "3 Mid Av"]}),
        ("Ages\nname age\nAnn 5\nBo 7\n", {"name": ["Ann", "Bo"], "age": [5, 7]}),
        ("Points\n1.5,2.5\n3.5,4.5\n", {"1": [1.5, 3.5], "2": [2.5, 4.5]}),
    ],
)
def test_one_column_is_not_split_at_its_spaces_or_decimal_commas(read, content, columns):
    assert contents(read(content)) == columns


def test_where_one_column_and_two_look_alike_a_notice_gives_the_other(read):
    assert "--separator none" in read("full name\nAnn Lee\nBo Chan\n").notices[0]
    assert contents(read("full name\nAnn Lee\nBo Chan\n", separator="none")) == {"full name": ["Ann Lee", "Bo Chan"]}
    assert "--separator comma" in read("Points\n1,2\n3,4\n").notices[0]
    assert read("Points\n1,2\n3,4\n", separator="comma").shape == (2, 2)


@pytest.mark.parametrize(
    ("content", "first_column"),
    [
        ("x,y\n,\n1,a\n , \n\n2,b\n,\n\n,\n", [None, "1", None, "2"]),
        ("x,y\n1,a\n,\n2,b\n,\nSource: a survey\n", ["1", None, "2"]),
        ("A title\n,\n1,a\n,\n2,b\n", ["1", None, "2"]),
        ('x\n\n1\n""\n \n2\n\n \n', [None, "1", None, None, "2"]),
        ('x\n1\n""\n\n', ["1", None]),
    ],
)
def test_blank_rows_can_be_kept_above_the_last_data(read, content, first_column):
    kept, usual = read(content, keep_blank_rows=True), read(content)
    assert kept.as_typed(kept.columns[0]).tolist() == first_column
    assert usual.as_typed(usual.columns[0]).tolist() == list(filter(None, first_column))


def test_na_and_none_alone_are_values_but_na_alone_is_an_empty_column(read):
    table = read("a,b,c\nNA,NA,1\nNone,?,2\nNA,,3\n")
    assert (table["a"].tolist(), table.as_typed("b").tolist()) == (["NA", "None", "NA"], [None] * 3)


def test_names_moved_along_for_row_names_are_mentioned(read):
    assert "one name short" in read("a,b\n1,5,6\n2,7,8\n").notices[0]
    assert read(",a,b\n1,5,6\n2,7,8\n").notices == ()


def test_options_overrule_guesses(read):
    assert read(PLAIN, header=False).shape == (4, 3)
    assert read("1,2\n3,4\n", header=True)["2"].tolist() == [4]
    assert read("a:b\n1:2\n", separator=":").columns == ["a", "b"]
    assert read("a,b\tc\n1,2\t3\n", separator="comma").columns == ["a", "b\tc"]
    assert read("город\n5\n".encode("cp1251"), encoding="cp1251").columns == ["город"]


def test_stray_quotes_swallow_no_rows(read):
    assert read('ham\t"Hi\nspam\tWin\nham\tBye"\n')["2"].tolist() == ['"Hi', "Win", 'Bye"']
    table = read('n,text\n1,"open\n2,shut\n3,"a, b"\n')
    assert table["text"].tolist() == ['"open', "shut", "a, b"]
    assert "line 2" in table.notices[0]


def test_lines_are_counted_through_quoted_line_breaks(read):
    with pytest.raises(InputError, match=r"Line 5 of data\.csv has 3 cells where the header has 2"):
        read('n,text\n1,"two\nlines"\n2,fine\n3,too,many\n4,fine\n')


def test_a_very_long_cell(read):
    assert len(read("n,text\n1," + "word " * 100_000 + "\n2,b\n")["text"][0]) == 499_999


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "is empty"),
        ("\n ,,\n", {}, "is empty"),
        (HEADER, {}, "no rows.*--no-header"),
        (PLAIN + "Leeds,3\n", {}, "Line 5 .* 2 cells"),
        (PLAIN + "Lee", {}, "Line 5 .* 1 cell "),
        (HEADER + "Leeds,3\n" + BODY, {}, "Line 2 .* 2 cells"),
        (HEADER + "Leeds,3\nYork,4\nHull,5\nBath,6,7\n", {}, "Line 2 .* 2 cells"),
        (PLAIN, {"separator": "::"}, "--separator"),
        (PLAIN, {"encoding": "klingon"}, "no encoding"),
        (PLAIN.encode("cp1252"), {"encoding": "utf-8"}, "Line 2 .*--encoding"),
        (gzip.compress(PLAIN.encode(), mtime=0)[:-12], {}, "damaged or incomplete"),
        (b"PK\x03\x04...", {}, "damaged"),
        (bytes(range(8)) * 50 + bytes(500), {}, "not text"),
    ],
)
def test_refusals(read, content, options, message):
    with pytest.raises(InputError, match=message):
        read(content, **options)


def test_paths_that_are_not_files(tmp_path):
    with pytest.raises(InputError, match="no such file"):
        read_table(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="folder"):
        read_table(tmp_path)


PIECES = [*',,;\t \n\n\r"#?1a\0é', "2,5", "NA", "007", "Total", "03/04/2020", "1e999"]


@settings(max_examples=300, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_any_text_gives_a_table_or_a_clear_error(read, text):
    with contextlib.suppress(InputError):
        table = guess_kinds(read(text))
        assert len(summarise(table)) == table.shape[1]
        assert len(Schema.learn(table).encode(table)) == len(table)
