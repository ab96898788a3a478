"""Reads aliases and groups from the files and queries under `[identity.sources]`."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from msgspec import structs

from leakline.config.loading import is_query
from leakline.config.settings import IdentitySources, Settings
from leakline.model.coverage import Gap
from leakline.model.errors import LeaklineError

_TABLES = ("aliases", "groups", "access_groups")
_ALIAS_HEADINGS = r"^(user|principal|main)?[ _]?id$|^user$", r"alias|address|mail"
_GROUP_HEADINGS = r"group|team|role|household", r"member|user|principal|mail"
"""What the columns of a key and of a value are called."""
_HEADING = re.compile("|".join((*_ALIAS_HEADINGS, *_GROUP_HEADINGS)), re.IGNORECASE)


def with_identity_sources(settings: Settings) -> Settings:
    """Add the sources' aliases and groups to the settings. Raises if one is damaged."""
    identity = settings.identity
    if identity.sources == IdentitySources():
        return settings
    for table in _TABLES:
        if source := getattr(identity.sources, table):
            merged = {key: [*values] for key, values in getattr(identity, table).items()}
            try:
                for key, value in _pairs(table, _records(source, settings)):
                    merged.setdefault(key, []).append(value)
            except LeaklineError as error:
                raise LeaklineError(f"identity.sources.{table}: {error}") from None
            added = {key: tuple(dict.fromkeys(values)) for key, values in merged.items()}
            identity = structs.replace(identity, **{table: added})
    return structs.replace(settings, identity=identity)


def _records(source: str, settings: Settings) -> Iterator[Mapping[str, Any]]:
    # Imported here, since most runs have no source and every command loads this module.
    from leakline.sources.files.files import open_input
    from leakline.sources.files.records import records
    from leakline.sources.stores.database import open_database

    if is_query(source):
        database = open_database(settings.identity.sources.database or "", settings.store)
        if database is None:
            raise LeaklineError(
                "a query needs identity.sources.database, an SQLite file or a PostgreSQL URL"
            )
        yield from database.fetch(source)
        return
    with open_input(source) as opened:
        for record in records(opened, lambda name: bool(_HEADING.search(name))):
            if isinstance(record, Gap):
                line = f":{record.line}" if record.line else ""
                raise LeaklineError(f"{opened.name}{line}: {record.unit} {record.message}")
            yield record.value


def _pairs(table: str, records: Iterator[Mapping[str, Any]]) -> Iterator[tuple[str, str]]:
    """The key and the value in each record. A value may be a list."""
    from leakline.sources.stores.generic.cells import as_label, as_list

    columns: list[str] = []
    empty = True
    for record in records:
        columns = columns or _columns(table, [*record])
        key, values = as_label(record.get(columns[0])), record.get(columns[1])
        listed = as_list(values)
        for value in map(as_label, [values] if listed is None else listed):
            if key and value:
                empty = False
                yield key, value
    if empty:
        raise LeaklineError("there are no rows with both values")


def _columns(table: str, names: list[str]) -> list[str]:
    """Pick the key and value columns by their headings, or by order if there are just two."""
    key, value = _ALIAS_HEADINGS if table == "aliases" else _GROUP_HEADINGS
    keys = [name for name in names if re.search(key, name.casefold())]
    values = [name for name in names if re.search(value, name.casefold()) and name not in keys]
    if len(keys) == len(values) == 1:
        return keys + values
    if len(names) == 2 and (keys or values):
        return names[::-1] if keys == names[1:] or values == names[:1] else names
    example = "user_id and alias" if table == "aliases" else "group and member"
    raise LeaklineError(f"there must be two columns with headings such as {example}")
