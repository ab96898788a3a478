"""Search, filters and paging give the same results in a file and on a server."""

import csv
import io
import unicodedata
from pathlib import Path

import pytest
from playwright.sync_api import expect

from leakline.model.findings import Decision
from leakline.report.breach import write_breach_csv, write_notice_csv
from tests.report.html import reports

pytestmark = pytest.mark.browser

PERSIAN, JAPANESE = "علی\u200cرضا", "山田\u3000太郎"
ALIASES = {"aliases": {"user1": ["first@example.com"], "stranger": ["private@example.com"]}}


def people():
    owners = ["user1", "user10", "user150", "Zoë", "ＡＢＣ-7", "Straße", PERSIAN, JAPANESE]
    return reports.report(
        *(reports.finding(f"f{n}e", owner) for n, owner in enumerate(owners)),
    )


def expect_listed(page, ids):
    rows = page.locator("a.row")
    expect(rows).to_have_count(len(ids))
    for row, id in zip(rows.all(), ids, strict=True):
        expect(row).to_have_attribute("href", f"#/findings/{id}")


def test_the_principal_filter_is_exact_and_takes_an_alias(page, either):
    either(people(), "findings", identity=ALIASES)
    for typed, ids in [
        ("user1", ["f0e"]),
        ("user10 ", ["f1e"]),
        ("first@example.com", ["f0e"]),
        (unicodedata.normalize("NFD", "Zoë"), ["f3e"]),
        ("user", []),
    ]:
        page.get_by_label("Principal").fill(typed)
        expect_listed(page, ids)
    page.get_by_role("link", name="Search for it as a part").click()
    expect_listed(page, ["f0e", "f1e", "f2e"])
    assert "private@example.com" not in page.content()


def test_search_takes_finding_ids_aliases_and_any_unicode_form(page, either):
    either(people(), "findings", identity=ALIASES)
    for typed, id in [
        (" F2E", "f2e"),
        ("FIRST@", "f0e"),
        (unicodedata.normalize("NFD", "ZOË"), "f3e"),
        ("abc-７", "f4e"),
        ("STRASSE", "f5e"),
        (PERSIAN.replace("\u200c", ""), "f6e"),
        ("山田 太郎", "f7e"),
    ]:
        page.get_by_label("Search").fill(typed)
        expect_listed(page, [id])

    page.get_by_role("link", name="Principals").click()
    expect(page.locator("h1")).to_have_text("Principals")
    page.get_by_label("Search").fill("ｆｉｒｓｔ@")
    expect(page.locator("td.lead")).to_have_text(["user1 also first@example.com"])


def test_a_search_points_to_a_finding_in_another_list(page, either):
    either(reports.small(), "findings?q=s1")
    page.get_by_role("link", name="Show 1 in other lists").click()
    expect_listed(page, ["s1"])


def test_time_filters_count_only_the_exposures_in_range(page, either):
    either(reports.small(), "findings")
    for since, until, tally, ids in [
        ("2026-03-03", "2026-03-03", "1 finding with 1 exposure in this range", ["f2"]),
        ("2026-03-02 10:14", "2026-03-02", "1 finding with 2 exposures in this range", ["f1"]),
        ("", "2026-03-02T11:14:00+02:00", "1 finding with 1 exposure in this range", ["f1"]),
        ("3 Mar 2026 15:14:00", "", "2 findings with 2 exposures in this range", ["f2", "f3"]),
        ("2026-03-02T10:14:00.001Z", "", "3 findings with 3 exposures in this range", None),
    ]:
        page.get_by_label("Since").fill(since)
        page.get_by_label("Until").fill(until)
        expect(page.locator(".tally [role=status]")).to_have_text(tally)
        expect_listed(page, ids or ["f1", "f2", "f3"])
    cells = page.locator("tbody tr").first.locator(".amount, .when")
    expect(cells).to_have_text(["1", "2 Mar 2026 11:14:00", "2 Mar 2026 11:14:00"])

    page.get_by_label("Since").fill("2026-02-30")
    expect(page.locator(".filters .problem")).to_contain_text("Ignored until it is a date")
    expect(page.locator(".tally [role=status]")).to_have_text("3 findings with 5 exposures")


