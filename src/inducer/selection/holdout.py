"""Setting rows aside for the one test."""

from dataclasses import dataclass, field, replace

import numpy as np

from inducer.errors import InputError
from inducer.guarantees.copies import codes_of, find_copies
from inducer.selection import findings
from inducer.selection.dataset import Dataset, has_column, labelled_rows
from inducer.selection.findings import Finding
from inducer.selection.options import JobOptions
from inducer.selection.prepare import Prepared, identity_columns
from inducer.selection.splits import MIN_ROWS_FOR_HOLDOUT, draw_holdout
from inducer.selection.target import is_numeric
from inducer.table import Table


@dataclass(frozen=True)
class Holdout:
    data: Dataset  # The rows that are scored: one of each set of copies, and none that training holds.
    units: np.ndarray
    n_rows: int  # Copies included.
    n_copies: int  # In the holdout or not: a row that is common and falls in training is missed by the test.


@dataclass(frozen=True)
class Split:
    train: Dataset
    units: np.ndarray
    holdout: Holdout | None = None
    why_no_holdout: str | None = None
    findings: list[Finding] = field(default_factory=list)

    @property
    def is_weighted(self) -> bool:
        return self.train.weights is not None or (self.holdout is not None and self.holdout.data.weights is not None)


def split_rows(prepared: Prepared, options: JobOptions, rng: np.random.Generator) -> Split:
    data, units = prepared.data, prepared.units
    reason = _why_no_holdout(prepared, options.holdout)
    if reason is not None:
        return Split(data, units, why_no_holdout=reason)
    held = draw_holdout(units, options.holdout, options.time is not None, rng)
    if np.ptp(data.y[~held]) == 0:
        return Split(data, units, why_no_holdout="it would leave training only one value of the target")
    train, test = np.flatnonzero(~held), np.flatnonzero(held)
    rows = np.unique(prepared.copies[test])
    n_copies = len(data) - len(np.unique(prepared.copies))
    holdout = Holdout(_merge_copies(data, prepared.copies, rows), units[rows], len(test), n_copies)
    return Split(data.take(train), units[train], holdout)


def _why_no_holdout(prepared: Prepared, fraction: float | None) -> str | None:
    if fraction == 0:
        return "--holdout 0 was given"
    if np.count_nonzero(np.bincount(prepared.units)) < 3:
        return "there are too few rows"
    if fraction is None and np.count_nonzero(np.bincount(prepared.copies)) < MIN_ROWS_FOR_HOLDOUT:
        return f"there are fewer than {MIN_ROWS_FOR_HOLDOUT} distinct rows"
    return None


def use_test_file(prepared: Prepared, test: Table, options: JobOptions) -> Split:
    """All rows train, and another table is the holdout."""
    if options.holdout is not None or options.refit:
        raise InputError("With --test the model learns from all of the data. Drop --holdout and --refit.")
    train = prepared.data
    data, found = labelled_rows(test, options.target, train.target, options.weight)
    prepared.schema.encode(data.X)  # Refuse a missing column now, not after the search.
    copies = _copies_across(prepared, data)[len(train) :] - len(train)
    shared = copies < 0
    if shared.all():
        raise InputError("Every row of the --test file is also a training row, so it tests nothing. Use other rows.")
    rows = np.unique(copies[~shared])
    merged = _merge_copies(data, np.where(shared, np.arange(len(data)), copies), rows)
    units = codes_of(merged.X[options.group]) if options.group and has_column(test, options.group) else rows
    holdout = Holdout(merged, units, len(data), len(data) - len(rows))
    return Split(train, prepared.units, holdout, findings=found + findings.shared_rows(int(shared.sum())))


def _merge_copies(data: Dataset, copies: np.ndarray, rows: np.ndarray) -> Dataset:
    """The given first rows, each with its copies' weights."""
    if data.weights is not None:
        data = replace(data, weights=np.bincount(copies, data.weights, minlength=len(data)))
    return data.take(rows)


def _copies_across(prepared: Prepared, test: Dataset) -> np.ndarray:
    train = prepared.data
    compared, ids = (
        [_stack(train.X, test.X, name) for name in names if has_column(test.X, name)]
        for names in identity_columns(prepared.schema)
    )
    y = np.concatenate([train.y, test.y])
    return find_copies(compared, y, ids) if compared else np.arange(len(y))


def _stack(first: Table, second: Table, name: str) -> np.ndarray:
    if is_numeric(first[name]) == is_numeric(second[name]):
        return np.concatenate([first[name], second[name]])
    return np.concatenate([first.as_typed(name), second.as_typed(name)])
