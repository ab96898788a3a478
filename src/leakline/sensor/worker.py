"""The sensor's background thread: drains the queue into a sink, and has stores read again."""

import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from leakline.config.settings import Settings
from leakline.model.coverage import Gap
from leakline.model.findings import Finding
from leakline.model.observations import Observation
from leakline.model.report import Report
from leakline.sensor import gaps
from leakline.sensor.calls import unobserved
from leakline.sensor.event_queue import EventQueue
from leakline.sensor.gaps import GapLog, with_gaps
from leakline.sensor.memory_spans import MemorySpans
from leakline.sensor.owners import OwnerTracker
from leakline.sensor.pacing import giving_way
from leakline.sensor.sinks import LazySink
from leakline.sensor.span_reading import raw_span
from leakline.sensor.translation import CallTranslator, ObservedCall

LONG_WAIT_SECONDS = 30.0
"""The longest wait for a store or for the worker, where the host has asked for a result."""
_SHORT_WAIT_SECONDS = 2.0
"""The longest wait where the host has not asked, or where waiting would block its event loop."""
_TICK_SECONDS = 0.2


class Worker:
    """Any thread may call any method, and none of them raises."""

    def __init__(
        self,
        settings: Settings,
        on_finding: Callable[[Finding], object] | None,
        queue: EventQueue,
        watched: Sequence[OwnerTracker],
        spans: MemorySpans,
        gap_log: GapLog,
    ) -> None:
        self._queue = queue
        self._watched = watched
        self._spans = spans
        self._gap_log = gap_log
        self._sink = LazySink(settings, on_finding, gap_log)
        self._state_dir = settings.state.dir and Path(settings.state.dir).expanduser().absolute()
        self._translator = CallTranslator(settings)
        self._busy = threading.RLock()  # re-entrant, so that on_finding may ask for a report
        self._paused = False
        self._closing = threading.Event()
        self._closing_wait = LONG_WAIT_SECONDS
        self._thread = threading.Thread(target=self._run, name="leakline-sensor", daemon=True)
        self._last: Report | None = None
        self._closed = False

    def start(self) -> None:
        with self._guarded():
            self._thread.start()

    def read_store(self, owners: OwnerTracker) -> None:
        owners.refresh(self._submit_store)

    def submit(self, observations: Iterable[Observation]) -> None:
        with self._guarded(), unobserved():
            self._sink().submit(observations)

    def flush(self, seconds: float) -> bool:
        """Whether all that was queued could be stored within about this time."""
        with self._locked(seconds) as granted:
            if granted and not self._closed:
                self._drain_queue()
        return granted

    def report(self) -> Report:
        with self._locked(LONG_WAIT_SECONDS) as granted:
            if granted and not self._closed:
                self._settle(self._watched, _longest_wait())
        more = [gap for owners in self._watched for gap in owners.gaps()]
        if not granted:
            more.append(gaps.STUCK)
        return with_gaps(self._last, [*self._gap_log.gaps, *more])

    def close(self) -> None:
        """The thread does the last work, so that the host can stop waiting if it hangs."""
        self._closing_wait = _longest_wait()
        self._closing.set()
        if self._thread.ident is None:
            self._closed = True
        elif self._thread is not threading.current_thread():
            self._thread.join(LONG_WAIT_SECONDS)
            if self._thread.is_alive():
                self._give_up()

    def pause(self) -> None:
        """Wait for the thread to be idle before a fork, so that the child inherits no held lock."""
        self._paused = self._busy.acquire(timeout=_SHORT_WAIT_SECONDS)
        for owners in self._watched:
            owners.wait(_SHORT_WAIT_SECONDS)

    def resume(self) -> None:
        if self._paused:
            self._paused = False
            self._busy.release()

    def _give_up(self) -> None:
        gaps.log(gaps.STUCK)
        if self._state_dir:
            from leakline.pipeline.data_loss import leave_marker

            leave_marker(self._state_dir, "loss-unfinished")

    def _run(self) -> None:
        while not self._closing.wait(_TICK_SECONDS):
            with self._locked():
                self._drain_queue()
                self._sink().step()
        with self._locked():
            self._settle([], self._closing_wait)
        with self._locked():
            self._closed = True
            self._sink().close()

    def _drain_queue(self) -> None:
        entries, dropped = self._queue.take()
        if dropped:
            self._gap_log.add(gaps.dropped(dropped))
        observations = [each for entry in giving_way(entries) for each in self._observations(entry)]
        # A read is judged as it arrives, so the owners of its rows should be there first.
        for owners in self._watched:
            if owners.due:
                self.read_store(owners)
        if observations:
            for owners in self._watched:
                owners.wait(_SHORT_WAIT_SECONDS)
            self._sink().submit(observations)
        if losses := self._gap_log.unrecorded.take():
            self._sink().record_losses(losses)

    def _observations(self, entry: object) -> Iterator[Observation]:
        try:
            if isinstance(entry, ObservedCall):
                yield from self._translator.observations(entry, self._trace(entry))
            elif isinstance(entry, Gap):
                self._gap_log.add(entry)
            else:
                yield raw_span(entry)
        except Exception as error:
            self._gap_log.add(gaps.failed(error))

    def _trace(self, observed: ObservedCall) -> tuple[str, str] | None:
        try:
            return self._spans.emit(observed)
        except Exception:  # the host's own span processors failed, which costs only the span
            return None

    def _settle(self, afresh: Sequence[OwnerTracker], seconds: float) -> None:
        self._drain_queue()
        for owners in self._watched:
            owners.wait(seconds)
            if owners.outdated or owners in afresh:
                self.read_store(owners)
                owners.wait(seconds)
        self._last = self._sink().report()

    def _submit_store(self, observations: Iterable[Observation]) -> None:
        with unobserved():
            self._sink().submit_store(giving_way(observations))

    @contextmanager
    def _locked(self, seconds: float = -1) -> Iterator[bool]:
        granted = self._busy.acquire(timeout=seconds)
        try:
            with self._guarded(), unobserved():
                yield granted
        finally:
            if granted:
                self._busy.release()

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self._gap_log.add(gaps.failed(error))


def _longest_wait() -> float:
    """Short inside an event loop, since an async store may need that loop to answer."""
    if asyncio := sys.modules.get("asyncio"):
        with suppress(RuntimeError):
            asyncio.get_running_loop()
            return _SHORT_WAIT_SECONDS
    return LONG_WAIT_SECONDS
