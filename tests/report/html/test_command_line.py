"""The settings and filters of a command reach the file that it writes."""

import pytest
from playwright.sync_api import expect

from tests.cli.running import leakline
from tests.server.traffic import as_json, leak, trace, trace_id

SETTINGS = """
report.trace_url = "https://jaeger.example.com/trace/{trace_id}"
identity.aliases.alice = ["alice@example.com"]
"""


@pytest.mark.browser
def test_a_filtered_file_knows_aliases_and_links_to_the_backend(page, tmp_path):
    traces, config, file = (tmp_path / name for name in ("t.json", "leakline.toml", "alice.html"))
    traces.write_bytes(as_json(leak(1, "bob", "alice") + trace(2, "carol", runs_as="dave")))
    config.write_text(SETTINGS)
    common = "--state", tmp_path / "state", "--config", config
    leakline("scan", traces, *common)
    leakline("report", "--principal", "alice", "--format", "html", "--output", file, *common)

    page.goto(f"{file.as_uri()}#/findings?principal=alice@example.com")
    expect(page.locator(".callout")).to_contain_text("only what alice lost")
    page.locator("a.row").click()
    link = page.get_by_role("link", name="Open trace").last
    expect(link).to_have_attribute("href", f"https://jaeger.example.com/trace/{trace_id(1)}")
    assert "carol" not in file.read_text()


@pytest.mark.parametrize(
    "template",
    [
        "javascript:alert('{trace_id}')",
        "https://jaeger.example.com/trace/",
        "https://admin:hunter2@jaeger.example.com/trace/{trace_id}",
        "https://{trace_id}/",
    ],
)
def test_a_bad_trace_url_is_refused_without_being_repeated(tmp_path, template):
    (tmp_path / "t.json").write_bytes(as_json(leak(1, "bob", "alice")))
    result = leakline("scan", tmp_path / "t.json", env={"LEAKLINE_REPORT_TRACE_URL": template})
    assert result.exit_code == 2
    assert "report.trace_url must be an http or https address" in result.stderr
    assert "hunter2" not in result.stderr
