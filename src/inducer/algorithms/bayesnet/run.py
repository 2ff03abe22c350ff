"""Running a circuit on cases: in plain numbers, and again in logarithms for a case too improbable for those."""

import math
from collections.abc import Callable
from typing import TypeVar

import numpy as np

from inducer._jit import Floats, Floats2, aligned
from inducer._threads import checkpoint, parallel_map
from inducer.algorithms.bayesnet import sweeps
from inducer.algorithms.bayesnet.circuit import CELL_BYTES, Circuit
from inducer.algorithms.bayesnet.net import UNSEEN, Codes, Net
from inducer.algorithms.bayesnet.sweeps import GREATEST, LANES, LOGS, MANY, ONE

_Result = TypeVar("_Result")

# No cell exceeds 1, so whatever underflowed on the way is nothing beside a result above this.
_SAFE = 1e-200
_CACHE_BYTES, _WIDEST = 1 << 20, 512
_MOST_TASKS, _PRODUCTS_PER_TASK = 64, 500_000


class Run:
    """The memory in which one thread runs a circuit on `width` cases at a time: one, or a multiple of LANES."""

    def __init__(self, net: Net, circuit: Circuit, width: int = 1) -> None:
        self.circuit, self.width, self._families = circuit, width, net.families
        self._variables, self._states = net.owners[circuit.slots], net.states[circuit.slots, None]
        self._memory = aligned(2 * circuit.n_cells, width, np.float64).ravel()
        self._mode, self._plain = -1, MANY if width > 1 else ONE

    def posterior(self, codes: Codes, cells: slice) -> tuple[Floats, Floats2]:
        """Each case's log probability, and shares[cells, cases] of it through these input cells; NaN if impossible."""
        n_cases = codes.shape[1]
        if n_cases < self.width:
            codes = np.hstack([codes, np.full((len(codes), self.width - n_cases), UNSEEN, np.int32)])
        totals = np.maximum(self._forward(codes, self._plain)[0], _SAFE)
        logs, shares = np.log(totals[:n_cases]), self._backward(1 / totals, cells)[:, :n_cases]
        for case in (totals[:n_cases] == _SAFE).nonzero()[0]:
            logs[case] = self._forward(codes[:, case, None], LOGS)[0, 0]
            shares[:, case] = self._backward(-logs[case], cells)[:, 0] if logs[case] > -math.inf else math.nan
        return logs, shares

    def result(self, codes: Codes) -> tuple[float, Floats]:
        """For one case, the logarithm of the last table's sum, and the table as shares of that."""
        table = self._forward(codes, ONE)[:, 0]
        if (total := table.sum()) > _SAFE:
            return math.log(total), table / total
        logs = self._forward(codes, LOGS)[:, 0]
        if (highest := logs.max()) == -math.inf:
            return -math.inf, logs
        table = np.exp(logs - highest)
        return float(highest) + math.log(table.sum()), table / table.sum()

    def most_probable(self, codes: Codes) -> list[int] | None:
        """For one case, each variable's state in the greatest term; None if the case is impossible."""
        if self._forward(codes, GREATEST)[0, 0] == -math.inf:
            return None
        circuit, chosen = self.circuit, np.zeros(self.circuit.n_cells, np.uint8)
        chosen[-1] = 1
        for part in reversed(circuit.parts):
            sweeps.trace_greatest(circuit.steps[part], circuit.triples, self._cells, chosen)
        return self._states[chosen[circuit.slot_cells] > 0, 0].tolist()

    def _forward(self, codes: Codes, mode: int) -> Floats2:
        if mode != self._mode:
            self._load(mode, codes.shape[1])
        seen = codes.take(self._variables, axis=0)
        allowed = (seen == self._states) | (seen < 0)
        self._values[: len(seen)] = np.where(allowed, 0, -math.inf) if mode >= LOGS else allowed
        self._sweep(self.circuit.parts, False)
        return self._values[self.circuit.result]

    def _backward(self, seeds: Floats | float, cells: slice) -> Floats2:
        if cells.start == cells.stop:
            return self._values[cells]
        self._slopes[-1] = seeds
        self._sweep(self.circuit.parts[::-1], True)
        values, slopes = self._values[cells], self._slopes[cells]
        return np.exp(values + slopes) if self._mode >= LOGS else values * slopes

    def _load(self, mode: int, width: int) -> None:
        circuit, self._mode = self.circuit, mode
        self._cells = self._memory[: 2 * circuit.n_cells * width]
        self._values, self._slopes = self._cells.reshape(2, -1, width)
        numbers = self._families.logs if mode >= LOGS else self._families.probabilities
        self._values[circuit.entry_cells] = numbers[circuit.entries, None]

    def _sweep(self, parts: list[slice], backward: bool) -> None:
        steps, triples, width = self.circuit.steps, self.circuit.triples, self._values.shape[1]
        for part in parts:
            checkpoint()
            sweeps.sweep(steps[part], triples, self._cells, width, self._mode, backward)


def over_cases(
    net: Net, circuit: Circuit, n_cases: int, task: Callable[[Run, list[slice]], _Result], limit: float, n_threads: int
) -> list[_Result]:
    """Share out the cases: `task(run, groups)`, each group as wide as the run. The cuts ignore the threads."""
    n_bytes, room = CELL_BYTES * circuit.n_cells, limit - circuit.triples.nbytes
    width = LANES * max(1, min(_CACHE_BYTES // n_bytes, _WIDEST, n_cases + LANES - 1) // LANES)
    if n_cases < LANES // 2 or width * n_bytes > room:
        width = 1
    groups = [slice(start, min(start + width, n_cases)) for start in range(0, n_cases, width)]
    step = max(-(-len(groups) // _MOST_TASKS), _PRODUCTS_PER_TASK // (width * circuit.n_products), 1)
    runs: dict[int, Run] = {}

    def work(first: int, worker: int) -> _Result:
        if worker not in runs:
            runs[worker] = Run(net, circuit, width)
        return task(runs[worker], groups[first : first + step])

    return parallel_map(work, range(0, len(groups), step), max(1, min(n_threads, int(room // (width * n_bytes)))))
