"""However large the report, the page holds a bounded number of elements and hides nothing."""

import pytest
from playwright.sync_api import expect

from tests.report.html import reports

pytestmark = pytest.mark.browser

MOST_ELEMENTS = 1500
MOST_BYTES = 30_000


def elements(page):
    return page.locator("*").count()


def walk_through(page, findings):
    owners = page.locator(".exposure-map .owners")
    expect(owners.locator("li").last).to_contain_text("2,993 others")
    counts = owners.locator(".count").all_inner_texts()
    assert sum(int(count.replace(",", "")) for count in counts) == findings
    assert elements(page) < MOST_ELEMENTS

    for link, text in [
        ("Principals", "1–25 of 3,000"),
        (f"Findings {findings:,}", f"1–25 of {findings:,}"),
        ("Incidents 40", "1–25 of 40"),
        ("tool_", f"1–10 of {findings // 40:,}"),
        ("Search and filter", f"1–25 of {findings // 40:,}"),
        ("Next", f"26–50 of {findings // 40:,}"),
    ]:
        page.get_by_role("link", name=link).first.click()
        expect(page.locator(".pager")).to_contain_text(text)
        assert elements(page) < MOST_ELEMENTS

    page.get_by_role("link", name="Clear filters").click()
    expect(page.locator(".pager")).to_contain_text(f"of {findings:,}")
    page.get_by_label("Search").fill(f"f{findings - 1}")
    expect(page.locator("a.row")).to_have_count(1)


def test_a_file_with_thousands_of_findings(page, show):
    show(reports.large(findings=3_000))
    walk_through(page, 3_000)


def test_a_server_sends_a_page_at_a_time_of_a_hundred_thousand_findings(page, serve):
    serve(reports.large(findings=100_000))
    walk_through(page, 100_000)
    sizes = page.evaluate("performance.getEntriesByType('resource').map(e => e.decodedBodySize)")
    assert 0 < max(sizes) < MOST_BYTES


@pytest.mark.parametrize("shape", ["deep", "wide"])
def test_a_huge_trace_opens_on_the_spans_that_matter(page, show, shape):
    names = ["root", *(f"s{n}" for n in range(20_000)), "search"]
    parents = [None, *(names[:-1] if shape == "deep" else ["root"] * (len(names) - 1))]
    finding = reports.drifted("f1", "root", "s9000", hours=range(5_000))
    traces = {"t1": tuple(map(reports.span, names, parents))}
    show(reports.report(finding, traces=traces), "findings/f1")

    expect(page.locator(".marked .name")).to_have_text(["s9000", "search"])
    assert elements(page) < MOST_ELEMENTS
    before = page.locator(".span-tree .name").count()
    page.get_by_role("button", name="folded spans").first.click()
    expect(page.locator(".span-tree .name")).to_have_count(before + 40)
    expect(page.locator(".span-tree li:focus .name")).to_have_text("s0")
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
