import io
import os
from datetime import UTC, datetime
from pathlib import Path

import pytest
from msgspec.structs import replace

from leakline.model.coverage import Coverage
from leakline.model.findings import Hop, Place
from leakline.model.report import Report
from leakline.report.writers import write
from tests.report.examples import CLEAN, DAMAGED, LEAK, SERVED, hostile, leak, written

MANY_DAMAGED = Coverage(gaps=tuple(replace(DAMAGED, line=n) for n in range(1, 1001)))


@pytest.mark.parametrize(
    ("name", "report", "notes"),
    [
        ("leak", LEAK, False),
        ("notes", replace(CLEAN, notes=LEAK.notes), True),
        ("unchecked", Report(verdict="unchecked", coverage=MANY_DAMAGED), False),
    ],
)
def test_snapshot(name, report, notes):
    """LEAKLINE_TEST_UPDATE=1 rewrites the snapshots."""
    snapshot = Path(__file__).with_name("snapshots") / f"{name}.txt"
    text = written(report, "text", notes=notes)
    if os.environ.get("LEAKLINE_TEST_UPDATE"):
        snapshot.write_text(text, "utf-8")
    assert text == snapshot.read_text("utf-8")


def test_a_hundred_thousand_findings_read_as_a_few_incidents():
    findings = [
        replace(SERVED, id=f"f{n}", cause=f"tool_{chr(97 + n % 25)}", exposed_to=f"u{n}")
        for n in range(100_000)
    ]
    text = written(leak(*findings), "text")
    assert len(text.splitlines()) < 500
    assert "4,000 findings, 24,000 exposures, 1 owner, 4,000 readers" in text
    assert "and 3,997 more findings in this incident" in text
    assert "and 60,000 findings in 15 other incidents" in text
    assert text.splitlines()[-1].startswith("100,000 findings.")


def test_a_few_findings_are_all_shown():
    text = written(leak(*(replace(SERVED, id=f"f{n}") for n in range(10))), "text")
    assert all(f"id f{n}" in text for n in range(10))


def test_an_incident_s_advice_is_given_once_above_its_findings():
    report = leak(SERVED, replace(SERVED, id="other"))
    text, start = written(report, "text"), report.incidents[0].advice[:30]
    assert text.count(start) == 1
    assert text.index(start) < text.index(SERVED.message)


def test_a_report_about_one_principal_says_so():
    assert "Only what nobody lost or was shown" in written(CLEAN.about("nobody"), "text")


@pytest.mark.parametrize("name", ["山田\u3000太郎", "علی\u200cرضا"])
def test_spaces_that_belong_to_a_name_are_shown_as_they_are(name):
    assert name in written(leak(replace(SERVED, message=name)), "text")


def test_a_joiner_that_only_hides_is_spelt_out():
    assert r"ali\u200cce" in written(leak(replace(SERVED, message="ali\u200cce")), "text")


def test_a_step_in_another_year_names_it():
    old = Place("memory.db", time=datetime(2025, 12, 31, 23, 59, tzinfo=UTC))
    assert "alice  31 Dec 2025 23:59" in written(leak(replace(SERVED, origin=old)), "text")


def test_a_long_path_keeps_both_ends():
    path = tuple(Hop("merged", "bob", Place("db", item_id=f"x{n}.")) for n in range(100))
    text = written(leak(replace(SERVED, path=path)), "text")
    assert [n for n in range(100) if f"x{n}." in text] == [0, 1, 2, 3, 4, 5, 99]
    assert "93 more steps" in text


def test_a_huge_id_is_cut():
    assert len(written(leak(replace(SERVED, message="x" * 10**6)), "text")) < 3000


def test_an_id_cannot_forge_a_line():
    text = written(hostile(), "text")
    assert r"eve\x1b[2J\x9b31m\r\nforged\u202e" in text
    assert not any(line.startswith("forged") for line in text.splitlines())


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize(("no_color", "coloured"), [("", True), ("1", False)])
def test_a_terminal_gets_colour_unless_told_not_to(monkeypatch, no_color, coloured):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("NO_COLOR", no_color)
    write(LEAK, "text", out := Terminal())
    assert ("\x1b[1;31mhigh" in out.getvalue()) == coloured
