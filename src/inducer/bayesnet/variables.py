"""Variables and states by name: from the user's words to numbers, and back."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import product, repeat
from typing import Any

import numpy as np

from inducer._jit import Floats, Int32s
from inducer.algorithms.bayesnet.net import UNSEEN
from inducer.errors import InputError
from inducer.table.cells import word_for
from inducer.table.levels import LevelIndex
from inducer.table.names import locate, suggestion
from inducer.table.wording import listed, quoted

Names = str | Iterable[str]
Evidence = Mapping[str, Any] | None


class ImpossibleEvidence(InputError):
    """The evidence has probability zero, so nothing follows from it."""


class Variables:
    def __init__(self, states: Mapping[str, tuple[str, ...]]) -> None:
        self.names, self.states = list(states), list(states.values())
        self.positions = {name: position for position, name in enumerate(states)}
        self._nothing = np.full(len(states), UNSEEN, np.int32)

    @cached_property
    def levels(self) -> list[LevelIndex]:
        return [LevelIndex(states) for states in self.states]

    def position(self, name: Any) -> int:
        """Case and stray spaces are forgiven."""
        if (found := self.positions.get(name := spelt(name))) is None:
            (found,) = locate([name], self.names)
        if found is None:
            hint = suggestion(name, self.names) or f" The variables are {listed(self.names, 20)}."
            raise InputError(f"There is no variable {quoted(name)}.{hint}")
        return found

    def several(self, names: Names | None) -> list[int]:
        positions = [self.position(name) for name in as_list(names)]
        if len(set(positions)) < len(positions):
            raise InputError(f"A variable is named twice in {listed([self.names[at] for at in positions])}.")
        return positions

    def case(self, evidence: Evidence) -> Int32s:
        if evidence is not None and not hasattr(evidence, "items"):
            raise InputError(f"Give the evidence as {{variable: state}}, not as a {type(evidence).__name__}.")
        return self.case_of(() if evidence is None else evidence.items())

    def case_of(self, pairs: Iterable[tuple[Any, Any]]) -> Int32s:
        """Each variable's state. None, NaN and "" are unobserved."""
        case = self._nothing.copy()
        for name, value in pairs:
            variable = self.position(name)
            if word := spelt(value):
                state = state_of(self.levels[variable], word, self.names[variable], self.states[variable])
                if case[variable] not in (UNSEEN, state):
                    raise ImpossibleEvidence(f"The evidence gives {quoted(self.names[variable])} two states.")
                case[variable] = state
        return case

    def evidence(self, case: Int32s) -> dict[str, str]:
        return {self.names[at]: self.states[at][case[at]] for at in np.flatnonzero(case >= 0)}

    def by_state(self, numbers: Floats) -> dict[str, dict[str, float]]:
        """From a number for each state of each variable, end to end."""
        stream = iter(numbers.tolist())
        pairs = map(zip, self.states, repeat(stream))  # Each variable takes as many as it has states.
        return dict(zip(self.names, map(dict, pairs), strict=True))

    def subset(self, positions: Iterable[int]) -> dict[str, tuple[str, ...]]:
        return {self.names[at]: self.states[at] for at in positions}

    def impossible(self, case: Int32s, what: str = "The evidence") -> ImpossibleEvidence:
        seen = [f"{name}={state}" for name, state in self.evidence(case).items()]
        shown = ", ".join(seen[:8]) + ", ..." * (len(seen) > 8)
        return ImpossibleEvidence(f"{what} ({shown}) has probability zero. Correct or leave out part of it.")


def state_of(index: LevelIndex, word: str, name: str, states: Sequence[str]) -> int:
    if not (code := index.code(word)) < len(states):
        raise no_such_state(word, name, states)
    return int(code)


def no_such_state(word: str, name: str, states: Sequence[str], where: str = "") -> InputError:
    return InputError(f"{quoted(name)} has no state {quoted(word)}{where}. Its states are {listed(states, 12)}.")


def spelt(value: Any) -> str:
    """A name or a state as text: True and 1 are "True" and "1"."""
    try:
        return (value if type(value) is str else word_for(value)).strip()
    except TypeError:
        raise InputError(f"A name or a state is one string, number or Boolean, not a {type(value).__name__}.") from None


def by_states(states: Mapping[str, Sequence[str]], table: np.ndarray, asked: Names) -> dict[Any, float]:
    """{state: probability} if one name was asked about, or {(states): probability} if a list was."""
    keys = next(iter(states.values())) if _is_one(asked) else product(*states.values())
    return dict(zip(keys, table.ravel().tolist(), strict=True))


def _is_one(names: Any) -> bool:
    return isinstance(names, str) or not isinstance(names, Iterable)


def as_list(names: Any) -> list[Any]:
    return [] if names is None else [names] if _is_one(names) else list(names)
