import random
import re

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from inducer import InputError
from inducer.bayesnet import BayesianNetwork, read_evidence, read_network
from tests.reference.bayesnet import random_network

FORMATS = ["bif", "xml", "net", "uai"]
QUIRKS = """/* A comment
over two lines */ network "a quirky one" { property "url = {x}"; }
probability ( wet | saison, hose ) {
  (hiver, on) 0.7, 0.3;  // rows in any order
  default 0.5, 0.5;
  (été, off) 1e-1 .9;
}
variable saison { type discrete [2] { été, hiver }; property link = http://example.org/a ; }
variable "hose" { type discrete[2] { "on" "off" }; }
variable wet { type discrete [ 2 ] { very wet, <5/dry }; }
probability ( "hose" "saison" ) { table 0.6 0.05 0.4 0.95 ; }
probability ( saison ) { table 0.25, 0.75; }
"""


@pytest.fixture
def read(tmp_path):
    def from_text(text, **options):
        (tmp_path / "file").write_bytes(text.encode() if isinstance(text, str) else text)
        return read_network(tmp_path / "file", **options)

    return from_text


def assert_same(one, other, names=True):
    assert not names or (one.name, one.states, one.parents) == (other.name, other.states, other.parents)
    for table, twin in zip(one.tables.values(), other.tables.values(), strict=True):
        assert_array_equal(table, twin, strict=True)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_bif_is_read_by_name(read, encoding):
    net = read(QUIRKS.replace("\n", "\r\n").encode(encoding))
    assert net.states == {"saison": ("été", "hiver"), "hose": ("on", "off"), "wet": ("very wet", "<5/dry")}
    assert_allclose(net.tables["wet"][..., 0], [[0.5, 0.1], [0.7, 0.5]])
    assert_allclose(net.tables["hose"], [[0.6, 0.4], [0.05, 0.95]])


@pytest.mark.parametrize("ending", [*FORMATS, "bif.gz"])
def test_round_trips_keep_every_name_and_bit(read, tmp_path, ending):
    odd = BayesianNetwork(name="a & b").add('R&D <"€">, net', ["<18", "65+", "a\\", "/* x", "http://y", "% #", "; }"])
    odd.add("n0", ["table", "two words", "2_5"], parents=odd.variables).add("node", ["(", '"'], parents=odd.variables)
    for net in (read(QUIRKS), odd, *map(random_network, range(5))):
        net.write(tmp_path / f"net.{ending}")
        assert_same(read_network(tmp_path / f"net.{ending}"), net, names=ending != "uai")


def test_every_public_file_is_read_but_one(public, shared_data):
    for path in sorted((shared_data / "networks").iterdir()):
        if path.name == "pedigree1.uai":
            with pytest.raises(InputError, match=r"pedigree1\.uai, line 340: The table of '0' sums to 0"):
                read_network(path)
        elif path.suffix != ".evid":
            assert public(path.name).n_parameters > 0
    assert (len(public("link.bif").variables), len(public("link.bif").arcs)) == (724, 1125)
    assert public("alarm.bif").n_parameters == 509
    assert_allclose(public("hugin-test1.net").tables["C4"], [0.1, 0.9])


def test_one_network_in_several_formats(public, shared_data):
    expected = public("alarm.bif").marginals({"BP": "LOW", "HISTORY": True})
    for variable, shares in public("alarm.net").marginals({"BP": "LOW", "HISTORY": True}).items():
        assert shares == pytest.approx(expected[variable], abs=1e-6)
    clinic = public("ChestClinic.uai")
    assert (evidence := read_evidence(shared_data / "networks/ChestClinic.evid", clinic)) == {"6": "0"}
    dyspnoea = public("asia.bif").query("dysp", {"xray": "yes"})["yes"]
    assert clinic.query("7", evidence)["0"] == pytest.approx(dyspnoea)
    assert public("asia.unbbayes.net").query("D", {"X": "yes"})["yes"] == pytest.approx(dyspnoea)
    assert len(read_evidence(shared_data / "networks/pedigree1.evid", public("pigs.bif"))) == 10


@pytest.mark.parametrize("file", ["alarm.bif", "alarm.agrum.bifxml", "alarm.net"])
def test_pyagrum_reads_what_we_write_and_the_original_alike(public, shared_data, tmp_path, file):
    gum, net = pytest.importorskip("pyagrum"), public(file)
    net.write(tmp_path / file)
    for path in (tmp_path / file, shared_data / "networks" / file):
        engine = gum.LazyPropagation(gum.loadBN(str(path)))
        engine.setEvidence({"BP": "LOW"})
        for name, shares in net.marginals({"BP": "LOW"}).items():
            assert_allclose(list(shares.values()), engine.posterior(name).toarray(), atol=1e-6)


