import asyncio
import operator
import time

import httpx
import pytest

import leakline
from leakline.config.settings import StoreSettings
from leakline.model.errors import LeaklineError
from leakline.sources.stores.registry import engine_of
from tests.sources.stores.serving import serving
from tests.sources.stores.zep.service import KEY


@pytest.fixture
def retrieval(zep):
    return engine_of(zep).retrieval(zep, StoreSettings(timeout=7))


@pytest.fixture
def pauses(monkeypatch):
    monkeypatch.setattr(time, "sleep", (pauses := []).append)
    return pauses


def test_a_listing_follows_every_page_with_a_timeout(zep, service, retrieval):
    texts = {f"Visited town number {number}" for number in range(3)}
    for text in texts:
        zep.graph.episode.add("g-alice", data=text)
    service.requests.clear()
    assert texts < {result.content for result in retrieval.listing("alice")}
    assert {request.extensions["timeout"]["read"] for request in service.requests} == {7}


def test_a_page_that_repeats_is_an_error(service, retrieval):
    retrieval.search("alice", "trains")
    service.interruptions = [httpx.Response(200, json={"items": [], "next_cursor": "1"})] * 2
    with pytest.raises(LeaklineError, match="the same page again"):
        retrieval.listing("alice")


def test_a_busy_service_is_asked_again_after_its_pause(zep, service, retrieval, pauses):
    zep.graph.episode.add("g-alice", data="Likes trains")
    service.interruptions = [httpx.Response(429, json={}, headers={"Retry-After": "3"})]
    assert retrieval.search("alice", "trains")[0].content == "Likes trains"
    assert pauses == [3]


@pytest.mark.usefixtures("pauses")
@pytest.mark.parametrize(
    ("failure", "message"),
    [
        (httpx.Response(429, json={}), "Zep answered with HTTP 429"),
        (httpx.Response(401, json={"message": KEY}), "Zep answered with HTTP 401"),
        (httpx.Response(502, text="<html>"), "Zep answered with HTTP 502"),
        (httpx.ReadTimeout(KEY), "Zep did not answer (ReadTimeout)"),
    ],
)
def test_a_failure_is_an_error_that_quotes_nothing(service, retrieval, failure, message):
    service.interruptions = [failure] * 5
    with pytest.raises(LeaklineError) as raised:
        retrieval.search("alice", "trains")
    assert str(raised.value) == message


def test_an_audit_says_that_there_is_no_store_to_read(zep):
    with pytest.raises(LeaklineError, match="observe its writes"):
        leakline.audit(zep)


@pytest.mark.parametrize("kind", ["Zep", "AsyncZep"])
def test_every_observed_call_is_in_the_sdk(kind):
    import zep_cloud

    client = getattr(zep_cloud, kind)(api_key=KEY, base_url="http://127.0.0.1/api/v4")
    for call in engine_of(client).calls(client, StoreSettings()):
        assert callable(operator.attrgetter(call.path)(client))


def test_a_reply_that_the_sdk_cannot_parse_is_not_quoted(service, retrieval):
    retrieval.search("alice", "trains")
    service.interruptions = [httpx.Response(200, json={"items": "Likes trains"})]
    with pytest.raises(LeaklineError, match=r"^Zep gave a reply that its SDK cannot read$"):
        retrieval.search("alice", "trains")


def test_a_user_whose_graph_is_not_named_is_asked_for_by_uuid(zep, service, retrieval):
    user = zep.user.create(user_id="alice")
    zep.graph.episode.add(user.graph_uuid, data="Likes trains")
    service.interruptions = [httpx.Response(200, json={"uuid": user.uuid_, "user_id": "alice"})]
    assert retrieval.search("alice", "trains")[0].content == "Likes trains"


@pytest.mark.parametrize("filters", [True, False])
def test_an_async_client_is_probed_from_inside_its_loop(service, filters):
    from zep_cloud import AsyncZep

    def answer(request):
        url = f"http://127.0.0.1{request.path}"
        headers = request.headers.items()
        reply = service(httpx.Request(request.command, url, headers=headers, content=request.body))
        return reply.status_code, reply.content

    async def converse(url):
        async with httpx.AsyncClient(trust_env=False) as transport:
            options = {"headers": {"x-team": "blue"}, "httpx_client": transport}
            zep = sensor.watch(AsyncZep(api_key=KEY, base_url=f"{url}/api/v4", **options))
            for name, text in {
                "alice": "Keeps bees in Fernwick",
                "bob": "Owns a greyhound",
            }.items():
                user = await zep.user.create(user_id=name)
                await zep.graph.episode.add(user.graph_uuid, data=text)
            service.requests.clear()
            sensor.probe(zep)

    service.filters = filters
    with serving(answer) as url, leakline.Sensor() as sensor:
        asyncio.run(converse(url))
        report = sensor.report()
    leaks = {(finding.owner, finding.exposed_to) for finding in report.findings}
    assert leaks == (set() if filters else {("alice", "bob"), ("bob", "alice")})
    assert report.coverage.probes[0].covered_rows == 2
    assert {request.headers["x-team"] for request in service.requests} == {"blue"}
    assert len(service.stored["episodes"]) == 2
