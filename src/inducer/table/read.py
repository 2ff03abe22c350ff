"""Reading a file as a table."""

import os
from collections.abc import Mapping
from pathlib import Path

from inducer.table.assemble import assemble
from inducer.table.formats.options import Options
from inducer.table.formats.source import open_source, within_memory
from inducer.table.table import Table


def read_table(
    path: str | os.PathLike[str],
    *,
    kinds: Mapping[str, str] | None = None,
    separator: str | None = None,
    header: bool | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
    keep_blank_rows: bool = False,
) -> Table:
    """Read delimited text, a workbook, Parquet, JSON Lines, ARFF or LIBSVM, packed or not; `-` is standard input.

    A folder with a subfolder of documents for each class, or an archive of one, gives `file`, `text` and `label`.
    `table.notices` lists what was skipped or decided.

    Each option overrules a guess. `kinds` maps a column's name to number, category, text, date, id or constant;
    number:point, number:comma, date:dmy and date:mdy also settle an ambiguous spelling. `separator` is one
    character, "tab", "space" or "none". Without a header, the columns are called 1, 2, ... `sheet` is a name, or a
    number from 1.

    `keep_blank_rows` keeps rows of blank cells above the last row of data, so that predictions line up with the file.
    """
    return read_whole(Path(path).expanduser(), Options(separator, header, encoding, sheet, keep_blank_rows), kinds)


def read_whole(path: Path, options: Options, kinds: Mapping[str, str] | None) -> Table:
    with within_memory(path):
        (raw,) = open_source(path, options)(options)
        return assemble(raw, kinds)
