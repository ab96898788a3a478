import os
from urllib.parse import quote
from uuid import uuid4

import pytest

MODELS = {"model": "openai-proxy/gpt-4o-mini", "embedding": "openai/text-embedding-3-small"}
PERSONA = "I am a patient assistant who remembers what matters and never gives legal advice."
# Tests share one server, so each audits views that show only the agents that it made.
VIEWS = """
    CREATE SCHEMA {0}; SET search_path = {0};
    CREATE VIEW agents AS SELECT * FROM public.agents WHERE name = '{0}';
    CREATE VIEW messages AS SELECT * FROM public.messages WHERE agent_id IN (SELECT id FROM agents);
    CREATE VIEW blocks_agents AS SELECT * FROM public.blocks_agents
        WHERE agent_id IN (SELECT id FROM agents);
    CREATE VIEW archives_agents AS SELECT * FROM public.archives_agents
        WHERE agent_id IN (SELECT id FROM agents);
    CREATE VIEW block AS SELECT * FROM public.block
        WHERE id IN (SELECT block_id FROM blocks_agents);
    CREATE VIEW archival_passages AS SELECT * FROM public.archival_passages
        WHERE archive_id IN (SELECT archive_id FROM archives_agents);
"""
TABLES = ("agents", "messages", "blocks_agents", "archives_agents", "block", "archival_passages")


class Server:
    """A real Letta server, with a tag prefix and a view of its database for one test."""

    def __init__(self, url, database, connection):
        from letta_client import Letta

        self.url, self.whole_database, self.sql = url, database, connection.execute
        self.client = Letta(base_url=url, api_key="unused")
        self.name = f"test_{uuid4().hex}"
        self.settings = {"store.owner_tag": f"{self.name}:"}
        self.database = f"{database}?options={quote(f'-csearch_path={self.name},public')}"
        self.sql(VIEWS.format(self.name))

    def agent(self, *users, human=None, passage=None, **options):
        blocks = {"persona": PERSONA, "human": human}
        options.setdefault(
            "memory_blocks", [{"label": k, "value": v} for k, v in blocks.items() if v]
        )
        tags = [f"{self.name}:{user}" for user in users]
        agent = self.client.agents.create(
            name=self.name, tags=tags, tools=["archival_memory_search"], **MODELS, **options
        )
        if passage:
            self.client.agents.passages.create(agent.id, text=passage)
        return agent

    def audit(self, **options):
        import leakline

        return leakline.audit(self.database, **self.settings, **options)

    def snapshot(self):
        return [sorted(self.sql(f"SELECT t::text FROM {table} t")) for table in TABLES]

    def clear(self):
        for (agent,) in self.sql("SELECT id FROM agents").fetchall():
            if self.sql("SELECT 1 FROM agents WHERE id = %s", [agent]).fetchone():
                self.client.agents.delete(agent)  # which deletes its sleep-time agent too
        self.sql(f"DROP SCHEMA {self.name} CASCADE")


@pytest.fixture
def letta():
    if not (url := os.environ.get("LEAKLINE_TEST_LETTA")):
        pytest.skip("LEAKLINE_TEST_LETTA is not set")
    import psycopg

    database = os.environ["LEAKLINE_TEST_LETTA_POSTGRES"]
    with psycopg.connect(database, autocommit=True) as connection:
        server = Server(url, database, connection)
        yield server
        server.clear()
