"""Backend URLs, as in `phoenix+https://HOST/PROJECT`, and the client that calls one."""

import base64
import re
from collections.abc import Mapping
from urllib.parse import unquote

from msgspec import Struct

from leakline.config.settings import BackendSettings
from leakline.model.errors import LeaklineError
from leakline.sources.stores.address import printable
from leakline.sources.stores.http import JsonClient

_URL = re.compile(r"\w+\+(https?://[^/?#]+)(?:(/[^?#]*)?/([^/?#]*))?", re.IGNORECASE)


class Address(Struct, frozen=True):
    name: str
    """The whole URL without credentials."""
    server: str
    """Where the API is: all but the last part of the path. It may hold a password."""
    project: str
    """The last part of the path: a project, experiment, service or table. It may be empty."""

    @classmethod
    def parse(cls, url: str) -> "Address":
        name, parts = printable(url), _URL.fullmatch(url)
        if not parts or "@" in (parts[2] or "") + (parts[3] or ""):
            raise LeaklineError(
                f"{name}: expected {url.partition(':')[0].partition('+')[0]}+https://HOST/PROJECT;"
                " write any '/', '?', '#' or '@' in a name or password as %2F, %3F, %23 or %40"
            )
        return cls(name, parts[1] + (parts[2] or ""), unquote(parts[3] or ""))

    def required(self, what: str) -> str:
        """The URL's last part, which this backend needs. `what` names it in the error."""
        if not self.project:
            raise LeaklineError(
                f"{self.name}: end the URL with /{what.upper()}, the {what} to read"
            )
        return self.project

    def client(
        self, settings: BackendSettings, credentials: str, headers: Mapping[str, str | None] = {}
    ) -> JsonClient:
        """A client for this server. `credentials` names their source, for error messages."""
        if "@" in self.server:  # a password in the URL is meant for it more than a variable is
            headers = {**headers, "authorization": None}
        given = {name.lower(): value for name, value in {**headers, **settings.headers}.items()}
        sent = {name: value.strip() for name, value in given.items() if value}
        return JsonClient(self.server, settings.timeout, sent, credentials=credentials)


def basic(user: str | None, password: str | None) -> str | None:
    pair = f"{user}:{password or ''}".strip().encode(errors="replace")
    return f"Basic {base64.b64encode(pair).decode()}" if user else None


def bearer(token: str | None) -> str | None:
    return f"Bearer {token}" if token else None
