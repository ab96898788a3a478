"""Read-only access to PostgreSQL."""

import math
import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from leakline.model.errors import LeaklineError
from leakline.sources.stores.address import CANNOT_CONNECT, printable, scheme

if TYPE_CHECKING:
    import psycopg

_BATCH_ROWS = 5000
_TABLES = """
    SELECT CASE WHEN pg_table_is_visible(c.oid) THEN c.relname::text
                ELSE n.nspname || '.' || c.relname END AS name,
           c.oid::regclass::text AS reference,
           array_agg(a.attname::text ORDER BY a.attnum) AS columns
    FROM pg_class c
    JOIN pg_namespace n ON n.oid = c.relnamespace
    JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
    WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT c.relispartition
      AND n.nspname !~ '^pg_' AND n.nspname != 'information_schema'
    GROUP BY c.oid, c.relname, n.nspname ORDER BY 1
"""
# With row_security off, a policy that would hide rows raises an error. Half a table must not pass
# for a clean store.
_SESSION = """
    SELECT set_config('statement_timeout', %s, true), set_config('row_security', 'off', true)
"""


def is_postgres(target: str) -> bool:
    return scheme(target) in ("postgres", "postgresql")


def quote(identifier: str) -> str:
    return '"' + identifier.replace('"', '""') + '"'


class Postgres:
    """Each call is one read-only transaction on a connection of its own."""

    def __init__(self, url: str, timeout: float = 30.0) -> None:
        """`url` may name a driver, as in SQLAlchemy's "postgresql+psycopg://"."""
        self.name = printable(url)
        self._url = re.sub(r"^[\w+]+://", "postgresql://", url)
        self._timeout = timeout

    def tables(self) -> dict[str, tuple[str, ...]]:
        """The columns of each table and view; one outside the search path is "schema.table"."""
        return {table["name"]: tuple(table["columns"]) for table in self.fetch(_TABLES)}

    def reference(self, table: str) -> str:
        """One of `tables()` as it is written in a query."""
        for found in self.fetch(_TABLES):
            if found["name"] == table:
                return str(found["reference"])
        raise LeaklineError(f"{self.name}: there is no table {table!r}")

    def rows(self, table: str, columns: Sequence[str] = ()) -> Iterator[dict[str, Any]]:
        """Every row of a table. The transaction has ended before the first one is yielded."""
        chosen = ", ".join(map(quote, columns)) or "*"
        return iter(self.fetch(f"SELECT {chosen} FROM {self.reference(table)}"))

    def fetch(self, query: str, parameters: Sequence[object] = ()) -> list[dict[str, Any]]:
        """The whole result of one query, whose placeholders are `%s`."""
        try:
            import psycopg
            from psycopg.rows import dict_row
        except ImportError:
            raise LeaklineError.missing_extra("postgres", "Reading PostgreSQL") from None

        rows: list[dict[str, Any]] = []
        try:
            with psycopg.connect(
                self._url,
                connect_timeout=math.ceil(self._timeout),
                fallback_application_name="leakline",
                client_encoding="utf8",
            ) as connection:
                connection.read_only = True
                connection.execute(_SESSION, [str(math.ceil(self._timeout * 1000))])
                # A named cursor takes exactly one SELECT, so a query cannot end the transaction
                # and go on to write. The timeout then applies to each batch.
                with connection.cursor("leakline", row_factory=dict_row) as cursor:
                    cursor.execute(query.encode(), parameters or None)
                    while batch := cursor.fetchmany(_BATCH_ROWS):
                        rows += batch
                connection.rollback()
        except psycopg.Error as error:
            raise LeaklineError(f"{self.name}: {self._explain(error)}") from None
        return rows

    def _explain(self, error: "psycopg.Error") -> str:
        import psycopg

        if isinstance(error, psycopg.errors.QueryCanceled):
            return f"the query took over {self._timeout:g} s; raise store.timeout"
        if isinstance(error, psycopg.DataError):  # its text quotes the value
            return f"a value cannot be read ({type(error).__name__})"
        if error.diag.message_primary:
            return error.diag.message_primary
        # libpq quotes a URL that it cannot parse, and takes part of an unescaped password for
        # the host.
        if isinstance(error, psycopg.ProgrammingError) or _is_misleading(self._url):
            return CANNOT_CONNECT
        return "cannot connect: " + str(error).partition("\n")[0].rpartition("failed: ")[2]


def _is_misleading(url: str) -> bool:
    credentials = url.partition("://")[2].rpartition("@")[0]
    return any(character in credentials for character in "@/?#")
