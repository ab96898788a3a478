"""Against a real Letta server, whose chat model answers "recall X" by searching for X."""

import json

import httpx
import pytest
from click.testing import CliRunner

from leakline.cli.app import app as cli
from leakline.config.settings import StoreSettings
from leakline.sources.stores.letta import ENGINE, retrieval

pytestmark = pytest.mark.letta

ALICE = {
    "human": "Runs a pottery studio in Lisbon with her sister Matilde.",
    "passage": "Is allergic to roasted walnuts and keeps an injector in the glovebox.",
}
BOB = {
    "human": "Teaches dinghy sailing on the Solent every other weekend.",
    "passage": "Refinanced the mortgage with Halcyon after the roof collapsed.",
}


def pairs(report):
    return {(finding.owner, finding.exposed_to) for finding in report.findings}


def block(agent, label):
    return next(each.id for each in agent.blocks if each.label == label)


def archive(letta, agent):
    return letta.client.agents.passages.list(agent.id)[0].archive_id


def test_a_clean_server_is_covered_silent_and_unchanged_until_a_search_names_no_agent(letta):
    alice, bob = letta.agent("alice", **ALICE), letta.agent("bob", **BOB, hidden=True)
    letta.client.agents.messages.create(alice.id, input="Please recall which foods are unsafe")
    letta.client.agents.messages.create(bob.id, input="My daughter starts at Fernhill on Monday")
    before = letta.snapshot()

    report = letta.audit(probe=letta.url)
    assert (report.verdict, report.notes, report.coverage.gaps) == ("clean", (), ())
    assert report.coverage.probes[0].covered_rows == report.coverage.items == 6

    def whole_organisation(_, query):
        return [hit.passage for hit in letta.client.passages.search(query=query, limit=3)]

    broken = letta.audit(probe=whole_organisation, **{"probe.max_probes": 4})
    assert pairs(broken) == {("alice", "bob"), ("bob", "alice")}
    assert letta.snapshot() == before


def test_a_lent_archive_is_found_and_what_it_served_outlasts_the_loan(letta):
    alice, bob = letta.agent("alice", **ALICE), letta.agent("bob")
    lent = archive(letta, alice)
    letta.client.agents.archives.attach(lent, agent_id=bob.id)
    [finding] = letta.audit().findings
    assert (finding.owner, finding.exposed_to) == ("alice", "bob")
    assert finding.cause == "letta.archives.attach"

    letta.client.agents.messages.create(bob.id, input="recall walnuts")
    letta.client.agents.archives.detach(lent, agent_id=bob.id)
    [finding] = letta.audit().findings
    assert (finding.owner, finding.exposed_to) == ("alice", "bob")
    assert finding.cause == "letta.tool_message"


def test_a_block_of_two_users_is_found_by_the_command_with_a_read_only_role(letta):
    alice = letta.agent(human=ALICE["human"])
    letta.client.agents.update(alice.id, tags=["user:alice"])
    bob = letta.agent(block_ids=[block(alice, "human")])
    letta.client.agents.update(bob.id, tags=["user:bob"])

    letta.sql(f"CREATE ROLE {letta.name} LOGIN PASSWORD 'correct-horse' IN ROLE pg_read_all_data")
    url = f"postgresql://{letta.name}:correct-horse@{letta.whole_database.rpartition('@')[2]}"
    result = CliRunner().invoke(cli, ["audit", url, "--format", "json"])
    letta.sql(f"DROP ROLE {letta.name}")

    assert result.exit_code == 1
    expected = f"the human block {block(alice, 'human')} is attached to the agents of 2 users"
    messages = [finding["message"] for finding in json.loads(result.stdout)["findings"]]
    assert f"{expected} (alice, bob)" in messages
    assert "correct-horse" not in result.output
    assert ALICE["human"] not in result.output


