import asyncio
import sqlite3
import time

import pytest
import wrapt

import leakline
from leakline.config.settings import StoreSettings
from leakline.model.coverage import Gap
from leakline.model.errors import LeaklineError
from leakline.model.facts import Fault
from leakline.model.observations import Row
from leakline.sources.stores.langgraph import ENGINE, clients
from leakline.sources.stores.registry import engine_of, open_store
from tests.sources.stores.langgraph.world import fill, open_sdk_store
from tests.sources.stores.mem0.world import MEMORIES, OWNED, embed

SETTINGS = StoreSettings()
in_memory = pytest.mark.parametrize("kind", ["memory"])


def read(store, of=Row):
    return [each for each in ENGINE.schema(store, SETTINGS).read() if isinstance(each, of)]


def test_schema_and_retrieval_agree_and_change_nothing(app):
    value = {"kind": "Trip", "content": {"zone": "Oslo", "nights": 3, "by": ["train"], "ok": True}}
    app.store.put(("memories", "bob", "episodes"), "trip", value)
    before = app.snapshot()
    rows = read(app.store)
    assert {(row.owner, row.content) for row in rows} == OWNED | {("bob", "train\n3\nOslo")}
    assert "memories/bob/episodes/trip" in {row.id for row in rows}
    assert all(0 < time.time_ns() - row.time < 600e9 for row in rows)

    retrieval = ENGINE.retrieval(app.store, SETTINGS)
    bobs = {(row.id, row.content) for row in rows if row.owner == "bob"}
    assert {(found.item_id, found.content) for found in retrieval.listing("bob")} == bobs
    assert {(found.item_id, found.content) for found in retrieval.search("bob", "dog")} == bobs
    assert app.snapshot() == before


def test_audit_is_clean_until_the_prefix_is_cut_short(app, monkeypatch):
    before = app.snapshot()
    report = leakline.audit(app.target, probe=app.store)
    assert report.verdict == "clean"
    assert report.coverage.probes[0].covered_rows == len(OWNED)

    for name in ("search", "asearch"):
        original = getattr(type(app.store), name)

        def broken(store, prefix, original=original, **options):
            return original(store, prefix[:1], **options)

        monkeypatch.setattr(type(app.store), name, broken)
    findings = leakline.audit(app.store, probe=app.store).findings
    assert {finding.owner for finding in findings} == set(MEMORIES)
    assert app.snapshot() == before


def test_a_client_and_its_proxy_are_recognised(app):
    assert engine_of(app.store) is ENGINE
    assert engine_of(wrapt.ObjectProxy(app.store)) is ENGINE
    assert not ENGINE.recognises(type("BaseStore", (), {})())


@in_memory
def test_listing_is_paged_to_the_end(app, monkeypatch):
    monkeypatch.setattr(clients, "_PAGE", 1)
    listed = ENGINE.retrieval(app.store, SETTINGS).listing("bob")
    assert [found.content for found in listed] == MEMORIES["bob"]


@in_memory
def test_without_an_index_rows_past_the_first_page_are_covered(app):
    for number in range(30):
        app.store.put(("memories", "bob"), f"n{number}", {"content": f"note {number}"})
    [probing] = leakline.audit(app.store, probe=app.store).coverage.probes
    assert (probing.covered_rows, probing.probes) == (len(OWNED) + 30, len(MEMORIES))


def test_search_passes_the_query_to_an_index():
    from langgraph.store.memory import InMemoryStore

    store = InMemoryStore(index={"dims": 32, "embed": lambda texts: [*map(embed, texts)]})
    fill(store)
    best, _ = ENGINE.retrieval(store, SETTINGS).search("bob", "pinball machines")
    assert "pinball" in best.content
    report = leakline.audit(store, probe=store)
    assert report.verdict == "clean"
    assert report.coverage.probes[0].covered_rows == len(OWNED) < report.coverage.probes[0].probes


@in_memory
def test_a_template_is_one_fault_and_its_rows_have_no_owner(app):
    for key in "ab":
        app.store.put(("memories", "user_{id}"), key, {"content": "text"})
    [fault] = read(app.store, Fault)
    assert (fault.signal, fault.subject) == ("relabel", "memories/user_{id}")
    assert [row.owner for row in read(app.store) if "{" in row.id] == [None, None]


@in_memory
def test_doubt_about_owners_is_a_gap(app):
    assert read(app.store, Gap) == []
    app.store.put(("todo", "alice"), "k", {"content": "text"})
    app.store.put(("docs", "faq"), "k", {"content": "text"})
    inferred, unowned = read(app.store, Gap)
    assert "label 2" in inferred.message
    assert "store.namespace" in unowned.remedy
    assert read(app.store)[-1].scope == "docs/faq"


@pytest.mark.parametrize("kind", ["sqlite"])
def test_a_damaged_value_is_an_error_and_keeps_its_owner(app):
    app.store.conn.execute("UPDATE store SET value = '{secret' WHERE key = 'k0'")
    gap, *rows = open_store(app.target, SETTINGS).read()
    assert gap.error
    assert (rows[0].owner, rows[0].content, rows[0].deleted) == ("alice", None, False)
    assert len(rows) == len(OWNED)


def test_a_database_without_a_file_is_read_through_its_client():
    with open_sdk_store("sqlite", ":memory:") as store:
        fill(store)
        assert {(row.owner, row.content) for row in read(store)} == OWNED


def test_reading_an_unused_store_creates_no_tables(tmp_path):
    from langgraph.store.sqlite import SqliteStore

    with SqliteStore.from_conn_string(str(tmp_path / "new.db")) as store:
        assert read(store) == []
        assert store.conn.execute("SELECT * FROM sqlite_master").fetchall() == []


def test_another_database_is_left_to_other_engines(tmp_path):
    sqlite3.connect(tmp_path / "a.db").execute(
        "CREATE TABLE store (id, content)"
    ).connection.close()
    assert ENGINE.open(str(tmp_path / "a.db"), SETTINGS) is None


def test_an_async_store_refuses_to_block_its_own_loop(tmp_path):
    from langgraph.store.sqlite import AsyncSqliteStore

    async def audit():
        async with AsyncSqliteStore.from_conn_string(str(tmp_path / "store.db")) as store:
            await store.aput(("memories", "alice"), "k", {"content": "text"})
            with pytest.raises(LeaklineError, match="to_thread"):
                read(store)
            return await asyncio.to_thread(read, store)

    assert [row.owner for row in asyncio.run(audit())] == ["alice"]
