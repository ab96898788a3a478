"""An MLflow 3 tracking server, through its REST API."""

import os
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from leakline.config.settings import BackendSettings
from leakline.model.errors import LeaklineError
from leakline.sources.backends.address import Address, basic, bearer
from leakline.sources.backends.backend import Item, Window, failed
from leakline.sources.backends.paging import pages, without_none
from leakline.sources.files.values import parse_time
from leakline.sources.stores.http import HttpError

PAGE = 50
"""Traces in one request. Their ids go into a URL, which servers cap at about 4 KiB."""
_MILLISECOND = 10**6


class MLflow:
    needs_since = False

    def __init__(self, address: Address, settings: BackendSettings) -> None:
        self.name = address.name
        self.account = os.environ.get("MLFLOW_WORKSPACE", "")
        self._experiment = address.required("experiment")
        user, password, token = (
            os.environ.get(f"MLFLOW_TRACKING_{name}") for name in ("USERNAME", "PASSWORD", "TOKEN")
        )
        headers = {
            "authorization": basic(user, password) or bearer(token),
            "x-mlflow-workspace": self.account,
        }
        variables = "MLFLOW_TRACKING_TOKEN, or MLFLOW_TRACKING_USERNAME and _PASSWORD"
        self._client = address.client(settings, variables, headers)

    def read(self, window: Window) -> Iterator[Item]:
        since, until = window.since // _MILLISECOND, -(-window.until // _MILLISECOND)
        location = {"type": "MLFLOW_EXPERIMENT", "mlflow_experiment": {"experiment_id": self._id}}
        query = {
            "locations": [location],
            "filter": f"trace.timestamp_ms >= {since} AND trace.timestamp_ms < {until}",
            # Its page token is an offset, which new traces would shift in the other order.
            "order_by": ["timestamp_ms ASC"],
            "max_results": PAGE,
        }

        def search(token: str | None) -> Any:
            body = without_none(query | {"page_token": token})
            return self._client.post("/api/3.0/mlflow/traces/search", body)

        for reply in pages(search, lambda reply: reply.get("next_page_token")):
            infos = {info["trace_id"]: info for info in reply.get("traces", ())}
            for trace in self._batch([*infos]):
                if trace.get("spans") and infos.pop(trace["trace_info"]["trace_id"], None):
                    yield trace
            yield from map(self._fetch_one, infos.values())

    def _batch(self, ids: list[str]) -> list[Any]:
        """Fetch these traces in one request, or return nothing if the server refuses.

        It refuses if any of them is stored as an artifact, and always before MLflow 3.6.
        """
        try:
            reply = ids and self._client.get("/api/3.0/mlflow/traces/batchGet", {"trace_ids": ids})
        except HttpError as error:
            if error.is_outage:
                raise
            return []
        return list(reply.get("traces", ())) if reply else []

    def _fetch_one(self, info: dict[str, Any]) -> Item:
        """Fetch one trace by the route of MLflow's own UI, which works however it is stored."""
        try:
            query = {"request_id": info["trace_id"]}
            data = self._client.get("/ajax-api/2.0/mlflow/get-trace-artifact", query)
        except HttpError as error:
            if error.is_outage:
                raise
            start = parse_time(info["request_time"]) or 0
            return failed(self.name, Window(start, start + _MILLISECOND), str(error))
        return {"info": info, "data": data}

    @cached_property
    def _id(self) -> str:
        routes = [("get-by-name", "experiment_name")]
        routes += [("get", "experiment_id")] if self._experiment.isdecimal() else []
        for route, key in routes:
            try:
                path = f"/api/2.0/mlflow/experiments/{route}"
                reply = self._client.get(path, {key: self._experiment})
            except HttpError as error:
                if error.status != 404:
                    raise
            else:
                return str(reply["experiment"]["experiment_id"])
        raise LeaklineError(f"{self.name}: MLflow has no such experiment")
