"""An estimator's own `cv` parameter, as splits of its training rows."""

from collections.abc import Iterator
from numbers import Integral
from typing import Any

import numpy as np

from inducer._jit import Ints
from inducer.algorithms.ensemble.sampling import draw_folds
from inducer.errors import InputError
from inducer.estimators.base import Training


def cv_splits(cv: Any, data: Training, seed: int) -> Iterator[tuple[Ints, Ints]]:
    """The rows to learn from and to score, for a number of shuffled folds, a splitter or a list of splits."""
    if isinstance(cv, Integral):
        folds = draw_folds(data.targets, data.weights, data.n_classes > 0, min(int(cv), len(data.X)), seed)
        splits = ((np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)) for fold in np.unique(folds))
    elif hasattr(cv, "split"):
        splits = cv.split(data.X, data.targets)
    else:
        splits = ((_among_kept(learned, data), _among_kept(held, data)) for learned, held in cv)
    usable = False
    for learned, held in splits:
        if data.weights[learned].any() and data.weights[held].any():
            usable = True
            yield learned, held
    if not usable:
        raise InputError("No split in cv has both rows to learn from and rows to score.")


def _among_kept(rows: Any, data: Training) -> Ints:
    """The user numbers the rows as given, and those of weight zero have since been dropped."""
    try:
        given = np.arange(len(data.kept))[np.asarray(rows) if len(rows) else []]
    except (IndexError, TypeError) as error:
        raise InputError(f"cv must list pairs of row indices ({error}).") from None
    return (np.cumsum(data.kept) - 1)[given[data.kept[given]]]
