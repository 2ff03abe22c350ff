"""One candidate on one fold, and its folds put together. A trial needs nothing else, so it can run anywhere."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from sklearn.base import clone

from inducer._clock import working_time
from inducer.catalog import CATALOG
from inducer.estimators.base import Estimator
from inducer.estimators.blend import LogScale
from inducer.estimators.shared_rounds import can_share_rounds, fit_past_the_best, with_shared_rounds
from inducer.selection.candidates import Candidate
from inducer.selection.dataset import Dataset, predict_with
from inducer.selection.splits import Fold

TIME_GROWTH = 1.1  # The power of the rows with which a fit's time grows.


class Trial(NamedTuple):
    outputs: np.ndarray | None  # [test rows, classes or 1]; None until boosting's folds agree on their rounds.
    model: Estimator | None  # Only where the final model may be made of it.
    seconds: float


@dataclass(frozen=True, eq=False)
class Run:
    """A candidate's answers for the test rows of all its folds, end to end."""

    candidate: Candidate
    outputs: np.ndarray
    models: tuple[Estimator, ...]
    seconds: float
    log_scale: LogScale | None


def run_trial(data: Dataset, candidate: Candidate, fold: Fold, keep_model: bool) -> Trial | str:
    """A failure is returned as its reason: one learner's trouble must not cost the user the others' results."""
    start = working_time()
    train, test = on_scale(data.take(fold.train), candidate), on_scale(data.take(fold.test), candidate)
    try:
        if train.target.classes and np.all(train.y == train.y[0]):  # The other class's only row is in the test fold.
            return Trial(np.tile(train.prior(), (len(test), 1)), None, 0.0)
        seen = test.take(np.flatnonzero(np.isin(test.y, train.y))) if train.target.classes else test
        if can_share_rounds(candidate.estimator) and len(seen) >= 5:
            model = fit_past_the_best(clone(candidate.estimator), train.arguments(), seen.arguments())
            return Trial(None, model, working_time() - start)
        model = train.fit(candidate.estimator)
        kept = model if keep_model or CATALOG[candidate.learner].averages_folds else None
        return Trial(_outputs(model, test), kept, working_time() - start)
    except Exception as error:
        return str(error) if isinstance(error, ValueError) else f"{type(error).__name__}: {error}"


def join_trials(data: Dataset, candidate: Candidate, folds: list[Fold], trials: list[Trial]) -> Run:
    settled = iter(with_shared_rounds([trial.model for trial in trials if trial.outputs is None]))
    parts, models = [], []
    for fold, (answers, model, _) in zip(folds, trials, strict=True):
        if answers is None:
            answers = _outputs(model := next(settled), data.take(fold.test))
        parts.append(answers)
        models += [] if model is None else [model]
    outputs, scale = np.concatenate(parts), candidate.log_scale
    if scale is not None:
        tested = data.without_inputs().take(np.concatenate([fold.test for fold in folds]))
        truth, given = (
            np.average(y + scale.offset, weights=tested.weights) for y in (tested.y, scale.undo(outputs)[:, 0])
        )
        scale = scale._replace(factor=float(truth / given))
        outputs = scale.undo(outputs)
    return Run(candidate, outputs, tuple(models), sum(trial.seconds for trial in trials), scale)


def on_scale(data: Dataset, candidate: Candidate) -> Dataset:
    if (scale := candidate.log_scale) is None:
        return data
    least = np.exp(scale.low) - scale.offset  # A refit may meet a lower target, which could have no logarithm.
    return replace(data, y=scale.apply(np.maximum(data.y, least)))


def _outputs(model: Estimator, test: Dataset) -> np.ndarray:
    predicted, probabilities = predict_with(model, test.target, test.inputs)
    outputs = probabilities if test.target.classes else predicted[:, None]
    if not np.isfinite(outputs).all():
        raise ValueError("Its answers are not finite.")
    return outputs
