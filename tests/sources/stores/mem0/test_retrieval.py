import asyncio

import pytest

import leakline
from leakline.config.settings import StoreSettings
from leakline.sources.stores.engine import Result
from leakline.sources.stores.mem0 import ENGINE
from tests.sources.stores.mem0.world import MEMORIES, OWNED, finish, snapshot

SETTINGS = StoreSettings()
only_qdrant = pytest.mark.parametrize("provider", ["qdrant"])


def drop_filter(memory, method):
    original = getattr(memory.vector_store, method)
    setattr(memory.vector_store, method, lambda **given: original(**given | {"filters": None}))


@pytest.mark.parametrize("asynchronous", [False, True])
def test_audit_is_clean_until_the_filter_breaks_and_changes_nothing(app):
    before = snapshot(app.target)
    report = leakline.audit(str(app.target), probe=app.memory)
    assert report.verdict == "clean"
    assert report.coverage.probes[0].covered_rows == len(OWNED)

    for method in ("search", "list"):
        drop_filter(app.memory, method)
        findings = leakline.audit(app.memory, probe=app.memory).findings
        assert {finding.owner for finding in findings} == set(MEMORIES)
        assert all("provenance" in finding.signals for finding in findings)
        delattr(app.memory.vector_store, method)
    assert snapshot(app.target) == before


@only_qdrant
def test_a_user_called_star_is_served_everything(app):
    app.memory.add("Collects stamps", user_id="*", infer=False)
    findings = leakline.audit(app.memory, probe=app.memory).findings
    assert {(f.owner, f.exposed_to) for f in findings} == {(user, "*") for user in MEMORIES}


@only_qdrant
def test_expired_rows_are_asked_for_too(empty):
    empty.memory.add("Away in June", user_id="alice", expiration_date="2020-01-01", infer=False)
    retrieval = ENGINE.retrieval(empty.memory, SETTINGS)
    assert [found.content for found in retrieval.search("alice", "June")] == ["Away in June"]
    assert retrieval.listing("alice") == retrieval.search("alice", "June")


@only_qdrant
@pytest.mark.parametrize("asynchronous", [True])
def test_an_async_client_is_probed_from_inside_a_running_loop(app):
    async def ask():
        return ENGINE.retrieval(app.memory, SETTINGS).listing("bob")

    assert {found.content for found in finish(ask())} == set(MEMORIES["bob"])


@only_qdrant
@pytest.mark.parametrize("asynchronous", [True])
def test_an_async_call_that_hangs_times_out(app):
    app.memory.search = lambda *_, **__: asyncio.Event().wait()
    with pytest.raises(TimeoutError):
        ENGINE.retrieval(app.memory, StoreSettings(timeout=0.01)).search("bob", "dog")


def test_releases_before_2_take_the_owner_as_a_keyword():
    class Memory:
        __module__ = "mem0.memory.main"
        collection_name = "mem0"

        def search(self, query, *, user_id=None, limit=100, filters=None, threshold=None):
            return [{"id": user_id, "memory": query}]

    retrieval = ENGINE.retrieval(Memory(), SETTINGS)
    assert retrieval.search("bob", "dog") == [Result("bob", "dog")]


@only_qdrant
@pytest.mark.parametrize("asynchronous", [False, True])
@pytest.mark.parametrize("watched", [False, True])
def test_a_query_that_names_an_entity_creates_no_collection(app, monkeypatch, watched):
    # mem0 finds entities only where spaCy is installed.
    monkeypatch.setattr("mem0.memory.main.extract_entities", lambda text: [("PROPER", text)])
    before = snapshot(app.target)
    with leakline.Sensor() as sensor:
        retrieval = ENGINE.retrieval(sensor.watch(app.memory) if watched else app.memory, SETTINGS)
        assert retrieval.search("bob", "Pickle")[0].content == MEMORIES["bob"][0]
    assert snapshot(app.target) == before

    finish(app.memory.search("Pickle", filters={"user_id": "bob"}))
    assert (app.target / "collection/mem0_entities").is_dir()
