"""Stores that LangChain, LlamaIndex and mem0 wrote, and the first two's retrievers."""

import asyncio
import copy
import json
import pickle

import pytest
from langchain_core.documents import Document
from langchain_core.embeddings import Embeddings
from langchain_core.retrievers import BaseRetriever
from langchain_core.vectorstores import InMemoryVectorStore

import leakline
from leakline import LeaklineError
from tests.sources.stores.mem0.world import DIMENSIONS, OWNED, connect, embed, fill
from tests.sources.stores.vector.databases import NOTES, only
from tests.sources.stores.vector.reading import QUICKLY, errors, owned, pairs, rows

pytestmark = pytest.mark.filterwarnings("ignore:Payload indexes have no effect")

EVERY_PAIR = {(a, b) for a, _ in OWNED for b, _ in OWNED if a != b}


class Hashing(Embeddings):
    def embed_documents(self, texts):
        return [*map(embed, texts)]

    def embed_query(self, text):
        return embed(text)


class Lookup(BaseRetriever):
    """An application's own retriever, which takes a user's id for a prefix."""

    user_id: str

    def _get_relevant_documents(self, query):
        notes = (note for note in NOTES if note["user_id"].startswith(self.user_id))
        return [Document(note["text"], id=str(note["id"])) for note in notes]


def documents():
    return [Document(note["text"], metadata={"user_id": note["user_id"]}) for note in NOTES]


def langchain_store(kind, database):
    """The store, and the options with which it searches as alice."""
    alice = {"filter": {"user_id": "alice"}}
    if kind == "qdrant":
        from langchain_qdrant import QdrantVectorStore
        from qdrant_client import models

        database.write("notes", [])
        match = models.FieldCondition(
            key="metadata.user_id", match=models.MatchValue(value="alice")
        )
        store = QdrantVectorStore(database.client, "notes", Hashing())
        return store, {"filter": models.Filter(must=[match])}
    if kind == "chroma":
        from langchain_chroma import Chroma

        return Chroma("notes", Hashing(), client=database.client), alice
    if kind == "milvus":
        from langchain_milvus import Milvus

        store = Milvus(Hashing(), "notes", connection_args={"uri": database.target}, auto_id=True)
        return store, {"expr": 'user_id == "alice"'}
    if kind == "mongodb":
        from langchain_mongodb import MongoDBAtlasVectorSearch

        return MongoDBAtlasVectorSearch(
            database.client.notes, Hashing(), auto_create_index=False
        ), {}
    from langchain_postgres import PGVector

    url = database.target.replace("postgresql:", "postgresql+psycopg:")
    return PGVector(Hashing(), connection=url, collection_name="notes"), alice


def llamaindex_index(kind, database):
    from llama_index.core import StorageContext, VectorStoreIndex
    from llama_index.core.embeddings import MockEmbedding
    from llama_index.core.schema import TextNode

    class Model(MockEmbedding):
        def _get_text_embedding(self, text):
            return embed(text)

        _get_query_embedding = _get_text_embedding

    store = None
    if kind == "qdrant":
        from llama_index.vector_stores.qdrant import QdrantVectorStore

        store = QdrantVectorStore("notes", database.client)
    elif kind == "chroma":
        from llama_index.vector_stores.chroma import ChromaVectorStore

        store = ChromaVectorStore(database.client.create_collection("notes"))
    nodes = [
        TextNode(text=n["text"], metadata={"user_id": n["user_id"]}, embedding=embed(n["text"]))
        for n in NOTES
    ]
    context = StorageContext.from_defaults(vector_store=store)
    return VectorStoreIndex(nodes, storage_context=context, embed_model=Model(DIMENSIONS)), nodes


def as_alice():
    from llama_index.core.vector_stores import MetadataFilter, MetadataFilters

    return MetadataFilters(filters=[MetadataFilter(key="user_id", value="alice")])


@only("qdrant", "chroma", "milvus", "pgvector", "mongodb")
def test_langchains_layout_needs_no_setting(empty, kind):
    store, _ = langchain_store(kind, empty)
    with leakline.Sensor() as sensor:
        sensor.watch(store).add_documents(documents())
        assert sensor.report().coverage.items == 6  # each write is the row that is then found
    for target in (empty.target, store, store.as_retriever()):
        assert owned(target) == OWNED


