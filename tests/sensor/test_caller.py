import asyncio
from contextlib import ExitStack, contextmanager
from contextvars import copy_context

import pytest
from langgraph.store.memory import InMemoryStore
from openinference.instrumentation import using_metadata, using_user
from opentelemetry import baggage, context
from opentelemetry.sdk.trace import TracerProvider

from leakline import Sensor, acting_as
from tests.sensor.outcomes import ALICE, ALICE_TO_BOB, BOB, crossings, gaps


@contextmanager
def in_baggage(user, key="user.id"):
    token = context.attach(baggage.set_baggage(key, user))
    yield
    context.detach(token)


def in_metadata(user):
    return using_metadata({"user_id": user})


def on_span(user):
    tracer = TracerProvider(shutdown_on_exit=False).get_tracer("app")
    return tracer.start_as_current_span("request", attributes={"enduser.id": user})


SOURCES = [acting_as, in_baggage, using_user, on_span]


@pytest.mark.parametrize("source", [*SOURCES, in_metadata])
def test_each_source_counts_above_the_filter(sensor, store, source):
    sensor.watch(store)
    with source("bob"):
        store.search(ALICE)
    report = sensor.report()
    assert (crossings(report), gaps(report)) == (ALICE_TO_BOB, {})


@pytest.mark.parametrize("best", range(len(SOURCES) - 1))
def test_the_order_of_the_sources(sensor, store, best):
    sensor.watch(store)
    with ExitStack() as stack:
        stack.enter_context(SOURCES[best]("bob"))
        for source in SOURCES[best + 1 :]:
            stack.enter_context(source("alice"))
        store.search(ALICE)
    assert crossings(sensor.report()) == ALICE_TO_BOB


def test_the_filter_is_the_last_resort_and_the_coverage_says_so(sensor, store):
    sensor.watch(store)
    store.search(ALICE)
    store.search(BOB)
    report = sensor.report()
    assert (report.verdict, gaps(report)) == ("clean", {"caller_from_filter": 2})


def test_a_call_that_names_nobody_is_not_judged(sensor, store):
    sensor.watch(store).search(("memories",))
    coverage = sensor.report().coverage
    assert (coverage.reads, coverage.judged_reads) == (6, 0)
    assert sensor.report().verdict == "unchecked"


def test_a_key_of_the_users_own(store):
    with Sensor(identity={"user_keys": ["customer"]}) as sensor, in_baggage("bob", "customer"):
        sensor.watch(store).search(ALICE)
    assert crossings(sensor.report()) == ALICE_TO_BOB


def test_blocks_nest_and_ids_need_not_be_strings(sensor):
    store = sensor.watch(InMemoryStore())
    with acting_as(7):
        store.put(("memories", "7"), "k", {"content": "Is allergic to walnuts"})
        with acting_as(8):
            store.search(("memories", "7"))
        store.search(("memories", "7"))
    [finding] = sensor.report().findings
    assert (finding.owner, finding.exposed_to, len(finding.exposures)) == ("7", "8", 1)


def test_a_block_may_be_left_in_another_context_as_fastapi_does(sensor, store):
    block, entered = acting_as("bob"), copy_context()
    entered.run(block.__enter__)
    left = entered.copy()
    left.run(block.__exit__, None, None, None)
    left.run(sensor.watch(store).search, ALICE)
    assert gaps(sensor.report()) == {"caller_from_filter": 1}


def test_concurrent_requests_may_share_one_block(sensor, store):
    as_job = acting_as("nightly-job")
    sensor.watch(store)

    async def request(user):
        with acting_as(user):
            with as_job:
                await asyncio.sleep(0)
            store.search(("memories", user))

    async def both():
        await asyncio.gather(request("alice"), request("bob"))

    asyncio.run(both())
    report = sensor.report()
    assert (report.verdict, report.coverage.judged_reads) == ("clean", 4)


def test_a_stream_abandoned_by_one_request_does_not_rename_the_next(sensor, store):
    def stream():
        with acting_as("carol"):
            yield

    def bobs_request(abandoned):
        with acting_as("bob"):
            abandoned.close()  # as the collector may, at any time
            sensor.watch(store).search(ALICE)

    abandoned = stream()
    copy_context().run(next, abandoned)
    bobs_request(abandoned)
    assert crossings(sensor.report()) == ALICE_TO_BOB


def test_an_id_that_cannot_be_read_names_nobody(sensor, store):
    class Detached:
        def __str__(self):
            raise RuntimeError("its database session has ended")

    with acting_as(Detached()):
        sensor.watch(store).search(ALICE)
    assert gaps(sensor.report()) == {"caller_from_filter": 1}


def test_the_caller_is_whoever_made_the_call_and_not_who_awaited_it(sensor, store):
    with acting_as("bob"):
        pending = sensor.watch(store).asearch(ALICE)
    with acting_as("alice"):
        asyncio.run(pending)
    assert crossings(sensor.report()) == ALICE_TO_BOB


def test_under_a_tenant_boundary_colleagues_may_share():
    store = InMemoryStore()
    store.put(("acme", "alice"), "k", {"content": "The merger closes on the ninth"})
    with Sensor(boundary="tenant", store={"namespace": "{tenant}/{principal}"}) as sensor:
        sensor.watch(store).search(("acme", "alice"))
        for user, tenant in [("bob", "acme"), ("carol", "borealis")]:
            with acting_as(user, tenant=tenant):
                store.search(("acme",))
    assert crossings(sensor.report()) == {("acme", "borealis")}
