import gzip
import json
import random
from pathlib import Path

import pytest
from msgspec.structs import replace

from leakline.model.findings import Place
from leakline.model.report import Report
from leakline.report import sarif
from tests.report.examples import CLEAN, LEAK, NOTE, SERVED, hostile, leak, written
from tests.report.sarif_schema import validate_sarif


def run_of(report, **options):
    log = json.loads(written(report, "sarif", **options))
    assert log["version"] == "2.1.0"
    [run] = log["runs"]
    return run


@pytest.mark.parametrize("report", [LEAK, CLEAN, Report(verdict="unchecked"), hostile()])
def test_the_log_follows_the_published_schema(report):
    validate_sarif(json.loads(written(report, "sarif", notes=True)))


def test_results_have_what_code_scanning_requires():
    run = run_of(LEAK, notes=True)
    rules = {rule["id"]: rule for rule in run["tool"]["driver"]["rules"]}
    assert list(rules) == ["leakline/provenance", "ATR-2026-00548", "leakline/content"]
    assert rules["ATR-2026-00548"]["shortDescription"]["text"] == LEAK.rules[0].title
    findings = (*LEAK.findings, *LEAK.notes)
    results = {result["properties"]["finding_id"]: result for result in run["results"]}
    for finding in findings:
        result = results.pop(finding.id)
        assert rules[result["ruleId"]]["help"]["text"]
        assert finding.message in result["message"]["text"]
        assert result["partialFingerprints"] == {"primaryLocationLineHash": finding.id}
        assert result["locations"][0]["physicalLocation"]["region"] == {"startLine": 1}


def test_suppressed_findings_and_notes_raise_no_alert():
    run = run_of(LEAK)
    assert {r["properties"]["finding_id"] for r in run["results"]} == {f.id for f in LEAK.findings}
    assert run["properties"]["suppressed"] == [LEAK.suppressed[0].id]


def test_a_rule_is_as_severe_as_its_worst_finding():
    run = run_of(
        leak(replace(SERVED, id="f0", severity="low"), replace(SERVED, severity="critical"))
    )
    assert run["tool"]["driver"]["rules"][0]["properties"]["security-severity"] == "9.5"
    assert [result["level"] for result in run["results"]] == ["note", "error"]


@pytest.mark.parametrize(
    ("source", "uri"),
    [
        ("out/my traces.jsonl", "out/my%20traces.jsonl"),
        (str(Path.cwd() / "traces.jsonl"), "traces.jsonl"),
        ("/elsewhere/a#b", "file:///elsewhere/a%23b"),
        ("postgresql://db/app", "postgresql%3A/db/app"),
    ],
)
def test_any_source_becomes_a_uri_that_github_accepts(source, uri):
    [result] = run_of(leak(replace(NOTE, origin=Place(source))))["results"]
    assert result["locations"][0]["physicalLocation"]["artifactLocation"] == {"uri": uri}


def test_an_id_cannot_become_a_link_or_a_placeholder():
    [result] = run_of(leak(replace(NOTE, message="[pay](1) {0}")))["results"]
    assert result["message"]["text"].endswith(r"\[pay\](1) {{0}}")


@pytest.mark.parametrize(
    ("report", "successful"), [(CLEAN, True), (LEAK, False), (Report(verdict="unchecked"), False)]
)
def test_gaps_are_notifications_and_unchecked_is_not_success(report, successful):
    [invocation] = run_of(report)["invocations"]
    assert invocation["executionSuccessful"] is successful
    assert len(invocation["toolExecutionNotifications"]) == len(report.coverage.gaps)


def test_a_cut_is_counted_and_leaves_no_incident_out(monkeypatch):
    monkeypatch.setattr(sarif, "MAX_RESULTS", 2)
    many = (replace(SERVED, id=f"f{n}") for n in range(4))
    report = leak(*many, replace(SERVED, id="rare", cause="export"))
    run = run_of(report)
    for result, incident in zip(run["results"], report.incidents, strict=True):
        assert result["message"]["text"].startswith(incident.title)
        assert result["properties"]["incident_id"] == incident.id
    assert [each["findings"] for each in run["properties"]["incidents"]] == [4, 1]
    assert "first 2 of 5" in json.dumps(run["invocations"])


def test_a_log_too_large_to_upload_is_cut_until_it_fits(monkeypatch):
    monkeypatch.setattr(sarif, "MAX_BYTES", 20_000)
    noise = random.Random(0)
    report = leak(
        *(replace(SERVED, id=f"f{n}", message=noise.randbytes(999).hex()) for n in range(99))
    )
    assert 5_000 < len(gzip.compress(written(report, "sarif").encode())) <= 20_000
