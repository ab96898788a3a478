"""Read-only access to the graph database under Graphiti."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from typing import Any, TypeAlias

from msgspec import Struct

Query: TypeAlias = Callable[[str, Mapping[str, Any]], list[dict[str, Any]]]
"""Runs Cypher, with parameters, in a transaction that the database lets only read."""

ONLY_GRAPH = ""
"""The name of the graph where one holds every group."""


class Backend(Struct, frozen=True, kw_only=True):
    """Opens read-only connections to one graph database.

    It never borrows the client's connections, which belong to the application's event loop.
    Failures are `LeaklineError`s without the database's message, which may quote the query.
    """

    name: str
    graphs: Callable[[], AbstractContextManager[Mapping[str, Query]]]
    """Connects, and gives every graph by name."""
    facts: str = "(a:Entity)-[n:RELATES_TO]->(b:Entity)"
    """The pattern of a fact `n` about `a` and `b`."""
