"""Read-only access to the graph database under Graphiti."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, suppress
from typing import Any, TypeAlias
from urllib.parse import SplitResult, urlsplit

from msgspec import Struct

from leakline.model.errors import LeaklineError
from leakline.sources.stores.address import printable

Query: TypeAlias = Callable[[str, Mapping[str, Any]], list[dict[str, Any]]]
"""Runs Cypher, with parameters, in a transaction that the database lets only read."""

ONLY_GRAPH = ""
"""The name of the graph where one holds every group."""
CANNOT_CONNECT = "cannot connect; check the URL, and percent-encode its password"


class Backend(Struct, frozen=True, kw_only=True):
    """Connections are Leakline's own, since an async client's belong to its event loop.

    Failures are `LeaklineError`s without the database's text, which may quote the query.
    """

    name: str
    graphs: Callable[[], AbstractContextManager[Mapping[str, Query]]]
    """Connects, and gives every graph by name."""
    facts: str = "(a:Entity)-[n:RELATES_TO]->(b:Entity)"
    """The pattern of a fact `n` about `a` and `b`."""


def server_url(target: str) -> SplitResult:
    """Refuses a URL in which part of an unescaped password would pass for the host."""
    with suppress(ValueError):
        url = urlsplit(target)
        if "@" not in url.path + url.query + url.fragment:
            return url
    raise LeaklineError(f"{printable(target)}: {CANNOT_CONNECT}")
