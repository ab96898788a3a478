"""Langfuse, through its public API: version 2 where the server has it, or else version 1."""

import os
from collections.abc import Iterator
from typing import Any

from leakline.config.settings import BackendSettings
from leakline.model.errors import LeaklineError
from leakline.model.time import iso
from leakline.sources.backends.address import Address, basic
from leakline.sources.backends.backend import Item, Window
from leakline.sources.backends.paging import pages, without_none
from leakline.sources.stores.http import HttpError
from leakline.sources.traces.formats.langfuse import cut_keys

PAGE = 500
_PAGE_V1 = 100
_MOST_KEYS = 80
"""Metadata keys to ask for in full. They go into the URL; a value that stays cut is a gap."""
_NO_SUCH_ROUTE = (404, 405, 501)


class Langfuse:
    needs_since = False

    def __init__(self, address: Address, settings: BackendSettings) -> None:
        self.name = address.name
        self.account = os.environ.get("LANGFUSE_PUBLIC_KEY", "")
        self._project = address.project
        self._whole_keys = {"attributes", "resourceAttributes"}
        keys = basic(self.account, os.environ.get("LANGFUSE_SECRET_KEY"))
        variables = "LANGFUSE_PUBLIC_KEY and LANGFUSE_SECRET_KEY"
        self._client = address.client(settings, variables, {"authorization": keys})

    def read(self, window: Window) -> Iterator[Item]:
        self._check_project()
        period = {"fromStartTime": iso(window.since), "toStartTime": iso(window.until)}
        replies = pages(lambda c: self._page(period, c), lambda reply: reply["meta"].get("cursor"))
        try:
            first = next(replies)
        except HttpError as error:
            if error.status not in _NO_SUCH_ROUTE:
                raise
            yield from self._numbered("/api/public/observations", period)
            period = {"fromTimestamp": iso(window.since), "toTimestamp": iso(window.until)}
            yield from self._numbered("/api/public/traces", period)
            return
        yield from first["data"]
        for reply in replies:
            yield from reply["data"]

    def _check_project(self) -> None:
        """Refuse a URL that names another project than the one that the API keys belong to."""
        if self._project and (reply := self._client.sniff("/api/public/projects")):
            names = [project[key] for project in reply["data"] for key in ("id", "name")]
            if self._project not in names:
                raise LeaklineError(f"{self.name}: LANGFUSE_PUBLIC_KEY is another project's key")
        self._project = ""

    def _page(self, period: dict[str, str], cursor: str | None) -> Any:
        """Fetch one page, and again with any metadata key whose value Langfuse shortened."""
        while True:
            query = period | {
                "fields": "core,basic,io,metadata",
                "expandMetadata": ",".join(sorted(self._whole_keys)),
                "limit": PAGE,
                "cursor": cursor,
            }
            reply = self._client.get("/api/public/v2/observations", without_none(query))
            cut = {key for row in reply["data"] for key in cut_keys(row.get("metadata"))}
            more = sorted(cut - self._whole_keys)[: _MOST_KEYS - len(self._whole_keys)]
            if not more:
                return reply
            self._whole_keys.update(more)

    def _numbered(self, path: str, period: dict[str, str]) -> Iterator[Item]:
        def fetch(page: int | None) -> Any:
            return self._client.get(path, period | {"limit": _PAGE_V1, "page": page or 1})

        def following(reply: Any) -> int | None:
            page: int = reply["meta"]["page"]
            return page + 1 if page < reply["meta"]["totalPages"] else None

        for reply in pages(fetch, following):
            yield from reply["data"]
