from contextlib import ExitStack

import pytest

from leakline.sources.backends import clickhouse, jaeger, tempo


@pytest.fixture
def start(monkeypatch):
    """Starts a stand-in and sets its credentials. Searches are capped at ten hits."""
    for module in (clickhouse, jaeger, tempo):
        monkeypatch.setattr(module, "LIMIT", 10)
    with ExitStack() as stack:

        def start(kind):
            for name, value in kind.env.items():
                monkeypatch.setenv(name, value)
            return stack.enter_context(kind())

        yield start
