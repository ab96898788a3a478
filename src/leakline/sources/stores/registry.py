"""Finds the engine for a path, a URL or an application's client object."""

from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name

from leakline.config.settings import StoreSettings
from leakline.model.errors import LeaklineError
from leakline.sources.files.files import STDIN, cannot_read
from leakline.sources.stores.address import printable, scheme
from leakline.sources.stores.engine import Engine, Retrieval, Store
from leakline.sources.stores.options import with_options

# Modules that expose `ENGINE`, in the order they are asked. Importing one, and asking it, must load
# no SDK.
_ENGINES = (
    "leakline.sources.stores.mem0",
    "leakline.sources.stores.vector.qdrant",
    "leakline.sources.stores.vector.chroma",
    "leakline.sources.stores.vector.pgvector",
    "leakline.sources.stores.vector.redis",
    "leakline.sources.stores.vector.milvus",
    "leakline.sources.stores.vector.lancedb",
    "leakline.sources.stores.vector.mongodb",
    "leakline.sources.stores.vector.langchain",
    "leakline.sources.stores.vector.llamaindex",
    "leakline.sources.stores.langgraph",
    "leakline.sources.stores.graphiti",
    "leakline.sources.stores.letta",
    "leakline.sources.stores.zep",
    "leakline.sources.stores.engram",
)
# These take any table or file, so they are asked after the engines of other packages.
_GENERIC = (
    "leakline.sources.stores.vector.pgvector:OWN_TABLES",
    "leakline.sources.stores.generic.tables:ENGINE",
    "leakline.sources.stores.generic.files:ENGINE",
)
_ENTRY_POINTS = "leakline.stores"


def store_of(store: object, settings: StoreSettings) -> Store:
    """The schema layer at a path or URL, or behind an engine's client."""
    if isinstance(store, str):
        return open_store(store, settings)
    engine = engine_of(store)
    if engine is None:
        raise LeaklineError(
            f"a {type(store).__name__} is not a store: give a path, a URL or an engine's client"
        )
    if (schema := engine.schema(store, settings)) is None:
        raise LeaklineError(
            f"this {engine.name} client gives no access to its rows: audit the database behind "
            "it, or observe its writes with leakline.Sensor"
        )
    return schema


def open_store(target: str, settings: StoreSettings) -> Store:
    """The schema layer at a path or URL, recognised by what is there."""
    if scheme(target) == "sqlite":
        target = target.partition("://")[2].removeprefix("/")
    target, settings = with_options(target, settings)
    if not scheme(target) and target != STDIN:
        _require_path(target)
    for engine in _engines():
        if (store := engine.open(target, settings)) is not None:
            return store
    raise LeaklineError(
        f"{printable(target)}: not a store that Leakline knows; give a JSON or CSV file, an SQLite"
        " file, a PostgreSQL URL, or the folder or URL of a vector database or a memory engine"
    )


def _require_path(target: str) -> None:
    try:
        Path(target).stat()
    except (FileNotFoundError, ValueError):
        raise LeaklineError(f"{printable(target)}: no such file or folder") from None
    except OSError as error:
        raise cannot_read(printable(target), error) from None


def engine_of(client: object) -> Engine | None:
    """The engine whose client an application's object is."""
    return next((engine for engine in _engines() if engine.recognises(client)), None)


def open_retrieval(target: str, settings: StoreSettings) -> Retrieval:
    """The retrieval path of a request, a command, a server's URL, or code given as module:name."""
    from leakline.sources.stores.generic import command, request
    from leakline.sources.stores.generic.templates import placeholders

    if target.startswith(command.PREFIX):
        return command.command_retrieval(target, settings)
    if scheme(target) and placeholders(target):
        return request.url_retrieval(target, settings)
    if not scheme(target) and target.lower().endswith((".http", ".rest")) and not _is_code(target):
        return request.file_retrieval(target, settings)
    if not scheme(target):
        return _imported_retrieval(target, settings)
    for engine in _engines():
        if (retrieval := engine.connect(target, settings)) is not None:
            return retrieval
    raise LeaklineError(
        f"{printable(target)}: not a server that Leakline can probe; for your own API, put"
        " {principal} and {query} in the URL"
    )


def _is_code(target: str) -> bool:
    return ":" in target and not Path(target).exists()


def _imported_retrieval(reference: str, settings: StoreSettings) -> Retrieval:
    from leakline.sources.stores.generic.application import Application
    from leakline.sources.stores.generic.function import function_retrieval

    application = Application(reference, settings.timeout)
    found = application.load()
    if engine := engine_of(found):
        retrieval = engine.retrieval(found, settings)
    else:
        retrieval = function_retrieval(found, reference) if callable(found) else None
    if retrieval is None:
        raise LeaklineError(
            f"{reference} is a {type(found).__name__}, which is neither a function nor a client"
            " that Leakline can probe"
        )
    return application.timed(retrieval)


def _engines() -> Iterator[Engine]:
    yield from (import_module(module).ENGINE for module in _ENGINES)
    yield from _plugins()
    yield from map(resolve_name, _GENERIC)


def _plugins() -> Iterator[Engine]:
    from importlib.metadata import entry_points

    for entry in entry_points(group=_ENTRY_POINTS):
        try:
            engine = entry.load()
        except Exception as error:
            message = f"the store plug-in {entry.name!r} cannot be loaded ({type(error).__name__})"
            raise LeaklineError(message) from error
        yield engine
