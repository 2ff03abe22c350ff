"""The dual solver for any kernel: working sets, shrinking, and a last check in float64."""

import numpy as np

from inducer._jit import Floats, Ints, Singles2, aligned
from inducer._threads import checkpoint
from inducer.algorithms.svm.gram import KernelRows
from inducer.algorithms.svm.problem import Limits, Problem, Slopes, Solution
from inducer.algorithms.svm.smo import improve
from inducer.algorithms.svm.tiles import padded
from inducer.errors import InputError

_WORKING_SET, _LARGE_WORKING_SET, _LARGE_PROBLEM = 512, 1024, 6000
# How far to close the present gap before looking at all rows again: in a working set, if that is all of them, and
# among the rows that shrinking keeps.
_INNER, _WHOLE, _SHRUNK = 0.1, 1e-4, 0.03
_STEPS_PER_CALL = 200_000
_MOST_STEPS, _MOST_STEPS_PER_ROW = 10_000_000, 300
_MOST_CHECKS = 30
_SAMPLE = 64


class _Part:
    """Some of a problem's rows, with their own copy of its state."""

    def __init__(self, places: Ints, problem: Problem, beta: Floats, residuals: Floats) -> None:
        self.places, self.problem, self.beta, self.residuals = places, problem, beta, residuals

    def take(self, rows: Ints) -> "_Part":
        return _Part(self.places[rows], self.problem.take(rows), self.beta[rows], self.residuals[rows])

    def slopes(self) -> Slopes:
        return self.problem.slopes(self.beta, self.residuals)


