"""Compiling every kernel ahead of its use. A process compiles on one core, so several share out the families."""

import pkgutil
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from inducer import algorithms
from inducer._cache import can_save
from inducer._jit import Kernel, announce_compiling, on_compile

Progress = Callable[[int, int], None]  # How many families have been begun, and how many there are to compile.

_MOST_PROCESSES = 6  # With more, the largest family alone would still take as long.
_WORKER = "import sys; from inducer.warmup import compile_unclaimed; compile_unclaimed(sys.argv[1], sys.argv[2:])"


def families() -> dict[str, list[Kernel]]:
    """The kernels of each folder or file in `algorithms`. Those of one folder share much of their code."""
    found = defaultdict(list)
    for module in pkgutil.walk_packages(algorithms.__path__, f"{algorithms.__name__}."):
        for value in vars(import_module(module.name)).values():
            if isinstance(value, Kernel) and value.__wrapped__.__module__ == module.name:
                found[module.name.split(".")[2]].append(value)
    return dict(found)


def warm_up(n_processes: int, progress: Progress) -> None:
    with compiling_together(n_processes, progress):
        for kernels in families().values():
            _compile(kernels)


@contextmanager
def compiling_together(n_processes: int, progress: Progress) -> Iterator[None]:
    """If the block needs a kernel that is not in the cache, it waits while all that are missing are compiled."""

    def compile_all() -> None:
        announce_compiling()
        if n_processes < 2 or not can_save() or hasattr(sys, "frozen"):  # whose executable is not Python
            return
        with suppress(OSError):  # Whatever the workers leave undone is compiled when it is needed.
            missing, claims = _missing_families(), cleanup.enter_context(TemporaryDirectory(ignore_cleanup_errors=True))
            count = min(n_processes, len(missing), _MOST_PROCESSES)
            workers = [cleanup.enter_context(_worker(claims, missing)) for _ in range(count)]
            while any(worker.poll() is None for worker in workers):
                progress(len(list(Path(claims).iterdir())), len(missing))
                time.sleep(0.1)

    with ExitStack() as cleanup, on_compile(compile_all):
        yield


def compile_unclaimed(claims: str, names: list[str]) -> None:
    """A worker claims a family by making a file of its name in the folder `claims`."""
    kernels = families()
    for name in names:
        with suppress(FileExistsError):
            Path(claims, name).touch(exist_ok=False)
            _compile(kernels[name])


def _compile(kernels: list[Kernel]) -> None:
    for kernel in kernels:
        if not kernel.is_cached():
            kernel.prepare()


def _missing_families() -> list[str]:
    """The largest first, so that the workers finish together."""
    missing = [name for name, kernels in families().items() if not all(kernel.is_cached() for kernel in kernels)]
    return sorted(missing, key=_source_size, reverse=True)


def _source_size(family: str) -> int:
    return sum(path.stat().st_size for path in Path(*algorithms.__path__, family).glob("*.py"))


@contextmanager
def _worker(claims: str, names: list[str]) -> Iterator[subprocess.Popen[bytes]]:
    """It only fills the cache, whose entries are written whole, so it may be ended at any time."""
    command, quiet = [sys.executable, "-P", "-c", _WORKER, claims, *names], subprocess.DEVNULL
    with subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet) as process:
        try:
            yield process
        finally:
            process.kill()
