from types import SimpleNamespace

import pytest

from tests.sources.stores.mem0.world import connect, fill


@pytest.fixture(params=["qdrant", "chroma", pytest.param("pgvector", marks=pytest.mark.postgres)])
def provider(request):
    return request.param


@pytest.fixture
def asynchronous():
    return False


@pytest.fixture
def empty(provider, asynchronous, tmp_path, request):
    """A live client with no memories, and the folder or URL of its back end."""
    if provider == "pgvector":
        target = request.getfixturevalue("postgres")
        options = {"connection_string": target}
    else:
        target = tmp_path / provider
        options = {"path": str(target)}
    memory = connect(tmp_path, provider, asynchronous, **options)
    yield SimpleNamespace(memory=memory, target=target)
    if provider == "pgvector":
        memory.vector_store.connection_pool.close()
    else:
        memory.vector_store.client.close()
    memory.close()


@pytest.fixture
def app(empty):
    fill(empty.memory)
    return empty
