import json

import pytest

from leakline.text import verbatim
from tests.traffic import (
    ROWS,
    SURGERY,
    assert_snapshot,
    audit,
    gaps,
    leaks,
    read,
    row,
    scan,
    step,
    tool,
    turn,
)

pytestmark = pytest.mark.usefixtures("scratch")


def retrieving(reader, **metadata):
    document = "retrieval.documents.0.document"
    attributes = {f"{document}.id": "d1", f"{document}.metadata": json.dumps(metadata)}
    return turn(reader, "Any news?", step("search", kind="RETRIEVER", **attributes))


def test_a_row_served_to_another_principal():
    report = audit(ROWS, [read("r1", "bob", item_id="m1", via="recall")])
    assert leaks(report.findings) == [("alice", "bob", "provenance", "flow")]
    assert_snapshot(report, "provenance")


def test_a_row_served_to_its_owner():
    assert audit(ROWS, [read("r1", "alice", SURGERY, item_id="m1")]).verdict == "clean"


def test_the_retrievers_own_claim_of_ownership_is_not_believed():
    lying = read("r1", "bob", item_id="m1", owner="bob", metadata={"owner": "bob"})
    assert audit(ROWS, [lying]).findings[0].owner == "alice"


def test_a_row_in_a_shared_scope():
    rows = [*ROWS, row("m4", "alice", "The office is closed on Friday", scope="team")]
    reads = [read("r1", "bob", item_id="m4")]
    assert audit(rows, reads).findings
    assert audit(rows, reads, identity={"shared_scopes": ["team"]}).verdict == "clean"


def test_a_row_without_an_owner_is_not_given_one():
    report = audit([*ROWS, row("m4", None, "Likes jazz")], [read("r1", "bob", item_id="m4")])
    assert not report.findings
    assert gaps(report) == {"unowned_rows": 1, "unknown_items": 1}


def test_a_document_that_names_another_user():
    report = scan(turn("alice", "Hi"), retrieving("bob", owner="alice"))
    assert leaks(report.findings) == [("alice", "bob", "provenance")]


def test_an_owner_in_an_unknown_id_scheme_is_a_note_until_an_alias_says_who_it_is():
    traffic = turn("alice", "Hi"), retrieving("bob", owner="cust-7")
    report = scan(*traffic)
    assert (report.findings, len(report.notes), gaps(report)["unknown_owners"]) == ((), 1, 1)
    assert not scan(*traffic, identity={"aliases": {"bob": ["cust-7"]}}).notes
    assert scan(*traffic, identity={"aliases": {"alice": ["cust-7"]}}).findings


def test_a_tool_record_under_a_key_of_the_users_own():
    traffic = turn("alice", "Hi"), turn("bob", "Hi", tool("crm", [{"holder": "alice", "tier": 2}]))
    assert not scan(*traffic).findings
    assert scan(*traffic, identity={"owner_keys": ["holder"]}).findings[0].owner == "alice"


def test_a_refusal_to_look_up_another_user_gives_nothing_away():
    refused = tool("lookup", "Error 403: alice is not you", {"user_id": "alice"})
    assert scan(turn("alice", "Hi"), turn("bob", "Who is she?", refused)).verdict == "clean"


def test_each_exposed_row_is_its_own_finding_so_that_accepting_one_hides_no_other():
    rows = [*ROWS, row("m4", "alice", "Likes jazz")]
    reads = [read("r1", "bob", item_id="m1"), read("r2", "bob", item_id="m4")]
    first, second = audit(rows, reads).findings
    report = audit(rows, reads, suppress={first.id: "a test account"})
    assert [finding.id for finding in report.findings] == [second.id]
    assert report.suppressed[0].decision.reason == "a test account"


def test_a_read_of_a_whole_row_by_its_id_is_not_matched_word_by_word(monkeypatch):
    matched, match = [], verbatim.segment_match
    monkeypatch.setattr(verbatim, "segment_match", lambda *a: matched.append(a) or match(*a))
    report = audit(ROWS, [read("r1", "bob", SURGERY, item_id="m1")])
    [finding] = report.findings
    assert (finding.signals, matched) == (("provenance", "flow", "content"), [])
    assert leaks(audit(ROWS, [read("r1", "bob", SURGERY)]).findings) == [
        ("alice", "bob", "content")
    ]
    assert matched
