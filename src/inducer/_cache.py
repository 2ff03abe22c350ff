"""Kernels' machine code on disk: one file for each kernel and kind of processor, written whole.

Numba's own cache watches only a kernel's own file, ignores a folder that it may read but not write, and prepares the
whole compiler before it loads anything.
"""

import hashlib
import os
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import numba
from numba.core import serialize
from numba.core.codegen import get_host_cpu_features
from numba.core.compiler import CompileResult
from numba.core.registry import cpu_target
from numba.misc.appdirs import user_cache_dir

from inducer._files import atomic_write

_PACKAGE = Path(__file__).parent
_SEAL_BYTES = 32


def _source_digest() -> bytes:
    """A kernel holds copies of all that it calls, so a change to any source makes every entry stale."""
    patterns = "_bundle.py", "_cache.py", "_compiler.py", "_jit.py", "_simd.py", "algorithms/**/*.py"
    sources = [path for pattern in patterns for path in sorted(_PACKAGE.glob(pattern))]
    versions = f"{sys.modules['inducer'].__version__} {numba.__version__} {llvmlite.__version__}".encode()
    return hashlib.sha256(versions + b"".join(path.read_bytes() for path in sources)).digest()


# Read before any kernel is imported. After an upgrade under a running process, its old code must not pass as new.
_SOURCES = _source_digest()


class CacheEntry:
    """The file holds a seal, then Numba's compiled form. It is stale or damaged if the seal does not match."""

    def __init__(self, function: Callable[..., Any]) -> None:
        name = f"{function.__module__}.{function.__name__}-{_machine()}.kernel"
        self._paths = [folder / name for folder in _folders()]
        is_ours = function.__module__.startswith("inducer.algorithms.")
        self._sources = _SOURCES if is_ours else _SOURCES + Path(function.__code__.co_filename).read_bytes()

    def exists(self) -> bool:
        return self._read() is not None

    def load_into(self, dispatcher: Any) -> bool:
        if (content := self._read()) is None:
            return False
        result = CompileResult._rebuild(dispatcher.targetctx, *pickle.loads(content))
        dispatcher.targetctx.insert_user_function(result.entry_point, result.fndesc, [result.library])
        dispatcher.add_overload(result)
        return True

    def save(self, dispatcher: Any) -> None:
        """Where no folder takes it, each process compiles for itself."""
        [result] = dispatcher.overloads.values()
        content = serialize.dumps(result._reduce())
        for path in self._paths:
            with suppress(OSError):
                path.parent.mkdir(parents=True, exist_ok=True)
                with atomic_write(path) as stream:
                    stream.write(self._seal(content) + content)
                return

    def _read(self) -> bytes | None:
        for path in self._paths:
            with suppress(OSError):
                stored = path.read_bytes()
                seal, content = stored[:_SEAL_BYTES], stored[_SEAL_BYTES:]
                if seal == self._seal(content):
                    return content
        return None

    def _seal(self, content: bytes) -> bytes:
        return hashlib.sha256(self._sources + content).digest()


def can_save() -> bool:
    for folder in _folders():
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            if os.access(folder, os.W_OK | os.X_OK):
                return True
    return False


def _folders() -> list[Path]:
    """Best first. Outside the package, each installation has a folder of its own."""
    own = f"inducer-{_short_digest(_PACKAGE)}"
    if numba.config.CACHE_DIR:
        return [Path(numba.config.CACHE_DIR, own)]
    return [_PACKAGE / "__pycache__", Path(user_cache_dir("numba", appauthor=False), own)]


@cache
def _machine() -> str:
    """The real processor counts even if Numba is told to compile for another: kernels size their tiles by it."""
    target = cpu_target.target_context.codegen().magic_tuple()
    return _short_digest((target, get_host_cpu_features(), sys.implementation.cache_tag, numba.config.BOUNDSCHECK))


def _short_digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:12]
