"""The table boundary: files, arrays and frames in, one float64 matrix out."""

from inducer.table.columns import Column, Feature
from inducer.table.convert import as_table
from inducer.table.guess import guess_kinds
from inducer.table.kinds import KINDS, Kind
from inducer.table.read import read_table
from inducer.table.schema import Schema
from inducer.table.sparse import SparseRows
from inducer.table.summary import summarise
from inducer.table.table import Table

__all__ = [
    "KINDS",
    "Column",
    "Feature",
    "Kind",
    "Schema",
    "SparseRows",
    "Table",
    "as_table",
    "guess_kinds",
    "read_table",
    "summarise",
]
