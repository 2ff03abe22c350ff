"""Settings and fixtures for the whole suite."""

import os
import signal
from pathlib import Path

import pytest
from hypothesis import settings

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

# The same examples on every run, and no deadline, because a first call may compile kernels.
settings.register_profile("inducer", derandomize=True, deadline=None, database=None)
settings.load_profile("inducer")


@pytest.fixture(scope="session", autouse=True)
def _hear_ctrl_c():
    """A background job inherits "ignore", and several tests press it."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def shared_data() -> Path:
    """The folder of public data sets that may lie beside the checkout. They are not ours to redistribute."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs the public data sets in ../shared/data, which are not part of the project")
    return folder
