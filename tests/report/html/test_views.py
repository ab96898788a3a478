"""The views of the self-contained file, used as a person would."""

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect

from leakline.model.findings import Evidence, Location, Place
from tests.report.html import reports

pytestmark = pytest.mark.browser


def routes(report):
    lists = ["", "incidents", "findings", "principals"]
    return [*lists, f"incidents/{report.incidents[0].id}", "findings/f1", "principals/bob"]


def listed(page):
    return page.locator("td a.row")


def test_overview_leads_to_an_incident_a_finding_a_principal_and_back(page, either):
    either(reports.small())
    expect(page.locator(".verdict")).to_contain_text(
        "3 open incidents, first seen 2 Mar 2026 09:14"
    )
    expect(page.locator(".figures dd")).to_have_text(["3", "5", "3", "2", "95.8%"])
    expect(page.locator(".gaps")).to_contain_text("18 traces carry no user id")
    expect(page.locator(".gaps")).to_contain_text("set user.id on the root span")

    expect(page.locator(".incidents .badge")).to_have_text(
        ["quiet", "open", "still going on", "open", "quiet", "open"]
    )
    page.get_by_role("link", name="search_memory ran under another user's identity").click()
    expect(listed(page)).to_have_count(1)
    expect(page.locator(".advice")).to_contain_text("check the filter that search_memory")
    page.get_by_role("link", name="bob was served alice's memory").click()
    assert page.url.endswith("#/findings/f1")
    expect(page.locator(".path b")).to_have_text(["Written for", "Served to"])
    expect(page.locator(".excerpt")).to_have_text("Is allergic to w…")
    expect(page.locator(".advice")).to_contain_text("check the filter")

    page.locator(".facts").get_by_role("link", name="bob").click()
    lost, shown = (page.locator("section", has_text=t) for t in ("went to whom", "were shown"))
    expect(lost.locator("td .identity")).to_have_text(["carol"])
    expect(shown.locator("td .identity")).to_have_text(["alice", "carol"])
    expect(page.locator(".facts time")).to_have_text(["2 Mar 2026 09:14:00", "4 Mar 2026 11:14:00"])

    page.go_back()
    expect(page).to_have_title("Leak · bob was served alice's memory · Leakline")


def test_the_evidence_shows_both_sides_and_what_was_ruled_out(page, show):
    evidence = Evidence(
        "ab" * 32,
        120,
        139,
        "Has t••• 2 d•••••••",
        kind="segment",
        surfaced=Location("prompt", "llm.input_messages.0", "ab" * 32, 120, 139),
        origin=Location("row", "", "cd" * 32, 0, 19),
        ruled_out=("bob never typed it", "the prompt does not repeat it for everyone"),
        candidates=("alice", "carol"),
    )
    show(reports.report(reports.finding("f1", None, evidence=evidence)), "findings/f1")
    card = page.locator("section", has=page.get_by_role("heading", name="Evidence"))
    expect(card).to_contain_text("A whole line or value")
    expect(card.locator(".side.owner")).to_contain_text("A row in the storeCharacters0–19")
    expect(card.locator(".side.reader")).to_contain_text("llm.input_messages.0Characters120–139")
    expect(card.locator(".reasons li")).to_have_text(list(evidence.ruled_out))
    expect(card.locator(".identity")).to_have_text(["alice", "carol"])


def test_notes_and_suppressed_findings_show_on_request(page, show):
    show(reports.small(), "findings")
    expect(listed(page)).to_have_count(3)
    page.get_by_role("link", name="Notes").click()
    expect(listed(page)).to_have_text(["two sessions share a text"])
    page.get_by_role("link", name="Closed").click()
    page.get_by_role("link", name="alice was served carol's memory").click()
    expect(page.locator("blockquote")).to_have_text("one family")


