import pytest

from leakline.model.names import without_ids


@pytest.mark.parametrize(
    ("name", "masked"),
    [
        ("GET /users/42/memory", "GET /users/*/memory"),
        ("run 4bf92f35-77b3-4da6-a3ce-929d0e0e4736", "run *"),
        ("search_a3f9", "search_*"),
        ("search_deadbeef", "search_*"),
        ("tool call_Xy7Qp2LmN0", "tool call_*"),
        ("inbox ada.l+x@example.com", "inbox *"),
        ("worker12", "worker*"),
        ("digest 2026-03-02T09:14:00", "digest *"),
        ("agent-alice", "agent-*"),
    ],
)
def test_ids_are_masked(name, masked):
    assert without_ids(name, ["alice", None]) == masked


@pytest.mark.parametrize("name", ["search_memory", "neo4j.query", "add_face", "malice", "検索"])
def test_words_are_kept(name):
    assert without_ids(name, ["alice"]) == name
