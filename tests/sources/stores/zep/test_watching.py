import asyncio
import copy

import httpx
import pytest
from zep_cloud import AddMessage, AsyncZep

import leakline
from tests.sources.stores.zep.service import KEY

MEMORIES = {
    "alice": "I am allergic to roasted walnuts and keep an injector in the glovebox",
    "bob": "We refinanced the mortgage with Halcyon after the roof collapsed",
}


@pytest.fixture
def sensor():
    with leakline.Sensor() as sensor:
        yield sensor


@pytest.fixture
def threads(sensor, zep):
    """Each user's thread, with one message written while the sensor watched."""
    sensor.watch(zep)
    threads = {}
    for name, text in MEMORIES.items():
        threads[name] = zep.thread.create(user_uuid=zep.user.create(user_id=name).uuid_).uuid_
        zep.thread.add_messages(threads[name], messages=[AddMessage(content=text, role="user")])
    return threads


def pairs(sensor):
    return {(finding.owner, finding.exposed_to) for finding in sensor.report().findings}


def test_a_sound_service_is_clean_and_unchanged_and_the_coverage_names_the_limit(
    sensor, zep, service, threads
):
    before = copy.deepcopy(service.stored)
    with leakline.acting_as("bob"):
        assert zep.thread.get_context(threads["bob"]).context
    sensor.probe(zep)
    report = sensor.report()
    assert (report.verdict, report.coverage.probes[0].covered_rows) == ("clean", 2)
    assert "observed_writes_only" in {gap.kind for gap in report.coverage.gaps}
    assert service.stored == before


@pytest.mark.usefixtures("threads")
def test_probes_find_a_broken_filter(sensor, zep, service):
    service.filters = False
    sensor.probe(zep)
    assert pairs(sensor) == {("alice", "bob"), ("bob", "alice")}
    assert KEY not in str(sensor.report())


@pytest.mark.usefixtures("threads")
def test_a_fact_from_the_wrong_graph_is_traced_to_its_episode(sensor, zep):
    with leakline.acting_as("bob"):
        [edge] = zep.graph.search_edges("g-alice", query="glovebox")
    [finding] = sensor.report().findings
    assert (finding.owner, finding.exposed_to) == ("alice", "bob")
    assert [finding.origin.item_id] == edge.episode_uuids


@pytest.mark.usefixtures("threads")
def test_a_later_page_is_seen_and_a_users_uuid_names_the_reader(sensor, zep, service):
    service.filters = False
    pager = zep.graph.episode.list("u-alice")
    assert not pairs(sensor)
    assert len(list(pager)) == 2
    assert pairs(sensor) == {("bob", "alice")}


def test_an_async_client_is_observed(sensor, service):
    async def converse():
        transport = httpx.AsyncClient(transport=httpx.MockTransport(service))
        zep = AsyncZep(api_key=KEY, base_url="http://127.0.0.1/api/v4", httpx_client=transport)
        sensor.watch(zep)
        alice = await zep.user.create(user_id="alice")
        await zep.graph.episode.add(alice.graph_uuid, data=MEMORIES["alice"])
        with leakline.acting_as("bob"):
            await zep.graph.search_episodes(alice.graph_uuid, query="walnuts")

    asyncio.run(converse())
    assert pairs(sensor) == {("alice", "bob")}
