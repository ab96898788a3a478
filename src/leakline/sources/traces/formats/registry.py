"""The trace formats: ours, then those that other packages list under `leakline.formats`."""

from collections.abc import Iterator
from functools import cache, lru_cache

from leakline.model.errors import LeaklineError
from leakline.sources.files.json_scanner import Envelopes
from leakline.sources.traces.formats import (
    atr,
    clickhouse,
    console,
    datadog,
    jaeger,
    langfuse,
    langsmith,
    mlflow,
    opik,
    otlp_json,
    phoenix,
    weave,
    zipkin,
)
from leakline.sources.traces.formats.fields import fold
from leakline.sources.traces.formats.format import Format

BUILT_IN = (
    otlp_json.FORMAT,
    phoenix.FORMAT,
    console.FORMAT,
    langsmith.FORMAT,
    mlflow.FORMAT,
    datadog.FORMAT,
    weave.FORMAT,
    opik.FORMAT,
    langfuse.FORMAT,
    jaeger.FORMAT,
    clickhouse.FORMAT,
    zipkin.FORMAT,
    atr.FORMAT,
)
"""The first that fits a record reads it, so those with the loosest signatures come last."""

ENVELOPES: Envelopes = {key: {} for key in ("data", "runs", "items", "calls")} | {
    key: inner for format in BUILT_IN for key, inner in format.envelopes.items()
}


def formats() -> Iterator[Format]:
    """Other packages are searched only if it comes to them, since that is slow."""
    yield from BUILT_IN
    yield from _plug_ins()


@cache
def _plug_ins() -> list[Format]:
    from importlib.metadata import entry_points

    found = []
    for entry in sorted(entry_points(group="leakline.formats"), key=lambda entry: entry.name):
        try:
            format = entry.load()
        except Exception as error:
            raise LeaklineError(
                f"the format plug-in {entry.name} failed to load: {error}"
            ) from None
        if not isinstance(format, Format):
            raise LeaklineError(f"the format plug-in {entry.name} is not a Format")
        found.append(format)
    return found


@lru_cache(maxsize=64)
def format_of(keys: frozenset[str]) -> Format | None:
    """The format of a record with these folded keys."""
    return next((f for f in formats() if any(s <= keys for s in _signatures(f))), None)


def is_column(name: str) -> bool:
    return fold(name) in _columns()


@cache
def _columns() -> frozenset[str]:
    return frozenset(key for format in formats() for keys in _signatures(format) for key in keys)


def _signatures(format: Format) -> list[set[str]]:
    return [set(map(fold, signature.split())) for signature in format.signatures]
