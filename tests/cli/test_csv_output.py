import csv
import io

import numpy as np
import pytest

from inducer.cli.csv_output import write_csv

WORDS = ["plain", "a,b", 'say "no"', "two\nlines", "été", None, ""]
NUMBERS = [1.0, -0.0, 1e-5, 1e-4, 1e15, 1e16, 5e-324, 0.1 + 0.2, np.inf, np.nan]


def written(columns):
    write_csv(stream := io.BytesIO(), columns)
    return stream.getvalue().decode()


@pytest.mark.parametrize("n_rows", [70, 51_000])
def test_few_rows_and_many_are_written_as_the_csv_module_would(n_rows):
    columns = {
        "w,1": np.resize(np.array(WORDS, object), n_rows),
        "x": np.resize(NUMBERS, n_rows),
        "y": np.exp(30 * np.random.default_rng(0).normal(size=n_rows)),
        "n": np.arange(n_rows) % 3,
        "z": np.resize(np.array([0.1, np.nan], np.float32), n_rows),
    }
    rows = zip(*(values.tolist() for values in columns.values()), strict=True)
    expected = io.StringIO()
    csv.writer(expected, lineterminator="\n").writerows([columns, *([c if c == c else None for c in r] for r in rows)])
    assert written(list(columns.items())).split("\n") == expected.getvalue().split("\n")


def test_a_lone_blank_cell_is_still_a_row():
    assert written([("x", np.array([np.nan, 1.5]))]) == 'x\n""\n1.5\n'
