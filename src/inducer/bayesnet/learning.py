"""Learning a network's tables, and its arcs, from a table of cases."""

import math
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice, pairwise
from numbers import Real
from typing import Any

import numpy as np

from inducer._jit import Floats
from inducer._threads import thread_count
from inducer.algorithms.bayesnet import structure as search
from inducer.algorithms.bayesnet.counts import Cases
from inducer.algorithms.bayesnet.exact import MEMORY_LIMIT
from inducer.algorithms.bayesnet.net import UNSEEN, Codes, Net, Parents
from inducer.algorithms.bayesnet.parameters import completed, em_steps, family_counts, from_counts
from inducer.algorithms.cuts import cut_points
from inducer.bayesnet.cases import encode_cases, is_list_of_cases, open_cases
from inducer.bayesnet.network import BayesianNetwork
from inducer.bayesnet.nodes import Node
from inducer.bayesnet.sampling import generator, whole_number
from inducer.bayesnet.variables import Variables
from inducer.errors import InputError
from inducer.table import Column, Table, as_table, numerals
from inducer.table.assemble import RawTable, assemble
from inducer.table.series import Series
from inducer.table.wording import listed

STRUCTURES, SCORES, PRIORS = ("hill_climb", "chow_liu", "tan", "naive"), ("bic", "bdeu"), ("uniform", "bdeu")
_MOST_STATES, _MOST_NUMBERS = 200, 20  # in a column of categories, and in one of numbers that is not cut
_MOST_VARIABLES = 2000
_FILLINGS = 3
_MAX_ITER, _TOL = 500, 1e-7  # of EM


def learn_tables(
    network: BayesianNetwork,
    cases: Any,
    *,
    alpha: float = 0.0,
    prior: str = "uniform",
    sample_weight: Any = None,
    max_iter: int = _MAX_ITER,
    tol: float = _TOL,
    random_state: Any = 0,
    n_jobs: int | None = None,
) -> BayesianNetwork:
    """A network with the same arcs and states, and tables learned from the cases.

    `alpha=0` is maximum likelihood. Otherwise the tables are the means under a Dirichlet prior, which adds `alpha` to
    every count or, with `prior="bdeu"`, spreads `alpha` cases over each table. With blank cells or absent columns, EM
    runs until a step gains less than `tol` in log likelihood per case.
    """
    codes = encode_cases(network.naming, cases)[0]
    data = Cases(codes, network._net.sizes, _weights(sample_weight, codes.shape[1]))
    return _fitted(network, data, alpha, prior, max_iter, tol, generator(random_state), thread_count(n_jobs))


def learn_network(
    cases: Any,
    structure: str | Mapping[str, Sequence[str]] = "hill_climb",
    *,
    target: str | None = None,
    score: str = "bic",
    sample_size: float = 1.0,
    max_parents: int = 4,
    n_bins: int = 5,
    alpha: float = 1.0,
    prior: str = "bdeu",
    sample_weight: Any = None,
    random_state: Any = 0,
    n_jobs: int | None = None,
) -> BayesianNetwork:
    """Learn a variable for each column, the arcs between them, and their tables as `learn_tables` does.

    `structure` is "hill_climb" on the `score` "bic" or "bdeu" (with its equivalent `sample_size`), "chow_liu", "tan",
    "naive", or {variable: parents}. A `target` is the root of a Chow-Liu tree, or else a parent of every variable.
    A column of more than 20 different numbers is cut into `n_bins` ranges.
    """
    table, rng, n_threads = _as_table(cases), generator(random_state), thread_count(n_jobs)
    weights = _weights(sample_weight, len(table))
    variables, codes = _discretised(table, weights, whole_number("n_bins", n_bins, 2))
    data = Cases(codes, list(map(len, variables.states)), weights)
    if isinstance(structure, Mapping):
        given = {variables.position(child): tuple(variables.several(own)) for child, own in structure.items()}
        parents: Parents = [given.get(at, ()) for at in range(len(codes))]
    else:
        method = _method(structure, target, score, sample_size, max_parents)
        parents = _arcs(method, data, None if target is None else variables.position(target), rng, n_threads)
    names = variables.names
    nodes = [Node(name, variables.states[at], None, [names[p] for p in parents[at]]) for at, name in enumerate(names)]
    return _fitted(BayesianNetwork(nodes), data, alpha, prior, _MAX_ITER, _TOL, rng, n_threads)


def range_names(cuts: Sequence[float], spell: Callable[[float], str] = numerals.spell) -> list[str]:
    """For the bins that the cuts make: <=2, 2..5 and >5. The ends are as short as keeps them apart."""
    for digits in range(6, 18):
        if len(set(ends := [spell(float(f"{cut:.{digits}g}")) for cut in cuts])) == len(cuts):
            break
    names = [f"{low}..{high}" for low, high in pairwise(ends)]
    return [f"<={ends[0]}", *names, f">{ends[-1]}"] if ends else ["any"]


def _method(structure: str, target: str | None, score: str, sample_size: float, max_parents: int) -> search.Method:
    if _choose("structure", structure, STRUCTURES) in ("tan", "naive") and target is None:
        raise InputError(f"The structure {structure} needs a target (--target): the class column.")
    size = _amount("sample_size", sample_size, 1e-300) if _choose("score", score, SCORES) == "bdeu" else None
    return search.Method(structure, size, whole_number("max_parents", max_parents, 0))


