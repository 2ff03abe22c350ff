"""A file's bytes, unpacked and as UTF-8."""

import codecs
import gzip
import io
import mmap
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from inducer.errors import InputError

LARGE = 2 << 20  # bytes from which a file is mapped, and parsed on all cores
MAX_UNPACKED = 8 << 30

_OTHER_FORMATS = {
    b"PK\x03\x04": "a workbook or zip archive",
    b"\xd0\xcf\x11\xe0": "a workbook",
    b"PAR1\x15": "a Parquet file",
    b"ARROW1": "an Arrow file",
    b"SQLite format 3": "a database",
    b"%PDF-": "a PDF document",
    b"BZh91AY": "packed with bzip2",
    b"\xfd7zXZ": "packed with xz",
    b"\x28\xb5\x2f\xfd": "packed with Zstandard",
}


@dataclass(frozen=True)
class Contents:
    name: str
    data: bytes | mmap.mmap  # UTF-8, with no byte-order mark
    path: Path | None  # a file that holds exactly these bytes, if there is one

    def text(self) -> str:
        return str(self.data, "utf-8")

    def head(self, size: int) -> str:
        """About `size` bytes, up to the end of a line."""
        end = self.data.find(b"\n", size)
        return str(self.data[: end + 1] if end >= 0 else self.data, "utf-8")


def load(path: Path, encoding: str | None) -> Contents:
    stored = _stored_bytes(path)
    data = _unpacked(stored, path.name) if stored[:2] == b"\x1f\x8b" else stored
    for signature, description in _OTHER_FORMATS.items():
        if data[: len(signature)] == signature:
            raise unsupported(path.name, description)
    if encoding is not None or not _is_ascii(data):
        data = _decoded(bytes(data), encoding, path.name).removeprefix("\ufeff").encode(errors="replace")
    if data[:4096].count(0) > max(16, len(data[:4096]) // 4):
        raise unsupported(path.name, "not text")
    return Contents(path.name, data, path if data is stored and isinstance(data, mmap.mmap) else None)


def unsupported(name: str, description: str) -> InputError:
    return InputError(f"{name} is {description}. Only delimited text and ARFF can be read: save the table as CSV.")


def _stored_bytes(path: Path) -> bytes | mmap.mmap:
    try:
        with path.open("rb") as file:
            return file.read() if path.stat().st_size < LARGE else mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    except FileNotFoundError:
        raise InputError(f"There is no such file: {path}") from None
    except OSError as error:
        cause = "it is a folder, not a file" if path.is_dir() else error.strerror or error
        raise InputError(f"Cannot read {path}: {cause}.") from None


def _unpacked(packed: bytes | mmap.mmap, name: str) -> bytes:
    unpacked = io.BytesIO()
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(packed)) as file:
            while unpacked.write(file.read(1 << 20)):
                if unpacked.tell() > MAX_UNPACKED:
                    raise InputError(f"{name} unpacks to more than {MAX_UNPACKED >> 30} GiB. Unpack it first.")
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{name} is a damaged or incomplete gzip file ({error}).") from None
    return unpacked.getvalue()


def _is_ascii(data: bytes | mmap.mmap) -> bool:
    """ASCII needs no decoding, which would take as long as parsing. UTF-16 is told from it by its zero bytes."""
    return 0 not in data[:64] and np.frombuffer(data, np.uint8).max(initial=0) < 128


def _decoded(data: bytes, encoding: str | None, name: str) -> str:
    import chardet

    likely = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
    encoding = encoding or chardet.detect(data, include_encodings=likely, max_bytes=len(data))["encoding"]
    if encoding is None:
        raise unsupported(name, "not text")
    try:
        return data.decode(codecs.lookup(encoding).name)
    except LookupError:
        raise InputError(f"There is no encoding {encoding!r}. Examples: utf-8, cp1252, shift_jis.") from None
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise InputError(
            f"Line {line} of {name} is not {encoding} text. Name the file's encoding with --encoding (encoding=...)."
        ) from None
