"""A store in a file of JSON, JSON lines, CSV or Parquet."""

from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from leakline.config.settings import StoreSettings
from leakline.model.observations import Observation
from leakline.sources.files.files import Input, open_input, source_name
from leakline.sources.files.json_records import decode_object
from leakline.sources.files.records import is_table, records
from leakline.sources.stores.address import scheme
from leakline.sources.stores.engine import Engine, Store, refuse_settings
from leakline.sources.stores.generic.columns import Columns
from leakline.sources.stores.generic.contract import row_decoder
from leakline.sources.stores.generic.fields import Field, row_fields
from leakline.sources.stores.generic.rows import rows_of


class FileStore(Struct, frozen=True):
    path: str
    fields: tuple[Field, ...]

    @property
    def name(self) -> str:
        return source_name(self.path)

    def read(self) -> Iterator[Observation]:
        with open_input(self.path) as opened:
            yield from rows_in(opened, self.fields)


def rows_in(opened: Input, fields: tuple[Field, ...]) -> Iterator[Observation]:
    columns = Columns(opened.name, fields, from_header=is_table(opened.head))
    mapped = any(field.mapped is not None for field in fields)
    decode = decode_object if mapped else row_decoder(opened.name, opened.head)
    found = records(opened, columns.is_wanted, decode)
    return rows_of(found, opened.name, columns, before=opened.first_line - 1)


class Files(Engine):
    name = "file"

    def open(self, target: str, settings: StoreSettings) -> Store | None:
        if scheme(target) or Path(target).is_dir():
            return None
        kind = "a file that is not an SQLite database"
        refuse_settings(source_name(target), kind, table=settings.table, query=settings.query)
        return FileStore(target, row_fields(settings.columns))


ENGINE = Files()
