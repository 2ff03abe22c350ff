"""Files beyond the limits are refused before they take memory, and damaged ones give a table or a clear error."""

import contextlib
import gzip
import io
import random
import subprocess
import sys
import tarfile
import zipfile

import polars as pl
import pytest

from inducer.errors import InputError
from inducer.table import Schema, guess_kinds, summarise
from inducer.table.formats import delimited, limits
from tests.table.samples import SAMPLES, workbook, zipped

MIB = 1 << 20
CAPPED = """
import resource, sys
from inducer.table import read_table
resource.setrlimit(resource.RLIMIT_DATA, (700 << 20, 700 << 20))
for path in sys.argv[1:]:
    try:
        print(read_table(path).shape)
    except ValueError as error:
        print(error)
"""


def tarred(name, size, data=b""):
    entry = tarfile.TarInfo(name)
    entry.size = size
    return entry.tobuf() + data.ljust(2048, b"\0")


def far_cell():
    with zipfile.ZipFile(io.BytesIO(workbook(S=[["a"], [1]]))) as book:
        return zipped(**{name: book.read(name).replace(b'r="A2"', b'r="XFD1048576"') for name in book.namelist()})


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
def test_limits_under_a_memory_cap(tmp_path):
    attributes = "".join(f"@attribute a{n} real\n" for n in range(20_000))
    files = {
        "wide.csv": ((b"1," * 200_000 + b"1\n") * 2, "limit is 100,000"),
        "cell.csv": (b"a,b\n1," + b"x" * 17 * MIB, "Line 2 of cell.csv is longer than the limit of 16 MiB"),
        "packed.gz": (gzip.compress(b"1,2\n" * MIB) * 1000, "unpacks to over 256 MiB"),
        "packed.tar": (tarred("a/1", 8000 * MIB), "unpacks to over 256 MiB"),
        "document.zip": (zipped(**{"a/1": b"x" * 17 * MIB, "b/2": b""}), "a/1 is longer than the limit"),
        "index.svm": (b"1 1:1 2000000000:1\n", "limit is 100,000"),
        "cells.svm": (b"1 1:1 90000:1\n" * 5000, "limit is 100,000,000 cells"),
        "cells.arff": (f"@relation r\n{attributes}@data\n".encode() + b"{0 1}\n" * 9000, "100,000,000 cells"),
        "cells.jsonl": ("".join(f'{{"k{n}": 1}}\n' for n in range(12_000)).encode(), "100,000,000 cells"),
        "cells.xlsx": (far_cell(), "100,000,000 cells"),
        "allowed.svm": (b"1 1:1 90000:1\n" * 1100, "not enough memory"),
    }
    for name, (data, _) in files.items():
        (tmp_path / name).write_bytes(data)
    ran = subprocess.run([sys.executable, "-c", CAPPED, *files], cwd=tmp_path, capture_output=True, text=True)
    assert ran.stderr == ""
    for line, (_, message) in zip(ran.stdout.splitlines(), files.values(), strict=True):
        assert message in line


def test_a_parquet_file_of_few_bytes_and_many_cells(read, monkeypatch):
    monkeypatch.setattr(limits, "MAX_CELLS", 99_999)
    pl.DataFrame({"zero": [0] * 100_000}).write_parquet(file := io.BytesIO())
    with pytest.raises(InputError, match="99,999 cells"):
        read(file.getvalue())


def test_a_long_cell_far_down(read):
    with pytest.raises(InputError, match=r"Line 302 .* limit of 16 MiB"):
        read(b"a,b\n" + (b"1," + b"x" * 1000 + b"\n") * 300 + b'1,"' + b"word\n" * 4 * MIB + b'"\n')


PIECES = [*(bytes([byte]) for byte in b",;:\t \n\r\"'{}[]#%?@-+.e019\0\xe9\xff"), b"1e999", b"99999999999", b"nan"]
DAMAGEABLE = SAMPLES | {"gzip": gzip.compress(SAMPLES["csv"], mtime=0), "tar": tarred("a/1", 2, b"hi") * 2}


def damaged(data, draw):
    for _ in range(draw.randint(1, 4)):
        at, piece = draw.randrange(len(data) + 1), draw.choice(PIECES)
        data = data[:at] + piece + data[at + draw.choice([0, len(piece), len(piece), 7]) :]
    return data


def damaged_within(data, draw):
    """Checksums would catch most damage to a workbook before it reached the parser."""
    with zipfile.ZipFile(io.BytesIO(data)) as book:
        files = {name: book.read(name) for name in book.namelist()}
    name = draw.choice(["xl/worksheets/sheet1.xml", "xl/workbook.xml", "xl/sharedStrings.xml"])
    return zipped(**files | {name: damaged(files[name], draw)})


@pytest.mark.parametrize("form", [*DAMAGEABLE, "sheet", pytest.param("large", marks=pytest.mark.kernels)])
def test_a_damaged_file_gives_a_table_or_a_clear_error(read, monkeypatch, form):
    draw, data = random.Random(form), DAMAGEABLE.get(form, SAMPLES["csv"] * 10)
    if form == "large":
        monkeypatch.setattr(delimited, "LARGE", 1)
    for _ in range(25 if form in ("parquet", "json", "jsonl", "xlsx", "sheet") else 150):
        with contextlib.suppress(InputError):
            table = guess_kinds(read(damaged_within(SAMPLES["xlsx"], draw) if form == "sheet" else damaged(data, draw)))
            assert len(summarise(table)) == table.shape[1]
            assert len(Schema.learn(table).encode(table)) == len(table)
