"""The manual's Python examples run, page by page, beside small made-up files with the names that they use."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.utils import get_tags

import inducer
from inducer.bayesnet import BayesianNetwork
from inducer.catalog import CATALOG

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = re.compile(r"^```python\n(.*?)^```$", re.MULTILINE | re.DOTALL)
# These are read from the top by a newcomer, so they may take no name for granted.
COMPLETE = {"README.md", "tour.md", "guide-library.md", "explain.md"}


def made_up_tables(n_rows=160):
    random = np.random.default_rng(0)
    size, plan = random.uniform(1, 60, n_rows).round(1), random.choice(["basic", "plus", "family"], n_rows)
    signal = size / 10 + 2 * (plan == "basic") + random.normal(size=n_rows)
    customers = pd.DataFrame({"tenure": size, "plan": plan, "spend": random.gamma(4, 10, n_rows).round(2)})
    labelled = customers.assign(churn=np.where(signal > 4, "yes", "no"))
    sport = [["Sunny", "Warm", "High", "Yes"], ["Sunny", "Warm", "Low", "Yes"], ["Rainy", "Cold", "High", "No"]]
    return {
        "customers.csv": labelled,
        "churn.csv": labelled,
        "new.csv": customers[:5],
        "cars.csv": pd.DataFrame({"weight": 900 + 20 * size, "origin": plan, "mpg": 36 - 3 * signal}),
        "houses.csv": pd.DataFrame({"MSSubClass": random.choice([20, 60], n_rows), "SalePrice": 1e4 * (9 + signal)}),
        "sport.csv": pd.DataFrame(sport, columns=["Sky", "Air", "Humidity", "EnjoySport"]),
    }


def write_files():
    for name, frame in made_up_tables().items():
        frame.to_csv(name, index=False)
    net = BayesianNetwork()
    net.add("HYPOVOLEMIA", ["TRUE", "FALSE"], [0.2, 0.8])
    net.add("BP", ["LOW", "HIGH"], [[0.6, 0.4], [0.3, 0.7]], parents=["HYPOVOLEMIA"])
    net.write("alarm.bif")


def usual_names():
    """What a reference page's fragments may assume: rows, labels that also serve as numbers, and a fitted model."""
    table = inducer.read_table("customers.csv")
    X, y = table.drop("churn"), (table["churn"] == "yes").astype(int)
    names = {"inducer": inducer, "table": table, "X": X, "y": y, "model": inducer.LogisticRegression().fit(X, y)}
    Path("inducer-results").mkdir()
    inducer.save(inducer.calibrate(names["model"], X, y), "inducer-results/model.inducer")
    names |= {f"X_{part}": X[:60] for part in ("holdout", "test", "new")}
    labels = {f"y_{part}": y[:60] for part in ("holdout", "test")}
    return names | labels | {"new_rows": X[:5]}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    "page", [page for page in PAGES if EXAMPLE.search(page.read_text("utf-8"))], ids=lambda p: p.name
)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_files()
    text, names = page.read_text("utf-8"), {} if page.name in COMPLETE else usual_names()
    for example in EXAMPLE.finditer(text):
        if "import onnxruntime" in example[1]:
            pytest.importorskip("onnxruntime", reason="onnxruntime has no wheel for this Python")
        lines_above = "\n" * text.count("\n", 0, example.start(1))  # so that a traceback points into the page
        exec(compile(lines_above + example[1], str(page), "exec"), names)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"^```.*?^```$", "", page.read_text("utf-8"), flags=re.MULTILINE | re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings], path


def test_the_class_reference_is_complete_and_right():
    text = (ROOT / "docs" / "classes.md").read_text("utf-8")
    assert [name for name in inducer.__all__ if f"`{name}`" not in text] == []
    for name, learner in CATALOG.items():
        cells = next(line for line in text.splitlines() if f"| `{name}` |" in line).split("|")[1:]
        for task, cls in learner.estimators.items():
            assert cls.__name__ in cells[task == "regression"]
            abilities = [get_tags(cls()).input_tags.sparse, hasattr(cls, "partial_fit")]
            assert ["yes" in cell for cell in cells[3:5]] == abilities
