"""The live page in real browsers, against a real server."""

import csv
import signal
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from tests.cli.running import report_of
from tests.report.html.browser import chromium, listening, page
from tests.report.html.firefox import firefox_tab
from tests.server.serving import TOKEN, Server, eventually, judged, webhook
from tests.server.traffic import JSON, SECRET, leak, send, trace

__all__ = ["chromium", "page"]
pytestmark = pytest.mark.browser

USERS = [f"user{number}" for number in range(300)]
CLEAN = trace(1, "alice", owner="alice") + trace(2, "bob", owner="bob")
REASON = "<b>one household</b>"
ACTS = {"X-Leakline": "1"}
COUNT_ACTIONS = """
    window.actions = 0;
    for (const kind of ["pointerdown", "change"]) addEventListener(kind, () => actions++, true);
"""


@pytest.fixture
def server(client):
    """The whole server, but in this process."""
    with listening(client.app) as url:
        yield SimpleNamespace(url=url, client=client)


@pytest.fixture
def serving():
    with Server() as server:
        yield server


@contextmanager
def incident_of_300_users():
    """Each user is served the next one's note. Gives the link in the alert."""
    with webhook() as (url, alerts), Server(server_token=TOKEN, alerts_webhook=url) as server:
        pairs = enumerate(zip(USERS, [*USERS[1:], USERS[0]], strict=True), start=1)
        spans = [span for n, (reader, owner) in pairs for span in trace(n, reader, owner=owner)]
        send(server.client, spans)
        assert len(judged(server.client, len(spans))["findings"]) == len(USERS)
        yield eventually(lambda: alerts)[0]["url"]
        assert server.client.get("/api/report").json()["verdict"] == "clean"
        assert all(each["released"] for each in server.client.get("/api/quarantine").json())


def notified(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return {row["principal"] for row in csv.DictReader(file)}


def deliver(server, spans):
    before = server.client.get("/api/report").json()["coverage"]["spans"]
    send(server.client, spans)
    return judged(server.client, before + len(spans))


def open_incident(page, server):
    [incident] = deliver(server, leak(1, "bob", "alice"))["incidents"]
    page.goto(f"{server.url}/#/incidents/{incident['id']}")
    return incident["id"]


def poll(page):
    """What coming back to the tab does, to spare the wait for the next poll."""
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).last.click()


def submit(page, label, text):
    page.get_by_label(label).fill(text)
    page.keyboard.press("Enter")


def expect_status(page, status):
    expect(page.locator("dialog")).to_be_hidden()
    expect(page.locator(".facts .badge").first).to_have_text(status)


def test_a_300_user_incident_goes_from_its_alert_to_all_clear_in_chromium(page):
    page.add_init_script(COUNT_ACTIONS)
    with incident_of_300_users() as link:
        page.goto(link)
        page.get_by_label("Token").fill(TOKEN)
        press(page, "Sign in")
        expect(page.locator("h1")).to_have_text("search_notes returned other users' data")
        expect(page.locator(".pill")).to_have_text("Leak")

        with page.expect_download() as download:
            press(page, "Export notice list")
        assert notified(download.value.path()) == set(USERS)

        press(page, "Fixed")
        expect(page.get_by_label("Also release 300 sessions")).to_be_checked()
        page.get_by_label("Reason").fill("the filter is back in 2.4.1")
        press(page, "Mark fixed")
        expect(page.locator(".pill")).to_have_text("All clear")
        expect(page.locator("#message")).to_contain_text("Released 300 sessions")
        assert 1 + page.evaluate("actions") < 10  # the first was following the link
        assert SECRET not in page.content()


def test_a_300_user_incident_goes_from_its_alert_to_all_clear_in_firefox(tmp_path):
    profile = tmp_path / "firefox"
    with firefox_tab(profile) as tab, incident_of_300_users() as link:
        tab.goto(link)
        tab.submit(TOKEN)
        tab.click("button", "Export notice list")
        eventually(lambda: [p for p in profile.glob("*.csv") if notified(p) == set(USERS)])
        tab.click("button", "Fixed")
        tab.submit("the filter is back in 2.4.1")
        tab.find(".pill", "All clear")


