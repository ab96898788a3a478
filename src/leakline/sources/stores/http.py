"""The JSON client that engines and trace backends use to read from a server."""

import base64
import time
import weakref
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from typing import TYPE_CHECKING, Any

from leakline.model.errors import LeaklineError
from leakline.sources.stores.address import printable, scheme

if TYPE_CHECKING:
    import httpx

_ATTEMPTS = 5
_FIRST_PAUSE = 0.25
_BUSY = (429, 503)
_DOWN = (502, 504, *_BUSY)
_REDIRECTS = (301, 302, 307, 308)


class HttpError(LeaklineError):
    """The server answered, but not with what was asked for."""

    def __init__(self, message: str, status: int, reply: bytes = b"") -> None:
        super().__init__(message)
        self.status = status
        self.reply = reply
        """For telling one refusal from another. It may quote a query, so it is never shown."""

    @property
    def is_outage(self) -> bool:
        """Whether the server is busy or down, so that the status is no real answer."""
        return self.status in _DOWN


def is_http(target: str) -> bool:
    return scheme(target) in ("http", "https")


class JsonClient:
    """Calls one server. Errors name the path, never a password, a query or a reply's body.

    It drives httpx's transport directly, because `httpx.Client` logs each URL, and the query of
    a probe is made of a row's rarest words.
    """

    def __init__(
        self,
        url: str,
        timeout: float = 30.0,
        headers: Mapping[str, str] | None = None,
        *,
        credentials: str = "store.api_key",
    ) -> None:
        import httpx

        self.name = printable(url).rstrip("/")
        try:
            base = httpx.URL(url)
            self._headers = httpx.Headers({"accept": "application/json", **(headers or {})})
        except (httpx.InvalidURL, UnicodeError):
            raise LeaklineError(f"{self.name}: the URL or the API key is not valid") from None
        if base.userinfo:
            pair = f"{base.username}:{base.password}".encode()
            self._headers.setdefault("authorization", f"Basic {base64.b64encode(pair).decode()}")
        self._base = base.copy_with(userinfo=b"")
        self._timeout = timeout
        self._credentials = credentials
        # Loading certificates is slow, and a redirect is never followed to another scheme.
        self._transport = httpx.HTTPTransport(verify=base.scheme != "http", proxy=_proxy(base))
        weakref.finalize(self, self._transport.close)

    def get(self, path: str, params: Mapping[str, Any] | None = None) -> Any:
        return self._call("GET", path, params, None)

    def post(self, path: str, body: object, params: Mapping[str, Any] | None = None) -> Any:
        """For the reads that an API takes as a POST, such as a search."""
        return self._call("POST", path, params, body)

    def sniff(self, path: str) -> Any:
        """GET a path that only some servers have. Returns None if this one lacks it.

        An outage or a refusal of the credentials still raises, since the path may exist.
        """
        try:
            return self.get(path)
        except HttpError as error:
            if error.is_outage or error.status in (401, 403):
                raise
            return None

    def send(
        self, method: str, target: str, headers: Mapping[str, str], content: bytes
    ) -> "httpx.Response":
        """The reply, whatever its status. `target` is a path and a query, already escaped."""
        import httpx

        place = f"{self.name}: {method}"
        try:
            url = httpx.URL(f"{self._base.scheme}://{self._base.netloc.decode()}{target}")
        except httpx.InvalidURL:
            raise LeaklineError(f"{place}: the URL is not valid") from None
        sent = self._headers.copy()
        sent.update(httpx.Headers(headers, encoding="utf-8"))
        return self._exchange(method, url, place, headers=sent, content=content or None)

    def _call(self, method: str, path: str, params: Mapping[str, Any] | None, body: object) -> Any:
        url = self._base.copy_with(path=self._base.path.rstrip("/") + path)
        url = url.copy_merge_params(params) if params else url
        place = f"{self.name}: {method} {path}"
        response = self._exchange(method, url, place, headers=self._headers, json=body)
        return _decoded(response, place, self._credentials)

    def _exchange(
        self, method: str, url: "httpx.URL", place: str, **request: Any
    ) -> "httpx.Response":
        """Follows redirects within the server, and waits while it is busy."""
        for attempt in range(1, _ATTEMPTS + 1):
            response = self._send(method, url, place, request)
            if response.status_code in _REDIRECTS:
                url = _redirected(url, response, place)
            elif response.status_code in _BUSY and attempt < _ATTEMPTS:
                pause = _pause(response.headers.get("retry-after", ""), attempt)
                if pause > self._timeout:
                    break
                time.sleep(pause)
            else:
                break
        return response

    def _send(
        self, method: str, url: "httpx.URL", place: str, parts: Mapping[str, Any]
    ) -> "httpx.Response":
        import httpx

        limits = {"timeout": httpx.Timeout(self._timeout).as_dict()}
        request = httpx.Request(method, url, extensions=limits, **parts)
        try:
            response = self._transport.handle_request(request)
            try:
                response.read()
            finally:
                response.close()
        except httpx.TimeoutException:
            raise LeaklineError(f"{place} got no answer in {self._timeout:g} s") from None
        except httpx.ConnectError as error:
            raise LeaklineError(f"{self.name}: cannot connect: {error}") from None
        except httpx.HTTPError as error:  # its text may quote a header
            raise LeaklineError(f"{place} failed ({type(error).__name__})") from None
        return response


def _proxy(url: "httpx.URL") -> str | None:
    from urllib.request import getproxies, proxy_bypass

    if url.host in ("localhost", "127.0.0.1", "::1") or proxy_bypass(url.host):
        return None
    return getproxies().get(url.scheme)


def _redirected(url: "httpx.URL", response: "httpx.Response", place: str) -> "httpx.URL":
    import httpx

    try:
        moved = url.join(response.headers.get("location", ""))
    except httpx.InvalidURL:
        moved = httpx.URL()
    if (moved.scheme, moved.host, moved.port) != (url.scheme, url.host, url.port):
        message = f"{place} redirects to another server; give that address if you trust it"
        raise HttpError(message, response.status_code)
    return moved


def _pause(retry_after: str, attempt: int) -> float:
    """Seconds to wait: what Retry-After asks, as a number or a date, or else a doubling pause."""
    if retry_after.isdecimal():
        return float(retry_after)
    try:
        return max(0.0, parsedate_to_datetime(retry_after).timestamp() - time.time())
    except ValueError:
        return _FIRST_PAUSE * 2.0 ** (attempt - 1)


def _decoded(response: "httpx.Response", place: str, credentials: str) -> Any:
    status = response.status_code
    if not response.is_success:
        hint = f"; check {credentials}" if status in (401, 403) else ""
        raise HttpError(f"{place} was answered with HTTP {status}{hint}", status, response.content)
    try:
        return response.json()
    except (ValueError, RecursionError):
        raise HttpError(f"{place} was not answered with JSON", status) from None
