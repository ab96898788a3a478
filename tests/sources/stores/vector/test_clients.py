"""A database's own client, watched and probed."""

import asyncio

import pytest

import leakline
from tests.sources.stores.mem0.world import DIMENSIONS, embed
from tests.sources.stores.vector.databases import NOTES, only
from tests.sources.stores.vector.reading import QUICKLY, errors, pairs

QUERY = embed(NOTES[0]["text"])


def qdrant_search(client, user):
    from qdrant_client import models

    match = user and models.FieldCondition(key="user_id", match=models.MatchValue(value=user))
    return client.query_points("notes", QUERY, query_filter=models.Filter(must=match)).points


def chroma_search(client, user):
    where = user and {"user_id": user}
    return client.get_collection("notes").query([QUERY], where=where)["ids"][0]


def milvus_search(client, user):
    where = f'user_id == "{user}"' if user else ""
    return client.search("notes", [QUERY], filter=where, output_fields=["text"])[0]


def lancedb_search(client, user):
    where = f"user_id = '{user}'" if user else "true"
    return client.open_table("notes").search(QUERY).where(where).limit(6).to_list()


def mongodb_search(notes, user):
    return list(notes.find({"user_id": user} if user else {}).sort("id").limit(6))


def redis_search(client, user):
    return [client.hgetall(f"notes:{n['id']}") for n in NOTES if user in (None, n["user_id"])]


SEARCHES = {
    "qdrant": qdrant_search,
    "chroma": chroma_search,
    "milvus": milvus_search,
    "lancedb": lancedb_search,
    "mongodb": mongodb_search,
    "redis": redis_search,
}


@only(*SEARCHES)
def test_a_search_without_its_filter_is_seen(filled, kind):
    client = filled.client.notes if kind == "mongodb" else filled.client
    with leakline.Sensor() as sensor:
        sensor.watch(client)
        with leakline.acting_as("bob"):
            assert len(SEARCHES[kind](client, "bob")) == 2
            report = sensor.report()
            assert (report.verdict, report.coverage.judged_reads) == ("clean", 2)
            assert len(SEARCHES[kind](client, None)) == 6
        assert pairs(sensor.report()) == {("alice", "bob"), ("carol", "bob")}
    assert not errors(sensor.report())


def qdrant_reads(client):
    from qdrant_client import models

    yield client.query_batch_points("notes", [models.QueryRequest(query=QUERY, limit=1)])
    yield client.query_points_groups("notes", "user_id", QUERY, limit=1, group_size=1)
    yield client.scroll("notes", limit=1)
    yield client.retrieve("notes", [1])


def chroma_reads(client):
    yield client.get_or_create_collection("notes").get("1")
    yield client.get_collection("notes").peek(1)


def milvus_reads(client):
    yield client.query("notes", filter="id == 1")
    yield client.get("notes", 1, output_fields=["text"])


def lancedb_reads(client):
    yield client.open_table("notes").search(QUERY).limit(1).to_pandas()
    yield client.open_table("notes").search().where("id = 1").to_arrow()


def mongodb_reads(notes):
    yield notes.find_one({"id": 1})
    yield notes.find({"id": 1}).to_list()
    yield next(notes.aggregate([{"$match": {"id": 1}}]))


@only("qdrant", "chroma", "milvus", "lancedb", "mongodb")
def test_each_other_way_to_read_a_row_is_seen_once(filled, kind):
    client = filled.client.notes if kind == "mongodb" else filled.client
    with leakline.Sensor() as sensor:
        with leakline.acting_as("bob"):
            calls = len([*globals()[f"{kind}_reads"](sensor.watch(client))])
        report = sensor.report()
    assert (pairs(report), errors(report)) == ({("alice", "bob")}, [])
    assert report.coverage.judged_reads == calls


@only("milvus", "redis")
def test_an_async_client_with_its_store_beside_it(filled, kind):
    from pymilvus import AsyncMilvusClient
    from redis.asyncio import Redis

    async def run(sensor):
        client = (AsyncMilvusClient if kind == "milvus" else Redis.from_url)(filled.target)
        sensor.watch(client, store=filled.target)
        with leakline.acting_as("bob"):
            await (client.get("notes", 1) if kind == "milvus" else client.hgetall("notes:1"))
        await (client.close() if kind == "milvus" else client.aclose())

    with leakline.Sensor() as sensor:
        asyncio.run(run(sensor))
        assert pairs(sensor.report()) == {("alice", "bob")}


@only("redis")
def test_a_search_of_a_vector_set_is_seen(empty):
    empty.client.vset().vadd("notes", QUERY, "n1", attributes=NOTES[0])
    with leakline.Sensor() as sensor:
        sensor.watch(empty.client)
        with leakline.acting_as("bob"):
            empty.client.vset().vsim("notes", QUERY, with_scores=True)
        assert pairs(sensor.report()) == {("alice", "bob")}


@only("qdrant", "chroma", "milvus")
def test_without_a_caller_the_filter_names_the_reader(filled, kind):
    with leakline.Sensor() as sensor:
        SEARCHES[kind](sensor.watch(filled.client), "bob")
        assert sensor.report().coverage.judged_reads == 2


@only(*SEARCHES)
def test_a_write_under_another_users_name_is_seen(filled, kind):
    client = filled.client.notes if kind == "mongodb" else filled.client
    note = {"id": 7, "text": "Has an appointment with a cardiologist", "user_id": "bob"}
    with leakline.Sensor() as sensor:
        sensor.watch(client)
        with leakline.acting_as("alice"):
            client.insert_one(note) if kind == "mongodb" else filled.write("notes", [note])
        [finding] = sensor.report().findings
    assert "written by alice but is labelled bob" in finding.message


