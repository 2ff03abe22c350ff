from pathlib import Path

import pandas as pd
import pytest

from inducer import DecisionTreeClassifier, load, predict_interval, predict_set, save
from inducer.theory import agnostic_samples, haussler_samples, holdout_bound, holdout_size, vc_samples

MODEL = "out/model.inducer"
FRUIT = "colour,size,ripe\n[red],1,yes\n[red],2,yes\ngreen,1,no\n"


@pytest.mark.parametrize(
    ("options", "examples"),
    [
        ("--hypotheses 10 --delta 0.2", 40),
        ("--hypotheses 2^2000", haussler_samples(2**2000, 0.1, 0.05)),
        ("--hypotheses 2.5e400 --agnostic", agnostic_samples(25 * 10**399, 0.1, 0.05)),
        ("--vc-dimension 3", vc_samples(3, 0.1, 0.05)),
        ("--class conjunctions --dimensions 10", 140),
        ("--class boolean-functions --dimensions 20", haussler_samples(2**2**20, 0.1, 0.05)),
        ("--class hyperplanes --dimensions 10", vc_samples(11, 0.1, 0.05)),
    ],
)
def test_samples(inducer, options, examples):
    arguments = ["theory", "samples", "--epsilon", "0.1", *options.split()]
    assert inducer(*arguments, "--json").json["examples"] == examples
    assert f"With {examples:,} examples" in inducer(*arguments).out


def test_samples_solves_for_the_figure_left_out(inducer):
    arguments = ["theory", "samples", "--hypotheses", "10", "--examples"]
    assert inducer(*arguments, 40, "--delta", 0.2, "--json").json["epsilon"] == pytest.approx(0.0978, abs=1e-4)
    assert inducer(*arguments, 40, "--epsilon", 0.1, "--json").json["delta"] == pytest.approx(0.1832, abs=1e-4)
    assert "vacuous" in inducer(*arguments, 2).out


def test_bound(inducer):
    arguments = ["theory", "bound", "--errors", 12, "--examples", 200, "--precision", 0.01]
    found = inducer(*arguments, "--json").json
    assert (found["error_at_most"], found["holdout_rows"]) == (holdout_bound(12, 200, 0.05), holdout_size(0.06, 0.01))
    assert "at most 0.09541" in inducer(*arguments).out


def test_vc(inducer):
    assert inducer("theory", "vc", "boxes", "--dimensions", 3, "--json").json["vc_dimension"] == 6
    assert inducer("theory", "vc", "convex-polygons", "--json").json["unbounded"]
    Path("square.csv").write_text("x,y\n0,0\n0,1\n1,0\n1,1\n")
    assert "+ (0, 1)\n  + (1, 0)" in inducer("theory", "vc", "half-spaces", "--points", "square.csv").out
    assert inducer("theory", "vc", "finite", "--table", "square.csv", "--json").json["witness"] == ["x", "y"]


def test_version_space(inducer):
    Path("fruit.csv").write_text(FRUIT)
    arguments = ["theory", "version-space", "fruit.csv", "--target", "ripe", "--list", "--population", "fruit.csv"]
    found = inducer(*arguments, "--json").json
    assert found["S"] == found["G"] == found["hypotheses"] == [["[red]", "?"]]
    assert (found["count"], found["class_size"], found["exhaustion"]["exhausted"]) == (1, 10, True)
    assert "colour = [red]" in inducer(*arguments).out


def test_conflicting_rows_are_named_by_line(inducer):
    Path("fruit.csv").write_text(FRUIT + "[red],2,no\n")
    run = inducer("theory", "version-space", "fruit.csv", "--target", "ripe")
    assert all(words in run.out for words in ["empty", "line 3 of", "line 5 of"])


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("samples --hypotheses 10 --epsilon 1", "epsilon must lie"),
        ("samples --hypotheses 10 --epsilon 0.1 --delta 0", "delta must lie"),
        ("samples --hypotheses 10 --epsilon 0.1 --delta 0.1 --examples 5", "exactly two"),
        ("samples --hypotheses 10", "--epsilon"),
        ("samples --epsilon 0.1", "--hypotheses"),
        ("samples --hypotheses many --epsilon 0.1", "whole number"),
        ("samples --hypotheses 9^999999999 --epsilon 0.1", "too large"),
        ("samples --class convex-polygons --epsilon 0.1", "unbounded"),
        ("samples --vc 3 --epsilon 0.1 --agnostic", "finite class"),
        ("bound --errors 5 --examples 3", "errors must"),
        ("bound --errors 1 --examples 3 --delta nan", "delta must lie"),
        ("bound --precision 1e-200", "Ask for less"),
        ("bound", "--errors"),
        ("vc blobs", "half-spaces"),
        ("vc finite", "--table"),
        ("vc boxes --dimensions 0", "dimensions"),
        ("vc boxes --points data.csv", "numbers"),
        ("vc finite --table data.csv", "two labels"),
        ("version-space data.csv --target plan", "--positive"),
        ("version-space data.csv --target churn --epsilon 2", "epsilon must lie"),
    ],
)
def test_bad_input(inducer, frame, line, words):
    assert inducer("theory", *line.split()).refused(words)


def test_coverage_adds_label_sets(inducer, fit, frame):
    frame.replace({"yes": "=a|b"}).to_csv("data.csv", index=False)
    fit()
    expected = predict_set(load(MODEL), frame, 0.97)
    rows = inducer("predict", MODEL, "data.csv", "--coverage", 0.97, "--json").json["predictions"]
    assert [set(row["label_set"]) for row in rows] == expected
    cells = [row["label_set"] for row in inducer("predict", MODEL, "data.csv", "--coverage", 0.97).rows]
    assert cells[expected.index({"=a|b", "no"})] == '"=a|b"|no'
    assert inducer("predict", MODEL, "data.csv", "--coverage", 0.999).refused("60 calibration rows")
    assert inducer("predict", MODEL, "data.csv", "--coverage", 90).refused("between 0 and 1")


def test_coverage_sets_the_width(inducer, fit, frame):
    fit(target="spend")
    for options, coverage in ([], 0.9), (["--coverage", 0.5], 0.5):
        rows = pd.DataFrame(inducer("predict", MODEL, "data.csv", *options).rows)
        assert (
            rows[["lower", "upper"]].map(float).to_numpy().tolist()
            == predict_interval(load(MODEL), frame, coverage).tolist()
        )


def test_coverage_needs_a_calibration(inducer, frame):
    save(DecisionTreeClassifier().fit(frame[["age"]], frame.churn), "mine.inducer")
    assert inducer("predict", "mine.inducer", "data.csv", "--coverage", 0.9).refused("inducer.calibrate")


@pytest.mark.parametrize("target", ["churn", "spend"])
def test_loading_and_saving_again_loses_nothing(fit, target):
    fit(target=target)
    save(load(MODEL), "again.inducer")
    assert Path("again.inducer").read_bytes() == Path(MODEL).read_bytes()


def test_fit_shows_class_bounds_and_the_outlook(fit):
    out = fit("--precision", 0.03).out
    assert all(words in out for words in ["Error bound for each class", "Would more rows help?", "within 3 points"])
