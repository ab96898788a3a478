from pathlib import Path

import pytest

from tests.cli.inputs import MEMORY, request, span, store, traces
from tests.cli.running import leakline, report_of

pytestmark = pytest.mark.usefixtures("scratch")

DRIFT = request(1, "bob", runs_as="alice")
ANSWERED = request(2, "bob", answer=f"I see here: {MEMORY}")


def leaks(*arguments, **options):
    findings = report_of("scan", *arguments, **options)["findings"]
    return [(f["owner"], f["exposed_to"], f["signals"][0]) for f in findings]


def test_the_json_report_has_the_fields_of_the_contract():
    report = report_of("scan", traces(ANSWERED), "--store", store())
    assert (report["schema_version"], report["verdict"], report["notes"]) == (1, "leak", [])
    assert report["coverage"].keys() >= {"spans", "traces", "items", "reads", "principals", "gaps"}
    [finding] = report["findings"]
    assert finding.keys() >= {"id", "signals", "rule_ids", "severity", "confidence", "message"}
    assert (finding["owner"], finding["exposed_to"]) == ("alice", "bob")
    assert (finding["origin"]["source"], finding["origin"]["item_id"]) == ("store.jsonl", "m1")
    assert finding["exposures"][0]["trace_id"] == f"{2:032x}"
    assert finding["evidence"].keys() >= {"sha256", "start", "end", "excerpt"}


def test_standard_input():
    assert leaks("-", input=Path(traces(DRIFT)).read_bytes()) == [("alice", "bob", "drift")]


def test_no_content_leaves_text_alone_and_says_so():
    name = traces(request(1, "alice", typed=MEMORY), ANSWERED)
    assert leaks(name) == [("alice", "bob", "content")]
    result = leakline("scan", name, "--no-content")
    assert result.exit_code == 0
    assert "--no-content" in result.stdout


def test_a_service_principal_may_act_for_a_user():
    assert leaks(traces(DRIFT), "--service-principal", "job", "--service-principal", "bob") == []


def test_a_flag_beats_the_environment_which_beats_the_file():
    ids = {"tenant.id": "acme"}
    name = traces([span(1, 1, {"user.id": "bob", **ids}), span(1, 2, {"user.id": "alice", **ids})])
    Path("leakline.toml").write_text('boundary = "tenant"')
    assert leaks(name) == []
    assert leaks(name, env={"LEAKLINE_BOUNDARY": "user"}) == [("alice", "bob", "drift")]
    assert leaks(name, "--boundary", "tenant", env={"LEAKLINE_BOUNDARY": "user"}) == []


def test_notes_show_on_request():
    typed = span(1, 1, {"session.id": "s1", "input.value": MEMORY})
    answered = span(2, 1, {"session.id": "s2", "input.value": "Hi", "output.value": MEMORY})
    quiet, asked = (leakline("scan", traces([typed, answered]), *f) for f in ([], ["--notes"]))
    assert quiet.exit_code == asked.exit_code == 0
    assert "Not shown: 1 note (--notes)" in quiet.stdout
    assert asked.stdout.startswith("note  ")


def test_nothing_is_kept_without_state():
    leakline("scan", traces(DRIFT))
    assert [path.name for path in Path().iterdir()] == ["traces.jsonl"]
