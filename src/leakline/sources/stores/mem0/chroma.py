"""mem0 on Chroma's files. Chroma's own client is never used: opening one changes them."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from leakline.config.settings import StoreSettings
from leakline.sources.stores.address import scheme
from leakline.sources.stores.engine import Store
from leakline.sources.stores.mem0.payloads import Collections, Point
from leakline.sources.stores.sqlite import Sqlite, is_sqlite

_TABLES = {"collections", "segments", "embeddings", "embedding_metadata"}
# One statement reads whole entries, so a concurrent write cannot part a text from its owner.
# CROSS JOIN keeps `embeddings` as the outer loop, which makes each batch a range scan.
_BATCH = """
    SELECT e.id, e.embedding_id, m.key,
           coalesce(m.string_value, m.int_value, m.float_value) AS value
    FROM (SELECT e.id, e.embedding_id FROM embeddings e
          CROSS JOIN segments s ON s.id = e.segment_id
          CROSS JOIN collections c ON c.id = s.collection
          WHERE c.name = ? AND e.id > ? ORDER BY e.id LIMIT 500) e
    LEFT JOIN embedding_metadata m ON m.id = e.id
    ORDER BY e.id
"""


def open_folder(target: str, settings: StoreSettings) -> Store | None:
    """Chroma's folder, or the SQLite file in it."""
    if scheme(target):
        return None
    file = Path(target, "chroma.sqlite3") if Path(target).is_dir() else Path(target)
    if not is_sqlite(file):
        return None
    database = Sqlite(file, settings.timeout)
    if not database.tables().keys() >= _TABLES:
        return None
    names = {row["name"] for row in database.rows("collections", ["name"])}
    return Collections(target, names, partial(_points, database), settings)


def _points(database: Sqlite, collection: str) -> Iterator[Point]:
    last = -1
    while cells := database.fetch(_BATCH, [collection, last]):
        payloads: dict[str, dict[str, object]] = {}
        for cell in cells:
            payloads.setdefault(cell["embedding_id"], {})[cell["key"]] = cell["value"]
        yield from payloads.items()
        last = cells[-1]["id"]
