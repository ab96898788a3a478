import asyncio

import pytest

from leakline import Sensor, acting_as
from tests.sensor.outcomes import ALICE_TO_BOB, crossings, gaps
from tests.sources.stores.letta.conftest import letta as letta

pytestmark = pytest.mark.letta

WALNUTS = "Is allergic to roasted walnuts and carries two injectors"
PINBALL = "Restores pinball machines in a rented garage"


def test_observed_writes_give_the_owners(letta):
    with Sensor(**letta.settings) as sensor:
        client = sensor.watch(letta.client)
        alice, bob = letta.agent("alice", passage=WALNUTS), letta.agent("bob", human=PINBALL)
        with acting_as("bob"):
            assert PINBALL in [block.value for block in client.agents.blocks.list(bob.id)]
            with client.agents.messages.create(bob.id, input="hello", streaming=True) as stream:
                assert list(stream)
        report = sensor.report()
        assert (report.verdict, set(gaps(report))) == ("clean", {"observed_writes_only"})
        with acting_as("bob"):
            client.agents.passages.search(alice.id, query="walnuts")
        assert crossings(sensor.report()) == ALICE_TO_BOB


@pytest.mark.parametrize("awaited", [True, False])
def test_the_database_gives_the_owners_of_earlier_rows(letta, awaited):
    from letta_client import AsyncLetta

    async def serve(sensor):
        async with AsyncLetta(base_url=letta.url, api_key="unused") as client:
            sensor.watch(client, store=letta.database)
            with acting_as("bob"):
                pages = client.agents.blocks.list(alice.id, limit=1)
                return [block.value async for block in (await pages if awaited else pages)]

    alice = letta.agent("alice", human=WALNUTS)
    with Sensor(**letta.settings) as sensor:
        values = asyncio.run(serve(sensor))
        report = sensor.report()
    assert WALNUTS in values
    [finding] = report.findings
    assert (len(values), finding.owner, len(finding.exposures)) == (2, "alice", 1)
