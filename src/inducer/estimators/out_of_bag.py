"""What forests and bagging say about their bags: out-of-bag predictions and scores, and a warning."""

import warnings
from typing import Any

import numpy as np
import sklearn

from inducer._jit import Floats2, Ints
from inducer.algorithms.ensemble.sampling import Bootstrap
from inducer.errors import InputError
from inducer.estimators.base import Training


def warn_if_swamped(bootstrap: Bootstrap) -> None:
    if bootstrap.is_swamped:
        warnings.warn(
            "Whole-number weights count as repeated rows, and these are so large that they put nearly every row in "
            "every bag. If they only say how much a row matters, divide them by their mean.",
            stacklevel=5,
        )


def record_out_of_bag(model: Any, data: Training, sums: Floats2, votes: Ints) -> None:
    """Set `oob_score_` and the predictions from the sum and number of answers by members that left each row out.

    A row without such an answer, or of weight zero, gets NaN and is not scored.
    """
    answered = votes > 0
    if not answered.any():
        raise InputError("No row was left out of any bag, so there is no out-of-bag score. Set oob_score=False.")
    if not answered.all():
        warnings.warn(
            f"{(~answered).sum():,} rows were in every bag and are not scored. Raise n_estimators.", stacklevel=6
        )
    outputs, truth = sums[answered] / votes[answered, None], data.targets[answered]
    everyone = np.full((len(data.kept), sums.shape[1]), np.nan)
    everyone[np.flatnonzero(data.kept)[answered]] = outputs
    if data.n_classes:
        model.oob_decision_function_, truth = everyone, model.classes_[truth.astype(np.intp)]
    else:
        model.oob_prediction_ = everyone[:, 0]
    if callable(model.oob_score):
        model.oob_score_ = float(model.oob_score(truth, model._labels(outputs)))
    else:
        score = sklearn.metrics.accuracy_score if data.n_classes else sklearn.metrics.r2_score
        weights = data.weights if data.repeats is None else data.repeats
        model.oob_score_ = float(score(truth, model._labels(outputs), sample_weight=weights[answered]))
