"""Which format a file has, judging by its bytes and not its name."""

import errno
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

from inducer.errors import InputError
from inducer.table.assemble import RawTable
from inducer.table.formats import documents
from inducer.table.formats.arff import is_arff, read_arff
from inducer.table.formats.contents import Contents, copied, stored, undamaged, unpacked, unpacked_blocks, unsupported
from inducer.table.formats.decoding import WINDOWS, as_utf8, detect_encoding
from inducer.table.formats.delimited import read_delimited
from inducer.table.formats.duck import read_json, read_parquet
from inducer.table.formats.libsvm import is_libsvm, read_libsvm
from inducer.table.formats.options import Options
from inducer.table.formats.workbook import read_workbook

Reader = Callable[[Any, Options], Iterable[RawTable]]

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
_XLS = b"\xd0\xcf\x11\xe0"
_JSON = re.compile(r'((//|```).*\n)*\s*(\[\s*)?\{\s*(\}\s*,?\s*\{\s*)*"[^"\n]*"\s*:')
_MARKUP = re.compile(r"\s*<(\?xml|!doctype|html)", re.IGNORECASE)
_NOT_UNICODE = (
    "The text is not Unicode, so it is read as Windows-1252. "
    "If letters look wrong, name the file's encoding with --encoding (encoding=...)."
)


@dataclass(frozen=True)
class Source:
    """A file or folder with the reader of its format. It gives its parts as often as it is called."""

    reader: Reader
    contents: Contents | Path
    notices: Sequence[str] = ()

    def __call__(self, options: Options) -> Iterator[RawTable]:
        for number, raw in enumerate(self.reader(self.contents, options)):
            yield raw if number else replace(raw, notices=[*self.notices, *raw.notices])


def open_source(path: Path, options: Options) -> Source:
    is_folder = path.is_dir() and str(path) != "-"
    source = Source(documents.read_folder, path) if is_folder else _file(stored(path), options)
    if options.sheet is not None and source.reader is not read_workbook:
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


def _file(contents: Contents, options: Options) -> Source:
    if _is_workbook(contents):
        return Source(read_workbook, contents)
    if not documents.is_archive(contents):
        return _single(unpacked(contents), options)
    if (table := _only_member(contents)) is not None:
        return _single(table, options)
    return Source(documents.read_archive, contents)


def _is_workbook(contents: Contents) -> bool:
    if not documents.is_zip(contents):
        return contents.read(0, 4) == _XLS
    with undamaged(contents.name, *documents.ARCHIVE_FAULTS), zipfile.ZipFile(contents.rewound()) as archive:
        names = archive.namelist()
    if "xl/workbook.xml" in names:
        return True
    for member, description in _OTHER_ZIPS.items():
        if member in names:
            raise unsupported(contents.name, description)
    return False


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
        return Source(read_parquet, contents)
    if _is_workbook(contents):
        return Source(read_workbook, contents)
    for signature, description in _OTHER_FORMATS.items():
        if start.startswith(signature):
            raise unsupported(contents.name, description)
    guess = detect_encoding(contents) if options.encoding is None else None
    text = as_utf8(contents, guess or options.encoding)
    return Source(_text_reader(text, options.separator is not None), text, [_NOT_UNICODE] if guess == WINDOWS else [])


def _text_reader(contents: Contents, separated: bool) -> Reader:
    start = contents.read(0, 4096).decode(errors="ignore")
    if _JSON.match(start) and not separated:
        return read_json
    head = contents.head(1 << 18)
    if is_arff(head) or contents.name.lower().endswith((".arff", ".arff.gz")):
        return read_arff
    if _MARKUP.match(start) and not separated:
        raise unsupported(contents.name, "XML or a web page")
    return read_libsvm if not separated and is_libsvm(head) else read_delimited
