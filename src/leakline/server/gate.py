"""What every HTTP request passes: the checks on its way in, and the headers on its way out."""

import asyncio
import logging
import re

from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from leakline.report.html import content_security_policy, live_page
from leakline.server.access import Access
from leakline.server.failures import explained
from leakline.server.receiver import Receiver
from leakline.server.replies import problem
from leakline.server.sessions import SEND_ONLY, cookie_name

_logger = logging.getLogger("leakline")

_THIS_MACHINE = re.compile(r"(localhost\.?|127(\.\d{1,3}){3}|\[::1\])(:\d+)?", re.IGNORECASE)
_OPEN_PATHS = ("/healthz", "/api/session")
_NO_TOKEN = "this server needs its token"
_SIGNED_OUT = "The server restarted, or your sign-in expired. Sign in again."
_CHALLENGE = {"WWW-Authenticate": "Bearer"}


class Gate:
    """ASGI middleware. It denies by default, so a new route is protected without asking."""

    def __init__(self, app: ASGIApp, access: Access, receiver: Receiver) -> None:
        self._app = app
        self._access = access
        self._receiver = receiver
        self._has_met_grpc = False
        self._headers = {
            "Cache-Control": "no-store",
            "Content-Security-Policy": content_security_policy(),
            "Cross-Origin-Resource-Policy": "same-origin",
            "X-Content-Type-Options": "nosniff",
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(self._headers)
            await send(message)

        request = Request(scope)
        if request.method == "PRI" and not self._has_met_grpc:  # how HTTP/2 opens a connection
            self._has_met_grpc = True
            _logger.warning("gRPC arrived on the HTTP port; use http/protobuf or --grpc-port")
        try:
            denial = self._denial(request)
            if denial and request.method == "POST" and scope["path"].startswith("/v1/"):
                await self._receiver.count_refusal("unauthorized")
            await (denial or self._app)(scope, receive, send_with_headers)
        except ClientDisconnect:
            pass
        except asyncio.CancelledError:  # uvicorn would answer 500, and an exporter drop its spans
            stopping = problem(request, 503, "the server is stopping", {"Retry-After": "5"})
            await stopping(scope, receive, send_with_headers)
        except Exception as error:
            message = f"{explained(error)}; this is a bug in Leakline"
            _logger.error("%s %s: %s", request.method, scope["path"], message)
            await problem(request, 500, message)(scope, receive, send_with_headers)

    def _denial(self, request: Request) -> Response | None:
        path, headers = request.scope["path"], request.headers
        # Any web page can point its own name at 127.0.0.1, and so count as the server's origin.
        # A token defeats that by itself, and lets the server have any name.
        if not self._access.has_token and not _THIS_MACHINE.fullmatch(headers.get("host", "")):
            return problem(request, 403, "without a token, the Host must be localhost or 127.0.0.1")
        if path not in _OPEN_PATHS and not self._is_authorised(request):
            if path == "/":
                return HTMLResponse(live_page(), 401, _CHALLENGE)  # it has no data of its own
            if self._access.may_send(headers.get("authorization", "")):
                return problem(request, 403, SEND_ONLY)
            message = _SIGNED_OUT if cookie_name(request) in request.cookies else _NO_TOKEN
            return problem(request, 401, message, _CHALLENGE)
        # Another site cannot make a browser send this header, nor the content types of OTLP.
        acts = path.startswith("/api/") and request.method not in ("GET", "HEAD")
        if acts and headers.get("x-leakline") != "1":
            return problem(request, 403, "this request needs the header X-Leakline: 1")
        return None

    def _is_authorised(self, request: Request) -> bool:
        sends = request.method == "POST" and request.scope["path"].startswith("/v1/")
        allows = self._access.may_send if sends else self._access.accepts
        if allows(request.headers.get("authorization", "")):
            return True
        return self._access.is_signed_in(request.cookies.get(cookie_name(request), ""))
