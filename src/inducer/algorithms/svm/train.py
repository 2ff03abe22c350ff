"""Training: a machine for each pair of classes, for several values of C and several subsets of the rows at once."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from inducer._jit import Floats, Floats2, Ints
from inducer._threads import parallel_map
from inducer.algorithms.blas import one_blas_thread
from inducer.algorithms.casts import sums_by
from inducer.algorithms.distinct import distinct_rows
from inducer.algorithms.svm.calibration import fit_slopes
from inducer.algorithms.svm.dual import DualSolver
from inducer.algorithms.svm.expansion import pairs_of
from inducer.algorithms.svm.gram import KernelRows, gram_of
from inducer.algorithms.svm.kernels import Points, SVMKernel
from inducer.algorithms.svm.linear import solve_linear
from inducer.algorithms.svm.problem import Limits, Problem, Solution

# A hard margin's alphas are held to this over the rows' squared spread in feature space. One that gets there means a
# margin too thin for the solver's arithmetic to tell from none.
_HARDEST, _HARDEST_LINEAR = 1e8, 1e12
_CERTAIN = 30.0  # the slope against a class that has no rows


class Task(NamedTuple):
    kernel: Any  # an SVMKernel with a formula, or any function of two sets of points
    points: Points
    targets: Floats  # numbers, or class indices
    n_classes: int  # 0 for regression
    epsilon: float
    limits: Limits


class Weighting(NamedTuple):
    """Zero leaves a row out."""

    weights: Floats  # what multiplies C
    copies: Floats  # how many rows each stands for


class Trained(NamedTuple):
    """Decision values are positive for the first class of a pair."""

    support: Ints  # rows, class by class
    counts: Ints  # [classes], or [1] for regression
    coefficients: Floats2  # [classes - 1, support]: beta against each other class, as in LIBSVM
    intercepts: Floats  # [pairs], as are the rest
    slopes: Floats2
    squared_norms: Floats  # of w
    n_steps: Ints
    converged: np.ndarray
    separated: np.ndarray  # false where a hard margin was asked for and not found
    weights: Floats2 | None  # w, for the linear kernel


@dataclass
class _Pair:
    support: Ints  # among the distinct rows
    beta: Floats
    intercept: float
    slopes: tuple[float, float] = (_CERTAIN, _CERTAIN)
    squared_norm: float = 0.0
    n_steps: int = 0
    converged: bool = True
    separated: bool = True
    weights: Floats | None = None


_ByCost = dict[float, _Pair]


def train(task: Task, weightings: Sequence[Weighting], costs: Sequence[float], n_threads: int) -> list[list[Trained]]:
    """[weightings][costs]. They share each pair's kernel rows, and each cost starts from the next smaller one."""
    with one_blas_thread():
        trainer = _Trainer(task, weightings, costs)
        pairs = pairs_of(task.n_classes).tolist() if task.n_classes else [None]
        n_apart = min(n_threads, len(pairs)) if len(pairs) >= 2 * n_threads or len(task.targets) < 4000 else 1
        share = task.limits.cache_bytes / max(1, n_apart)
        results = parallel_map(lambda pair, _: trainer.solve(pair, share, n_threads), pairs, n_apart)
    return [
        [trainer.assemble([result[fold][at] for result in results], fold) for at in range(len(costs))]
        for fold in range(len(weightings))
    ]


