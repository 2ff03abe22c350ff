"""Saving and loading fitted models, without pickle: loading a file never runs code from it."""

import os
from pathlib import Path
from typing import Any, BinaryIO

from inducer import __version__
from inducer._files import atomic_write
from inducer.errors import InputError, ModelFileError
from inducer.estimators.base import Estimator
from inducer.guarantees.conformal import Calibrated, Calibration
from inducer.modelfile.archive import ArchiveReader, write_archive
from inducer.modelfile.codec import NOTES, Decoder, Encoder, fitted_state, learner_of
from inducer.selection.card import ModelCard

__all__ = ["estimator_in", "load", "save", "write_model"]

FORMAT = "inducer-model"
FORMAT_VERSION = 1


def save(model: Estimator | Calibrated, path: str | os.PathLike[str]) -> None:
    """Write a fitted estimator to `path`. If that fails, an earlier file there stays whole."""
    with atomic_write(path) as stream:
        write_model(stream, model)


def estimator_in(model: Any) -> Any:
    """What predicts, inside the result of `calibrate` or an Auto estimator."""
    estimator = model.model if isinstance(model, Calibrated) else model
    return getattr(estimator, "best_estimator_", estimator) if isinstance(estimator, Estimator) else estimator


def write_model(stream: BinaryIO, model: Estimator | Calibrated) -> None:
    estimator = estimator_in(model)
    notes = {key: getattr(model, name, getattr(estimator, name, None)) for key, name in NOTES.items()}
    encoder = Encoder()
    manifest = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "written_by": __version__,
        "model": encoder.encode(estimator, "model"),
        **{key: encoder.encode(note, key) for key, note in notes.items()},
    }
    if not _is_fitted_estimator(estimator):
        raise InputError(f"Cannot save this {type(estimator).__name__}: it is not a fitted estimator. Call fit first.")
    write_archive(stream, manifest, encoder.arrays)


def load(path: str | os.PathLike[str]) -> Any:
    """The estimator that `save` or `inducer fit` wrote, with its calibration. A damaged file raises ModelFileError."""
    with _open(Path(path)) as stream:
        try:
            return _read_model(ArchiveReader(stream))
        except ModelFileError as error:
            reason = str(error).replace("The model file", "it").rstrip(".")
        except MemoryError:
            reason = "it does not fit in memory"
        except Exception as error:  # Altered bytes can trip zipfile, json, NumPy or a constructor in any way.
            raise ModelFileError(
                f"Cannot load {path}: it is damaged or not an inducer model file. Copy it again or fit a new model."
            ) from error
    raise ModelFileError(f"Cannot load {path}: {reason}. Copy it again, upgrade inducer or fit a new model.")


def _open(path: Path) -> BinaryIO:
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name the model file, such as {path / 'model.inducer'}.")
    try:
        return path.open("rb")
    except OSError as error:
        raise InputError(f"Cannot open the model {path}: {error.strerror}. Check the path.") from error


def _read_model(archive: ArchiveReader) -> Estimator:
    manifest = archive.manifest()
    if manifest["format"] != FORMAT:
        raise ModelFileError("it is not an inducer model file")
    if manifest["format_version"] != FORMAT_VERSION:
        found = manifest["format_version"]
        raise ModelFileError(f"it has format version {found!r}, and only a newer release reads beyond {FORMAT_VERSION}")
    decoder = Decoder(archive.array)
    model = decoder.decode(manifest["model"])
    if not _is_fitted_estimator(model):
        raise ModelFileError("it holds no fitted model")
    for key, kind in ("card", ModelCard), ("conformal", Calibration):
        if (note := decoder.decode(manifest.get(key))) is None:
            continue
        if not (isinstance(note, ModelCard | Calibration) and type(note) is kind and note.suits(model)):
            raise ModelFileError("its notes on the target do not match its model")
        setattr(model, NOTES[key], note)
    return model


def _is_fitted_estimator(model: object) -> bool:
    return learner_of(model) is not None and bool(fitted_state(model))
