"""Each command from start to exit, in a process of its own: with everything compiled, and with nothing."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from benchmarks.everything import orders
from benchmarks.measure import Options, print_header, print_row

ROWS = {"small": 500, "large": 200_000}
_INDUCER = [sys.executable, "-m", "inducer"]
_FIT = "fit data.csv --target late --out results --force"
_COMMANDS = [
    "--help",
    "inspect data.csv",
    _FIT,
    "predict results data.csv --out predictions.csv",
    "evaluate results data.csv",
    "explain results data.csv --row 1",
    "study data.csv --target late --out results --force",
    f"{_FIT} --learner boosting",
    "export results --to sql",
]
_FIRST_FIT = "import numpy, inducer; X = numpy.random.rand(99, 3); inducer.{}().fit(X, X[:, 0] > 0.5).predict(X)"
_FIRST_USES = ["DecisionTreeClassifier", "GradientBoostingClassifier", "AdaBoostClassifier"]


def run(options: Options) -> None:
    for name in options.among([*ROWS, "cold"]):
        with tempfile.TemporaryDirectory() as folder:
            frame, amount = orders(ROWS.get(name, ROWS["small"]))
            frame.assign(late=amount > amount.mean()).to_csv(Path(folder, "data.csv"), index=False)
            if name == "cold":
                _cold(folder)
            else:
                _warm(folder, len(frame), options.seconds)


def _warm(folder: str, n_rows: int, patience: float) -> None:
    _seconds([*_INDUCER, "warmup"], folder)
    print_header(f"Commands on {n_rows:,} rows of numbers, categories and dates", ["Command", "Seconds"])
    for command in _COMMANDS:
        turns: list[float] = []
        while len(turns) < 3 and sum(turns) < patience:
            turns.append(_seconds([*_INDUCER, *command.split()], folder))
        print_row([f"`inducer {command}`", f"{median(turns):.2f}"])


def _cold(folder: str) -> None:
    print_header("The first use, which compiles, and the second", ["Work", "First s", "Second s"])
    work = {f"`inducer {_FIT}`": [*_INDUCER, *_FIT.split()]}
    work |= {
        f"Import, fit and predict `{name}`": [sys.executable, "-c", _FIRST_FIT.format(name)] for name in _FIRST_USES
    }
    for title, command in work.items():
        cache = tempfile.mkdtemp(dir=folder)
        print_row([title, *(f"{_seconds(command, folder, NUMBA_CACHE_DIR=cache):.1f}" for _ in range(2))])


def _seconds(command: list[str], folder: str, **settings: str) -> float:
    """Python may keep its byte code, as it does for an installed package."""
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"} | settings
    start = time.perf_counter()
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{' '.join(command)} failed:\n{done.stderr}")
    return time.perf_counter() - start