def test_the_tree_nests_spans_and_marks_the_first_drift(page, show):
    show(reports.small(), "findings/f1")
    rows = page.locator(".span-tree li")
    expect(rows.locator(".name")).to_have_text(["supervisor", "researcher", "search", "writer"])
    expect(rows.locator(".user")).to_have_text(["bob", "alice", "alice", "bob"])
    expect(rows.filter(has_text="first drift").locator(".name")).to_have_text("researcher")
    expect(rows.filter(has_text="exposure").locator(".name")).to_have_text("search")
    colours = rows.locator(".user").evaluate_all("all => all.map(e => getComputedStyle(e).color)")
    assert colours[0] == colours[3] != colours[1] == colours[2]


def test_a_second_session_of_one_user_has_a_colour_of_its_own(page, show):
    spans = (reports.span("root"), replace(reports.span("search", "root"), session="another"))
    show(reports.report(reports.finding("f1"), traces={"t1": spans}), "findings/f1")
    labels = page.locator(".span-tree .identity")
    expect(labels).to_have_text(["bob", "s-bob", "bob", "another"])
    colours = labels.evaluate_all("all => all.map(e => getComputedStyle(e).color)")
    assert colours[0] == colours[1] == colours[2] != colours[3]


def test_a_finding_with_nothing_optional_shows_in_every_view(page, show):
    bare = {"origin": None, "path": (), "evidence": None, "first_seen": None, "last_seen": None}
    report = reports.report(
        reports.finding("f1", None, "bob", cause="", advice="", exposures=(), **bare),
        reports.finding("f2", "bob", None, exposures=(Place("reads.jsonl"),), **bare),
    )
    for route in routes(report):
        show(report, route)
        expect(page.locator("h1")).to_be_visible()
        assert not {"NaN", "null", "undefined", "1970"} & {*page.inner_text("main").split()}


@pytest.mark.parametrize(
    ("route", "text"),
    [
        ("findings/gone%E0", "No such finding"),
        ("principals/nobody", "No finding names this principal"),
        ("incidents/gone", "No such incident"),
        ("elsewhere", "No such page"),
        ("findings?list=__proto__&page=-3&since=soon", "3 findings"),
    ],
)
def test_a_stale_or_damaged_link_is_explained(page, either, route, text):
    either(reports.small(), route)
    expect(page.locator("main")).to_contain_text(text)


def test_the_keyboard_alone_reaches_a_finding(page, show):
    show(reports.small())
    expect(page.locator("h1")).to_be_visible()
    for key in ("Tab", "Tab", "Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("h1")).to_have_text("Findings")
    page.keyboard.press("/")
    page.keyboard.type("carol")
    expect(page.get_by_label("Search")).to_have_value("carol")
    expect(listed(page)).to_have_count(2)
    for key in ("Shift+Tab", "j", "j", "k", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("h1")).to_have_text("bob was served carol's memory")


def test_nothing_overflows_a_narrow_window(page, show):
    page.set_viewport_size({"width": 360, "height": 700})
    long = "x" * 300
    traces = {"t1": (reports.span("search", user=long, name=long),)}
    report = reports.report(reports.finding("f1", long, cause=long), traces=traces)
    for route in routes(report):
        show(report, route)
        expect(page.locator("h1")).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") == 360, route


def test_a_narrow_tree_spells_out_sessions_that_share_a_prefix(page, show):
    page.set_viewport_size({"width": 360, "height": 700})
    spans = (
        reports.span("root", user="customer-17"),
        reports.span("search", "root", "customer-18"),
    )
    show(reports.report(reports.finding("f1"), traces={"t1": spans}), "findings/f1")
    sessions = page.locator(".span-tree .session")
    expect(sessions).to_have_text(["s-customer-17", "s-customer-18"])
    whole = "e => e.scrollWidth <= e.clientWidth && e.scrollHeight <= e.clientHeight"
    assert all(session.evaluate(whole) for session in sessions.all())


def test_the_theme_follows_the_system_until_one_is_chosen(page, show):
    def background():
        return page.evaluate("getComputedStyle(document.body).backgroundColor")

    show(reports.small())
    light = background()
    page.emulate_media(color_scheme="dark")
    assert background() != light
    page.get_by_role("button", name="light and dark").click()
    page.reload()
    assert background() == light
