import pytest

import leakline
from tests.pipeline.mixed import LEAKS, SPANS
from tests.traffic import ROWS, audit, leaks, read, write_lines, write_spans

pytestmark = pytest.mark.usefixtures("scratch")


def test_paths_may_be_path_objects(scratch):
    report = leakline.scan(write_spans(scratch / "t.jsonl", SPANS))
    assert leaks(report.findings) == LEAKS


def test_a_file_of_another_kind_is_an_error_alone_and_a_gap_among_others(scratch):
    (scratch / "notes.txt").write_text("Nothing like a trace.\n")
    with pytest.raises(leakline.LeaklineError, match=r"notes\.txt"):
        leakline.scan("notes.txt")
    report = leakline.scan(["notes.txt", write_spans("t.jsonl", SPANS)])
    assert leaks(report.findings) == LEAKS
    assert (report.coverage.gaps[0].source, report.coverage.gaps[0].error) == ("notes.txt", True)


def test_a_misspelt_setting():
    with pytest.raises(leakline.LeaklineError, match="boundary"):
        audit(ROWS, boundry="tenant")


def test_one_principals_findings():
    reads = [read("r1", "bob", item_id="m1"), read("r2", "bob", item_id="m3")]
    assert [f.owner for f in audit(ROWS, reads, principal="carol").findings] == ["carol"]


def test_probing_a_function():
    def search(principal, query):
        return [
            row for row in ROWS if set(query.lower().split()) & set(row["content"].lower().split())
        ]

    def filtered(principal, query):
        return [r for r in search(principal, query) if r["metadata"]["principal_id"] == principal]

    store = write_lines("store.jsonl", ROWS)
    assert leakline.audit(store, probe=search).findings
    assert leakline.audit(store, probe=filtered).verdict == "clean"


def test_what_is_neither_a_store_nor_a_retrieval_path():
    with pytest.raises(leakline.LeaklineError, match="dict is not a store"):
        leakline.audit({})
    with pytest.raises(leakline.LeaklineError, match="int cannot be probed"):
        audit(ROWS, probe=3)


def test_the_kill_switch_reads_nothing(monkeypatch):
    monkeypatch.setenv("LEAKLINE_DISABLED", "1")
    assert (
        leakline.scan("absent.jsonl").verdict == leakline.audit("absent.db").verdict == "unchecked"
    )
