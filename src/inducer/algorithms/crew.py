"""Threads that share tasks of a few microseconds inside one kernel, where a hand-over through Python takes fifty.

The leader posts tasks on a board and works on them itself. Helpers poll the board. The leader only ever waits for a
task that a helper has begun, so nothing hangs if a helper starts late or never.
"""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Thread
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from inducer._jit import Ints, inline

_OPEN, _UNFINISHED, _DISMISSED = 0, 16, 32  # each on a cache line of its own
_POLLS_BEFORE_YIELDING = 4096
_YIELD = "SwitchToThread" if sys.platform == "win32" else "sched_yield"


def new_board() -> Ints:
    return np.zeros(48, np.int64)


@contextmanager
def helpers(board: Ints, serve: Callable[[int], Any], n_threads: int) -> Iterator[None]:
    """Run `serve(worker)` for workers 1 and up until the block ends."""
    board[_DISMISSED] = 0
    threads = [Thread(target=serve, args=(worker,), daemon=True) for worker in range(1, n_threads)]
    try:
        for thread in threads:
            thread.start()
        yield
    finally:
        board[_DISMISSED] = 1
        for thread in filter(Thread.is_alive, threads):
            thread.join()


@inline
def post(board: Ints, n_tasks: int) -> None:
    """Whatever the leader wrote before this is visible to the thread that claims a task."""
    _add(board, _UNFINISHED, n_tasks)
    _add(board, _OPEN, n_tasks)


@inline
def claim(board: Ints, leading: bool) -> int:
    """Wait for a task and return its number; or -1, to the leader when all are finished and to a dismissed helper."""
    polls = 0
    while True:
        n_open = _read(board, _OPEN)
        if n_open and _replace(board, _OPEN, n_open, n_open - 1):
            return n_open - 1
        if _read(board, _UNFINISHED) == 0 if leading else _read(board, _DISMISSED) != 0:
            return -1
        polls += 1
        if polls > _POLLS_BEFORE_YIELDING:
            _yield_core()


@inline
def finish(board: Ints) -> None:
    _add(board, _UNFINISHED, -1)


def _cell(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.gep(context.make_array(signature.args[0])(context, builder, arguments[0]).data, [arguments[1]])


@intrinsic
def _read(_: Any, board: Any, index: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load_atomic(_cell(context, builder, signature, arguments), "acquire", 8, typ=ir.IntType(64))

    return types.int64(board, types.intp), build


@intrinsic
def _add(_: Any, board: Any, index: Any, amount: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.atomic_rmw("add", _cell(context, builder, signature, arguments), arguments[2], "acq_rel")

    return types.int64(board, types.intp, types.int64), build


@intrinsic
def _replace(_: Any, board: Any, index: Any, old: Any, new: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        outcome = builder.cmpxchg(_cell(context, builder, signature, arguments), *arguments[2:], "acq_rel", "acquire")
        return builder.extract_value(outcome, 1)

    return types.boolean(board, types.intp, types.int64, types.int64), build


@intrinsic
def _yield_core(_: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.call(
            cgutils.get_or_insert_function(builder.module, ir.FunctionType(cgutils.int32_t, []), _YIELD), []
        )

    return types.int32(), build
