"""The routes under /api/incidents."""

import pytest

from tests.server.serving import judged
from tests.server.traffic import leak, send

ACTION = {"X-Leakline": "1"}


@pytest.fixture
def incident(client):
    send(client, [span for n in range(3) for span in leak(n + 1, f"00{n}", "李")])
    [found] = judged(client, 9)["incidents"]
    return found


def act(client, incident, action, **body):
    body = {"revision": incident["revision"]} | body
    return client.post(f"/api/incidents/{incident['id']}/{action}", json=body, headers=ACTION)


def test_one_revision_takes_an_incident_to_all_clear(client, incident):
    assert act(client, incident, "decision", status="fixed").status_code == 204
    assert act(client, incident, "release", reason="deployed").json() == {"released": 3, "held": 0}

    assert client.get("/api/report").json()["verdict"] == "clean"
    assert [each["status"] for each in client.get("/api/incidents").json()] == ["fixed"]
    notices = client.get(f"/api/incidents/{incident['id']}/notices.csv").content.decode("utf-8-sig")
    assert [line.split(",")[0] for line in notices.splitlines()[1:3]] == ['"李"', '"=""000"""']


def test_a_stale_form_is_a_conflict_and_a_fresh_one_can_undo(client, incident):
    act(client, incident, "decision", status="confirmed")
    assert act(client, incident, "decision", status="false", reason="no").status_code == 409
    fresh = client.get(f"/api/incidents/{incident['id']}").json()
    assert act(client, fresh, "undo").status_code == 204
    assert client.get("/api/incidents").json()[0]["status"] == "open"


@pytest.mark.parametrize("body", [{"status": "reopened"}, {"status": "false"}, {}])
def test_a_bad_ruling_is_refused(client, incident, body):
    assert act(client, incident, "decision", **body).status_code == 400


def test_an_unknown_incident_is_not_found(client):
    assert client.get("/api/incidents/nope").status_code == 404
