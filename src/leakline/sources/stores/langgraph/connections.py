"""Finds the database behind a store or checkpointer, to read it on a read-only connection."""

from collections.abc import Coroutine
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, urlencode

from leakline.model.errors import LeaklineError
from leakline.sources.stores.database import Database
from leakline.sources.stores.postgres import Postgres
from leakline.sources.stores.sqlite import Sqlite

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

_MAIN_FILE = "SELECT file FROM pragma_database_list WHERE name = 'main'"


def database_of(client: Any, timeout: float) -> Database | None:
    """None for a back end that is neither PostgreSQL nor an SQLite file."""
    connection: Any = getattr(client, "conn", None)
    drivers = {cls.__module__.partition(".")[0] for cls in connection.__class__.__mro__}
    if "psycopg" in drivers:
        info = connection.info
        return _postgres(info.dsn, {"password": info.password}, timeout)
    if "psycopg_pool" in drivers:
        conninfo, options = connection.conninfo, connection.kwargs or {}
        if callable(conninfo) or callable(options):  # credentials that are fetched for each use
            return None
        return _postgres(conninfo, options, timeout)
    if "sqlite3" in drivers:
        with client.lock:
            [(file,)] = connection.execute(_MAIN_FILE).fetchall()
    elif "aiosqlite" in drivers:
        [(file,)] = on_loop(client.loop, _main_file(connection), timeout)
    else:
        return None
    return Sqlite(file, timeout) if file else None


def on_loop(loop: "AbstractEventLoop", call: Coroutine[Any, Any, Any], timeout: float) -> Any:
    """Waits for a call of an async client, which works only on the loop that made it."""
    import asyncio

    try:
        blocked = asyncio.get_running_loop() is loop
    except RuntimeError:
        blocked = False
    if blocked or not loop.is_running():
        call.close()
        raise LeaklineError(
            "an async LangGraph store needs its event loop to keep running;"
            " call Leakline through `await asyncio.to_thread(...)`"
        )
    return asyncio.run_coroutine_threadsafe(asyncio.wait_for(call, timeout), loop).result(timeout)


async def _main_file(connection: Any) -> Any:
    return await connection.execute_fetchall(_MAIN_FILE)


def _postgres(conninfo: str, options: dict[str, Any], timeout: float) -> Postgres:
    from psycopg.conninfo import conninfo_to_dict
    from psycopg.pq import Conninfo

    keywords = {option.keyword.decode() for option in Conninfo.get_defaults()}
    given = conninfo_to_dict(conninfo) | options
    parts = {name: str(value) for name, value in given.items() if name in keywords and value}
    # libpq lets parameters override the rest of a URL, so that part serves only as a name.
    place = "/".join(quote(parts.get(name, ""), safe="") for name in ("host", "dbname"))
    return Postgres(f"postgresql://{place}?{urlencode(parts, quote_via=quote)}", timeout)
