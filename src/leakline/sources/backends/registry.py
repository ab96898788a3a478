"""Which backend a URL stands for."""

from collections.abc import Callable

from leakline.config.settings import BackendSettings
from leakline.model.errors import LeaklineError
from leakline.sources.backends import buckets
from leakline.sources.backends.address import Address
from leakline.sources.backends.backend import Backend
from leakline.sources.backends.clickhouse import ClickHouse
from leakline.sources.backends.jaeger import Jaeger
from leakline.sources.backends.langfuse import Langfuse
from leakline.sources.backends.langsmith import LangSmith
from leakline.sources.backends.mlflow import MLflow
from leakline.sources.backends.phoenix import Phoenix
from leakline.sources.backends.tempo import Tempo
from leakline.sources.stores.address import printable, scheme

_SERVERS: dict[str, Callable[[Address, BackendSettings], Backend]] = {
    "phoenix": Phoenix,
    "langfuse": Langfuse,
    "langsmith": LangSmith,
    "mlflow": MLflow,
    "jaeger": Jaeger,
    "tempo": Tempo,
    "clickhouse": ClickHouse,
}


def open_backend(url: str, settings: BackendSettings) -> Backend:
    """Checks the URL, and contacts nothing yet."""
    kind = scheme(url) or ""
    if kind in _SERVERS:
        return _SERVERS[kind](Address.parse(url), settings)
    if kind in buckets.EXTRAS:
        return buckets.Bucket(url)
    raise LeaklineError(
        f"{printable(url)}: say which backend this is, as in phoenix+https://HOST/PROJECT. The"
        f" known ones are {', '.join(_SERVERS)}, and files under s3://, gs:// and az://"
    )