@only("qdrant", "chroma", "milvus", "pgvector")
def test_a_langchain_retriever_is_watched_and_probed(empty, kind):
    store, options = langchain_store(kind, empty)
    store.add_documents(documents())
    careful, careless = store.as_retriever(search_kwargs=options), store.as_retriever()
    before, asked = empty.contents(), copy.deepcopy(options)

    report = leakline.audit(empty.target, probe=careful, **QUICKLY)
    assert (report.verdict, report.coverage.probes[0].covered_rows) == ("clean", 6)
    assert pairs(leakline.audit(empty.target, probe=careless, **QUICKLY)) == EVERY_PAIR
    assert careful.search_kwargs == asked
    assert kind == "chroma" or empty.contents() == before  # a search makes Chroma write its index

    for watched in (store, careful):
        with leakline.Sensor() as sensor:
            sensor.watch(watched)
            with leakline.acting_as("alice"):
                careful.invoke("walnuts")
            assert sensor.report().verdict == "clean"
            with leakline.acting_as("bob"):
                careful.invoke("walnuts")
            report = sensor.report()
        assert (pairs(report), report.coverage.reads) == ({("alice", "bob")}, 4)


@only("pgvector")
def test_langchains_collections_and_its_newer_tables_on_postgres(empty):
    from langchain_postgres import PGEngine, PGVector, PGVectorStore

    url = empty.target.replace("postgresql:", "postgresql+psycopg:")
    for note in NOTES[:4]:
        PGVector(Hashing(), connection=url, collection_name=f"of {note['user_id']}").add_texts(
            [note["text"]]
        )
    engine = PGEngine.from_connection_string(url)
    engine.init_vectorstore_table("newer", DIMENSIONS)
    ids = PGVectorStore.create_sync(engine, Hashing(), "newer").add_documents(documents()[4:])
    assert owned(empty.target, namespace="of {principal}") == OWNED
    assert {row.id for row in rows(empty.target, table="newer")} == {*ids}


def test_langchains_writes_and_async_reads_are_watched():
    with leakline.Sensor() as sensor:
        store = sensor.watch(InMemoryVectorStore(Hashing()))
        with leakline.acting_as("alice"):
            store.add_texts(["Is allergic to walnuts"])
        with leakline.acting_as("bob"):
            asyncio.run(store.as_retriever().ainvoke("walnuts"))
        assert pairs(sensor.report()) == {("alice", "bob")}


def test_a_watched_retriever_behaves_as_before(tmp_path):
    (store := tmp_path / "notes.json").write_text(json.dumps(NOTES))
    retriever = Lookup(user_id="alice")
    dumped = retriever.model_dump()
    with leakline.Sensor() as sensor:
        sensor.watch(retriever, store=store)
        assert retriever.model_dump() == dumped
        assert pickle.loads(pickle.dumps(retriever)) == Lookup(user_id="alice")
        with leakline.acting_as("bob"):
            bobs = retriever.model_copy(update={"user_id": "bob"})
            assert [document.id for document in bobs.invoke("anything")] == ["3", "4"]
            assert sensor.report().verdict == "clean"
            assert asyncio.run((retriever | len).ainvoke("anything")) == 2
        assert pairs(sensor.report()) == {("alice", "bob")}
    assert type(retriever) is Lookup


def test_a_retriever_with_a_field_for_the_user_is_probed(tmp_path):
    al = {"id": 7, "text": "Collects maps", "user_id": "al"}
    (store := tmp_path / "notes.json").write_text(json.dumps([*NOTES, al]))
    report = leakline.audit(store, probe=Lookup(user_id="carol"), **QUICKLY)
    assert pairs(report) == {("alice", "al")}


@pytest.mark.parametrize(
    ("filter", "reason"),
    [
        (lambda document: document.metadata["user_id"] == "alice", "cannot be read"),
        ({"user_id": {"$in": ["alice", "bob"]}}, "several users"),
        ({"tenant_id": "acme"}, "one collection or tenant"),
    ],
)
def test_a_retriever_that_cannot_act_for_others_is_refused(filter, reason):
    store = InMemoryVectorStore.from_documents(documents(), Hashing())
    with pytest.raises(LeaklineError, match=reason):
        leakline.audit(store, probe=store.as_retriever(search_kwargs={"filter": filter}))


