"""An estimator's own `cv` parameter, as splits of its training rows."""

from collections.abc import Iterator
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from inducer._jit import Ints
from inducer.algorithms.ensemble.sampling import draw_folds
from inducer.errors import InputError
from inducer.estimators.base import Training


def cv_splits(cv: Any, data: Training, seed: int) -> Iterator[tuple[Ints, Ints]]:
    """The rows to learn from and to score, for a number of shuffled folds, a splitter or a list of splits."""
    if isinstance(cv, Integral):
        folds = draw_folds(data.targets, data.weights, data.n_classes > 0, min(int(cv), len(data.targets)), seed)
        splits = ((np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)) for fold in np.unique(folds))
    elif hasattr(cv, "split"):
        splits = cv.split(data.X, data.targets)
    else:
        splits = (_among_kept(split, data.kept) for split in cv)
    usable = False
    for learned, held in splits:
        if data.weights[learned].any() and data.weights[held].any():
            usable = True
            yield learned, held
    if not usable:
        raise InputError("No split in cv has both rows to learn from and rows to score.")


def _among_kept(split: Any, kept: NDArray[np.bool_]) -> tuple[Ints, Ints]:
    """The user numbers the rows as given, and those of weight zero have since been dropped."""
    try:
        learned, held = (np.arange(len(kept))[np.asarray(rows) if len(rows) else []] for rows in split)
    except (IndexError, TypeError, ValueError) as error:
        raise InputError(f"cv must list pairs of row indices ({error}).") from None
    places = np.cumsum(kept) - 1
    return places[learned[kept[learned]]], places[held[kept[held]]]
