from types import SimpleNamespace

import pytest
from starlette.applications import Starlette
from starlette.routing import Route

from leakline.config.loading import load_settings
from leakline.report.html import write_html
from leakline.server import investigation
from leakline.server.page import PageData
from tests.report.html.browser import chromium, listening, opened_tab

__all__ = ["chromium"]


@pytest.fixture(scope="module")
def page(chromium):
    """One tab for a module, since opening one costs more than most tests do."""
    with opened_tab(chromium) as tab:
        yield tab


@pytest.fixture
def show(page, tmp_path):
    """Writes a report as a file and opens it at a route."""
    page.set_viewport_size({"width": 1280, "height": 720})
    paths = (tmp_path / f"report-{number}.html" for number in range(100))

    def show(report, route="", /, **settings):
        path = next(paths)
        with path.open("w", encoding="ascii") as out:
            write_html(report, out, load_settings(None, settings))
        page.goto(f"{path.as_uri()}#/{route}")

    return show


@pytest.fixture(scope="module")
def report_server():
    """The page's own routes, over whichever report a test puts in `data`."""
    served = SimpleNamespace(data=None)
    routes = [
        Route("/", investigation.page),
        Route("/api/page/{view}", lambda request: served.data.answer(request)),
    ]
    with listening(Starlette(routes=routes)) as served.url:
        yield served


@pytest.fixture
def serve(page, report_server):
    """Like `show`, but the page asks a server for each view."""
    page.set_viewport_size({"width": 1280, "height": 720})

    def serve(report, route="", /, **settings):
        monitor = SimpleNamespace(report=lambda: report, quarantines=tuple)
        receiver = SimpleNamespace(settings=load_settings(None, settings), last_span_time=0)
        page.goto("about:blank")
        report_server.data = PageData(monitor, receiver)
        page.goto(f"{report_server.url}/#/{route}")

    return serve


@pytest.fixture(params=["show", "serve"])
def either(request):
    """A file filters in JavaScript and a server in Python, so such tests run against both."""
    return request.getfixturevalue(request.param)
