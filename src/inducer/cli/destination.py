"""Where results may be written. All of it is checked before the work starts, and nothing is created until it ends."""

import os
import sys
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path
from typing import BinaryIO

from inducer._files import atomic_write
from inducer.errors import InputError

MODEL, REPORT, RESULT = "model.inducer", "report.html", "result.json"
_DEFAULT_FOLDER = "inducer-results"


def check_folder(folder: Path | None) -> None:
    folder = folder or Path()
    existing = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    if not existing.is_dir():
        raise InputError(f"{existing} is not a folder, so nothing can be written in it. Name another --out.")
    if not os.access(existing, os.W_OK | os.X_OK):
        raise InputError(f"There is no permission to write in {existing.absolute()}. Name another --out.")


def check_results(paths: list[Path], force: bool, inputs: list[Path], what: str, folder: Path) -> None:
    for path in paths:
        check_file(path, inputs)
        if path.exists() and not force:
            raise InputError(f"{folder} already holds {what}. Name another --out, or add --force to overwrite.")


def check_file(path: Path | None, inputs: list[Path]) -> None:
    if path is None:
        return
    if path.is_dir():
        raise InputError(f"{path} is a folder, but a file is to be written there. Name another --out.")
    if path.exists() and any(source.exists() and path.samefile(source) for source in inputs):
        raise InputError(f"{path} is an input of this command, so it will not be overwritten. Name another --out.")
    if path.is_file() or not path.exists():
        check_folder(path.parent)


def open_output(path: Path | None) -> AbstractContextManager[BinaryIO]:
    """The file, which is replaced only if the block succeeds, or else standard output."""
    if path is None:
        return nullcontext(sys.stdout.buffer)
    path.parent.mkdir(parents=True, exist_ok=True)
    return atomic_write(path)


def make_folder(folder: Path | None) -> Path:
    """The named folder, or else a new one."""
    if folder is not None:
        folder.mkdir(parents=True, exist_ok=True)
        return folder
    folder, number = Path(_DEFAULT_FOLDER), 1
    while True:
        with suppress(FileExistsError):  # It may have been taken by a run that finished a moment ago.
            folder.mkdir()
            return folder
        number += 1
        folder = Path(f"{_DEFAULT_FOLDER}-{number}")
