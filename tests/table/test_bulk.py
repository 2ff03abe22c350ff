"""The kernels for large files must give what the general reader gives, whole or in parts."""

import gzip
import random
from datetime import datetime, timedelta

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from inducer.algorithms.parsing import rows, values
from inducer.algorithms.parsing.fields import Fields
from inducer.errors import InputError
from inducer.table.cells import factorise
from inducer.table.formats import delimited
from inducer.table.formats.options import Options
from inducer.table.formats.source import open_source

pytestmark = pytest.mark.kernels

HEADER = "id,x,count,colour,name\n"
ROWS = "".join(f"{n + 1},{n / 8 + 0.1},{n % 3},{['red', 'it is'][n % 2]},p{n}\n" for n in range(400))
PLAIN = HEADER + ROWS
TIMES = "n,when\n" + "".join(f"{n},2020-01-01 10:{n // 60:02}:{n % 60:02}\n" for n in range(999))
LAST = "999,1.5,1,red,z\n"
ODD_LINES = [
    *[" \n", "\n\n", ",,,,\n", HEADER, "# note\n", "# a,b,c,d,,,\n", "7,1.5,1,red,z,,\n", "Total,5,5,,\n"],
    *['9,1,1,"red,z\n', '9,1,1,"red" wine,z\n', '9,1,1,5" disk,z\n', '"9", "2.5" ,1,"a\\"b",""\n', "7,1,1,\0,é \n"],
]


@pytest.fixture
def both_ways(read, monkeypatch, tmp_path):
    def compare(content, **options):
        expected = read(content, **options)
        with monkeypatch.context() as patch:
            patch.setattr(delimited, "LARGE", 1)
            patch.setattr(delimited, "whole_body", None)
            patch.setattr(rows, "_BLOCK", 300)
            table = read(content, **options)
            in_parts = Options(**options, part_size=1000)
            parts = list(open_source(tmp_path / "data.csv", in_parts)(in_parts))
        assert (table.kinds, sorted(table.notices)) == (expected.kinds, sorted(expected.notices))
        assert len(parts) > 1
        assert_array_equal(np.concatenate([part.origin.lines for part in parts]), expected.origin.lines)
        assert_array_equal(table.origin.lines, expected.origin.lines)
        for column in table.columns:
            assert_array_equal(table[column], expected[column], strict=True)
        assert_array_equal(table.as_typed(table.columns[0]), expected.as_typed(table.columns[0]))

    return compare


@pytest.mark.parametrize(
    "content",
    [
        PLAIN,
        ROWS,
        PLAIN.rstrip(),
        PLAIN + "NA,NA,NA,NA,NA\n",
        "A title é\n\n" + PLAIN,
        *((HEADER + "\n" + ROWS + "\n" + LAST).replace("\n", end) for end in ["\r\n", "\r"]),
        *(PLAIN.replace(",", separator) for separator in [", ", "\t", " | ", "   "]),
        PLAIN.replace("it is", '"it is"').replace(",", " ").replace("\n", " \n\t"),
        PLAIN.replace(",", "\t").replace("p1", '"p1'),
        PLAIN.replace(",", ";").replace(".", ","),
        PLAIN.replace("name", "name,,"),
        PLAIN.replace("\n", ",\n"),
        PLAIN.replace("it is", '"it\'s ""so"",\nyes"'),
        PLAIN.replace("p300", '"' + ROWS[:3000] + '"'),
        PLAIN.replace("red", "rosé").encode("cp1252"),
        gzip.compress(PLAIN.encode(), mtime=0),
        PLAIN.replace("\n5,", "\nTotal,").replace("p4\n", "\n") + "Total,5,5,,\n" + LAST,
        *(PLAIN + f"{cell},1.5,1,red,z\n" for cell in ["2.5", "007", "", "NA", "X9", "+5", "12345678901234567891"]),
        *(PLAIN + f"999,{cell},1,red,z\n" for cell in ["", " ", "?", "NaN", "inf", "1_0", "X9", "1e305", '"1,200.5"']),
        *(TIMES + f"1,{cell}\n" for cell in ["NA", "2020-01-01 10:00+02", "2020-02-30 10:00:00", "epoch"]),
    ],
    ids=lambda content: ascii(content[-24:]),
)
def test_files_read_the_same(both_ways, content):
    both_ways(content)


