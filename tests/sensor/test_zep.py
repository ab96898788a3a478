"""The real SDK over a mock transport."""

import asyncio

import httpx
import pytest
from zep_cloud import AsyncZep, Zep
from zep_cloud.core.api_error import ApiError
from zep_cloud.core.pagination import SyncPager

from leakline import Sensor, acting_as
from tests.sensor.outcomes import ALICE_TO_BOB, crossings, gaps
from tests.sources.stores.zep.service import KEY, Service

NOTES = {"bob": "Restores pinball machines in a garage", "alice": "Is allergic to roasted walnuts"}
OPTIONS = {"api_key": KEY, "base_url": "http://127.0.0.1/api/v4"}


@pytest.fixture
def service():
    return Service()


@pytest.fixture
def sensor():
    with Sensor(probe={"rate": 10_000}) as sensor:
        yield sensor


@pytest.fixture
def zep(sensor, service):
    http = httpx.Client(transport=httpx.MockTransport(service))
    zep = sensor.watch(Zep(**OPTIONS, httpx_client=http))
    for user, note in NOTES.items():
        zep.graph.episode.add(zep.user.create(user_id=user).graph_uuid, data=note, type="text")
    return zep


def test_the_coverage_says_that_only_observed_writes_are_known(sensor, zep):
    with acting_as("bob"):
        assert len(list(zep.graph.episode.list("g-bob"))) == 1
    report = sensor.report()
    assert (report.verdict, set(gaps(report))) == ("clean", {"observed_writes_only"})


def test_a_page_is_fetched_and_judged_only_when_the_host_gets_to_it(sensor, zep, service):
    service.filters = False
    before = len(service.requests)
    with acting_as("bob"):
        pager = zep.graph.episode.list("g-bob")
    assert isinstance(pager, SyncPager)
    assert (sensor.report().verdict, len(service.requests) - before) == ("clean", 1)
    assert [episode.content for episode in pager] == list(NOTES.values())
    assert crossings(sensor.report()) == ALICE_TO_BOB
    assert pager.next_page().items[0].content == NOTES["alice"]


def test_an_async_client_and_its_pages(sensor, zep, service):
    async def serve():
        async with httpx.AsyncClient(transport=httpx.MockTransport(service)) as http:
            client = sensor.watch(AsyncZep(**OPTIONS, httpx_client=http))
            with acting_as("bob"):
                return [edge.fact async for edge in await client.graph.edge.list("g-bob")]

    service.filters = False
    assert asyncio.run(serve()) == ["Mentioned garage", "Mentioned walnuts"]
    assert crossings(sensor.report()) == ALICE_TO_BOB


def test_an_error_reaches_the_host(zep, service):
    service.interruptions.append(httpx.Response(404, json={"message": "no such graph"}))
    with pytest.raises(ApiError) as raised:
        zep.graph.episode.list("g-nobody")
    assert raised.value.status_code == 404


@pytest.mark.parametrize("filters", [True, False])
def test_a_probe_asks_for_the_observed_writes(sensor, zep, service, filters):
    service.filters = filters
    sensor.probe(zep)
    report = sensor.report()
    assert report.coverage.probes[0].covered_rows == 2
    assert crossings(report) == (set() if filters else {("alice", "bob"), ("bob", "alice")})
