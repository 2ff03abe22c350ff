"""Learning which variables depend on which."""

import math
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln, xlogy

from inducer._jit import Floats, Floats2, Ints
from inducer._threads import parallel_map
from inducer.algorithms.bayesnet.counts import Cases
from inducer.algorithms.bayesnet.net import topological_order

_MOST_ENTRIES = 20_000  # in a table that the search makes
_TABU_STEPS = 30  # without a better network, after which the search ends
_NOISE = 1e-9
_WORTH_THREADS = 200_000  # cells of data


class Method(NamedTuple):
    name: str  # hill_climb, chow_liu, tan or naive
    sample_size: float | None  # for BDeu; None is BIC
    max_parents: int  # besides the target


def find_parents(
    method: Method, cases: Cases, target: int | None, n_threads: int, among: Sequence[int] | None = None
) -> list[tuple[int, ...]]:
    """A `target` is the root of a Chow-Liu tree, and otherwise everyone's first parent. Arcs join those `among`."""
    others = [variable for variable in range(len(cases.sizes)) if variable != target] if among is None else among
    given = () if target is None else (target,)
    if method.name == "chow_liu":
        return tree(cases, [*given, *others], (), n_threads)
    if target is not None and len(others):  # The columns' order must not choose the root.
        others = [others[at] for at in np.argsort(-information(cases, target, others).round(12), kind="stable")]
    if method.name == "hill_climb":
        return hill_climb(Score(cases, method.sample_size), others, given, method.max_parents, n_threads)
    return tree(cases, others if method.name == "tan" else [], given, n_threads)


def information(cases: Cases, variable: int, others: Sequence[int], given: Sequence[int] = ()) -> Floats:
    """I(variable; other | given) in nats for each of the others."""
    counts, starts = cases.beside_each((*given, variable), others)
    counts = counts.reshape(-1, *counts.shape[-2:])
    margins = np.add.reduceat(counts, starts, axis=2)
    joint = _x_log_x(counts).sum(axis=(0, 1)) - _x_log_x(counts.sum(axis=1)).sum(axis=0)
    alone = _x_log_x(margins).sum(axis=(0, 1)) - _x_log_x(margins.sum(axis=1)).sum(axis=0)
    return (np.add.reduceat(joint, starts) - alone) / cases.weights.sum()


def tree(cases: Cases, variables: Sequence[int], given: Sequence[int], n_threads: int) -> list[tuple[int, ...]]:
    """Chow and Liu's tree over `variables`, rooted at the first. Every other variable has just `given` as parents."""
    strengths = np.zeros((len(variables), len(variables)))

    def measure(at: int, _: int) -> None:
        strengths[at, at + 1 :] = information(cases, variables[at], variables[at + 1 :], given)

    parallel_map(measure, range(len(variables) - 1), n_threads if cases.codes.size > _WORTH_THREADS else 1)
    parents = [() if variable in given else tuple(given) for variable in range(len(cases.sizes))]
    for child, parent in _heaviest_tree((strengths + strengths.T).round(12)):
        parents[variables[child]] += (variables[parent],)
    return parents


def _heaviest_tree(strengths: Floats2) -> list[tuple[int, int]]:
    """Prim's algorithm from node 0, as (child, parent)."""
    arcs, nearest, outside = [], np.zeros(len(strengths), np.int64), np.arange(1, len(strengths))
    while len(outside):
        child = outside[strengths[outside, nearest[outside]].argmax()]
        arcs.append((int(child), int(nearest[child])))
        outside = outside[outside != child]
        nearest[outside[strengths[outside, child] > strengths[outside, nearest[outside]]]] = child
    return arcs


class Score:
    """BIC, or BDeu with an equivalent sample size: a sum over families, on complete cases. Higher is better."""

    def __init__(self, cases: Cases, sample_size: float | None = None) -> None:
        self.cases, self._sample_size = cases, sample_size

    def of(self, child: int, parents: Sequence[int]) -> float:
        counts = self.cases.table((*parents, child))
        return float(self._of_counts(counts.reshape(-1, counts.shape[-1], 1), np.zeros(1, np.int64), np.ones(1))[0])

    def with_each(self, child: int, parents: Sequence[int], others: Ints) -> Floats:
        """The family's score with each of the others as one more parent."""
        counts, starts = self.cases.beside_each((*parents, child), others)
        return self._of_counts(counts.reshape(-1, *counts.shape[-2:]), starts, self.cases.sizes[others])

    def _of_counts(self, counts: np.ndarray, starts: Ints, sizes: np.ndarray) -> Floats:
        n_rows, n_states, totals = len(counts) * sizes, counts.shape[1], counts.sum(axis=1)
        if self._sample_size is None:
            fit = _x_log_x(counts).sum(axis=(0, 1)) - _x_log_x(totals).sum(axis=0)
            price = math.log(max(self.cases.weights.sum(), 1)) / 2  # of a parameter
            return np.add.reduceat(fit, starts) - price * n_rows * (n_states - 1)
        row = np.repeat(self._sample_size / n_rows, sizes.astype(np.int64))
        cells = (gammaln(counts + row / n_states) - gammaln(row / n_states)).sum(axis=(0, 1))
        return np.add.reduceat(cells + (gammaln(row) - gammaln(totals + row)).sum(axis=0), starts)


