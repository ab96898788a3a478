"""The investigation page and its API. Whatever asks the monitor runs on a worker thread."""

from asyncio import to_thread

from msgspec import Struct
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from leakline.model.findings import Status
from leakline.pipeline.monitor import Monitor
from leakline.report.html import live_page
from leakline.server.bodies import form
from leakline.server.replies import versioned


class _Ruling(Struct, forbid_unknown_fields=True):
    status: Status | None
    """None undoes the ruling."""
    reason: str = ""


class _Release(Struct, forbid_unknown_fields=True):
    session_id: str
    reason: str = ""


def page(request: Request) -> Response:
    return HTMLResponse(live_page())


def report(monitor: Monitor, request: Request) -> Response:
    return versioned(request, monitor.report())


def quarantines(monitor: Monitor, request: Request) -> Response:
    return versioned(request, monitor.quarantines())


def forensics(monitor: Monitor, request: Request) -> Response:
    # Not a part of the path, since a session id may be any text, such as "..".
    session = request.query_params.get("session_id")
    if not session:
        raise HTTPException(400, "name the quarantine with ?session_id=")
    return versioned(request, monitor.quarantine(session))


async def decide(monitor: Monitor, request: Request) -> Response:
    ruling = await form(request, _Ruling)
    reason = ruling.reason.strip()
    if ruling.status and not reason:
        raise HTTPException(400, "a decision needs a reason")
    await to_thread(monitor.decide, request.path_params["id"], ruling.status, reason)
    return Response(status_code=204)


async def release(monitor: Monitor, request: Request) -> Response:
    asked = await form(request, _Release)
    await to_thread(monitor.release, asked.session_id, asked.reason)
    return Response(status_code=204)
