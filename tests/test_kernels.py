"""How kernels are compiled: the cache on disk, and a run of the tests with every index checked."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import numba
import numpy as np
import pytest

import inducer
from inducer._jit import kernel, subroutine
from inducer.algorithms.tree.columns import Columns, _encode_in_order
from inducer.algorithms.tree.workspace import new_sample, take_weighted_rows
from inducer.warmup import families

CHECKED = os.environ.get("NUMBA_BOUNDSCHECK") == "1"
_SCRIPT = """
import numpy as np
from inducer.algorithms.tree.workspace import new_sample, take_weighted_rows
print(take_weighted_rows(new_sample(np.zeros(3)), np.arange(3.0)))
"""
_ONCE = "Compiling inducer for this machine. This happens once; later runs are faster.\n"


@pytest.fixture
def package(tmp_path):
    """A copy that has compiled nothing."""
    return shutil.copytree(Path(inducer.__file__).parent, tmp_path / "inducer", ignore=lambda *_: ["__pycache__"])


def python(package, script, **settings):
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    environment |= {"PYTHONPATH": str(package.parent), **settings}
    return subprocess.run([sys.executable, "-c", script], env=environment, text=True, capture_output=True, check=True)


def test_the_cache_is_used_unless_it_is_stale_damaged_or_for_another_processor(package, tmp_path):
    def compiles(**settings):
        run = python(package, _SCRIPT, NUMBA_CACHE_DIR=str(tmp_path / "cache"), **settings)
        assert (run.stdout, run.stderr) in [("2\n", _ONCE), ("2\n", "")]
        return bool(run.stderr)

    assert compiles()
    [entry] = (tmp_path / "cache").rglob("*.kernel")
    assert compiles(NUMBA_CPU_NAME="generic", NUMBA_CPU_FEATURES="")
    assert not compiles()
    entry.write_bytes(entry.read_bytes()[:-1])
    assert compiles()
    with (package / "algorithms" / "chance.py").open("a") as other_file:
        other_file.write("# changed\n")
    assert compiles()


def test_a_cache_that_cannot_be_written_is_still_read(package):
    """As in an image that root warmed and another user runs. Permissions would not stop root, so the calls refuse."""
    python(package, _SCRIPT)
    read_only = """
import os, sys
def refuse(event, arguments):
    if event == "os.mkdir" or (event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)):
        raise PermissionError
sys.addaudithook(refuse)
"""
    run = python(package, read_only + _SCRIPT, PYTHONDONTWRITEBYTECODE="1")
    assert (run.stdout, run.stderr) == ("2\n", "")


def test_other_processes_compile_every_family_at_the_first_need(package):
    shutil.rmtree(package / "algorithms")
    (package / "algorithms" / "second").mkdir(parents=True)
    source = "from inducer._jit import kernel\n@kernel\ndef twice(x: int) -> int:\n    return 2 * x\n"
    for name in "__init__", "first", "second/__init__", "second/part":
        (package / "algorithms" / f"{name}.py").write_text("" if "__" in name else source)
    script = """
from inducer.algorithms import first
from inducer.algorithms.second import part
from inducer.warmup import compiling_together
with compiling_together(2, lambda *_: None):
    print(part.twice.is_cached(), first.twice(4), part.twice.is_cached())
print(len(first.twice.dispatcher.stats.cache_misses))
"""
    run = python(package, script)
    assert (run.stdout, run.stderr) == ("False 8 True\n0\n", _ONCE)


class Pair(NamedTuple):
    low: int
    high: int


@kernel
def named_pair(low: int) -> tuple[int, Pair]:
    return low, Pair(low, low + 1)


def test_a_kernel_may_not_return_what_would_crash_under_ctrl_c():
    with pytest.raises(TypeError, match="plain tuples"):
        named_pair(1)


def test_warming_up_knows_of_every_kernel():
    sources = Path(inducer.__file__).parent.rglob("*.py")
    marked = sum(path.read_text(encoding="utf-8").splitlines().count("@kernel") for path in sources)
    assert len({one for kernels in families().values() for one in kernels}) == marked


def test_fastmath_in_the_users_own_code_does_not_reach_a_kernel():
    def compiled_minimum():
        @subroutine
        def smaller(one: float, other: float) -> float:
            return min(one, other)

        [result] = smaller.dispatcher.overloads.values()
        return str(result.library._get_module_for_linking())

    compiled_minimum()
    numba.njit(lambda one, other: min(one, other), fastmath=True)(1.0, 2.0)
    code = compiled_minimum()
    assert "fcmp " in code
    assert "fcmp fast" not in code


@pytest.mark.kernels
@pytest.mark.skipif(not CHECKED, reason="runs inside the next test; without the checks it would overrun an array")
def test_an_overrun_is_caught():
    with pytest.raises(IndexError):
        take_weighted_rows(new_sample(np.zeros(2)), np.ones(3))
    codes = np.zeros(3, np.uint8)  # too short for the one word that is stored there
    columns, zeros = Columns(codes, *np.zeros((3, 1), np.int64), np.ones((1, 1))), np.zeros((1, 1), np.int64)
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


def test_code_that_was_imported_before_an_upgrade_is_not_kept_as_the_new(package):
    source = package / "algorithms" / "tree" / "workspace.py"
    upgrade = f"open({str(source)!r}, 'a').write('# changed')\nprint("
    assert python(package, _SCRIPT.replace("print(", upgrade)).stderr == _ONCE
    assert python(package, _SCRIPT).stderr == _ONCE
