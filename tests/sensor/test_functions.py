import asyncio
import copy
import functools
import gc
import inspect
import json
import pickle
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest
from langchain_core.documents import Document
from langchain_core.tools import tool

from leakline import Sensor, acting_as
from tests.sensor.outcomes import ALICE, ALICE_TO_BOB, BOB, crossings, gaps

SECRET = "Keeps forty hives of bees on an allotment behind the gasworks in Fernwick"
OWN = "Restores pinball machines in a rented garage next to the old tram depot"


@pytest.fixture
def rows(tmp_path):
    path = tmp_path / "rows.jsonl"
    with path.open("w") as file:
        for id_, owner, text in [("m1", "alice", SECRET), ("m2", "bob", OWN)]:
            row = {"id": id_, "content": text, "metadata": {"principal_id": owner}}
            print(json.dumps(row), file=file)
    return path


def lookup(user_id, query=""):
    """Returns the query."""
    return [query]


@pytest.mark.parametrize(
    "shape",
    [
        lambda id_, text: f"Known about the user: {text}",
        lambda id_, text: [text],
        lambda id_, text: [{"id": id_}],
        lambda id_, text: {"results": [{"id": id_, "memory": text}]},
        lambda id_, text: [Document(text)],
        lambda id_, text: [(Document(text, id=id_), 0.9)],
    ],
    ids=["string", "strings", "ids", "envelope", "documents", "scored"],
)
def test_a_result_is_judged_and_returned_as_it_is(sensor, rows, shape):
    retrieve = sensor.watch(lambda result: result, store=rows)
    own, foreign = shape("m2", OWN), shape("m1", SECRET)
    with acting_as("bob"):
        assert retrieve(own) is own
        assert sensor.report().verdict == "clean"
        assert retrieve(foreign) is foreign
    assert crossings(sensor.report()) == ALICE_TO_BOB


def test_a_result_is_judged_as_it_was_when_it_was_returned(sensor, rows):
    with acting_as("bob"):
        found = sensor.watch(lambda: [{"id": "m2", "content": OWN}], store=rows)()
    found[0] |= {"id": "m1", "content": SECRET}
    found.append(SECRET)
    assert sensor.report().verdict == "clean"


def test_with_no_owners_known_it_is_unchecked_rather_than_clean(sensor):
    with acting_as("bob"):
        sensor.watch(lambda: [SECRET])()
    report = sensor.report()
    assert report.verdict == "unchecked"
    assert "no_owners" in gaps(report)


@pytest.mark.parametrize("error", [KeyError("k"), KeyboardInterrupt(), StopIteration()])
def test_an_exception_reaches_the_host(sensor, error):
    def fail():
        raise error

    with pytest.raises(type(error)) as raised:
        sensor.watch(fail)()
    assert raised.value is error
    assert error.__context__ is None


def test_a_coroutine_function(sensor, rows):
    async def retrieve(user_id):
        return [SECRET]

    watched = sensor.watch(retrieve, store=rows)
    assert inspect.iscoroutinefunction(watched)
    assert asyncio.run(watched("bob")) == [SECRET]
    assert crossings(sensor.report()) == ALICE_TO_BOB


def test_a_task_cancelled_before_it_starts_warns_of_nothing(sensor):
    async def serve():
        task = asyncio.create_task(sensor.watch(asyncio.sleep)(1))
        task.cancel()
        await asyncio.wait([task])
        return task.cancelled()

    with warnings.catch_warnings(record=True, action="always", category=RuntimeWarning) as seen:
        assert asyncio.run(serve())
        gc.collect(1)
    assert [warning for warning in seen if warning.category is RuntimeWarning] == []


def test_a_future(sensor, rows):
    with ThreadPoolExecutor(1) as pool, acting_as("bob"):
        future = sensor.watch(lambda: pool.submit(list, [SECRET]), store=rows)()
    assert future.result() == [SECRET]
    assert crossings(sensor.report()) == ALICE_TO_BOB


