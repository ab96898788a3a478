import leakline
from tests.sources.stores.graphiti.graphs import EPISODES, NOW, remember


def test_a_watched_client_is_silent_until_a_call_names_no_group(kuzu, run):
    async def as_user(user, call):
        with leakline.acting_as(user):
            return await call()

    with leakline.Sensor() as sensor:
        graphiti = sensor.watch(kuzu.graphiti)
        for user, (text, _) in EPISODES.items():
            run(as_user(user, lambda user=user, text=text: remember(graphiti, user, text)))
        assert run(as_user("bob", lambda: graphiti.search("Lisbon", group_ids=["bob"])))
        sensor.probe(graphiti)
        report = sensor.report()
        assert report.verdict == "clean"
        assert report.coverage.probes[0].covered_rows == 8

        run(as_user("bob", lambda: graphiti.retrieve_episodes(NOW, group_ids=[])))
        [finding] = sensor.report().findings
    assert (finding.owner, finding.exposed_to) == ("alice", "bob")
    assert finding.cause == "graphiti.retrieve_episodes"
