"""Bayesian networks by enumeration, as the textbook defines them."""

import math
from collections import Counter
from itertools import product

import numpy as np

from inducer.bayesnet import BayesianNetwork, Node


def random_network(seed, n_variables=7, zeros=0.3, most_states=3, most_parents=3):
    """Declared in no particular order, with one-state variables, zeros and unconnected parts."""
    rng, nodes = np.random.default_rng(seed), []
    sizes = rng.choice([1, *[*range(2, most_states + 1)] * 4], n_variables)
    for variable, size in enumerate(sizes):
        parents = rng.permutation(variable)[: rng.integers(most_parents + 1)]
        table = rng.uniform(0.05, 1, [*sizes[parents], size]) ** 2
        table *= (rng.random(table.shape) > zeros) | (table == table.max(axis=-1, keepdims=True))
        nodes.append(Node(f"v{variable}", [f"s{state}" for state in range(size)], table, [f"v{p}" for p in parents]))
    return BayesianNetwork([nodes[at] for at in rng.permutation(n_variables)], normalise=True)


def random_evidence(net, seed, share=0.3):
    rng = np.random.default_rng(seed)
    return {name: str(rng.choice(states)) for name, states in net.states.items() if rng.random() < share}


def worlds(net, evidence):
    """Each assignment that agrees with the evidence, and its probability."""
    states, parents, tables = net.states, net.parents, net.tables
    for values in product(*([evidence[name]] if name in evidence else own for name, own in states.items())):
        world = dict(zip(states, values, strict=True))
        at = {name: states[name].index(state) for name, state in world.items()}
        yield world, math.prod(tables[name][*(at[parent] for parent in parents[name]), at[name]] for name in states)


def probability(net, evidence):
    return sum(share for _, share in worlds(net, evidence))


def posterior(net, names, evidence):
    shares = dict.fromkeys(product(*(net.states[name] for name in names)), 0.0)
    for world, share in worlds(net, evidence):
        shares[tuple(world[name] for name in names)] += share
    return {key: share / sum(shares.values()) for key, share in shares.items()}


def d_separated(net, one, other, given):
    """Whether every path is blocked."""
    arcs = set(net.arcs)

    def is_known_below(name):
        return name in given or any(is_known_below(child) for parent, child in arcs if parent == name)

    def passes(before, middle, after):
        return is_known_below(middle) if {(before, middle), (after, middle)} <= arcs else middle not in given

    def is_open(path):
        if path[-1] == other:
            return all(map(passes, path, path[1:], path[2:]))
        steps = (name for name in net.variables if name not in path and {(name, path[-1]), (path[-1], name)} & arcs)
        return any(is_open([*path, name]) for name in steps)

    return not is_open([one])


def family_score(rows, sizes, child, parents, sample_size=None):
    """BIC, or BDeu as the product of each row's chance given those before it."""
    n_rows, n_states = math.prod(sizes[parent] for parent in parents), sizes[child]
    cells, groups, total = Counter(), Counter(), 0.0
    for row in rows:
        key = tuple(row[parent] for parent in parents)
        if sample_size:
            prior = sample_size / n_rows
            total += math.log((cells[key, row[child]] + prior / n_states) / (groups[key] + prior))
        cells[key, row[child]] += 1
        groups[key] += 1
    fit = sum(count * math.log(count / groups[key]) for (key, _), count in cells.items())
    return total if sample_size else fit - math.log(len(rows)) / 2 * n_rows * (n_states - 1)
