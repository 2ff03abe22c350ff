"""Column names: making them distinct, and finding one that was typed a little differently."""

import difflib
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

from inducer.errors import InputError
from inducer.table.wording import listed, quoted


def folded(text: str) -> str:
    """Text without the differences that people do not mean: case, stray spaces and Unicode composition."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


@lru_cache(maxsize=16)
def positional_names(width: int) -> tuple[str, ...]:
    return tuple(f"x{index}" for index in range(width))


def distinct_names(names: Sequence[str]) -> tuple[list[str], list[str]]:
    """Rename repeats of `a` to `a.1`, `a.2` as pandas does, so that a frame matches its file. Also gives notices."""
    taken = set(names)
    repeats: dict[str, int] = {}
    result, notices = [], []
    for position, name in enumerate(names, 1):
        new = name
        while name in repeats and new in taken:
            repeats[name] += 1
            new = f"{name}.{repeats[name]}"
        if new != name:
            notices.append(f"Column {position} repeats the name {quoted(name)} and is called {quoted(new)}.")
        repeats.setdefault(name, 0)
        taken.add(new)
        result.append(new)
    return result, notices


def locate(wanted: Sequence[str], names: Sequence[str]) -> list[int | None]:
    """Each wanted name's position. An exact match wins; a forgiving one must be unique on both sides."""
    exact = {name: position for position, name in enumerate(names)}
    if all(name in exact for name in wanted):
        return [exact[name] for name in wanted]
    spare = _by_folded_name(set(names) - set(wanted))
    seekers = _by_folded_name(set(wanted) - set(names))
    for key, group in seekers.items():
        if len(group) == 1 and len(spare.get(key, ())) == 1:
            exact[group[0]] = exact[spare[key][0]]
    return [exact.get(name) for name in wanted]


def find(name: str, names: Sequence[str]) -> int:
    (position,) = locate([name], names)
    if position is None:
        hint = suggestion(name, names) or f" The columns are {listed(names, 20)}."
        raise InputError(f"There is no column {quoted(name)}.{hint}")
    return position


def suggestion(name: str, names: Sequence[str]) -> str:
    """A sentence offering the nearest name, or nothing."""
    groups = _by_folded_name(set(names))
    close = [] if name.isdigit() else difflib.get_close_matches(_key(name), groups, n=1)
    return f" Did you mean {' or '.join(map(quoted, sorted(groups[close[0]])))}?" if close else ""


def _key(name: str) -> str:
    """Sib Sp, sib_sp and SibSp are one name."""
    return folded(name).replace(" ", "").replace("_", "")


def _by_folded_name(names: set[str]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for name in names:
        groups.setdefault(_key(name), []).append(name)
    return groups
