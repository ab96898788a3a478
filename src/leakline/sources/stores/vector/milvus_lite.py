"""The files of Milvus Lite 3, which its own client locks and rewrites when it opens them.

A collection is a manifest of Parquet files, and a write-ahead log in Arrow's stream format. Both
hold inserts and deletions with sequence numbers, and the highest number of a key decides.
"""

import json
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from leakline.config.settings import StoreSettings
from leakline.model.errors import LeaklineError
from leakline.sources.stores.generic.cells import as_object
from leakline.sources.stores.sqlite import Sqlite, is_sqlite
from leakline.sources.stores.vector.points import Database, Point, Reader, unconnected
from leakline.sources.stores.vector.store import wanted_fields

DYNAMIC = "$meta"
"""The field that holds, as JSON, all those that the schema does not declare."""
_DEFAULT_PARTITION = "_default"
_NEWEST_FORMAT = 2
_ATTEMPTS = 3


def at(target: str, settings: StoreSettings) -> Database | None:
    folder = Path(target)
    if is_sqlite(folder) and "collection_meta" in Sqlite(folder, settings.timeout).tables():
        raise LeaklineError(
            f"{target}: a file of Milvus Lite 2 can be read only through its client; in Python,"
            " give leakline.audit the MilvusClient"
        )
    if not ((folder / "collections").is_dir() and (folder / "databases").is_dir()):
        return None

    def readers() -> dict[str, Reader]:
        found: dict[str, Reader] = {}
        for root in (folder, *(folder / "databases").iterdir()):
            for schema in root.glob("collections/*/schema.json"):
                name = schema.parent.name if root == folder else f"{root.name}/{schema.parent.name}"
                found[name] = partial(_points, name, schema.parent, wanted_fields(settings))
        return found

    return Database(name=target, connect=unconnected(readers), explain=_explain)


def place_of(collection: str, partition: str | None) -> str | None:
    return f"{collection}/{partition}" if partition and partition != _DEFAULT_PARTITION else None


def _explain(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"a file cannot be read: {error.strerror}"
    return f"a file is damaged ({type(error).__name__}); check that pymilvus can open a copy"


def _points(name: str, folder: Path, is_wanted: Callable[[str], bool]) -> list[Point]:
    """Read a collection, and start again if a running Milvus Lite changed its manifest."""
    for attempt in range(1, _ATTEMPTS + 1):
        manifest = _manifest(folder)
        try:
            points = _read(name, folder, manifest, is_wanted)
        except (OSError, ValueError):  # the log may end in a batch that is still being written
            if attempt == _ATTEMPTS:
                raise
        else:
            if _manifest(folder) == manifest:
                return points
    raise LeaklineError(f"{folder}: it kept changing while it was read; retry or audit a copy")


def _manifest(folder: Path) -> dict[str, Any]:
    """The collection's manifest, or an empty one while all its rows are still in the log."""
    file = folder / "manifest.json"
    manifest: dict[str, Any] = (
        json.loads(file.read_bytes()) if file.exists() else {"partitions": {}}
    )
    if manifest.get("manifest_format_version", 1) > _NEWEST_FORMAT:
        raise LeaklineError(
            f"{folder}: this format of Milvus Lite is newer than Leakline knows; in Python, give"
            " leakline.audit the MilvusClient"
        )
    return manifest


def _read(
    name: str, folder: Path, manifest: dict[str, Any], is_wanted: Callable[[str], bool]
) -> list[Point]:
    schema = json.loads((folder / "schema.json").read_bytes())
    types = {field["name"]: field["dtype"] for field in schema["fields"]}
    key = next(field["name"] for field in schema["fields"] if field["is_primary"])
    unfetched = dict.fromkeys(field for field, kind in types.items() if "vector" not in kind)
    wanted = {"_seq", "_partition", DYNAMIC, key, *filter(is_wanted, unfetched)}
    is_keyed = any(field.get("is_partition_key") for field in schema["fields"])

    latest: dict[object, tuple[int, Point | None]] = {}
    for file, partition, deletes in _files(folder, manifest):
        for record in _records(file, wanted):
            number, logged = record.pop("_seq"), record.pop("_partition", None)
            if number < latest.get(record[key], (-1, None))[0]:
                continue
            fields = unfetched | as_object(record.pop(DYNAMIC, None)) | record
            fields |= {f: as_object(fields[f]) for f in record if types[f] == "json"}
            place = None if is_keyed else place_of(name, partition or logged)
            latest[record[key]] = number, None if deletes else Point(record[key], fields, place)
    return [point for _, point in latest.values() if point]


def _files(folder: Path, manifest: dict[str, Any]) -> Iterator[tuple[Path, str | None, bool]]:
    """Each file, its partition unless its rows name theirs, and whether it holds deletions."""
    for partition, files in manifest["partitions"].items():
        for kind in ("data", "delta"):
            for path in files[f"{kind}_files"]:
                yield folder / "partitions" / partition / path, partition, kind == "delta"
    for log in sorted(folder.glob("wal/wal_*.arrow")):
        yield log, None, log.name.startswith("wal_delta")


def _records(file: Path, wanted: set[str]) -> Sequence[dict[str, Any]]:
    try:
        from pyarrow import ipc, memory_map, parquet
    except ImportError:
        raise LeaklineError.missing_extra("milvus", "Reading Milvus Lite") from None

    if file.suffix == ".parquet":
        with parquet.ParquetFile(file) as opened:
            return opened.read([*wanted.intersection(opened.schema_arrow.names)]).to_pylist()
    if not file.stat().st_size:
        return []
    with memory_map(str(file)) as mapped:  # so that the pages of vectors are never touched
        table = ipc.open_stream(mapped).read_all()
        table = table.select([*wanted.intersection(table.column_names)])
        table.validate(full=True)
        return table.to_pylist()
