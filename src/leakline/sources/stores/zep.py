"""Zep cloud. It gives no access to its store, so ownership comes only from observed writes."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

from leakline.config.settings import StoreSettings
from leakline.model.errors import LeaklineError
from leakline.model.observations import Row
from leakline.sources.files.values import parse_time
from leakline.sources.stores.clients import is_instance
from leakline.sources.stores.engine import Arguments, Call, Engine, Result, Retrieval

_CAP = 50
_SEARCHED = ("episodes", "edges", "nodes", "observations", "thread_summaries")
_LISTS = ("items", "messages", *_SEARCHED)
_SINGLES = ("episode", "node", "results")
_INTRODUCTIONS = [
    f"{resource}.{method}"
    for resource in ("user", "thread", "graph")
    for method in ("create", "get", "lookup", "list")
]
_READS = [
    *(f"graph.search_{kind}" for kind in _SEARCHED),
    *(f"graph.{kind}.list" for kind in ("edge", "episode", "node", "observation")),
    *(f"graph.{kind}.get" for kind in ("edge", "episode", "node", "observation")),
    "graph.episode.list_for_document",
    "graph.get_context",
    "graph.get_subgraph",
    "graph.node.list_neighbors",
    "graph.query",
    "graph.thread_summary.list",
    "thread.get_context",
    "thread.get_summary",
    "thread.list_episodes",
    "thread.list_messages",
    "thread.message.get",
    "user.get_node",
]
_WRITES = ["graph.episode.add", "graph.edge.add", "graph.node.add"]


class Zep(Engine):
    name = "zep"

    def recognises(self, client: Any) -> bool:
        # Before version 4 the SDK had other methods, and watching it would observe nothing.
        is_zep = is_instance(client, "zep_cloud", "Zep", "AsyncZep")
        return is_zep and hasattr(client.graph, "search_edges")

    def retrieval(self, client: Any, settings: StoreSettings) -> Retrieval | None:
        zep = _synchronous(client, settings.timeout)

        @cache
        def graph_of(user_id: str) -> str:
            user = zep.user.lookup(user_id=user_id)
            return str(user.graph_uuid or user.uuid_)  # which may stand for their graph's

        def search(user: str, query: str) -> Sequence[Result]:
            with _explained():
                searches = (zep.graph.search_episodes, zep.graph.search_edges)
                pages = [ask(graph_of(user), query=query, page_size=_CAP) for ask in searches]
                return [result for page in pages for result in _results(page)]

        def listing(user: str) -> Sequence[Result]:
            with _explained():
                kinds = (zep.graph.episode, zep.graph.edge, zep.graph.node)
                pages = [page for kind in kinds for page in _pages(kind.list, graph_of(user))]
                return [result for page in pages for result in _results(page)]

        return Retrieval(name=self.name, search=search, listing=listing, cap=_CAP)

    def calls(self, client: Any, settings: StoreSettings) -> Sequence[Call]:
        users = _Users()
        return [
            *(Call(path=path, reads=users.learn) for path in _INTRODUCTIONS),
            *(Call(path=path, claimed=users.claimed, reads=_reads) for path in _READS),
            *(Call(path=path, claimed=users.claimed, writes=users.rows) for path in _WRITES),
            Call(
                path="thread.add_messages",
                claimed=users.claimed,
                reads=lambda _, reply: _context(reply),
                writes=users.rows,
            ),
        ]


class _Users:
    """Maps Zep's uuids to the application's user ids, learning from the replies that pass by."""

    def __init__(self) -> None:
        self._user_ids: dict[str, str] = {}
        self._user_uuids: dict[str, str] = {}
        """By the uuid of a graph or thread."""

    def learn(self, _: Arguments, reply: Any) -> Sequence[Result]:
        for record in _records(reply):
            if user_id := getattr(record, "user_id", None):
                self._user_ids[record.uuid_] = user_id
                self._user_uuids[record.graph_uuid] = record.uuid_
            elif user_uuid := getattr(record, "user_uuid", None):
                self._user_uuids[record.uuid_] = user_uuid
        return ()

    def claimed(self, arguments: Arguments) -> str | None:
        named = (arguments.get(f"{kind}_uuid") for kind in ("user", "graph", "thread"))
        uuids = arguments.get("graph_uuids") or filter(None, named)
        # A user's own uuid may stand for their graph's.
        users = {self._user_ids.get(self._user_uuids.get(uuid, uuid)) for uuid in uuids} - {None}
        return users.pop() if len(users) == 1 else None

    def rows(self, arguments: Arguments, reply: Any) -> Iterator[Row]:
        for record in _records(reply):
            yield Row(
                source=Zep.name,
                id=record.uuid_,
                content=_content(record),
                owner=self.claimed(arguments),
                time=parse_time(getattr(record, "created_at", None)),
                session_id=arguments.get("thread_uuid"),
                scope=arguments.get("graph_uuid"),
                written=True,
            )


def _records(reply: Any) -> list[Any]:
    """The records in a reply. For a pager, only those of the page already fetched."""
    if reply is None or getattr(reply, "uuid_", None):
        return [reply] if reply else []
    parts = [getattr(reply, name, None) for name in _SINGLES]
    parts += [part for name in _LISTS for part in getattr(reply, name, None) or ()]
    return [record for part in parts for record in _records(part)]


def _pages(fetch: Callable[..., Any], graph: str) -> Iterator[Any]:
    """Follow the cursor ourselves: the SDK's pager stops at an empty page that has a next."""
    cursor: str | None = None
    seen: set[str | None] = set()
    while cursor not in seen:
        seen.add(cursor)
        yield (page := fetch(graph, cursor=cursor))
        if not (cursor := page.response.next_cursor):
            return
    raise LeaklineError("Zep gives the same page again")


def _reads(_: Arguments, reply: Any) -> Iterator[Result]:
    return _results(reply)


def _results(reply: Any) -> Iterator[Result]:
    yield from _context(reply)
    for record in _records(reply):
        yield Result(record.uuid_, _content(record))
        # Zep extracts facts out of sight, so only their episodes can have a known owner.
        yield from map(Result, getattr(record, "episode_uuids", None) or ())


def _context(reply: Any) -> Iterator[Result]:
    for name in ("context", "answer"):
        if text := getattr(reply, name, None):
            yield Result(content=text)


def _content(record: Any) -> str | None:
    texts = (getattr(record, name, None) for name in ("fact", "content", "summary"))
    return next(filter(None, texts), None)


def _synchronous(client: Any, timeout: float) -> Any:
    """A client for the same project that any thread may call, without the sensor's hooks."""
    import zep_cloud

    given = client._client_wrapper
    is_async = is_instance(client, "zep_cloud", "AsyncZep")
    return zep_cloud.Zep(
        base_url=given.get_base_url(),
        api_key=given.api_key,
        headers=given.get_custom_headers(),
        timeout=timeout,
        httpx_client=None if is_async else given.httpx_client.httpx_client,
    )


@contextmanager
def _explained() -> Iterator[None]:
    """Turn the SDK's errors into ours, since they may quote the query."""
    import httpx
    from zep_cloud.core.api_error import ApiError
    from zep_cloud.core.parse_error import ParsingError

    try:
        yield
    except ApiError as error:
        raise LeaklineError(f"Zep answered with HTTP {error.status_code}") from None
    except ParsingError:
        raise LeaklineError("Zep gave a reply that its SDK cannot read") from None
    except httpx.HTTPError as error:
        raise LeaklineError(f"Zep did not answer ({type(error).__name__})") from None


ENGINE = Zep()
