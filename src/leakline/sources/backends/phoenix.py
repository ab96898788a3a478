"""Arize Phoenix, through its REST API."""

import os
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote, unquote

from leakline.config.settings import BackendSettings
from leakline.model.errors import LeaklineError
from leakline.model.time import iso
from leakline.sources.backends.address import Address, bearer
from leakline.sources.backends.backend import Item, Window
from leakline.sources.backends.paging import pages, without_none
from leakline.sources.stores.http import HttpError

PAGE = 500


class Phoenix:
    needs_since = False
    account = ""

    def __init__(self, address: Address, settings: BackendSettings) -> None:
        self.name = address.name
        self._path = f"/v1/projects/{quote(address.required('project'), safe='')}/spans"
        pairs = (h.partition("=") for h in os.environ.get("PHOENIX_CLIENT_HEADERS", "").split(","))
        headers = {"authorization": bearer(os.environ.get("PHOENIX_API_KEY"))}
        headers |= {name.strip().lower(): unquote(value) for name, _, value in pairs}
        self._client = address.client(settings, "PHOENIX_API_KEY", headers)

    def read(self, window: Window) -> Iterator[Item]:
        query = {"start_time": iso(window.since), "end_time": iso(window.until), "limit": PAGE}

        def fetch(cursor: str | None) -> Any:
            try:
                return self._client.get(self._path, without_none(query | {"cursor": cursor}))
            except HttpError as error:
                if error.status == 404:
                    raise LeaklineError(f"{self.name}: Phoenix has no such project") from None
                raise

        for reply in pages(fetch, lambda reply: reply.get("next_cursor")):
            yield from reply["data"]
