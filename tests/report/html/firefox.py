"""Real Firefox for tests, through WebDriver BiDi. Playwright cannot drive Debian's build."""

import itertools
import json
import re
import shutil
import subprocess
from contextlib import contextmanager

import pytest
from websockets.sync.client import connect

from tests.server.serving import eventually

_OFFLINE = {
    "datareporting.policy.dataSubmissionEnabled": False,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "toolkit.telemetry.enabled": False,
}
_ENTER = "\ue007"


class FirefoxTab:
    def __init__(self, socket):
        self._socket, self._ids = socket, itertools.count()
        self.errors = []
        self._call("session.new", capabilities={})
        self._call("session.subscribe", events=["log.entryAdded"])
        self._context = self._call("browsingContext.create", type="tab")["context"]

    def goto(self, url):
        self._call("browsingContext.navigate", context=self._context, url=url, wait="complete")

    def find(self, selector, text=""):
        """The first element that matches and holds `text`, once there is one."""
        expression = (
            f"[...document.querySelectorAll({json.dumps(selector)})]"
            f".find(element => element.textContent.includes({json.dumps(text)}))"
        )
        return eventually(lambda: self._evaluate(expression).get("sharedId"))

    def click(self, selector, text=""):
        origin = {"type": "element", "element": {"sharedId": self.find(selector, text)}}
        steps = [{"type": "pointerMove", "x": 0, "y": 0, "origin": origin}]
        steps += [{"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp")]
        self._perform("pointer", steps)

    def submit(self, text):
        """Types into the field that has the focus, and presses Enter."""
        self.find("input:focus")
        keys = itertools.product(text + _ENTER, ("keyDown", "keyUp"))
        self._perform("key", [{"type": kind, "value": key} for key, kind in keys])

    def _perform(self, device, steps):
        actions = [{"type": device, "id": device, "actions": steps}]
        self._call("input.performActions", context=self._context, actions=actions)

    def _evaluate(self, expression):
        target = {"context": self._context}
        reply = self._call(
            "script.evaluate", expression=expression, target=target, awaitPromise=False
        )
        return reply["result"]

    def _call(self, method, **params):
        id = next(self._ids)
        self._socket.send(json.dumps({"id": id, "method": method, "params": params}))
        while (message := json.loads(self._socket.recv(120))).get("id") != id:
            if message["params"]["level"] == "error":
                self.errors.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]


@contextmanager
def firefox_tab(profile):
    """A tab in a new Firefox that saves downloads in `profile`. It fails if a script throws."""
    executable = shutil.which("firefox-esr") or shutil.which("firefox")
    if executable is None:
        pytest.skip("neither firefox-esr nor firefox is on PATH")
    profile.mkdir()
    settings = _OFFLINE | {
        "browser.download.alwaysOpenPanel": False,  # it would take the next click
        "browser.download.dir": str(profile),
        "browser.download.folderList": 2,
    }
    lines = (f'user_pref("{name}", {json.dumps(value)});' for name, value in settings.items())
    (profile / "user.js").write_text("\n".join(lines))
    log = profile / "output.txt"
    command = [executable, "--headless", "--profile", profile, "--remote-debugging-port", "0"]
    with log.open("w") as out, subprocess.Popen(command, stdout=out, stderr=out) as process:
        try:
            address = eventually(lambda: re.search(r"listening on (ws://\S+)\n", log.read_text()))
            with connect(f"{address[1]}/session", proxy=None, open_timeout=120) as socket:
                tab = FirefoxTab(socket)
                yield tab
                assert tab.errors == []
        finally:
            process.terminate()
