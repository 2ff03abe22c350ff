"""Exact inference: choosing the cheapest circuit for a question, and refusing when none fits in memory.

A small network has one circuit for every question. In a large one, evidence often leaves so few states possible that
laying the plan out afresh for the case is far cheaper, and a question about a few variables needs only their ancestors.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property

import numpy as np

from inducer._jit import Floats, Floats2, Int32s, Ints
from inducer._threads import parallel_map
from inducer.algorithms.bayesnet.circuit import CELL_BYTES, TRIPLE_BYTES, Circuit, Estimate, Possible, without_zeros
from inducer.algorithms.bayesnet.net import UNSEEN, Codes, Net
from inducer.algorithms.bayesnet.plan import make_plan
from inducer.algorithms.bayesnet.run import Run, over_cases
from inducer.errors import InputError

MEMORY_LIMIT = 2 << 30
_MOST_BYTES = CELL_BYTES * (2**31 - 1)  # cells are numbered in 32 bits
_SMALL = 3_000_000  # products
_REUSES = 1000  # that a plan of the whole network is taken to have
_WORTH_SLICING = 8  # about what leaving out the zeros gains on a large network
_KEPT_BYTES = 256 << 20  # of working memory, between questions
_SHARES_AT_ONCE = 8_000_000


class TooCostly(InputError):
    """Exact inference would need more memory than its limit."""


class Exact:
    """A case is each variable's state, or UNSEEN. An impossible one has the log probability -inf, and no answer."""

    def __init__(self, net: Net, limit: float = MEMORY_LIMIT) -> None:
        self.net, self.limit = net, min(limit, _MOST_BYTES)
        self._spare: dict[Circuit, Run] = {}

    def marginals(self, case: Int32s) -> tuple[float, Floats]:
        """The log probability, and the posterior probability of each slot."""
        shares, log = np.zeros(len(self.net.owners)), -math.inf
        for circuit in self._circuits(case):
            with self._running(circuit) as run:
                logs, found = run.posterior(case[:, None], circuit.slot_cells)
            log, shares[circuit.slots] = float(logs[0]), found[:, 0]
        return log, shares

    def marginals_batch(self, codes: Codes, n_threads: int) -> tuple[Floats, Floats2]:
        """Log probabilities[cases] and shares[slots, cases]."""
        logs, shares = np.empty(codes.shape[1]), np.zeros((len(self.net.owners), codes.shape[1]))
        if self._is_small:
            self._together(codes, logs, shares, n_threads)
        elif len(rest := self._singly(codes, logs, shares, n_threads)):
            their_logs, their_shares = logs[rest], shares[:, rest]
            self._together(codes[:, rest], their_logs, their_shares, n_threads)
            logs[rest], shares[:, rest] = their_logs, their_shares
        return logs, shares

    def in_batches(self, codes: Codes, rows: Ints, n_threads: int) -> Iterator[tuple[Ints, Floats, Floats2]]:
        """Some of the rows at a time, with their `marginals_batch`, to bound the memory."""
        step = max(1, _SHARES_AT_ONCE // len(self.net.owners))
        for some in (rows[start : start + step] for start in range(0, len(rows), step)):
            yield some, *self.marginals_batch(codes.take(some, axis=1), n_threads)

    def log_probability(self, case: Int32s) -> float:
        if case.min() >= 0:
            return float(self.net.log_joint(case[:, None])[0])
        if not self._is_small:
            return self.joint((), case)[0]
        with self._running(self._whole) as run:
            return run.result(case[:, None])[0]

    def log_probabilities(self, codes: Codes, n_threads: int) -> Floats:
        logs, complete = np.empty(codes.shape[1]), (codes >= 0).all(axis=0)
        logs[complete] = self.net.log_joint(codes[:, complete])
        for rows, their_logs, _ in self.in_batches(codes, np.flatnonzero(~complete), n_threads):
            logs[rows] = their_logs
        return logs

    def joint(self, targets: Sequence[int], case: Int32s) -> tuple[float, np.ndarray]:
        """The log probability, and the posterior table with an axis for each target."""
        net, shape = self.net, [self.net.sizes[target] for target in targets]
        if len(targets) == 1 and self._is_small:
            log, shares = self.marginals(case)
            return log, shares[net.slots[targets[0]] : net.slots[targets[0] + 1]]
        self._afford(8 * math.prod(shape))
        possible, table, seen = Possible(net, case), np.zeros(shape), np.flatnonzero(case >= 0).tolist()
        if not (possible.any and (seen or targets)):
            return (0.0 if possible.any else -math.inf), table
        estimate = self._within_limit(self._estimate([*targets, *seen], possible, tuple(targets)))
        log, shares = Run(net, estimate.lay_out()).result(case[:, None])
        states = [np.flatnonzero(possible.allowed[net.slots[target] : net.slots[target + 1]]) for target in targets]
        table[np.ix_(*states)] = shares.reshape([len(each) for each in states])
        return log, table

    def most_probable(self, case: Int32s) -> list[int] | None:
        for circuit in self._circuits(case, in_pieces=False):
            with self._running(circuit) as run:
                return run.most_probable(case[:, None])
        return None

    def for_any_tables(self) -> Circuit:
        """The whole network's circuit, for other tables too if they have these zeros."""
        return self._within_limit(self._general).lay_out()

    def _circuits(self, case: Int32s, in_pieces: bool = True) -> Iterable[Circuit]:
        """Circuits that have every variable between them; none for a case that is plainly impossible."""
        if self._is_small:
            return [self._whole]
        if not (possible := Possible(self.net, case)).any:
            return []
        sliced = self._sliced(possible)
        if self._prefers_whole(sliced):
            return [self._whole]
        if sliced is not None and self._fits(sliced):
            return [sliced.lay_out()]
        if not in_pieces:
            return [self._within_limit(self._estimate(range(len(case)), possible)).lay_out()]
        leaves = [variable for variable, children in enumerate(self.net.children) if not children]
        return map(Estimate.lay_out, self._pieces(leaves, np.flatnonzero(case >= 0).tolist(), possible))

    def _pieces(self, leaves: list[int], seen: list[int], possible: Possible) -> list[Estimate]:
        """Unobserved leaves do not affect each other's answers, so they can be taken a few at a time."""
        estimate = self._estimate([*leaves, *seen], possible)
        if len(leaves) == 1 or self._fits(estimate):
            return [self._within_limit(estimate)]
        self._within_limit(self._estimate([leaves[-1], *seen], possible))  # to refuse early
        halves = leaves[: len(leaves) // 2], leaves[len(leaves) // 2 :]
        return [piece for half in halves for piece in self._pieces(half, seen, possible)]

    def _together(self, codes: Codes, logs: Floats, shares: Floats2, n_threads: int) -> None:
        circuit = self._whole

        def task(run: Run, groups: list[slice]) -> None:
            for cases in groups:
                logs[cases], shares[circuit.slots, cases] = run.posterior(codes[:, cases], circuit.slot_cells)

        over_cases(self.net, circuit, codes.shape[1], task, self.limit, n_threads)

    def _singly(self, codes: Codes, logs: Floats, shares: Floats2, n_threads: int) -> np.ndarray:
        """Answer the cases that are cheaper alone, and return the others."""
        fits = self._fits(self._general)

        def is_left(row: int, _: int) -> bool:
            case = codes[:, row]
            if not (fits and (possible := Possible(self.net, case)).any):
                logs[row], shares[:, row] = self.marginals(case)
                return False
            sliced = self._sliced(possible)
            if sliced is None or self._prefers_whole(sliced) or sliced.n_bytes * n_threads > self.limit:
                return True
            circuit = sliced.lay_out()
            answer = Run(self.net, circuit).posterior(case[:, None], circuit.slot_cells)
            logs[row : row + 1], shares[circuit.slots, row : row + 1] = answer
            return False

        return np.flatnonzero(parallel_map(is_left, range(codes.shape[1]), n_threads if fits else 1))

    @contextmanager
    def _running(self, circuit: Circuit) -> Iterator[Run]:
        """The whole circuit keeps its memory between questions. Several threads may ask at once."""
        run = self._spare.pop(circuit, None) or Run(self.net, circuit)
        yield run
        is_whole = circuit is vars(self).get("_whole")  # Asking must not build it.
        if is_whole and CELL_BYTES * circuit.n_cells <= _KEPT_BYTES:
            self._spare[circuit] = run

    @cached_property
    def _anything(self) -> Possible:
        return Possible(self.net, np.full(len(self.net), UNSEEN, np.int32))

    @cached_property
    def _is_small(self) -> bool:
        rough = self._estimate(range(len(self.net)), self._anything, n_uses=0)
        return rough is not None and rough.n_products <= _SMALL and self._fits(self._general)

    @cached_property
    def _general(self) -> Estimate | None:
        return self._estimate(range(len(self.net)), self._anything, n_uses=_REUSES)

    @cached_property
    def _whole(self) -> Circuit:
        circuit = self.for_any_tables()
        if self.net.families.probabilities.all():
            return circuit
        room = (self.limit - CELL_BYTES * circuit.n_cells) // TRIPLE_BYTES
        return without_zeros(self.net, circuit, int(min(0.75 * circuit.n_products, room)))

    def _sliced(self, possible: Possible) -> Estimate | None:
        return None if self._general is None else Estimate(self.net, self._general.plan, possible)

    def _prefers_whole(self, sliced: Estimate | None) -> bool:
        general = self._general
        if sliced is None or general is None or not self._fits(general):
            return False
        return sliced.n_products * _WORTH_SLICING > general.n_products and sliced.n_products >= self._whole.n_products

    def _estimate(
        self, wanted: Iterable[int], possible: Possible, keep: tuple[int, ...] = (), n_uses: int = 1
    ) -> Estimate | None:
        variables = sorted(self.net.ancestry(wanted))
        plan = make_plan(self.net, variables, possible.sizes.tolist(), keep, n_uses, self.limit / CELL_BYTES)
        return None if plan is None else Estimate(self.net, plan, possible)

    def _fits(self, estimate: Estimate | None) -> bool:
        return estimate is not None and estimate.n_bytes <= self.limit

    def _within_limit(self, estimate: Estimate | None) -> Estimate:
        self._afford(math.inf if estimate is None else estimate.n_bytes)
        assert estimate is not None
        return estimate

    def _afford(self, n_bytes: float) -> None:
        if n_bytes > self.limit:
            need = "terabytes" if n_bytes > 2**41 else f"about {_amount(n_bytes)}"
            raise TooCostly(
                f"An exact answer needs {need} of memory, and the limit is {_amount(self.limit)}. Estimate it by "
                "sampling with net.estimate (--method weighting), ask about fewer variables, or raise "
                "net.memory_limit (--memory)."
            )


def _amount(n_bytes: float) -> str:
    for unit, size in ("GiB", 1 << 30), ("MiB", 1 << 20), ("KiB", 1 << 10):
        if n_bytes >= size:
            return f"{n_bytes / size:.4g} {unit}"
    return f"{n_bytes:.4g} bytes"