def test_rulings_have_a_history_and_can_be_undone(page, server):
    open_incident(page, server)
    press(page, "Confirm")
    submit(page, "Reason", "seen in the trace")
    expect_status(page, "confirmed")

    press(page, "Intended")
    expect(page.locator("dialog pre")).to_contain_text('"with alice" = ["alice", "bob"]')
    page.get_by_label("Also release").uncheck()
    submit(page, "Reason", REASON)
    expect_status(page, "intended")
    expect(page.locator(".pill")).to_have_text("No open incident")
    expect(page.locator(".steps pre")).to_contain_text("[identity.groups]")

    press(page, "Undo last ruling")
    press(page, "Undo ruling")
    expect_status(page, "confirmed")
    expect(page.locator(".history li")).to_contain_text(["Undone", REASON, "seen in the trace"])

    page.locator("td a.row").click()
    expect(page.locator("h1")).to_contain_text("bob was served")
    press(page, "False alarm")
    submit(page, "Reason", "a test account")
    expect(page.locator(".history li").first).to_contain_text("a test account")
    expect(page.locator(".pill")).not_to_have_text("Leak")


def test_a_stale_form_is_refused_and_shows_what_changed(page, server):
    incident = open_incident(page, server)
    dialog = page.locator("dialog")
    press(page, "False alarm")
    ruling = {"status": "confirmed", "reason": "a colleague saw it"}
    server.client.post(f"/api/incidents/{incident}/decision", json=ruling, headers=ACTS)
    poll(page)
    expect(page.locator(".history")).to_contain_text("a colleague saw it")
    page.get_by_label("Also release").uncheck()
    submit(page, "Reason", "looks like a test")
    expect(dialog.get_by_role("alert")).to_contain_text("Not saved")
    expect(dialog).to_contain_text("a colleague saw it")
    expect(page.get_by_label("Reason")).to_have_value("looks like a test")
    expect(page.get_by_label("Also release")).not_to_be_checked()
    press(page, "Cancel")
    expect_status(page, "confirmed")

    press(page, "Release 1 session")
    deliver(server, leak(2, "carol", "alice"))
    submit(page, "Reason", "reviewed")
    expect(dialog.locator("h2")).to_have_text("Release 2 sessions")
    assert not any(each["released"] for each in server.client.get("/api/quarantine").json())
    press(page, "Release")
    expect(page.locator("#message")).to_have_text("Released 2 sessions.")


def test_a_fixed_incident_reopens_when_it_recurs(page, server):
    open_incident(page, server)
    press(page, "Fixed")
    submit(page, "Reason", "deployed")
    expect_status(page, "fixed")
    deliver(server, trace(8 * 10**6, "bob", owner="alice"))
    poll(page)
    expect_status(page, "reopened")
    expect(page.locator(".pill")).to_have_text("Leak")


def test_the_quarantine_opens_preserved_spans_and_keeps_each_reason(page, server):
    deliver(server, leak(1, "bob", "alice") + leak(2, "carol", "alice"))
    page.goto(f"{server.url}/#/quarantine")
    page.get_by_label("Search").fill("CAROL")
    expect(page.locator("a.row")).to_have_text(["session-carol"])
    page.locator("a.row").click()
    expect(page.locator(".span-tree .name")).to_have_text(["assistant", "search_notes"])
    expect(page.locator(".span-tree .marked")).to_contain_text("note-alice")
    assert SECRET not in page.content()

    press(page, "Release")
    submit(page, "Reason", REASON)
    expect_status(page, "released")
    expect(page.locator(".history")).to_contain_text(REASON)
    page.goto(f"{server.url}/#/quarantine?list=released&q=household")
    expect(page.locator("tbody tr")).to_contain_text([REASON])