@pytest.mark.parametrize("keep_blank_rows", [False, True])
@pytest.mark.parametrize("line", ODD_LINES, ids=ascii)
def test_irregular_lines_read_the_same(both_ways, line, keep_blank_rows):
    both_ways(PLAIN + line + ROWS, keep_blank_rows=keep_blank_rows)
    both_ways(PLAIN + line + ",,,,\n" * 300, keep_blank_rows=keep_blank_rows)


@pytest.mark.parametrize("ending", ["\n7\n", '""\n7\n\n', '""\n'])
def test_both_keep_the_blanks_of_one_column(both_ways, ending):
    both_ways("x\n" + "".join(f"{n}\n" + "\n" * (n % 7 == 0) for n in range(900)) + ending, keep_blank_rows=True)


def test_a_total_is_data_if_any_other_row_is_called_so(read, monkeypatch):
    monkeypatch.setattr(delimited, "LARGE", 1)
    assert len(read("sex,n\nMale,1\nTotal,3\n" + "Male,2\n" * 99 + "Total,5\n")) == 102


@pytest.mark.parametrize("row", ["1,2,3,a,b,c\n", "1,2,3,a\n"])
def test_a_ragged_line_is_named(read, monkeypatch, row):
    monkeypatch.setattr(delimited, "LARGE", 1)
    with pytest.raises(InputError, match="Line 402"):
        read(PLAIN + row + ROWS)


def fields_of(words):
    stops = np.array([len(word) + 1 for word in words], np.int32)
    starts = np.cumsum(stops, dtype=np.int64) - stops
    return Fields(np.frombuffer(",".join(words).encode(), np.uint8), starts, 0 * stops, stops, -1)


def test_numbers_are_rounded_as_python_rounds_them():
    draw = random.Random(0)
    digits = [str(draw.randrange(10 ** draw.randint(1, 19))) for _ in range(20_000)]
    words = [f"{each[:3]}.{each[3:]}".rstrip(".") + draw.choice(["", f"e{draw.randint(-250, 250)}"]) for each in digits]
    words += ["-0.0", ".5", "0.000000000000000000000012", "1E+5", "9999999999999999999", "-007.50"]
    found = values.numbers(fields_of(words), ".")
    parsed = ~np.isnan(found)
    assert parsed.mean() > 0.99
    assert parsed[-6:].all()
    assert found[parsed].tobytes() == np.array(list(map(float, words)))[parsed].tobytes()


def test_what_is_in_doubt_is_left_alone():
    words = ["", "-", ".", "1e", "1e+", "e5", "1.2.3", "1e400", "9007199254740993", "18446744073709551616", "1234567:9"]
    assert np.isnan(values.numbers(fields_of(words), ".")).all()
    assert np.isnan(values.numbers(fields_of(["007", "+5", "-0", "1.0", "1234567890123456"]), "")).all()
    words = ["2023-02-29 10:00", "1900-02-29 10:00", "2020-13-01 10:00", "2020-01-01 24:00", "2020/01/01 10:00", "Z"]
    assert np.isnan(values.times(fields_of(words))).all()


def test_times_agree_with_numpy():
    moments = [datetime(1890, 1, 1) + timedelta(days=n * 17.123456789) for n in range(4000)]
    words = [moment.isoformat(" T"[n % 2])[: [16, 19, 23, 26][n % 4]] for n, moment in enumerate(moments)]
    assert_array_equal(values.times(fields_of(words)), np.array(words, "M8[us]").astype(np.int64) / 1e6)


def test_many_distinct_words(read, monkeypatch):
    monkeypatch.setattr(delimited, "LARGE", 1)
    words = [f"word number {n}" for n in np.random.default_rng(0).integers(0, 10**6, 120_000)]
    codes, distinct = factorise(words)
    assert distinct == list(dict.fromkeys(words))
    assert [distinct[code] for code in codes] == words
    cells = read("name,n\n" + ",1\n".join(words) + ",1\n").series[0].cells
    assert (cells.words, cells.codes.tolist()) == (distinct, codes.tolist())
