"""The register of plain records that a model file may hold."""

from typing import TypeVar

_Class = TypeVar("_Class", bound=type)

RECORDS: dict[str, type] = {}


def record(cls: _Class) -> _Class:
    """Let a NamedTuple or dataclass be saved. Its name, fields and defaults become part of the file format."""
    RECORDS[cls.__name__] = cls
    return cls
