"""How kernels are compiled: the cache on disk, and a run of the tests with every index checked."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import inducer
from inducer.algorithms.tree.columns import Columns, _encode_in_order
from inducer.algorithms.tree.workspace import new_sample, take_weighted_rows

CHECKED = os.environ.get("NUMBA_BOUNDSCHECK") == "1"


def test_the_cache_is_used_until_any_kernels_source_changes(tmp_path):
    package = shutil.copytree(Path(inducer.__file__).parent, tmp_path / "inducer", ignore=lambda *_: ["__pycache__"])
    script = """
import numpy as np
from inducer._jit import on_compile
from inducer.algorithms.tree.workspace import new_sample, take_weighted_rows
with on_compile(lambda: print("compiled")):
    print(take_weighted_rows(new_sample(np.zeros(3)), np.arange(3.0)))
"""

    def run():
        environment = os.environ | {"PYTHONPATH": str(tmp_path), "NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        return subprocess.check_output([sys.executable, "-c", script], env=environment, text=True).split()

    assert run() == ["compiled", "2"]
    assert list((tmp_path / "cache").rglob("*.nbi"))
    assert run() == ["2"]
    with (package / "algorithms" / "chance.py").open("a") as other_file:
        other_file.write("# changed\n")
    assert run() == ["compiled", "2"]


@pytest.mark.kernels
@pytest.mark.skipif(not CHECKED, reason="runs inside the next test; without the checks it would overrun an array")
def test_an_overrun_is_caught():
    with pytest.raises(IndexError):
        take_weighted_rows(new_sample(np.zeros(2)), np.ones(3))
    codes = np.zeros((1, 3), np.uint8)  # too short for the one word that is stored there
    columns, zeros = Columns(codes, np.zeros(1, np.int64), np.zeros(1, np.int64)), np.zeros((1, 1), np.int64)
    with pytest.raises(IndexError):
        _encode_in_order(np.ones((1, 1)), zeros, zeros[0], columns)


@pytest.mark.skipif(CHECKED, reason="the checks are already on")
def test_no_kernel_leaves_its_arrays():
    """Runs every test that is marked `kernels`."""
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-m", "kernels", "-q", "-rfEp", "--tb=short", "-p", "no:cacheprovider"],
        env=os.environ | {"NUMBA_BOUNDSCHECK": "1"},
        cwd=Path(__file__).parents[1],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout.split("short test summary info")[0][-8000:] + done.stderr
    assert "PASSED tests/test_kernels.py::test_an_overrun_is_caught" in done.stdout
