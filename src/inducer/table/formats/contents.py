"""A file's bytes, unpacked. Large ones stay on disk until they are asked for."""

import bz2
import gzip
import io
import lzma
import mmap
import re
import shutil
import sys
import tempfile
import weakref
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import IO, Any

from inducer.errors import InputError
from inducer.table.formats import limits

LARGE = 4 << 20  # bytes from which a file is mapped, and parsed on all cores
BLOCK = 1 << 18

_DAMAGE: tuple[type[BaseException], ...] = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)
_PACKINGS: dict[bytes, Callable[..., Any]] = {rb"\x1f\x8b": gzip.open, rb"BZh\d1AY": bz2.open, rb"\xfd7zXZ": lzma.open}


class Contents:
    """Owns a file that can be read many times. `path` holds exactly these bytes, if it is given."""

    def __init__(self, name: str, file: IO[bytes], path: Path | None = None) -> None:
        self.name, self.file, self.path = name, file, path
        self.size = file.seek(0, io.SEEK_END)
        weakref.finalize(self, file.close)

    @cached_property
    def data(self) -> bytes | mmap.mmap:
        if self.size < LARGE:
            return self.read(0, self.size)
        return mmap.mmap(self.file.fileno(), 0, access=mmap.ACCESS_READ)

    def read(self, start: int, size: int) -> bytes:
        self.file.seek(start)
        return self.file.read(size)

    def rewound(self) -> IO[bytes]:
        self.file.seek(0)
        return self.file

    def blocks(self) -> Iterator[bytes]:
        return (self.read(start, BLOCK) for start in range(0, self.size, BLOCK))

    def lines(self) -> Iterator[str]:
        """Each line with its end, which may be a lone carriage return."""
        text = io.TextIOWrapper(self.rewound(), "utf-8", newline="")
        try:
            for number, line in enumerate(iter(partial(text.readline, limits.MAX_LINE + 1), ""), 1):
                if len(line) > limits.MAX_LINE:
                    raise limits.too_long(f"Line {number} of {self.name}")
                yield line
        finally:
            if not self.file.closed:
                text.detach()

    def head(self, size: int) -> list[str]:
        """The lines that start within about `size` bytes; more of a wide table, so that its layout shows."""
        lines, taken = [], 0
        for line in self.lines():
            lines.append(line)
            taken += len(line)
            if taken > size and (len(lines) >= 10 or taken > limits.MAX_LINE // 2):
                break
        return lines

    @contextmanager
    def on_disk(self) -> Iterator[Path]:
        if self.path is not None:
            yield self.path
            return
        with tempfile.TemporaryDirectory() as folder:
            with (path := Path(folder, "table")).open("wb") as copy:
                shutil.copyfileobj(self.rewound(), copy)
            yield path


def stored(path: Path) -> Contents:
    """The path `-` is standard input."""
    try:
        if str(path) == "-":
            if sys.stdin is None or sys.stdin.isatty():
                raise InputError("- means standard input, but nothing is piped in. Name a file, or pipe one in.")
            return copied("standard input", blocks_of(sys.stdin.buffer))
        if path.is_file():
            return Contents(path.name, path.open("rb"), path)
        with path.open("rb") as pipe:
            return copied(path.name, blocks_of(pipe))
    except FileNotFoundError:
        raise InputError(f"There is no such file: {path}") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from None


def copied(name: str, blocks: Iterable[bytes]) -> Contents:
    file = tempfile.SpooledTemporaryFile(LARGE)  # noqa: SIM115 (Contents closes it)
    try:
        for block in blocks:
            file.write(block)
    except BaseException:
        file.close()
        raise
    return Contents(name, file)


def blocks_of(stream: IO[bytes]) -> Iterator[bytes]:
    return iter(partial(stream.read, BLOCK), b"")


def unpacking(contents: Contents) -> IO[bytes]:
    """A stream of the bytes, through gzip, bzip2 or xz if they are so packed."""
    start = contents.read(0, 8)
    opener = next((opener for signature, opener in _PACKINGS.items() if re.match(signature, start)), None)
    return opener(contents.rewound()) if opener else contents.rewound()


def unpacked(contents: Contents) -> Contents:
    stream = unpacking(contents)
    return contents if stream is contents.file else copied(contents.name, unpacked_blocks(stream, contents))


def unpacked_blocks(stream: IO[bytes], packed: Contents) -> Iterator[bytes]:
    size = 0
    with undamaged(packed.name):
        for block in blocks_of(stream):
            limits.check_unpacked(size := size + len(block), packed.size, packed.name)
            yield block


@contextmanager
def undamaged(name: str, *errors: type[BaseException]) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except _DAMAGE + errors as error:
        cause = str(error).partition("\n")[0] or type(error).__name__
        raise InputError(f"{name} is damaged or incomplete ({cause}). Save or fetch it again.") from None


def unsupported(name: str, description: str) -> InputError:
    return InputError(f"{name} is {description}, which cannot be read. Save the table as CSV, xlsx or Parquet.")
