"""`inducer warmup`, and the same work as the first step of a command that uses many learners."""

from collections.abc import Iterator
from contextlib import contextmanager

from inducer.cli import terminal
from inducer.cli.arguments import Jobs
from inducer.errors import InputError


def warmup(jobs: Jobs = -1) -> None:
    """Compile every learner now, such as while building a container image."""
    from inducer._cache import can_save
    from inducer._threads import thread_count
    from inducer.warmup import warm_up

    if not can_save():
        raise InputError("There is nowhere to keep the compiled code. Set NUMBA_CACHE_DIR to a writable folder.")
    with terminal.working("Compiling") as progress:
        warm_up(thread_count(jobs), lambda done, total: progress("the learners", done, total + 1))
    terminal.notice("Every learner is compiled.")


@contextmanager
def compiling_on_all_cores(jobs: int, progress: terminal.Progress) -> Iterator[None]:
    from inducer._threads import thread_count
    from inducer.warmup import compiling_together

    with compiling_together(thread_count(jobs), lambda done, total: progress("(compiling)", done, total + 1)):
        yield
