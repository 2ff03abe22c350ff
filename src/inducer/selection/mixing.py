"""From out-of-fold answers to an ensemble's weights, its calibration and its rule for choosing a class."""

from collections.abc import Iterable, Sequence

import numpy as np
import scipy

from inducer.estimators.blend import Finish
from inducer.selection.dataset import Dataset

_STEPS = 25
_LEAST_WEIGHT = 0.05  # A lighter member adds its time and size, but nothing that can be measured.
_LEAST_CHANCE = 1e-6
_PULL_TO_ONE = 20.0  # Rows' worth of belief that the mean is calibrated as it is.
_CLEAR_SHARE, _CLEAR_ERRORS = 0.02, 1.5  # A clear gain is this share of the loss, and so many standard errors.


def row_losses(outputs: np.ndarray, tested: Dataset) -> np.ndarray:
    """Each row's weighted part in the log loss or the squared error."""
    return _losses(_answers(outputs, tested), tested) * _shares(tested) * len(tested)


def mix_weights(outputs: Sequence[np.ndarray], tested: Dataset, least: float = _LEAST_WEIGHT) -> np.ndarray:
    """The greedy weights, found again without the lightest member until none is slight. Few end with any weight."""
    answers = np.array([_answers(one, tested) for one in outputs])
    weights = _greedy_weights(answers, tested)
    while weights[members := np.flatnonzero(weights)].min() < least:
        others = np.delete(members, weights[members].argmin())
        weights = np.zeros(len(answers))
        weights[others] = _greedy_weights(answers[others], tested)
    return weights


def _greedy_weights(answers: np.ndarray, tested: Dataset) -> np.ndarray:
    """Add the candidate that helps most, again and again (Caruana et al., 2004)."""
    counts, total, shares = np.zeros(len(answers)), np.zeros(len(tested)), _shares(tested)
    best = np.inf, np.eye(len(answers))[0]
    for step in range(1, _STEPS + 1):
        losses = np.einsum("cr,r->c", _losses((answers + total) / step, tested), shares)
        counts[losses.argmin()] += 1
        total += answers[losses.argmin()]
        if losses.min() < best[0] * (1 - 1e-9):
            best = losses.min(), counts / step
    return best[1]


def mixes_clearly_better(outputs: Sequence[np.ndarray], fewer: Sequence[np.ndarray], tested: Dataset) -> bool:
    """Whether the best mixture of `outputs` beats that of `fewer` by enough to matter, and by more than luck."""
    losses, worse = (row_losses(mixed(some, mix_weights(some, tested)), tested) for some in (outputs, fewer))
    gains = worse - losses
    return bool(gains.mean() > max(_CLEAR_SHARE * worse.mean(), _CLEAR_ERRORS * gains.std() / np.sqrt(len(gains))))


def mixed(outputs: Iterable[np.ndarray], weights: Iterable[float]) -> np.ndarray:
    return np.asarray(sum(weight * one for one, weight in zip(outputs, weights, strict=True) if weight))


def best_sharpness(outputs: np.ndarray, tested: Dataset, prior: np.ndarray) -> float:
    """A mean of models is often too timid, and one fitted to noise too bold."""
    classifies, shares = bool(tested.target.classes), _shares(tested)

    def loss(sharpness: float) -> float:
        return float(
            _losses(_answers(Finish(prior, sharpness).calibrated(outputs, classifies), tested), tested) @ shares
        )

    found = scipy.optimize.minimize_scalar(
        loss, bounds=(0, 3 if classifies else 1.2), method="bounded", options={"xatol": 2e-3}
    )
    return round(float((len(tested) * found.x + _PULL_TO_ONE) / (len(tested) + _PULL_TO_ONE)), 3)


def costs_for_f1(probabilities: np.ndarray, tested: Dataset) -> np.ndarray | None:
    """The costs that flag the positive one of two classes from the probability at which F1 is highest."""
    positive = tested.target.positive
    chances, codes = np.unique(-probabilities[:, positive], return_inverse=True)
    flagged, caught = (np.cumsum(np.bincount(codes, _shares(tested) * rows)) for rows in (1, tested.y == positive))
    if len(chances) < 2 or not caught[-1]:
        return None
    last = (caught / (flagged + caught[-1]))[:-1].argmax()
    threshold = -(chances[last] + chances[last + 1]) / 2
    costs = np.array([[0, threshold], [1 - threshold, 0]])
    return costs if positive else costs.T


def _answers(outputs: np.ndarray, tested: Dataset) -> np.ndarray:
    """The chance given to the true class, or the error. Either is linear in the outputs."""
    return outputs[np.arange(len(outputs)), tested.y] if tested.target.classes else outputs[:, 0] - tested.y


def _losses(answers: np.ndarray, tested: Dataset) -> np.ndarray:
    return -np.log(np.clip(answers, _LEAST_CHANCE, 1)) if tested.target.classes else answers * answers


def _shares(tested: Dataset) -> np.ndarray:
    return np.full(len(tested), 1 / len(tested)) if tested.weights is None else tested.weights / tested.weights.sum()
