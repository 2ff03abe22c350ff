import csv
import gzip
from pathlib import Path

from inducer.table.assemble import RawTable, assemble
from inducer.table.cells import Words
from inducer.table.table import Table


def read_table(
    path: str | Path,
    *,
    kinds: dict[str, str] | None = None,
    separator: str | None = None,
    header: bool | None = None,
    encoding: str | None = None,
) -> Table:
    """Read a delimited text file."""
    data = Path(path).read_bytes()
    text = (gzip.decompress(data) if data[:2] == b"\x1f\x8b" else data).decode(encoding or "utf-8")
    rows = [row for row in csv.reader(text.splitlines(), delimiter=separator or ",") if row]
    names = [str(i + 1) for i in range(len(rows[0]))] if header is False else rows.pop(0)
    return assemble(RawTable(names, [Words.of(cells) for cells in zip(*rows, strict=True)]), kinds)
