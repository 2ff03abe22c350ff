"""The register of plain records that a model file may hold."""

from typing import TypeVar

_Class = TypeVar("_Class", bound=type)

RECORDS: dict[str, type] = {}


def record(cls: _Class) -> _Class:
    """Let a NamedTuple or dataclass be saved field by field. Its name and fields become part of the file format."""
    RECORDS[cls.__name__] = cls
    return cls
