"""What shows only in a process of its own: imports, pipes, terminals and signals."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.selection.tables import customers

INDUCER = [sys.executable, "-m", "inducer"]
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX pipes, terminals and signals")


@pytest.mark.parametrize(
    "arguments",
    [
        ["--help"],
        ["fit", "--help"],
        ["inspect", "data.csv"],
        ["theory", "samples", "--hypotheses", "10", "--epsilon", "0.1"],
        ["theory", "bound", "--errors", "1", "--examples", "10"],
        ["theory", "vc", "circles"],
        ["theory", "version-space", "data.csv", "--target", "churn"],
    ],
)
def test_quick_commands_import_nothing_slow(arguments, frame, tmp_path):
    slow = {"sklearn", "numba", "matplotlib"} | ({"numpy"} if "--help" in arguments else set())
    assert not imported_by(arguments, tmp_path) & slow


def test_predicting_imports_neither_the_other_learners_nor_the_compiler(fit, inducer, tmp_path):
    fit()
    inducer(*(arguments := ["predict", "out", "data.csv"]))
    imported = imported_by(arguments, tmp_path)
    assert "inducer.algorithms.tree.predict" in imported
    assert not imported & {"inducer.algorithms.svm", "inducer.algorithms.neural", "numba.np.linalg", "matplotlib"}


def test_what_scikit_learn_was_spared_at_first_still_works():
    code = """
import sys
from inducer.cli.imports import quick_imports
with quick_imports():
    import sklearn.base
print("scipy.stats._stats_py" in sys.modules, "pandas" in sys.modules)
import pandas
from scipy.stats import rankdata
from sklearn.impute import SimpleImputer
print(rankdata(pandas.Series([5, 3])), SimpleImputer(strategy="most_frequent").fit([[1.0], [2], [2]]).statistics_)
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False False\n[2. 1.] [2.]\n"


def imported_by(arguments, folder):
    command = [sys.executable, "-X", "importtime", "-m", "inducer", *arguments]
    run = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in run.stderr.splitlines()}
    assert "typer" in imported
    return imported


@posix_only
@pytest.mark.parametrize("arguments", [["predict", "out", "data.csv"], ["inspect", "data.csv", "--json"]])
def test_a_closed_pipe_is_quiet(arguments, fit):
    fit()
    reader, writer = os.pipe()
    os.close(reader)
    run = subprocess.run([*INDUCER, *arguments], stdout=writer, stderr=subprocess.PIPE, check=False)
    os.close(writer)
    assert [line for line in run.stderr.splitlines() if not line.startswith(b"note: ")] == []


@posix_only
def test_a_terminal_shows_progress_and_ctrl_c_exits_with_130(inducer):
    customers().to_csv("data.csv", index=False)
    never_ending_fit = """
import sys, time
from inducer import cli
from inducer.selection.dataset import Dataset
def fit(*_):
    while True:
        time.sleep(0.01)
Dataset.fit = fit
sys.exit(cli.main())
"""
    screen, terminal = os.openpty()
    with subprocess.Popen(
        [sys.executable, "-c", never_ending_fit, "fit", "data.csv", "--target", "churn", "--json"],
        stdout=subprocess.PIPE,
        stderr=terminal,
        env=os.environ | {"TERM": "xterm"},
        preexec_fn=default_ctrl_c,
    ) as process:
        os.close(terminal)
        shown = b""
        while b"%" not in shown:
            shown += os.read(screen, 4096)
        process.send_signal(signal.SIGINT)
        shown += drain(screen)
        assert (process.stdout.read(), process.wait()) == (b"", 130)
    assert b"Fitting" in shown
    assert b"Traceback" not in shown
    assert list(Path().iterdir()) == [Path("data.csv")]


@posix_only
@pytest.mark.parametrize(
    "landing",
    [
        "Finalised()",
        "with contextlib.suppress(BaseException): press()",
        "with contextlib.suppress(ImportError): press_in_an_import()",
        "press_in_an_import()",
    ],
)
def test_ctrl_c_is_not_lost_wherever_it_lands(landing):
    code = f"""
import contextlib, signal, sys, time
from inducer import cli
def press():
    signal.raise_signal(signal.SIGINT)
def press_in_an_import():
    try:
        press()
    except KeyboardInterrupt:
        raise ImportError("initialization failed") from None
class Finalised:
    def __del__(self):
        press()
def work(arguments):
    try:
        {landing}
        for _ in range(6000):
            time.sleep(0.01)
        print("finished")
    finally:
        time.sleep(0.2)
        print("cleaned up")
cli._run = work
sys.exit(cli.main([]))
"""
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, preexec_fn=default_ctrl_c, check=False)
    assert (run.returncode, run.stdout, run.stderr) == (130, b"cleaned up\n", b"")


def default_ctrl_c():
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # A background job inherits "ignore".


def drain(screen):
    text = b""
    try:
        while chunk := os.read(screen, 4096):
            text += chunk
    except OSError:  # How Linux says that the other end has closed.
        pass
    os.close(screen)
    return text


@posix_only
def test_ctrl_c_late_in_the_search_saves_the_best_finished_model(frame, tmp_path):
    code = """
import signal, sys, time
from inducer import NaiveBayesClassifier, cli
def press(*_):
    signal.raise_signal(signal.SIGINT)
    time.sleep(60)
NaiveBayesClassifier._fit = press
sys.exit(cli.main())
"""
    arguments = "fit data.csv --target churn --out out --jobs 1 --learner tree --learner naive-bayes --json"
    command = [sys.executable, "-c", code, *arguments.split()]
    run = subprocess.run(command, capture_output=True, preexec_fn=default_ctrl_c, cwd=tmp_path, check=False)
    result = json.loads(run.stdout)
    assert (run.returncode, result["chosen"], result["stopped_by"]) == (130, "tree", "Ctrl-C")
    assert (tmp_path / "out/model.inducer").exists()
