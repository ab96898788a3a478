import asyncio
import operator

import pytest

import leakline
from leakline.config.settings import StoreSettings
from leakline.sources.stores.letta import ENGINE

STARTER = "Nothing is known about this person yet. Record their name, goals and preferences."
SECRET = "Is allergic to roasted walnuts and keeps an injector in the glovebox."


@pytest.mark.letta
def test_a_streamed_recall_from_a_lent_archive_is_found(letta):
    with leakline.Sensor(**letta.settings) as sensor:
        client = sensor.watch(letta.client)
        alice = letta.agent("alice", human=STARTER, passage=SECRET)
        bob = letta.agent("bob", human=STARTER)
        [passage] = client.agents.passages.list(alice.id)
        assert list(client.agents.blocks.list(bob.id))
        assert sensor.report().verdict == "clean"

        client.agents.archives.attach(passage.archive_id, agent_id=bob.id)
        assert list(client.agents.messages.create(bob.id, input="recall nuts", streaming=True))
        [finding] = sensor.report().findings
    assert (finding.owner, finding.exposed_to) == ("alice", "bob")
    assert finding.origin.item_id == passage.id


@pytest.mark.letta
def test_an_async_list_of_everyones_blocks_is_judged_by_the_database(letta):
    from letta_client import AsyncLetta

    letta.agent("alice", human=SECRET)

    async def list_as_bob(client):
        async with client:
            with leakline.acting_as("bob"):
                assert (await client.blocks.list(label="human", value_search="glovebox")).items

    with leakline.Sensor(**letta.settings) as sensor:
        client = AsyncLetta(base_url=letta.url, api_key="unused")
        asyncio.run(list_as_bob(sensor.watch(client, store=letta.database)))
        [finding] = sensor.report().findings
    assert (finding.owner, finding.exposed_to) == ("alice", "bob")


def test_every_observed_call_is_in_the_sdk():
    from letta_client import Letta

    client = Letta(base_url="http://127.0.0.1", api_key="unused")
    for call in ENGINE.calls(client, StoreSettings()):
        assert callable(operator.attrgetter(call.path)(client))
