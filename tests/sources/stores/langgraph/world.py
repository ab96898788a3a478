"""Real LangGraph stores and graphs for the tests."""

import asyncio
import threading
from contextlib import contextmanager
from typing import TypedDict

from tests.sources.stores.mem0.world import OWNED


class State(TypedDict):
    text: str


def chat(saver, thread, **configurable):
    from langgraph.graph import START, StateGraph

    graph = StateGraph(State).add_node("echo", lambda state: state).add_edge(START, "echo")
    config = {"configurable": {"thread_id": thread, **configurable}}
    graph.compile(checkpointer=saver).invoke({"text": "hello"}, config)


def fill(store, **options):
    for number, (user, text) in enumerate(sorted(OWNED)):
        store.put(("memories", user), f"k{number}", {"content": text}, **options)


@contextmanager
def on_own_loop(opening):
    """Enters an async store on a loop that keeps running, as a server's would."""
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever)
    thread.start()

    def wait(call):
        return asyncio.run_coroutine_threadsafe(call, loop).result()

    async def close():
        store._task.cancel()
        await opening.__aexit__(None, None, None)

    try:
        store = wait(opening.__aenter__())
        wait(store.setup())
        yield store
        wait(close())
    finally:
        loop.call_soon_threadsafe(loop.stop)
        thread.join()


@contextmanager
def open_sdk_store(kind, target):
    from langgraph.store.memory import InMemoryStore
    from langgraph.store.postgres import AsyncPostgresStore, PostgresStore
    from langgraph.store.sqlite import AsyncSqliteStore, SqliteStore

    if kind == "memory":
        yield InMemoryStore()
        return
    classes = {
        "sqlite": SqliteStore,
        "async sqlite": AsyncSqliteStore,
        "postgres": PostgresStore,
        "async postgres": AsyncPostgresStore,
        "postgres pool": PostgresStore,
    }
    options = {"pool_config": {"min_size": 1}} if "pool" in kind else {}
    opening = classes[kind].from_conn_string(target, **options)
    with on_own_loop(opening) if "async" in kind else opening as store:
        if "async" not in kind:
            store.setup()
        store.ttl_config = {"refresh_on_read": True}
        yield store
