import math
import pickle
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from inducer import InputError
from inducer.algorithms.bayesnet import circuit, exact
from inducer.bayesnet import BayesianNetwork, ImpossibleEvidence, JointTable, Node, TooCostly
from tests.reference import bayesnet as reference
from tests.reference.bayesnet import random_evidence, random_network

BOOLEAN = [True, False]
PUBLIC = """asia cancer earthquake survey sachs child alarm insurance hailfinder hepar2 win95pts andes pigs water munin1
pathfinder link"""


def numbers(marginals):
    return np.concatenate([list(shares.values()) for shares in marginals.values()])


def disease():
    net = BayesianNetwork().add("ill", BOOLEAN, [0.008, 0.992])
    return net.add("test", [1, 0], {True: [0.98, 0.02], False: {0: 0.97, 1: 0.03}}, ["ill"])


def star(n_children):
    children = [Node(f"c{at}", ["on", "off"], [[0.9, 0.1], [0.1, 0.9]], ["root"]) for at in range(n_children)]
    return BayesianNetwork([Node("root", ["on", "off"]), *children])


def all_pairs(n_roots):
    """Observing every child ties all the roots together."""
    roots = [Node(f"r{at}", ["0", "1"], [0.4, 0.6]) for at in range(n_roots)]
    table = [[0.9, 0.1], [0.3, 0.7], [0.4, 0.6], [0.2, 0.8]]
    pairs = [
        Node(one.name + other.name, ["0", "1"], table, [one.name, other.name]) for one, other in combinations(roots, 2)
    ]
    return BayesianNetwork(roots + pairs), {node.name: "1" for node in pairs}


@pytest.fixture(params=["whole", "sliced", "either"])
def route(request, monkeypatch):
    """Makes small networks take the ways of large ones."""
    if request.param != "whole":
        monkeypatch.setattr(exact, "_SMALL", 0)
        monkeypatch.setattr(exact, "_WORTH_SLICING", 0 if request.param == "sliced" else 2)
        monkeypatch.setattr(circuit, "_PRODUCTS_PER_CALL", 20)


@pytest.mark.kernels
@pytest.mark.usefixtures("route")
@pytest.mark.parametrize("seed", range(25))
def test_elimination_agrees_with_enumeration(seed):
    net = random_network(seed, 1 + seed % 7, zeros=0.4 * (seed % 3 > 0))
    cases = [random_evidence(net, case) for case in range(9)]
    batch, logs = net.marginals_batch(cases, impossible="nan"), net.log_probability_batch(cases)
    names = net.variables[::-2][:3]
    for row, evidence in enumerate(cases):
        total = reference.probability(net, evidence)
        assert_allclose(np.exp([net.log_probability(evidence), logs[row]]), total, rtol=1e-10)
        if not total:
            assert all(np.isnan(shares[row]).all() for shares in batch.values())
            for ask in (net.marginals, net.most_probable, lambda given: net.query(names, given)):
                with pytest.raises(ImpossibleEvidence):
                    ask(evidence)
            continue
        for name, shares in net.marginals(evidence).items():
            expected = list(reference.posterior(net, [name], evidence).values())
            assert_allclose([list(shares.values()), batch[name][row]], [expected] * 2, atol=1e-12)
        assert net.query(names[0], evidence) == pytest.approx(net.marginals(evidence)[names[0]])
        assert net.query(names, evidence) == pytest.approx(reference.posterior(net, names, evidence))
        best = net.most_probable(evidence)
        assert best.items() >= evidence.items()
        assert net.probability(best) == pytest.approx(max(share for _, share in reference.worlds(net, evidence)))


@pytest.mark.kernels
def test_tables_larger_than_an_inner_list():
    net, evidence = all_pairs(9)
    assert net.query("r3", evidence)["1"] == pytest.approx(reference.posterior(net, ["r3"], evidence)["1",])


@pytest.mark.parametrize("name", PUBLIC.split())
def test_marginals_agree_with_pyagrum(public, name):
    gum = pytest.importorskip("pyagrum")
    net, peer = public(name + ".bif" + ".gz" * (name == "pathfinder")), gum.BayesNet()
    for variable, states in net.states.items():  # pyAgrum cannot read every file, but it can hold every network.
        peer.add(gum.LabelizedVariable(variable, "", len(states)))
    peer.addArcs([(parent, child) for child, parents in net.parents.items() for parent in reversed(parents)])
    for variable, table in net.tables.items():
        peer.cpt(variable).fillWith(table.ravel().tolist())
    case = net.sample(1, 0)
    evidence = {variable: case[variable][0] for variable in net.variables[:: {"link": 2, "munin1": 3}.get(name, 5)]}
    engine = gum.LazyPropagation(peer)
    engine.setEvidence({variable: net.states[variable].index(state) for variable, state in evidence.items()})
    expected = np.concatenate([engine.posterior(variable).toarray() for variable in net.variables])
    assert_allclose(numbers(net.marginals(evidence)), expected, atol=1e-9)


