"""Exit codes, which mean the same in every format."""

import json
from pathlib import Path

import pytest

from leakline.report.writers import FORMATS
from tests.cli.inputs import leaking_audit, reads, request, store, traces
from tests.cli.running import leakline, report_of

pytestmark = pytest.mark.usefixtures("scratch")

ALICE, BOB = request(1, "alice"), request(2, "bob")
LEAK, NO_IDS = request(3, "bob", runs_as="alice"), request(4, None)


def damaged(name):
    first, *rest = Path(name).read_text().splitlines(keepends=True)
    Path(name).write_text("".join([first, '{"resourceSpans": oops}\n', *rest]))
    return name


CASES = {
    "clean scan": (lambda: ["scan", traces(ALICE, BOB)], 0),
    "clean audit": (lambda: ["audit", store(), "--reads", reads(("bob", "m2"))], 0),
    "leaking scan": (lambda: ["scan", traces(ALICE, LEAK)], 1),
    "leaking audit": (leaking_audit, 1),
    "a leak beside damage": (lambda: ["scan", damaged(traces(ALICE, LEAK))], 1),
    "a leak beside a gap": (lambda: ["scan", traces(LEAK, NO_IDS), "--min-coverage", 1], 1),
    "damage": (lambda: ["scan", damaged(traces(ALICE, BOB))], 2),
    "no such file": (lambda: ["scan", "absent.jsonl"], 2),
    "no ids": (lambda: ["scan", traces(NO_IDS)], 3),
    "partly checked": (lambda: ["scan", traces(ALICE, BOB), "--no-content"], 0),
    "complete": (lambda: ["scan", traces(ALICE, BOB), "--min-complete", 1], 0),
    "incomplete": (lambda: ["scan", traces(ALICE, BOB, NO_IDS), "--min-complete", 0.9], 3),
    "enough coverage": (lambda: ["scan", traces(ALICE, NO_IDS), "--min-coverage", 0.5], 0),
    "too little coverage": (lambda: ["scan", traces(ALICE, NO_IDS), "--min-coverage", 0.51], 3),
}


@pytest.mark.parametrize("case", CASES)
def test_exit_code_in_every_format(case):
    arguments, code = CASES[case]
    codes = {format: leakline(*arguments(), "--format", format).exit_code for format in FORMATS}
    assert codes == dict.fromkeys(FORMATS, code)


def test_too_little_coverage_is_explained_and_never_rounded_up():
    result = leakline("scan", traces(ALICE, BOB, NO_IDS), "--min-coverage", 0.667)
    assert "coverage is 66.6%, below the minimum of 66.7%" in result.stderr
    assert "set user.id on the root span" in result.stdout


def test_damage_is_named_even_where_the_format_has_no_room_for_it():
    result = leakline("scan", damaged(traces(ALICE, BOB)), "--format", "atr-event")
    assert result.stdout == ""
    assert "traces.jsonl:2: " in result.stderr
    assert "not a clean result" in result.stderr


def test_a_suppressed_finding_no_longer_fails_the_run():
    [finding] = report_of(*leaking_audit())["findings"]
    Path("leakline.toml").write_text(f'[suppress]\n{finding["id"]} = "one household"')
    result = leakline(*leaking_audit())
    assert result.exit_code == 0
    assert "1 suppressed finding" in result.stdout


@pytest.mark.parametrize("variable", ["LEAKLINE_DISABLED", "CSMG_DISABLED"])
@pytest.mark.parametrize("command", ["scan", "audit"])
def test_the_kill_switch_reads_nothing_and_exits_3(variable, command):
    Path("leakline.toml").write_text("not toml")
    for format in FORMATS:
        result = leakline(command, "absent", "--format", format, env={variable: "1"})
        assert result.exit_code == 3
        assert f"turned off by {variable}" in result.stderr
    result = leakline(command, "absent", "--format", "json", env={variable: "1"})
    assert json.loads(result.stdout)["verdict"] == "unchecked"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["scan"], "Missing argument"),
        (["scan", "x", "--format", "xml"], "'sarif'"),
        (["scan", "x", "--min-coverage", "80"], "at most 1"),
        (["scan", "x", "--config", "absent.toml"], "absent.toml: cannot read the settings"),
        (["audit", "x", "--column", "customer"], "expected FIELD=NAME"),
        (["scna"], "scan"),
    ],
)
def test_a_usage_error_exits_2_and_writes_no_report(arguments, message):
    result = leakline(*arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr
