from functools import cache

import pytest

from inducer.bayesnet import read_network


@pytest.fixture(scope="session")
def public(shared_data):
    """Reads a public network once. Tests must not change it."""
    return cache(lambda name: read_network(shared_data / "networks" / name))
