"""Jaeger, through version 3 of its query API."""

from collections.abc import Iterator
from functools import partial

from leakline.config.settings import BackendSettings
from leakline.model.errors import LeaklineError
from leakline.model.time import iso
from leakline.sources.backends.address import Address
from leakline.sources.backends.backend import Item, Reached, Window
from leakline.sources.backends.paging import in_slices
from leakline.sources.stores.http import HttpError

LIMIT = 100
"""Traces in one search. On Elasticsearch, a reply silently stops at 10,000 spans by default."""
_MILLISECOND = 10**6


class Jaeger:
    needs_since = True
    account = ""

    def __init__(self, address: Address, settings: BackendSettings) -> None:
        self.name = address.name
        self._service = address.project
        self._client = address.client(settings, "backend.headers, or the password in the URL")

    def read(self, window: Window) -> Iterator[Item]:
        services = self._services()
        for service in services:
            search = partial(self._search, service)
            for item in in_slices(self.name, window, search, limit=LIMIT, narrowest=_MILLISECOND):
                if service == services[-1] or not isinstance(item, Reached):
                    yield item

    def _services(self) -> list[str]:
        if not self._service:
            return list(self._client.get("/api/v3/services").get("services") or ())
        listing = self._client.sniff("/api/v3/services")  # a gateway may pass on only searches
        if listing is not None and self._service not in (listing.get("services") or ()):
            raise LeaklineError(f"{self.name}: Jaeger has no such service")
        return [self._service]

    def _search(self, service: str, window: Window) -> tuple[int, list[Item]]:
        query = {
            "query.service_name": service,
            "query.start_time_min": iso(window.since),
            "query.start_time_max": iso(window.until),
            "query.search_depth": LIMIT,
            "query.num_traces": LIMIT,  # its name in Jaeger 1
        }
        try:
            request = self._client.get("/api/v3/traces", query)["result"]
        except HttpError as error:
            if error.status == 404:  # how it says that nothing matched
                return 0, []
            raise
        traces = {
            span["traceId"]
            for group in request.get("resourceSpans", ())
            for scope in group.get("scopeSpans", ())
            for span in scope.get("spans", ())
        }
        return len(traces), [request]
