"""ln P(class) + the sum of ln P(cell | class), and the probabilities that follow."""

from typing import Any, NamedTuple

import numpy as np

from inducer._jit import (
    ConstFloats,
    ConstFloats2,
    ConstInt32s,
    Floats,
    Floats2,
    Matrix,
    bundle,
    inline,
    kernel,
    unsigned,
)
from inducer._simd import higher, load, splat, store, where
from inducer._threads import parallel_map, thread_count
from inducer.algorithms.exponential import exp
from inducer.algorithms.naive_bayes.tally import COUNT, GAUSSIAN

_BLOCK = 64  # rows that share a pass over the model, along which the vectors run
_FARTHEST = 1e200  # of a squared distance, so that sums stay finite
_WORK_PER_TASK = 1 << 20
_NO_ENTRIES = np.empty(0), np.empty(0, np.int32), np.empty(0, np.int32)


@bundle
class Terms(NamedTuple):
    """A Gaussian's log density is height - ((x - mean) * sharpness) ** 2."""

    roles: ConstInt32s
    places: ConstInt32s  # each feature's first slot, or its index among the Gaussians
    log_priors: ConstFloats
    mean: ConstFloats2  # [classes, Gaussian features], as are the next two
    sharpness: ConstFloats2
    height: ConstFloats2
    log_chances: ConstFloats2  # [slots, classes]


def class_scores(terms: Terms, dense: Matrix, sparse: Any, normalise: bool, n_jobs: int | None) -> Floats2:
    """[rows, classes]: probabilities, or without `normalise` the joint log probabilities."""
    n_rows, n_classes = len(dense), len(terms.log_priors)
    values, columns, starts = _NO_ENTRIES if sparse is None else (sparse.data, sparse.indices, sparse.indptr)
    out, work = np.empty((n_rows, n_classes)), (dense.size + len(values) + n_rows) * n_classes
    if work <= _WORK_PER_TASK:
        _score(terms, dense, values, columns, starts, normalise, np.zeros((n_classes + 1, _BLOCK)), out)
        return out
    step = 1 + n_rows * _WORK_PER_TASK // (2 * work)

    def score_part(first: int, _: int) -> None:
        rows, scratch = slice(first, first + step), np.zeros((n_classes + 1, _BLOCK))
        _score(terms, dense[rows], values, columns, starts[first:], normalise, scratch, out[rows])

    parallel_map(score_part, range(0, n_rows, step), thread_count(n_jobs))
    return out


def feature_terms(terms: Terms, features: np.ndarray, cells: Floats) -> Floats2:
    """[features, classes]: what each of these cells of one row adds to each class's score."""
    no_priors = terms._replace(log_priors=np.zeros(len(terms.log_priors)))
    alone = (no_priors._replace(roles=terms.roles[[at]], places=terms.places[[at]]) for at in features)
    scores = [class_scores(one, np.array([[cell]]), None, False, 1) for one, cell in zip(alone, cells, strict=True)]
    return np.reshape(scores, (len(features), len(terms.log_priors)))


@kernel
def _score(
    terms: Terms,
    X: Matrix,
    values: ConstFloats,
    columns: ConstInt32s,
    starts: ConstInt32s,
    normalise: bool,
    scratch: Floats2,
    out: Floats2,
) -> None:
    """The CSR entries, if any, are counts of the features after those of X. scratch[classes + 1, _BLOCK]."""
    n_classes = out.shape[1]
    scores, cells = scratch[:n_classes], scratch[n_classes]
    for first in range(0, len(out), _BLOCK):
        count = min(_BLOCK, len(out) - first)
        for row in range(count):
            line = out[first + row]
            for label in range(n_classes):
                line[label] = terms.log_priors[label]
            if len(starts):
                slot = terms.places[X.shape[1]]
                for entry in range(starts[first + row], starts[first + row + 1]):
                    chances, value = terms.log_chances[unsigned(slot + columns[entry])], values[entry]
                    for label in range(n_classes):
                        line[label] += value * chances[label]
            for label in range(n_classes):
                scores[label, row] = line[label]
        for feature in range(X.shape[1]):
            source = X[first : first + count, feature]
            for row in range(count):
                cells[row] = source[row]
            _add_feature(terms, feature, cells, count, scores)
        if normalise:
            _softmax(scores, count)
        for row in range(count):
            for label in range(n_classes):
                out[unsigned(first + row), label] = scores[label, row]


@inline
def _add_feature(terms: Terms, feature: int, cells: Floats, count: int, scores: Floats2) -> None:
    """A gap or an unseen level adds nothing."""
    role, place = terms.roles[feature], unsigned(terms.places[feature])
    for label in range(len(scores)):
        line = scores[label]
        if role in (GAUSSIAN, COUNT):
            for row in range(0, count, 4):
                x = load(cells, row, 4)
                if role == COUNT:
                    term = x * terms.log_chances[place, label]
                else:
                    distance = (x - terms.mean[label, place]) * terms.sharpness[label, place]
                    term = splat(terms.height[label, place], 4) - distance * distance
                term = higher(term, splat(-_FARTHEST, 4))
                store(line, row, load(line, row, 4) + where(x == x, term, splat(0.0, 4)))
        else:
            for row in range(count):
                if cells[row] < role:
                    line[row] += terms.log_chances[place + unsigned(cells[row]), label]


@inline
def _softmax(scores: Floats2, count: int) -> None:
    for row in range(0, count, 8):
        best, total = load(scores[0], row, 8), splat(0.0, 8)
        for label in range(1, len(scores)):
            best = higher(best, load(scores[label], row, 8))
        for label in range(len(scores)):
            behind = load(scores[label], row, 8) - best
            odds = where(behind > -700.0, exp(behind), splat(0.0, 8))
            store(scores[label], row, odds)
            total = total + odds
        for label in range(len(scores)):
            store(scores[label], row, load(scores[label], row, 8) / total)
