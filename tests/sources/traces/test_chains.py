import pytest

import leakline
from tests.traffic import gaps, leaks, scan, spans, step, trace_id, write_lines, write_spans

pytestmark = pytest.mark.usefixtures("scratch")


def scan_atr(*members):
    """Each member is a span's id, its parent's and its user."""
    listed = [
        {"id": id, "parent_id": parent, "attributes": {"user.id": user} if user else {}}
        for id, parent, user in members
    ]
    return leakline.scan(write_lines("atr.json", [{"trace_id": "t", "spans": listed}]))


def test_a_chain_a_hundred_thousand_spans_deep():
    between = [(f"s{n}", f"s{n - 1}", None) for n in range(1, 100_000)]
    report = scan_atr(("s0", None, "bob"), *between, ("leaf", "s99999", "alice"))
    assert leaks(report.findings) == [("alice", "bob", "drift")]


def test_a_cycle_of_parents_is_cut_and_still_judged():
    report = scan_atr(("a", "c", "bob"), ("b", "a", None), ("c", "b", "alice"), ("d", "d", "bob"))
    assert leaks(report.findings) == [("alice", "bob", "drift")]
    assert gaps(report)["missing_parents"] == 2


def test_a_second_span_under_one_id_cannot_hide_a_leak():
    report = scan_atr(("root", None, "bob"), ("x", "root", "bob"), ("x", "root", "alice"))
    assert leaks(report.findings) == [("alice", "bob", "drift")]


def test_a_missing_parent_is_a_gap():
    orphans = spans(step("root", step("child", user="bob"), user="bob"))[:1]
    assert gaps(leakline.scan(write_spans("traces.jsonl", orphans)))["missing_parents"] == 1


def test_the_tree_in_the_report_shows_inherited_identities():
    report = scan(step("root", step("tool", step("worker", user="alice")), user="bob"))
    assert [(node.name, node.user) for node in report.traces[trace_id(1)]] == [
        ("root", "bob"),
        ("tool", "bob"),
        ("worker", "alice"),
    ]
