import pytest

from leakline import Sensor, acting_as
from tests.sensor.outcomes import ALICE_TO_BOB, crossings, gaps
from tests.sources.stores.mem0.world import connect, fill, finish, snapshot

TO_BOB = {("alice", "bob"), ("carol", "bob")}


@pytest.fixture(params=["sync", "async"])
def memory(request, tmp_path):
    memory = connect(tmp_path, "qdrant", request.param == "async", path=str(tmp_path / "qdrant"))
    fill(memory)
    yield memory
    memory.vector_store.client.close()


@pytest.fixture
def sensor(memory):
    with Sensor(probe={"rate": 10_000}) as sensor:
        assert sensor.watch(memory) is memory
        yield sensor


def search(memory, **filters):
    return finish(memory.search("walnuts and bees", filters=filters, threshold=0))["results"]


def test_a_right_filter_is_clean_and_each_result_counts_once(sensor, memory):
    with acting_as("bob"):
        found = search(memory, user_id="bob")
    report = sensor.report()
    assert (report.verdict, gaps(report)) == ("clean", {})
    assert report.coverage.reads == len(found) == 2
    assert report.coverage.items == 6


def test_an_agent_only_filter_leaks_rows_from_before_the_sensor(sensor, memory):
    with acting_as("bob"):
        search(memory, agent_id="bot")
    report = sensor.report()
    assert crossings(report) == TO_BOB
    assert {place.via for f in report.findings for place in f.exposures} == {("mem0.search",)}


def test_the_owner_comes_from_the_store_and_not_from_the_reply(sensor, memory):
    inner = memory.vector_store.search

    def relabelling(*args, filters, **options):
        hits = inner(*args, filters={"user_id": "alice"}, **options)
        return [hit.model_copy(update={"payload": hit.payload | filters}) for hit in hits]

    memory.vector_store.search = relabelling
    with acting_as("bob"):
        assert {found["user_id"] for found in search(memory, user_id="bob")} == {"bob"}
    assert crossings(sensor.report()) == ALICE_TO_BOB


def test_memories_that_add_puts_in_its_prompt_are_reads(sensor, memory):
    with acting_as("bob"):
        finish(memory.add("I took up the oboe", agent_id="bot"))
    assert crossings(sensor.report()) == TO_BOB


def test_writing_under_another_users_id_is_found(sensor, memory):
    with acting_as("alice"):
        finish(memory.add("Has a hearing on Tuesday", user_id="bob", infer=False))
    [finding] = sensor.report().findings
    assert (finding.owner, finding.exposed_to, finding.signals) == ("alice", "bob", ("relabel",))


def test_updating_and_deleting_ones_own_rows_is_clean(sensor, memory):
    with acting_as("bob"):
        first, second = search(memory, user_id="bob")
        finish(memory.update(first["id"], "Owns two greyhounds"))
        finish(memory.history(first["id"]))
        finish(memory.delete(second["id"]))
        assert finish(memory.get(second["id"])) is None
    report = sensor.report()
    assert (report.verdict, gaps(report)) == ("clean", {})


def test_a_probe_changes_nothing_and_is_not_taken_for_traffic(sensor, memory, tmp_path):
    before = snapshot(tmp_path)
    with acting_as("bob"):
        sensor.probe(memory)
    report = sensor.report()
    [probing] = report.coverage.probes
    assert (report.verdict, probing.covered_rows) == ("clean", 6)
    assert snapshot(tmp_path) == before


def test_a_probe_finds_a_lost_filter_without_traffic(sensor, memory):
    inner = memory.vector_store.search
    memory.vector_store.search = lambda *args, filters, **options: inner(*args, **options)
    sensor.probe(memory)
    assert len(crossings(sensor.report())) == 6


def test_closing_takes_every_hook_off(sensor, memory):
    sensor.close()
    assert not vars(memory).keys() & {"search", "get", "get_all", "history"}
    assert not vars(memory.vector_store).keys() & {"search", "insert", "update", "delete"}


@pytest.mark.parametrize("cached", [True, False])
def test_a_cache_that_serves_a_deleted_memory(sensor, memory, cached):
    cache = {}

    @sensor.watch
    def recall(user_id):
        if not (cached and user_id in cache):
            cache[user_id] = search(memory, user_id=user_id)
        return [each["memory"] for each in cache[user_id]]

    with acting_as("bob"):
        recall("bob")
        finish(memory.delete(cache["bob"][0]["id"]))
        recall("bob")
    found = [(f.owner, f.exposed_to, *f.signals) for f in sensor.report().findings]
    assert found == [("bob", "bob", "erased")] * cached


def test_a_memory_shared_by_its_access_list(sensor, memory):
    shared = {"allowed_users": ["bob"]}
    with acting_as("alice"):
        added = finish(memory.add("Team offsite", user_id="alice", metadata=shared, infer=False))
    for reader in ("bob", "carol"):
        with acting_as(reader):
            finish(memory.get(added["results"][0]["id"]))
    assert crossings(sensor.report()) == {("alice", "carol")}
