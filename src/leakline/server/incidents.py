"""`/api/incidents`: read an incident, rule on it, release its sessions, list whom it affected."""

import io
from asyncio import to_thread

from starlette.requests import Request
from starlette.responses import Response

from leakline.alerts.triage import find_incident
from leakline.pipeline.monitor import Monitor
from leakline.report.breach import write_notice_csv
from leakline.report.json import encoded
from leakline.server.bodies import form
from leakline.server.forms import ReleaseForm, RulingForm, UndoForm
from leakline.server.replies import JSON, versioned


def listed(monitor: Monitor, request: Request) -> Response:
    report = monitor.report()
    return versioned(request, (*report.incidents, *report.closed_incidents))


def one(monitor: Monitor, request: Request) -> Response:
    return versioned(request, find_incident(monitor.report(), request.path_params["id"]))


def notices(monitor: Monitor, request: Request) -> Response:
    report, out = monitor.report(), io.StringIO()
    incident = find_incident(report, request.path_params["id"])
    write_notice_csv(report, incident, out)
    headers = {"Content-Disposition": f'attachment; filename="notices-{incident.id}.csv"'}
    return Response(out.getvalue(), headers=headers, media_type="text/csv")


async def decide(monitor: Monitor, request: Request) -> Response:
    asked, key = await form(request, RulingForm), request.path_params["id"]
    await to_thread(monitor.triage.decide_incident, key, asked.status, asked.reason, asked.revision)
    return Response(status_code=204)


async def undo(monitor: Monitor, request: Request) -> Response:
    asked = await form(request, UndoForm)
    await to_thread(monitor.triage.undo_incident, request.path_params["id"], asked.revision)
    return Response(status_code=204)


async def release(monitor: Monitor, request: Request) -> Response:
    asked, key = await form(request, ReleaseForm), request.path_params["id"]
    outcome = await to_thread(monitor.triage.release_incident, key, asked.reason, asked.revision)
    return Response(encoded(outcome), media_type=JSON)
