"""Holding BLAS to one thread while our own threads share out the work."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import scipy.linalg  # noqa: F401 (SciPy has a BLAS of its own, which must be loaded to be found)
from threadpoolctl import OpenBLASController, ThreadpoolController


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


_lock = threading.Lock()
_holders: list[Any] = []


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """BLAS's own threads would compete with ours, and make the last digits depend on how many there are.

    The setting belongs to the process, so the first of several callers makes it and the last one undoes it.
    """
    with _lock:
        _holders.append(_holders[0] if _holders else _libraries().limit(limits=1))
        OpenBLASController.clear_controlling_thread()  # or threadpoolctl would ignore every other thread from now on
    try:
        yield
    finally:
        with _lock:
            limit = _holders.pop()
            if not _holders:
                limit.restore_original_limits()
                OpenBLASController.clear_controlling_thread()
