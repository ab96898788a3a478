"""Neo4j, through transactions in read mode, in which the server refuses to write."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any
from urllib.parse import unquote

from leakline.config.settings import StoreSettings
from leakline.model.errors import LeaklineError
from leakline.sources.stores.address import CANNOT_CONNECT, printable, scheme, server_url
from leakline.sources.stores.clients import run_coroutine
from leakline.sources.stores.graphiti.backend import ONLY_GRAPH, Backend, Query


def at(target: str, settings: StoreSettings) -> Backend | None:
    if scheme(target) not in ("bolt", "neo4j"):
        return None
    url = server_url(target)
    auth = (unquote(url.username), unquote(url.password or "")) if url.username else None
    server = f"{url.scheme}://{url.netloc.rpartition('@')[2]}"
    database = settings.table or unquote(url.path.strip("/")) or None
    return _backend(printable(target), server, lambda: {"auth": auth}, database, settings.timeout)


def of_driver(driver: Any, settings: StoreSettings) -> Backend:
    # The SDK has no public way to ask a driver for its credentials.
    pool = driver.client._pool
    routed = hasattr(driver.client, "initial_addresses")
    server = f"{'neo4j' if routed else 'bolt'}://{pool.address}"

    def options() -> dict[str, Any]:
        config = pool.pool_config
        return {
            "auth": run_coroutine(config.auth.get_auth()),
            "encrypted": config.encrypted,
            "trusted_certificates": config.trusted_certificates,
            "ssl_context": config.ssl_context,
        }

    return _backend(server, server, options, driver._database, settings.timeout)


def _backend(
    name: str,
    server: str,
    options: Callable[[], Mapping[str, Any]],
    database: str | None,
    timeout: float,
) -> Backend:
    @contextmanager
    def graphs() -> Iterator[Mapping[str, Query]]:
        try:
            import neo4j
        except ImportError:
            raise LeaklineError.missing_extra("neo4j", "Reading Neo4j") from None

        with _explained(name):
            driver = neo4j.GraphDatabase.driver(
                server,
                connection_timeout=timeout,
                connection_acquisition_timeout=timeout,
                telemetry_disabled=True,
                # Or the driver logs a warning, with the query, for each label not yet in use.
                notifications_min_severity="OFF",
                **options(),
            )
        with driver:
            yield {ONLY_GRAPH: partial(_query, name, driver, database, timeout)}

    return Backend(name=name, graphs=graphs)


def _query(
    name: str,
    driver: Any,
    database: str | None,
    timeout: float,
    cypher: str,
    parameters: Mapping[str, Any],
) -> list[dict[str, Any]]:
    with (
        _explained(name),
        driver.session(database=database, default_access_mode="READ") as session,
        session.begin_transaction(timeout=timeout) as transaction,
    ):
        return [dict(record) for record in transaction.run(cypher, dict(parameters))]


@contextmanager
def _explained(name: str) -> Iterator[None]:
    from neo4j import exceptions

    try:
        yield
    except exceptions.AuthError:
        raise LeaklineError(f"{name}: the user or password was refused") from None
    except exceptions.Neo4jError as error:
        raise LeaklineError(f"{name}: Neo4j could not run a query ({error.code})") from None
    except (exceptions.DriverError, OSError, ValueError):
        raise LeaklineError(f"{name}: {CANNOT_CONNECT}") from None
