"""The Collector's `otel_traces` table, through ClickHouse's HTTP interface.

Queries go by GET, under which ClickHouse refuses to change anything.
"""

import os
from collections.abc import Iterator
from typing import Any

from leakline.config.settings import BackendSettings
from leakline.model.errors import LeaklineError
from leakline.sources.backends.address import Address, basic
from leakline.sources.backends.backend import Item, Window
from leakline.sources.backends.paging import in_slices
from leakline.sources.stores.http import HttpError

LIMIT = 5000
_ROWS = """{database:Identifier}.{table:Identifier}
WHERE Timestamp >= fromUnixTimestamp64Nano({since:Int64})
AND Timestamp < fromUnixTimestamp64Nano({until:Int64})"""
_EARLIEST = f"SELECT toUnixTimestamp64Nano(minOrNull(Timestamp)) AS time FROM {_ROWS}"
# As text, a time would be in the server's zone and not say so.
_SPANS = f"""SELECT * REPLACE (toUnixTimestamp64Nano(Timestamp) AS Timestamp)
FROM (SELECT * FROM {_ROWS} LIMIT {{limit:UInt32}})"""


class ClickHouse:
    needs_since = False
    account = ""

    def __init__(self, address: Address, settings: BackendSettings) -> None:
        self.name = address.name
        database, _, table = address.project.partition(".")
        self._table = {"database": database or "default", "table": table or "otel_traces"}
        password = os.environ.get("CLICKHOUSE_PASSWORD")
        user = os.environ.get("CLICKHOUSE_USER") or (password and "default")
        variables = "CLICKHOUSE_USER and CLICKHOUSE_PASSWORD"
        self._client = address.client(settings, variables, {"authorization": basic(user, password)})

    def read(self, window: Window) -> Iterator[Item]:
        (earliest,) = self._select(_EARLIEST, window)
        if earliest["time"] is not None:
            rest = Window(int(earliest["time"]), window.until)
            yield from in_slices(self.name, rest, self._search, limit=LIMIT, narrowest=1)

    def _search(self, window: Window) -> tuple[int, list[Item]]:
        rows = self._select(_SPANS, window)
        return len(rows), rows

    def _select(self, query: str, window: Window) -> list[Any]:
        values = self._table | {"since": window.since, "until": window.until, "limit": LIMIT}
        parameters = {f"param_{name}": value for name, value in values.items()}
        try:
            reply = self._client.get("/", parameters | {"query": f"{query} FORMAT JSON"})
        except HttpError as error:
            if error.status == 404:
                missing = "{database}.{table}".format_map(self._table)
                raise LeaklineError(f"{self.name}: found no table {missing} of spans") from None
            raise
        if "exception" in reply:  # it failed after it had begun to answer
            raise LeaklineError(f"{self.name}: ClickHouse broke off a query; see its log")
        return list(reply["data"])
