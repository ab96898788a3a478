"""What the live page is answered, without a browser."""

import pytest

from tests.server.traffic import leak, send


def view(client, name, **query):
    return client.get(f"/api/page/{name}", params=query)


@pytest.mark.parametrize(
    ("query", "name"),
    [({"size": 10**6}, "size"), ({"page": "next"}, "page"), ({"since": 10**18}, "since")],
)
def test_a_bad_parameter_is_named(client, query, name):
    answer = view(client, "findings", **query)
    assert answer.status_code == 400
    assert name in answer.json()["message"]


def test_an_unknown_view_or_subject_is_no_failure_of_the_server(client):
    assert view(client, "__init__").status_code == 404
    for name in ("incident", "finding", "trace", "principal", "session", "incident_csv"):
        assert view(client, name, id="gone").json() is None


def test_a_repeated_question_sees_new_findings_and_releases(client):
    def counts():
        found = view(client, "findings", list="findings", q="alice").json()["page"]["total"]
        return found, view(client, "sessions", q="alice").json()["lists"]

    send(client, leak(1, "bob", "alice"))
    assert counts() == (1, {"held": 1, "released": 0})
    send(client, leak(2, "carol", "alice"))
    assert counts() == (2, {"held": 2, "released": 0})
    client.post(
        "/api/quarantine/release", json={"session_id": "session-bob"}, headers={"X-Leakline": "1"}
    )
    assert counts() == (2, {"held": 1, "released": 1})
