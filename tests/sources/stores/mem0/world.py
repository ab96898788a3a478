"""Real mem0 clients with stand-in models, and the memories that the tests give them."""

import asyncio
import hashlib
import inspect
import json
import zlib

DIMENSIONS = 32
MEMORIES = {
    "alice": ["Is allergic to walnuts", "Keeps bees on an allotment in Fernwick"],
    "bob": ["Owns a greyhound called Pickle", "Restores pinball machines in a rented garage"],
    "carol": [
        "Sings tenor with the harbour choir",
        "Is learning Portuguese before moving to Braga",
    ],
}
OWNED = {(user, text) for user, texts in MEMORIES.items() for text in texts}


def embed(text):
    vector = [0.01] * DIMENSIONS
    for word in text.lower().split():
        vector[zlib.crc32(word.encode()) % DIMENSIONS] += 1
    return vector


class Models:
    def embed(self, text, memory_action=None):
        return embed(text)

    def embed_batch(self, texts, memory_action=None):
        return [embed(text) for text in texts]

    def generate_response(self, messages, **options):
        return json.dumps({"memory": [{"text": "Plays the oboe"}]})


def finish(reply):
    return asyncio.run(reply) if inspect.isawaitable(reply) else reply


def connect(folder, provider, asynchronous=False, **options):
    from mem0 import AsyncMemory, Memory

    if provider != "chroma":
        options["embedding_model_dims"] = DIMENSIONS
    unused = {"provider": "openai", "config": {"api_key": "unused"}}
    memory = (AsyncMemory if asynchronous else Memory).from_config(
        {
            "vector_store": {"provider": provider, "config": options},
            "embedder": unused,
            "llm": unused,
            "history_db_path": str(folder / "history.db"),
        }
    )
    memory.embedding_model = memory.llm = Models()
    return memory


def fill(memory):
    for user, text in sorted(OWNED):
        finish(memory.add(text, user_id=user, agent_id="bot", run_id=f"{user}-1", infer=False))


def fill_in_bulk(memory, count):
    ids = [f"00000000-0000-4000-8000-{n:012}" for n in range(count)]
    payloads = [{"data": f"note {n}", "user_id": "dave"} for n in range(count)]
    memory.vector_store.insert([embed("note")] * count, payloads=payloads, ids=ids)
    return set(ids)


def snapshot(target):
    """All that a folder or a PostgreSQL database holds."""
    if "://" not in str(target):
        files = (path for path in target.rglob("*") if path.is_file())
        return {path: hashlib.sha256(path.read_bytes()).digest() for path in files}
    import psycopg

    with psycopg.connect(target) as connection:
        tables = connection.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
        return {
            table: sorted(connection.execute(f"SELECT xmin::text, t::text FROM {table} t"))
            for (table,) in tables.fetchall()
        }
