"""LangSmith, through its API: version 2 where the server has it, or else version 1."""

import os
import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from leakline.config.settings import BackendSettings
from leakline.model.errors import LeaklineError
from leakline.model.time import iso
from leakline.sources.backends.address import Address
from leakline.sources.backends.backend import Item, Window
from leakline.sources.backends.paging import pages, without_none
from leakline.sources.stores.http import HttpError

PAGE = 500
_PAGE_V1 = 100
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_FIELDS = (
    *("id", "trace_id", "parent_run_ids", "name", "run_type", "start_time", "end_time"),
    *("inputs", "outputs", "extra"),
)


class LangSmith:
    needs_since = True

    def __init__(self, address: Address, settings: BackendSettings) -> None:
        self.name = address.name
        self.account = _variable("WORKSPACE_ID")
        self._project = address.required("project")
        headers = {"x-api-key": _variable("API_KEY"), "x-tenant-id": self.account}
        self._client = address.client(settings, "LANGSMITH_API_KEY", headers)

    def read(self, window: Window) -> Iterator[Item]:
        query = {
            "project_ids": [self._project_id],
            "selects": [field.upper() for field in (*_FIELDS, "metadata", "thread_id")],
            "min_start_time": iso(window.since),
            "max_start_time": iso(window.until),
            "page_size": PAGE,
        }
        replies = self._query("/api/v2/runs/query", query, lambda reply: reply.get("next_cursor"))
        try:
            first = next(replies)
        except HttpError as error:
            if error.status not in (404, 501):
                raise
            yield from self._read_v1(window)
            return
        yield from first["items"]
        for reply in replies:
            yield from reply["items"]

    def _read_v1(self, window: Window) -> Iterator[Item]:
        query = {
            "session": [self._project_id],
            "select": [*_FIELDS, "parent_run_id"],
            "start_time": iso(window.since),
            "filter": f'lt(start_time, "{iso(window.until)}")',
            "limit": _PAGE_V1,
        }
        for reply in self._query("/api/v1/runs/query", query, lambda r: r["cursors"].get("next")):
            yield from reply["runs"]

    def _query(self, path: str, query: dict[str, Any], next_cursor: Any) -> Iterator[Any]:
        return pages(
            lambda cursor: self._client.post(path, without_none(query | {"cursor": cursor})),
            next_cursor,
        )

    @cached_property
    def _project_id(self) -> str:
        if _UUID.fullmatch(self._project):
            return self._project
        for project in self._client.get("/api/v1/sessions", {"name": self._project, "limit": 1}):
            return str(project["id"])
        raise LeaklineError(f"{self.name}: LangSmith has no such project in this workspace")


def _variable(name: str) -> str:
    return os.environ.get(f"LANGSMITH_{name}") or os.environ.get(f"LANGCHAIN_{name}", "")
