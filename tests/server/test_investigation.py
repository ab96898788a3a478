"""The API under the page, and the metrics."""

import pytest

from tests.server.serving import judged, metrics
from tests.server.traffic import SECRET, leak, send, trace, trace_id

SESSION = "../a b?c#d/é"


@pytest.fixture
def finding(client):
    client.headers["X-Leakline"] = "1"
    send(client, leak(1, "bob", "alice", runs_as="alice", session=SESSION))
    [finding] = judged(client, 3)["findings"]
    return finding


def decide(client, finding_id, **ruling):
    return client.post(f"/api/findings/{finding_id}/decision", json=ruling)


def test_the_report_is_sent_again_only_when_it_has_changed(client, finding):
    known = {"If-None-Match": client.get("/api/report").headers["ETag"]}
    assert client.get("/api/report", headers=known).status_code == 304
    send(client, trace(2, "carol"))
    judged(client, 5)
    assert client.get("/api/report", headers=known).status_code == 200


def test_a_decision_suppresses_a_finding_until_it_is_undone(client, finding):
    assert decide(client, finding["id"], status="intended", reason=" family ").status_code == 204
    report = client.get("/api/report").json()
    assert (report["verdict"], report["findings"]) == ("clean", [])
    assert report["suppressed"][0]["decision"]["reason"] == "family"
    assert decide(client, finding["id"], status=None).status_code == 204
    [undone] = client.get("/api/report").json()["findings"]
    assert undone | {"history": []} == finding
    assert [change["status"] for change in undone["history"]] == ["intended", None]


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        (b'{"status": "false", "reason": " "}', 400, "needs a reason"),
        (b'{"status": "maybe", "reason": "x"}', 400, "status"),
        (b'{"reason": "x"}', 400, "status"),
        (b'{"status": "false", "reason": "\xff"}', 400, "not JSON"),
        (b"status=false", 400, "not JSON"),
        (b" " * 70_000, 413, "64 KiB"),
    ],
    ids=range(6),
)
def test_a_bad_decision_is_explained_and_changes_nothing(client, finding, body, status, cause):
    response = client.post(f"/api/findings/{finding['id']}/decision", content=body)
    assert response.status_code == status
    assert cause in response.json()["message"]
    assert client.get("/api/report").json()["findings"] == [finding]


def test_what_does_not_exist_is_404_with_a_message(client, finding):
    for response in (
        decide(client, "nothing", status="false", reason="x"),
        client.post("/api/quarantine/release", json={"session_id": "nothing"}),
        client.get("/api/quarantine/forensics", params={"session_id": "nothing"}),
        client.get("/nothing"),
    ):
        assert response.status_code == 404
        assert response.json()["message"]


def test_a_quarantine_is_listed_shown_and_released(client, finding):
    [held] = client.get("/api/quarantine").json()
    assert (held["session"], held["finding_ids"]) == (SESSION, [finding["id"]])
    forensics = client.get("/api/quarantine/forensics", params={"session_id": SESSION}).json()
    assert forensics["items"] == ["note-alice"]
    drifted = {span["name"]: span["drifted"] for span in forensics["traces"][trace_id(1)]}
    assert drifted == {"assistant": False, "search_notes": True}

    client.post("/api/quarantine/release", json={"session_id": SESSION, "reason": "fixed"})
    assert client.get("/api/quarantine").json()[0]["release_reason"] == "fixed"


def test_metrics_count_what_happened(client, finding):
    expected = {
        "spans_accepted_total": 3,
        "backlog": 0,
        "findings_total": 1,
        "open_quarantines": 1,
        "requests_refused_total overloaded": 0,
    }
    assert expected.items() <= metrics(client).items()
    assert "alice" not in client.get("/metrics").text


def test_no_route_repeats_content(client, finding):
    for path in ("/", "/api/report", "/api/quarantine", "/api/quarantine/forensics", "/metrics"):
        response = client.get(path, params={"session_id": SESSION})
        assert response.status_code == 200
        assert SECRET[20:40] not in response.text
