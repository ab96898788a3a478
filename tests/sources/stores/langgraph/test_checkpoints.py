import time

import pytest

import leakline
from leakline.config.settings import StoreSettings
from leakline.model.facts import SessionUse
from leakline.sources.stores.langgraph import ENGINE
from leakline.sources.stores.registry import open_store
from tests.sources.stores.langgraph.world import chat, fill, open_sdk_store
from tests.sources.stores.mem0.world import OWNED, snapshot


@pytest.fixture(params=["memory", "sqlite", pytest.param("postgres", marks=pytest.mark.postgres)])
def kind(request):
    return request.param


@pytest.fixture
def target(kind, tmp_path, request):
    return request.getfixturevalue(kind) if kind == "postgres" else str(tmp_path / "graph.db")


@pytest.fixture
def saver(kind, target):
    from langgraph.checkpoint.memory import InMemorySaver
    from langgraph.checkpoint.postgres import PostgresSaver
    from langgraph.checkpoint.sqlite import SqliteSaver

    if kind == "memory":
        yield InMemorySaver()
        return
    with (SqliteSaver if kind == "sqlite" else PostgresSaver).from_conn_string(target) as saver:
        saver.setup()
        yield saver


def test_each_user_of_a_thread_is_dated_by_their_first_checkpoint(saver):
    times = [time.time_ns()]
    for user in ({"user_id": "alice"}, {"langgraph_user_id": 7}, {"user_id": "alice"}):
        chat(saver, "t1", **user)
        times.append(time.time_ns())
    uses = {use.principal: use for use in ENGINE.schema(saver, StoreSettings()).read()}
    assert times[0] < uses["alice"].time < times[1] < uses["7"].time < times[2]
    assert {use.session_id for use in uses.values()} == {"t1"}


def test_a_thread_without_a_user_is_a_gap_until_the_key_is_named(saver):
    chat(saver, "t1", customer="alice")
    [gap] = ENGINE.schema(saver, StoreSettings()).read()
    assert (gap.count, gap.unit) == (1, "thread")
    [use] = ENGINE.schema(saver, StoreSettings(columns={"principal_id": "customer"})).read()
    assert use.principal == "alice"


def test_one_thread_with_two_users_is_a_finding(saver):
    chat(saver, "t1", user_id="alice")
    chat(saver, "t2", user_id="bob")
    assert leakline.audit(saver).findings == ()
    chat(saver, "t1", user_id="bob")
    [finding] = leakline.audit(saver).findings
    assert (finding.owner, finding.exposed_to) == ("alice", "bob")
    assert "shared_session" in finding.signals


@pytest.mark.parametrize("kind", ["sqlite", pytest.param("postgres", marks=pytest.mark.postgres)])
def test_a_database_of_checkpoints_is_judged_and_left_as_it_was(kind, target, saver, tmp_path):
    def stored():
        found = snapshot(target if kind == "postgres" else tmp_path)
        # Every reader of a live write-ahead log marks its place in the shared-memory index.
        return {name: held for name, held in found.items() if not str(name).endswith("-shm")}

    chat(saver, "t1", user_id="alice")
    chat(saver, "t2", user_id="bob")
    before = stored()
    assert leakline.audit(target).verdict == "clean"
    assert stored() == before


@pytest.mark.parametrize("kind", ["sqlite", pytest.param("postgres", marks=pytest.mark.postgres)])
def test_a_database_with_a_store_and_checkpoints_is_read_whole(kind, target, saver):
    chat(saver, "t1", user_id="alice")
    with open_sdk_store(kind, target) as store:
        fill(store)
    *rows, use = open_store(target, StoreSettings()).read()
    assert {(row.owner, row.content) for row in rows} == OWNED
    assert isinstance(use, SessionUse)
    assert list(open_store(target, StoreSettings(table="checkpoints")).read()) == [use]