def _arcs(method: search.Method, data: Cases, target: int | None, rng: np.random.Generator, n_threads: int) -> Parents:
    """Scores need complete cases, so gaps are drawn from the latest network, and the search repeated."""
    if data.codes.min() >= 0 or method.name != "hill_climb":
        return search.find_parents(method, data, target, n_threads)
    filled, parents = data, search.find_parents(method._replace(name="chow_liu"), data, target, n_threads)
    for _ in range(_FILLINGS):
        counts = family_counts(filled, parents)
        net = from_counts(parents, counts, [np.full(table.shape, 1 / table.size) for table in counts])
        filled = Cases(completed(net, data.codes, rng, MEMORY_LIMIT, n_threads), net.sizes, data.weights)
        parents = search.find_parents(method, filled, target, n_threads)
    return parents


def _fitted(
    network: BayesianNetwork,
    data: Cases,
    alpha: float,
    prior: str,
    max_iter: int,
    tol: float,
    rng: np.random.Generator,
    n_threads: int,
) -> BayesianNetwork:
    alpha, spread = _amount("alpha", alpha, 0), _choose("prior", prior, PRIORS) == "bdeu"
    counts = family_counts(data, network._net.parents)
    priors = [np.full(table.shape, alpha / table.size if spread else alpha) for table in counts]
    net = from_counts(network._net.parents, counts, priors)
    if data.codes.min() < 0:
        steps = em_steps(_start(network._net, counts, rng), data, priors, network.memory_limit, n_threads)
        net = _converged(steps, whole_number("max_iter", max_iter, 1), _amount("tol", tol, 0) * data.weights.sum())
    nodes = (replace(node, table=table) for node, table in zip(network._nodes.values(), net.tables, strict=True))
    return BayesianNetwork(nodes, network.name)


def _start(given: Net, counts: list[np.ndarray], rng: np.random.Generator) -> Net:
    """The given tables matter only where nothing was counted. Noise breaks the symmetry of a hidden variable."""
    return from_counts(given.parents, counts, [t + rng.uniform(0.01, 0.3, t.shape) / t.shape[-1] for t in given.tables])


def _converged(steps: Iterator[tuple[float, Net]], max_iter: int, enough: float) -> Net:
    before = -math.inf
    for objective, net in islice(steps, max_iter):
        if objective - before <= enough:
            return net
        before = objective
    warnings.warn(f"EM was still gaining after {max_iter:,} steps. Raise max_iter to go on.", stacklevel=4)
    return net


def _as_table(cases: Any) -> Table:
    if not (isinstance(cases, Mapping) or is_list_of_cases(cases)):
        return as_table(cases)
    given = open_cases(cases)
    cells: list[Any] = list(map(given.column, range(given.shape[1])))
    return assemble(RawTable(given.names or (), cells, named=True))


def _discretised(table: Table, weights: Floats, n_bins: int) -> tuple[Variables, Codes]:
    columns = {name: _states(series, weights, n_bins) for name, series in zip(table.columns, table.series, strict=True)}
    kept = {name: found for name, found in columns.items() if found is not None}
    if not 0 < len(kept) <= _MOST_VARIABLES:
        raise InputError(f"A network is learned from 1 to {_MOST_VARIABLES:,} columns of categories or numbers.")
    if left := [name for name in columns if name not in kept]:
        cause = f"blank, constant, text, dates, ids or over {_MOST_STATES} categories"
        warnings.warn(f"These columns are left out, being {cause}: {listed(left)}.", stacklevel=3)
    codes = np.array([own for _, own in kept.values()], np.int32)
    return Variables({name: tuple(states) for name, (states, _) in kept.items()}), codes


def _states(series: Series, weights: Floats, n_bins: int) -> tuple[Sequence[str], np.ndarray] | None:
    """A column's states and each row's."""
    if series.kind == "category" and 0 < len(levels := series.levels()) <= _MOST_STATES:
        words = series.cells.as_words()
        codes = Column("", "category", levels).level_codes(words)
        return levels, np.where(codes < len(levels), codes, UNSEEN).take(words.codes)
    if series.kind != "number" or (missing := series.missing()).all():
        return None
    values = series.numbers().astype(np.float64)
    if len(distinct := np.unique(values[~missing])) <= _MOST_NUMBERS:
        return list(map(numerals.spell, distinct.tolist())), np.where(missing, UNSEEN, distinct.searchsorted(values))
    (cuts,) = cut_points(values[:, None], np.zeros(1, np.int64), weights, n_bins)
    return range_names(cuts.tolist()), np.where(missing, UNSEEN, cuts.searchsorted(values))


def _weights(given: Any, n_cases: int) -> Floats:
    try:
        weights = np.ones(n_cases) if given is None else np.array(given, np.float64)
        if weights.shape == (n_cases,) and weights.min() >= 0 and 0 < weights.sum() < math.inf:
            return weights
    except (TypeError, ValueError):
        pass
    raise InputError(f"sample_weight needs a finite number from 0 for each of the {n_cases:,} cases, not all 0.")


def _choose(name: str, value: str, choices: Sequence[str]) -> str:
    if value not in choices:
        raise InputError(f"{name} is one of {', '.join(choices)}; not {value!r}.")
    return value


def _amount(name: str, value: Any, least: float) -> float:
    if not isinstance(value, Real) or not least <= float(value) < 1e100:
        raise InputError(f"{name} must be a number {'above' if least else 'from'} 0, not {value!r}.")
    return float(value)