@only("qdrant")
def test_writes_to_each_users_collection_may_use_the_same_ids(empty):
    with leakline.Sensor(**{"store.namespace": "user_{principal}"}) as sensor:
        sensor.watch(empty.client)
        for note in NOTES[::2]:
            with leakline.acting_as(note["user_id"]):
                empty.write(f"user_{note['user_id']}", [{"id": 1, "text": note["text"]}])
                empty.client.query_points(f"user_{note['user_id']}", QUERY)
        assert sensor.report().verdict == "clean"
        with leakline.acting_as("bob"):
            empty.client.query_points("user_alice", QUERY)
        assert pairs(sensor.report()) == {("alice", "bob")}


@only("qdrant")
def test_a_deletion_concerns_only_the_row_of_its_own_collection(empty):
    for note in NOTES[:4:2]:
        empty.write(f"user_{note['user_id']}", [{"id": 1, "text": note["text"]}])
    with leakline.Sensor(**{"store.namespace": "user_{principal}"}) as sensor:
        sensor.watch(empty.client)
        cached = sensor.watch(lambda: [{"id": 1, "text": NOTES[0]["text"]}])
        sensor.report()
        with leakline.acting_as("alice"):
            empty.client.delete("user_alice", [1])
        with leakline.acting_as("bob"):
            empty.client.query_points("user_bob", QUERY)
        assert sensor.report().verdict == "clean"
        with leakline.acting_as("alice"):
            cached()
        [finding] = sensor.report().findings
    assert (finding.owner, finding.signals) == ("alice", ("erased",))


def test_an_async_client_is_judged_by_the_writes_that_were_seen():
    from qdrant_client import AsyncQdrantClient, models

    async def run(client):
        await client.create_collection(
            "notes", models.VectorParams(size=DIMENSIONS, distance="Dot")
        )
        for note in NOTES[:3]:
            with leakline.acting_as(note["user_id"]):
                point = models.PointStruct(id=note["id"], vector=QUERY, payload=note)
                await client.upsert("notes", [point])
        with leakline.acting_as("bob"):
            await client.query_points("notes", QUERY)

    with leakline.Sensor() as sensor:
        asyncio.run(run(sensor.watch(AsyncQdrantClient(":memory:"))))
        assert pairs(sensor.report()) == {("alice", "bob")}


@only("mongodb")
def test_an_async_cursor_is_followed(filled):
    from pymongo import AsyncMongoClient

    async def run(sensor):
        async with AsyncMongoClient(filled.target) as server:
            notes = sensor.watch(server.get_default_database().notes, store=filled.target)
            with leakline.acting_as("bob"):
                return await (await notes.aggregate([{"$match": {"id": 1}}])).to_list()

    with leakline.Sensor() as sensor:
        assert len(asyncio.run(run(sensor))) == 1
        assert pairs(sensor.report()) == {("alice", "bob")}


@only("mongodb")
def test_a_client_whose_reads_cannot_be_seen_is_not_taken_for_watched(filled):
    with leakline.Sensor() as sensor:
        sensor.watch(filled.client)
        assert "watch each of its collections" in errors(sensor.report())[0]


@only("redis")
@pytest.mark.parametrize("protocol", [2, 3])
def test_a_redis_search_is_followed(filled, protocol):
    """This Redis has no search module, so its reply is a stand-in, which the client parses."""
    from redis import Redis

    text = NOTES[0]["text"].encode()
    hit = {b"id": b"notes:1", b"extra_attributes": {b"text": text}, b"values": []}
    replies = {2: [1, b"notes:1", [b"text", text]]}
    replies[3] = {b"total_results": 1, b"results": [hit], b"attributes": [], b"warning": []}

    with Redis.from_url(filled.target, protocol=protocol) as client, leakline.Sensor() as sensor:
        sensor.watch(client, store=filled.target)
        client.execute_command = lambda *_, **__: replies[protocol]
        with leakline.acting_as("bob"):
            client.ft("notes").search("walnuts")
        assert pairs(sensor.report()) == {("alice", "bob")}


@only("qdrant", "chroma", "milvus", "lancedb", "mongodb")
def test_a_probe_of_the_databases_own_filter_covers_every_row(filled):
    filled.write("notes", [{"id": 7, "text": "Collects maps", "user_id": """o'b"rien\\"""}])
    before = filled.contents()
    report = leakline.audit(filled.client, probe=filled.client, **QUICKLY)
    assert (report.verdict, report.coverage.probes[0].covered_rows) == ("clean", 7)
    assert filled.contents() == before


@only("mongodb")
def test_a_probe_finds_a_filter_that_ignores_case(empty):
    notes = empty.client.create_collection("notes", collation={"locale": "en", "strength": 2})
    empty.write("notes", [*NOTES, {"id": 7, "text": "Collects maps", "user_id": "Bob"}])
    assert pairs(leakline.audit(notes, probe=notes, **QUICKLY)) == {("bob", "Bob"), ("Bob", "bob")}


@only("qdrant")
def test_a_client_with_no_filter_to_probe_is_not_clean(empty):
    for note in NOTES[::2]:
        empty.write(note["user_id"], [{"id": 1, "text": note["text"]}])
    settings = QUICKLY | {"store.namespace": "{principal}"}
    report = leakline.audit(empty.client, probe=empty.client, **settings)
    assert report.verdict == "unchecked"
    assert "no filter to probe" in errors(report)[0]
