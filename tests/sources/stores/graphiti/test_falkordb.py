import socket

import pytest

import leakline
from leakline.config.settings import StoreSettings
from leakline.model.errors import LeaklineError
from leakline.sources.stores.graphiti import ENGINE
from tests.sources.stores.graphiti.graphs import EPISODES, add_triplet, driver_of, fill

PASSWORD = "correct-horse"


@pytest.fixture
def as_user(falkordb):
    """The URL of a user with the given ACL rules."""
    command = falkordb.server.connection.execute_command

    def url(rules):
        command("ACL", "SETUSER", "auditor", "reset", "on", f">{PASSWORD}", *rules.split())
        return falkordb.target.replace("://", f"://auditor:{PASSWORD}@")

    yield url
    command("ACL", "DELUSER", "auditor")


@pytest.mark.service
def test_a_row_in_another_groups_graph_is_found(falkordb, run):
    episode = run(fill(falkordb.graphiti))["alice"][0].episode
    episode = episode.model_copy(update={"uuid": "stray", "content": "Planning a trip to Oslo"})
    run(episode.save(run(driver_of(falkordb.graphiti, "bob"))))
    [finding] = leakline.audit(falkordb.target).findings
    assert "stray is labelled alice" in finding.message
    assert "graph bob" in finding.message


@pytest.mark.service
def test_probing_a_group_without_a_graph_creates_none(falkordb, run):
    run(add_triplet(falkordb.graphiti, "alice", EPISODES["alice"][0]))
    retrieval = ENGINE.retrieval(falkordb.graphiti, StoreSettings())
    assert retrieval.search("alice", "pottery") == retrieval.listing("alice") == []
    assert falkordb.server.list_graphs() == ["default_db"]


@pytest.mark.service
def test_a_cap_on_results_hides_no_row(falkordb, run):
    run(fill(falkordb.graphiti))
    cap = falkordb.server.config_get("RESULTSET_SIZE")
    falkordb.server.config_set("RESULTSET_SIZE", 1)
    try:
        assert leakline.audit(falkordb.target).coverage.items == 14
    finally:
        falkordb.server.config_set("RESULTSET_SIZE", cap)


@pytest.mark.service
def test_credentials_and_the_choice_of_graph(falkordb, as_user, run):
    run(fill(falkordb.graphiti))
    url = as_user("~* +info +graph.list +graph.ro_query")
    assert leakline.audit(url).coverage.items == 14
    assert leakline.audit(url, **{"store.table": "bob"}).coverage.items == 7
    with pytest.raises(LeaklineError, match="there is no graph 'carol'"):
        leakline.audit(url, **{"store.table": "carol"})
    with pytest.raises(LeaklineError, match="password was refused") as refused:
        leakline.audit(url.replace(PASSWORD, f"{PASSWORD}-not"))

    partial = leakline.audit(as_user("~alice +info +graph.list +graph.ro_query"))
    assert (partial.verdict, partial.coverage.items) == ("unchecked", 7)
    assert any("graph bob: the user needs the ACL" in gap.message for gap in partial.coverage.gaps)
    assert PASSWORD not in f"{partial} {refused.value}"


def test_a_silent_server_times_out_without_showing_the_password():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        place = f"127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(LeaklineError) as failure:
            leakline.audit(f"redis://:{PASSWORD}@{place}", **{"store.timeout": 0.05})
    assert str(failure.value) == f"redis://{place}: no answer in time; raise store.timeout"
