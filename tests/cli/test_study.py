import base64
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

TARGET = "=<b>x</b> $a^$ [red]"


@pytest.fixture
def study(inducer, tmp_path):
    rng = np.random.default_rng(0)
    a = rng.normal(size=60)
    frame = pd.DataFrame(
        {"a": a, "day": np.arange(60) // 2, "w": 1 + np.arange(60) % 3, TARGET: 2 * a + rng.normal(size=60)}
    )
    frame.to_csv(tmp_path / "data.csv", index=False)
    return lambda *arguments: inducer("study", "data.csv", "--target", TARGET, "--out", "out", *arguments)


def test_writes_a_page_figures_and_numbers_and_replaces_them_only_when_asked(study):
    run = study("--learner", "tree", "--learner", "knn", "--set", "metric=manhattan", "--time", "day", "--json")
    page, figures = Path("out/study.html").read_text(), Path("out/study-figures")
    names = ["all-learning", "all-time", "knn-learning", "knn-time", "knn-validation-n_neighbors", "tree-learning"]
    names += ["tree-loss", "tree-time", "tree-validation-ccp_alpha", "tree-validation-max_depth"]
    assert sorted(path.name for path in figures.iterdir()) == [f"{n}.{kind}" for n in names for kind in ("png", "svg")]
    assert (figures / "tree-loss.png").read_bytes().startswith(b"\x89PNG")
    shown = set(map(base64.b64decode, re.findall(r'base64,([^"]+)', page)))
    assert shown == {path.read_bytes() for path in figures.glob("*.svg")}
    assert "=&lt;b&gt;x&lt;/b&gt; $a^$ [red]" in page
    assert not re.search("<b>|<script|https?:", page)

    numbers = pd.read_csv("out/study.csv").query("learner == 'knn' and figure == 'learning' and line == 'validation'")
    assert numbers["mean"].iloc[-1] == pytest.approx(run.json["learners"][1]["score"])
    assert run.json["learners"][1]["score"] < run.json["baseline"]

    assert study("--learner", "knn").refused("already holds", "--force")
    (figures / "mine.png").write_text("kept")
    fixed = ["--set", "metric=manhattan", "--set", "n_neighbors=3"]
    assert "Nearest neighbours" in study("--learner", "knn", *fixed, "--weight", "w", "--force").out
    assert {path.stem for path in figures.iterdir()} == {"knn-learning", "knn-time", "mine"}


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--learner", "c45"], "regression learner"),
        (["--set", "depth=3"], "max_depth"),
        (["--rows", "3"], "--rows"),
        (["--metric", "f1"], "rmse"),
        (["--learner", "knn", "--set", "p=-1"], "No learner could be studied"),
    ],
)
def test_bad_options_write_nothing(study, arguments, words):
    assert study(*arguments).refused(words)
    assert not Path("out").exists()
