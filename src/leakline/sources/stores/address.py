"""URLs of stores, which may hold passwords."""

import re
from contextlib import suppress
from urllib.parse import SplitResult, urlsplit

from leakline.model.errors import LeaklineError

CANNOT_CONNECT = "cannot connect; check the URL, and percent-encode its password"
_URL = re.compile(r"([a-z][a-z0-9+.-]*)://(.*)", re.IGNORECASE | re.DOTALL)
_SECRET_PARAMETER = re.compile(r"[?&][\w-]*(password|key|token|secret)=.*", re.I | re.DOTALL)


def scheme(target: str) -> str | None:
    """The scheme of a URL in lower case, without a driver suffix; None for a path."""
    url = _URL.fullmatch(target)
    return url[1].lower().partition("+")[0] if url else None


def printable(target: str) -> str:
    """A URL without its credentials and parameters; a path as it is.

    It cuts at the last "@" and does not parse, because a password with an unescaped "/", "?" or
    "@" makes a parser show part of it as the host.
    """
    url = _URL.fullmatch(target)
    if not url:
        return re.sub(r"(?is)\bpassword\s*=.*", "password=...", target)
    place = _SECRET_PARAMETER.sub("", url[2]).rpartition("@")[2]
    return f"{url[1]}://{re.split('[?#]', place)[0]}"


def server_url(target: str) -> SplitResult:
    """Refuses a URL in which part of an unescaped password would pass for the host."""
    with suppress(ValueError):
        url = urlsplit(target)
        if "@" not in url.path + url.query + url.fragment:
            return url
    raise LeaklineError(f"{printable(target)}: {CANNOT_CONNECT}")
