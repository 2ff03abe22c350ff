import pytest


@pytest.fixture(autouse=True)
def _ample_time(monkeypatch):
    """On a busy machine the page would leave out what takes time."""
    monkeypatch.setattr("inducer.report.page.usual_seconds", lambda _: 1e6)
