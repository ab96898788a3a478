import asyncio
import fcntl
import os
import tempfile
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest


@pytest.fixture
def run():
    """Runs a coroutine on the application's loop, which owns the client's connections."""
    with asyncio.Runner() as runner:
        yield runner.run


@pytest.fixture
def kuzu(run, tmp_path):
    from tests.sources.stores.graphiti import graphs

    folder = tmp_path / "store"
    folder.mkdir()
    driver = run(graphs.kuzu_driver(folder / "memory"))
    yield SimpleNamespace(
        graphiti=graphs.client(driver),
        target=str(folder / "memory"),
        snapshot=lambda: {file.name: file.read_bytes() for file in folder.iterdir()},
    )
    driver.client.close()
    driver.db.close()


@pytest.fixture
def falkordb(run):
    """The whole of an empty server, since an audit reads every graph on it."""
    if not (url := os.environ.get("LEAKLINE_TEST_FALKORDB")):
        pytest.skip("LEAKLINE_TEST_FALKORDB is not set")
    from falkordb import FalkorDB
    from graphiti_core.driver.falkordb_driver import FalkorDriver

    from tests.sources.stores.graphiti import graphs

    address = urlsplit(url)
    server = FalkorDB.from_url(url)

    async def connect():
        driver = FalkorDriver(address.hostname, address.port)
        await driver._init_task
        return driver

    def snapshot():
        queries = ("MATCH (n) RETURN properties(n)", "MATCH ()-[e]->() RETURN properties(e)")
        commands = server.connection.info("commandstats")
        return commands["cmdstat_graph.QUERY"]["calls"], {
            name: [server.select_graph(name).ro_query(query).result_set for query in queries]
            for name in server.list_graphs()
        }

    with Path(tempfile.gettempdir(), f"leakline-falkordb-{address.port}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert not server.list_graphs(), "LEAKLINE_TEST_FALKORDB must name an empty server"
        driver = run(connect())
        yield SimpleNamespace(
            graphiti=graphs.client(driver), target=url, snapshot=snapshot, server=server
        )
        run(driver.close())
        server.connection.flushdb()
    server.close()


@pytest.fixture(params=["kuzu", pytest.param("falkordb", marks=pytest.mark.service)])
def app(request):
    """A real client on an empty database, its path or URL, and a way to see all that it holds."""
    return request.getfixturevalue(request.param)
