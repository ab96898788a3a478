"""Requests that overlap, give up or fail."""

import asyncio
from contextlib import closing

import pytest

from leakline.config.settings import Settings
from leakline.pipeline.intake import Intake
from leakline.pipeline.monitor import Monitor
from leakline.rules.loading import load_rules
from leakline.server import receiver as receiving
from leakline.server.decoding import Decoder
from leakline.server.refusals import RefusalError
from leakline.sources.traces.formats.otlp import spans_from_json
from tests.server.traffic import SECRET, as_json, trace


@pytest.fixture
def monitor():
    with closing(Monitor(Settings(), load_rules([]))) as monitor:
        yield monitor


@pytest.fixture
def receive(monitor):
    receiver = receiving.Receiver(monitor, Settings(), Decoder(Settings(), load_rules([])))

    async def receive(body, stall=False):
        async def chunks():
            yield body
            if stall:
                await asyncio.Future()

        return await receiver.receive(chunks(), spans_from_json)

    return receive


def test_overlapping_requests_share_a_write_but_not_a_fate(monitor, receive, monkeypatch):
    writes, submit = [], monitor.submit
    monkeypatch.setattr(monitor, "submit", lambda facts: writes.append(submit(facts)))
    bodies = [as_json(trace(1, "alice")), b"{", as_json(trace(2, "bob"))]

    async def at_once():
        return await asyncio.gather(*map(receive, bodies), return_exceptions=True)

    refused = [isinstance(answer, RefusalError) for answer in asyncio.run(at_once())]
    assert refused == [False, True, False]
    assert (len(writes), monitor.report().coverage.spans) == (1, 4)


def test_memory_is_shared_out_and_comes_back_when_a_sender_gives_up(receive, monkeypatch):
    body = as_json(trace(1, "alice"))
    monkeypatch.setattr(receiving, "MAX_HELD_BYTES", len(body))

    async def crowded():
        stalled = asyncio.create_task(receive(body, stall=True))
        await asyncio.sleep(0)
        with pytest.raises(RefusalError) as refused:
            await receive(body)
        assert refused.value.reason == "overloaded"
        stalled.cancel()
        await asyncio.wait([stalled])
        return await receive(body)

    assert not asyncio.run(crowded()).HasField("partial_success")


def test_a_span_that_breaks_the_intake_is_rejected_alone(monitor, receive, monkeypatch):
    add = Intake.add

    def fragile(self, observation):
        if getattr(observation, "name", "") == "search_notes":
            raise ValueError(SECRET)
        add(self, observation)

    monkeypatch.setattr(Intake, "add", fragile)
    partial = asyncio.run(receive(as_json(trace(1, "alice")))).partial_success
    assert (partial.rejected_spans, partial.error_message) == (1, "unexpected ValueError")
    report = monitor.report()
    assert (report.verdict, report.coverage.spans) == ("unchecked", 1)
