"""An application's HTTP API as a retrieval path, from a template of the request.

A principal or a query is escaped for the place where it stands, so it can add no parameter, header
or field, and can never change the server.
"""

import json
import os
import re
from collections.abc import Callable
from pathlib import Path
from urllib.parse import quote

from leakline.config.settings import StoreSettings
from leakline.model.errors import LeaklineError
from leakline.sources.files.encoding import wide_encoding
from leakline.sources.files.files import cannot_read
from leakline.sources.stores.address import printable
from leakline.sources.stores.engine import Result, Retrieval
from leakline.sources.stores.generic.templates import filled, placeholders, results_in
from leakline.sources.stores.http import JsonClient

Values = dict[str, str]

_REQUEST_LINE = re.compile(
    r"(?:([A-Z]+)\s+)?(https?://[^/?#\s]+)([^#\s]*)(?:\s+HTTP/[\d.]+)?", re.I
)
_HEADER = re.compile(r"([\w-]+):\s*(.*)", re.ASCII)
_VARIABLE = re.compile(r"\$\{(\w+)\}")
_METHODS = ("GET", "POST", "QUERY")
_FORM = "application/x-www-form-urlencoded"
_COMPUTED_HEADERS = ("content-length", "transfer-encoding")


def url_retrieval(url: str, settings: StoreSettings) -> Retrieval:
    """A GET of a URL with placeholders."""
    return _Request(printable(url), url, settings.timeout).retrieval()


def file_retrieval(path: str, settings: StoreSettings) -> Retrieval:
    """The request in an .http file: a request line, headers, an empty line and a body."""
    try:
        data = Path(path).read_bytes()
        text = data.decode(wide_encoding(data) or "utf-8-sig")
    except OSError as error:
        raise cannot_read(path, error) from None
    except UnicodeDecodeError:
        raise LeaklineError(f"{path}: this is not UTF-8 text; save it as UTF-8") from None
    return _Request(path, re.sub(r"\r\n?", "\n", text), settings.timeout).retrieval()


class _Request:
    def __init__(self, name: str, text: str, timeout: float) -> None:
        self._name = name
        lines = [line.strip() for line in text.split("\n")]
        first = next((at for at, line in enumerate(lines) if line and not _is_comment(line)), 0)
        end = [*lines, ""].index("", first)
        request_line, *headers = [self._expanded(line) for line in lines[first:end]] or [""]

        if not (found := _REQUEST_LINE.fullmatch(request_line)):
            raise self._error("expected a request such as: GET https://host/search?q={query}")
        self._method, origin, self._target = (found[1] or "GET").upper(), found[2], found[3]
        if self._method not in _METHODS:
            raise self._error(f"{self._method} changes things, and a probe only reads")
        self._headers = dict(self._header(line) for line in headers if not _is_comment(line))
        if placeholders(origin + self._headers.get("host", "")):
            raise self._error("the server's name cannot hold {principal} or {query}")
        body = "\n".join(line for line in text.split("\n")[end:] if not line.startswith("###"))
        self._body = self._body_maker(body.strip())
        used = placeholders("\n".join([self._target, *self._headers.values(), body]))
        if missing := {"principal", "query"} - used:
            raise self._error(f"the request has no {{{min(missing)}}}")
        self._server = JsonClient(origin, timeout)

    def retrieval(self) -> Retrieval:
        return Retrieval(name=self._name, search=self._search)

    def _search(self, principal: str, query: str) -> list[Result]:
        values = {"principal": principal, "query": query}
        target = filled(self._target, values, _percent_encoded)
        if {".", ".."} & set(target.partition("?")[0].split("/")):
            raise LeaklineError("an id or a query of dots alone cannot be sent in a URL's path")
        headers = {
            name: filled(value, values, _percent_encoded if name == "cookie" else _header_text)
            for name, value in self._headers.items()
            if name not in _COMPUTED_HEADERS
        }
        response = self._server.send(self._method, target, headers, self._body(values).encode())
        if not response.is_success:
            raise self._error(f"the request was answered with HTTP {response.status_code}")
        return results_in(response.content)

    def _header(self, line: str) -> tuple[str, str]:
        if not (found := _HEADER.fullmatch(line)):
            raise self._error("expected headers as Name: value, and an empty line before the body")
        return found[1].lower(), found[2]

    def _body_maker(self, body: str) -> Callable[[Values], str]:
        if not body:
            return lambda _: ""
        kind = self._headers.setdefault("content-type", "application/json").lower()
        if "json" in kind:
            try:
                parsed = json.loads(body)
            except ValueError as error:
                hint = 'put placeholders inside strings, as in "{query}"'
                raise self._error(f"the body is not JSON ({error}); {hint}") from None
            template = _with_strings(parsed, self._expanded)
            return lambda values: json.dumps(_with_strings(template, lambda s: filled(s, values)))
        if kind.startswith(_FORM):
            form = self._expanded(body.replace("\n", ""), _percent_encoded)
            return lambda values: filled(form, values, _percent_encoded)
        if kind.startswith("text/plain"):
            text = self._expanded(body)
            return lambda values: filled(text, values)
        raise self._error(f"a body can be JSON, {_FORM} or text/plain")

    def _expanded(self, text: str, escape: Callable[[str], str] = str) -> str:
        """Replace each ${VARIABLE} with its value, so that the template need hold no secret."""

        def value(found: re.Match[str]) -> str:
            if found[1] not in os.environ:
                raise self._error(f"the environment variable {found[1]} is not set")
            return escape(os.environ[found[1]])

        return _VARIABLE.sub(value, text)

    def _error(self, cause: str) -> LeaklineError:
        return LeaklineError(f"{self._name}: {cause}")


def _is_comment(line: str) -> bool:
    return line.startswith(("#", "//"))


def _with_strings(value: object, change: Callable[[str], str]) -> object:
    if isinstance(value, dict):
        return {change(key): _with_strings(each, change) for key, each in value.items()}
    if isinstance(value, list):
        return [_with_strings(each, change) for each in value]
    return change(value) if isinstance(value, str) else value


def _percent_encoded(value: str) -> str:
    return quote(value, safe="")


def _header_text(value: str) -> str:
    if not value.isprintable():
        raise LeaklineError("an id or a query with a control character cannot be sent in a header")
    return value
