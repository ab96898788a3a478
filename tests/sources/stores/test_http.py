import logging
import socket

import pytest

from leakline.model.errors import LeaklineError
from leakline.sources.stores import http
from leakline.sources.stores.http import JsonClient
from tests.sources.stores.serving import serving


def scripted(*replies):
    pending = iter(replies)
    return serving(lambda _: next(pending))


@pytest.fixture
def pauses(monkeypatch):
    taken = []
    monkeypatch.setattr(http.time, "sleep", taken.append)
    return taken


def test_the_base_path_and_credentials_are_sent_and_nothing_is_logged(caplog):
    caplog.set_level(logging.DEBUG)
    with serving(lambda asked: (200, [asked.path, asked.headers["authorization"]])) as url:
        client = JsonClient(url.replace("//", "//ann:hunter2@") + "/api/")
        reply = client.get("/search", {"q": "walnuts & figs"})
    assert reply == ["/api/search?q=walnuts+%26+figs", "Basic YW5uOmh1bnRlcjI="]
    assert client.name == f"{url}/api"
    assert "walnuts" not in caplog.text


def test_a_busy_server_is_asked_again_after_the_pause_that_it_wants(pauses):
    past = {"retry-after": "Wed, 21 Oct 2015 07:28:00 GMT"}
    with scripted((429, {}, {"retry-after": "3"}), (503, {}), (429, {}, past), (200, 7)) as url:
        assert JsonClient(url).get("/") == 7
    assert pauses == [3, 0.5, 0]


@pytest.mark.parametrize(("headers", "waits"), [({}, 4), ({"retry-after": "3600"}, 0)])
def test_a_server_that_stays_busy_is_an_error(pauses, headers, waits):
    with serving(lambda _: (429, {}, headers)) as url, pytest.raises(LeaklineError, match="429"):
        JsonClient(url).get("/")
    assert len(pauses) == waits


def test_a_redirect_is_followed_only_on_the_same_server():
    visits = []
    with serving(lambda asked: visits.append(asked) or (200, 0)) as other:
        moves = [(307, {}, {"location": "/new"}), (200, 1), (302, {}, {"location": other})]
        with scripted(*moves) as url:
            assert JsonClient(url).get("/") == 1
            with pytest.raises(LeaklineError, match="another server"):
                JsonClient(url).get("/")
    assert visits == []


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ((500, "walnuts"), "HTTP 500"),
        ((401, "walnuts"), "store.api_key"),
        ((200, b"<p>walnuts"), "not answered with JSON"),
    ],
)
def test_an_error_quotes_neither_the_query_nor_the_reply(reply, cause):
    with scripted(reply) as url, pytest.raises(LeaklineError, match=cause) as raised:
        JsonClient(url).get("/search", {"q": "walnuts"})
    assert "walnuts" not in str(raised.value)


def test_sniffing_tells_a_missing_page_from_a_refusal():
    with scripted((404, {}), (403, {})) as url:
        assert JsonClient(url).sniff("/health") is None
        with pytest.raises(LeaklineError, match="403"):
            JsonClient(url).sniff("/health")


def test_a_server_that_is_down_or_silent():
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        client = JsonClient(f"http://127.0.0.1:{port.getsockname()[1]}", timeout=0.1)
        with pytest.raises(LeaklineError, match="cannot connect"):
            client.get("/")
        port.listen()
        with pytest.raises(LeaklineError, match="no answer in"):
            client.get("/")


def test_a_malformed_url_is_refused():
    with pytest.raises(LeaklineError, match="not valid"):
        JsonClient("http://127.0.0.1:port")
