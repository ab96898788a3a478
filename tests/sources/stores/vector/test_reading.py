"""Collections that an application wrote with a database's own client."""

import json
import socket
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest

import leakline
from leakline import LeaklineError
from leakline.model.observations import Row
from tests.sources.stores.mem0.world import MEMORIES, OWNED, embed
from tests.sources.stores.vector.databases import KINDS, NOTES, only, without
from tests.sources.stores.vector.reading import errors, gaps, owned, pairs, read, rows

every_kind = pytest.mark.parametrize("kind", KINDS)


@pytest.fixture
def closed_port():
    """A port that is ours for the test, and on which nothing listens."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield reserved.getsockname()[1]


def is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


@every_kind
def test_an_audit_finds_a_foreign_read_and_changes_nothing(filled, kind, tmp_path):
    before = filled.contents()
    assert owned(filled.target) == OWNED
    if kind != "pgvector":
        assert owned(filled.client) == OWNED

    log = tmp_path / "reads.jsonl"
    item = "notes:1" if kind == "redis" else "1"
    log.write_text(json.dumps({"reader": "alice", "item_id": item}))
    assert leakline.audit(filled.target, reads=log).verdict == "clean"
    log.write_text(json.dumps({"reader": "bob", "item_id": item}))
    assert pairs(leakline.audit(filled.target, reads=log)) == {("alice", "bob")}
    assert filled.contents() == before


@only("chroma", "milvus", "lancedb", "pgvector", "redis", "mongodb")
def test_every_page_is_read(empty, kind):
    notes = [{"id": n, "text": f"note {n}", "user_id": "dave"} for n in range(520)]
    empty.write("notes", notes)
    for target in [empty.target] + [empty.client] * (kind != "pgvector"):
        assert sorted(row.content for row in rows(target)) == sorted(n["text"] for n in notes)


@every_kind
def test_a_collection_for_each_user(empty, kind, tmp_path):
    for user, texts in MEMORIES.items():
        empty.write(f"user_{user}", [{"id": n, "text": text} for n, text in enumerate(texts)])
    assert "store.namespace" in gaps(empty.target)["no_owner_column"].remedy
    assert leakline.audit(empty.target).verdict == "unchecked"
    assert owned(empty.target, namespace="user_{principal}") == OWNED

    # The ids repeat from one collection to the next, which is no change of owner.
    settings = {"store.namespace": "user_{principal}", "state": tmp_path / "state"}
    assert not pairs(leakline.audit(empty.target, **settings))
    empty.write("user_dave", [{"id": 0, "text": "Builds model railways in the attic"}])
    report = leakline.audit(empty.target, **settings)
    assert (pairs(report), report.coverage.items) == (set(), 7)


@only("qdrant")
def test_a_row_in_another_users_collection_is_a_finding(empty):
    empty.write("user_alice", NOTES[:3])
    [finding] = leakline.audit(f"{empty.target}#namespace=user_{{principal}}").findings
    assert "labelled bob but is in alice's collection user_alice" in finding.message


@only("qdrant")
def test_a_collection_without_owners_can_be_declared_shared(filled):
    filled.write("manuals", [{"id": 1, "text": "Hold the button for three seconds"}])
    assert leakline.audit(filled.target).coverage.judged_items == 6
    shared = {"identity.shared_scopes": ["manuals"]}
    assert leakline.audit(filled.target, **shared).coverage.judged_items == 7


@only("qdrant", "mongodb")
def test_fields_can_be_named_and_a_misspelt_one_is_refused(empty):
    empty.write("notes", [{"id": 1, "words": "Keeps bees", "about": {"by": 7001}}])
    assert "foreign_collection" in gaps(empty.target)
    columns = {"principal_id": "about.by", "content": "words"}
    assert owned(empty.target, columns=columns) == {("7001", "Keeps bees")}
    with pytest.raises(LeaklineError, match=r"no column 'author'.*words"):
        read(empty.target, columns=columns | {"principal_id": "author"})
    with pytest.raises(LeaklineError, match=r"no collection 'note' \(notes\)"):
        read(empty.target, table="note")
    with pytest.raises(LeaklineError, match="--query"):
        read(empty.target, query="SELECT 1")


@every_kind
def test_access_lists_and_deletions_are_read_from_the_metadata(empty):
    extras = {"allowed_users": ["bob", "carol"], "deleted_at": "2026-03-01T00:00:00Z"}
    empty.write("notes", [NOTES[0] | extras])
    [row] = rows(empty.target)
    assert [name.rpartition(":")[2] for name in row.readers] == ["bob", "carol"]
    assert (row.deleted, row.deleted_at) == (True, 1_772_323_200 * 10**9)


@only("qdrant", "milvus", "lancedb", "chroma", "redis", "mongodb")
def test_an_empty_store_is_not_clean(empty, kind):
    if kind == "qdrant":
        empty.write("notes", [])
    elif kind == "lancedb":
        empty.write("notes", NOTES)
        empty.client.open_table("notes").delete("true")
    assert "empty_store" in gaps(empty.target)
    assert leakline.audit(empty.target).verdict == "unchecked"


@pytest.mark.parametrize("url", ["redis://{}", "mongodb://{}/app", "milvus+http://{}"])
def test_an_unreachable_server_is_an_error_without_the_password(url, closed_port):
    target = url.format(f"auditor:hunter2@127.0.0.1:{closed_port}")
    with pytest.raises(LeaklineError, match=r"127\.0\.0\.1:\d+.*cannot connect") as raised:
        read(target, timeout=0.3)
    assert "hunter2" not in str(raised.value)


@only("redis", "mongodb")
def test_a_refused_password_is_an_error(filled):
    with pytest.raises(LeaklineError, match="user or password was refused"):
        read(filled.target.replace("://", "://nobody:wrong@"))


@pytest.mark.parametrize(
    ("module", "extra", "target"),
    [
        ("redis", "redis", "redis://127.0.0.1:{port}"),
        ("pymongo", "mongodb", "mongodb://127.0.0.1:{port}"),
        ("pymilvus", "milvus", "milvus+http://127.0.0.1:{port}"),
        ("lancedb", "lancedb", "{folder}"),
    ],
)
def test_a_missing_package_names_its_extra(
    module, extra, target, tmp_path, monkeypatch, closed_port
):
    (tmp_path / "notes.lance/_versions").mkdir(parents=True)
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(LeaklineError, match=rf'pip install "\.\[{extra}\]"'):
        read(target.format(port=closed_port, folder=tmp_path))


@only("chroma")
def test_chroma_keeps_each_databases_collections_apart(filled):
    import chromadb

    settings = filled.client.get_settings()
    chromadb.AdminClient(settings).create_database("alice")
    with closing(chromadb.PersistentClient(filled.target, database="alice")) as other:
        notes = other.create_collection("notes", embedding_function=None)
        notes.add("1", embed("x"), documents="Collects maps", metadatas={"is_deleted": True})
        found = rows(filled.target, namespace="*/{principal}/*")
    assert {(row.owner, row.content) for row in found} == OWNED | {("alice", "Collects maps")}
    assert [row.content for row in found if row.deleted] == ["Collects maps"]


def test_a_chroma_server(tmp_path):
    import chromadb

    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    command = [Path(sys.executable).with_name("chroma"), "run", "--path", tmp_path]
    command += ["--host", "127.0.0.1", "--port", str(port)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None and not is_listening(port):
                time.sleep(0.1)
            notes = chromadb.HttpClient("127.0.0.1", port).create_collection("notes")
            texts = [f"note {number}" for number in range(300)]
            notes.add(texts, [embed("x")] * 300, [{"user_id": "dave"}] * 300, texts)
            assert owned(f"http://127.0.0.1:{port}") == {("dave", text) for text in texts}
        finally:
            server.terminate()


@only("milvus")
def test_milvus_partitions_in_files_in_the_log_and_on_a_server(empty):
    client, pattern = empty.client, "notes/{principal}"
    empty.write("notes", [{"id": 99, "text": "To be deleted"}])
    for user in MEMORIES:
        client.create_partition("notes", user)
        theirs = [without(note, "user_id") for note in NOTES if note["user_id"] == user]
        empty.write("notes", theirs, partition_name=user)
        if user == "bob":
            client.flush("notes")
    client.delete("notes", [99])
    client.upsert(
        "notes", {"id": 1, "text": "Changed", "vector": embed("x")}, partition_name="alice"
    )
    expected = OWNED - {("alice", NOTES[0]["text"])} | {("alice", "Changed")}
    for target in (empty.target, empty.server, client):
        assert owned(target, namespace=pattern) == expected
    client.flush("notes")
    assert owned(empty.target, namespace=pattern) == expected


@only("milvus")
def test_milvus_does_not_load_a_released_collection(filled):
    filled.client.release_collection("notes")
    with pytest.raises(LeaklineError, match="has not loaded the collection notes"):
        read(filled.server)
    assert filled.client.get_load_state("notes")["state"].name == "NotLoad"
    assert owned(filled.target) == OWNED


@pytest.mark.parametrize(("kind", "files"), [("milvus", "*.arrow"), ("lancedb", "data/*.lance")])
def test_a_damaged_collection_is_an_error_and_the_others_are_read(filled, files):
    filled.write("others", [{"id": 1, "text": "Collects maps", "user_id": "dave"}])
    for file in Path(filled.target).rglob(files):
        if "notes" in str(file.relative_to(filled.target)):
            file.write_bytes(file.read_bytes()[:-100])
    report = leakline.audit(filled.target)
    assert (report.verdict, report.coverage.items) == ("unchecked", 1)
    assert "collection notes" in errors(report)[0]


@only("redis")
def test_redis_keys_and_vector_sets_may_name_the_owner(empty):
    empty.client.hset("doc:auth0:17:1", mapping={"text": "Keeps bees"})
    empty.client.vset().vadd("notes", embed("x"), "n1", attributes=NOTES[2])
    empty.client.set("cache:1", "Not a document")
    found = read(empty.target, namespace="doc:{principal}:*")
    assert {(row.id, row.owner) for row in found if isinstance(row, Row)} == {
        ("doc:auth0:17:1", "auth0:17"),
        ("n1", "bob"),
    }
    [gap] = gaps(empty.target, namespace="doc:{principal}:*").values()
    assert (gap.kind, gap.count) == ("foreign_keys", 1)


def test_redis_json_documents(monkeypatch):
    """The Redis that the other tests use has no JSON module, so this one is a stand-in."""
    from fakeredis import FakeRedis
    from fakeredis.commands_mixins.generic_mixin import GenericCommandsMixin

    # Its TYPE command does not know JSON.
    monkeypatch.setattr(GenericCommandsMixin, "_key_value_type", lambda *_: b"ReJSON-RL")
    client = FakeRedis()
    for note in NOTES:
        document = {"text": note["text"], "metadata": without(note, "text"), "vector": embed("x")}
        client.json().set(f"notes:{note['id']}", "$", document)
    client.json().set("notes:7", "$", {"text": "Has one field"})
    client.json().set("notes:8", "$", ["not", "an", "object"])
    found = {(row.owner, row.content) for row in read(client) if isinstance(row, Row)}
    assert found == OWNED | {(None, "Has one field")}


@only("redis", "mongodb")
def test_no_vector_leaves_a_server_that_has_no_schema(empty, kind):
    def bytes_sent():
        if kind == "redis":
            return empty.client.info("stats")["total_net_output_bytes"]
        return empty.client.command("serverStatus")["network"]["bytesOut"]

    vector = [0.5] * 1_000_000
    if kind == "redis":
        empty.client.hset("notes:1", mapping=NOTES[0] | {"any_name": str(vector)})
    else:
        empty.client.notes.insert_one(NOTES[0] | {"any_name": vector[:500_000]})
    before = bytes_sent()
    assert owned(empty.target) == {("alice", NOTES[0]["text"])}
    assert bytes_sent() - before < 2_000_000


@only("pgvector")
def test_postgres_needs_no_right_to_read_the_vectors(filled):
    filled.write("others", [{"id": 1, "text": "Collects maps", "user_id": "dave"}])
    role = filled.target.rpartition("/")[2]
    filled.client.execute(f"CREATE ROLE {role} LOGIN")
    filled.client.execute(f"GRANT SELECT (id, text, metadata) ON notes, others TO {role}")
    target = filled.target.replace("postgres@", f"{role}@")
    assert owned(target) == OWNED | {("dave", "Collects maps")}


@only("mongodb")
def test_mongodb_ids_dates_and_a_database_for_each_user(empty):
    from datetime import UTC, datetime

    from bson import ObjectId

    user, day = ObjectId(), datetime(2026, 3, 1, tzinfo=UTC)
    note = empty.client.notes.insert_one({"text": "Keeps bees", "userId": user, "created_at": day})
    [row] = rows(empty.target)
    assert (row.id, row.owner, row.time) == (
        str(note.inserted_id),
        str(user),
        day.timestamp() * 1e9,
    )

    empty.client.diary.insert_one({"text": "Collects maps"})
    server, _, name = empty.target.rpartition("/")
    found = owned(server, table=f"{name}/diary", namespace="test_{principal}/*")
    assert found == {(name.removeprefix("test_"), "Collects maps")}
