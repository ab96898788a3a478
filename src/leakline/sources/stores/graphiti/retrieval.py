"""The retrieval path: the client's own search code, run over a read-only connection.

Through its own driver a search would create graphs and indices on FalkorDB, and use connections
that belong to the application's event loop. Nothing here calls the application's models.
"""

import copy
from collections.abc import Callable, Coroutine, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from leakline.sources.stores.clients import run_coroutine
from leakline.sources.stores.engine import Result, Retrieval
from leakline.sources.stores.graphiti.backend import ONLY_GRAPH, Backend, Query
from leakline.sources.stores.graphiti.calls import results_of

_CAP = 50
_ALL = 1_000_000
_BELOW_ANY_SIMILARITY, _ABOVE_ANY_SIMILARITY = -2, 2
_END_OF_TIME = datetime(9000, 1, 1, tzinfo=UTC)
_ANY_VECTOR = """
    MATCH (n:Entity) WHERE n.name_embedding IS NOT NULL RETURN n.name_embedding AS vector LIMIT 1
"""


def graphiti_retrieval(client: Any, backend: Backend) -> Retrieval:
    def ask(question: Callable[[Any], Coroutine[Any, Any, list[Result]]]) -> Sequence[Result]:
        with backend.graphs() as graphs:
            return run_coroutine(question(_read_only_client(client, graphs)))

    return Retrieval(
        name="graphiti",
        search=lambda group, text: ask(lambda reader: _search(reader, group, text)),
        listing=lambda group: ask(lambda reader: _listing(reader, group)),
        cap=_CAP,
        searchable=lambda row: row.content is not None,
    )


async def _search(client: Any, group: str, text: str) -> list[Result]:
    kinds = ("edge_config", "node_config", "episode_config")
    recipe: dict[str, Any] = {kind: {"search_methods": ["bm25"]} for kind in kinds}
    # Communities are always searched by vector too, and Graphiti's default one is not valid.
    if vector := await _any_vector(client, group):
        both = ["bm25", "cosine_similarity"]
        recipe["community_config"] = {
            "search_methods": both,
            "sim_min_score": _ABOVE_ANY_SIMILARITY,
        }
    return await _run_recipe(client, recipe | {"limit": _CAP}, group, text, vector)


async def _listing(client: Any, group: str) -> list[Result]:
    """All that the client returns for a group.

    That is its episodes, and the results of a similarity search with no minimum score, which
    applies the group filter in its own way.
    """
    listed = results_of(await client.retrieve_episodes(_END_OF_TIME, _ALL, group_ids=[group]))
    if vector := await _any_vector(client, group):
        method = {"search_methods": ["cosine_similarity"], "sim_min_score": _BELOW_ANY_SIMILARITY}
        recipe = dict.fromkeys(("edge_config", "node_config", "community_config"), method)
        listed += await _run_recipe(client, {**recipe, "limit": _ALL}, group, "all", vector)
    return listed


async def _run_recipe(
    client: Any, recipe: Mapping[str, Any], group: str, text: str, vector: list[float] | None
) -> list[Result]:
    """Run a search recipe.

    It calls `search_` because `search` would change the limit of a recipe that the whole process
    shares.
    """
    from graphiti_core.search.search_config import SearchConfig

    config = SearchConfig.model_validate(recipe)
    found = await client.search_(text, config=config, group_ids=[group], query_vector=vector)
    return results_of(found)


async def _any_vector(client: Any, group: str) -> list[float] | None:
    """Any stored embedding, to pass as the query's so that no model is called."""
    for driver in (client.driver.clone(group), client.driver):
        stored, _, _ = await driver.execute_query(_ANY_VECTOR)
        if stored:
            return list(stored[0]["vector"])
    return None


def _read_only_client(client: Any, graphs: Mapping[str, Query]) -> Any:
    """A copy of the client, without the sensor's hooks, whose every query goes to `graphs`."""
    kind = client.__class__
    reader = object.__new__(kind)
    vars(reader).update({k: v for k, v in vars(client).items() if not hasattr(kind, k)})
    reader.driver = _read_only(client.driver, graphs, getattr(client.driver, "_database", ""))
    reader.clients = client.clients.model_copy(update={"driver": reader.driver})
    return reader


def _read_only(original: Any, graphs: Mapping[str, Query], database: str) -> Any:
    """A copy of the driver that runs its queries on our read-only connections."""
    query = graphs.get(ONLY_GRAPH) or graphs.get(database)

    async def execute_query(cypher_query_: str, **arguments: Any) -> tuple[Any, None, None]:
        given = (arguments.pop("params", None) or {}) | arguments
        # Names such as `routing_` are options of the driver.
        parameters = {name: value for name, value in given.items() if not name.endswith("_")}
        # Graphiti would create a missing graph, and find nothing in it.
        return query(cypher_query_, parameters) if query else [], None, None

    driver = copy.copy(original)
    driver._database = database
    driver.execute_query = execute_query
    # On FalkorDB this is how Graphiti turns to a group's own graph.
    driver.clone = lambda database: _read_only(original, graphs, database)
    return driver
