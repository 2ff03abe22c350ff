"""The short cut for large files must give what the general reader gives."""

import gzip

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from inducer.errors import InputError
from inducer.table.cells import factorise
from inducer.table.formats import bulk, contents, delimited

HEADER = "id,x,count,colour,name\n"
ROWS = "".join(f"{n + 1},{n / 8 + 0.1},{n % 3},{['red', 'it is'][n % 2]},p{n}\n" for n in range(400))
PLAIN = HEADER + ROWS
TIMES = "n,when\n" + "".join(f"{n},2020-01-01 10:{n // 60:02}:{n % 60:02}\n" for n in range(999))
LAST = "999,1.5,1,red,z\n"


@pytest.fixture
def both_ways(read, monkeypatch):
    """Read by both readers, compare, and say whether the short cut was taken."""

    def compare(content, name="data.csv", **options):
        expected, bodies, scan = read(content, name, **options), [], bulk.scan
        monkeypatch.setattr(bulk, "scan", lambda *arguments: bodies.append(scan(*arguments)) or bodies[-1])
        for module, constant, value in [(contents, "LARGE", 1), (delimited, "LARGE", 1), (delimited, "_HEAD", 8000)]:
            monkeypatch.setattr(module, constant, value)
        table = read(content, name, **options)
        assert (table.kinds, sorted(table.notices)) == (expected.kinds, sorted(expected.notices))
        assert_array_equal(table.origin.lines, expected.origin.lines)
        for column in table.columns:
            assert_array_equal(table[column], expected[column], strict=True)
        assert_array_equal(table.as_typed(table.columns[0]), expected.as_typed(table.columns[0]))
        return bodies[0] is not None

    return compare


@pytest.mark.parametrize(
    "content",
    [
        PLAIN,
        ROWS,
        PLAIN.rstrip(),
        PLAIN + "\n,,,,\n\n" + LAST + ",,,,\n",
        (HEADER + "\n" + ROWS + "\n" + LAST).replace("\n", "\r\n"),
        PLAIN + "NA,NA,NA,NA,NA\n",
        "A title\n\n" + PLAIN,
        PLAIN.replace("\n", "\r\n"),
        PLAIN.replace(",", ", "),
        PLAIN.replace(",", "\t"),
        PLAIN.replace(",", ";").replace(".", ","),
        PLAIN.replace("it is", '"it\'s ""so"",\nyes"'),
        PLAIN.replace("red", "rosé").encode("cp1252"),
        gzip.compress(PLAIN.encode(), mtime=0),
        *(PLAIN + f"{cell},1.5,1,red,z\n" for cell in ["2.5", "007", "", "NA", "X9", "+5", "12345678901234567891"]),
        *(PLAIN + f"999,{cell},1,red,z\n" for cell in ["", " ", "?", "NaN", "inf", "1_0", "X9", "1e305", '"1,200.5"']),
        PLAIN + "999,1.5,2.5,blue,\n",
        *(TIMES + f"1,{cell}\n" for cell in ["NA", "2020-01-01 10:00+02", "2020-02-30 10:00:00", "epoch"]),
    ],
    ids=lambda content: ascii(content[-24:]),
)
def test_regular_files_take_the_short_cut(both_ways, content):
    assert both_ways(content)


@pytest.mark.parametrize(
    "ending",
    [" \n" + LAST, HEADER + LAST, "Total,5,5,,\n", "Total,5,5,,\n,,,,\n", "# note\n" + LAST, '9,1,1,"red,z\n', "\n\n"],
)
def test_irregular_files_read_the_same(both_ways, ending):
    both_ways(PLAIN + ending)


def test_both_keep_the_same_blank_rows(both_ways):
    assert both_ways(PLAIN + ",,,,\n\n" + LAST + ",,,,\n,,,,\n", keep_blank_rows=True)


@pytest.mark.parametrize("ending", ["\n7\n", '""\n7\n\n', '""\n'])
def test_both_keep_the_blanks_of_one_column(both_ways, ending):
    both_ways("x\n" + "".join(f"{n}\n" for n in range(3000)) + ending, keep_blank_rows=True)


def test_a_name_that_looks_like_a_pattern(both_ways, tmp_path):
    (tmp_path / "it's 1.csv").write_text(HEADER + LAST)
    assert both_ways(PLAIN, "it's [1].csv")


@pytest.mark.parametrize("row", ["1,2,3,a,b,c\n", "1,2,3,a\n"])
def test_a_ragged_last_line_is_named(both_ways, read, row):
    both_ways(PLAIN)
    with pytest.raises(InputError, match="Line 402"):
        read(PLAIN + row)


def test_factorising_many_distinct_words():
    words = [f"w{n}" for n in np.random.default_rng(0).integers(0, 10**6, 120_000)]
    codes, distinct = factorise(words)
    assert distinct == list(dict.fromkeys(words))
    assert [distinct[code] for code in codes] == words
