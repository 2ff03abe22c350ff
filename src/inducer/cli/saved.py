"""Opening the MODEL argument of a command."""

from pathlib import Path
from typing import TYPE_CHECKING

from inducer.cli import destination
from inducer.cli.imports import quick_imports

if TYPE_CHECKING:
    from inducer.estimators.base import Estimator


def model_file(path: Path) -> Path:
    return path / destination.MODEL if path.is_dir() else path


def open_model(path: Path) -> "Estimator":
    with quick_imports():  # Loading imports the model's learners too.
        from inducer.modelfile import load

        return load(model_file(path))
