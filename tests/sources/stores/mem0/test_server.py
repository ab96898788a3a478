"""A stand-in for Qdrant's REST API. Its pages come from qdrant-client's real local engine."""

from functools import partial
from types import SimpleNamespace

import pytest

import leakline
from leakline.config.settings import StoreSettings
from leakline.model.errors import LeaklineError
from leakline.sources.stores.mem0 import ENGINE
from leakline.sources.stores.vector import qdrant
from tests.sources.stores.mem0.world import OWNED, snapshot
from tests.sources.stores.serving import serving

SETTINGS = StoreSettings(api_key="letmein")
SCROLL = "/collections/mem0/points/scroll"


def answer(server, request):
    from qdrant_client import models

    if request.path in server.replies:
        return server.replies[request.path]
    if request.headers.get("api-key") != "letmein":
        return 401, {}
    if request.path == "/collections":
        return 200, {"result": server.qdrant.get_collections().model_dump()}
    if request.path != SCROLL:
        return 404, {}
    asked = models.ScrollRequest.model_validate_json(request.body)
    if asked.limit > server.max_query_limit:
        return 400, {"status": {"error": "Limit exceeded"}}
    points, offset = server.qdrant.scroll(
        "mem0", limit=asked.limit, offset=asked.offset, with_payload=asked.with_payload
    )
    page = models.ScrollResult(points=points, next_page_offset=offset)
    return 200, {"result": page.model_dump(mode="json")}


@pytest.fixture
def provider():
    return "qdrant"


@pytest.fixture
def server(app):
    greeting = (200, {"title": "qdrant - vector search engine"})
    server = SimpleNamespace(qdrant=app.memory.vector_store.client, replies={"/": greeting})
    server.max_query_limit = 10_000
    with serving(partial(answer, server)) as server.url:
        yield server


def test_scrolls_to_the_end(server, monkeypatch):
    monkeypatch.setattr(qdrant, "PAGE", 4)
    rows = qdrant.ENGINE.open(server.url, SETTINGS).read()
    assert sorted((row.owner, row.content) for row in rows) == sorted(OWNED)


def test_audit_tells_a_sound_filter_from_a_broken_one(app, server, monkeypatch):
    monkeypatch.setenv("LEAKLINE_STORE_API_KEY", "letmein")
    before = snapshot(app.target)
    assert leakline.audit(server.url, probe=app.memory).verdict == "clean"
    app.memory.vector_store._create_filter = lambda filters: None
    assert leakline.audit(server.url, probe=app.memory).verdict == "leak"
    assert snapshot(app.target) == before


def test_a_missing_key_is_named(server):
    with pytest.raises(LeaklineError, match=r"store\.api_key"):
        list(qdrant.ENGINE.open(server.url, StoreSettings()).read())


@pytest.mark.parametrize("greeting", [(200, {"title": "other"}), (200, []), (401, {}), (404, {})])
def test_another_server_is_left_to_other_engines(server, greeting):
    server.replies["/"] = greeting
    assert qdrant.ENGINE.open(server.url, SETTINGS) is None


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ((500, {}), "HTTP 500"),
        ((400, {}), "HTTP 400"),
        ((200, {"result": None}), "no page"),
        ((200, {"result": {"points": [], "next_page_offset": 7}}), "same page twice"),
    ],
)
def test_a_failure_is_never_an_empty_store(server, reply, cause):
    server.replies[SCROLL] = reply
    with pytest.raises(LeaklineError, match=cause):
        list(qdrant.ENGINE.open(server.url, SETTINGS).read())


@pytest.mark.parametrize("through_client", [False, True])
def test_pages_shrink_to_the_limit_of_strict_mode(app, server, through_client):
    from qdrant_client import QdrantClient

    server.max_query_limit = 5
    if through_client:
        app.memory.vector_store.client = QdrantClient(
            server.url, headers={"api-key": "letmein"}, check_compatibility=False
        )
    store = (
        ENGINE.schema(app.memory, SETTINGS)
        if through_client
        else qdrant.ENGINE.open(server.url, SETTINGS)
    )
    try:
        assert sorted((row.owner, row.content) for row in store.read()) == sorted(OWNED)
    finally:
        if through_client:
            app.memory.vector_store.client.close()
            app.memory.vector_store.client = server.qdrant
