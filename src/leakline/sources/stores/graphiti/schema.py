"""The schema layer: every row of every graph, whatever its group."""

from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias

from leakline.model.coverage import Gap
from leakline.model.errors import LeaklineError
from leakline.model.observations import Observation, Row
from leakline.sources.stores.graphiti.backend import Backend, Query
from leakline.sources.stores.graphiti.rows import to_row

Item: TypeAlias = Mapping[str, Any]

_PAGE_ROWS = 5000
_PAGE = """
    MATCH {pattern} WHERE n.uuid > $after
    RETURN n.uuid AS uuid, n.group_id AS group_id, n.created_at AS created_at, {columns}
    ORDER BY uuid LIMIT {limit}
"""
_NODES = {
    "(n:Episodic)": "n.content AS content",
    "(n:Entity)": "n.summary AS summary",
    "(n:Community)": "n.summary AS summary",
}
_FACT = "n.fact AS fact, n.episodes AS episodes, a.uuid AS source_uuid, b.uuid AS target_uuid"


class GraphitiStore:
    def __init__(self, backend: Backend) -> None:
        self.name = backend.name
        self._backend = backend

    def read(self) -> Iterator[Observation]:
        patterns = {**_NODES, self._backend.facts: _FACT}
        graphs: dict[str, list[Item]] = {}
        failures: list[LeaklineError] = []
        with self._backend.graphs() as queries:
            for graph, query in queries.items():
                try:
                    graphs[graph] = [i for p, c in patterns.items() for i in _items(query, p, c)]
                except LeaklineError as error:
                    failures.append(error)
        if failures and not graphs:
            raise failures[0]
        for failure in failures:
            remedy = "let Leakline read every graph"
            yield Gap("unreadable_graph", str(failure), remedy, source=self.name, error=True)
        yield from _rows(self.name, graphs)


def _items(query: Query, pattern: str, columns: str) -> Iterator[Item]:
    """Page through all matches of a pattern.

    Only an empty page ends it, because FalkorDB silently cuts a result at its RESULTSET_SIZE.
    """
    cypher = _PAGE.format(pattern=pattern, columns=columns, limit=_PAGE_ROWS)
    after = ""
    while page := query(cypher, {"after": after}):
        yield from page
        after = page[-1]["uuid"]


def _rows(source: str, graphs: Mapping[str, list[Item]]) -> Iterator[Row]:
    group_of = {item["uuid"]: item["group_id"] for items in graphs.values() for item in items}
    groups = set(group_of.values())
    for graph, items in graphs.items():
        # A graph that is named after no group is the driver's own, and holds everyone's triplets.
        own = [(f"graph {graph}", graph)] if graph in groups else []
        for item in items:
            ends = [item[end] for end in ("source_uuid", "target_uuid") if end in item]
            containers = [
                *own,
                *((f"entity {uuid}", group_of.get(uuid)) for uuid in ends),
                *((f"episode {uuid}", group_of.get(uuid)) for uuid in item.get("episodes") or ()),
            ]
            yield to_row(source, item, containers)
