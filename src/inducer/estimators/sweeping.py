"""Pieces of `Estimator._sweep` that several families share."""

import copy
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate, pairwise
from typing import Any

from inducer._jit import Floats2
from inducer.algorithms.tree.nodes import Trees
from inducer.estimators.base import Encoded, Estimator, Training


def altered(model: Estimator, **changes: Any) -> Any:
    """A shallow copy with other parameters or state, and without what prediction had worked out from the old."""
    twin = copy.copy(model)
    twin.__dict__.update(changes)
    return twin


def fitted_with(model: Estimator, data: Training, **settings: Any) -> Any:
    twin = altered(model, **settings)
    twin._fit(data)
    return twin


def refit_each(model: Estimator, name: str, values: Iterable[Any], data: Training, X: Encoded) -> list[Floats2]:
    """For settings under which the values have nothing in common but the encoded table."""
    return [fitted_with(model, data, **{name: value})._outputs(X) for value in values]


def running_sums(counts: Sequence[int], sum_between: Callable[[int, int], Floats2]) -> list[Floats2]:
    """For each count, the sum over that many first members. Each member is asked once."""
    ends = sorted(set(counts))
    sums = dict(zip(ends, accumulate(sum_between(*span) for span in pairwise([0, *ends])), strict=True))
    return [sums[count] for count in counts]


def first_members(members: Trees | list[Any], count: int) -> Trees | list[Any]:
    return members.part(0, min(count, members.n_trees)) if isinstance(members, Trees) else members[:count]
