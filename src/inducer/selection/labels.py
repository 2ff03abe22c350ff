"""Reading the true answers of a test file in the terms of a model's target."""

from collections import Counter
from collections.abc import Callable, Hashable

import numpy as np

from inducer.errors import InputError
from inducer.selection.findings import Finding
from inducer.selection.target import Target, numbers_in, parse_number
from inducer.table import Table
from inducer.table.wording import counted, listed


def read_truth(table: Table, name: str, target: Target) -> tuple[np.ndarray, list[Finding]]:
    """The values or codes in a column without blanks. A class that the model lacks gets the code after the last."""
    if target.task == "regression":
        return numbers_in(table, name, "the model predicts numbers. Fix those cells or name another --target."), []
    typed = [str(label) for label in table.as_typed(name)]
    sizes = Counter(typed)
    same = _match(list(sizes), target.labels, _as_number) | _match(list(sizes), target.labels, str)
    respelt = _match([label for label in sizes if label not in same], target.labels, _loosely)
    codes = same | respelt
    if not codes:
        raise InputError(
            f"No label in '{name}' is a class of the model: the file has {listed(list(sizes))}, and the model has "
            f"{listed(target.labels)}. Spell the labels alike, or check that this is the target column."
        )
    unknown = {label: size for label, size in sizes.items() if label not in codes}
    y = np.array([codes.get(label, len(target.labels)) for label in typed], np.intp)
    return y, _mismatches(name, {label: target.labels[code] for label, code in respelt.items()}, unknown)


def _match(found: list[str], labels: list[str], key: Callable[[str], Hashable]) -> dict[str, int]:
    """The code of each label found whose key is that of exactly one class."""
    keys = [key(label) for label in labels]
    code = {value: keys.index(value) for value, uses in Counter(keys).items() if uses == 1}
    return {label: code[key(label)] for label in found if key(label) in code}


def _as_number(label: str) -> Hashable:
    number = parse_number(label)
    return label if number is None else number


def _loosely(label: str) -> str:
    return label.strip().removesuffix(".").casefold()


def _mismatches(name: str, respelt: dict[str, str], unknown: dict[str, int]) -> list[Finding]:
    messages = []
    if respelt:
        messages.append(
            f"The labels in '{name}' are spelt differently from training: {listed(list(respelt))} "
            f"{'was' if len(respelt) == 1 else 'were'} scored as {listed(list(respelt.values()))}."
        )
    if unknown:
        rows = counted(sum(unknown.values()), "such row")
        messages.append(f"The model has no class {listed(list(unknown))}, so it is wrong on {rows}.")
    return [Finding("label_mismatch", [name], message) for message in messages]