class DualSolver:
    """Solves problems over some places among the members of `rows`, whose cache they all share."""

    def __init__(self, rows: KernelRows, limits: Limits) -> None:
        self._rows, self._limits = rows, limits
        self._size = _LARGE_WORKING_SET if rows.gram.is_cheap and len(rows.members) > _LARGE_PROBLEM else _WORKING_SET
        size = padded(min(len(rows.members), self._size))
        self._buffer, self._largest = aligned(size + 3, size, np.float32).ravel(), 0.0
        self._steps_left, self._held = 0, np.empty(0, np.int64)  # the places whose block is in the buffer

    def solve(self, places: Ints, problem: Problem, start: tuple[Floats, Floats] | None) -> Solution:
        """`start` is a feasible beta and its residuals."""
        part = _Part(places, problem, *(start or (np.zeros(len(places)), problem.targets.copy())))
        most, converged = self._limits.max_steps, False
        most = self._steps_left = max(_MOST_STEPS, _MOST_STEPS_PER_ROW * len(places)) if most < 0 else most
        for _ in range(_MOST_CHECKS):
            self._descend(part, 0.9 * self._limits.tol)
            converged = self._check(part)
            if converged or self._steps_left <= 0:
                break
        (rise, _, top, bottom), free = part.slopes(), problem.is_free(part.beta)
        n_free = np.count_nonzero(free)
        intercept = rise[free].sum() / n_free if n_free else (top + bottom) / 2
        return Solution(part.beta, part.residuals, float(intercept), most - max(0, self._steps_left), converged)

    def _descend(self, part: _Part, tol: float) -> None:
        if len(part.places) <= self._size:
            self._descend_whole(part, tol)
        else:
            self._descend_by_sets(part, tol)

    def _descend_whole(self, part: _Part, tol: float) -> None:
        while self._steps_left > 0 and (slopes := part.slopes()).gap > tol:
            checkpoint()
            before = self._improve(part, slopes, max(_WHOLE, 0.99 * tol / slopes.gap))
            if not np.count_nonzero(part.beta != before):
                return  # the steps are below the rounding of beta

    def _descend_by_sets(self, part: _Part, tol: float) -> None:
        columns, chosen = self._rows.columns(part.places), np.empty(0, np.int64)
        while self._steps_left > 0 and (slopes := part.slopes()).gap > tol:
            checkpoint()
            active = (slopes.rise >= slopes.bottom) | (slopes.fall <= slopes.top)
            if self._limits.shrinking and 2 * np.count_nonzero(active) < len(active):
                self._descend_among(part, active, max(tol, _SHRUNK * slopes.gap))
                continue
            free = chosen[part.problem.take(chosen).is_free(part.beta[chosen])]
            chosen = _working_set(slopes.rise, slopes.fall, free, self._size)
            inner = part.take(chosen)
            before = self._improve(inner, slopes, max(_INNER, 0.99 * tol / slopes.gap))
            changes = inner.beta - before
            if not len(changed := np.flatnonzero(changes)):
                return  # as above
            part.beta[chosen] = inner.beta
            part.residuals -= self._rows.combine(inner.places[changed], changes[changed], columns)

    def _descend_among(self, part: _Part, active: np.ndarray, tol: float) -> None:
        """Shrinking: the rows that no step would now touch hear only of the net changes."""
        inside, outside = np.flatnonzero(active), np.flatnonzero(~active)
        inner = part.take(inside)
        self._descend(inner, tol)
        changes = inner.beta - part.beta[inside]
        part.beta[inside], part.residuals[inside] = inner.beta, inner.residuals
        if len(changed := np.flatnonzero(changes)):
            columns = self._rows.columns(part.places[outside])
            part.residuals[outside] -= self._rows.combine(inner.places[changed], changes[changed], columns)
        else:
            self._steps_left = 0  # as above, nothing can move

    def _improve(self, part: _Part, slopes: Slopes, goal: float) -> Floats:
        """Close the gap among a working set to the share `goal`. Returns its beta as it was."""
        (work, block), before = self._block_of(part.places), np.empty(len(part.beta))
        most = min(self._steps_left, _STEPS_PER_CALL if goal < _INNER else 20 * len(before))
        state = part.problem, part.beta, part.residuals
        self._steps_left -= improve(block, *state, slopes.bottom, slopes.gap, goal, most, work, before)
        return before

    def _block_of(self, places: Ints) -> tuple[Singles2, Singles2]:
        """Scratch, and the kernel's values among these places. A small problem keeps them from one C to the next."""
        width = padded(len(places))
        memory = self._buffer[: (len(places) + 3) * width].reshape(-1, width)
        work, block = memory[:3], memory[3:]
        if places is not self._held:
            self._rows.fill_block(places, block)
            largest = float(np.abs(block.diagonal()).max())
            if not largest < 1e37:
                raise InputError(
                    "The kernel's values are too large to work with. Use scale=True, or lower gamma or degree."
                )
            self._largest, self._held = max(self._largest, largest), places
        return work, block

    def _check(self, part: _Part) -> bool:
        """Whether the conditions hold in float64. It corrects the residuals that float32 could have misjudged.

        A sample of them comes first, and settles the matter if its errors are far too small to close the distance.
        """
        (rise, fall, top, bottom), tol = part.slopes(), self._limits.tol
        doubt = 2 * self._rows.gram.rounding * self._largest * np.abs(part.beta).sum()
        if top - bottom + doubt <= tol:
            return True
        near = np.flatnonzero((rise >= bottom - doubt) | (fall <= top + doubt))
        if len(near) > 2 * _SAMPLE and top - bottom + 8 * self._correct(part, near[:: len(near) // _SAMPLE]) <= tol:
            return True
        self._correct(part, near)
        return part.slopes().gap <= tol

    def _correct(self, part: _Part, rows: Ints) -> float:
        """Compute some residuals afresh, and return the largest error."""
        members, support = self._rows.members[part.places], np.flatnonzero(part.beta)
        sums = self._rows.gram.sums(members[rows], members[support], part.beta[support], self._rows.n_threads)
        before, part.residuals[rows] = part.residuals[rows], part.problem.targets[rows] - sums
        return float(np.abs(part.residuals[rows] - before).max(initial=0))


def _working_set(rise: Floats, fall: Floats, free: Ints, size: int) -> Ints:
    """The rows that most want to rise and to fall, and up to half a set of the last one's free rows."""
    kept = free[np.argsort(np.abs(rise[free] - np.median(rise[free])))[: size // 2]] if len(free) else free
    count = (size - len(kept)) // 2
    chosen = np.zeros(len(rise), np.bool_)
    chosen[kept] = chosen[np.argpartition(-rise, count)[:count]] = chosen[np.argpartition(fall, count)[:count]] = True
    return np.flatnonzero(chosen)
