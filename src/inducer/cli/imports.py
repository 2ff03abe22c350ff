"""Importing the libraries, which is most of what a command on a small table waits for."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from types import ModuleType
from typing import Any

from inducer._garbage import paused_collection


@contextmanager
def quick_imports() -> Iterator[None]:
    """For a block of imports that reach scikit-learn. A library must not do this to its user's process."""
    if "sklearn" in sys.modules:
        yield
        return
    # scikit-learn's base imports scipy.stats, and pandas if it can. They double its time, and it uses neither.
    sys.modules.setdefault("scipy.stats", _Deferred("scipy.stats"))
    with paused_collection():
        with _hidden("pandas"):
            import_module("sklearn.base")
        yield
        gc.freeze()  # Modules last as long as the process, so no collection need look through them.


class _Deferred(ModuleType):
    """Stands in for a module until something in it is used."""

    def __getattr__(self, name: str) -> Any:
        if sys.modules.get(self.__name__) is self:
            sys.modules.pop(self.__name__, None)
        return getattr(import_module(self.__name__), name)


@contextmanager
def _hidden(name: str) -> Iterator[None]:
    """As if it were not installed, unless it has been imported already."""
    sys.modules.setdefault(name, None)  # type: ignore[arg-type]
    try:
        yield
    finally:
        if sys.modules[name] is None:
            del sys.modules[name]
