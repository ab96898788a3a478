"""The Host check, the token, sessions, and requests from other sites."""

import pytest

from leakline.model.errors import LeaklineError
from leakline.report.html import live_page
from leakline.server import access
from tests.server.serving import BEARER, TOKEN
from tests.server.traffic import SECRET, send, trace

ACTION = {"X-Leakline": "1"}


@pytest.fixture
def locked(connect):
    return connect(server={"token": TOKEN})


def routes(client):
    return [
        (method, route.path.replace("{id}", "f1"))
        for route in client.app.routes
        for method in route.methods
    ]


def sign_in(client, token=TOKEN, **headers):
    return client.post("/api/session", json={"token": token}, headers=ACTION | headers)


@pytest.mark.parametrize("host", ["localhost", "LOCALHOST:4318", "127.0.0.1:80", "[::1]:4318"])
def test_this_machine_may_go_by_its_usual_names(client, host):
    assert client.get("/api/report", headers={"Host": host}).status_code == 200


@pytest.mark.parametrize(
    "host", ["example.test", "localhost.example.test", "127.0.0.1.example.test:4318", ""]
)
def test_without_a_token_any_other_host_is_refused_on_every_route(client, host):
    for method, path in routes(client):
        assert client.request(method, path, headers=ACTION | {"Host": host}).status_code == 403


def test_with_a_token_the_server_may_have_any_name(locked):
    assert locked.get("/api/report", headers=BEARER | {"Host": "example.test"}).status_code == 200


@pytest.mark.parametrize("given", ["", "Bearer", f"Bearer {TOKEN}x", TOKEN, f"Basic {TOKEN}"])
def test_only_the_health_check_and_signing_in_need_no_token(locked, given):
    headers = ACTION | {"Authorization": given, "Cookie": "leakline_session=guess"}
    let_in = {
        path
        for method, path in [*routes(locked), ("GET", "/unknown"), ("GET", "/healthz/")]
        if locked.request(method, path, headers=headers).status_code != 401
    }
    assert let_in == {"/healthz", "/api/session"}
    assert locked.get("/healthz").json() == {"status": "ok"}


def test_a_stranger_gets_the_page_without_data_and_stores_nothing(locked):
    assert send(locked, trace(1, "bob", owner="alice")).status_code == 401
    assert locked.get("/api/report", headers=BEARER).json()["coverage"]["spans"] == 0
    page = locked.get("/")
    assert (page.status_code, page.text) == (401, live_page())
    assert "frame-ancestors 'none'" in page.headers["Content-Security-Policy"]


def test_a_session_lasts_from_signing_in_to_signing_out(locked):
    assert sign_in(locked, "wrong").status_code == 401
    cookie = sign_in(locked).headers["Set-Cookie"]
    assert {"HttpOnly", "SameSite=strict"} <= set(cookie.split("; "))
    assert TOKEN not in cookie
    assert locked.get("/api/report").status_code == 200

    locked.delete("/api/session", headers=ACTION)
    assert not locked.cookies
    copied = {"Cookie": cookie.partition(";")[0]}
    assert locked.get("/api/report", headers=copied).status_code == 401


def test_a_session_expires(locked, monkeypatch):
    monkeypatch.setattr(access, "SESSION_SECONDS", -1)
    assert sign_in(locked).cookies
    assert locked.get("/api/report").status_code == 401


def test_a_forgotten_session_is_told_why(locked, connect):
    cookie = {"Cookie": sign_in(locked).headers["Set-Cookie"].partition(";")[0]}
    restarted = connect(server={"token": TOKEN})
    assert "restarted" in restarted.get("/api/report", headers=cookie).json()["message"]
    assert "restarted" not in restarted.get("/api/report").json()["message"]


def test_two_servers_on_one_host_keep_their_own_cookies(locked, connect):
    other = connect(server={"token": TOKEN})
    other.base_url = "http://localhost:4319"
    sign_in(locked)
    other.cookies = locked.cookies  # a browser does not tell ports apart
    sign_in(other)
    locked.cookies = other.cookies
    assert locked.get("/api/report").status_code == other.get("/api/report").status_code == 200


def test_a_send_token_sends_and_does_nothing_else(connect):
    secret = "a-token-that-only-sends"
    client = connect(server={"token": TOKEN, "send_token": secret})
    client.headers["Authorization"] = f"Bearer {secret}"
    assert send(client, trace(1, "bob")).status_code == 200
    let_in = {
        path
        for method, path in routes(client)
        if client.request(method, path, headers=ACTION).status_code not in (401, 403)
    }
    assert {path for path in let_in if not path.startswith("/v1/")} == {"/healthz", "/api/session"}
    assert sign_in(client, secret).status_code == 403


@pytest.mark.parametrize("token", [None, TOKEN])
def test_a_send_token_that_would_guard_nothing_is_refused(connect, token):
    with pytest.raises(LeaklineError, match="needs a different token"):
        connect(server={"send_token": TOKEN} | ({"token": token} if token else {}))


def test_the_cookie_of_a_page_behind_tls_is_secure(locked):
    assert "Secure" not in sign_in(locked).headers["Set-Cookie"]
    assert "Secure" in sign_in(locked, Origin="https://example.test").headers["Set-Cookie"]


def test_another_site_can_change_nothing(client):
    origin = {"Origin": "https://example.test"}
    actions = [(m, p) for m, p in routes(client) if m not in ("GET", "HEAD") and "/api/" in p]
    assert len(actions) >= 9
    for method, path in actions:
        assert client.request(method, path, headers=origin, json={}).status_code == 403
        preflight = client.options(path, headers=origin | {"Access-Control-Request-Method": method})
        assert "Access-Control-Allow-Origin" not in preflight.headers


def test_a_bug_is_named_without_its_text(client, monkeypatch, caplog):
    def broken():
        raise KeyError(SECRET)

    monkeypatch.setattr(client.monitor, "report", broken)
    response = client.get("/api/report")
    assert response.status_code == 500
    for said in (response.json()["message"], caplog.text):
        assert "KeyError" in said
        assert SECRET not in said
