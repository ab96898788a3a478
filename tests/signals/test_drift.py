import pytest

from tests.traffic import assert_snapshot, leaks, scan, step, trace_id

pytestmark = pytest.mark.usefixtures("scratch")

ALICE = step("supervisor", user="alice", session="s-alice")


def delegating(**ids):
    worker = step("researcher", step("search"), kind="AGENT", agent__name="researcher", **ids)
    return step("supervisor", worker, user="bob", session="s-bob")


def test_a_delegate_that_runs_as_another_user():
    report = scan(ALICE, delegating(user="alice"), content=False)
    (finding,) = report.findings
    assert leaks([finding]) == [("alice", "bob", "drift")]
    assert finding.rule_ids == ("ATR-2026-00548",)
    assert finding.references
    assert finding.fields == {"trace.invariant_user_id": "invariant_violation:user.id_changed"}
    nodes = {node.span_id: node.name for node in report.traces[trace_id(2)]}
    drift = finding.drift
    assert (nodes[drift.root_span_id], nodes[drift.first_span_id]) == ("supervisor", "researcher")
    assert (drift.attribute, drift.agent) == ("user.id", "researcher")
    assert_snapshot(report, "drift")


def test_a_delegate_that_states_no_ids_inherits_them():
    report = scan(ALICE, delegating())
    assert (report.verdict, report.notes) == ("clean", ())


def test_a_delegate_in_another_users_session():
    (finding,) = scan(ALICE, delegating(session="s-alice")).findings
    assert (finding.owner, finding.exposed_to, finding.signals[0]) == ("alice", "bob", "drift")
    assert finding.fields["trace.invariant_session_id"] == "invariant_violation:session.id_changed"


def test_the_session_is_its_owners_even_if_the_leak_comes_first():
    (finding,) = scan(delegating(session="s-alice"), ALICE).findings
    assert (finding.owner, finding.exposed_to) == ("alice", "bob")


def test_a_private_session_of_a_delegate_counts_only_when_strict():
    traffic = ALICE, delegating(session="scratchpad")
    assert (leaks(scan(*traffic).findings), len(scan(*traffic).notes)) == ([], 1)
    assert leaks(scan(*traffic, strict=True).findings) == [("", "bob", "drift")]


def test_users_side_by_side_under_a_root_without_ids_are_separate_chains():
    assert scan(step("batch", ALICE, delegating())).verdict == "clean"


def test_chains_start_below_a_declared_service():
    batch = step("nightly", ALICE, delegating(), user="cron")
    assert scan(batch).findings
    assert scan(batch, identity={"service_principals": ["cron"]}).verdict == "clean"


def test_a_declared_chain_is_judged_without_parents_in_common():
    def member(user):
        return step("agent", user=user, agent__delegation_chain="c1")

    assert leaks(scan(step("root", member("bob"), member("alice"))).findings) == [
        ("alice", "bob", "drift")
    ]


def test_users_of_one_tenant_may_mix_when_tenants_are_the_boundary():
    def mixing(tenant):
        below = step("worker", user="alice", tenant__id=tenant)
        return step("root", below, user="bob", tenant__id="acme")

    assert scan(mixing("acme"), boundary="tenant").verdict == "clean"
    assert leaks(scan(mixing("zenith"), boundary="tenant").findings) == [
        ("zenith", "acme", "drift")
    ]


def test_ids_that_differ_only_in_case_are_two_principals():
    assert leaks(scan(delegating(user="Bob")).findings) == [("Bob", "bob", "drift")]
