"""The verdict claims no more than the findings and the coverage support."""

from datetime import UTC, datetime, timedelta

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect

from leakline.model.coverage import Coverage, Gap
from leakline.model.findings import Decision
from tests.report.html import reports

pytestmark = pytest.mark.browser

DAMAGED = Coverage(
    traces=1, judged_traces=1, gaps=(Gap("bad", "A line is cut", "fix", error=True),)
)
FIXED = (reports.finding("f1", decision=Decision("fixed", "deployed")),)


def is_green(page):
    colour = page.locator(".pill").evaluate("e => getComputedStyle(e).color")
    red, green, blue = map(int, colour[4:-1].split(","))
    return green > max(red, blue)


@pytest.mark.parametrize(
    ("report", "label", "words", "green"),
    [
        (reports.report(coverage=reports.COMPLETE), "Clean", "judged in full", True),
        (reports.report(coverage=reports.COMPLETE, suppressed=FIXED), "All clear", "closed", True),
        (reports.report(), "Partly checked", "Main reason: 18 traces carry no user id.", False),
        (reports.report(suppressed=FIXED), "Partly checked", "only 95.8% was judged", False),
        (reports.report(coverage=Coverage()), "Unchecked", "This is not a clean result", False),
        (reports.report(coverage=DAMAGED), "Unchecked", "Main reason: A line is cut.", False),
        (reports.small(), "Leak", "Data crossed between principals", False),
    ],
)
def test_only_a_complete_result_without_open_findings_is_green(
    page, show, report, label, words, green
):
    show(report)
    expect(page.locator(".pill")).to_have_text(label)
    expect(page.locator(".verdict")).to_contain_text(words)
    assert page.title().startswith(f"{label} · ")
    assert is_green(page) == green


def test_a_server_that_has_heard_nothing_for_hours_says_so(page, serve):
    latest = datetime.now(UTC) - timedelta(hours=5, minutes=10)
    serve(reports.report(coverage=replace(reports.COMPLETE, latest=latest)))
    expect(page.locator(".verdict .late")).to_contain_text("5 hours ago. The verdict says nothing")


def test_staff_reads_are_counted(page, show):
    show(reports.report(coverage=replace(reports.COMPLETE, staff_reads=3)))
    expect(page.locator(".meters")).to_contain_text("Staff were served others' data 3 times")


def test_a_report_about_one_principal_says_so_in_every_view(page, show):
    whole = reports.report(reports.finding("f1"), coverage=reports.COMPLETE)
    for route in ("", "findings", "findings/f1", f"incidents/{whole.incidents[0].id}"):
        show(whole.about("alice"), route)
        expect(page.locator(".callout")).to_contain_text("filtered. It holds only what alice lost")

    expect(page.get_by_role("button", name="Export notice list")).to_have_count(0)

    show(whole.about("carol"))
    expect(page.locator("h1")).to_have_text("No open finding names carol")
    assert not is_green(page)


@pytest.mark.parametrize(
    ("owner", "signal", "title"),
    [(None, "rule", "A rule was broken"), ("bob", "erased", "Data was served after its deletion")],
)
def test_a_fault_that_involves_one_user_is_not_a_crossing(page, show, owner, signal, title):
    show(reports.report(reports.finding("f1", owner, "bob", signals=(signal,), message="a fault")))
    expect(page.locator("h1")).to_have_text(title)
    for words in ("crossed", "Who was exposed", "Readers"):
        expect(page.locator("main")).not_to_contain_text(words)

    page.get_by_role("link", name="Principals").click()
    page.get_by_role("link", name="bob").click()
    expect(page.locator("section", has_text="involve nobody else")).to_contain_text("a fault")
    expect(page.locator("section", has_text="were shown")).to_contain_text("Nothing was found")