def test_the_verdict_changes_under_a_selection_and_a_clicked_tab(page, server):
    deliver(server, CLEAN)
    page.goto(server.url)
    expect(page.locator(".pill")).to_have_text("Clean")
    expect(page.locator(".verdict")).to_contain_text("Last span")
    page.locator(".caveat").select_text()
    selected = page.evaluate("getSelection().toString()")
    deliver(server, trace(3, "bob", owner="bob"))
    poll(page)
    expect(page.locator(".meter").first).to_contain_text("3 of 3")
    assert page.evaluate("getSelection().toString()") == selected != ""

    deliver(server, trace(4, "bob", owner="alice"))
    expect(page.locator("h1")).to_have_text("Data crossed between principals")
    expect(page).to_have_title("Leak · Data crossed between principals · Leakline")

    page.get_by_role("link", name="Findings 1").click()
    page.get_by_role("link", name="All 1").click()
    expect(page.get_by_role("link", name="All 1")).to_have_attribute("aria-current", "true")
    deliver(server, trace(5, "alice", owner="bob"))
    poll(page)
    expect(page.get_by_role("link", name="Findings 2")).to_be_visible()
    expect(page.get_by_role("link", name="All 2")).to_be_focused()
    expect(page.locator("a.row")).to_have_count(2)


def test_a_hung_server_greys_the_verdict_and_gives_its_age(page, serving):
    def colour():
        return page.locator(".verdict .status").evaluate("e => getComputedStyle(e).color")

    deliver(serving, CLEAN)
    page.clock.install()
    page.goto(serving.url)
    expect(page.locator("#connection")).to_have_text("Live")
    green = colour()

    serving.process.send_signal(signal.SIGSTOP)
    page.clock.run_for(20_000)
    page.clock.fast_forward("05:00")
    expect(page.locator("#staleness")).to_contain_text("What you see is 5 minutes old")
    assert page.title().startswith("Out of date")
    assert colour() == page.locator(".caveat").evaluate("e => getComputedStyle(e).color")

    serving.process.send_signal(signal.SIGCONT)
    expect(page.locator("#staleness")).to_be_hidden()
    assert colour() == green


def test_refusals_show_before_any_trace_and_a_loss_can_be_acknowledged(page):
    with Server(server_token=TOKEN) as server:
        server.client.post("/v1/traces", content=b"{}", headers=JSON | {"Authorization": ""})
        server.client.post("/v1/traces", content=b"{}", headers=JSON)
        page.goto(server.url)
        submit(page, "Token", TOKEN)
        expect(page.locator("main")).to_contain_text(f"{server.url}/v1/traces")
        for words in ("lacked the right token", "no span"):
            expect(page.locator(".gaps")).to_contain_text(words)

        deliver(server, CLEAN)
        assert server.client.post("/v1/traces", content=b"?", headers=JSON).status_code == 400
        poll(page)
        expect(page.locator(".pill")).to_have_text("Unchecked")
        press(page, "Acknowledge")
        page.locator("dialog").get_by_role("button", name="Acknowledge").click()
        expect(page.locator(".pill")).to_have_text("Clean")


def test_a_restart_explains_itself_and_keeps_a_half_typed_reason(page, tmp_path):
    state = tmp_path / "state"
    with Server("--state", state, server_token=TOKEN) as server:
        open_incident(page, server)
        submit(page, "Token", "a guess")
        expect(page.get_by_role("alert")).to_have_text("That is not this server's token.")
        expect(page.locator("main")).not_to_contain_text("restarted")
        submit(page, "Token", TOKEN)
        press(page, "Intended")
        page.get_by_label("Reason").fill(REASON)
        assert page.evaluate("document.cookie") == ""
        server.stop()
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_have_text("The server did not answer.")

    with Server("--state", state, port=server.port, server_token=TOKEN) as server:
        expect(page.locator(".sign-in")).to_contain_text("the server restarted")
        expect(page.locator("body")).not_to_contain_text("alice")
        submit(page, "Token", TOKEN)
        expect(page.get_by_label("Reason")).to_have_value(REASON)
        press(page, "Mark intended")
        expect_status(page, "intended")

        press(page, "Sign out")
        expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
        expect(page.locator("main")).not_to_contain_text("restarted")
        server.stop()

    [suppressed] = report_of("report", "--state", state)["suppressed"]
    assert suppressed["decision"]["reason"] == REASON
