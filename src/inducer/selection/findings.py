"""Things about the data that the user should know before trusting a score."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from inducer.selection.target import Target
from inducer.table import Schema, Table
from inducer.table.wording import counted, listed, quoted

_MANY_COPIES = 20  # Or one row in fifty. A stray repeat is handled alike, but is no cause for alarm.
_RARE = 5  # Fewer rows than this cannot be in each of five folds.


@dataclass(frozen=True)
class Finding:
    kind: str
    columns: list[str]
    message: str
    details: dict[str, Any] = field(default_factory=dict)


_UNUSED = {
    "id": ("id_column", "Taken for ids, so not learned from: {}. To use one, declare its kind with --type."),
    "constant": ("constant_column", "Not learned from, as the value never changes: {}."),
}


def unused_columns(schema: Schema) -> list[Finding]:
    findings = []
    for column_kind, (kind, message) in _UNUSED.items():
        names = [column.name for column in schema.columns if column.kind == column_kind]
        if names:
            findings.append(Finding(kind, names, message.format(listed(names))))
    return findings


def dropped_rows(table: Table, dropped: np.ndarray, column: str | None, why: str) -> list[Finding]:
    """Without a column, it is about the weights that the file gives its rows."""
    rows = np.flatnonzero(dropped)
    if not len(rows):
        return []
    place = f"{'starting ' * (len(rows) > 1)}at {table.origin.place(int(rows[0]))}"
    what, columns = ("the weight", []) if column is None else (f"'{column}'", [column])
    return [Finding("dropped_rows", columns, f"Left out {counted(len(rows), 'row')} where {what} is {why}, {place}.")]


def duplicates(copies: np.ndarray) -> list[Finding]:
    n_copies = int(np.sum(copies != np.arange(len(copies))))
    message = (
        f"Found {counted(n_copies, 'repeated row')}. A row and its copies stay on one side of every split, "
        "and count once in the holdout."
    )
    return [Finding("duplicates", [], message)] if n_copies >= min(_MANY_COPIES, len(copies) / 50) else []


def shared_rows(n_shared: int) -> list[Finding]:
    message = f"Left out of the scores: {counted(n_shared, 'test row')} that the training file also holds."
    return [Finding("duplicates", [], message)] if n_shared else []


def rare_classes(target: Target, y: np.ndarray, y_train: np.ndarray) -> list[Finding]:
    if not target.classes:
        return []
    sizes = np.bincount(y, minlength=len(target.labels))
    trained = np.bincount(y_train, minlength=len(target.labels)) > 0
    rare = [label for label, size in zip(target.labels, sizes, strict=False) if size < _RARE]
    absent = [label for label, seen in zip(target.labels, trained, strict=False) if not seen]
    messages = [f"Classes with under {_RARE} rows, too few to learn or test well: {listed(rare)}."] if rare else []
    if absent:
        messages.append(f"The model never predicts {listed(absent)}, whose rows all fell in the holdout; see --refit.")
    return [Finding("rare_class", [target.name], " ".join(messages))] if messages else []


def imbalance(target: Target, prior: list[float], metric: str, tuned: bool) -> list[Finding]:
    assert target.positive is not None
    label, share = quoted(target.labels[target.positive]), prior[target.positive]
    message = f"Only {share:.1%} of the rows are {label}, so accuracy says little. Models are ranked by {metric}."
    if tuned:
        message += " The threshold is where F1 was highest in cross-validation; --cost sets another balance."
    return [Finding("imbalance", [target.name], message)]


def sampled(n_compared: int, n_learned: int, n_rows: int) -> list[Finding]:
    learned = f"{n_learned:,} of the" if n_learned < n_rows else "all"
    message = (
        f"For lack of time, the learners were compared on a sample of {n_compared:,} rows. The winner then learned "
        f"from {learned} {n_rows:,} training rows."
    )
    return [Finding("sampled", [], message, {"compared_on": n_compared, "learned_from": n_learned})]


def unseen_category(name: str, sizes: dict[str, int], n_rows: int) -> Finding:
    where = f"in {sum(sizes.values()):,} of {counted(n_rows, 'row')}"
    return Finding(
        "unseen_category", [name], f"'{name}' has a value that training never saw {where}: {listed(list(sizes))}."
    )
