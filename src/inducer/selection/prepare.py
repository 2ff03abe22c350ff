"""Giving each column its role, and finding the rows that belong together."""

from dataclasses import dataclass, replace

import numpy as np

from inducer.errors import InputError
from inducer.guarantees.copies import codes_of, find_copies
from inducer.selection import findings
from inducer.selection.dataset import Dataset, usable_rows
from inducer.selection.findings import Finding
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


def prepare(table: Table, options: JobOptions) -> Prepared:
    table, weights, found = usable_rows(guess_kinds(table), options.target, options.weight)
    task, reason = guess_task(options.target, table[options.target])
    if options.task is not None:
        task, reason = options.task, "--task says so"
    target, y = learn_target(table, options.target, task)
    X, schema = _inputs(table, options)
    data = Dataset(X, y, weights, target.with_positive(options.positive, y))
    copies = _copies(table, y, schema, options)
    units = _units(table, copies, options)
    return Prepared(data, schema, copies, units, reason, found + findings.duplicates(copies))


def identity_columns(schema: Schema) -> tuple[list[str], list[str]]:
    """The columns in which a copy must agree with its original, and the ids, in which it need not."""
    ids = [column.name for column in schema.columns if column.kind == "id"]
    return [column.name for column in schema.columns if column.name not in ids], ids


def _inputs(table: Table, options: JobOptions) -> tuple[Table, Schema]:
    excluded = {options.target, options.group, options.weight, *options.ignore}
    if not excluded.issuperset(table.columns):
        X = table.drop(*(name for name in table.columns if name in excluded))
        schema = Schema.learn(X)
        if schema.n_features:
            return X, schema
    raise InputError(
        f"No column is left to learn '{options.target}' from: the others, if any, are ignored, ids or "
        "constants. `inducer inspect` shows how each was read, and --type COL=KIND changes that."
    )


def _copies(table: Table, y: np.ndarray, schema: Schema, options: JobOptions) -> np.ndarray:
    compared, ids = identity_columns(schema)
    if options.time is not None and options.time not in compared:
        compared.append(options.time)
    return find_copies([table[name] for name in compared], y, [table[name] for name in ids])


def _units(table: Table, copies: np.ndarray, options: JobOptions) -> np.ndarray:
    if options.time is not None:
        units, what = codes_of(_times(table, options.time)), f"times in '{options.time}'"
    elif options.group is not None:
        units, what = join_units(copies, codes_of(table[options.group])), f"separate groups in '{options.group}'"
    else:
        return copies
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
