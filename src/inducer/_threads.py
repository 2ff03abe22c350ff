"""One pool of threads for all kernels.

Numba's own `parallel=True` kills forked children or aborts when several Python threads use it. Kernels that release
the GIL, run from a plain pool, survive both.
"""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from itertools import count
from typing import Any, TypeVar

import joblib

from inducer._clock import working_time

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


class _Abandoned(BaseException):
    """Ends a thread's share of a job that failed or was interrupted elsewhere."""


class OutOfTime(BaseException):
    """The time limit has passed. Like Ctrl-C, it is not a learner's failure."""


class _Local(threading.local):
    deadline: float | None = None
    abandoned: threading.Event | None = None  # set while this thread works on a job


_local = _Local()


@cache
def _cores() -> int:
    return joblib.cpu_count()


def _most_threads() -> int:
    """More would only cost scratch memory."""
    return max(_cores(), 8)


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(_most_threads(), thread_name_prefix="inducer")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)


def thread_count(n_jobs: int | None) -> int:
    """Threads for `n_jobs`: None and -1 mean every core, -2 all but one. Inside a parallel job it is always one."""
    if _local.abandoned is not None:
        return 1
    if n_jobs is None:
        return _cores()
    return min(int(n_jobs), _most_threads()) if n_jobs > 0 else max(1, _cores() + 1 + n_jobs)


def checkpoint() -> None:
    """Call between kernels in a long task, so that Ctrl-C or a time limit stops every thread soon."""
    if _local.abandoned is not None and _local.abandoned.is_set():
        raise _Abandoned
    if _local.deadline is not None and working_time() > _local.deadline:
        raise OutOfTime


@contextmanager
def time_limit(deadline: float | None) -> Iterator[None]:
    """Checkpoints raise OutOfTime once `working_time` is past the deadline."""
    earlier, _local.deadline = _local.deadline, deadline
    try:
        yield
    finally:
        _local.deadline = earlier


@contextmanager
def one_thread() -> Iterator[None]:
    """For work that is already one of several jobs running side by side."""
    earlier, _local.abandoned = _local.abandoned, threading.Event()
    try:
        yield
    finally:
        _local.abandoned = earlier


def parallel_map(task: Callable[[_Item, int], _Result], items: Sequence[_Item], n_threads: int) -> list[_Result]:
    """`task(item, worker)` for each item, in order. `worker` < n_threads tells the threads' scratch memory apart."""
    n_threads = min(n_threads, len(items))
    results: list[Any] = [None] * len(items)
    if n_threads <= 1 or _local.abandoned is not None:
        for ticket, item in enumerate(items):
            checkpoint()
            results[ticket] = task(item, 0)
        return results
    tickets, abandoned, deadline = count(), threading.Event(), _local.deadline

    def work(worker: int) -> None:
        _local.abandoned, _local.deadline = abandoned, deadline
        try:
            while (ticket := next(tickets)) < len(items):
                checkpoint()
                results[ticket] = task(items[ticket], worker)
        except _Abandoned:
            pass
        except BaseException:
            abandoned.set()
            raise
        finally:
            _local.abandoned = None

    helpers = [_pool().submit(work, worker) for worker in range(1, n_threads)]
    try:
        work(0)
        for helper in helpers:
            if not helper.cancel():
                helper.result()
    finally:
        abandoned.set()
    return results
