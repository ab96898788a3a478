"""LanceDB: a folder of tables, or an application's connection or table."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from leakline.config.settings import StoreSettings
from leakline.model.errors import LeaklineError
from leakline.sources.stores.address import printable, scheme
from leakline.sources.stores.clients import is_instance
from leakline.sources.stores.engine import Arguments, Call
from leakline.sources.stores.vector.engine import VectorEngine
from leakline.sources.stores.vector.filters import sql_literal
from leakline.sources.stores.vector.observed import Observer, in_memory
from leakline.sources.stores.vector.points import Database, FieldPath, Point, Reader, unconnected
from leakline.sources.stores.vector.store import wanted_fields

_SUFFIX = ".lance"


class LanceDB(VectorEngine):
    name = "lancedb"

    def at(self, target: str, settings: StoreSettings) -> Database | None:
        """The database's folder, or the folder of one table in it."""
        folder = Path(target)
        if scheme(target) or not folder.is_dir():
            return None
        is_table = folder.suffix == _SUFFIX and (folder / "_versions").is_dir()
        if not is_table and not any(folder.glob(f"*{_SUFFIX}/_versions")):
            return None

        def readers() -> dict[str, Reader]:
            try:
                import lancedb
            except ImportError:
                raise LeaklineError.missing_extra("lancedb", "Reading LanceDB") from None
            connection = lancedb.connect((folder.parent if is_table else folder).absolute())
            return _readers(connection, settings)

        only = folder.stem if is_table else None
        return Database(name=target, connect=unconnected(readers), only=only)

    def recognises(self, client: object) -> bool:
        return is_instance(client, "lancedb", "DBConnection", "Table")

    def behind(self, client: Any, settings: StoreSettings) -> Database:
        is_table = is_instance(client, "lancedb", "Table")

        def readers() -> dict[str, Reader]:
            if is_table:
                return {client.name: partial(_points, client, wanted_fields(settings))}
            return _readers(client, settings)

        def select(name: str, path: FieldPath, value: str | int) -> Iterator[Point]:
            column = ".".join("`" + part.replace("`", "``") + "`" for part in path)
            table = client if is_table else client.open_table(name)
            return _points(table, wanted_fields(settings), f"{column} = {sql_literal(value)}")

        connection = getattr(client, "_conn", client)
        return Database(
            name=printable(str(getattr(connection, "uri", self.name))),
            connect=unconnected(readers),
            only=client.name if is_table else None,
            select=select,
        )

    def observed(self, client: Any, observer: Observer) -> Sequence[Call]:
        # A query's other ways to give its results all go through these.
        on_query = [observer.read(path, _found) for path in ("to_arrow", "to_list", "to_pandas")]

        def of_table(table: Any) -> list[Call]:
            return [
                Call(path="search", returns=lambda _: on_query),
                observer.write("add", lambda _: str(table.name), _sent),
            ]

        if is_instance(client, "lancedb", "Table"):
            return of_table(client)
        return [Call(path=path, returns=of_table) for path in ("open_table", "create_table")]


def _readers(connection: Any, settings: StoreSettings) -> dict[str, Reader]:
    is_wanted = wanted_fields(settings)

    def points(name: str) -> Iterator[Point]:
        return _points(connection.open_table(name), is_wanted)

    return {name: partial(points, name) for name in connection.list_tables()}


def _points(
    table: Any, is_wanted: Callable[[str], bool], where: str | None = None
) -> Iterator[Point]:
    from pyarrow import types

    names = [field.name for field in table.schema if not types.is_fixed_size_list(field.type)]
    unfetched = dict.fromkeys(names)
    query = table.search().select([*filter(is_wanted, names)] or names[:1]).limit(None)
    for batch in (query.where(where) if where else query).to_batches():
        yield from (Point(None, unfetched | record) for record in batch.to_pylist())


def _found(_: Arguments, reply: Any) -> list[Point]:
    """Records in a list, an Arrow table or a pandas frame."""
    if hasattr(reply, "to_pylist"):
        vectors = [field.name for field in reply.schema if hasattr(field.type, "list_size")]
        reply = reply.drop_columns(vectors).to_pylist()
    elif hasattr(reply, "to_dict"):
        reply = reply.to_dict("records")
    records = (each if isinstance(each, dict) else vars(each) for each in in_memory(reply))
    return [Point(record.get("id"), record) for record in records]


def _sent(arguments: Arguments, _: object) -> list[Point]:
    return _found(arguments, arguments.get("data"))


ENGINE = LanceDB()
