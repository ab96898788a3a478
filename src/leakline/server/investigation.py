"""The investigation page and its API. Whatever asks the monitor runs on a worker thread."""

from asyncio import to_thread

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from leakline.pipeline.monitor import Monitor
from leakline.report.html import live_page
from leakline.server.bodies import form
from leakline.server.forms import RulingForm, SessionReleaseForm, UndoForm
from leakline.server.replies import versioned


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
    ruling = await form(request, RulingForm)
    reason = ruling.reason.strip()
    if ruling.status and not reason:
        raise HTTPException(400, "a decision needs a reason")
    key = request.path_params["id"]
    await to_thread(monitor.triage.decide, key, ruling.status, reason, ruling.revision)
    return Response(status_code=204)


async def undo(monitor: Monitor, request: Request) -> Response:
    asked = await form(request, UndoForm)
    await to_thread(monitor.triage.undo, request.path_params["id"], asked.revision)
    return Response(status_code=204)


async def release(monitor: Monitor, request: Request) -> Response:
    asked = await form(request, SessionReleaseForm)
    await to_thread(monitor.triage.release, asked.session_id, asked.reason, asked.revision)
    return Response(status_code=204)
