"""From tallies to log probabilities."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from inducer._jit import ConstFloats, ConstFloats2, ConstInt32s, Floats, Floats2, Int32s, kernel, unsigned
from inducer._records import record
from inducer.algorithms.naive_bayes.score import Terms
from inducer.algorithms.naive_bayes.tally import COUNT, GAUSSIAN, Tallies, slot_starts
from inducer.algorithms.soundness import are_counts, are_finite, is_array

_LEAST = 1e-300  # stands in for a probability of zero, so that a row which rules out every class has an answer
_SMALL_COUNTS = 256  # nearly all are whole and below this, so their logarithms are looked up


@record
@dataclass(frozen=True, eq=False)
class NaiveBayes:
    roles: Int32s  # of each feature: its number of levels, GAUSSIAN or COUNT
    groups: Int32s  # how many slots each distribution has: a category's levels, or the words of one text
    tallies: Tallies
    priors: Floats
    pseudocounts: Floats  # added to each slot of a group
    variance_floor: float  # as a share of each feature's own variance

    @cached_property
    def terms(self) -> Terms:
        mean, variance = self.gaussians
        varies = variance > 0
        sharpness = np.divide(np.sqrt(0.5), np.sqrt(variance), out=np.zeros_like(variance), where=varies)
        height = np.log(sharpness / np.sqrt(np.pi), out=np.zeros_like(variance), where=varies)
        with np.errstate(divide="ignore"):
            log_priors = np.log(self.priors)
        places = slot_starts(self.roles)[:-1]
        places[self.roles == GAUSSIAN] = np.arange(mean.shape[1])
        log_chances, scratch = np.empty_like(self.tallies.counts), np.empty(_SMALL_COUNTS + len(log_priors))
        _log_chances(self.tallies.counts, self.groups, self.pseudocounts, scratch, log_chances)
        return Terms(self.roles, places, log_priors, mean, sharpness, height, log_chances)

    @cached_property
    def gaussians(self) -> tuple[Floats2, Floats2]:
        """[classes, Gaussian features]: means and variances. A class that never had a value takes those of all rows."""
        _, weight, mean, squares, _ = self.tallies
        seen, total = weight > 0, np.maximum(weight.sum(axis=0), _LEAST)
        origin = mean[weight.argmax(axis=0), np.arange(mean.shape[1])]  # so that a constant has no variance at all
        overall = origin + (weight * (mean - origin)).sum(axis=0) / total
        spread = (squares + weight * (mean - overall) * (mean - overall)).sum(axis=0) / total
        variance = np.where(seen, squares / np.maximum(weight, _LEAST), spread)
        return np.where(seen, mean, overall), np.maximum(variance, self.variance_floor * spread)

    def is_sound(self, n_classes: int) -> bool:
        tallies, roles, groups = self.tallies, self.roles, self.groups
        if not (
            isinstance(tallies, Tallies) and is_array(roles, np.int32, (None,)) and are_counts(groups, None, np.int32)
        ):
            return False
        n_slots, numbers = np.abs(roles).sum(), (n_classes, int(np.count_nonzero(roles == GAUSSIAN)))
        amounts = [
            tallies.class_weight,
            self.priors,
            tallies.weight,
            tallies.squares,
            tallies.counts,
            self.pseudocounts,
        ]
        shapes = [(n_classes,), (n_classes,), numbers, numbers, (n_slots, n_classes), groups.shape]
        if not (all(map(are_finite, amounts, shapes)) and are_finite(tallies.mean, numbers)):
            return False
        signs = all((array >= 0).all() for array in amounts) and self.priors.any() and self.variance_floor > 0
        return bool(signs and (roles >= COUNT).all() and groups.all() and groups.sum() == n_slots)

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}  # without what is derived


@kernel
def _log_chances(
    counts: ConstFloats2, groups: ConstInt32s, pseudocounts: ConstFloats, scratch: Floats, out: Floats2
) -> None:
    """out[slots, classes] = ln((count + pseudocount) / their sum over the group). With neither, it is uniform."""
    logs, totals, end = scratch[:_SMALL_COUNTS], scratch[_SMALL_COUNTS:], 0
    for group in range(len(groups)):
        first, end, added = end, end + groups[group], max(pseudocounts[group], _LEAST)
        n_logs = min(_SMALL_COUNTS, groups[group] // 4)
        for count in range(n_logs):
            logs[count] = math.log(count + added)
        for label in range(len(totals)):
            totals[label] = 0.0
        for slot in range(first, end):
            for label in range(len(totals)):
                totals[label] += counts[unsigned(slot), label]
        for label in range(len(totals)):
            totals[label] = math.log(totals[label] + groups[group] * added)
        for slot in range(first, end):
            for label in range(len(totals)):
                tallied = counts[unsigned(slot), label]
                is_small = tallied < n_logs and tallied == int(tallied)
                own = logs[unsigned(int(tallied))] if is_small else math.log(tallied + added)
                out[unsigned(slot), label] = own - totals[label]
