"""Kuzu: a private copy of the file, or a new connection to the application's open database."""

import math
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from leakline.config.settings import StoreSettings
from leakline.model.errors import LeaklineError
from leakline.sources.stores.address import scheme
from leakline.sources.stores.engine import refuse_settings
from leakline.sources.stores.graphiti.backend import ONLY_GRAPH, Backend, Query

_MAGIC = b"KUZU"
_SIDE_FILES = (".wal", ".shadow")
_COPY_ATTEMPTS = 5
# Kuzu cannot index the text of an edge, so Graphiti keeps each fact as a node.
_FACTS = "(a:Entity)-[:RELATES_TO]->(n:RelatesToNode_)-[:RELATES_TO]->(b:Entity)"


def at(target: str, settings: StoreSettings) -> Backend | None:
    if scheme(target) or not _is_kuzu(Path(target)):
        return None
    refuse_settings(target, "a Kuzu file, which holds one graph", table=settings.table)
    return _backend(target, partial(_open_copy, Path(target)), settings.timeout)


def of_driver(driver: Any, settings: StoreSettings) -> Backend:
    path = str(driver.db.database_path)
    name = "graphiti" if path in ("", ":memory:") else path
    return _backend(name, partial(nullcontext, driver.db), settings.timeout)


def _is_kuzu(path: Path) -> bool:
    try:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            return file.read(len(_MAGIC)) == _MAGIC
    except OSError:
        return False


def _backend(
    name: str, database: Callable[[], AbstractContextManager[Any]], timeout: float
) -> Backend:
    @contextmanager
    def graphs() -> Iterator[Mapping[str, Query]]:
        with database() as opened:
            yield {ONLY_GRAPH: partial(_query, name, opened, timeout)}

    return Backend(name=name, graphs=graphs, facts=_FACTS)


def _query(
    name: str, database: Any, timeout: float, cypher: str, parameters: Mapping[str, Any]
) -> list[dict[str, Any]]:
    import kuzu

    given = {key: value for key, value in parameters.items() if value is not None}
    try:
        # Closing the connection ends its transaction.
        with kuzu.Connection(database) as connection:
            connection.set_query_timeout(math.ceil(timeout * 1000))
            connection.execute("BEGIN TRANSACTION READ ONLY")
            result: Any = connection.execute(cypher, given)
            with closing(result):
                return list(result.rows_as_dict())
    except RuntimeError as error:
        raise LeaklineError(f"{name}: {_explain(error, timeout)}") from None


def _explain(error: RuntimeError, timeout: float) -> str:
    if str(error).startswith("Interrupted"):
        return f"the query took over {timeout:g} s; raise store.timeout"
    if str(error).startswith("Binder exception"):
        return "the Kuzu database lacks Graphiti's tables or full-text indices"
    return "Kuzu could not run a query"


@contextmanager
def _open_copy(path: Path) -> Iterator[Any]:
    """Open a private copy of the file, since Kuzu locks it even against readers."""
    try:
        import kuzu
    except ImportError:
        raise LeaklineError.missing_extra("kuzu", "Reading a Kuzu file") from None

    with TemporaryDirectory(prefix="leakline-") as folder:
        copy = Path(folder, "graph")
        try:
            _copy(path, copy)
            database = kuzu.Database(copy)
        except OSError as error:
            raise LeaklineError(f"{path}: cannot be copied: {error.strerror}") from None
        except (RuntimeError, IndexError, ValueError, MemoryError):
            message = f"{path}: damaged, or not written by Kuzu {kuzu.__version__}"
            raise LeaklineError(message) from None
        with closing(database):
            yield database


def _copy(path: Path, copy: Path) -> None:
    """Copies the file and its log during a moment in which none of them changes."""
    for _ in range(_COPY_ATTEMPTS):
        for stale in copy.parent.iterdir():
            stale.unlink()
        before = _versions(path)
        try:
            for suffix in before:
                shutil.copyfile(f"{path}{suffix}", f"{copy}{suffix}")
        except FileNotFoundError:  # a checkpoint removed the log
            continue
        if "" in before and _versions(path) == before:
            return
    raise LeaklineError(
        f"{path}: kept changing while it was copied; audit a backup, or the application's client"
    )


def _versions(path: Path) -> dict[str, tuple[int, int]]:
    """The size and time of each file of the database, by suffix."""
    files = {suffix: Path(f"{path}{suffix}") for suffix in ("", *_SIDE_FILES)}
    stats = {suffix: file.stat() for suffix, file in files.items() if file.exists()}
    return {suffix: (stat.st_size, stat.st_mtime_ns) for suffix, stat in stats.items()}
