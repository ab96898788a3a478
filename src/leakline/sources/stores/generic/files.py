"""A store in a file of JSON, JSON lines, CSV or Parquet."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from msgspec import Struct

from leakline.config.settings import StoreSettings
from leakline.model.coverage import Gap
from leakline.model.errors import LeaklineError
from leakline.model.observations import Observation
from leakline.sources.files import gaps
from leakline.sources.files.files import Input, open_input, source_name
from leakline.sources.files.json_records import decode_object, json_lines
from leakline.sources.files.parts import Part, can_split, open_part, with_file_lines
from leakline.sources.files.records import Record, is_paged, is_table, records
from leakline.sources.stores.address import scheme
from leakline.sources.stores.engine import Engine, Store, refuse_settings
from leakline.sources.stores.generic.columns import Columns
from leakline.sources.stores.generic.contract import row_decoder
from leakline.sources.stores.generic.fields import Field, row_fields
from leakline.sources.stores.generic.rows import missing_columns, rows_of


class FileStore(Struct, frozen=True):
    path: str
    fields: tuple[Field, ...]

    @property
    def name(self) -> str:
        return source_name(self.path)

    def read(self) -> Iterator[Observation]:
        with open_input(self.path) as opened:
            yield from rows_in(opened, self.fields)

    def can_split(self) -> bool:
        """Whether separate processes may each read a part of the file with `read_part`.

        No part can tell that a column is missing from all of them, so the first record must have
        every column that is needed.
        """
        with suppress(LeaklineError):  # `read` will report it
            if can_split(self.path):
                with open_input(self.path) as opened:
                    columns = self._first_columns(opened)
                    return not (is_paged(opened.head) or any(missing_columns(self.name, columns)))
        return False

    def read_part(self, part: Part) -> Iterator[Observation]:
        """The rows in a part from `files.parts.split`."""
        with open_input(self.path) as opened:
            columns, decode = self._first_columns(opened), _decoder(opened, self.fields)
        before = cache(lambda: _count_records(Part(part.path, 0, part.start)))
        with open_part(part) as opened:
            found = gaps.capped(json_lines(opened, {}, decode), self.name)
            rows = rows_of(found, self.name, columns, before, complete=True)
            yield from with_file_lines(rows, part)

    def _first_columns(self, opened: Input) -> Columns:
        """The columns, after they have been shown the first record of a file of JSON lines."""
        columns = Columns(self.name, self.fields)
        if isinstance(first := next(json_lines(opened, {}), None), Record):
            columns.pick(first.value)
        return columns


def rows_in(opened: Input, fields: tuple[Field, ...]) -> Iterator[Observation]:
    columns = Columns(opened.name, fields, from_header=is_table(opened.head))
    found = records(opened, columns.is_wanted, _decoder(opened, fields))
    return rows_of(found, opened.name, columns, before=lambda: opened.first_line - 1)


def _decoder(opened: Input, fields: tuple[Field, ...]) -> Callable[[bytes], Any]:
    mapped = any(field.mapped is not None for field in fields)
    return decode_object if mapped else row_decoder(opened.name, opened.head)


def _count_records(part: Part) -> int:
    with open_part(part) as opened:
        return sum(not isinstance(item, Gap) for item in json_lines(opened, {}))


class Files(Engine):
    name = "file"

    def open(self, target: str, settings: StoreSettings) -> Store | None:
        if scheme(target) or Path(target).is_dir():
            return None
        kind = "a file that is not an SQLite database"
        refuse_settings(source_name(target), kind, table=settings.table, query=settings.query)
        return FileStore(target, row_fields(settings.columns))


ENGINE = Files()
