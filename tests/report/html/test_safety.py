"""Users' text stays text, and the file talks to nobody."""

import pytest
from playwright.sync_api import expect

from leakline.model.coverage import Coverage, Gap
from leakline.model.findings import Place
from tests.report.html import reports

pytestmark = pytest.mark.browser

AWKWARD = [
    "</script><script>throw 1</script><!--<script>",
    '"><img src=x onerror="throw 1">',
    "__proto__",
    "constructor",
    "=SUM(A1:A9)",
    "javascript:throw 1",
    "a/b?c=d&e#f%20+ $data ${script}",
    "Zoë 東京 🙂",
]


def report_naming(text):
    place = Place(text, trace_id=text, span_id=text, item_id=text, via=(text,))
    finding = reports.finding(
        text, text, cause=text, message=text, exposures=(place,), references={text: (text,)}
    )
    coverage = Coverage(traces=1, judged_traces=1, gaps=(Gap(text, text, text, source=text),))
    return reports.report(
        finding, coverage=coverage, traces={text: (reports.span(text, user=text),)}
    )


@pytest.mark.parametrize("text", [" ".join(AWKWARD), "__proto__", "javascript:throw 1"])
def test_an_id_or_name_stays_text_in_every_view(page, show, text):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    show(report_naming(text))
    for link, shown in [
        (".incidents a.row", "td a.row"),
        ("td a.row", ".marked .name"),
        (".facts a.owner", "h1"),
    ]:
        page.locator(link).click()
        expect(page.locator(shown)).to_contain_text(text)
        assert page.locator("main :is(img, script)").count() == 0
    assert [url.rpartition("/")[2] for url in requests] == ["report-0.html"]


def test_the_browser_refuses_markup_from_a_string(page, show):
    show(reports.small())
    attempt = "() => { try { document.body.innerHTML = '<b>' } catch (e) { return e.message } }"
    assert "TrustedHTML" in page.evaluate(attempt)


def test_a_trace_id_cannot_change_the_address_of_the_backend(page, show):
    template = "https://traces.example.com/t/{trace_id}?span={span_id}"
    show(report_naming("../x?a=b#{span_id}"), "findings", report={"trace_url": template})
    page.locator("a.row").click()
    quoted = "..%2Fx%3Fa%3Db%23%7Bspan_id%7D"
    link = page.locator("section", has_text="Span tree").get_by_role("link", name="Open trace")
    expect(link).to_have_attribute("href", template.format(trace_id=quoted, span_id=quoted))
