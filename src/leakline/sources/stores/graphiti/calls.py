"""The methods of a Graphiti client that the sensor observes."""

from collections.abc import Iterator, Mapping
from typing import Any

from msgspec import structs

from leakline.model.observations import Row
from leakline.sources.stores.engine import Arguments, Call, Result
from leakline.sources.stores.graphiti.rows import content_of, owner_of, to_row

_READS = ("search", "search_", "retrieve_episodes", "get_nodes_and_edges_by_episode")
_WRITES = ("add_episode", "add_episode_bulk", "add_triplet")
_LISTS = ("episodes", "nodes", "edges", "communities")


def graphiti_calls(source: str) -> list[Call]:
    def writes(_: Arguments, result: Any) -> Iterator[Row]:
        items = _items(result)
        group_of = {item["uuid"]: item["group_id"] for item in items}
        for item in items:
            ends = [item[end] for end in ("source_node_uuid", "target_node_uuid") if end in item]
            row = to_row(source, item, [(f"entity {uuid}", group_of.get(uuid)) for uuid in ends])
            yield structs.replace(row, written=True)

    return [
        *(Call(path=path, claimed=_claimed, reads=lambda _, r: results_of(r)) for path in _READS),
        *(Call(path=path, claimed=_claimed, writes=writes) for path in _WRITES),
    ]


def results_of(result: Any) -> list[Result]:
    return [Result(item["uuid"], content_of(item)) for item in _items(result)]


def _items(result: Any) -> list[Mapping[str, Any]]:
    """The fields of each node and edge in a result, which is a list or a record of lists."""
    if isinstance(result, list):
        return [vars(item) for item in result]
    episode = [result.episode] if hasattr(result, "episode") else []
    return _items(episode + [item for name in _LISTS for item in getattr(result, name, ())])


def _claimed(arguments: Arguments) -> str | None:
    if edge := arguments.get("edge"):
        return owner_of(edge.group_id)
    groups = arguments.get("group_ids") or [arguments.get("group_id")]
    return owner_of(groups[0]) if len(groups) == 1 else None
