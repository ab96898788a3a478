"""What a real server does not do on request, from a stand-in."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

import leakline
from leakline.config.settings import StoreSettings
from leakline.model.errors import LeaklineError
from leakline.sources.stores.registry import open_retrieval

KEY = "correct-horse"
AGENTS = [{"id": f"agent-{user}", "tags": [f"user:{user}"]} for user in ("alice", "bob")]


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.headers = self.headers
        if self.path == "/v1/health/":
            reply = 200, {"version": "0.16.8", "status": "ok"}
        elif self.headers["Authorization"] != f"Bearer {KEY}":
            reply = 401, {"detail": "Unauthorized"}
        elif self.path.startswith("/v1/agents/?"):
            reply = 200, [] if "after=" in self.path else AGENTS
        else:
            reply = self.server.answer(self.path)
        if reply:
            self.send_response(reply[0])
            self.send_header("Retry-After", "0")
            self.end_headers()
            self.wfile.write(json.dumps(reply[1]).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def connect(server, **settings):
    return open_retrieval(f"{server.url}/v1/", StoreSettings(api_key=KEY, **settings))


def test_a_busy_server_is_asked_again(server):
    replies = iter([(429, {}), (200, [{"id": "passage-1", "text": "Likes trains"}])])
    server.answer = lambda _: next(replies, (200, []))
    assert [result.item_id for result in connect(server).listing("alice")] == ["passage-1"]


def test_a_silent_server_times_out(server):
    released = threading.Event()
    server.answer = lambda _: released.wait() and None
    with pytest.raises(LeaklineError, match=r"got no answer in 0\.5 s"):
        connect(server, timeout=0.5).listing("alice")
    released.set()


@pytest.mark.parametrize("page", [[{"id": "passage-1"}], {"detail": "?"}, None])
def test_a_page_that_leads_nowhere_is_an_error(server, page):
    server.answer = lambda _: (200, page)
    with pytest.raises(LeaklineError, match="did not give the next page"):
        connect(server).listing("alice")


def test_a_user_without_a_visible_agent_is_not_an_empty_result(server):
    with pytest.raises(LeaklineError, match="no agent that this caller can see"):
        connect(server).search("carol", "trains")


def test_a_client_lends_its_key_actor_and_project(server):
    from letta_client import Letta

    from leakline.sources.stores.letta import ENGINE

    server.answer = lambda _: (200, [])
    options = {"api_key": KEY, "project": "shop", "default_headers": {"user_id": "user-1"}}
    ENGINE.retrieval(Letta(base_url=server.url, **options), StoreSettings()).listing("alice")
    assert (server.headers["user_id"], server.headers["X-Project"]) == ("user-1", "shop")


def test_a_refused_key_leaves_the_store_unchecked_and_is_not_shown(server, tmp_path):
    rows = [{"id": user, "content": f"{user} text", "user_id": user} for user in ("alice", "bob")]
    (tmp_path / "rows.json").write_text(json.dumps(rows))
    wrong = {"store.api_key": "stale-secret"}
    report = leakline.audit(tmp_path / "rows.json", probe=server.url, **wrong)
    assert report.verdict == "unchecked"
    assert "HTTP 401; check store.api_key" in report.coverage.gaps[0].message
    assert "stale-secret" not in str(report)
