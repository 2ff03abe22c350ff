import csv
import io
import json
from dataclasses import dataclass

import pandas as pd
import pytest

from inducer.cli import main
from tests.selection.tables import customers


@dataclass
class Run:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out, parse_constant=pytest.fail)

    @property
    def rows(self):
        assert self.status == 0, self.err
        return list(csv.DictReader(io.StringIO(self.out, newline="")))

    def refused(self, *words):
        """Exit status 2, nothing on standard output, and one message that holds all of `words`."""
        assert (self.status, self.out) == (2, "")
        (message,) = [line for line in self.err.splitlines() if not line.startswith("note: ")]
        return message.startswith("error: ") and all(word in message for word in words)


@pytest.fixture
def inducer(capsys, tmp_path, monkeypatch):
    """Runs a command line in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        return Run(status, *capsys.readouterr())

    return run


@pytest.fixture
def frame(tmp_path) -> pd.DataFrame:
    """The content of data.csv."""
    data = customers()
    data.to_csv(tmp_path / "data.csv", index=False)
    return data


@pytest.fixture
def fit(inducer, frame):
    """Fits one small tree to data.csv, into the folder `out`."""

    def run(*arguments, target="churn", data="data.csv"):
        quick = ["--learner", "tree", "--set", "max_depth=3", "--set", "min_samples_leaf=5"]
        return inducer("fit", data, "--target", target, "--out", "out", *quick, *arguments)

    return run
