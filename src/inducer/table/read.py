"""Reading a file as a table."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from inducer.table.assemble import assemble
from inducer.table.formats.arff import is_arff, read_arff
from inducer.table.formats.contents import as_utf8, stored, unpacked, unsupported
from inducer.table.formats.delimited import read_delimited
from inducer.table.formats.documents import is_archive, read_archive, read_folder
from inducer.table.formats.separators import named_separator
from inducer.table.table import Table

_OTHER_TEXT_FORMATS = {
    "JSON": re.compile(r'\s*(\[\s*)?\{\s*"[^"\n]*"\s*:'),
    "in LIBSVM format": re.compile(r"[-+]?[\d.]+( +(qid|\d+):[-+.\deE]+){2,} *\r?\n"),
    "XML or a web page": re.compile(r"\s*<(\?xml|!doctype|html)", re.IGNORECASE),
}


def read_table(
    path: str | os.PathLike[str],
    *,
    kinds: Mapping[str, str] | None = None,
    separator: str | None = None,
    header: bool | None = None,
    encoding: str | None = None,
    keep_blank_rows: bool = False,
) -> Table:
    """Read delimited text or ARFF, gzipped or not. `table.notices` lists what was skipped or decided.

    Each option overrules a guess. `kinds` maps a column's name to number, category, text, date, id or constant;
    number:point, number:comma, date:dmy and date:mdy also settle an ambiguous spelling. `separator` is one
    character, "tab", "space" or "none". Without a header, the columns are called 1, 2, ...

    `keep_blank_rows` keeps rows of blank cells above the last row of data, so that predictions line up with the file.
    """
    separator = None if separator is None else named_separator(separator)
    path = Path(path).expanduser()
    if path.is_dir():
        return assemble(read_folder(path, encoding), kinds)
    contents = stored(path)
    if is_archive(contents):
        return assemble(read_archive(contents, encoding), kinds)
    contents = as_utf8(unpacked(contents), encoding)
    head = "".join(contents.head(1 << 18))
    if is_arff(head) or contents.name.lower().endswith((".arff", ".arff.gz")):
        return assemble(read_arff(contents), kinds)
    for description, pattern in _OTHER_TEXT_FORMATS.items():
        if separator is None and pattern.match(head):
            raise unsupported(contents.name, description)
    return assemble(read_delimited(contents, separator, header, keep_blank_rows), kinds)
