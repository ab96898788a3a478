from types import SimpleNamespace

import pytest

from tests.sources.stores.langgraph.world import fill, open_sdk_store
from tests.sources.stores.mem0.world import snapshot

SERVERS = ["postgres", "async postgres", "postgres pool"]


@pytest.fixture(
    params=[
        *["memory", "sqlite", "async sqlite"],
        *(pytest.param(kind, marks=pytest.mark.postgres) for kind in SERVERS),
    ]
)
def kind(request):
    return request.param


@pytest.fixture
def app(kind, tmp_path, request):
    """A live store whose rows have a TTL, what to audit, and a way to see all that it holds."""
    target = request.getfixturevalue("postgres") if kind in SERVERS else str(tmp_path / "store.db")
    with open_sdk_store(kind, target) as store:
        if kind == "memory":
            fill(store)
            yield SimpleNamespace(store=store, target=store, snapshot=lambda: repr(store._data))
        else:
            fill(store, ttl=60)
            place = target if kind in SERVERS else tmp_path
            yield SimpleNamespace(store=store, target=target, snapshot=lambda: snapshot(place))
