"""A joint distribution written out in full."""

import math
from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np

from inducer._jit import Int32s
from inducer.bayesnet.nodes import NOWHERE, as_array, clean_states, is_rounding
from inducer.bayesnet.variables import Evidence, Names, Variables, by_states, spelt
from inducer.description import Description, Grid
from inducer.errors import InputError

_ROWS_SHOWN = 64


class JointTable:
    """A probability for each combination of states: an array with an axis for each variable, or {states: probability}.

    >>> weather = JointTable({"storm": [True, False], "lightning": [True, False]}, [[0.25, 0.40], [0.05, 0.30]])
    >>> weather.probability({"lightning": True}, given={"storm": True})
    """

    def __init__(self, states: Mapping[str, Sequence[Any]], probabilities: Any) -> None:
        self.states = {spelt(name): clean_states(spelt(name), own, NOWHERE) for name, own in states.items()}
        if not states or len(self.states) < len(states):
            raise InputError("A joint table needs one or more variables, with different names.")
        array = as_array(probabilities, self.states, "The joint table", NOWHERE)
        if not ((array >= 0).all() and is_rounding(array.sum(), array.size)):
            raise InputError(f"A joint table must sum to 1 and hold nothing negative. This sums to {array.sum():.6g}.")
        self.probabilities, self._variables = array / array.sum(), Variables(self.states)
        self.probabilities.flags.writeable = False

    @property
    def variables(self) -> list[str]:
        return list(self.states)

    @property
    def n_parameters(self) -> int:
        return self.probabilities.size - 1

    def probability(self, event: Evidence, given: Evidence = None) -> float:
        """P(event | given), each as {variable: state}."""
        return float(_agreeing(self._given(given), self._variables.case(event)).sum())

    def joint(self, variables: Names | None = None, evidence: Evidence = None) -> "JointTable":
        """The table of some variables given the evidence: a marginal or a conditional distribution."""
        kept = self._variables.several(self.variables if variables is None else variables)
        return JointTable(self._variables.subset(kept), _summed_to(self._given(evidence), kept))

    def query(self, variables: Names, evidence: Evidence = None) -> dict[Any, float]:
        """{state: probability} for one variable, or {(states): probability} for a list."""
        table = self.joint(variables, evidence)
        return by_states(table.states, table.probabilities, variables)

    def marginals(self, evidence: Evidence = None) -> dict[str, dict[str, float]]:
        table = self.joint(None, evidence)
        return {name: table.query(name) for name in self.states}

    def independent(self, one: Names, other: Names, given: Names = (), tolerance: float = 1e-9) -> bool:
        """Whether P(one, other | given) = P(one | given) P(other | given) for all states that `given` can have."""
        groups = disjoint_groups(self._variables, one, other, given)
        shape = [math.prod(self.probabilities.shape[at] for at in group) for group in groups]
        table = _summed_to(self.probabilities, [at for group in groups for at in group]).reshape(shape)
        totals = table.sum(axis=(0, 1))
        table = table[..., totals > 0] / totals[totals > 0]
        return bool(np.abs(table - table.sum(axis=1, keepdims=True) * table.sum(axis=0)).max() <= tolerance)

    def __repr__(self) -> str:
        pairs = zip(product(*self.states.values()), self.probabilities.ravel()[:_ROWS_SHOWN].tolist(), strict=False)
        rows = [[*states, share] for states, share in pairs]
        grid = Grid(f"{len(rows):,} of {self.probabilities.size:,} rows", [*self.states, "probability"], rows)
        return repr(Description("Joint table", {}, [grid]))

    def _given(self, evidence: Evidence) -> np.ndarray:
        table = _agreeing(self.probabilities, case := self._variables.case(evidence))
        if not table.any():
            raise self._variables.impossible(case)
        return table / table.sum()


def disjoint_groups(variables: Variables, one: Names, other: Names, given: Names) -> list[list[int]]:
    groups = [variables.several(names) for names in (one, other, given)]
    if not all(groups[:2]) or len({at for group in groups for at in group}) < sum(map(len, groups)):
        raise InputError("Independence is between two groups of variables, given a third. None may be in two groups.")
    return groups


def _agreeing(table: np.ndarray, case: Int32s) -> np.ndarray:
    where, result = tuple(slice(None) if state < 0 else state for state in case), np.zeros_like(table)
    result[where] = table[where]
    return result


def _summed_to(table: np.ndarray, kept: list[int]) -> np.ndarray:
    return np.moveaxis(table, kept, range(len(kept))).sum(axis=tuple(range(len(kept), table.ndim)))