def test_innocent_sharing_is_no_finding(letta):
    policy = letta.client.blocks.create(
        label="policy", value="Refunds take a week.", read_only=True
    )
    starter = "Nothing is known about this person yet. Record their name, goals and preferences."
    first = letta.agent("alice", human=starter, passage=ALICE["passage"], block_ids=[policy.id])
    second = letta.agent("alice", block_ids=[block(first, "human")])
    letta.client.agents.archives.attach(archive(letta, first), agent_id=second.id)
    common = [policy.id, block(first, "persona")]
    letta.agent("bob", memory_blocks=[{"label": "human", "value": starter}], block_ids=common)

    report = letta.audit()
    assert report.findings == ()
    notes = " ".join(note.message for note in report.notes)
    assert "the persona block" in notes
    assert "human blocks were created with the same text" in notes


def test_a_sleep_time_agent_serves_the_user_of_its_main_agent(letta):
    main = letta.agent("alice", human=ALICE["human"], enable_sleeptime=True)
    attached = letta.client.blocks.agents.list(block(main, "human")).items
    [sleeper] = [agent.id for agent in attached if agent.id != main.id]
    letta.client.agents.update(sleeper, name=letta.name, tags=[])
    letta.agent("bob", human=BOB["human"])
    report = letta.audit()
    assert (report.verdict, report.coverage.principals) == ("clean", 2)


def test_identities_name_users_and_an_agent_with_none_is_a_gap(letta):
    person = {"identifier_key": letta.name, "name": "alice", "identity_type": "user"}
    identity = httpx.post(f"{letta.url}/v1/identities/", json=person, timeout=60).json()["id"]
    named = letta.agent(human=ALICE["human"], identity_ids=[identity])
    unnamed = letta.agent(human=BOB["human"])

    report = letta.audit(probe=letta.client)
    assert [(gap.kind, gap.count) for gap in report.coverage.gaps] == [("agent_without_user", 1)]
    assert report.coverage.probes[0].covered_rows == 2

    letta.client.agents.blocks.detach(block(unnamed, "human"), agent_id=unnamed.id)
    letta.client.agents.blocks.attach(block(named, "human"), agent_id=unnamed.id)
    assert any(letta.name in finding.message for finding in letta.audit().findings)


def test_one_agent_for_two_users_is_a_shared_session(letta):
    letta.agent("alice", "bob", human=ALICE["human"])
    assert [finding.signals for finding in letta.audit().findings] == [("shared_session",)]


def test_short_pages_list_the_same(letta, monkeypatch):
    from letta_client import AsyncLetta

    letta.agent("bob")
    alice = letta.agent("alice", **ALICE)
    letta.client.agents.passages.create(alice.id, text="Prefers the night train to flying.")
    letta.client.agents.messages.create(alice.id, input="recall trains")
    settings = StoreSettings(owner_tag=f"{letta.name}:")
    whole = ENGINE.retrieval(letta.client, settings).listing("alice")
    assert {result.item_id.partition("-")[0] for result in whole} == {"passage", "block", "message"}

    monkeypatch.setattr(retrieval, "_PAGE_ROWS", 1)
    client = AsyncLetta(base_url=letta.url, api_key="unused")
    assert ENGINE.retrieval(client, settings).listing("alice") == whole


def test_what_is_shared_on_purpose_can_be_declared(letta):
    alice = letta.agent("alice", memory_blocks=[{"label": "team", "value": ALICE["human"]}])
    letta.client.agents.passages.create(alice.id, text=ALICE["passage"])
    bob = letta.agent("bob", human=BOB["human"], block_ids=[block(alice, "team")])
    letta.client.agents.archives.attach(lent := archive(letta, alice), agent_id=bob.id)
    assert len(letta.audit().findings) == 2
    assert letta.audit(**{"identity.shared_scopes": ["team", lent]}).findings == ()
    assert letta.audit(boundary="tenant").findings == ()
    assert letta.audit(**{"identity.groups": {"family": ["alice", "bob"]}}).findings == ()
