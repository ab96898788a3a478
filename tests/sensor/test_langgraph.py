import asyncio
import copy
import inspect
from dataclasses import dataclass

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.store.base import BaseStore, PutOp, SearchOp
from langgraph.store.memory import InMemoryStore
from langgraph.store.sqlite import AsyncSqliteStore

from leakline import Sensor, acting_as
from leakline.sensor import worker
from tests.sensor.outcomes import ALICE, ALICE_TO_BOB, BOB, crossings, gaps
from tests.sources.stores.langgraph.world import State, chat, fill, open_sdk_store


@dataclass
class Context:
    user_id: str


def graph_of(store, namespace):
    def recall(state, *, store: BaseStore):
        return {"text": str(len(store.search(namespace)))}

    graph = StateGraph(State, context_schema=Context).add_node(recall).add_edge(START, "recall")
    return graph.compile(store=store)


@pytest.mark.parametrize(
    "kind",
    [
        "memory",
        "sqlite",
        "async sqlite",
        pytest.param("postgres", marks=pytest.mark.postgres),
        pytest.param("async postgres", marks=pytest.mark.postgres),
    ],
)
def test_each_kind_of_store_is_watched_and_counts_a_result_once(kind, tmp_path, request):
    target = request.getfixturevalue("postgres") if "postgres" in kind else f"{tmp_path}/store.db"
    with open_sdk_store(kind, target) as store, Sensor() as sensor:
        fill(store)
        original = type(store)
        assert isinstance(sensor.watch(store), original)
        with acting_as("bob"):
            store.put(BOB, "new", {"content": "Collects maps of Tasmania"})
            assert len(store.search(BOB)) == 3
            store.delete(BOB, "new")
        report = sensor.report()
        assert (report.verdict, report.coverage.reads, gaps(report)) == ("clean", 3, {})
        with acting_as("bob"):
            store.get(ALICE, "k0")
        [finding] = sensor.report().findings
        assert (finding.owner, finding.exposed_to, len(finding.exposures)) == ("alice", "bob", 1)


@pytest.mark.parametrize(
    "identity",
    [
        {"config": {"configurable": {"user_id": "bob"}}},
        {"config": {"configurable": {"langgraph_auth_user_id": "bob"}}},
        {"config": {"metadata": {"user_id": "bob"}}},
        {"context": Context("bob")},
    ],
)
def test_in_a_graph_the_caller_comes_from_the_run(sensor, store, identity):
    graph = graph_of(sensor.watch(store), ALICE)
    assert graph.invoke({"text": ""}, **identity) == {"text": "2"}
    assert crossings(sensor.report()) == ALICE_TO_BOB


def test_a_graph_compiled_before_the_watch_is_observed(sensor, store):
    graph = graph_of(store, ALICE)
    sensor.watch(store)
    asyncio.run(graph.ainvoke({"text": ""}, context=Context("bob")))
    assert crossings(sensor.report()) == ALICE_TO_BOB


@pytest.mark.parametrize(
    ("label", "expected"), [("{langgraph_user_id}", set()), ("u_{langgraph_user_id}", ALICE_TO_BOB)]
)
def test_langmem_tools_leak_only_under_a_partial_template(sensor, label, expected):
    from langmem import create_manage_memory_tool, create_search_memory_tool

    options = {"namespace": ("memories", label), "store": sensor.watch(InMemoryStore())}
    manage, search = create_manage_memory_tool(**options), create_search_memory_tool(**options)
    for user, text in [("alice", "Is allergic to walnuts"), ("bob", "Owns a greyhound")]:
        config = {"configurable": {"langgraph_user_id": user}}
        manage.invoke({"content": text}, config)
        assert text in search.invoke({"query": "anything"}, config)
    # The store shows the template by itself too, as a finding that names nobody.
    assert crossings(sensor.report()) - {(None, None)} == expected


def test_what_a_user_writes_to_a_communal_namespace_is_no_leak(sensor, store):
    sensor.watch(store)
    with acting_as("alice"):
        store.put(("shared", "faq"), "hours", {"content": "The office opens at nine on weekdays"})
    with acting_as("bob"):
        assert store.search(("shared", "faq"))
    assert sensor.report().verdict == "clean"


