"""The real driver against a stand-in server. The queries are those that run on FalkorDB."""

import socket
import threading

import pytest
from graphiti_core.driver.neo4j_driver import Neo4jDriver

import leakline
from leakline.config.settings import StoreSettings
from leakline.model.errors import LeaklineError
from leakline.sources.stores.graphiti import ENGINE
from leakline.sources.stores.registry import open_store
from tests.sources.stores.graphiti.bolt import MARCH_FIRST, BoltServer
from tests.sources.stores.graphiti.graphs import EPISODES, NOW, client

PASSWORD = "p@ss/word"


def episodes(query, parameters):
    """One episode a page."""
    rows = [
        {"uuid": f"of-{group}", "group_id": group, "created_at": MARCH_FIRST, "content": texts[0]}
        for group, texts in EPISODES.items()
    ]
    paged = "after" in parameters and "Episodic" in query
    return [row for row in rows if paged and row["uuid"] > parameters["after"]][:1]


@pytest.fixture
def server():
    with BoltServer(PASSWORD, episodes) as server:
        server.place = f"127.0.0.1:{server.server_address[1]}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_a_url_is_read_in_read_only_transactions_with_a_timeout(server):
    store = open_store(f"bolt://neo4j:p%40ss%2Fword@{server.place}/memory", StoreSettings())
    assert {(row.source, row.owner, row.time) for row in store.read()} == {
        (f"bolt://{server.place}/memory", group, int(NOW.timestamp()) * 10**9) for group in EPISODES
    }
    begun = {(each["mode"], each["db"], each["tx_timeout"]) for each in server.transactions}
    assert begun == {("r", "memory", 30_000)}


def test_a_client_lends_its_address_credentials_and_database(server):
    graphiti = client(Neo4jDriver(f"bolt://{server.place}", "neo4j", PASSWORD, "memory"))
    assert leakline.audit(graphiti).coverage.items == 2

    asked = []
    server.answer = lambda _, parameters: asked.append(parameters) or []
    assert ENGINE.retrieval(graphiti, StoreSettings()).search("bob", "pottery") == []
    assert {each["query"] for each in asked if each} == {'group_id:"bob" AND (pottery)'}
    assert {(each["mode"], each["db"]) for each in server.transactions} == {("r", "memory")}


def test_a_refused_password_is_not_shown(server):
    with pytest.raises(LeaklineError) as failure:
        leakline.audit(f"bolt://neo4j:wrong-word@{server.place}")
    assert str(failure.value) == f"bolt://{server.place}: the user or password was refused"


def test_part_of_an_unescaped_password_is_not_taken_for_the_host(server):
    password = f"start@{server.place}/end"
    with pytest.raises(LeaklineError, match="percent-encode its password") as failure:
        leakline.audit(f"bolt://neo4j:{password}@{server.place}")
    assert "start" not in str(failure.value)
    assert "/end" not in str(failure.value)


def test_a_silent_server_times_out():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"bolt://127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(LeaklineError, match="cannot connect"):
            leakline.audit(url, **{"store.timeout": 0.05})
