"""Which format a file has, judging by its bytes and not its name."""

import errno
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from itertools import islice
from pathlib import Path

from inducer.errors import InputError
from inducer.table.assemble import RawTable
from inducer.table.formats import documents
from inducer.table.formats.arff import is_arff, read_arff
from inducer.table.formats.contents import (
    Contents,
    as_utf8,
    copied,
    stored,
    undamaged,
    unpacked,
    unpacked_blocks,
    unsupported,
)
from inducer.table.formats.delimited import read_delimited
from inducer.table.formats.duck import read_json, read_parquet
from inducer.table.formats.libsvm import is_libsvm, read_libsvm
from inducer.table.formats.options import Options
from inducer.table.formats.workbook import read_workbook

Source = Callable[[Options], Iterable[RawTable]]  # gives the file's parts, as often as it is called

_OTHER_FORMATS = {
    b"ARROW1": "an Arrow file",
    b"SQLite format 3": "a database",
    b"%PDF-": "a PDF document",
    b"\x28\xb5\x2f\xfd": "packed with Zstandard",
}
_OTHER_ZIPS = {
    "content.xml": "an OpenDocument file",
    "xl/workbook.bin": "a binary workbook",
    "[Content_Types].xml": "an Office document",
}
_JSON = re.compile(r'((//|```).*\n)*\s*(\[\s*)?\{\s*(\}\s*,?\s*\{\s*)*"[^"\n]*"\s*:')
_MARKUP = re.compile(r"\s*<(\?xml|!doctype|html)", re.IGNORECASE)


def open_source(path: Path, options: Options) -> Source:
    source = _folder(path, options) if path.is_dir() and str(path) != "-" else _file(stored(path), options)
    if options.sheet is not None and getattr(source, "func", None) is not read_workbook:
        raise InputError(f"{path} is not a workbook, so it has no sheets. Leave out --sheet (sheet=...).")
    return source


@contextmanager
def within_memory(path: Path) -> Iterator[None]:
    try:
        yield
    except (MemoryError, OSError) as error:
        if isinstance(error, OSError) and error.errno != errno.ENOMEM:
            raise
        raise InputError(f"There is not enough memory to read {path}. Use fewer rows or columns.") from None


def _folder(path: Path, options: Options) -> Source:
    return lambda _: [documents.read_folder(path, options.encoding)]


def _file(contents: Contents, options: Options) -> Source:
    if _is_workbook(contents):
        return partial(read_workbook, contents)
    if not documents.is_archive(contents):
        return _single(unpacked(contents), options)
    if (table := _only_member(contents)) is not None:
        return _single(table, options)
    return lambda _: [documents.read_archive(contents, options.encoding)]


def _is_workbook(contents: Contents) -> bool:
    if not documents.is_zip(contents):
        return contents.read(0, 4) == b"\xd0\xcf\x11\xe0"
    with undamaged(contents.name, *documents.ARCHIVE_FAULTS), zipfile.ZipFile(contents.rewound()) as archive:
        names = archive.namelist()
    if "xl/workbook.xml" not in names and (other := next(filter(names.__contains__, _OTHER_ZIPS), None)):
        raise unsupported(contents.name, _OTHER_ZIPS[other])
    return "xl/workbook.xml" in names


def _only_member(archive: Contents) -> Contents | None:
    """An archive of one file is that file."""
    with undamaged(archive.name, *documents.ARCHIVE_FAULTS):
        with closing(documents.members(archive)) as members:
            if len(list(islice(members, 2))) != 1:
                return None
        with closing(documents.members(archive)) as members:
            return copied(archive.name, unpacked_blocks(next(members)[1], archive))


def _single(contents: Contents, options: Options) -> Source:
    start = contents.read(0, 16)
    if start.startswith(b"PAR1\x15"):
        return partial(read_parquet, contents)
    if _is_workbook(contents):
        return partial(read_workbook, contents)
    if other := next(filter(start.startswith, _OTHER_FORMATS), None):
        raise unsupported(contents.name, _OTHER_FORMATS[other])
    contents = as_utf8(contents, options.encoding)
    return partial(_text_reader(contents, options.separator is not None), contents)


def _text_reader(contents: Contents, separated: bool) -> Callable[[Contents, Options], Iterable[RawTable]]:
    start = contents.read(0, 4096).decode(errors="ignore")
    if _JSON.match(start) and not separated:
        return read_json
    head = contents.head(1 << 18)
    if is_arff(head) or contents.name.lower().endswith((".arff", ".arff.gz")):
        return read_arff
    if _MARKUP.match(start) and not separated:
        raise unsupported(contents.name, "XML or a web page")
    return read_libsvm if not separated and is_libsvm(head) else read_delimited