def test_a_generator_runs_only_as_far_as_the_host_takes_it(sensor, rows):
    def retrieve():
        sent = yield OWN
        yield SECRET
        return sent

    watched = sensor.watch(retrieve, store=rows)
    with acting_as("bob"):
        generator = watched()
    assert inspect.isgeneratorfunction(watched)
    assert inspect.getgeneratorstate(generator) == inspect.GEN_CREATED
    assert (next(generator), sensor.report().verdict) == (OWN, "clean")
    assert generator.send(7) == SECRET
    with pytest.raises(StopIteration, match="7"):
        next(generator)
    assert crossings(sensor.report()) == ALICE_TO_BOB


def test_an_async_generator(sensor, rows):
    async def retrieve(user_id):
        yield OWN
        yield SECRET

    async def serve():
        return [text async for text in sensor.watch(retrieve, store=rows)("bob")]

    assert asyncio.run(serve()) == [OWN, SECRET]
    assert crossings(sensor.report()) == ALICE_TO_BOB


def test_a_lazy_collection_is_left_alone_and_counted_as_a_gap(sensor, rows):
    class QuerySet:
        def __iter__(self):
            pytest.fail("the query was run")

    lazy = QuerySet()
    assert sensor.watch(lambda: lazy, store=rows)() is lazy
    report = sensor.report()
    assert (report.verdict, gaps(report)["unreadable_call"]) == ("unchecked", 1)


def test_a_function_over_a_watched_store_counts_once_and_its_cache_is_seen(sensor, store):
    cache = []
    sensor.watch(store)

    @sensor.watch
    def recall(namespace):
        cache[:] = cache or [item.value["content"] for item in store.search(namespace)]
        return cache

    with acting_as("alice"):
        recall(ALICE)
    report = sensor.report()
    assert (report.verdict, report.coverage.reads) == ("clean", 2)
    with acting_as("bob"):
        recall(BOB)
    assert crossings(sensor.report()) == ALICE_TO_BOB


def test_a_task_that_outlives_the_call_that_started_it_is_observed(sensor, rows):
    tasks = []

    @functools.partial(sensor.watch, store=rows)
    async def retrieve(user_id, prefetch):
        if prefetch:
            tasks.append(asyncio.create_task(later()))
        return [OWN if prefetch else SECRET]

    async def later():
        await retrieve("bob", prefetch=False)

    async def serve():
        await retrieve("bob", prefetch=True)
        await tasks[0]

    asyncio.run(serve())
    assert crossings(sensor.report()) == ALICE_TO_BOB


def test_a_method_that_is_watched_in_each_request_is_hooked_once(sensor, rows):
    class Retriever:
        def find(self):
            return [{"id": "m1"}]

    one, other = Retriever(), Retriever()
    first = sensor.watch(one.find, store=rows)
    assert sensor.watch(one.find, store=rows) is first
    assert sensor.watch(other.find).__self__ is other


def test_a_decorated_method(sensor, rows):
    class Index:
        @functools.partial(sensor.watch, store=rows)
        def find(self, user_id):
            return [SECRET]

    assert Index().find("bob") == [SECRET]
    assert crossings(sensor.report()) == ALICE_TO_BOB


def test_a_watched_function_passes_for_the_original(sensor, monkeypatch):
    original, watched = lookup, sensor.watch(lookup)
    assert inspect.isfunction(watched)
    assert (watched.__doc__, repr(watched)) == (original.__doc__, repr(original))
    assert tool(watched).invoke({"user_id": "bob", "query": "bees"}) == ["bees"]
    assert copy.deepcopy(watched) is pickle.loads(pickle.dumps(watched)) is original
    monkeypatch.setitem(globals(), "lookup", watched)
    assert pickle.loads(pickle.dumps(watched)) is watched
    assert sensor.watch(functools.cache(original)).cache_info().hits == 0


@pytest.mark.parametrize("leaks", [True, False])
def test_a_function_is_probed_for_the_rows_of_a_watched_store(store, leaks):
    async def recall(user, query):
        return await store.asearch(("memories",) if leaks else ("memories", user))

    with Sensor(probe={"rate": 10_000}) as sensor, acting_as("bob"):
        sensor.watch(store)
        sensor.probe(recall)
    report = sensor.report()
    assert report.coverage.probes[0].covered_rows == 6
    assert len(crossings(report)) == (6 if leaks else 0)
