"""The network that users hold."""

import math
import os
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np

from inducer._graphs import Graph
from inducer._jit import Floats, Floats2
from inducer._threads import thread_count
from inducer.algorithms.bayesnet.exact import MEMORY_LIMIT, Exact
from inducer.algorithms.bayesnet.net import Net, count_parameters
from inducer.bayesnet import formats, sampling
from inducer.bayesnet.cases import as_cases, encode_cases
from inducer.bayesnet.joint import JointTable, disjoint_groups
from inducer.bayesnet.nodes import Node, checked
from inducer.bayesnet.variables import Evidence, Names, Variables, by_states
from inducer.description import Cell, Description, Grid, printable
from inducer.errors import InputError
from inducer.table.table import Table
from inducer.table.wording import counted

_MOST_DRAWN_UNASKED = 250
_DERIVED = ("naming", "_net", "_engine")  # worked out from the nodes when first needed


class BayesianNetwork:
    """Discrete variables, each with a table of probabilities given its parents.

    >>> net = BayesianNetwork().add("ill", ["yes", "no"], [0.008, 0.992])
    >>> net.add("test", ["+", "-"], {"yes": [0.98, 0.02], "no": [0.03, 0.97]}, parents=["ill"])
    >>> net.query("ill", {"test": "+"})

    Evidence is {variable: state}. An exact answer that needs more than `memory_limit` bytes raises `TooCostly`.
    """

    def __init__(self, nodes: Iterable[Node] = (), name: str = "", *, normalise: bool = False) -> None:
        self.name = name
        self.memory_limit: float = MEMORY_LIMIT
        self._nodes = checked(list(nodes), {}, normalise)

    def add(self, name: str, states: Sequence[Any], table: Any = None, parents: Sequence[str] = ()) -> Self:
        """Add a variable whose parents are already here. `Node` describes the forms of `table`."""
        self._nodes = self._nodes | checked([Node(name, states, table, parents)], self.states, False)
        for derived in _DERIVED:
            vars(self).pop(derived, None)
        return self

    @property
    def variables(self) -> list[str]:
        return list(self._nodes)

    @property
    def states(self) -> dict[str, tuple[str, ...]]:
        return {name: tuple(node.states) for name, node in self._nodes.items()}

    @property
    def parents(self) -> dict[str, tuple[str, ...]]:
        return {name: tuple(node.parents) for name, node in self._nodes.items()}

    @property
    def tables(self) -> dict[str, np.ndarray]:
        """Read-only, each with an axis for every parent and a last one for the variable's own states."""
        return {name: node.table for name, node in self._nodes.items()}

    @property
    def arcs(self) -> list[tuple[str, str]]:
        return [(parent, name) for name, node in self._nodes.items() for parent in node.parents]

    @property
    def n_parameters(self) -> int:
        """The numbers that are free to vary: all but one in each row of each table."""
        return count_parameters(self.tables.values())

    def topological_order(self) -> list[str]:
        return [self.naming.names[at] for at in self._net.order]

    def markov_blanket(self, variable: str) -> set[str]:
        """The variable's parents, its children and their other parents."""
        return set(self.naming.subset(self._net.markov_blanket(self.naming.position(variable))))

    def d_separated(self, a: Names, b: Names, given: Names = ()) -> bool:
        """Whether the graph alone makes a and b independent once `given` are known. Each is a name or several."""
        return self._net.d_separated(*(set(self.naming.several(names)) for names in (a, b, given)))

    def independent(self, a: Names, b: Names, given: Names = (), tolerance: float = 1e-9) -> bool:
        """Whether a and b are independent given `given`, by the graph or else by the numbers."""
        one, other, known = (list(self.naming.subset(g)) for g in disjoint_groups(self.naming, a, b, given))
        if self.d_separated(one, other, known):
            return True
        return self.joint(one + other + known).independent(one, other, known, tolerance)

    def query(self, variables: Names, evidence: Evidence = None) -> dict[Any, float]:
        """{state: probability} for one variable, or {(states): probability} for a list."""
        return by_states(*self._joint(variables, evidence), variables)

    def joint(self, variables: Names | None = None, evidence: Evidence = None) -> JointTable:
        """The full table of some variables, or of all, given the evidence."""
        return JointTable(*self._joint(self.variables if variables is None else variables, evidence))

    def marginals(self, evidence: Evidence = None) -> dict[str, dict[str, float]]:
        """{variable: {state: probability}} for every variable."""
        log, shares = self._exact.marginals(case := self.naming.case(evidence))
        if log == -math.inf:
            raise self.naming.impossible(case)
        return self.naming.by_state(shares)

    def marginals_batch(
        self, cases: Any, *, impossible: Literal["raise", "nan"] = "raise", n_jobs: int | None = None
    ) -> dict[str, Floats2]:
        """{variable: array[rows, states]} for a table of cases. Blank cells and absent columns are unobserved."""
        if impossible not in ("raise", "nan"):
            raise InputError(f"impossible is 'raise' or 'nan', not {impossible!r}.")
        codes, origin = encode_cases(self.naming, cases)
        logs, shares = self._exact.marginals_batch(codes, thread_count(n_jobs))
        if len(rows := np.flatnonzero(logs == -math.inf)) and impossible == "raise":
            raise self.naming.impossible(codes[:, rows[0]], f"The case at {origin.place(rows[0])}")
        shares[:, rows] = math.nan
        ends = self._net.slots.tolist()
        return {name: shares[ends[at] : ends[at + 1]].T for at, name in enumerate(self._nodes)}

    def log_probability(self, evidence: Evidence) -> float:
        """The natural logarithm of P(evidence); -inf if it is impossible."""
        return min(0.0, self._exact.log_probability(self.naming.case(evidence)))

    def log_probability_batch(self, cases: Any, *, n_jobs: int | None = None) -> Floats:
        return self._exact.log_probabilities(encode_cases(self.naming, cases)[0], thread_count(n_jobs))

    def probability(self, event: Evidence, given: Evidence = None) -> float:
        """P(event | given), each as {variable: state}."""
        asked, known = self.naming.case(event), self.naming.case(given)
        if (log := self._exact.log_probability(known)) == -math.inf:
            raise self.naming.impossible(known)
        if ((asked >= 0) & (known >= 0) & (asked != known)).any():
            return 0.0
        return min(1.0, math.exp(self._exact.log_probability(np.maximum(asked, known)) - log))

    def most_probable(self, evidence: Evidence = None) -> dict[str, str]:
        """The most probable explanation: the likeliest states of all variables together, the observed ones too."""
        names = self.naming
        if (states := self._exact.most_probable(case := names.case(evidence))) is None:
            raise names.impossible(case)
        return {name: own[state] for name, own, state in zip(names.names, names.states, states, strict=True)}

    def sample(
        self, n: int, random_state: Any = None, *, evidence: Evidence = None, n_jobs: int | None = None
    ) -> Table:
        """n independent cases, drawn parents first. Those that disagree with the evidence are drawn again."""
        case = self.naming.case(evidence)
        codes = sampling.draw(self._net, self.naming, case, n, random_state, thread_count(n_jobs))
        return as_cases(self.naming, codes)

    def estimate(
        self,
        evidence: Evidence = None,
        method: str = "weighting",
        n: int = 100_000,
        random_state: Any = None,
        *,
        n_jobs: int | None = None,
    ) -> sampling.Estimates:
        """Every marginal and its standard error from n samples, by likelihood "weighting", "rejection" or "gibbs"."""
        case = self.naming.case(evidence)
        return sampling.estimate(self._net, self.naming, case, method, n, random_state, thread_count(n_jobs))

    def write(self, path: str | os.PathLike[str], format: str | None = None) -> None:
        """Write BIF, XMLBIF, Hugin or UAI, or a drawing as DOT or SVG. The file's ending gives the format."""
        formats.write(path, self.to_text(format or formats.format_named_by(path)))

    def to_text(self, format: str = "bif") -> str:
        """What `write` would write, for the format bif, xmlbif, net, uai, dot or svg."""
        if (format := formats.known(format)) not in formats.MODULES:
            return self.to_dot() if format == "dot" else self.to_svg()
        return formats.MODULES[format].write(self.name, list(self._nodes.values()))

    def to_dot(self) -> str:
        return self._graph().to_dot()

    def to_svg(self) -> str:
        return self._graph().to_svg()

    def describe(self) -> Description:
        facts = {"variables": len(self._nodes), "arcs": len(self.arcs), "parameters": self.n_parameters}
        rows: list[list[Cell]] = [[n.name, ", ".join(n.parents), ", ".join(n.states)] for n in self._nodes.values()]
        grid = Grid("Variables", ["variable", "parents", "states"], rows)
        return Description(f"Bayesian network {self.name}".strip(), dict(facts), [grid])

    def __repr__(self) -> str:
        size = f"{counted(len(self._nodes), 'variable')} and {counted(len(self.arcs), 'arc')}"
        return printable(f"<BayesianNetwork {self.name} of {size}>" if self.name else f"<BayesianNetwork of {size}>")

    def _repr_svg_(self) -> str | None:
        return self.to_svg() if len(self._nodes) + len(self.arcs) // 2 <= _MOST_DRAWN_UNASKED else None

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in _DERIVED}

    def _graph(self) -> Graph:
        at = self.naming.positions
        return Graph(self.variables, [(at[parent], at[child]) for parent, child in self.arcs])

    def _joint(self, variables: Names, evidence: Evidence) -> tuple[dict[str, tuple[str, ...]], np.ndarray]:
        targets, case = self.naming.several(variables), self.naming.case(evidence)
        if not targets:
            raise InputError("Name at least one variable to ask about.")
        log, table = self._exact.joint(targets, case)
        if log == -math.inf:
            raise self.naming.impossible(case)
        return self.naming.subset(targets), table

    @cached_property
    def naming(self) -> Variables:
        """Finds variables and states from the words of a user."""
        return Variables(self.states)

    @cached_property
    def _net(self) -> Net:
        if not self._nodes:
            raise InputError("The network has no variables yet. Add some with net.add(name, states, table, parents).")
        position = self.naming.positions.__getitem__
        return Net([tuple(map(position, own)) for own in self.parents.values()], list(self.tables.values()))

    @property
    def _exact(self) -> Exact:
        limit, engine = vars(self).get("_engine", (None, None))
        if limit != self.memory_limit or engine is None:
            engine = Exact(self._net, self.memory_limit)
            self._engine = self.memory_limit, engine
        return engine


def read_network(
    path: str | os.PathLike[str], format: str | None = None, *, normalise: bool = False
) -> BayesianNetwork:
    """Read BIF, XMLBIF, Hugin or UAI, gzipped or not. `normalise` rescales rows that do not sum to 1."""
    name, nodes = formats.read(path, format)
    return BayesianNetwork(nodes, name, normalise=normalise)


def read_evidence(path: str | os.PathLike[str], network: BayesianNetwork) -> dict[str, str]:
    """Read a UAI evidence file, whose numbers count the network's variables and states from 0."""
    return formats.uai.read_evidence(*formats.load_text(path), network.states)
