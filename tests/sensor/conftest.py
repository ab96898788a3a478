import pytest

import leakline
from tests.sources.stores.langgraph.world import fill


@pytest.fixture
def sensor():
    with leakline.Sensor() as sensor:
        yield sensor


@pytest.fixture
def store():
    """A LangGraph store with two memories each of alice, bob and carol."""
    from langgraph.store.memory import InMemoryStore

    store = InMemoryStore()
    fill(store)
    return store
