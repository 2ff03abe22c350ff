"""The clock that budgets and leaderboards go by. It stands still while kernels compile, which is paid only once."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

_state: tuple[float, float | None] = 0.0, None  # the time lost, and the reading while it is stopped


def working_time() -> float:
    lost, stopped_at = _state
    return time.perf_counter() - lost if stopped_at is None else stopped_at


@contextmanager
def stopped_clock() -> Iterator[None]:
    """For the thread that holds the compiler's lock, which may stop it again inside."""
    global _state
    earlier, reading = _state, working_time()
    _state = earlier[0], reading
    try:
        yield
    finally:
        _state = (time.perf_counter() - reading, None) if earlier[1] is None else earlier
