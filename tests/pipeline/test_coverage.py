import pytest

import leakline
from leakline.signals import provenance
from tests.traffic import (
    ROWS,
    audit,
    gaps,
    leaks,
    read,
    scan,
    spans,
    step,
    turn,
    write_lines,
    write_spans,
)

pytestmark = pytest.mark.usefixtures("scratch")

TWO_USERS = turn("alice", "Hi"), turn("bob", "Hi")


def test_full_coverage_has_no_gap():
    assert gaps(scan(*TWO_USERS)) == {}


@pytest.mark.parametrize(
    ("root", "kind"), [(step("a"), "no_ids"), (step("a", user="default"), "placeholder_ids")]
)
def test_traces_that_name_nobody_are_unchecked(root, kind):
    report = scan(root, root)
    assert (report.verdict, gaps(report)) == ("unchecked", {kind: 2})
    assert "user" in report.coverage.gaps[0].remedy


def test_the_judged_share():
    coverage = scan(*TWO_USERS, step("a"), step("b")).coverage
    assert (coverage.judged_traces, coverage.traces, coverage.share) == (2, 4, 0.5)


def test_content_capture_that_is_off():
    redacted = step("a", user="carol", input__value="__REDACTED__")
    assert gaps(scan(*TWO_USERS, redacted)) == {"hidden_content": 1}
    assert gaps(scan(*TWO_USERS, content=False)) == {"content_off": 1}


def test_dropped_attributes():
    found = [span | {"droppedAttributesCount": 9} for span in spans(*TWO_USERS)]
    assert gaps(leakline.scan(write_spans("t.jsonl", found))) == {"dropped_attributes": 2}


def test_a_store_alone_does_not_show_retrieval():
    assert gaps(audit(ROWS)) == {"retrieval_not_observed": 1}
    assert gaps(audit(ROWS, [read("r1", "bob", item_id="m2")])) == {}


def test_one_principal():
    assert "one_principal" in gaps(scan(TWO_USERS[0]))


def test_a_detector_that_fails_is_named_and_the_others_still_run(monkeypatch):
    def broken(*_):
        raise RuntimeError("the content of a row")

    monkeypatch.setattr(provenance, "detect", broken)
    report = leakline.scan(write_spans("t.jsonl", spans(*TWO_USERS)))
    assert report.verdict == "unchecked"
    assert report.coverage.gaps[0].message == "The provenance check failed with RuntimeError"
    reads = write_lines("reads.jsonl", [read("r1", "bob", item_id="m1")])
    report = leakline.audit(write_lines("store.jsonl", ROWS), reads=reads)
    assert leaks(report.findings) == [("alice", "bob", "flow")]


def test_sound_rows_do_not_make_unjudged_reads_or_traces_clean():
    assert audit(ROWS, [read("r1", "bob", item_id="elsewhere")]).verdict == "unchecked"
    assert scan(step("anonymous"), rows=ROWS).verdict == "unchecked"


def test_a_principal_who_was_never_seen_is_not_clean():
    assert audit(ROWS, principal="alice").verdict == "clean"
    report = audit(ROWS, principal="Alice")
    assert (report.verdict, report.coverage.gaps[0].kind) == ("unchecked", "unknown_principal")


def test_a_remedy_names_the_id_of_the_boundary():
    report = scan(*TWO_USERS, boundary="tenant")
    assert report.coverage.gaps[0].remedy == "set tenant.id on the root span"
