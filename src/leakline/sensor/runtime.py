"""The parts of a running sensor: its hooks, its queue, and its worker in this process."""

import os
import threading
from collections.abc import Callable, Hashable, Iterator
from functools import partial
from types import MethodType
from typing import Any

from leakline.config.directory import Directory
from leakline.config.settings import Settings
from leakline.model.errors import LeaklineError
from leakline.model.findings import Finding
from leakline.model.observations import Observation
from leakline.sensor import functions, gaps, lifecycle
from leakline.sensor.caller import CallerResolver
from leakline.sensor.event_queue import EventQueue
from leakline.sensor.hooks import Hooks
from leakline.sensor.memory_spans import MemorySpans
from leakline.sensor.owners import OwnerTracker
from leakline.sensor.worker import LONG_WAIT_SECONDS, Worker
from leakline.sources.stores import prober, registry
from leakline.sources.stores.engine import Retrieval, Store
from leakline.sources.stores.generic.function import function_retrieval

_inherited: list[Worker] = []
"""A parent's workers. Collecting one in a child would close the parent's state from there."""


class SensorRuntime:
    """What `Sensor` delegates to, unless it is switched off."""

    def __init__(
        self,
        settings: Settings,
        on_finding: Callable[[Finding], object] | None,
        tracer_provider: object,
    ) -> None:
        self.queue = EventQueue()
        self._settings = settings
        self._gap_log = gaps.GapLog()
        self._hooks = Hooks(CallerResolver(settings), self.queue)
        self._watching = threading.RLock()
        self._owners: list[OwnerTracker] = []
        self._watched: dict[Hashable, tuple[object, Any, OwnerTracker]] = {}
        """By `_key`: the object (held so its id is not reused), its stand-in and its owners."""
        if settings.server.url and on_finding:
            self._gap_log.add(gaps.CALLBACK_UNUSED)
        spans = MemorySpans(tracer_provider)
        self._new_worker = partial(
            Worker, settings, on_finding, self.queue, self._owners, spans, self._gap_log
        )
        self.worker = self._new_worker()
        self.worker.start()
        lifecycle.register(self)

    def watch(self, target: object, store: object) -> Any:
        try:
            with self._watching:
                if self.queue.open and _key(target) not in self._watched:
                    self._watch(target, store)
        except Exception as error:
            self._gap_log.add(gaps.not_watched(target, error))
        return self._watched[_key(target)][1] if _key(target) in self._watched else target

    def probe(self, target: object) -> None:
        if self.queue.open:
            self.worker.flush(LONG_WAIT_SECONDS)  # so that recent writes are known
            self.worker.submit(self._probes(target))

    def uncalled_functions(self) -> list[str]:
        """The names of the watched functions whose wrapper has not returned a result yet."""
        wrapped = (
            owners for target, watched, owners in self._watched.values() if watched is not target
        )
        return sorted({owners.name for owners in wrapped if not owners.called})

    def close(self) -> None:
        lifecycle.unregister(self)
        self.queue.open = False
        with self._watching:
            self._hooks.remove()
        self.worker.close()

    def before_fork(self) -> None:
        self.worker.pause()

    def after_fork_in_parent(self) -> None:
        self.worker.resume()

    def after_fork_in_child(self) -> None:
        """The parent keeps what is queued. The child starts a thread at its first observed call."""
        _inherited.append(self.worker)
        self._watching = threading.RLock()
        self._gap_log.after_fork_in_child()
        for owners in self._owners:
            owners.reset()
        self.worker = self._new_worker()
        self.queue.reset(on_first=self.worker.start)

    def _watch(self, target: object, store: object) -> None:
        owners = self._owners_of(target, store)
        if engine := registry.engine_of(target):
            self._hooks.install(target, engine.calls(target, self._settings.store), owners)
            watched = target
        elif callable(target) and not isinstance(target, type):
            watched = self._hooks.around(target, functions.CALL, owners.name, owners)
        else:
            raise LeaklineError("it is neither a function nor a client of a supported engine")
        self._watched |= {_key(each): (each, watched, owners) for each in (target, watched)}
        self._owners.append(owners)
        self.worker.read_store(owners)

    def _owners_of(self, target: object, store: object) -> OwnerTracker:
        engine = registry.engine_of(target)
        if store is None and engine:
            store = target
        name = engine.name if engine else functions.name_of(target)
        return OwnerTracker(name, None if store is None else partial(self._schema_layer, store))

    def _schema_layer(self, store: object) -> Store | None:
        if isinstance(store, str | os.PathLike):
            return registry.open_store(os.fspath(store), self._settings.store)
        if engine := registry.engine_of(store):
            return engine.schema(store, self._settings.store)
        raise LeaklineError(f"a {type(store).__name__} is not a path, a URL or an engine's client")

    def _probes(self, target: object) -> Iterator[Observation]:
        try:
            retrieval = self._retrieval(target)
            watched = self._watched.get(_key(target))
            own = watched[2] if watched else self._owners_of(target, None)
            # A function that was given no store is asked for the rows of all that is watched.
            sources = [own] if own.expects_store else [*self._owners]
            rows = {row: None for owners in sources for row in owners.rows()}
            if not watched and own.expects_store:
                yield from rows
            directory = Directory(self._settings)
            yield from prober.probe([*rows], retrieval, self._settings.probe, directory=directory)
        except Exception as error:
            self._gap_log.add(gaps.not_probed(error))

    def _retrieval(self, target: object) -> Retrieval:
        engine = registry.engine_of(target)
        if engine and (retrieval := engine.retrieval(target, self._settings.store)):
            return retrieval
        if not callable(target):
            raise LeaklineError(f"a {type(target).__name__} has no retrieval path to ask")
        return function_retrieval(target, functions.name_of(target))


def _key(target: object) -> Hashable:
    """Each look-up of a method makes a new object, which must not be watched afresh."""
    return (id(target.__self__), id(target.__func__)) if type(target) is MethodType else id(target)
