"""Samples and estimates by name, with their arguments checked."""

import warnings
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from inducer._jit import Int32s
from inducer.algorithms.bayesnet import sampling
from inducer.algorithms.bayesnet.circuit import Possible
from inducer.algorithms.bayesnet.net import Codes, Net
from inducer.bayesnet.variables import Variables
from inducer.errors import InputError

METHODS = {"weighting": sampling.by_weighting, "rejection": sampling.by_rejection, "gibbs": sampling.by_gibbs}
_MOST_CELLS = 2_000_000_000  # in a sample, and in the draws that are rejected on the way to it
_FEW_DRAWS = 30


@dataclass(frozen=True)
class Estimates:
    """Marginals from samples and their standard errors, each as {variable: {state: number}}."""

    marginals: dict[str, dict[str, float]]
    std_errors: dict[str, dict[str, float]]
    effective_size: float  # the number of independent draws that would be as good


def draw(net: Net, variables: Variables, case: Int32s, n: int, random_state: Any, n_threads: int) -> Codes:
    rng, n = generator(random_state), whole_number("n", n, 0)
    if n * len(net) > _MOST_CELLS:
        raise InputError(f"A sample may have {_MOST_CELLS:,} cells. Draw {_MOST_CELLS // len(net):,} rows at a time.")
    if (case < 0).all() or not n:
        return sampling.accepted_draws(net, case, n, rng, n_threads)
    _refuse_impossible(net, variables, case)
    parts, n_found, n_tried = [], 0, 0
    while n_found < n:
        needed = int(1.1 * (n - n_found) * (n_tried + 1) / (n_found + 1)) + 100
        if n_tried and (needed + n_tried) * len(net) > _MOST_CELLS:
            raise InputError(
                f"Only {n_found:,} of {n_tried:,} draws agree with the evidence, too few to reach {n:,}. Draw fewer "
                "rows, or estimate the marginals with net.estimate (net query --method weighting)."
            )
        size = next(sampling.batches(net, needed))
        parts.append(sampling.accepted_draws(net, case, size, rng, n_threads)[:, : n - n_found])
        n_found, n_tried = n_found + parts[-1].shape[1], n_tried + size
    return np.hstack(parts)


def estimate(
    net: Net, variables: Variables, case: Int32s, method: str, n: int, random_state: Any, n_threads: int
) -> Estimates:
    if method not in METHODS:
        raise InputError(f"There is no method {method!r}. Use one of {', '.join(METHODS)}.")
    _refuse_impossible(net, variables, case)
    tally = METHODS[method](net, case, whole_number("n", n, 1), generator(random_state), n_threads)
    way_out = "Draw more samples" + (", or use the method weighting." if method == "rejection" else ".")
    if tally is None:
        raise InputError(f"No sample agrees with the evidence, which is either very rare or impossible. {way_out}")
    if tally.effective_size < _FEW_DRAWS:
        worth = f"The samples are worth only {tally.effective_size:.1f} independent draws"
        warnings.warn(f"{worth}, so neither the estimates nor their errors can be trusted. {way_out}", stacklevel=3)
    return Estimates(variables.by_state(tally.shares), variables.by_state(tally.errors), tally.effective_size)


def generator(random_state: Any) -> np.random.Generator:
    try:
        is_legacy = isinstance(random_state, np.random.RandomState)
        return np.random.default_rng(random_state.randint(1 << 31) if is_legacy else random_state)
    except (TypeError, ValueError):
        raise InputError(f"random_state (--seed) is a whole number from 0, not {random_state!r}.") from None


def whole_number(name: str, value: Any, least: int) -> int:
    if not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number from {least}, not {value!r}.")
    return int(value)


def _refuse_impossible(net: Net, variables: Variables, case: Int32s) -> None:
    if (case >= 0).any() and not Possible(net, case).any:
        raise variables.impossible(case)
