"""Signing in and out of the page: `/api/session`."""

from hashlib import sha256

from msgspec import Struct
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from leakline.server.access import SESSION_SECONDS, Access
from leakline.server.bodies import form

SEND_ONLY = "That token may only send spans."


class _Credentials(Struct, forbid_unknown_fields=True):
    token: str


def cookie_name(request: Request) -> str:
    """A browser keeps one set of cookies for all ports of a host, so each server needs a name.

    Both ports count: containers may all listen on one, and a proxy may serve them all on one.
    """
    _, port = request.scope.get("server") or ("", 0)
    server = f"{request.headers.get('host', '')} {port}"
    return f"leakline_session_{sha256(server.encode()).hexdigest()[:8]}"


async def sign_in(access: Access, request: Request) -> Response:
    token = (await form(request, _Credentials)).token
    if access.is_send_token(token):
        raise HTTPException(403, SEND_ONLY)
    session = access.sign_in(token)
    if session is None:
        raise HTTPException(401, "That is not this server's token.", {"WWW-Authenticate": "Bearer"})
    response = Response(status_code=204)
    # Behind a proxy that ends TLS, only the browser knows that it used HTTPS.
    secure = request.headers.get("origin", "").startswith("https:")
    response.set_cookie(
        cookie_name(request),
        session,
        SESSION_SECONDS,
        secure=secure,
        httponly=True,
        samesite="strict",
    )
    return response


async def sign_out(access: Access, request: Request) -> Response:
    access.sign_out(request.cookies.get(cookie_name(request), ""))
    response = Response(status_code=204)
    response.delete_cookie(cookie_name(request), httponly=True, samesite="strict")
    return response
