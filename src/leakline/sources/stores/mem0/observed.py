"""The calls of a mem0 client that the sensor observes.

`add`, `update` and the deletes are seen where they reach the vector store. Only there do they show
the payload that was really stored, and the memories that `add(infer=True)` put in its prompt.
"""

from typing import Any

from leakline.config.settings import StoreSettings
from leakline.model.observations import Row
from leakline.sources.stores.engine import Arguments, Call, Result
from leakline.sources.stores.mem0.replies import from_hits, from_reply
from leakline.sources.stores.vector.memories import label, to_row
from leakline.sources.stores.vector.points import Point


def calls(source: str, settings: StoreSettings) -> list[Call]:
    def claimed(arguments: Arguments) -> str | None:
        # Before 2.0 the id is a keyword, and a filter that disagrees with it is the bug.
        keyword = label(arguments, "principal_id", settings)
        return keyword or label(arguments.get("filters"), "principal_id", settings)

    def inserted(arguments: Arguments, _: object) -> list[Row]:
        points = map(Point, arguments.get("ids") or (), arguments.get("payloads") or ())
        return [to_row(source, point, settings, written=True) for point in points]

    def updated(arguments: Arguments, _: object) -> list[Row]:
        if not (payload := arguments.get("payload")):
            return []
        return [to_row(source, Point(arguments["vector_id"], payload), settings, written=True)]

    def deleted(arguments: Arguments, _: object) -> list[Row]:
        return [Row(source, str(arguments["vector_id"]), deleted=True, written=True)]

    return [
        Call(path="search", claimed=claimed, reads=lambda _, reply: from_reply(reply)),
        Call(path="get_all", claimed=claimed, reads=lambda _, reply: from_reply(reply)),
        Call(path="get", reads=lambda _, memory: from_reply([memory] if memory else [])),
        Call(path="history", reads=_versions),
        Call(path="vector_store.search", claimed=claimed, reads=lambda _, hits: from_hits(hits)),
        Call(path="vector_store.insert", writes=inserted),
        Call(path="vector_store.update", writes=updated),
        Call(path="vector_store.delete", writes=deleted),
    ]


def _versions(_: Arguments, changes: Any) -> list[Result]:
    return [
        Result(str(change["memory_id"]), change["new_memory"] or change["old_memory"])
        for change in changes
    ]
