"""Writing a file whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A stream whose content replaces `path` only if the block succeeds."""
    if Path(path).exists() and not Path(path).is_file():  # A pipe or a device must be written to, not replaced.
        with Path(path).open("wb") as stream:
            yield stream
        return
    final = Path(path).resolve()
    draft = final.with_name(f".inducer-{secrets.token_hex(6)}.tmp")
    try:
        with _create(draft, final) as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(final)
    finally:
        draft.unlink(missing_ok=True)


def _create(draft: Path, final: Path) -> BinaryIO:
    try:
        stream = draft.open("xb")
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(final)) from None  # Name the file that the user knows.
    if final.exists():
        shutil.copymode(final, draft)
    return stream
