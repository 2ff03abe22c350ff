"""Drawing cases from a network, and estimating marginals from them."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from inducer._jit import Floats, Int32s, Ints, inline, kernel, unsigned
from inducer._threads import checkpoint, parallel_map
from inducer.algorithms.bayesnet.counts import Cases
from inducer.algorithms.bayesnet.net import Codes, Families, Net
from inducer.algorithms.chance import draw, draw_fraction

_BLOCK = 2048  # cases that are drawn together
_CELLS_PER_TASK, _CELLS_AT_ONCE = 150_000, 8_000_000
_CHAINS, _BURN_IN, _TRIES_PER_CHAIN = 64, 100, 200


class Tally(NamedTuple):
    """For each slot, an estimate and its standard error."""

    shares: Floats
    errors: Floats
    effective_size: float  # the independent draws that would be as good


@inline
def _find_rows(net: Families, codes: Codes, variable: int, start: int, rows: Int32s) -> None:
    """Set rows[i] to where the parents of case start + i lead in the tables."""
    first = net.table_starts[variable]
    for at in range(len(rows)):
        rows[at] = first
    for member in range(net.member_starts[variable], net.member_starts[variable + 1] - 1):
        parent, stride = net.members[member], net.strides[member]
        for at in range(len(rows)):
            rows[at] += stride * codes[unsigned(parent), unsigned(start + at)]


@kernel
def _draw_cases(
    net: Families, case: Int32s, seed: int, codes: Codes, logs: Floats, start: int, rows: Int32s, luck: Floats
) -> None:
    """Fill len(rows) cases of `codes` from `start`, parents first, and add to `logs` the evidence's log likelihood."""
    for variable in net.order:
        _find_rows(net, codes, variable, start, rows)
        seen, stream = case[variable], draw(seed, variable)
        for at in range(len(rows)):
            codes[unsigned(variable), unsigned(start + at)] = max(seen, 0)
        if seen >= 0:
            for at in range(len(rows)):
                logs[unsigned(start + at)] += net.logs[unsigned(rows[at] + seen)]
            continue
        for at in range(len(rows)):
            luck[at] = draw_fraction(stream, start + at)
        for state in range(net.sizes[variable] - 1):
            for at in range(len(rows)):
                passed = luck[at] >= net.cumulative[unsigned(rows[at] + state)]
                codes[unsigned(variable), unsigned(start + at)] += passed


@inline
def _log_given_parents(net: Families, codes: Codes, variable: int, chain: int) -> float:
    entry = net.table_starts[variable]
    for member in range(net.member_starts[variable], net.member_starts[variable + 1]):
        entry += net.strides[member] * codes[unsigned(net.members[member]), chain]
    return net.logs[unsigned(entry)]


@inline
def _redraw(net: Families, codes: Codes, variable: int, chain: int, luck: float, odds: Floats) -> None:
    """Draw one variable given its Markov blanket."""
    size, highest, total = net.sizes[variable], -math.inf, 0.0
    for state in range(size):
        codes[variable, chain] = state
        odds[state] = _log_given_parents(net, codes, variable, chain)
        for child in range(net.child_starts[variable], net.child_starts[variable + 1]):
            odds[state] += _log_given_parents(net, codes, net.children[child], chain)
        highest = max(highest, odds[state])
    for state in range(size):
        total += math.exp(odds[state] - highest)
        odds[state] = total
    codes[variable, chain] = 0
    for state in range(size - 1):
        codes[variable, chain] += luck >= odds[state] / total


@kernel
def _gibbs_sweep(net: Families, case: Int32s, seed: int, codes: Codes, logs: Floats, odds: Floats) -> None:
    """Redraw every unseen variable of each chain in `codes`, and set `logs` to the evidence's log likelihood."""
    for chain in range(len(logs)):
        logs[chain] = 0
        for variable in net.order:
            if case[variable] < 0:
                _redraw(net, codes, variable, chain, draw_fraction(seed, chain * len(case) + variable), odds)
            else:
                logs[chain] += _log_given_parents(net, codes, variable, chain)


