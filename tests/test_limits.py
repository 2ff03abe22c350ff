"""What docs/limits.md promises."""

import csv
import multiprocessing
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Barrier

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import inducer
from inducer.cli import main
from inducer.export import to_dot, to_rules
from tests.export.engines import assert_exported
from tests.learners import answers
from tests.modelfile.samples import FOLDER, NAMES, rows_for

ROOT = Path(__file__).parents[1]


def test_a_tree_ten_thousand_levels_deep_is_saved_described_and_exported(tmp_path):
    X, y = pd.DataFrame({"x": np.arange(10_001.0)}), np.arange(10_001) % 2
    inducer.save(inducer.DecisionTreeClassifier().fit(X, y), tmp_path / "deep.inducer")
    model = inducer.load(tmp_path / "deep.inducer")
    assert model.describe().facts["depth"] == 10_000
    assert_array_equal(model.predict(X), y)
    assert (to_rules(model).count("\n"), to_dot(model).count("->")) == (10_001, 20_000)
    assert_exported(model, X[::2499])


_UNDER_A_CAP = """
import numpy as np, pandas as pd, inducer
from inducer.cli import main
from tests.learners import ENTRIES, mixed_table, quick
from tests.memory import cap_memory

def attempt(model, X, y):
    try:
        return f"predicts {len(model.fit(X, y).predict(X[:3]))}"
    except inducer.InputError as error:
        return error

tree, numbers = inducer.DecisionTreeClassifier(max_depth=4, n_jobs=1), np.random.default_rng(0).random((100_000, 10))
tree.fit(*mixed_table(type(tree))).predict(mixed_table(type(tree))[0][:3])  # compiling is not capped
cap_memory(2**28)
for _, task, cls in ENTRIES:
    if task == "classification":
        assert "100,000 classes" in str(attempt(quick(cls, n_jobs=1), numbers, np.arange(100_000))), cls
print(attempt(inducer.SVC(), numbers, np.arange(100_000) % 1001))
print(attempt(inducer.PolynomialRegression(degree=3), numbers.T, np.arange(10.0)))
print(attempt(inducer.MLPRegressor((20_000, 20_000)), numbers[:50], np.arange(50.0)))
print(attempt(tree, numbers[:10_000, :1], np.arange(10_000)))
print(attempt(tree, numbers.T, np.arange(10) % 2))
print(attempt(tree, pd.DataFrame({"a": pd.Categorical(range(100_000))}), numbers[:, 0] > 0.5))
"""


def test_limits_are_refused_and_large_tables_are_learned_under_a_memory_cap():
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    lines = subprocess.check_output([sys.executable, "-c", _UNDER_A_CAP], cwd=ROOT, env=environment, text=True)
    expected = ["SVC takes 1,000", "100,000 terms", "limit is 100,000,000", *["predicts 3"] * 3]
    assert all(words in line for words, line in zip(expected, lines.splitlines(), strict=True)), lines


def answers_of_sample(model, name):
    return answers(model, rows_for(name, count=300))


@pytest.mark.parametrize("name", NAMES)
def test_threads_may_share_the_first_prediction_of_a_loaded_model(name):
    model, gate = inducer.load(FOLDER / f"{name}.inducer"), Barrier(4)

    def predict(_):
        gate.wait()
        return answers_of_sample(model, name)

    with ThreadPoolExecutor(4) as pool:
        for found in list(pool.map(predict, range(4))):
            assert_array_equal(found, answers_of_sample(model, name))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_predicts_on_threads_with_its_parents_model():
    X, name = rows_for("", count=40_000), "forest-classification"
    model = inducer.load(FOLDER / f"{name}.inducer").set_params(n_jobs=2)
    expected = model.predict_proba(X)  # starts the pool of threads, which a child does not inherit
    child = multiprocessing.get_context("fork").Process(
        target=lambda: assert_array_equal(model.predict_proba(X), expected), daemon=True
    )
    child.start()
    child.join(120)
    assert child.exitcode == 0


_PREDICT = """
import sys, inducer
from inducer._jit import on_compile
with on_compile(lambda: print("compiled")):
    print(inducer.load(sys.argv[1]).predict([[2.0]]).round(6).item())
"""


@pytest.fixture
def install(tmp_path):
    """A copy of the package that has compiled nothing, and a function that starts a prediction with it."""
    package = shutil.copytree(Path(inducer.__file__).parent, tmp_path / "inducer", ignore=lambda *_: ["__pycache__"])
    inducer.save(inducer.LinearRegression().fit([[0.0], [1.0], [3.0]], [1, 3, 7]), tmp_path / "line")

    def start(**settings):
        environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
        command = [sys.executable, "-c", _PREDICT, tmp_path / "line"]
        environment |= {"PYTHONPATH": str(tmp_path), **settings}
        return subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)

    return package, start


def test_a_read_only_install_without_a_home_compiles_for_itself(install, tmp_path):
    package, start = install
    for folder in {path.parent for path in package.rglob("*.py")}:
        (folder / "__pycache__").touch()  # a file in the way stops even root, as permissions do not
    nowhere = str(tmp_path / "line" / "home")
    assert start(HOME=nowhere, XDG_CACHE_HOME=nowhere).communicate()[0].split() == ["compiled", "5.0"]
    assert not list(tmp_path.rglob("*.kernel"))


def test_two_first_runs_at_once_leave_a_cache_that_works(install):
    start = install[1]
    assert [run.communicate()[0].split()[-1] for run in [start(), start()]] == ["5.0", "5.0"]
    assert start().communicate()[0].split() == ["5.0"]


def test_no_cell_of_the_predictions_runs_as_a_formula(tmp_path):
    ids = [f"=HYPERLINK({row})" for row in range(57)] + ["-", "-12", "+4"]
    table = pd.DataFrame({"@id": ids, "x": np.arange(60) % 6, "y": np.where(np.arange(60) % 6 < 3, "+A1", "-1")})
    data, out = str(tmp_path / "data.csv"), str(tmp_path / "out.csv")
    table.to_csv(data, index=False)
    assert main(["fit", data, "--target", "y", "--learner", "tree", "--type", "@id=id", "--out", str(tmp_path)]) == 0
    assert main(["predict", str(tmp_path), data, "--coverage", "0.8", "--out", out]) == 0
    cells = {cell for row in csv.reader(Path(out).read_text().splitlines()) for cell in row}
    assert {cell for cell in cells if cell.startswith(tuple("=+-@"))} == {"-", "-12", "+4", "-1"}
    assert {"'@id", "'+A1", "'=HYPERLINK(0)"} <= cells
