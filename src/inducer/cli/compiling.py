"""The slow first run: the line that explains it, a second process that shortens it, and `inducer warmup`."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from inducer.cli import terminal

# A process compiles on one core. The search starts with trees, so the second starts with what shares nothing with them.
_SECOND_PROCESS = "from inducer.selection.warmup import warm_up; warm_up({!r})"
_ITS_ORDER = ["svm", "knn", "local", "bayes-net", "perceptron", "adaboost", "c45", "naive-bayes", "polynomial", "mlp"]


@contextmanager
def announce_compiling(every_learner: bool = False) -> Iterator[None]:
    from inducer._jit import on_compile
    from inducer._threads import thread_count

    def announce() -> None:
        terminal.notice("Compiling for this machine. This happens once; later runs are faster.")
        if every_learner and thread_count(None) > 1:
            stack.enter_context(_second_process())

    with ExitStack() as stack, on_compile(announce):
        yield


def warmup() -> None:
    """Compile every learner now, such as while building a container image."""
    with announce_compiling(every_learner=True), terminal.working("Compiling") as progress:
        from inducer.catalog import CATALOG
        from inducer.selection.warmup import warm_up

        learners = [name for name in CATALOG if name not in _ITS_ORDER] + _ITS_ORDER[::-1]
        for done, learner in enumerate(learners):
            progress(learner, done, len(learners))
            warm_up([learner])
    terminal.notice("Every learner is compiled.")


@contextmanager
def _second_process() -> Iterator[None]:
    """It only fills the cache, whose entries are written whole, so it may fail or be ended at any time."""
    command = [sys.executable, "-P", "-c", _SECOND_PROCESS.format(_ITS_ORDER)]
    with subprocess.Popen(command, stdin=(quiet := subprocess.DEVNULL), stdout=quiet, stderr=quiet) as process:
        try:
            yield
        finally:
            process.kill()
