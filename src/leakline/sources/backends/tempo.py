"""Grafana Tempo: a search for the ids of traces, then each trace by its id."""

import json
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any
from urllib.parse import quote

from leakline.config.settings import BackendSettings
from leakline.model.coverage import Gap
from leakline.model.time import SECOND
from leakline.sources.backends.address import Address
from leakline.sources.backends.backend import Item, Window, capped, failed
from leakline.sources.backends.paging import in_slices
from leakline.sources.stores.http import HttpError

LIMIT = 500
_WIDEST = 24 * 3600 * SECOND
"""Well under the week that one search may span by default."""
_REQUESTS_AT_ONCE = 4


class Tempo:
    needs_since = True

    def __init__(self, address: Address, settings: BackendSettings) -> None:
        self.name = address.name
        headers = {name.lower(): value for name, value in settings.headers.items()}
        self.account = headers.get("x-scope-orgid", "")
        service = json.dumps(address.project, ensure_ascii=False)
        self._traceql = f"{{ resource.service.name = {service} }}" if address.project else "{}"
        self._client = address.client(settings, "backend.headers, or the password in the URL")

    def read(self, window: Window) -> Iterator[Item]:
        search = partial(self._search, set())
        return in_slices(self.name, window, search, limit=LIMIT, narrowest=SECOND, widest=_WIDEST)

    def _search(self, fetched: set[str], window: Window) -> tuple[int, Iterator[Item]]:
        period = {"start": window.since // SECOND, "end": -(-window.until // SECOND)}
        reply = self._client.get("/api/search", period | {"q": self._traceql, "limit": LIMIT})
        ids = [hit["traceID"] for hit in reply.get("traces") or ()]
        jobs = reply.get("metrics") or {}
        unfinished = int(jobs.get("completedJobs", 0)) < int(jobs.get("totalJobs", 0))

        def items() -> Iterator[Item]:
            new = [id for id in ids if id not in fetched]  # a trace may span two slices
            fetched.update(new)
            pool = ThreadPoolExecutor(_REQUESTS_AT_ONCE)
            try:
                for found in pool.map(partial(self._trace, window), new):
                    yield from found
            finally:
                pool.shutdown(cancel_futures=True)
            if unfinished and len(ids) < LIMIT:
                yield capped(self.name, window)

        return len(ids), items()

    def _trace(self, window: Window, trace_id: str) -> list[Item]:
        try:
            reply = self._by_id(quote(trace_id, safe=""))
        except HttpError as error:
            if error.is_outage:
                raise
            return [failed(self.name, window, f"a trace was answered with HTTP {error.status}")]
        if not (request := reply.get("trace", reply)):
            return [failed(self.name, window, "a trace that the search listed came back empty")]
        return [request, _partial(self.name)] if reply.get("status") == "PARTIAL" else [request]

    def _by_id(self, trace_id: str) -> Any:
        try:
            return self._client.get(f"/api/v2/traces/{trace_id}")
        except HttpError as error:
            if error.status != 404:
                raise
            return self._client.get(f"/api/traces/{trace_id}")  # before Tempo 2.6


def _partial(source: str) -> Gap:
    return Gap(
        kind="partial_trace",
        message="came from Tempo in part only, being over its size limit",
        remedy="raise max_bytes_per_trace in Tempo",
        unit="trace",
        source=source,
        incomplete=True,
    )
