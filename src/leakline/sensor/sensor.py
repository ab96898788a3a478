"""`leakline.Sensor`, the public class."""

import os
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Self, TypeVar, cast

from msgspec import structs

from leakline.config.loading import load_settings
from leakline.config.settings import Settings
from leakline.config.switch import disabled
from leakline.model.errors import LeaklineError
from leakline.model.findings import Finding
from leakline.model.report import Report
from leakline.sensor import gaps
from leakline.sensor.gaps import GapLog, with_gaps
from leakline.sensor.runtime import SensorRuntime
from leakline.sources.stores.identities import with_identity_sources

if TYPE_CHECKING:
    from opentelemetry.sdk.trace import SpanProcessor
    from opentelemetry.trace import TracerProvider

T = TypeVar("T")


class Sensor:
    """Observes memory calls and spans in this process, and judges them in the background.

    Nothing here raises into the application. Whatever fails, a bad setting included, is logged
    to the `leakline` logger and named in the coverage of `report`.

    Args:
        state: A directory in which to keep owners and findings. Processes may share one.
        server: The URL of `leakline serve`. The sensor then only forwards what it sees.
        on_finding: Called once for each new finding, as a rule on the sensor's thread.
        config: A settings file to read in place of ./leakline.toml.
        tracer_provider: Where the spans of memory calls go, if not to the global provider.
        **settings: Any other setting of leakline.toml, as in `boundary="tenant"`.
    """

    def __init__(
        self,
        *,
        state: str | os.PathLike[str] | None = None,
        server: str | Mapping[str, object] | None = None,
        on_finding: Callable[[Finding], object] | None = None,
        config: str | os.PathLike[str] | None = None,
        tracer_provider: "TracerProvider | None" = None,
        **settings: object,
    ) -> None:
        self._runtime: SensorRuntime | None = None
        self._why_off = GapLog()
        if variable := disabled():
            self._why_off.add(gaps.disabled(variable))
            return
        try:
            if state is not None:
                settings["state.dir"] = os.fspath(state)
            if server is not None:  # a mapping is the `[server]` table, as for any other setting
                settings["server" if isinstance(server, Mapping) else "server.url"] = server
            loaded = load_settings(None if config is None else os.fspath(config), settings)
            loaded = with_identity_sources(loaded)
            self._runtime = SensorRuntime(
                _checked(self._adjusted(loaded), state is not None), on_finding, tracer_provider
            )
        except Exception as error:
            self._why_off.add(gaps.bad_settings(error))

    def watch(self, target: T, *, store: object = None) -> T:
        """Observe a client's reads and writes, or a retrieval function's results.

        A client is hooked in place and returned. A function is returned in a wrapper, so this
        also serves as a decorator.

        Args:
            target: The client of a memory engine or a vector database, a LangChain or LlamaIndex
                vector store or retriever, or a function.
            store: Where to read whose each row is, if `target` itself cannot tell: a path, a URL
                or an engine's client.
        """
        return cast(T, self._runtime.watch(target, store)) if self._runtime else target

    def span_processor(self) -> "SpanProcessor":
        """A processor that gives the spans of an OpenTelemetry provider to this sensor."""
        from opentelemetry.sdk.trace import SpanProcessor

        from leakline.sensor.span_processor import SensorProcessor

        if not (runtime := self._runtime):
            return SpanProcessor()
        return SensorProcessor(runtime.queue, lambda seconds: runtime.worker.flush(seconds))

    def probe(self, target: object) -> None:
        """Ask as each principal for the others' rows, and return when that is done.

        Args:
            target: A client, or a function of a principal and a query.
        """
        if self._runtime:
            self._runtime.probe(target)

    def report(self) -> Report:
        """Wait for queued work, read the stores again and judge everything. Works after `close`."""
        if self._runtime:
            return self._runtime.worker.report()
        return with_gaps(None, self._why_off.gaps)

    def close(self) -> None:
        """Take the hooks off and finish queued work. This also happens when the process exits."""
        if self._runtime:
            self._runtime.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _adjusted(self, settings: Settings) -> Settings:
        return settings


def _checked(settings: Settings, given_state: bool) -> Settings:
    """A forwarding sensor ignores the state of a settings file that it shares with its server."""
    if not settings.server.url:
        return settings
    from leakline.sensor.forwarding import check_url, load_transport

    check_url(settings.server.url)
    if given_state:
        raise LeaklineError("a sensor takes a state or a server, not both")
    load_transport()
    return structs.replace(settings, state=structs.replace(settings.state, dir=None))