def test_published_posteriors(public):
    assert public("aima-alarm.xml").query("B", {"J": True, "M": "true"})["true"] == pytest.approx(
        0.2841718354, abs=1e-10
    )
    calls = {"JohnCalls": True, "MaryCalls": True}
    assert public("earthquake.bif").query("Burglary", calls)["True"] == pytest.approx(0.5565220622, abs=1e-10)


def test_the_disease_test():
    assert disease().query("ill", {"test": 1})["True"] == pytest.approx(0.2085106383, abs=1e-10)
    assert disease().probability({"ill": True}, given={"test": 1.0}) == pytest.approx(0.2085106383, abs=1e-10)
    assert disease().probability({"ill": True}, given={"ill": False}) == 0


def test_fourteen_parameters_against_thirty_one():
    parents = {"A": "", "B": "", "C": "AB", "D": "BC", "E": "CD"}
    net = BayesianNetwork(Node(name, BOOLEAN, parents=list(own)) for name, own in parents.items())
    assert (net.n_parameters, net.joint().n_parameters) == (14, 31)
    assert net.markov_blanket("B") == {"A", "C", "D"}
    assert not net.d_separated("A", "B", "E")
    assert net.independent("A", "B", "E"), "the tables are uniform"


@pytest.mark.usefixtures("route")
def test_801_children_do_not_underflow():
    net, evidence = star(801), {f"c{at}": "on" if at < 401 else "off" for at in range(801)}
    assert net.query("root", evidence)["on"] == pytest.approx(0.9)
    assert net.query(["root", "c0"], evidence)["on", "on"] == pytest.approx(0.9)
    assert net.log_probability(evidence) == pytest.approx(-963.871, abs=1e-3)
    assert net.most_probable(evidence)["root"] == "on"
    assert_allclose(net.marginals_batch([evidence, {"c0": "off"}] * 5)["root"][:, 0], [0.9, 0.1] * 5)


@pytest.mark.usefixtures("route")
def test_impossible_evidence_in_an_unconnected_part():
    net = disease().add("a", BOOLEAN).add("b", BOOLEAN, np.eye(2), ["a"])
    with pytest.raises(ImpossibleEvidence, match="a=True, b=False"):
        net.query("ill", {"a": True, "b": False})
    with pytest.raises(ImpossibleEvidence, match="row index 1"):
        net.marginals_batch({"a": [True, True], "b": [True, False]})
    assert net.log_probability({"a": True, "b": False}) == -math.inf


def test_a_costly_query_is_refused_and_a_cheap_one_of_the_same_network_is_not():
    net, evidence = all_pairs(32)
    for ask in (net.marginals, net.most_probable, net.log_probability, lambda given: net.query("r0", given)):
        with pytest.raises(TooCostly, match=r"limit is 2 GiB.*sampling"):
            ask(evidence)
    with pytest.raises(TooCostly):
        net.joint()
    assert net.query("r0r1")["0"] == pytest.approx(0.16 * 0.9 + 0.24 * 0.7 + 0.36 * 0.2)
    assert net.estimate({"r0r1": "1"}, n=500, random_state=0).effective_size > 100


def test_under_a_low_limit_the_marginals_come_in_pieces():
    net, evidence = all_pairs(12)[0], {"r0r1": "1", "r1r5": "0"}
    expected, net.memory_limit = numbers(net.marginals(evidence)), 20_000
    with pytest.raises(TooCostly):
        net.most_probable(evidence)
    assert_allclose(numbers(net.marginals(evidence)), expected)
    assert_allclose(np.hstack(list(net.marginals_batch([evidence]).values()))[0], expected)


