"""Real Chromium for tests. Import both fixtures, and mark the tests `browser`."""

import shutil
import socket
import threading
from contextlib import contextmanager

import pytest
import uvicorn

_QUIET = (
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
)


# Playwright keeps an event loop running, which would break later tests that start their own.
@pytest.fixture(scope="module")
def chromium():
    executable = shutil.which("chromium") or shutil.which("google-chrome")
    if executable is None:
        pytest.skip("neither chromium nor google-chrome is on PATH")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=60_000)  # only a failing test waits this long

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable, args=_QUIET)
        yield browser
        browser.close()


@pytest.fixture
def page(chromium):
    with opened_tab(chromium) as tab:
        yield tab


@contextmanager
def opened_tab(chromium):
    """A new tab, far from UTC. It fails if a script throws or the page breaks its policy."""
    context = chromium.new_context(timezone_id="Pacific/Auckland")
    context.set_default_timeout(60_000)
    tab = context.new_page()
    problems = []
    tab.on("pageerror", lambda error: problems.append(error.stack))
    tab.on("console", lambda line: "Security Policy" in line.text and problems.append(line.text))
    yield tab
    context.close()
    assert problems == []


@contextmanager
def listening(app):
    """Serves an ASGI application from a thread, which is quicker than a process. Gives its URL."""
    server = uvicorn.Server(uvicorn.Config(app, lifespan="off", ws="none", log_config=None))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()