class _Trainer:
    def __init__(self, task: Task, weightings: Sequence[Weighting], costs: Sequence[float]) -> None:
        self._task, self._given, self._costs = task, weightings, costs
        self._sets, firsts = _copies(task)
        self._gram = gram_of(task.kernel, task.points if len(firsts) == len(task.targets) else task.points[firsts])
        self._targets = task.targets[firsts]
        self._weightings = [
            Weighting(*(sums_by(self._sets, part, len(firsts)) for part in each)) for each in weightings
        ]
        self._is_linear = isinstance(task.kernel, SVMKernel) and task.kernel.kind == "linear"

    def solve(self, pair: list[int] | None, cache_bytes: float, n_threads: int) -> list[list[_Pair]]:
        """[weightings][costs]"""
        members, targets = np.arange(len(self._targets)), self._targets
        if pair is not None:
            members = np.flatnonzero((targets == pair[0]) | (targets == pair[1]))
            targets = np.where(targets[members] == pair[0], 1.0, -1.0)
        solver = None
        if len(members) and not self._is_linear:
            solver = DualSolver(KernelRows(self._gram, members, cache_bytes, n_threads), self._task.limits)
        paths = [self._path(solver, members, targets, weighting) for weighting in self._weightings]
        return [[path[cost] for cost in self._costs] for path in paths]

    def _path(self, solver: DualSolver | None, members: Ints, targets: Floats, weighting: Weighting) -> _ByCost:
        places = np.flatnonzero(weighting.weights[members])
        rows, targets = members[places], targets[places]
        if self._task.n_classes and abs(targets.sum()) == len(targets):  # one class, or both, has no rows
            return dict.fromkeys(self._costs, _Pair(rows[:0], targets[:0], float(np.sign(targets.sum()))))
        weights, copies = weighting.weights[rows], weighting.copies[rows]
        pairs, solution, last = {}, None, 0.0
        for cost in sorted(set(self._costs)):
            bounds = cost * weights if cost < np.inf else np.full(len(rows), self._hard_bound(rows, targets))
            if cost == np.inf and solution and (np.abs(solution.beta) > bounds).any():
                solution = None
            problem = self._problem(targets, bounds)
            if solver is None:
                points = self._gram.points if len(rows) == len(self._targets) else self._gram.points[rows]
                solution = solve_linear(points, problem, self._task.limits, solution)
            else:
                solution = solver.solve(places, problem, solution and _warm_start(problem, solution, cost / last))
            pairs[cost], last = self._summarise(rows, problem, solution, copies, cost == np.inf), cost
        return pairs

    def _problem(self, targets: Floats, bounds: Floats) -> Problem:
        if self._task.n_classes:
            return Problem(targets, np.where(targets < 0, -bounds, 0.0), np.where(targets > 0, bounds, 0.0), 0.0)
        return Problem(targets, -bounds, bounds, self._task.epsilon)

    def _hard_bound(self, rows: Ints, targets: Floats) -> float:
        sample = rows[:: 1 + len(rows) // 200]
        values = self._gram.values(sample, sample)
        spread = abs(float(values.diagonal().mean() - values.mean())) or 1.0
        return (_HARDEST_LINEAR if self._is_linear else _HARDEST) * (float(np.ptp(targets)) or 1.0) / spread

    def _summarise(self, rows: Ints, problem: Problem, solution: Solution, copies: Floats, hard: bool) -> _Pair:
        beta, residuals, intercept, n_steps, converged, weights = solution
        support = beta.nonzero()[0]
        square = max(0.0, float(beta @ (problem.targets - residuals) if weights is None else weights @ weights))
        pair = _Pair(rows[support], beta[support], intercept, (1.0, 1.0), square, n_steps, converged, True, weights)
        if hard:
            is_right = converged or (self._task.n_classes and (problem.targets * (residuals - intercept)).max() < 1)
            pair.separated = bool(is_right and problem.is_free(beta)[support].all())
        if self._task.n_classes and pair.separated:
            pair.slopes = fit_slopes(self._gram, rows, problem, solution, copies)
        return pair

    def assemble(self, pairs: list[_Pair], fold: int) -> Trained:
        """Identical rows divide their coefficients in proportion to their weights."""
        n_groups, weights = max(1, self._task.n_classes), self._given[fold].weights
        groups = self._targets.astype(np.int64) if self._task.n_classes else np.zeros(len(self._targets), np.int64)
        used = np.zeros(len(groups), np.bool_)
        for pair in pairs:
            used[pair.support] = True
        numbers, merged = np.cumsum(used) - 1, np.zeros((max(1, n_groups - 1), np.count_nonzero(used)))
        for pair, (one, other) in zip(pairs, pairs_of(max(2, n_groups)).tolist(), strict=False):
            merged[np.where(groups[pair.support] == one, other - 1, one), numbers[pair.support]] = pair.beta
        support = np.flatnonzero(used[self._sets] & (weights > 0))
        support = support[np.argsort(groups[self._sets[support]], kind="stable")]
        sets = self._sets[support]
        coefficients = merged.take(numbers[sets], axis=1) * (weights[support] / self._weightings[fold].weights[sets])
        return Trained(support, np.bincount(groups[sets], minlength=n_groups), coefficients, *self._by_pair(pairs))

    def _by_pair(self, pairs: list[_Pair]) -> tuple[Any, ...]:
        def gathered(name: str, dtype: type) -> np.ndarray:
            return np.array([getattr(pair, name) for pair in pairs], dtype)

        weights = np.zeros((len(pairs), self._task.points.shape[1])) if self._is_linear else None
        for number, pair in enumerate(pairs):
            if weights is not None and pair.weights is not None:
                weights[number] = pair.weights
        intercepts, slopes = gathered("intercept", float), gathered("slopes", float).reshape(-1, 2)
        progress = gathered("n_steps", np.int64), gathered("converged", bool), gathered("separated", bool)
        return intercepts, slopes, gathered("squared_norm", float), *progress, weights


def _copies(task: Task) -> tuple[Ints, Ints]:
    """A repeated row is the same problem as a heavier one."""
    if isinstance(task.points, np.ndarray):
        return distinct_rows(task.points, None, task.targets)
    return distinct_rows(np.empty((len(task.targets), 0)), task.points, task.targets)


def _warm_start(problem: Problem, last: Solution, growth: float) -> tuple[Floats, Floats]:
    """The last solution as it is, or grown with C so that rows at a bound stay there: whichever is better."""
    fitted = problem.targets - last.residuals
    square, linear = last.beta @ fitted, last.beta @ problem.targets - problem.epsilon * np.abs(last.beta).sum()
    if not (growth < np.inf and (growth + 1) * square < 2 * linear):
        return last.beta.copy(), last.residuals.copy()
    bounds = np.where(last.beta > 0, problem.high, problem.low)
    beta = last.beta * growth
    np.copyto(beta, bounds, where=np.abs(beta) >= np.abs(bounds) * (1 - 1e-14))
    return beta, problem.targets - growth * fitted
