"""The commands that work on a state: report, decide, quarantine and forget."""

import csv
import io
import json
import shutil
import stat

import pytest

from leakline.report.writers import FORMATS
from tests.cli.running import READS, STORE, TRACES, leakline, report_of
from tests.storage.world import run, turn


@pytest.fixture(scope="module")
def filled(tmp_path_factory):
    directory = tmp_path_factory.mktemp("filled") / "state"
    scanned = report_of("scan", TRACES, "--state", directory)
    audited = report_of("audit", STORE, "--reads", READS, "--state", directory)
    return directory, [*scanned["findings"], *audited["findings"]]


@pytest.fixture
def findings(filled, scratch, monkeypatch):
    """Those of a scan and an audit, whose state the commands will find."""
    directory, found = filled
    monkeypatch.setenv("LEAKLINE_STATE_DIR", str(shutil.copytree(directory, "state")))
    return found


def ids(findings):
    return sorted(finding["id"] for finding in findings)


def test_report_shows_the_findings_of_every_run(findings):
    assert len(findings) == 3
    assert ids(report_of("report")["findings"]) == ids(findings)
    assert report_of("report")["traces"]


@pytest.mark.parametrize("format", FORMATS)
def test_report_writes_every_format(findings, format):
    result = leakline("report", "--format", format)
    assert result.exit_code == 1
    assert "carol" in result.stdout


def test_a_principal_s_report_is_a_private_csv(findings, tmp_path):
    result = leakline("report", "--principal", "carol", "--output", "carol.csv")

    rows = list(csv.DictReader(io.StringIO((tmp_path / "carol.csv").read_text("utf-8-sig"))))
    assert result.exit_code == 1
    assert sorted((row["direction"], row["exposed_to"]) for row in rows) == [
        ("lost", "alice"),
        ("lost", "bob"),
    ]
    assert stat.S_IMODE((tmp_path / "carol.csv").stat().st_mode) == 0o600


def test_a_principal_s_report_may_have_another_format_or_be_empty(findings):
    assert [f["owner"] for f in report_of("report", "--principal", "eli")["findings"]] == ["dana"]
    result = leakline("report", "--principal", "Eli")
    assert (result.exit_code, len(result.stdout.splitlines())) == (0, 1)
    assert "0 findings about Eli; ids are case-sensitive" in result.stderr


@pytest.mark.parametrize(
    "command", ["report", "forget alice", "decide 0 confirmed", "quarantine list"]
)
def test_a_missing_state_is_an_error_and_is_not_made(scratch, tmp_path, command):
    unnamed, mistyped = leakline(*command.split()), leakline(*command.split(), "--state", "stat")
    assert (unnamed.exit_code, mistyped.exit_code) == (2, 2)
    assert "--state DIR" in unnamed.stderr
    assert "stat: holds no state" in mistyped.stderr
    assert not any(tmp_path.iterdir())


def test_a_report_never_overwrites_the_state(findings):
    assert leakline("report", "--output", "state/key").exit_code == 2
    assert leakline("report").exit_code == 1


def test_a_decision_applies_to_later_runs_until_it_is_undone(findings):
    audit, finding = ("audit", STORE, "--reads", READS), findings[-1]["id"]

    assert leakline("decide", finding, "false", "--reason", "test data").exit_code == 0
    assert leakline(*audit).exit_code == 0
    assert report_of("report")["suppressed"][0]["decision"]["reason"] == "test data"

    for status in ("confirmed", "open"):
        assert leakline("decide", finding, status).exit_code == 0
        assert leakline(*audit).exit_code == 1


def test_a_decision_needs_a_finding_and_suppression_a_reason(findings):
    assert "no finding 'beef'" in leakline("decide", "beef", "confirmed").stderr
    result = leakline("decide", findings[0]["id"], "intended", "--reason", " ")
    assert (result.exit_code, "give a reason" in result.stderr) == (2, True)


def test_a_scan_s_quarantines_can_be_listed_shown_and_released(findings):
    assert "2 sessions in quarantine, 0 released" in leakline("quarantine", "list").stdout
    shown = leakline("quarantine", "show", "session-alice").stdout
    assert "items     invoice-carol" in shown
    assert [line for line in shown.splitlines() if line.startswith("!") and "user=carol" in line]
    assert report_of("quarantine", "show", "session-alice")["items"] == ["invoice-carol"]

    assert leakline("quarantine", "release", "session-alice", "--reason", "fixed").exit_code == 0

    listed = {each["session"]: each for each in report_of("quarantine", "list")}
    assert listed["session-alice"]["release_reason"] == "fixed"
    assert listed["session-bob"]["released"] is None
    assert leakline("quarantine", "show", "session-nobody").exit_code == 2


def test_control_characters_in_a_quarantine_never_reach_the_terminal(tmp_path):
    run(tmp_path, *turn(1, "al\x1b[2Jice", runs_as="bob", agent="a\x07\nb"))
    for command in (["list"], ["show", "s-al\x1b[2Jice-1"], ["release", "s-al\x1b[2Jice-1"]):
        output = leakline("quarantine", *command, "--state", tmp_path, color=True).output
        assert r"al\x1b[2Jice" in output
        assert output.replace("\n", "").isprintable()


def test_forget_erases_one_principal(findings):
    assert "erased carol: " in leakline("forget", "carol").stderr
    assert "carol" not in json.dumps(report_of("report"))
    assert ids(report_of("report")["findings"]) == ids(findings[-1:])
    assert "held no fact or finding" in leakline("forget", "carol").stderr


def test_an_incident_is_ruled_on_released_and_exported_by_its_id(scratch):
    leaks = (span for n in range(3) for span in turn(n, f"user{n}", runs_as="mallory"))
    [incident] = run("state", *leaks).incidents
    target = ("--incident", incident.id, "--state", "state")

    assert leakline("decide", *target, "false").exit_code == 2  # it needs a reason
    intended = leakline("decide", *target, "intended", "--reason", "a shared inbox")
    assert intended.stdout == '[identity]\nshared_scopes = ["mallory"]\n'
    stale = leakline("decide", *target, "fixed", "--revision", incident.revision)
    assert (stale.exit_code, "someone ruled" in stale.stderr) == (2, True)
    assert "is open, with 3 open findings" in leakline("decide", *target, "undo").stderr

    leakline("decide", *target, "fixed")
    assert "released 3 sessions" in leakline("quarantine", "release", *target).stderr
    notices = list(csv.reader(io.StringIO(leakline("report", *target).stdout)))
    assert [row[0] for row in notices[1:]] == ["mallory", "user0", "user1", "user2"]
    assert leakline("report", "--state", "state").exit_code == 0