def weighted_draws(
    net: Net, case: Int32s, n_cases: int, rng: np.random.Generator, n_threads: int
) -> tuple[Codes, Floats]:
    """Cases with the evidence held fixed, and the logarithms of their likelihood weights."""
    codes, logs, seed = np.empty((len(net), n_cases), np.int32), np.zeros(n_cases), _seed(rng)
    families, step = net.families, _BLOCK * max(1, _CELLS_PER_TASK // (_BLOCK * len(net)))

    def task(first: int, _: int) -> None:
        rows, luck = np.empty(_BLOCK, np.int32), np.empty(_BLOCK)
        for start in range(first, min(first + step, n_cases), _BLOCK):
            _draw_cases(families, case, seed, codes, logs, start, rows[: n_cases - start], luck)

    parallel_map(task, range(0, n_cases, step), n_threads)
    return codes, logs


def accepted_draws(net: Net, case: Int32s, n_cases: int, rng: np.random.Generator, n_threads: int) -> Codes:
    """Of so many cases drawn freely, those that agree with the evidence."""
    codes, seen = weighted_draws(net, np.full_like(case, -1), n_cases, rng, n_threads)[0], case >= 0
    return codes.compress((codes[seen] == case[seen, None]).all(axis=0), axis=1) if seen.any() else codes


def batches(net: Net, n_cases: int) -> Iterator[int]:
    """Numbers of cases that add up to `n_cases` and take little memory."""
    step = max(1, _CELLS_AT_ONCE // len(net))
    return (min(step, n_cases - start) for start in range(0, n_cases, step))


def by_rejection(net: Net, case: Int32s, n_cases: int, rng: np.random.Generator, n_threads: int) -> Tally | None:
    """None if no draw agrees with the evidence."""
    drawn = (accepted_draws(net, case, size, rng, n_threads) for size in batches(net, n_cases))
    return _weighted_tally(net, ((codes, np.zeros(codes.shape[1])) for codes in drawn))


def by_weighting(net: Net, case: Int32s, n_cases: int, rng: np.random.Generator, n_threads: int) -> Tally | None:
    return _weighted_tally(net, (weighted_draws(net, case, size, rng, n_threads) for size in batches(net, n_cases)))


def by_gibbs(net: Net, case: Int32s, n_cases: int, rng: np.random.Generator, n_threads: int) -> Tally | None:
    """Independent chains, whose spread gives the standard error.

    Zeros in the tables can shut a plain Gibbs chain out of some states for good. So after each sweep a likelihood
    weighted draw is offered in its place, and accepted by the rule of Metropolis and Hastings.
    """
    if (start := _first_states(net, case, max(n_cases, _CHAINS * _TRIES_PER_CHAIN), rng, n_threads)) is None:
        return None
    codes, logs, odds = start, np.empty(_CHAINS), np.empty(max(net.sizes))
    n_sweeps, counts = -(-n_cases // _CHAINS), np.zeros((len(net.owners), _CHAINS))
    for sweep in range(-max(_BURN_IN, n_sweeps // 5), n_sweeps):
        checkpoint()
        _gibbs_sweep(net.families, case, _seed(rng), codes, logs, odds)
        offers, their_logs = weighted_draws(net, case, _CHAINS, rng, 1)
        np.copyto(codes, offers, where=their_logs - logs > -rng.exponential(size=_CHAINS))
        if sweep >= 0:
            counts[net.slots[:-1, None] + codes, np.arange(_CHAINS)] += 1
    shares, errors = counts.mean(axis=1) / n_sweeps, (counts / n_sweeps).std(axis=1, ddof=1) / math.sqrt(_CHAINS)
    worth = (shares * (1 - shares))[errors > 0] / errors[errors > 0] ** 2
    return Tally(shares, errors, float(worth.min(initial=n_sweeps * _CHAINS)))


def _first_states(net: Net, case: Int32s, n_cases: int, rng: np.random.Generator, n_threads: int) -> Codes | None:
    """For each chain, one of its own share of weighted draws, chosen by weight."""
    codes, best = np.zeros((len(net), _CHAINS), np.int32), np.full(_CHAINS, -math.inf)
    for size in batches(net, n_cases):
        offers, logs = weighted_draws(net, case, _CHAINS * -(-size // _CHAINS), rng, n_threads)
        keys = logs + rng.gumbel(size=len(logs))
        winners = keys.reshape(-1, _CHAINS).argmax(axis=0) * _CHAINS + np.arange(_CHAINS)
        np.copyto(codes, offers[:, winners], where=keys[winners] > best)
        best = np.maximum(best, keys[winners])
    started: Ints = np.flatnonzero(best > -math.inf)
    return codes.take(np.resize(started, _CHAINS), axis=1) if len(started) else None


def _weighted_tally(net: Net, drawn: Iterator[tuple[Codes, Floats]]) -> Tally | None:
    """The variance of a share p is the sum of w^2 (x - p)^2 over the square of the sum of w."""
    sums, highest, everyone = np.zeros((2, len(net.owners))), -math.inf, np.arange(len(net))
    for codes, logs in drawn:
        if (peak := max(highest, logs.max(initial=-math.inf))) > -math.inf and len(logs):
            for power in (1, 2):
                counts = Cases(codes, net.sizes, np.exp(power * (logs - peak))).beside_each((), everyone)[0]
                sums[power - 1] = sums[power - 1] * math.exp(power * (highest - peak)) + counts
            highest = peak
    if highest == -math.inf:
        return None
    total, squares = np.add.reduceat(sums, net.slots[:-1], axis=1)[:, net.owners]
    shares = sums[0] / total
    variances = (sums[1] * (1 - shares) ** 2 + (squares - sums[1]) * shares**2) / total**2
    return Tally(shares, np.sqrt(variances), float(total[0] ** 2 / squares[0]))


def _seed(rng: np.random.Generator) -> int:
    return int(rng.integers(1 << 62))
