import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from numpy.testing import assert_allclose

from inducer import load
from tests.modelfile.samples import ANSWERS, FOLDER, NAMES, said_by, write_samples


def python(*arguments):
    return subprocess.run([sys.executable, *arguments], cwd=Path(__file__).parents[2], capture_output=True, text=True)


@pytest.mark.parametrize("name", NAMES)
def test_a_kept_file_still_gives_its_answers(name):
    """Another processor may round differently."""
    expected, said = json.loads(ANSWERS.read_text())[name], said_by(load(FOLDER / f"{name}.inducer"), name)
    assert_allclose(said["answers"], expected["answers"], rtol=1e-9, atol=1e-12)
    assert said["labels"] == expected["labels"]


def test_a_fresh_process_answers_bit_for_bit_the_same(tmp_path):
    said = write_samples(tmp_path)
    code = """
import json, sys
from inducer import load
from tests.modelfile.samples import NAMES, said_by
print(json.dumps({name: said_by(load(f"{sys.argv[1]}/{name}.inducer"), name) for name in NAMES}))
"""
    run = python("-c", code, tmp_path)
    assert run.stdout, run.stderr
    assert json.loads(run.stdout) == said


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
def test_each_learner_loads_with_no_other_imported_beforehand():
    """A learner's own module must bring in every record that it saves."""
    code = """
import os, sys, sklearn.metrics
from inducer import load
for path in sys.argv[1:]:
    if not os.fork():
        load(path)
        os._exit(0)
    assert os.wait()[1] == 0, path
"""
    one_of_each = {name.split("-")[0]: FOLDER / f"{name}.inducer" for name in NAMES}
    run = python("-c", code, *one_of_each.values())
    assert run.returncode == 0, run.stderr[-2000:]


def test_altered_files_are_refused_or_work():
    run = python("-m", "tests.modelfile.fuzz", "15")
    assert (run.returncode, run.stdout) == (0, ""), run.stderr[-2000:]
