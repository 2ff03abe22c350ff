"""A file's text as UTF-8, whatever it was saved in."""

import codecs
from collections.abc import Iterator

from inducer.errors import InputError
from inducer.table.formats.contents import BLOCK, Contents, copied, unsupported

WINDOWS = "cp1252"
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", WINDOWS]  # More would be mistaken for these.


def detect_encoding(contents: Contents) -> str | None:
    """None for plain ASCII."""
    first = next((n for n, block in enumerate(contents.blocks()) if not is_ascii(block)), None)
    if first is None:
        return None
    import chardet

    sample = contents.read(first * BLOCK, 2 * BLOCK)
    encoding = chardet.detect(sample, include_encodings=_ENCODINGS, max_bytes=len(sample))["encoding"]
    if encoding is None:
        raise unsupported(contents.name, "not text")
    return codecs.lookup(encoding).name


def as_utf8(contents: Contents, encoding: str | None) -> Contents:
    """With no byte-order mark. An encoding of None is plain ASCII."""
    if encoding is not None:
        contents = _recoded(contents, encoding)
    if (start := contents.read(0, 4096)).count(0) > max(16, len(start) // 4):
        raise unsupported(contents.name, "not text")
    return contents


def is_ascii(block: bytes) -> bool:
    """UTF-16 is told from ASCII by its zero bytes."""
    return block.isascii() and 0 not in block[:64]


def _recoded(contents: Contents, encoding: str) -> Contents:
    try:
        b" ".decode(encoding, "replace")
    except (LookupError, ValueError):
        raise InputError(f"There is no encoding {encoding!r}. Examples: utf-8, cp1252, shift_jis.") from None
    if codecs.lookup(encoding).name == "utf-8" and contents.read(0, 3) != codecs.BOM_UTF8:
        for _ in _decoded(contents, encoding):  # It only needs checking.
            pass
        return contents
    texts = (text if n else text.removeprefix("\ufeff") for n, text in enumerate(_decoded(contents, encoding)))
    return copied(contents.name, (text.encode(errors="replace") for text in texts))


def _decoded(contents: Contents, encoding: str) -> Iterator[str]:
    done = 0
    try:
        for text in codecs.iterdecode(contents.blocks(), encoding):
            yield text
            done += 1
    except UnicodeError as error:
        before = sum(contents.read(n * BLOCK, BLOCK).count(b"\n") for n in range(done))
        line = before + getattr(error, "object", b"")[: getattr(error, "start", 0)].count(b"\n") + 1
        raise InputError(
            f"Line {line} of {contents.name} is not {encoding} text. "
            "Name the file's encoding with --encoding (encoding=...)."
        ) from None
