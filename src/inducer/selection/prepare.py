"""Giving each column its role, and finding the rows that belong together."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from inducer.errors import InputError
from inducer.guarantees.copies import codes_of, find_copies
from inducer.selection import findings
from inducer.selection.dataset import Dataset, usable_rows
from inducer.selection.findings import Finding
from inducer.selection.goal import RARE_SHARE, with_costs
from inducer.selection.options import JobOptions
from inducer.selection.splits import join_units
from inducer.selection.target import guess_task, learn_target
from inducer.table import Schema, Table, guess_kinds


@dataclass(frozen=True)
class Prepared:
    data: Dataset
    schema: Schema  # Of all rows, and so used only for the columns' names and kinds.
    copies: np.ndarray  # For each row, the first row of which it is a copy, or itself.
    units: np.ndarray  # Rows of one unit stay on one side of every split.
    task_reason: str
    findings: list[Finding]
    n_read: int


def resolve_names(table: Table, options: JobOptions) -> JobOptions:
    """The options with each column spelt as in the table."""
    given = {role: getattr(options, role) for role in ("target", "group", "time", "weight")}
    roles = {role: table.find(name) for role, name in given.items() if name is not None}
    ignore = list(dict.fromkeys(map(table.find, options.ignore)))
    for role, name in roles.items():
        if role != "target" and name == roles["target"]:
            raise InputError(f"'{name}' cannot be both the target and --{role}. Name another column.")
    if roles["target"] in ignore:
        raise InputError(f"'{roles['target']}' is the target, so it cannot be ignored. Drop that --ignore.")
    return replace(options, ignore=ignore, **roles)  # type: ignore[arg-type]


def prepare(given: Table, options: JobOptions) -> Prepared:
    table, weights, found = usable_rows(guess_kinds(given), options.target, options.weight)
    task, reason = guess_task(options.target, table[options.target])
    if options.task is not None:
        task, reason = options.task, "--task says so"
    target, y = learn_target(table, options.target, task)
    excluded = [name for name in (options.target, options.group, options.weight, *options.ignore) if name is not None]
    role = options.time or options.group
    keys = None if role is None else _times(table, role) if options.time else table[role]
    prepared = prepare_rows(Dataset(table.drop(*excluded), y, weights, target), len(given), keys, options, reason)
    return replace(prepared, findings=found + prepared.findings)


def prepare_rows(
    data: Dataset, n_read: int, keys: np.ndarray | None, options: JobOptions, task_reason: str
) -> Prepared:
    """`keys` are each row's time or group, if the options name either."""
    if np.ptp(data.y) == 0:
        raise InputError("The target has only one class or value, so there is nothing to learn. Add other rows.")
    if not (data.inputs.shape[1] and (schema := data.schema()).n_features):
        raise InputError(
            f"No column is left to learn '{options.target}' from: the others, if any, are ignored, ids or constants. "
            "`inducer inspect` shows how each was read, and --type COL=KIND changes that."
        )
    data = replace(data, target=with_costs(data.target.with_positive(_positive(data, options), data.y), options.costs))
    copies = _copies(data, schema, options.time, keys)
    units = copies if keys is None else _units(keys, copies, options)
    return Prepared(data, schema, copies, units, task_reason, findings.duplicates(copies), n_read)


def _positive(data: Dataset, options: JobOptions) -> str | None:
    """A rare one of two classes is what the user is after, however it is spelt. Costs keep their usual meaning."""
    if options.positive is not None or options.costs or len(data.target.classes) != 2:
        return options.positive
    prior = data.prior()
    return data.target.labels[np.argmin(prior)] if min(prior) < RARE_SHARE else None


def _copies(data: Dataset, schema: Schema, time: str | None, keys: Any) -> np.ndarray:
    """Rows of different times are never copies, even if the time is ignored or was taken for an id."""
    if data.is_sparse:  # A random sum of its cells stands for a row.
        return find_copies([data.matrix @ np.random.default_rng(0).normal(size=schema.n_features)], data.y)
    names, ids = identity_columns(schema)
    compared = [data.X[name] for name in names] + ([] if time is None or time in names else [keys])
    return find_copies(compared, data.y, [data.X[name] for name in ids])


def identity_columns(schema: Schema) -> tuple[list[str], list[str]]:
    """The columns in which a copy must agree with its original, and the ids, in which it need not."""
    ids = [column.name for column in schema.columns if column.kind == "id"]
    return [column.name for column in schema.columns if column.name not in ids], ids


def _units(keys: np.ndarray, copies: np.ndarray, options: JobOptions) -> np.ndarray:
    if options.time is not None:
        units, what = codes_of(keys), f"times in '{options.time}'"
    else:
        units, what = join_units(copies, codes_of(keys)), f"separate groups in '{options.group}'"
    if len(np.unique(units)) < 3:
        raise InputError(f"There are fewer than three {what}, too few to learn from some and test on others.")
    return units


def _times(table: Table, name: str) -> np.ndarray:
    series = table[[name]].series[0]
    if series.kind != "date" and not series.is_numeric:
        raise InputError(
            f"The time '{name}' holds neither numbers nor dates, so its order is unknown. Name another --time, "
            "or write it like 2024-03-31."
        )
    if series.missing().any():
        place = table.origin.place(int(series.missing().argmax()))
        raise InputError(f"The time '{name}' is blank at {place}, so that row has no order. Fill it in or remove it.")
    return series.numbers()
