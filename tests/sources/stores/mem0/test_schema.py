import os
import pickle
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from datetime import UTC, datetime
from uuid import uuid4

import pytest
import wrapt

from leakline.config.settings import StoreSettings
from leakline.model.coverage import Gap
from leakline.model.errors import LeaklineError
from leakline.model.facts import SessionUse
from leakline.sources.stores.mem0 import ENGINE
from leakline.sources.stores.registry import engine_of, open_store
from leakline.sources.stores.vector.pickles import decode_point
from tests.sources.stores.mem0.world import OWNED, embed, fill_in_bulk, snapshot

SETTINGS = StoreSettings()
only_qdrant = pytest.mark.parametrize("provider", ["qdrant"])


def read(target, **settings):
    return list(open_store(str(target), StoreSettings(**settings)).read())


def test_path_and_client_give_the_same_rows_and_change_nothing(app):
    before = snapshot(app.target)
    rows = read(app.target)
    assert {(row.owner, row.content) for row in rows} == OWNED
    assert all(row.session_id == f"{row.owner}-1" for row in rows)
    assert all(0 < time.time_ns() - row.time < 600e9 for row in rows)
    through_client = ENGINE.schema(app.memory, SETTINGS).read()
    assert {(r.id, r.owner, r.time) for r in through_client} == {
        (r.id, r.owner, r.time) for r in rows
    }
    assert snapshot(app.target) == before


def test_every_page_is_read_and_deleted_rows_are_gone(empty, provider):
    ids = fill_in_bulk(empty.memory, 520 if provider == "chroma" else 260)
    empty.memory.delete(ids.pop())
    assert {row.id for row in read(empty.target)} == ids
    assert {row.id for row in ENGINE.schema(empty.memory, SETTINGS).read()} == ids
    assert {
        found.item_id for found in ENGINE.retrieval(empty.memory, SETTINGS).listing("dave")
    } == ids


def test_reading_an_unused_client_creates_nothing(empty):
    before = snapshot(empty.target)
    assert list(ENGINE.schema(empty.memory, SETTINGS).read()) == []
    assert snapshot(empty.target) == before


def test_owner_is_never_taken_from_the_agent_and_can_be_mapped(empty):
    metadata = {"customer": 7001, "created_at": "last week"}
    empty.memory.add("Opens at nine", agent_id="bot", metadata=metadata, infer=False)
    [row] = read(empty.target)
    assert (row.owner, row.time) == (None, None)
    [row] = read(empty.target, columns={"principal_id": "customer"})
    assert row.owner == "7001"


@only_qdrant
def test_collections_that_hold_no_memories(app):
    from qdrant_client import models

    qdrant = app.memory.vector_store.client
    for name, payload in {"mem0_entities": {"data": "Pickle"}, "manuals": {"page": 1}}.items():
        qdrant.create_collection(name, models.VectorParams(size=32, distance="Cosine"))
        qdrant.upsert(name, [models.PointStruct(id=1, vector=embed("x"), payload=payload)])
    gap, *rows = read(app.target)
    assert "manuals" in gap.message
    assert {(row.owner, row.content) for row in rows} == OWNED
    assert read(app.target, table="mem0") == rows
    with pytest.raises(LeaklineError, match=r"no collection 'memo' .*mem0"):
        read(app.target, table="memo")


@only_qdrant
def test_a_damaged_point_is_an_error_and_the_rest_is_read(app):
    with closing(sqlite3.connect(app.target / "collection/mem0/storage.sqlite")) as file, file:
        file.execute("UPDATE points SET point = substr(point, 1, 40) WHERE rowid = 1")
    gap, *rows = read(app.target)
    assert isinstance(gap, Gap)
    assert gap.error
    assert len(rows) == len(OWNED) - 1


def test_a_pickle_runs_nothing(tmp_path):
    from qdrant_client import models

    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    payload = {"data": "text", "a": MakesFolder(), "b": datetime.now(UTC), "c": uuid4()}
    vector = {"bm25": models.SparseVector(indices=[1], values=[1.0])}
    point = models.PointStruct.model_construct(id=4, vector=vector, payload=payload)
    decoded = decode_point(pickle.dumps(point))
    assert (decoded.id, decoded.fields["data"]) == (4, "text")
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize(
    "blob",
    [
        b"",
        b"text",
        pickle.dumps([1]),
        b"Nr\xff\xff\xff\x7f.",
        b"\x96" + b"\xff" * 5 + b"\0" * 3,
        b"\x82\x01.",
    ],
    ids=["empty", "text", "list", "huge memo", "huge bytearray", "extension"],
)
def test_what_is_no_point_is_refused(blob):
    assert decode_point(blob) is None


@only_qdrant
def test_reading_a_folder_imports_no_sdk(app):
    script = (
        "import sys; from leakline.config.settings import StoreSettings;"
        "from leakline.sources.stores.registry import open_store;"
        "rows = list(open_store(sys.argv[1], StoreSettings()).read());"
        "print(len(rows), {'mem0', 'qdrant_client', 'langgraph', 'pydantic'} & set(sys.modules))"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, app.target], text=True)
    assert printed == "6 set()\n"


@pytest.mark.postgres
@pytest.mark.parametrize("provider", ["pgvector"])
def test_checkpoints_in_the_same_database_are_read_too(app):
    from langgraph.checkpoint.postgres import PostgresSaver

    from tests.sources.stores.langgraph.world import chat

    with PostgresSaver.from_conn_string(app.target) as saver:
        saver.setup()
        chat(saver, "t1", user_id="alice")
    *rows, use = read(app.target)
    assert len(rows) == len(OWNED)
    assert isinstance(use, SessionUse)


@only_qdrant
@pytest.mark.parametrize("asynchronous", [False, True])
def test_recognises_clients_and_their_proxies_but_no_namesake(empty):
    assert engine_of(empty.memory) is ENGINE
    assert engine_of(wrapt.ObjectProxy(empty.memory)) is ENGINE
    assert not ENGINE.recognises(type("Memory", (), {})())


@only_qdrant
def test_an_unknown_back_end_is_listed_with_a_warning(app):
    app.memory.config.vector_store.provider = "other"
    *rows, gap = ENGINE.schema(app.memory, SETTINGS).read()
    assert {(row.owner, row.content) for row in rows} == OWNED
    assert gap.kind == "partial_store"


@only_qdrant
def test_a_closed_client_is_an_error_not_an_empty_store(app):
    app.memory.vector_store.client.close()
    with pytest.raises(LeaklineError, match="qdrant could not be read"):
        list(ENGINE.schema(app.memory, SETTINGS).read())
