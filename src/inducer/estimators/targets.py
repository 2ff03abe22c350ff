"""Checking and encoding what `fit` is given beside the table: labels, numeric targets and weights."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import column_or_1d

from inducer._jit import Floats
from inducer.errors import InputError

_LARGEST = 1e60  # squares of weighted sums must stay finite


def as_vector(y: Any, n_rows: int, owner: str) -> NDArray[Any]:
    if y is None:
        raise InputError(f"{owner} requires y to be passed, but the target y is None.")
    vector = np.asarray(y)
    if vector.dtype.kind in "US" and isinstance(y, list | tuple):  # NumPy spells a NaN among words as "nan"
        _refuse_blanks(np.array(y, object).ravel())
    if vector.ndim != 1:
        vector = column_or_1d(vector, warn=True)
    if vector.dtype.kind == "c":
        raise InputError("Complex data not supported as a target.")
    if len(vector) != n_rows:
        raise InputError(f"Found inconsistent numbers of samples: {n_rows:,} rows but {len(vector):,} targets.")
    return vector


def encode_labels(labels: NDArray[Any]) -> tuple[NDArray[Any], Floats]:
    """The sorted classes, and each label's index among them."""
    if labels.dtype.kind in "iub" and 0 <= labels.min() <= labels.max() < 1 << 16:
        present = np.bincount(labels.astype(np.intp, copy=False)) > 0
        return np.flatnonzero(present).astype(labels.dtype), (np.cumsum(present) - 1.0)[
            labels.astype(np.intp, copy=False)
        ]
    if labels.dtype.kind in "OUST":
        return _encode_words(labels)
    _refuse_blanks(labels)
    classes = np.unique(labels)
    _refuse_continuous(classes)
    return classes, np.searchsorted(classes, labels).astype(np.float64)


def _encode_words(labels: NDArray[Any]) -> tuple[NDArray[Any], Floats]:
    words = labels.tolist()
    distinct = set(words)
    if any(map(_is_blank, distinct)):
        _refuse_blanks(labels)
    try:
        classes = np.array(sorted(distinct), labels.dtype)
    except TypeError:
        raise InputError("Unknown label type: the labels mix text and numbers. Give them all one type.") from None
    index = {word: float(number) for number, word in enumerate(classes.tolist())}
    if not isinstance(classes[0], str | bytes):  # numbers held as objects
        classes = np.array(classes.tolist())
        _refuse_continuous(classes)
    return classes, np.fromiter(map(index.__getitem__, words), np.float64, len(words))


def _refuse_continuous(classes: NDArray[Any]) -> None:
    if classes.dtype.kind == "f" and not (np.isfinite(classes) & (classes == np.floor(classes))).all():
        raise InputError("Unknown label type: continuous. A classifier needs classes; use a regressor for numbers.")


def encode_numbers(values: NDArray[Any]) -> Floats:
    if values.dtype.kind == "O":
        _refuse_blanks(values)
    try:
        numbers = values.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"A regressor needs numbers as targets ({error}); use a classifier for classes.") from None
    if not np.abs(numbers).max() <= _LARGEST:
        _refuse_blanks(numbers)
        raise InputError(f"The target y contains infinity or a value beyond {_LARGEST:g}. Rescale it.")
    return numbers


def _is_blank(value: Any) -> bool:
    return value is None or ((value == value) is not True and (value == value) is not np.True_)  # NaN, or pandas' NA


def _refuse_blanks(values: NDArray[Any]) -> None:
    blank = np.flatnonzero([_is_blank(value) for value in values] if values.dtype.kind == "O" else values != values)
    if len(blank):
        raise InputError(
            f"The target y contains NaN or blanks: {len(blank):,}, the first at index {blank[0]}. Drop those rows."
        )


def encode_weights(sample_weight: Any, n_rows: int) -> Floats:
    """A new array of weights, which the caller may change."""
    weights = np.array(1.0 if sample_weight is None else sample_weight, np.float64)
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise InputError(f"sample_weight has shape {weights.shape}, but there are {n_rows:,} rows.")
    if not (weights.min() >= 0 and weights.max() <= 1e30):
        raise InputError("sample_weight must be finite, at most 1e30 and not negative.")
    return weights
