import asyncio

from leakline import Sensor, acting_as
from tests.sensor.outcomes import ALICE_TO_BOB, crossings, gaps
from tests.sources.stores.graphiti import graphs


def test_graphiti_is_clean_until_a_search_names_no_group():
    async def serve():
        graphiti = graphs.client(await graphs.kuzu_driver())
        await graphs.remember(graphiti, "alice", graphs.EPISODES["alice"][0])
        with Sensor(probe={"rate": 10_000}) as sensor:
            sensor.watch(graphiti)
            with acting_as("bob"):
                await graphs.remember(graphiti, "bob", graphs.EPISODES["bob"][0])
                assert await graphiti.search("Lisbon", group_ids=["bob"])
                sensor.probe(graphiti)
                clean = await asyncio.to_thread(sensor.report)
                assert len(await graphiti.search("Lisbon", group_ids=[])) == 2
            return clean, await asyncio.to_thread(sensor.report)

    clean, leaking = asyncio.run(serve())
    assert clean.verdict == "clean", gaps(clean)
    assert clean.coverage.probes[0].covered_rows > 0
    assert crossings(leaking) == ALICE_TO_BOB
