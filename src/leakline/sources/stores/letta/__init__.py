"""Letta. It separates organisations and not end users, so agents are mapped to their users."""

from collections.abc import Sequence
from typing import Any

from leakline.config.settings import StoreSettings
from leakline.sources.stores.clients import is_instance
from leakline.sources.stores.engine import Call, Engine, Retrieval, Store
from leakline.sources.stores.http import JsonClient, is_http
from leakline.sources.stores.letta.calls import letta_calls
from leakline.sources.stores.letta.retrieval import letta_retrieval
from leakline.sources.stores.letta.schema import LettaStore
from leakline.sources.stores.postgres import Postgres, is_postgres

_TELLTALE_TABLES = {"archival_passages", "archives_agents", "blocks_agents"}


class Letta(Engine):
    name = "letta"

    def open(self, target: str, settings: StoreSettings) -> Store | None:
        if not is_postgres(target) or settings.table or settings.query:
            return None
        database = Postgres(target, settings.timeout)
        is_letta = database.tables().keys() >= _TELLTALE_TABLES
        return LettaStore(database, settings.owner_tag) if is_letta else None

    def connect(self, target: str, settings: StoreSettings) -> Retrieval | None:
        if not is_http(target):
            return None
        headers = {"Authorization": f"Bearer {settings.api_key}"} if settings.api_key else {}
        server = JsonClient(target.rstrip("/").removesuffix("/v1"), settings.timeout, headers)
        health = server.sniff("/v1/health/")
        is_letta = isinstance(health, dict) and health.keys() >= {"version", "status"}
        return letta_retrieval(server, settings.owner_tag) if is_letta else None

    def recognises(self, client: object) -> bool:
        return is_instance(client, "letta_client", "Letta", "AsyncLetta")

    def retrieval(self, client: Any, settings: StoreSettings) -> Retrieval | None:
        # An async client's `default_headers` can be read only inside its event loop.
        project = {"X-Project-Id": client.project_id, "X-Project": client.project}
        given = project | client.auth_headers | dict(client._custom_headers)
        headers = {name: value for name, value in given.items() if isinstance(value, str)}
        server = JsonClient(str(client.base_url), settings.timeout, headers)
        return letta_retrieval(server, settings.owner_tag)

    def calls(self, client: Any, settings: StoreSettings) -> Sequence[Call]:
        return letta_calls(self.name, settings.owner_tag)


ENGINE = Letta()
