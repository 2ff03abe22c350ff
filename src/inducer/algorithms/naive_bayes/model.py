"""From tallies to log probabilities."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from inducer._jit import Floats, Floats2, Int32s
from inducer._records import record
from inducer.algorithms.naive_bayes.score import Terms
from inducer.algorithms.naive_bayes.tally import COUNT, GAUSSIAN, Tallies, slot_starts

_LEAST = 1e-300  # stands in for a probability of zero, so that a row which rules out every class has an answer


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
        places = np.where(self.roles == GAUSSIAN, np.cumsum(self.roles == GAUSSIAN) - 1, slot_starts(self.roles)[:-1])
        return Terms(self.roles, places.astype(np.int32), log_priors, mean, sharpness, height, self._log_chances())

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

    def _log_chances(self) -> Floats2:
        """(count + pseudocount) / their sum over the group. With neither, the group is uniform."""
        chances, first = np.empty_like(self.tallies.counts), 0
        for size, pseudocount in zip(self.groups.tolist(), self.pseudocounts.tolist(), strict=True):
            counts, part = self.tallies.counts[first : first + size], chances[first : first + size]
            np.add(counts, max(pseudocount, _LEAST), out=part)
            np.log(part, out=part)
            part -= np.log(np.einsum("sc->c", counts) + size * max(pseudocount, _LEAST))
            first += size
        return chances

    def is_sound(self, n_classes: int) -> bool:
        whole = [self.roles, self.groups]
        if not all(isinstance(array, np.ndarray) and array.dtype == np.int32 and array.ndim == 1 for array in whole):
            return False
        n_slots, numbers = np.abs(self.roles).sum(), (n_classes, np.count_nonzero(self.roles == GAUSSIAN))
        arrays = [*self.tallies, self.priors, self.pseudocounts]
        shapes = [(n_classes,), numbers, numbers, numbers, (n_slots, n_classes), (n_classes,), self.groups.shape]
        for array, shape in zip(arrays, shapes, strict=True):
            if not (array.dtype == np.float64 and array.shape == shape and array.flags.c_contiguous):
                return False
            if not (np.isfinite(array).all() and (array is self.tallies.mean or (array >= 0).all())):
                return False
        sizes_agree = (self.roles >= COUNT).all() and (self.groups > 0).all() and self.groups.sum() == n_slots
        return bool(isinstance(self.tallies, Tallies) and sizes_agree and self.priors.any() and self.variance_floor > 0)

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}  # without what is derived
