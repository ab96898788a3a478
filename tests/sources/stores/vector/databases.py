"""Real vector databases, each written through its usual client."""

import json
import os
import uuid
from array import array
from contextlib import closing, contextmanager
from types import SimpleNamespace

import pytest

from tests.sources.stores.mem0.world import DIMENSIONS, OWNED, embed, snapshot

NOTES = [
    {"id": number, "text": text, "user_id": user}
    for number, (user, text) in enumerate(sorted(OWNED), 1)
]
KINDS = [
    "qdrant",
    "chroma",
    "milvus",
    "lancedb",
    pytest.param("pgvector", marks=pytest.mark.postgres),
    pytest.param("redis", marks=pytest.mark.service),
    pytest.param("mongodb", marks=pytest.mark.service),
]


def only(*kinds):
    chosen = [each for each in KINDS if getattr(each, "values", [each])[0] in kinds]
    return pytest.mark.parametrize("kind", chosen)


def service(name):
    if not (url := os.environ.get(f"LEAKLINE_TEST_{name}")):
        pytest.skip(f"LEAKLINE_TEST_{name} is not set")
    return url


def without(record, *names):
    return {name: value for name, value in record.items() if name not in names}


def vector_of(record):
    return embed(record.get("text", ""))


def database(target, client, write, contents=None):
    """`write(collection, records)` adds to a collection, and `contents()` is all that is stored."""
    contents = contents or (lambda: snapshot(target))
    return SimpleNamespace(target=str(target), client=client, write=write, contents=contents)


@contextmanager
def qdrant(folder, _):
    from qdrant_client import QdrantClient, models

    def write(name, records):
        if not client.collection_exists(name):
            client.create_collection(name, models.VectorParams(size=DIMENSIONS, distance="Cosine"))
        points = [
            models.PointStruct(id=each["id"], vector=vector_of(each), payload=without(each, "id"))
            for each in records
        ]
        if points:
            client.upsert(name, points)

    with closing(QdrantClient(path=str(folder))) as client:
        yield database(folder, client, write)


@contextmanager
def chroma(folder, _):
    import chromadb

    def write(name, records):
        client.get_or_create_collection(name, embedding_function=None).add(
            ids=[str(each["id"]) for each in records],
            embeddings=[vector_of(each) for each in records],
            documents=[each.get("text") for each in records],
            metadatas=[without(each, "id", "text") or None for each in records],
        )

    with closing(chromadb.PersistentClient(str(folder))) as client:
        yield database(folder, client, write)


@contextmanager
def milvus(folder, _):
    from milvus_lite.server_manager import server_manager_instance
    from pymilvus import MilvusClient

    def write(name, records, **options):
        if not client.has_collection(name):
            client.create_collection(name, DIMENSIONS)
        client.insert(name, [each | {"vector": vector_of(each)} for each in records], **options)

    path = folder.with_suffix(".db")
    with closing(MilvusClient(str(path))) as client:
        found = database(path, client, write)
        found.server = "milvus+" + server_manager_instance.start_and_get_uri(str(path))
        yield found
    server_manager_instance.release_server(str(path))


@contextmanager
def lancedb(folder, _):
    import lancedb

    def write(name, records):
        data = [each | {"vector": vector_of(each)} for each in records]
        if name in [*client.list_tables()]:
            client.open_table(name).add(data)
        else:
            client.create_table(name, data)

    client = lancedb.connect(folder)
    yield database(folder, client, write)


@contextmanager
def pgvector(_, request):
    import psycopg

    def write(name, records):
        columns = "id int, text text, metadata jsonb, embedding vector"
        client.execute(f"CREATE TABLE IF NOT EXISTS {name} ({columns})")
        for each in records:
            metadata = json.dumps(without(each, "id", "text"))
            values = [each["id"], each.get("text"), metadata, str(vector_of(each))]
            client.execute(f"INSERT INTO {name} VALUES (%s, %s, %s, %s)", values)

    url = request.getfixturevalue("postgres")
    with psycopg.connect(url, autocommit=True) as client:
        client.execute("CREATE EXTENSION vector")
        yield database(url, client, write)


@contextmanager
def redis(*_):
    from redis import Redis

    def write(name, records):
        for each in records:
            fields = {k: ",".join(v) if isinstance(v, list) else v for k, v in each.items()}
            vector = array("f", vector_of(each)).tobytes()
            client.hset(f"{name}:{each['id']}", mapping=without(fields, "id") | {"vector": vector})

    def contents():
        return {key: client.dump(key) for key in client.scan_iter()}

    # Each worker of pytest-xdist has a numbered database of its own.
    url = f"{service('REDIS')}/{int(os.environ.get('PYTEST_XDIST_WORKER', 'gw0')[2:]) + 1}"
    with Redis.from_url(url) as client:
        client.flushdb()
        yield database(url, client, write, contents)


@contextmanager
def mongodb(*_):
    from pymongo import MongoClient

    def write(name, records):
        client[name].insert_many([each | {"embedding": vector_of(each)} for each in records])

    url = f"{service('MONGODB')}/test_{uuid.uuid4().hex}"
    with MongoClient(url) as server:
        client = server.get_default_database()
        yield database(url, client, write, lambda: client.command("dbHash")["md5"])
        server.drop_database(client)


OPENERS = {
    opener.__name__: opener
    for opener in (qdrant, chroma, milvus, lancedb, pgvector, redis, mongodb)
}