def hill_climb(
    score: Score, variables: Sequence[int], given: Sequence[int], max_parents: int, n_threads: int
) -> list[tuple[int, ...]]:
    """Add, remove or reverse the best arc among `variables`, until many steps have found no better network.

    It may go downhill, but not undo a recent step (tabu search). `given` are parents of all the others throughout.
    """
    search = _Search(score, np.array(variables, np.int64), tuple(given), max_parents)
    parallel_map(lambda child, _: search.assess(child), range(len(variables)), n_threads)
    best, lead, since = search.arcs.copy(), 0.0, 0
    while since < _TABU_STEPS and (gain := search.step()) > -math.inf:
        lead, since = lead + gain, since + 1
        if lead > search.noise:
            best, lead, since = search.arcs.copy(), 0.0, 0
    parents = [() if variable in given else tuple(given) for variable in range(len(score.cases.sizes))]
    for child, variable in enumerate(variables):
        parents[variable] += tuple(variables[parent] for parent in np.flatnonzero(best[:, child]).tolist())
    return parents


class _Search:
    def __init__(self, score: Score, variables: Ints, given: tuple[int, ...], max_parents: int) -> None:
        self._score, self._variables, self._given, self._max_parents = score, variables, given, max_parents
        self.arcs = np.zeros((len(variables), len(variables)), bool)  # [parent, child]
        self.noise = _NOISE * float(score.cases.weights.sum())
        self._gains = np.zeros(self.arcs.shape)  # from adding the arc, or from removing it if it is there
        self._known: dict[tuple[int, bytes], Floats] = {}
        self._recent: deque[tuple[int, int]] = deque(maxlen=min(_TABU_STEPS, len(variables)) // 2)

    def assess(self, child: int) -> None:
        key = child, self.arcs[:, child].tobytes()
        if key not in self._known:
            self._known[key] = self._family_gains(child)
        self._gains[:, child] = self._known[key]

    def step(self) -> float:
        """Make the best move that keeps the graph acyclic, and return its gain."""
        moves = self._moves()
        if not moves.size or (gain := moves.max()) == -math.inf:
            return -math.inf
        reverse, parent, child = map(int, np.argwhere(moves >= gain - self.noise)[0])  # Rounding must not choose.
        self._recent.append((parent, child))
        self._toggle(parent, child)
        if reverse:
            self._toggle(child, parent)
        return float(moves[reverse, parent, child])

    def _toggle(self, parent: int, child: int) -> None:
        self.arcs[parent, child] ^= True
        self.assess(child)

    def _moves(self) -> np.ndarray:
        """gains[toggle or reverse, parent, child]"""
        parents = [tuple(np.flatnonzero(column).tolist()) for column in self.arcs.T]
        far = np.zeros_like(self.arcs)  # [child, ancestor], by a path of two arcs or more
        for child in topological_order(parents):
            for parent in parents[child]:
                far[child] |= far[parent] | self.arcs[:, parent]
        legal = np.stack([~(far | self.arcs.T), self.arcs & ~far.T])
        moves = np.where(legal, [self._gains, self._gains + self._gains.T], -math.inf)
        for one, other in self._recent:
            moves[:, one, other] = moves[:, other, one] = -math.inf
        return moves

    def _family_gains(self, child: int) -> Floats:
        present, variable, sizes = self.arcs[:, child], int(self._variables[child]), self._score.cases.sizes
        parents = (*self._given, *self._variables[present].tolist())
        scores = np.full(len(present), -math.inf)
        fits = sizes[self._variables] * sizes[[*parents, variable]].prod() <= _MOST_ENTRIES
        free = fits & ~present & (self._variables != variable)
        if present.sum() < self._max_parents and free.any():
            scores[free] = self._score.with_each(variable, parents, self._variables[free])
        for at in np.flatnonzero(present):
            scores[at] = self._score.of(variable, [parent for parent in parents if parent != self._variables[at]])
        return scores - self._score.of(variable, parents)


def _x_log_x(counts: np.ndarray) -> np.ndarray:
    return xlogy(counts, counts)