@pytest.mark.parametrize("form", [dict, pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("n", [1, 100])
def test_a_batch_takes_booleans_numbers_and_blanks(form, n):
    found = disease().marginals_batch(form({"test": [1.0, None, 0.0, None] * n, "ILL": [None, None, None, True] * n}))
    assert_allclose(found["ill"][:, 0], [0.2085106383, 0.008, 0.00016 / (0.00016 + 0.992 * 0.97), 1] * n)


def test_a_state_called_none_is_no_blank():
    net = BayesianNetwork().add("pain", ["None", "Mild"])
    assert_array_equal(net.marginals_batch(pd.DataFrame({"pain": ["None", None]}))["pain"], [[1, 0], [0.5, 0.5]])


def test_mistaken_names_are_explained():
    net = disease()
    with pytest.raises(InputError, match="Did you mean 'test'"):
        net.query("ill", {"tests": 1})
    with pytest.raises(InputError, match=r"no state 'NA'\. Its states are '1', '0'"):
        net.query("ill", {"test": "NA"})
    with pytest.raises(InputError, match=r"no state '2' \(row index 1\)"):
        net.marginals_batch({"test": [1, 2]})
    with pytest.warns(UserWarning, match="ignored: 'tset'"):
        net.marginals_batch({"ill": [True], "tset": [1]})
    for wrong in ({"other": [1]}, {"test": 1}):
        with pytest.raises(InputError):
            net.marginals_batch(wrong)


def test_threads_and_copies_answer_alike():
    net = random_network(0, 60, zeros=0)
    cases = [random_evidence(net, seed) for seed in range(50)]
    expected = [net.marginals(case) for case in cases]
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(pickle.loads(pickle.dumps(net)).marginals, cases)) == expected
    one, two = (np.hstack(list(net.marginals_batch(cases * 8, n_jobs=n_jobs).values())) for n_jobs in (1, 2))
    assert_array_equal(one, two)


@pytest.mark.parametrize("seed", range(10))
def test_d_separation_blocks_every_path_and_implies_independence(seed):
    net = random_network(seed, 6, zeros=0)
    table = net.joint()
    for at, (one, other) in enumerate(combinations(net.variables, 2)):
        given = [name for name in random_evidence(net, at, 0.4) if name not in (one, other)]
        assert net.d_separated(one, other, given) == reference.d_separated(net, one, other, given)
        assert net.independent(one, other, given) == table.independent(one, other, given)


def test_a_plain_joint_table():
    rows = {(True, True): 0.25, (True, False): 0.40, (False, True): 0.05, (False, False): 0.30}
    table = JointTable({"storm": BOOLEAN, "lightning": BOOLEAN}, rows)
    assert table.probability({"storm": False}) == pytest.approx(0.35)
    assert table.query("lightning", {"storm": True})["True"] == pytest.approx(0.25 / 0.65)
    assert table.query(["lightning", "storm"])["True", "False"] == pytest.approx(0.05)
    assert not table.independent("storm", "lightning")
    thunder = table.probabilities[..., None] * np.array([[0.8, 0.2], [0.1, 0.9]])
    three = JointTable({**table.states, "thunder": BOOLEAN}, thunder)
    assert three.independent("thunder", "storm", given="lightning")
    assert not three.independent("thunder", "storm")
    with pytest.raises(ImpossibleEvidence):
        JointTable({"a": BOOLEAN}, [1, 0]).marginals({"a": False})
    with pytest.raises(InputError):
        JointTable({"a": BOOLEAN}, [0.5, 0.6])


@pytest.mark.parametrize(
    ("nodes", "words"),
    [
        ([Node("a", BOOLEAN, parents=["b"]), Node("b", BOOLEAN, parents=["a"])], "cycle: a -> b -> a"),
        ([Node("a", BOOLEAN, parents=["a"])], "cycle: a -> a"),
        ([Node("a", BOOLEAN, [0.5, 0.49])], "'a' sums to 0.99"),
        ([Node("a", BOOLEAN, [1.5, -0.5])], "no probability"),
        ([Node("a", BOOLEAN, [math.nan, 1])], "no probability"),
        ([Node("a", BOOLEAN, {True: 1})], "nothing for a=False"),
        ([Node("a", BOOLEAN), Node("b", [1, 2, 3], np.full((3, 2), 1 / 3), ["a"])], "needs \\(2, 3\\)"),
        ([Node("a", [1, "1"])], "two states"),
        ([Node("a", BOOLEAN)] * 2, "two variables"),
        ([Node("a", BOOLEAN, parents=["b"])], "not a variable"),
    ],
)
def test_a_faulty_network_is_refused(nodes, words):
    with pytest.raises(InputError, match=words):
        BayesianNetwork(nodes)
