"""Ways to get the same data in: as a file, a frame, an array or a list of rows."""

import csv
import io

import numpy as np
import pandas as pd
import polars as pl
import pytest

from inducer.table import read_table


@pytest.fixture
def read(tmp_path):
    """Save text or bytes as a file and read it."""

    def save_and_read(content, name="data.csv", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, **options)

    return save_and_read


@pytest.fixture(params=["file", "pandas", "pandas objects", "pandas nullable", "polars"])
def named(request, read):
    """Turn a dict of lists into each kind of input that has column names."""

    def as_file(columns):
        text = io.StringIO()
        csv.writer(text).writerows([list(columns), *zip(*columns.values(), strict=True)])
        return read(text.getvalue(), header=True)

    return {
        "file": as_file,
        "pandas": pd.DataFrame,
        "pandas objects": lambda columns: pd.DataFrame(columns, dtype=object),
        "pandas nullable": lambda columns: pd.DataFrame(columns).convert_dtypes(),
        "polars": lambda columns: pl.DataFrame(columns, strict=False),
    }[request.param]


@pytest.fixture(params=["rows", "objects", "strings", "pandas"])
def unnamed(request):
    """Turn a list of rows into each kind of input that has no column names."""
    return {
        "rows": list,
        "objects": lambda rows: np.array(rows, object),
        "strings": lambda rows: np.array([["" if cell is None else str(cell) for cell in row] for row in rows]),
        "pandas": pd.DataFrame,
    }[request.param]
