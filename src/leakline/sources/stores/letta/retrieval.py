"""The retrieval path: what the API gives for each of a user's agents. No message is ever sent."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import Any

from leakline.model.errors import LeaklineError
from leakline.sources.stores.engine import Result, Retrieval
from leakline.sources.stores.http import JsonClient
from leakline.sources.stores.letta.records import results_of, users_of

_CAP = 50
_PAGE_ROWS = 100
_ALL_AGENTS = {
    "include": ["agent.tags", "agent.identities"],
    "order": "asc",
    "show_hidden_agents": True,
}
_LISTS: Mapping[str, Mapping[str, Any]] = {
    "archival-memory": {"ascending": True},
    "core-memory/blocks": {"order": "asc"},
    "messages": {"order": "asc"},
}


def letta_retrieval(server: JsonClient, owner_tag: str) -> Retrieval:
    @cache
    def routes_by_principal() -> Mapping[str, list[str]]:
        routes = defaultdict(list)
        for agent in _pages(server, "/v1/agents/", _ALL_AGENTS):
            for principal in users_of(agent, owner_tag) or [agent["id"]]:
                routes[principal].append(f"/v1/agents/{agent['id']}")
        return routes

    def agents(principal: str) -> list[str]:
        if routes := routes_by_principal().get(principal):
            return routes
        raise LeaklineError(f"{server.name}: some users have no agent that this caller can see")

    def search(principal: str, query: str) -> Sequence[Result]:
        asked = {"query": query, "top_k": _CAP}
        replies = (server.get(f"{a}/archival-memory/search", asked) for a in agents(principal))
        return [result for reply in replies for result in results_of(reply["results"])]

    def listing(principal: str) -> Sequence[Result]:
        return [
            result
            for agent in agents(principal)
            for route, order in _LISTS.items()
            for result in results_of(_pages(server, f"{agent}/{route}", order))
        ]

    return Retrieval(
        name="letta",
        search=search,
        listing=listing,
        cap=_CAP,
        # Blocks and messages have no search: an agent is given them whole.
        searchable=lambda row: row.id.startswith("passage-"),
    )


def _pages(server: JsonClient, path: str, params: Mapping[str, Any]) -> Iterator[Mapping[str, Any]]:
    """Page through a list route.

    Only an empty page ends it, because the server drops some messages after applying the limit.
    """
    params = {**params, "limit": _PAGE_ROWS}
    cursors = set()
    while True:
        match page := server.get(path, params):
            case []:
                return
            case [*_, {"id": str(last)}] if last not in cursors:
                yield from page
                cursors.add(last)
                params["after"] = last
            case _:
                raise LeaklineError(f"{server.name}: GET {path} did not give the next page")
