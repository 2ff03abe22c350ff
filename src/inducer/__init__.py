"""Supervised learning for tables.

`__init__.pyi` lists the public names. Each loads on first use, since scikit-learn and Numba take a second to import.
"""

import ast
from importlib import import_module
from pathlib import Path
from typing import Any

from inducer._garbage import paused_collection

__version__ = "0.1.0"

_MODULE_OF = {
    alias.name: statement.module
    for statement in ast.parse(Path(__file__).with_suffix(".pyi").read_bytes()).body
    if isinstance(statement, ast.ImportFrom) and statement.module != __name__
    for alias in statement.names
}

__all__ = sorted(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name == "plot":
        return import_module("inducer.plot")
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'inducer' has no attribute {name!r}")
    with paused_collection():
        globals()[name] = getattr(import_module(_MODULE_OF[name]), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
