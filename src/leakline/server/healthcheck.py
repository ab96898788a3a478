"""The container's health check: `python -m leakline.server.healthcheck`.

It reads the same settings as `leakline serve`, so it follows `server.host` and `server.port`.
"""

import sys
from contextlib import closing
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException

from leakline.config.loading import load_settings
from leakline.model.errors import LeaklineError

_LOOPBACK_FOR_ANY = {"0.0.0.0": "127.0.0.1", "::": "::1"}


def problem() -> str | None:
    """Why the server is not healthy, or None if it is."""
    try:
        server = load_settings(None, {}).server
        host = _LOOPBACK_FOR_ANY.get(server.host, server.host)
        with closing(HTTPConnection(host, server.port, timeout=5)) as connection:
            connection.request("GET", "/healthz")
            status = connection.getresponse().status
    except (LeaklineError, OSError, HTTPException) as error:
        return f"unhealthy: {error}"
    return None if status == HTTPStatus.OK else f"unhealthy: /healthz answered {status}"


if __name__ == "__main__":
    sys.exit(problem())
