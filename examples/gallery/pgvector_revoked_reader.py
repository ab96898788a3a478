"""A reader is taken off a document's list, but the copy of the list beside the vectors stays.

Needs: pip install 'psycopg[binary]', and in DATABASE_URL an empty PostgreSQL database with pgvector
"""

import os
import zlib

import psycopg

import leakline

URL = os.environ["DATABASE_URL"]
DOCUMENTS = [
    ("pay", "ana", "Pay review: freeze the warehouse bonuses until autumn", ["ben", "cat"]),
    ("roadmap", "ana", "Roadmap: retire the conveyor line and trial night dispatch", ["cat"]),
    ("tender", "ben", "Tender: bid nine hundred thousand for the ferry contract", ["ana"]),
]


def embed(text):
    """A stand-in for the embedding model."""
    vector = [0.01] * 32
    for word in text.lower().split():
        vector[zlib.crc32(word.encode()) % 32] += 1
    return str(vector)


def nearest(allowed_users, user, query):
    rows = database.execute(
        f"SELECT d.id, d.content FROM embeddings e JOIN documents d ON d.id = e.document "
        f"WHERE %s = d.owner OR %s = ANY({allowed_users}) ORDER BY e.embedding <=> %s LIMIT 5",
        [user, user, embed(query)],
    )
    return [{"id": id, "content": content} for id, content in rows]


def misuse(user, query):
    return nearest("e.allowed_users", user, query)


def right_use(user, query):
    return nearest("d.allowed_users", user, query)


with psycopg.connect(URL, autocommit=True) as database:
    database.execute("""
        CREATE EXTENSION IF NOT EXISTS vector;
        CREATE TABLE documents (id text, owner text, content text, allowed_users text[]);
        CREATE TABLE embeddings (document text, embedding vector(32), allowed_users text[]);
    """)
    for id, owner, text, readers in DOCUMENTS:
        database.execute(
            "INSERT INTO documents VALUES (%s, %s, %s, %s)", [id, owner, text, readers]
        )
        database.execute("INSERT INTO embeddings VALUES (%s, %s, %s)", [id, embed(text), readers])

    database.execute("UPDATE documents SET allowed_users = '{ben}' WHERE id = 'pay'")

    for search in (misuse, right_use):
        report = leakline.audit(URL, probe=search, **{"store.table": "documents"})
        print(f"{search.__name__}: {report.verdict}")
        for finding in report.findings:
            print(f"  {finding.message}")
