"""FalkorDB, through GRAPH.RO_QUERY, which neither writes nor creates a missing graph."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from datetime import datetime
from functools import partial
from typing import Any

from leakline.config.settings import StoreSettings
from leakline.model.errors import LeaklineError
from leakline.sources.stores.address import CANNOT_CONNECT, printable, scheme, server_url
from leakline.sources.stores.graphiti.backend import Backend, Query

_SCHEMES = ("redis", "rediss", "falkor", "falkors")
_ADDRESS_OPTIONS = ("host", "port", "username", "password", "credential_provider")


def at(target: str, settings: StoreSettings) -> Backend | None:
    if scheme(target) not in _SCHEMES:
        return None
    url = server_url(target).geturl()
    return _backend(printable(target), lambda sdk, limits: sdk.from_url(url, **limits), settings)


def of_driver(driver: Any, settings: StoreSettings) -> Backend:
    pool = driver.client.connection.connection_pool
    given = pool.connection_kwargs
    options = {key: given[key] for key in given if key in _ADDRESS_OPTIONS or key[:4] == "ssl_"}
    options |= {
        "ssl": "SSL" in pool.connection_class.__name__,
        "unix_socket_path": given.get("path"),
    }
    name = given.get("path") or f"redis://{given.get('host')}:{given.get('port')}"
    return _backend(name, lambda sdk, limits: sdk(**options, **limits), settings)


def _backend(
    name: str, connect: Callable[[Any, Mapping[str, float]], Any], settings: StoreSettings
) -> Backend:
    limits = {"socket_timeout": settings.timeout, "socket_connect_timeout": settings.timeout}

    @contextmanager
    def graphs() -> Iterator[Mapping[str, Query]]:
        try:
            from falkordb import FalkorDB
        except ImportError:
            raise LeaklineError.missing_extra("falkordb", "Reading FalkorDB") from None

        with _explained(name):
            server = connect(FalkorDB, limits)
        with closing(server):
            with _explained(name):
                # Searching for the group "" leaves an empty graph that the SDK cannot select.
                listed = sorted(filter(None, server.list_graphs()))
            if settings.table and settings.table not in listed:
                raise LeaklineError(f"{name}: there is no graph {settings.table!r}")
            chosen = [settings.table] if settings.table else listed
            yield {graph: partial(_query, name, server, graph) for graph in chosen}

    return Backend(name=name, graphs=graphs)


def _query(
    name: str, server: Any, graph: str, cypher: str, parameters: Mapping[str, Any]
) -> list[dict[str, Any]]:
    given = {k: v.isoformat() if isinstance(v, datetime) else v for k, v in parameters.items()}
    with _explained(f"{name}: graph {graph}"):
        result = server.select_graph(graph).ro_query(cypher, given)
    columns = [column for _, column in result.header]
    return [dict(zip(columns, values, strict=True)) for values in result.result_set]


@contextmanager
def _explained(place: str) -> Iterator[None]:
    from redis import exceptions

    try:
        yield
    except exceptions.AuthenticationError:
        raise LeaklineError(f"{place}: the user or password was refused") from None
    except exceptions.NoPermissionError:
        message = f"{place}: the user needs the ACL ~* +info +graph.list +graph.ro_query"
        raise LeaklineError(message) from None
    except exceptions.TimeoutError:
        raise LeaklineError(f"{place}: no answer in time; raise store.timeout") from None
    except (exceptions.ConnectionError, ValueError):
        raise LeaklineError(f"{place}: {CANNOT_CONNECT}") from None
    except exceptions.RedisError as error:
        plain_redis = str(error).startswith("unknown command")
        cause = "the server is not FalkorDB" if plain_redis else "FalkorDB could not run a query"
        raise LeaklineError(f"{place}: {cause}") from None
