"""Access lists and staff: who is no leak, and who is."""

import json
from datetime import UTC, datetime, timedelta

import pytest

import leakline
from leakline.sources.stores.engine import Result
from tests.traffic import (
    MORTGAGE,
    ROWS,
    START,
    SURGERY,
    assert_snapshot,
    audit,
    chat,
    gaps,
    read,
    row,
    scan,
    step,
    turn,
    write_lines,
)

pytestmark = pytest.mark.usefixtures("scratch")

PAY = "Freeze the warehouse bonuses and raise the finance director by eleven percent in May"


def at(minute):
    return (START + timedelta(minutes=minute)).isoformat()


def pairs(findings):
    return sorted((finding.owner or "", finding.exposed_to or "") for finding in findings)


def served(*readers, item="d1", text=PAY, **more):
    return [read(f"r-{reader}", reader, text, item_id=item, **more) for reader in readers]


def test_those_on_the_list_may_read_and_nobody_else():
    rows = [*ROWS, row("d1", "alice", PAY, allowed_users=["bob"])]
    assert audit(rows, served("alice", "bob")).verdict == "clean"
    report = audit(rows, served("bob", "carol", via="search"))
    assert pairs(report.findings) == [("alice", "carol")]
    assert_snapshot(report, "access_list")


def test_a_document_needs_no_owner():
    report = audit([*ROWS, row("d1", None, PAY, acl=["alice", "bob"])], served("bob", "carol"))
    assert pairs(report.findings) == [("", "carol")]
    assert (report.notes, report.coverage.complete) == ((), 1)


def test_a_colleague_is_kept_out_when_tenants_are_the_boundary():
    rows = [row("d1", "alice", PAY, tenant_id="acme", allowed_users=["bob"])]
    reads = served("alice", "bob", "carol", tenant_id="acme") + served("dov", tenant_id="birch")
    report = audit(rows, reads, boundary="tenant")
    assert pairs(report.findings) == [("acme", "birch"), ("alice", "carol")]


def test_groups_come_from_the_settings_or_the_read():
    rows = [*ROWS, row("d1", "alice", PAY, allowed_groups=["finance"])]
    declared = {"access_groups": {"finance": ["bob"]}}
    report = audit(rows, served("bob", "carol"), identity=declared)
    assert pairs(report.findings) == [("alice", "carol")]
    report = audit(rows, served("bob", groups="finance") + served("carol", groups="sales"))
    assert pairs(report.findings) == [("alice", "carol")]


@pytest.mark.parametrize(
    ("labels", "kind"),
    [
        ({"allowed_groups": ["finance"]}, "unknown_members"),
        ({"acl": ["finance"]}, "unknown_members"),
        ({"allowed_users": ["bob@acme.test"]}, "unlike_ids"),
        ({"allowed_users": '["bob", "ca'}, "unreadable_list"),
        ({"allowed_users": ["carol"], "updated_at": at(200)}, "list_changed"),
    ],
)
def test_what_a_list_leaves_open_is_neither_a_leak_nor_clean(labels, kind):
    report = audit([*ROWS, row("d1", "alice", PAY, **labels)], served("bob"))
    assert (report.findings, pairs(report.notes)) == ((), [("alice", "bob")])
    assert gaps(report)[kind] == 1
    assert report.coverage.complete == 0


def test_a_list_that_cannot_be_parsed_is_a_gap_even_unread():
    assert gaps(audit([*ROWS, row("d1", None, PAY, acl={"mode": 7})]))["unreadable_access_lists"]


def test_the_list_counts_as_it_stood_at_the_time():
    def run(allowed, minute, *reads):
        listed = row("d1", "alice", PAY, allowed_users=allowed, updated_at=at(minute))
        return audit([*ROWS, listed], reads, state="state")

    run(["bob", "carol"], 10)
    before, after = (
        read("r1", "bob", PAY, 40, item_id="d1"),
        read("r2", "bob", PAY, 60, item_id="d1"),
    )
    assert run(["carol"], 50, before).findings == ()
    [finding] = run(["carol"], 50, after).findings
    assert finding.message == "bob was served alice's document after their access was revoked"
    assert [place.read_id for place in finding.exposures] == ["r2"]


def test_without_a_time_of_change_a_revocation_counts_from_the_audit_that_saw_it():
    def run(allowed, *reads):
        return audit([*ROWS, row("d1", None, PAY, allowed_users=allowed)], reads, state="state")

    run(["bob"])
    earlier = {"principal_id": "bob", "item_id": "d1", "ts": datetime.now(UTC).isoformat()}
    assert run([], earlier).findings == ()
    later = earlier | {"ts": datetime.now(UTC).isoformat()}
    assert pairs(run([], later).findings) == [("", "bob")]


@pytest.mark.parametrize("listed", ["d1", "d1#1"])
def test_a_chunk_that_lost_its_documents_list(listed):
    rows = [
        *ROWS,
        row(listed, "alice", "Pay review, draft two", doc_id="d1", allowed_users=["bob"]),
        row("d1#2", None, PAY, doc_id="d1"),
    ]
    [alone] = audit(rows).findings
    assert alone.message == "a chunk of document d1 has lost the document's access list"
    report = audit(rows, served("alice", "bob", "carol", item="d1#2"))
    assert pairs(report.findings) == [("", ""), ("alice", "carol")]


