"""Refusing a name that is not among the choices."""

from collections.abc import Iterable

from inducer.errors import InputError
from inducer.table.names import suggestion
from inducer.table.wording import listed, quoted


def unknown_name(what: str, name: str, choices: Iterable[str]) -> InputError:
    names = list(choices)
    return InputError(f"There is no {what} {quoted(name)}.{suggestion(name, names)} Choose from {listed(names, 30)}.")