@pytest.mark.parametrize("format", FORMATS)
def test_a_row_that_does_not_sum_to_one_is_refused_with_its_line(read, format):
    text = read(QUIRKS).to_text(format).replace("0.95", "0.85")
    line = text[: text.index("0.85")].count("\n") + 1
    with pytest.raises(InputError, match=rf"table of '(hose|1)' sums to 0.9, not 1, for .* \(line {line}\)"):
        read(text)
    assert_allclose(list(read(text, normalise=True).tables.values())[1][1], [0.05 / 0.9, 0.85 / 0.9])


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("( saison ) { table", "( saison | wet ) { default", "line 12: The parents of 'saison' close a cycle"),
        ("  default 0.5, 0.5;\n", "", "line 3: .* no row for saison=été, hose=on"),
        ("(hiver, on)", "(été, off)", "line 6: .* second time"),
        ("(hiver, on)", "(winter, on)", "line 4: 'saison' has no state 'winter'"),
        ("0.7, 0.3", "0.7, 0_3", "line 4: Expected a number"),
        ("[2] { été", "[3] { été", "line 8: 'saison' is said to have 3 states"),
        ("probability ( saison ) { table 0.25, 0.75; }", "", "line 8: The variable 'saison' has no table"),
    ],
)
def test_faults_in_bif_are_located(read, old, new, words):
    with pytest.raises(InputError, match=words):
        read(QUIRKS.replace(old, new))


def test_entities_are_neither_expanded_nor_fetched(read, tmp_path):
    (tmp_path / "outside.dtd").write_text('<!ENTITY e "outside">')
    body, outside = read(QUIRKS).to_text("xml").partition("\n")[2], (tmp_path / "outside.dtd").as_uri()
    for doctype in (
        '[<!ENTITY a "aaaa"><!ENTITY e "&a;&a;&a;">]',
        f'[<!ENTITY e SYSTEM "{outside}">]',
        f'[<!ENTITY % p SYSTEM "{outside}"> %p;]',
        f'SYSTEM "{outside}"',
    ):
        with pytest.raises(InputError, match="never expanded"):
            read(f"<!DOCTYPE BIF {doctype}>" + body.replace("quirky", "&e;"))
    assert read(f'<!DOCTYPE BIF SYSTEM "{outside}">' + body).name == "a quirky one"


def test_a_small_file_cannot_ask_for_much_memory(read):
    names = [f"v{at}" for at in range(24)]
    text = "".join(f"variable {name} {{ type discrete [2] {{a, b}}; }}" for name in [*names, "x", "y"])
    text += "".join(f"probability ({name} | {', '.join(names)}) {{ default 1, 0; }}" for name in "xy")
    for small in (
        text,
        "BAYES 1 99999999999",
        "BAYES 1 2 1 1 0 99999999999",
        "<a>" * 10_000,
        'network "' + '\\"' * 50_000,
    ):
        with pytest.raises(InputError):
            read(small)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("format", [*FORMATS, "quirks", "evidence"])
def test_a_damaged_file_gives_a_network_or_an_input_error(read, tmp_path, format):
    net, chance, n_read = read(QUIRKS), random.Random(0), 0
    text = {"quirks": QUIRKS, "evidence": "1\n2\n0 1\n2 0\n"}.get(format) or net.to_text(format)
    pieces = re.findall(r"[\w.]+|\s+|.", text)
    spare = [*pieces, *'"\\/*%#&|<>{}();\0', "", "-1", "0", "1e999", "nan", "9" * 5000, "²", "class", "default", "&#0;"]
    for _ in range(400):
        damaged = pieces[: chance.randrange(len(pieces)) + 1] if chance.random() < 0.1 else pieces.copy()
        for _ in range(chance.randint(1, 3)):
            at = chance.randrange(len(damaged) + 1)
            damaged[at : at + chance.choice([0, 1, 1, 6])] = [chance.choice(spare)]
        try:
            if format == "evidence":
                (tmp_path / "evid").write_text("".join(damaged), "utf-8")
                shares = net.marginals(read_evidence(tmp_path / "evid", net))
            else:
                shares = read("".join(damaged)).marginals()
        except InputError:
            continue
        n_read += 1
        assert_allclose([np.sum(list(own.values())) for own in shares.values()], 1)
    assert 0 < n_read < 400