def test_filters_live_in_the_link(page, either):
    either(reports.small(), "findings")
    for label, value, ids in [("Signal", "content", ["f3"]), ("Severity", "critical", ["f1"])]:
        page.get_by_label(label).select_option(value)
        expect_listed(page, ids)
        page.reload()
        expect_listed(page, ids)
        expect(page.get_by_label(label)).to_have_value(value)
        page.get_by_role("link", name="Clear filters").click()
        expect(page.get_by_label(label)).to_have_value("")


def test_the_charts_lead_to_what_they_draw(page, either):
    either(reports.small())
    page.locator(".bars a").last.click()
    expect_listed(page, ["f3"])
    page.go_back()
    page.locator(".exposure-map svg a", has_text="carol → bob").dispatch_event("click")
    expect_listed(page, ["f2"])


def test_back_the_breadcrumb_and_paging_keep_filters_and_place(page, either):
    either(reports.large(findings=300, principals=50, causes=2), "findings")
    page.get_by_label("Search").fill("user-1")
    expect(page.locator(".tally")).not_to_contain_text("300 findings")
    page.get_by_role("link", name="Next").click()
    expect(page.locator(".pager")).to_contain_text("26–50")
    expect(page.get_by_role("link", name="Next")).to_be_focused()
    row = page.locator("a.row").nth(20)
    row.scroll_into_view_if_needed()
    top = page.evaluate("scrollY")
    assert top > 0

    for go_back in (page.go_back, page.locator(".breadcrumb a").click):
        row.click()
        expect(page.locator(".breadcrumb")).to_be_in_viewport()
        go_back()
        expect(row).to_be_focused()
        expect(page.locator(".pager")).to_contain_text("26–50")
        expect(page.get_by_label("Search")).to_have_value("user-1")
        assert page.evaluate("scrollY") == top


def test_spaces_that_are_part_of_a_name_are_shown_as_they_are(page, show):
    owners = [PERSIAN, JAPANESE, "ab\u200cc", "bob\u200b\u202e\ud800"]
    show(reports.report(*(reports.finding(f"f{n}", owner) for n, owner in enumerate(owners))))
    labels = page.locator(".exposure-map .owners .identity")
    expect(labels).to_have_count(4)
    assert labels.all_text_contents() == [PERSIAN, JAPANESE, r"ab\u200cc", r"bob\u200b\u202e\ud800"]


def test_long_ids_are_cut_where_they_agree(page, show):
    template = "tenant/acme-holdings-europe/{}/users/{}/profile/default-workspace"
    owners = [template.format(*parts) for parts in [("a", 1041), ("a", 1042), ("b", 1041)]]
    show(reports.report(*(reports.finding(f"f{n}", owner) for n, owner in enumerate(owners))))
    labels = page.locator(".exposure-map .owners .identity")
    expect(labels).to_contain_text(["1041", "1042", "b/users"])
    assert all(len(text) < 24 for text in labels.all_text_contents())
    for width in (1280, 360):
        page.set_viewport_size({"width": width, "height": 700})
        is_whole = "e => e.scrollWidth <= e.clientWidth && e.scrollHeight <= e.clientHeight"
        assert all(label.evaluate(is_whole) for label in labels.all())
    labels.nth(1).click()
    expect(page.locator("h1")).to_have_text(owners[1])


def test_exports_are_the_files_that_the_command_line_writes(page, either):
    report = reports.report(
        *(reports.finding(f"a{n}", "007", name) for n, name in enumerate([JAPANESE, "=1+1"])),
        reports.finding("b", "carol", "dave"),
        suppressed=(
            reports.finding("c", "erin", "007", decision=Decision("fixed", "deployed")),
            reports.finding("d", "007", "frank", decision=Decision("false", "a test account")),
        ),
    )
    [incident] = report.incidents
    for route, write, subject in [
        ("principals/007", write_breach_csv, "007"),
        (f"incidents/{incident.id}", write_notice_csv, incident),
    ]:
        expected = io.StringIO(newline="")
        write(report, subject, expected)
        either(report, route)
        with page.expect_download() as download:
            page.get_by_role("button", name="Export").click()
        saved = Path(download.value.path()).read_bytes()
        assert saved == expected.getvalue().encode()
        # Excel needs the mark to read UTF-8, and turns a bare 007 into 7.
        assert saved.startswith(b"\xef\xbb\xbf")
        cells = {cell for row in csv.reader(io.StringIO(saved.decode())) for cell in row}
        assert {JAPANESE, "erin"} <= cells
        assert cells.isdisjoint({"007", "=1+1", "frank"})
