import json
import sys
from pathlib import Path

import pytest

from tests.cli.inputs import MEMORY, lines, reads, row, store
from tests.cli.running import leakline, report_of

pytestmark = pytest.mark.usefixtures("scratch")


def leaks(*arguments):
    return sorted((f["owner"], f["exposed_to"]) for f in report_of("audit", *arguments)["findings"])


def test_without_reads_the_report_says_that_retrieval_was_not_seen():
    result = leakline("audit", store())
    assert result.exit_code == 0
    assert "--reads or --probe" in result.stdout


def test_one_principal_s_findings():
    log = reads(("bob", "m1"), ("carol", "m2"))
    assert leaks(store(), "--reads", log) == [("alice", "bob"), ("bob", "carol")]
    assert leaks(store(), "--reads", log, "--principal", "alice") == [("alice", "bob")]


def test_a_shared_scope_may_be_served_to_anyone():
    arguments = store(row("m1", "alice", scope="team")), "--reads", reads(("bob", "m1"))
    assert leaks(*arguments) == [("alice", "bob")]
    assert leaks(*arguments, "--shared-scope", "team") == []


def test_a_column_can_be_mapped():
    name = lines("store.jsonl", [{"id": "m1", "content": MEMORY, "kunde": "alice"}])
    arguments = name, "--reads", reads(("bob", "m1")), "--column", "principal_id=kunde"
    assert leaks(*arguments) == [("alice", "bob")]


def test_what_a_probed_function_prints_stays_out_of_the_report(monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    Path("chatty_app.py").write_text(
        "def search(principal, query):\n"
        "    print('searching')\n"
        f"    return [{{'id': 'm1', 'content': {MEMORY!r}}}]\n"
    )
    result = leakline("audit", store(), "--probe", "chatty_app:search", "--format", "json")
    assert [f["exposed_to"] for f in json.loads(result.stdout)["findings"]] == ["bob"]
    assert "searching" in result.stderr


def test_a_broken_filter_reads_as_one_problem():
    owners = [f"user-{n % 200}" for n in range(2000)]
    rows = (row(f"m{n}", owner, None) for n, owner in enumerate(owners))
    log = reads(*((f"reader-{n % 7}", f"m{n}") for n in range(len(owners))))
    report = leakline("audit", store(*rows), "--reads", log).stdout.splitlines()
    assert len(report) < 40
    assert "2,000 exposures, 200 owners, 7 readers" in report[1]
    assert [line for line in report if line.startswith("incident ")] == report[:1]
    assert any("filter" in line for line in report[1:6])
