"""What the caller tells the readers."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Options:
    """The first five are those of `read_table`."""

    separator: str | None = None
    header: bool | None = None
    encoding: str | None = None
    sheet: str | int | None = None
    keep_blank_rows: bool = False
    names: Sequence[str] = ()  # columns that are expected: they mark a header, and LIBSVM may leave them out
    spelt: Sequence[str] = ()  # columns whose cells must keep their spelling
    part_size: int | None = None  # about how many bytes to read at a time, or None for all
    unquoted: bool = False  # another part of this tab file has shown that its quotes enclose nothing
