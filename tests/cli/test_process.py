"""What shows only in a process of its own: imports, pipes, terminals and signals."""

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
    command = [sys.executable, "-X", "importtime", "-m", "inducer", *arguments]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in run.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"sklearn", "numba", "matplotlib"}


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
    customers(20_000).to_csv("big.csv", index=False)
    screen, terminal = os.openpty()
    with subprocess.Popen(
        [*INDUCER, "fit", "big.csv", "--target", "churn", "--json"],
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
    assert list(Path().iterdir()) == [Path("big.csv")]


@posix_only
def test_ctrl_c_in_a_finaliser_is_not_lost():
    code = """
import sys, time
from inducer import cli
class Interrupted:
    def __del__(self):
        raise KeyboardInterrupt
def work(arguments):
    Interrupted()
    for _ in range(1000):
        time.sleep(0.01)
cli._run = work
sys.exit(cli.main([]))
"""
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, preexec_fn=default_ctrl_c, check=False)
    assert (run.returncode, run.stderr) == (130, b"")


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
