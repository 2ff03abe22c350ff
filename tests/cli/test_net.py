from pathlib import Path

import pytest

from inducer.bayesnet import BayesianNetwork, read_network


@pytest.fixture(autouse=True)
def net(tmp_path):
    model = BayesianNetwork().add("ill", ["yes", "no"], [0.008, 0.992])
    model.add("level", [">=7.5", "<7.5", "never"], [[0.98, 0.02, 0], [0.03, 0.97, 0]], ["ill"]).write(
        tmp_path / "n.bif"
    )


def test_a_query(inducer):
    asked = ["net", "query", "n.bif", "ILL", "--evidence", "level=>=7.5"]
    assert inducer(*asked, "--json").json["marginals"] == {"ill": pytest.approx({"yes": 0.2085106, "no": 0.7914894})}
    assert "0.2085" in inducer(*asked).out
    assert inducer(*asked, "--most-probable", "--json").json["most_probable"] == {"ill": "no"}
    assert "0.7915" in inducer(*asked, "--most-probable").out
    assert "0.00784" in inducer("net", "query", "n.bif", "--joint").out
    Path("e.evid").write_text("1 1 0")
    assert inducer("net", "query", "n.bif", "--evidence-file", "e.evid", "--json").json["evidence"] == {
        "level": ">=7.5"
    }


@pytest.mark.parametrize("method", ["weighting", "rejection", "gibbs"])
def test_a_sampled_query_has_standard_errors(inducer, method):
    asked = ["net", "query", "n.bif", "-e", "level=>=7.5", "--method", method, "-n", 20_000]
    found = inducer(*asked, "--json").json
    assert abs(found["marginals"]["ill"]["yes"] - 0.2085) < 4 * found["std_errors"]["ill"]["yes"] < 0.1
    assert "standard error" in inducer(*asked).out


def test_a_table_of_cases(inducer):
    Path("cases.csv").write_text("ill,level\n,>=7.5\n,\nyes,<7.5\n")
    rows = inducer("net", "query", "n.bif", "ill", "--cases", "cases.csv").rows
    assert [float(row["p_ill=yes"]) for row in rows] == pytest.approx([0.2085106, 0.008, 1])


def test_sample_learn_and_convert(inducer):
    assert inducer("net", "sample", "n.bif", "-n", 20_000, "--out", "s.csv", "--json").json["rows"] == 20_000
    assert {row["ill"] for row in inducer("net", "sample", "n.bif", "-n", 5, "-e", "ill=yes").rows} == {"yes"}
    assert len(inducer("net", "learn", "s.csv", "--out", "a.net", "--json").json["arcs"]) == 1
    assert inducer("net", "learn", "s.csv", "--network", "n.bif", "--out", "b.xml").status == 0
    assert inducer("net", "convert", "a.net", "c.bif").status == 0
    for file in ("b.xml", "c.bif"):
        assert read_network(file).query("ill", {"level": ">=7.5"})["yes"] == pytest.approx(0.2085, abs=0.04)
    assert "n0 -> n1" in inducer("net", "convert", "n.bif", "--to", "dot").out
    assert "no names" in inducer("net", "convert", "n.bif", "--out", "n.uai").err


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("query none.bif", "no such file"),
        ("query n.bif il", "Did you mean 'ill'"),
        ("query n.bif -e ill", "VAR=STATE"),
        ("query n.bif -e ill=maybe", "Its states are"),
        ("query n.bif -e ill=yes -e ill=no", "two states"),
        ("query n.bif -e level=never", "probability zero"),
        ("query n.bif --memory 1e-9", "sampling"),
        ("query n.bif --joint --method gibbs", "only one"),
        ("convert n.bif", "--to"),
        ("convert n.bif n.bif", "not be overwritten"),
        ("convert n.bif n.txt", "End it in"),
        ("sample n.bif -n 99999999999", "at a time"),
    ],
)
def test_bad_input(inducer, arguments, words):
    assert inducer("net", *arguments.split()).refused(words)
