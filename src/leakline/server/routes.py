"""Every HTTP route, and the status that each kind of error earns."""

from functools import partial

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from leakline.model.errors import LeaklineError
from leakline.pipeline.monitor import Monitor
from leakline.sensor import wire
from leakline.server import incidents, investigation, metrics, observations, otlp_http, sessions
from leakline.server.access import Access
from leakline.server.gate import Gate
from leakline.server.page import PageData
from leakline.server.receiver import Receiver
from leakline.server.replies import problem
from leakline.storage.errors import NotFoundError, StaleError, StateError


def application(monitor: Monitor, receiver: Receiver, access: Access) -> Starlette:
    table = (
        ("POST", "/v1/traces", partial(otlp_http.export, receiver)),
        ("POST", wire.PATH, partial(observations.receive, receiver)),
        ("POST", "/v1/logs", partial(otlp_http.export, receiver, logs=True)),
        ("GET", "/", investigation.page),
        ("GET", "/api/page/{view}", PageData(monitor, receiver).answer),
        ("GET", "/api/report", partial(investigation.report, monitor)),
        ("POST", "/api/findings/{id}/decision", partial(investigation.decide, monitor)),
        ("POST", "/api/findings/{id}/undo", partial(investigation.undo, monitor)),
        ("GET", "/api/incidents", partial(incidents.listed, monitor)),
        ("GET", "/api/incidents/{id}", partial(incidents.one, monitor)),
        ("GET", "/api/incidents/{id}/notices.csv", partial(incidents.notices, monitor)),
        ("POST", "/api/incidents/{id}/decision", partial(incidents.decide, monitor)),
        ("POST", "/api/incidents/{id}/undo", partial(incidents.undo, monitor)),
        ("POST", "/api/incidents/{id}/release", partial(incidents.release, monitor)),
        ("GET", "/api/quarantine", partial(investigation.quarantines, monitor)),
        ("GET", "/api/quarantine/forensics", partial(investigation.forensics, monitor)),
        ("POST", "/api/quarantine/release", partial(investigation.release, monitor)),
        ("POST", "/api/gaps/{id}/acknowledge", partial(_acknowledge, monitor)),
        ("POST", "/api/session", partial(sessions.sign_in, access)),
        ("DELETE", "/api/session", partial(sessions.sign_out, access)),
        ("GET", "/metrics", partial(metrics.scrape, metrics.registry_of(monitor, receiver))),
        ("GET", "/healthz", _health),
    )
    return Starlette(
        routes=[Route(path, endpoint, methods=[method]) for method, path, endpoint in table],
        middleware=[Middleware(Gate, access, receiver)],
        exception_handlers={HTTPException: _failed, LeaklineError: _failed},
    )


def _acknowledge(monitor: Monitor, request: Request) -> Response:
    monitor.losses.acknowledge(request.path_params["id"])
    return Response(status_code=204)


async def _health(request: Request) -> Response:
    return JSONResponse({"status": "ok"})


async def _failed(request: Request, error: Exception) -> Response:
    match error:
        case HTTPException():
            return problem(request, error.status_code, error.detail, error.headers)
        case NotFoundError():
            return problem(request, 404, str(error))
        case StaleError():
            return problem(request, 409, str(error))
        case StateError():
            return problem(request, 503, str(error), {"Retry-After": "5"})
    return problem(request, 400, str(error))
