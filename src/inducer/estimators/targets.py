"""Checking and encoding what `fit` is given beside the table: labels, numeric targets and weights."""

from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import column_or_1d

from inducer._jit import Floats, Ints
from inducer.algorithms.casts import sums_by
from inducer.errors import InputError
from inducer.information import is_blank

_SMALLEST, _LARGEST = 1e-60, 1e60  # squares of weighted sums must neither vanish nor overflow
_HEAVIEST = 1e30


def as_vector(y: Any, n_rows: int, owner: str) -> NDArray[Any]:
    if y is None:
        raise InputError(f"{owner} requires y to be passed, but the target y is None.")
    vector = np.asarray(y)
    if vector.dtype.kind == "U" and isinstance(y, list | tuple):  # NumPy spells a number or NaN among words as a word
        given = np.array(y, object)
        vector = vector if all(isinstance(label, str) for label in given.flat) else given
    if vector.ndim == 0 or vector.shape[1:] not in ((), (1,)):
        raise InputError(f"y should be a 1d array, got shape {vector.shape}. {owner} learns one target at a time.")
    if vector.ndim != 1:
        vector = column_or_1d(vector, warn=True)
    if vector.dtype.kind == "c":
        raise InputError("Complex data not supported as a target.")
    if len(vector) != n_rows:
        raise InputError(f"Found inconsistent numbers of samples: {n_rows:,} rows but {len(vector):,} targets.")
    return vector


def as_targets(y: Any, n_rows: int, owner: str, several: bool) -> NDArray[Any]:
    """A vector or, for a learner that takes `several` targets and is given a table of them, [rows, targets]."""
    if several and y is not None and (table := np.asarray(y)).ndim == 2 and table.shape[1]:
        as_vector(table[:, 0], n_rows, owner)
        return table
    return as_vector(y, n_rows, owner)


def encode_labels(labels: NDArray[Any]) -> tuple[NDArray[Any], Floats]:
    """The sorted classes, and each label's index among them."""
    if labels.dtype.kind in "iub" and 0 <= labels.min() <= labels.max() < 1 << 16:
        numbers = labels.astype(np.intp, copy=False)
        counts = np.bincount(numbers)
        classes = counts.nonzero()[0]
        indices = numbers if len(classes) == len(counts) else (np.cumsum(counts > 0) - 1)[numbers]
        return classes.astype(labels.dtype), indices.astype(np.float64)
    if labels.dtype.kind in "OUST":
        return _encode_words(labels)
    _refuse_blanks(labels)
    classes = np.unique(labels)
    _refuse_continuous(classes)
    return classes, np.searchsorted(classes, labels).astype(np.float64)


def encode_known_labels(labels: NDArray[Any], classes: NDArray[Any], name: str) -> Floats:
    """Each label's index among the classes of a fitted model. `name` is what an error calls the labels."""
    distinct, indices = encode_labels(labels)
    places = {label: float(place) for place, label in enumerate(classes.tolist())}
    if unknown := [label for label in distinct.tolist() if label not in places]:
        raise InputError(f"{name} holds {unknown[0]!r}, which is not among the classes that the model learned.")
    return np.array([places[label] for label in distinct.tolist()])[indices.astype(np.intp)]


def _encode_words(labels: NDArray[Any]) -> tuple[NDArray[Any], Floats]:
    words = labels.tolist()
    distinct = set(words)
    if any(map(is_blank, distinct)):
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
    if values.dtype.kind in "OmM":
        _refuse_blanks(values)
    try:
        numbers = values.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"A regressor needs numbers as targets ({error}); use a classifier for classes.") from None
    size = max(numbers.max(), -numbers.min())
    if not size <= _LARGEST:
        _refuse_blanks(numbers)
        raise InputError(f"The target y contains infinity or a value beyond {_LARGEST:g}. Rescale it.")
    if 0 < size < _SMALLEST:
        raise InputError(f"Every value of the target y is nearer to zero than {_SMALLEST:g}. Rescale it.")
    return numbers


def _refuse_blanks(values: NDArray[Any]) -> None:
    blanks = np.frompyfunc(is_blank, 1, 1)(values) if values.dtype.kind == "O" else values != values
    blank = np.nonzero(blanks)[0]
    if len(blank):
        raise InputError(
            f"The target y contains NaN or blanks: {len(blank):,}, the first at index {blank[0]}. Drop those rows."
        )


def encode_weights(sample_weight: Any, n_rows: int) -> Floats:
    """A new array of weights, which the caller may change."""
    if sample_weight is None:
        return np.ones(n_rows)
    try:
        weights = np.array(sample_weight, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"sample_weight must be numbers ({error}).") from None
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise InputError(f"sample_weight has shape {weights.shape}, but there are {n_rows:,} rows.")
    if not (weights.min() >= 0 and weights.max() <= _HEAVIEST):
        raise InputError(f"sample_weight must be finite, at most {_HEAVIEST:g} and not negative.")
    return weights


def class_factors(class_weight: Any, classes: NDArray[Any], labels: Ints, weights: Floats) -> Floats:
    """What `class_weight` multiplies each class's rows by. `labels` are indices into `classes`."""
    if class_weight == "balanced":
        totals = sums_by(labels, weights, len(classes))
        return np.divide(totals.sum(), totals * np.count_nonzero(totals), out=np.zeros(len(totals)), where=totals > 0)
    known = set(names := classes.tolist())
    # A fold may lack a rare class, so a spare key is a slip only if some class has no key.
    if (spare := [name for name in class_weight if name not in known]) and not known <= class_weight.keys():
        raise InputError(f"class_weight names {spare[0]!r}, which is not among the classes {names[:10]}.")
    factors = [class_weight.get(name, 1) for name in names]
    if not all(isinstance(factor, Real) and 0 <= float(factor) <= _HEAVIEST for factor in factors):
        raise InputError(f"class_weight must give numbers that are at most {_HEAVIEST:g} and not negative.")
    return np.array(factors, np.float64)
