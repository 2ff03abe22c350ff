"""Minimising a loss with an L1 penalty: Newton steps on a growing set of coefficients, each by coordinate descent."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from inducer._jit import Floats, Floats2, Ints
from inducer.algorithms.linear.descent import Quadratic, descend_columns, descend_hessian
from inducer.algorithms.linear.hessians import hessian
from inducer.algorithms.linear.losses import SOFTMAX, SQUARED, Loss
from inducer.algorithms.linear.problem import Effort
from inducer.algorithms.linear.smooth import Descent, State, search_line

_FEWEST_NEW = 100
_LARGEST_HESSIAN = 1500


class ProximalNewton:
    """Minimises loss + l1 * |coefficients * scale|_1 + l2 / 2 * |coefficients * scale|^2, for one penalty or many."""

    def __init__(self, loss: Loss, effort: Effort) -> None:
        self._loss, self._effort, problem = loss, effort, loss.problem
        self._scale = np.repeat(np.append(problem.scale, 0.0), loss.n_outputs)
        # A gradient in these units is blind to the scale of its column.
        self._units = np.repeat(np.append(np.where(problem.spread > 0, problem.spread, np.inf), 1.0), loss.n_outputs)
        self._latest = loss.origin(), *loss(loss.origin())
        slopes = np.abs(self._latest[2].ravel())
        self._steepest = (slopes / self._units).max()
        self.largest_l1 = float((slopes[: -loss.n_outputs] / self._scale[: -loss.n_outputs]).max())

    def minimise(self, l1: float, l2: float) -> Descent:
        """From the latest answer, until the optimality conditions hold to tol of the steepest slope at the origin."""
        shape, lasso, ridge = self._latest[0].shape, l1 * self._scale, l2 * self._scale**2
        goal = max(self._effort.tol, 1e-13) * self._steepest + 1e-300

        def evaluate(point: Floats) -> State:
            if not np.array_equal(point, self._latest[0].ravel()):
                self._latest = point.reshape(shape), *self._loss(point.reshape(shape))
            penalty = lasso @ np.abs(point) + ridge @ point**2 / 2
            return State(point, self._latest[1] + penalty, self._latest[2].ravel() + ridge * point)

        state = evaluate(self._latest[0].ravel())
        for n_iter in range(1, self._effort.max_iter + 1):
            faults = _violations(state, lasso) / self._units
            if (worst := faults.max()) <= goal or (l1 >= self.largest_l1 and not state.point[: -shape[1]].any()):
                return Descent(state.point.reshape(shape), n_iter, True)
            entries, step = self._working_set(state.point, faults), np.zeros(len(faults))
            step[entries] = self._step(state, entries, lasso[entries], ridge[entries], worst, goal)
            slope = step @ state.gradient + lasso @ (np.abs(state.point + step) - np.abs(state.point))
            if (trial := search_line(evaluate, state, step, min(slope, 0.0))) is None:
                break
            state = trial
        return Descent(state.point.reshape(shape), n_iter, False)

    def _working_set(self, point: Floats, faults: Floats) -> Ints:
        """The support, the intercepts, and as many again of the zeros that most want to move."""
        chosen = point != 0
        chosen[-self._loss.n_outputs :] = True
        wanting = np.flatnonzero((faults > 0) & ~chosen)
        room = max(_FEWEST_NEW, int(chosen.sum()) * (4 if self._loss.problem.is_sparse else 1))
        chosen[wanting if len(wanting) <= room else wanting[np.argpartition(-faults[wanting], room)[:room]]] = True
        return np.flatnonzero(chosen)

    def _step(self, state: State, entries: Ints, l1: Floats, l2: Floats, worst: float, goal: float) -> Floats:
        problem, size, start = self._loss.problem, len(entries), state.point[entries]
        quadratic = Quadratic(start.copy(), state.gradient[entries], l1, self._units[entries])
        cheap = size**2 <= max(1e7 / len(problem.weights), 200 * problem.entries_per_row * size / len(state.point))
        if size <= _LARGEST_HESSIAN and (cheap or not problem.is_sparse):
            matrix = hessian(self._loss, entries)
            matrix.ravel()[:: size + 1] += l2 + 1e-12 * matrix.diagonal()
            descend_hessian(matrix, quadratic._replace(limits=quadratic.limits * max(worst * 1e-3, goal * 1e-2)), 10)
        else:
            allowance = max(worst * (0.02 if self._loss.kind == SQUARED else 0.1), goal / 3)
            self._descend_by_class(entries, quadratic._replace(limits=quadratic.limits * allowance), l2)
        return quadratic.point - start

    def _descend_by_class(self, entries: Ints, quadratic: Quadratic, l2: Floats) -> None:
        """Each class in turn, allowing for what the moves of earlier ones did to the softmax."""
        loss, problem = self._loss, self._loss.problem
        places, classes = np.divmod(entries[: -loss.n_outputs], loss.n_outputs)
        mean_shift = np.zeros(len(problem.weights))  # of each row's scores, under its probabilities
        for output in range(loss.n_outputs):
            mine, last = np.flatnonzero(classes == output), output - loss.n_outputs
            chosen, part = places[mine], Quadratic(*(array[mine] for array in quadratic))
            part.gradient[:] += problem.centre[chosen] * quadratic.gradient[last]  # of columns that are not centred
            if loss.kind == SOFTMAX:
                shares = loss.probabilities[:, output].copy()
                curvature = problem.weights * shares * (1 - shares + 1e-9)
                moved = -problem.weights * shares * mean_shift
            else:
                curvature, moved = loss.curvature, mean_shift
            slope = quadratic.gradient[last] if problem.has_intercept else None
            shift = descend_columns(self._columns, chosen, curvature, moved, part, l2[mine], slope)
            step, quadratic.point[mine] = part.point - quadratic.point[mine], part.point
            quadratic.point[last] += shift + problem.centre[chosen] @ step
            if loss.kind == SOFTMAX:
                mean_shift += shares * (self._columns[:, chosen] @ step + shift)

    @cached_property
    def _columns(self) -> Any:
        return sparse.csc_array(self._loss.problem.X)


def _violations(state: State, l1: Floats) -> Floats2:
    """How far zero is from the subgradient."""
    slack = np.where(state.point == 0, l1, 0.0)
    return np.maximum(np.abs(state.gradient + l1 * np.sign(state.point)) - slack, 0.0)