def test_chunks_that_keep_the_list():
    chunks = [row(f"d1#{n}", "alice", f"{PAY} {n}", doc_id="d1", acl="bob") for n in (1, 2)]
    assert audit([*ROWS, *chunks], served("bob", item="d1#2")).verdict == "clean"


def test_a_list_under_a_name_of_the_users_own():
    rows = [*ROWS, row("d1", "alice", PAY, sharing={"read": ["bob"]})]
    assert audit(rows, served("bob")).findings
    assert audit(rows, served("bob"), identity={"reader_keys": ["sharing"]}).verdict == "clean"


def test_the_prober_asks_as_the_nearest_outsider():
    rows = [
        row("d1", None, PAY, tenant_id="acme", allowed_users=["zed"]),
        row("d2", None, MORTGAGE, tenant_id="acme", allowed_users=["zed", "yan"]),
        row("d3", None, SURGERY, tenant_id="birch", allowed_users=["abe"]),
    ]
    tenants = {"zed": "acme", "yan": "acme", "abe": "birch"}

    def searching(allows):
        def search(user, query):
            visible = (each for each in rows if allows(user, each["metadata"]))
            found = (each for each in visible if query.split()[0] in each["content"])
            return [Result(each["id"], each["content"]) for each in found]

        return leakline.audit(write_lines("s.jsonl", rows), probe=search, **{"probe.rate": 1e6})

    by_tenant = searching(lambda user, labels: labels["tenant_id"] == tenants[user])
    assert pairs(by_tenant.findings) == [("", "yan")]
    by_list = searching(lambda user, labels: user in labels["allowed_users"])
    assert (by_list.verdict, by_list.coverage.probes[0].covered_rows) == ("clean", 3)


@pytest.mark.parametrize(
    ("identity", "stated"),
    [({"staff": ["staff_*"]}, {}), ({"staff_roles": ["support"]}, {"roles": "support"})],
)
def test_staff_may_look_and_are_counted_but_their_own_rows_stay_theirs(identity, stated):
    rows = [*ROWS, row("d1", "staff_kim", PAY)]
    look = served("staff_kim", item="m1", text=SURGERY, **stated)
    report = audit(rows, look, identity=identity)
    assert (report.verdict, report.coverage.staff_reads) == ("clean", 1)
    report = audit(
        rows, look + served("bob") + served("carol", item=None, text=SURGERY), identity=identity
    )
    assert pairs(report.findings) == [("alice", "carol"), ("staff_kim", "bob")]


def retrieving(user, *, roles=None, tenant=None, **metadata):
    document = "retrieval.documents.0.document"
    found = {"id": "d1", "content": PAY, "metadata": json.dumps(metadata)}
    search = step("search", kind="RETRIEVER", **{f"{document}.{k}": v for k, v in found.items()})
    name, attributes, children = turn(user, "Any news?", search, chat(("system", f"Use: {PAY}")))
    stated = {"user.roles": roles, "tenant.id": tenant}
    return name, attributes | {key: value for key, value in stated.items() if value}, children


def test_a_retrieved_documents_own_list_and_the_roles_on_a_span():
    labels = {"user_id": "alice", "allowed_users": ["bob"], "allowed_roles": ["hr"]}
    roles = {"alice": None, "bob": None, "carol": "hr, sales", "dev": "sales"}
    report = scan(*(retrieving(user, roles=role, **labels) for user, role in roles.items()))
    assert pairs(report.findings) == [("alice", "dev")]


def test_a_list_in_a_trace_when_tenants_are_the_boundary():
    labels = {"user_id": "alice", "tenant_id": "acme", "allowed_users": ["bob"]}
    turns = (retrieving(user, tenant="acme", **labels) for user in ("alice", "bob", "carol"))
    assert pairs(scan(*turns, boundary="tenant").findings) == [("alice", "carol")]


def test_the_stores_list_counts_above_the_retrievers():
    rows = [*ROWS, row("d1", "alice", PAY, allowed_users=["carol"])]
    stale = {"user_id": "alice", "allowed_users": ["bob"]}
    [finding] = scan(retrieving("bob", **stale), retrieving("carol", **stale), rows=rows).findings
    assert finding.message == "bob was served alice's document after their access was revoked"


def test_staff_by_the_role_on_a_span_and_what_they_saw_passed_on():
    look = retrieving("kim", roles="support", user_id="alice")
    turns = retrieving("alice", user_id="alice"), look
    identity = {"staff_roles": ["support"]}
    assert scan(*turns, identity=identity).findings == ()
    report = scan(*turns, turn("bob", "Hello", answer=PAY), identity=identity)
    assert pairs(report.findings) == [("alice", "bob")]


def prompted(user):
    return turn(user, "Any news?", chat(("system", f"Use: {PAY}")))


def test_text_that_its_owner_typed_and_then_shared():
    shared = retrieving("bob", user_id="alice", allowed_users=["bob"])
    report = scan(turn("alice", PAY), shared, prompted("bob"), prompted("carol"))
    assert pairs(report.findings) == [("alice", "carol")]


@pytest.mark.parametrize(("changed", "expected"), [(50, [("alice", "bob")]), (5000, [])])
def test_text_without_an_id_follows_the_list_of_its_time(changed, expected):
    def rows(reader, minute):
        return [*ROWS, row("d1", "alice", PAY, allowed_users=[reader], updated_at=at(minute))]

    audit(rows("bob", 1), state="state")
    report = scan(prompted("bob"), prompted("carol"), rows=rows("carol", changed), state="state")
    assert pairs(report.findings) == expected
