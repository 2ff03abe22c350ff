"""Learning the tables of a given graph."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy.special import xlogy

from inducer._jit import Floats
from inducer.algorithms.bayesnet.circuit import Circuit
from inducer.algorithms.bayesnet.counts import Cases, as_shares
from inducer.algorithms.bayesnet.exact import Exact
from inducer.algorithms.bayesnet.net import Codes, Net, Parents
from inducer.algorithms.bayesnet.run import Run, over_cases

Tables = list[np.ndarray]


def family_counts(cases: Cases, parents: Parents) -> Tables:
    return [cases.table((*own, variable)) for variable, own in enumerate(parents)]


def from_counts(parents: Parents, counts: Tables, priors: Tables) -> Net:
    return Net(parents, [as_shares(table + prior) for table, prior in zip(counts, priors, strict=True)])


def em_steps(start: Net, cases: Cases, priors: Tables, limit: float, n_threads: int) -> Iterator[tuple[float, Net]]:
    """Expectation maximisation from tables without zeros: the objective at each network, and the next network.

    The objective, which never falls, is the log likelihood plus the sum of prior counts times log probabilities.
    """
    whole = (cases.codes >= 0).all(axis=0)
    complete = family_counts(Cases(cases.codes, start.sizes, cases.weights * whole), start.parents)
    fixed = [table + prior for table, prior in zip(complete, priors, strict=True)]
    codes, weights = _distinct(cases.codes[:, ~whole], cases.weights[~whole])
    net, circuit = start, Exact(start, limit).for_any_tables()
    while True:
        task = partial(_expect, circuit, codes, weights)
        logs, counts = zip(*over_cases(net, circuit, len(weights), task, limit, n_threads), strict=True)
        known = sum(float(xlogy(table, shares).sum()) for table, shares in zip(fixed, net.tables, strict=True))
        parts = np.split(sum(counts), net.families.table_starts[1:-1])
        net = from_counts(net.parents, [part.reshape(t.shape) for part, t in zip(parts, fixed, strict=True)], fixed)
        yield sum(logs) + known, net


def _expect(circuit: Circuit, codes: Codes, weights: Floats, run: Run, groups: list[slice]) -> tuple[float, Floats]:
    """The cases' log likelihood, and their expected count in each entry of the tables."""
    log, counts = 0.0, np.zeros(len(circuit.entries))
    for cases in groups:
        logs, shares = run.posterior(codes[:, cases], circuit.entry_cells)
        log += float(logs @ weights[cases])
        counts += np.einsum("ec,c->e", shares, weights[cases])
    return log, counts


def _distinct(codes: Codes, weights: Floats) -> tuple[Codes, Floats]:
    rows = np.ascontiguousarray(codes.T)
    _, first, which = np.unique(rows.view(f"V{rows.strides[0]}").ravel(), return_index=True, return_inverse=True)
    return codes.take(first, axis=1), np.bincount(which, weights).astype(np.float64)


def completed(net: Net, codes: Codes, rng: np.random.Generator, limit: float, n_threads: int) -> Codes:
    """The cases with each gap filled by a draw from its posterior."""
    filled = codes.copy()
    for rows, _, shares in Exact(net, limit).in_batches(codes, np.flatnonzero((codes < 0).any(axis=0)), n_threads):
        for variable, own in enumerate(np.split(shares, net.slots[1:-1])):
            drawn = (rng.random(len(rows)) >= own.cumsum(axis=0)[:-1]).sum(axis=0)
            filled[variable, rows] = np.where(codes[variable, rows] < 0, drawn, codes[variable, rows])
    return filled