def test_a_write_by_nobody_does_not_take_an_inferred_owner_away(sensor):
    store = InMemoryStore()
    for user in ("alice", "bob"):
        store.put(("notes", user), "k", {"content": f"About {user}"})
    sensor.watch(store)
    sensor.report()
    store.put(("notes", "alice"), "k", {"content": "Tidied by a nightly job"})
    assert sensor.report().findings == ()


def test_a_direct_batch_is_observed(sensor, store):
    sensor.watch(store)
    with acting_as("bob"):
        store.batch([PutOp(BOB, "new", {"content": "Collects maps"}), SearchOp(ALICE)])
    assert crossings(sensor.report()) == ALICE_TO_BOB


def test_two_users_on_one_thread_id(sensor, store):
    graph = graph_of(sensor.watch(store), ("nothing",))
    for user in ("alice", "bob"):
        graph.invoke({"text": ""}, {"configurable": {"user_id": user, "thread_id": "1"}})
    [finding] = sensor.report().findings
    assert (finding.owner, finding.signals) == ("alice", ("shared_session",))


def test_a_checkpointer_is_read_for_shared_threads(sensor):
    saver = sensor.watch(InMemorySaver())
    chat(saver, "1", user_id="alice")
    chat(saver, "1", user_id="bob")
    assert crossings(sensor.report()) == ALICE_TO_BOB


def test_concurrent_users_of_a_batching_store_are_kept_apart(tmp_path):
    async def request(store, user):
        with acting_as(user):
            await store.aput(("memories", user), "k", {"content": f"Secret of {user}"})
            await store.asearch(("memories", "u0" if user == "u7" else user))

    async def serve():
        async with AsyncSqliteStore.from_conn_string(f"{tmp_path}/store.db") as store:
            await store.setup()
            with Sensor() as sensor:
                sensor.watch(store)
                await asyncio.gather(*(request(store, f"u{number}") for number in range(10)))
                return await asyncio.to_thread(sensor.report)

    assert crossings(asyncio.run(serve())) == {("u0", "u7")}


def test_a_report_on_the_loop_that_the_store_needs_says_so_and_does_not_hang(monkeypatch):
    monkeypatch.setattr(worker, "_SHORT_WAIT_SECONDS", 0.05)

    async def serve():
        async with AsyncSqliteStore.from_conn_string(":memory:") as store:
            await store.setup()
            with Sensor() as sensor:
                sensor.watch(store)
                blocked = sensor.report()
                return blocked, await asyncio.to_thread(sensor.report)

    blocked, later = asyncio.run(serve())
    assert blocked.verdict == "unchecked"
    assert any("asyncio.to_thread" in gap.remedy for gap in blocked.coverage.gaps)
    assert "store_unread" not in gaps(later)


def test_a_watched_store_passes_for_the_original_and_is_restored(sensor, store):
    signature = inspect.signature(store.search)
    assert sensor.watch(sensor.watch(store)) is store
    assert inspect.signature(store.search) == signature
    assert inspect.iscoroutinefunction(store.asearch)
    assert inspect.ismethod(store.search)
    assert store.search.__name__ == "search"
    twin = copy.deepcopy(store)
    twin.delete(ALICE, "k0")
    assert (len(twin.search(ALICE)), len(store.search(ALICE))) == (1, 2)
    sensor.close()
    assert type(store) is InMemoryStore


@pytest.mark.parametrize("first_to_close", [0, 1])
def test_two_sensors_watch_one_store(store, first_to_close):
    with Sensor() as one, Sensor() as other:
        sensors = [one, other]
        for sensor in sensors:
            sensor.watch(store)
        with acting_as("bob"):
            store.search(ALICE)
            closed = sensors.pop(first_to_close)
            closed.close()
            store.search(ALICE)
    assert (closed.report().coverage.reads, sensors[0].report().coverage.reads) == (2, 4)
