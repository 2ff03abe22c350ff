"""`inducer theory version-space`."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from inducer.cli import terminal
from inducer.cli.arguments import Data, Encoding, Header, Ignore, Json, Separator
from inducer.cli.reading import Reading
from inducer.errors import InputError

if TYPE_CHECKING:
    from inducer.table import Table
    from inducer.theory import CandidateElimination


def version_space(
    data: Data,
    target: Annotated[str, Option(metavar="COL", help="The column of labels.")],
    positive: Annotated[str | None, Option(metavar="CLASS", help="The concept's label. Default: like yes.")] = None,
    ignore: Ignore = None,
    list_all: Annotated[bool, Option("--list", help="List every hypothesis that fits.")] = False,
    population: Annotated[Path | None, Option(metavar="FILE", help="Check exhaustion on these labelled rows.")] = None,
    epsilon: Annotated[float, Option(metavar="E", help="The error allowed on the population.")] = 0.1,
    delta: Annotated[float, Option(metavar="D", help="The chance that Haussler's promise fails.")] = 0.05,
    separator: Separator = None,
    header: Header = None,
    encoding: Encoding = None,
    as_json: Json = False,
) -> None:
    """Find every conjunction that fits a table of categories."""
    from inducer.theory import CandidateElimination, InconsistentData
    from inducer.theory.checks import check_fraction

    epsilon, delta = check_fraction("epsilon", epsilon), check_fraction("delta", delta)
    reading = Reading(separator=separator, header=header, encoding=encoding)
    table = reading.whole(data, [target])
    X, y = _examples(table, target, ignore or [])
    document: dict[str, Any] = {"rows": len(table), "attributes": X.columns}
    try:
        space = CandidateElimination(positive).fit(X, y)
    except InconsistentData as error:
        conflict = [{"row": row, "place": table.origin.place(row), "label": y[row]} for row in error.rows]
        document |= {"consistent": False, "count": 0, "S": [], "G": [], "conflict": conflict}
    else:
        document |= _summary(space, X, y, delta)
        if list_all:
            document["hypotheses"] = space.hypotheses()
        if population is not None:
            everyone = _examples(reading.whole(population, [target]), target, [])
            found = space.epsilon_exhausted(*everyone, epsilon)
            document["exhaustion"] = {"epsilon": epsilon, "exhausted": found.exhausted, "worst": found.worst_error}
    _show(document, as_json)


def _examples(table: "Table", target: str, ignore: list[str]) -> tuple["Table", Any]:
    """Every attribute is a category, even one that is spelt in digits."""
    dropped = {table.find(name) for name in (target, *ignore)}
    if dropped.issuperset(table.columns):
        raise InputError("No column is left to describe the concept with. Ignore fewer.")
    table = table.with_kinds({name: "category" for name, kind in table.kinds.items() if kind != "category"})
    return table.drop(*dropped), table[target]


def _summary(space: "CandidateElimination", X: "Table", y: Any, delta: float) -> dict[str, Any]:
    from inducer.theory import FindS, HausslerBound

    find_s, query = FindS(space.positive).fit(X, y), _within_limit(space.best_query)
    promise = HausslerBound(space.class_size_).solve(examples=len(X), delta=delta)
    return {
        "consistent": True,
        "positive": str(space.classes_[1]),
        "count": _within_limit(space.count),
        "class_size": space.class_size_,
        "S": space.S_,
        "G": space.G_,
        "conflict": [],
        "find_s": {"mistakes": find_s.mistakes_, "mistake_bound": find_s.mistake_bound_},
        "best_query": query and query._asdict(),
        "haussler": {name: getattr(promise, name) for name in ("epsilon", "delta", "vacuous", "assumes")},
    }


def _within_limit(search: Callable[[], Any]) -> Any:
    """The boundaries are worth showing even if a further search is refused."""
    from inducer.theory import SearchTooLarge

    try:
        return search()
    except SearchTooLarge as error:
        terminal.notice(str(error))
        return None


def _show(document: dict[str, Any], as_json: bool) -> None:
    from inducer.report import theory as wording

    if as_json:
        terminal.show_json(document)
        return
    headline, sections = wording.version_space_text(document)
    terminal.say(headline)
    for title, lines in sections.items():
        terminal.show_list(title, lines)
