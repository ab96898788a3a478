import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from leakline.pipeline.monitor import Monitor
from tests.storage.world import rules, settings_for


@pytest.fixture
def state(tmp_path):
    return tmp_path / "state"


@pytest.fixture
def wait_days(monkeypatch):
    """Sets the clock forward."""

    def wait(days):
        before = time.time_ns
        monkeypatch.setattr(time, "time_ns", lambda: before() + int(days * 86_400e9))

    return wait


@pytest.fixture
def watch(state):
    """Opens monitors on `state`, and closes them afterwards."""
    monitors = []

    def open_monitor(on_finding=None, *, directory=state, **overrides):
        monitors.append(Monitor(settings_for(directory, **overrides), rules(), on_finding))
        return monitors[-1]

    yield open_monitor
    for monitor in monitors:
        monitor.close()


class Webhook(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Receiver)
        self.url = f"http://127.0.0.1:{self.server_port}/hook/T0KEN"
        self.status = 200
        self.retry_after = None
        self.requests = []
        self.times = []

    @property
    def bodies(self):
        return [json.loads(body) for _, body in self.requests]


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        body, status = self.rfile.read(int(self.headers["content-length"])), self.server.status
        self.server.requests.append((self.headers, body))
        self.server.times.append(time.monotonic())
        self.send_response(status)
        if self.server.retry_after:
            self.send_header("retry-after", self.server.retry_after)
        self.send_header("location", self.server.url)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def webhook():
    with Webhook() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
