"""A folder with a subfolder of documents for each class, or a tar or zip archive of one, which is read in memory."""

import io
import tarfile
import zipfile
from collections.abc import Generator, Iterable, Iterator, Sequence
from itertools import takewhile
from pathlib import Path, PurePosixPath
from typing import IO

import numpy as np

from inducer.errors import InputError
from inducer.table.assemble import RawTable
from inducer.table.cells import Words
from inducer.table.formats import limits
from inducer.table.formats.contents import Contents, undamaged, unpacking
from inducer.table.formats.decoding import as_utf8, detect_encoding, is_ascii
from inducer.table.formats.options import Options
from inducer.table.wording import Origin, counted, listed

Place = tuple[str, ...]  # the parts of a relative path
Member = tuple[Place, IO[bytes]]

ARCHIVE_FAULTS = (tarfile.TarError, RuntimeError, ValueError)  # zipfile's for passwords, unknown methods and bad names
_SHORT = 1 << 16


def is_zip(contents: Contents) -> bool:
    return contents.read(0, 4) in (b"PK\x03\x04", b"PK\x05\x06")


def is_archive(contents: Contents) -> bool:
    with undamaged(contents.name):
        return is_zip(contents) or unpacking(contents).read(263)[257:] in (b"ustar\0", b"ustar ")


def read_folder(folder: Path, options: Options) -> list[RawTable]:
    try:
        texts = {place: _text(place, stream, options.encoding) for place, stream in _files(folder)}
    except OSError as error:
        raise InputError(f"Cannot read {error.filename or folder}: {error.strerror or error}.") from None
    return [_table(folder.resolve().name, texts)]


def read_archive(archive: Contents, options: Options) -> list[RawTable]:
    with undamaged(archive.name, *ARCHIVE_FAULTS):
        texts = {place: _text(place, stream, options.encoding) for place, stream in members(archive)}
    return [_table(archive.name, texts)]


def members(archive: Contents) -> Generator[Member]:
    """The ordinary files that are not hidden. Links are not followed."""
    return _zipped(archive) if is_zip(archive) else _tarred(archive)


def _zipped(archive: Contents) -> Generator[Member]:
    with zipfile.ZipFile(archive.rewound()) as opened:
        limits.check_unpacked(sum(entry.file_size for entry in opened.infolist()), archive.size, archive.name)
        for entry in opened.infolist():
            name = entry.filename.replace("\\", "/")  # Windows PowerShell writes backslashes.
            if not name.endswith("/") and _is_shown(place := _place(name)):
                with opened.open(entry) as stream:
                    yield place, stream


def _tarred(archive: Contents) -> Generator[Member]:
    size = 0
    with tarfile.open(fileobj=unpacking(archive), mode="r:") as opened:
        for entry in opened:
            limits.check_unpacked(size := size + entry.size + tarfile.BLOCKSIZE, archive.size, archive.name)
            if entry.isfile() and _is_shown(place := _place(entry.name)) and (stream := opened.extractfile(entry)):
                yield place, stream


def _files(folder: Path, above: Place = ()) -> Iterator[Member]:
    for path in folder.iterdir():
        if not _is_shown(place := (*above, *_place(path.name))):
            continue
        if path.is_file():
            with path.open("rb") as stream:
                yield place, stream
        elif path.is_dir() and not (above and path.is_symlink()):  # A class may be a link, which cannot then loop.
            yield from _files(path, place)


def _place(name: str) -> Place:
    return PurePosixPath(name.encode(errors="backslashreplace").decode().lstrip("/")).parts


def _is_shown(place: Place) -> bool:
    hidden = (part.startswith(".") or part in ("__MACOSX", "Thumbs.db", "desktop.ini") for part in place)
    return bool(place) and not any(hidden)


def _text(place: Place, stream: IO[bytes], encoding: str | None) -> str:
    data = stream.read(_SHORT)
    if len(data) == _SHORT:  # Asking for the most at once would allocate that much for every document.
        data += stream.read(limits.MAX_LINE)
    if len(data) > limits.MAX_LINE:
        raise limits.too_long(f"The document {'/'.join(place)}")
    if encoding is not None or not is_ascii(data):
        contents = Contents("/".join(place), io.BytesIO(data))
        text = as_utf8(contents, encoding or detect_encoding(contents))
        data = text.read(0, text.size)
    return data.decode()


def _table(name: str, texts: dict[Place, str]) -> RawTable:
    if not texts:
        raise InputError(f"{name} holds no documents. Give a file, or a folder with a subfolder for each class.")
    depth = _wrapping(texts)
    places = sorted(place for place in texts if len(place) > depth + 1) or sorted(texts)
    labelled = len(places[0]) > depth + 1
    columns = {
        "file": Words.of(["/".join(place[depth + labelled :]) for place in places]),
        "text": Words.of([texts[place] for place in places]),
    }
    kinds = {"file": "id", "text": "text"}
    if labelled:
        columns["label"], kinds["label"] = Words.of([place[depth] for place in places]), "category"
    notices = list(_notices(sorted(texts.keys() - set(places)), places, depth))
    origin = Origin(name, np.arange(1, len(places) + 1), unit="document")
    return RawTable(list(columns), list(columns.values()), origin, notices, kinds=kinds)


def _wrapping(places: Iterable[Place]) -> int:
    """How many folders enclose everything. The innermost is kept if it holds the documents, as their one class."""
    folders = [place[:-1] for place in places]
    depth = sum(1 for _ in takewhile(lambda names: len(set(names)) == 1, zip(*folders, strict=False)))
    return depth - 1 if 0 < depth == max(map(len, folders)) else depth


def _notices(loose: Sequence[Place], places: Sequence[Place], depth: int) -> Iterator[str]:
    if loose:
        yield f"Skipped {counted(len(loose), 'file')} in no class's folder: {listed([each[-1] for each in loose])}."
    if len(places[0]) == depth + 1:
        yield "There are no subfolders, so each file is read as a document with no label."
    elif deep := next((place for place in places if len(place) > depth + 2), None):
        yield (
            f"{'/'.join(deep[depth:])} is labelled {deep[depth]!r}, after its outermost folder. "
            "If the classes are the folders within, name the folder that holds them."
        )
