"""mem0 on Qdrant: a local folder, or a server's REST API."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote

import msgspec

from leakline.config.settings import StoreSettings
from leakline.model.coverage import Gap
from leakline.model.errors import LeaklineError
from leakline.sources.stores.address import scheme
from leakline.sources.stores.engine import Store
from leakline.sources.stores.http import HttpError, JsonClient, is_http
from leakline.sources.stores.mem0.payloads import Collections, Point
from leakline.sources.stores.mem0.pickles import decode_point
from leakline.sources.stores.sqlite import Sqlite

_PAGE = 256


class _Point(msgspec.Struct):
    id: str | int
    payload: object = None


class _Page(msgspec.Struct):
    points: list[_Point]
    next_page_offset: str | int | None = None


def open_folder(target: str, settings: StoreSettings) -> Store | None:
    folder = Path(target, "collection")
    if scheme(target) or not Path(target, "meta.json").is_file() or not folder.is_dir():
        return None

    def points(collection: str) -> Iterator[Point | Gap]:
        database = Sqlite(folder / collection / "storage.sqlite", settings.timeout)
        for row in database.rows("points", ["point"]):
            yield decode_point(row["point"]) or Gap(
                "damaged_row",
                "could not be decoded as Qdrant points",
                "check that qdrant-client can open a copy of the folder",
                unit="row",
                source=target,
                error=True,
            )

    try:
        names = [entry.name for entry in folder.iterdir() if entry.is_dir()]
    except OSError as error:
        raise LeaklineError(f"{folder}: cannot be read: {error.strerror}") from None
    return Collections(target, names, points, settings)


def open_server(target: str, settings: StoreSettings) -> Store | None:
    if not is_http(target):
        return None
    headers = {"api-key": settings.api_key} if settings.api_key else {}
    server = JsonClient(target, settings.timeout, headers)
    try:
        greeting = server.get("/")
    except HttpError as error:
        if error.is_outage:
            raise
        return None  # Qdrant greets without a key, so a refusal comes from another engine
    if not isinstance(greeting, dict) or "qdrant" not in str(greeting.get("title")).lower():
        return None
    try:
        names = [entry["name"] for entry in server.get("/collections")["result"]["collections"]]
    except (KeyError, TypeError):
        raise LeaklineError(f"{server.name}: the reply is not a list of collections") from None
    return Collections(server.name, names, partial(_scroll, server), settings)


def within_limit(scroll: Callable[[int, Any], Any]) -> Callable[[Any], Any]:
    """Given a scroll by limit and offset, one by offset whose pages the server allows.

    In strict mode Qdrant answers 400 to a limit above the collection's `max_query_limit`.
    """
    limit = _PAGE

    def fetch(offset: Any) -> Any:
        nonlocal limit
        while True:
            try:
                return scroll(limit, offset)
            except Exception as error:
                # Ours has `status`, and qdrant-client's has `status_code`.
                status = getattr(error, "status", None) or getattr(error, "status_code", None)
                if status != 400 or limit == 1:
                    raise
                limit //= 2

    return fetch


def _scroll(server: JsonClient, collection: str) -> Iterator[Point]:
    path = f"/collections/{quote(collection, safe='')}/points/scroll"
    request = {"with_payload": True, "with_vector": False}
    fetch = within_limit(
        lambda limit, at: server.post(path, request | {"limit": limit, "offset": at})
    )
    offset = None
    visited: set[str | int | None] = set()
    while offset not in visited:
        visited.add(offset)
        try:
            page = msgspec.convert(fetch(offset)["result"], _Page)
        except (KeyError, TypeError, msgspec.ValidationError):
            raise LeaklineError(f"{server.name}: POST {path} gave no page of points") from None
        yield from ((point.id, point.payload) for point in page.points)
        if (offset := page.next_page_offset) is None:
            return
    raise LeaklineError(f"{server.name}: POST {path} gave the same page twice")
