import pytest

from tests.traffic import scan, step, turn

pytestmark = pytest.mark.usefixtures("scratch")


def test_a_route_names_each_agent_once_though_every_span_repeats_it():
    record = '{"user_id": "alice", "tier": "gold"}'
    crm = step("fetch", kind="RETRIEVER", agent__name="researcher", output__value=record)
    search = step("call", crm, kind="TOOL", agent__name="researcher", tool__name="search")
    researcher = step(
        "run", step("tools", search, agent__name="researcher"), agent__name="researcher"
    )
    (finding,) = scan(turn("alice", "Hi"), turn("bob", "Who am I?", researcher)).findings
    assert finding.exposures[0].via == ("fetch", "search", "researcher", "assistant")
