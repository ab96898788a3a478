"""The layout of plain collections, and of those that LangChain and LlamaIndex write.

A point is put in the shape of a table's record, whose fields are then found by their names.
"""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from leakline.config.settings import StoreSettings
from leakline.model.coverage import Gap
from leakline.model.observations import Row
from leakline.sources.files.records import Record
from leakline.sources.stores.engine import Result
from leakline.sources.stores.generic.cells import as_label, as_object, as_text
from leakline.sources.stores.generic.columns import Columns
from leakline.sources.stores.generic.fields import row_fields
from leakline.sources.stores.generic.rows import rows_of
from leakline.sources.stores.vector.points import Point

NODE = "_node_content"
"""Where LlamaIndex keeps a node as JSON, beside a flat copy of its metadata."""
_NODE_HOLDERS = ("metadata", "metadata_")
_NODE_PARENT_KEYS = ("document_id", "doc_id", "ref_doc_id")
_RENAMED = {
    "page_content": "content",
    "langchain_metadata": "metadata",
    "_metadata_json": "metadata",
}
"""LangChain's names on Qdrant, PostgreSQL and Redis."""


class Documents:
    """Converts points to rows, and remembers which fields they have had."""

    def __init__(self, name: str, settings: StoreSettings) -> None:
        self.columns = Columns(name, row_fields(settings.columns))
        self._mapped = settings.columns
        named = {column.partition(".")[0] for column in settings.columns.values()}
        self._renamed = {old: new for old, new in _RENAMED.items() if old not in named}

    def is_wanted(self, field: str) -> bool:
        return field == NODE or field in _RENAMED or self.columns.is_wanted(field)

    def has_text_or_owner(self, point: Point) -> bool:
        _, owner, content, *_ = self.columns.pick(self._record(point))
        return owner is not None or as_text(content) is not None

    def rows(self, source: str, points: Iterable[Point | Gap]) -> Iterator[Row | Gap]:
        """One row for each point, in order, with any gaps among them."""
        records = (
            point if isinstance(point, Gap) else Record(0, self._record(point)) for point in points
        )
        return rows_of(records, source, self.columns, complete=True)

    def result(self, point: Point) -> Result:
        given_id, _, content, *_ = self.columns.pick(self._record(point))
        return Result(as_label(given_id), as_text(content))

    def _record(self, point: Point) -> dict[str, Any]:
        record = dict(point.fields)
        for old in record.keys() & self._renamed.keys():
            if record.get(self._renamed[old]) is None:
                record[self._renamed[old]] = record.pop(old)
        if point.id is not None and "id" not in self._mapped:
            record["id"] = point.id
        if NODE in record:
            return self._with_node(_without_node(record), record[NODE])
        for holder in _NODE_HOLDERS:
            if NODE in (metadata := as_object(record.get(holder))):
                flat = record | {holder: _without_node(metadata)}
                return self._with_node(_without_node(flat), metadata[NODE])
        return record

    def _with_node(self, record: dict[str, Any], serialised: object) -> dict[str, Any]:
        """Take the id and any text from LlamaIndex's node, since retrievers report those."""
        node = as_object(serialised)
        if node.get("id_") and "id" not in self._mapped:
            record["id"] = node["id_"]
        if text := node.get("text") or as_object(node.get("text_resource")).get("text"):
            record["content"] = text
        return record


def _without_node(fields: Mapping[str, Any]) -> dict[str, Any]:
    """Drop the serialised node, and the parent id "None" that LlamaIndex gives orphans."""
    return {
        key: value
        for key, value in fields.items()
        if key != NODE and not (key in _NODE_PARENT_KEYS and value == "None")
    }
