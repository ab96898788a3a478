"""`Sensor(server=URL)`: sends observations to `leakline serve`, and judges nothing itself."""

import sys
import time
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from threading import RLock

import httpx

from leakline.config.settings import Settings
from leakline.model.coverage import Coverage, Gap
from leakline.model.errors import LeaklineError
from leakline.model.observations import Observation
from leakline.model.report import Report
from leakline.sensor import gaps, wire

MAX_BUFFER_BYTES = 16 << 20
"""What is kept while the server cannot be reached. Anything more is dropped and counted."""
_BATCH_BYTES = 1 << 20
_TIMEOUT = httpx.Timeout(10.0, connect=2.0).as_dict()
_FIRST_RETRY_SECONDS = 0.5
_LONGEST_RETRY_SECONDS = 15.0
_BUSY_ATTEMPTS = 30
"""How often a batch of a store's rows is offered to a busy server."""
_FINAL_STATUSES = frozenset({400, 413})
"""Sending the batch again would not help. The server records the loss itself."""


class _SendError(LeaklineError):
    def __init__(self, cause: str, status: int | None = None) -> None:
        super().__init__(cause)
        self.status = status


def check_url(url: str) -> None:
    """Raises `LeaklineError` without quoting the URL, which may hold a password."""
    try:
        parsed = httpx.URL(url)
    except httpx.InvalidURL:
        parsed = httpx.URL()
    if parsed.scheme not in ("http", "https") or not parsed.host or parsed.userinfo:
        raise LeaklineError("server.url must be an address such as http://leakline:4318")


def load_transport() -> None:
    """httpx imports most of itself for its first transport, which would stall a request."""
    httpx.HTTPTransport(verify=False).close()


class Forwarder:
    """Buffers observations and sends them in order, with retries. Any thread may call it."""

    def __init__(self, settings: Settings, gap_log: gaps.GapLog) -> None:
        server = settings.server
        url = (server.url or "").rstrip("/") + wire.PATH
        self._url = httpx.URL(url, params={"boundary": settings.boundary})
        self._headers = {"Content-Type": wire.MEDIA_TYPE}
        if token := server.send_token or server.token:
            self._headers["Authorization"] = f"Bearer {token}"
        self._gap_log = gap_log
        self._transport: httpx.HTTPTransport | None = None
        self._lock = RLock()
        self._batches = deque[bytes]()
        self._buffered_bytes = 0
        self._losses = gaps.GapTotals()
        self._failure: str | None = None
        self._retry_at = self._retry_seconds = 0.0

    def submit(self, observations: Iterable[Observation]) -> None:
        for batch in self._batched(observations):
            with self._lock:
                if self._buffered_bytes and self._buffered_bytes + len(batch) > MAX_BUFFER_BYTES:
                    self._gap_log.add(gaps.not_forwarded(batch.count(b"\n")))
                else:
                    self._batches.append(batch)
                    self._buffered_bytes += len(batch)
                self.step()

    def submit_store(self, observations: Iterable[Observation]) -> None:
        """Rows bypass the buffer, which a large store would fill. On a failure it is read again."""
        for batch in self._batched(observations):
            for attempts_left in reversed(range(_BUSY_ATTEMPTS)):
                try:
                    self._send(batch)
                    break
                except _SendError as error:
                    if error.status != httpx.codes.TOO_MANY_REQUESTS or not attempts_left:
                        raise LeaklineError(f"its rows could not be forwarded: {error}") from None
                    time.sleep(1)

    def record_losses(self, losses: Iterable[Gap]) -> None:
        """They wait outside the buffer, since a full buffer is the commonest loss."""
        self._losses.add(losses)

    def step(self) -> None:
        if time.monotonic() >= self._retry_at:
            self._send_waiting()

    def report(self) -> Report:
        self._send_waiting()
        found = [gaps.FORWARDED]
        if self._failure:
            found.append(gaps.server_unreachable(self._failure))
        return Report(verdict="unchecked", coverage=Coverage(gaps=(*found,)))

    def close(self) -> None:
        if waiting := sum(batch.count(b"\n") for batch in self._batches):
            gaps.log(gaps.not_forwarded(waiting))
        if self._transport:
            self._transport.close()

    def _batched(self, observations: Iterable[Observation]) -> Iterator[bytes]:
        batch = bytearray()
        for observation in observations:
            try:
                batch += wire.encode(observation)
            except Exception as error:
                self._gap_log.add(gaps.failed(error))
            if len(batch) >= _BATCH_BYTES:
                yield bytes(batch)
                batch.clear()
        if batch:
            yield bytes(batch)

    def _send_waiting(self) -> None:
        with self._lock:
            losses = self._losses.take()
            try:
                if losses:  # first, so that the server is never clean on a part of the traffic
                    self._send_unless_final(b"".join(map(wire.encode, losses)))
                    losses = ()
                while self._batches:
                    self._send_unless_final(self._merged_head())
                    self._buffered_bytes -= len(self._batches.popleft())
            except _SendError as error:
                self._losses.add(losses)
                self._back_off(str(error))
            else:
                self._failure, self._retry_at, self._retry_seconds = None, 0.0, 0.0

    def _merged_head(self) -> bytes:
        """An outage leaves many small batches, which go in fewer requests."""
        parts = [self._batches.popleft()]
        size = len(parts[0])
        while self._batches and (size := size + len(self._batches[0])) <= _BATCH_BYTES:
            parts.append(self._batches.popleft())
        self._batches.appendleft(b"".join(parts))
        return self._batches[0]

    def _back_off(self, failure: str) -> None:
        if failure != self._failure:
            gaps.log(gaps.server_unreachable(failure))
        doubled = max(_FIRST_RETRY_SECONDS, 2 * self._retry_seconds)
        self._failure, self._retry_seconds = failure, min(doubled, _LONGEST_RETRY_SECONDS)
        self._retry_at = time.monotonic() + self._retry_seconds

    def _send_unless_final(self, batch: bytes) -> None:
        try:
            self._send(batch)
        except _SendError as error:
            if error.status not in _FINAL_STATUSES:
                raise
            self._gap_log.add(gaps.refused(str(error), batch.count(b"\n")), lost=False)

    def _send(self, batch: bytes) -> None:
        """Uses the bare transport: a client would log each request, and follow proxy settings."""
        request = httpx.Request(
            "POST",
            self._url,
            headers=self._headers,
            content=batch,
            extensions={"timeout": _TIMEOUT},
        )
        try:
            if self._transport is None:  # loading certificates is slow, and plain HTTP needs none
                self._transport = httpx.HTTPTransport(verify=self._url.scheme == "https")
            with _untraced():
                response = self._transport.handle_request(request)
                response.read()
        except (httpx.HTTPError, OSError) as error:
            raise _SendError(type(error).__name__) from None
        if (status := response.status_code) != httpx.codes.OK:
            raise _SendError(f"it answered {status}{_HINTS.get(status, '')}", status)


_HINTS = {
    401: ", so check server.token",
    404: ", so check server.url and the server's release",
    409: ", since it keeps another boundary",
}


def _untraced() -> AbstractContextManager[object]:
    """Keeps the host's instrumentation of httpx from making a span for each request."""
    utils = sys.modules.get("opentelemetry.instrumentation.utils")
    return getattr(utils, "suppress_instrumentation", nullcontext)()
