"""Options that several commands take together. Typer itself knows only single ones."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """A parameter whose type is a NamedTuple becomes an option for each field."""
    parameters = inspect.signature(command).parameters
    groups = {name: one.annotation for name, one in parameters.items() if hasattr(one.annotation, "_fields")}

    @wraps(command)
    def run(**given: Any) -> None:
        grouped = {name: group(*map(given.pop, group._fields)) for name, group in groups.items()}
        command(**given, **grouped)

    spread: list[inspect.Parameter] = []
    for name, parameter in parameters.items():
        spread += inspect.signature(groups[name]).parameters.values() if name in groups else [parameter]
    run.__signature__ = inspect.Signature([one.replace(kind=one.KEYWORD_ONLY) for one in spread])  # type: ignore[attr-defined]
    run.__annotations__ = {one.name: one.annotation for one in spread}
    return run