@only("qdrant", "chroma")
def test_llamaindexs_layout_needs_no_setting(empty, kind):
    index, nodes = llamaindex_index(kind, empty)
    for target in (empty.target, index, index.vector_store, index.as_retriever()):
        assert owned(target) == OWNED
        assert {(row.id, row.document) for row in rows(target)} == {(n.id_, None) for n in nodes}


@only("pgvector", "redis", "milvus", "lancedb", "mongodb")
def test_llamaindexs_nodes_are_found_wherever_a_store_puts_them(empty, kind):
    """These stores' packages conflict with others here, so their records are written for them."""
    from llama_index.core.vector_stores.utils import node_to_metadata_dict

    _, nodes = llamaindex_index(None, None)
    records = []
    for number, node in enumerate(nodes):
        metadata = node_to_metadata_dict(node, remove_text=kind != "lancedb")
        nested = {"metadata": metadata} if kind in ("lancedb", "mongodb") else metadata
        records.append({"id": number, "text": node.text, **nested})
    empty.write("data_notes", records)
    if kind == "pgvector":
        empty.client.execute("ALTER TABLE data_notes RENAME metadata TO metadata_")
        empty.client.execute("ALTER TABLE data_notes ADD node_id text")
    assert {(row.id, row.owner, row.content) for row in rows(empty.target)} == {
        (node.id_, node.metadata["user_id"], node.text) for node in nodes
    }


@pytest.mark.parametrize("kind", ["qdrant", "chroma", None])
def test_a_llamaindex_retriever_is_watched_and_probed(kind, request):
    index, _ = llamaindex_index(kind, kind and request.getfixturevalue("empty"))
    careful = index.as_retriever(filters=as_alice())
    report = leakline.audit(index, probe=careful, **QUICKLY)
    assert (report.verdict, report.coverage.probes[0].covered_rows) == ("clean", 6)
    careless = index.as_retriever(similarity_top_k=6)
    assert pairs(leakline.audit(index, probe=careless, **QUICKLY)) == EVERY_PAIR
    by_function = leakline.audit(index, probe=lambda _, query: careless.retrieve(query), **QUICKLY)
    assert all("provenance" in finding.signals for finding in by_function.findings)
    assert pairs(by_function) == EVERY_PAIR

    for watched in (index, careful):
        with leakline.Sensor(**QUICKLY) as sensor:
            sensor.watch(watched)
            careful.retrieve("walnuts")
            sensor.probe(careful)
            assert sensor.report().verdict == "clean"
            with leakline.acting_as("bob"):
                careful.retrieve("walnuts")
            report = sensor.report()
        assert (pairs(report), errors(report)) == ({("alice", "bob")}, [])


@only("milvus")
def test_mem0_on_milvus(empty, tmp_path):
    fill(connect(tmp_path, "milvus", url=empty.target, token="", metric_type="COSINE"))
    assert {(row.owner, row.content) for row in rows(empty.target)} == OWNED
    assert all(row.session_id == f"{row.owner}-1" for row in rows(empty.server))


@only("mongodb", "redis")
def test_mem0s_records_on_servers_that_cannot_search_here(empty, kind):
    """mem0 would first make a search index, so the record is written as its `insert` does."""
    labels = {"hash": "0cc1", "user_id": "alice", "run_id": "r1"}
    if kind == "redis":
        fields = {"memory_id": "m1", "memory": "Keeps bees", "metadata": '{"tenant_id": "acme"}'}
        empty.client.hset("mem0:notes:m1", mapping=fields | labels)
    else:
        payload = labels | {"data": "Keeps bees", "tenant_id": "acme"}
        empty.client.notes.insert_one({"_id": "m1", "embedding": embed("x"), "payload": payload})
    [row] = rows(empty.target)
    found = row.id, row.content, row.owner, row.session_id, row.tenant
    assert found == ("m1", "Keeps bees", "alice", "r1", "acme")
