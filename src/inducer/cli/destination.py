"""Where results may be written. All of it is checked before the work starts, and nothing is created until it ends."""

import itertools
import os
from collections.abc import Iterator
from pathlib import Path

from inducer.errors import InputError

MODEL, REPORT, RESULT = "model.inducer", "report.html", "result.json"
_DEFAULT_FOLDER = "inducer-results"


def check_folder(folder: Path | None, force: bool, inputs: list[Path]) -> None:
    _check_writable(folder or Path())
    if folder is None:
        return
    for path in (folder / name for name in (MODEL, REPORT, RESULT)):
        check_file(path, inputs)
        if path.exists() and not force:
            raise InputError(f"{folder} already holds results. Name another --out, or add --force to replace them.")


def check_file(path: Path, inputs: list[Path]) -> None:
    if path.is_dir():
        raise InputError(f"{path} is a folder, but a file is to be written there. Name another --out.")
    if path.exists() and any(source.exists() and path.samefile(source) for source in inputs):
        raise InputError(f"{path} is an input of this command, so it will not be overwritten. Name another --out.")
    if path.is_file() or not path.exists():
        _check_writable(path.parent)


def make_folder(folder: Path | None) -> Path:
    """The named folder, or else a new one."""
    if folder is not None:
        folder.mkdir(parents=True, exist_ok=True)
        return folder
    names = _default_names()
    while True:
        try:
            (folder := next(names)).mkdir()  # Fails if taken, even by a run that finished a moment ago.
        except FileExistsError:
            continue
        return folder


def _default_names() -> Iterator[Path]:
    yield Path(_DEFAULT_FOLDER)
    yield from (Path(f"{_DEFAULT_FOLDER}-{number}") for number in itertools.count(2))


def _check_writable(folder: Path) -> None:
    existing = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    if not existing.is_dir():
        raise InputError(f"{existing} is not a folder, so nothing can be written in it. Name another --out.")
    if not os.access(existing, os.W_OK | os.X_OK):
        raise InputError(f"There is no permission to write in {existing.absolute()}. Name another --out.")
