"""Hands finished spans to the sensor. Only this module imports the OpenTelemetry SDK."""

from collections.abc import Callable

from opentelemetry.context import Context
from opentelemetry.sdk.trace import ReadableSpan, Span, SpanProcessor
from opentelemetry.trace import get_current_span

from leakline.sensor import gaps
from leakline.sensor.caller import remember_parent
from leakline.sensor.calls import is_unobserved
from leakline.sensor.event_queue import EventQueue
from leakline.sensor.span_reading import size_of

_SHUTDOWN_MILLISECONDS = 5000


class SensorProcessor(SpanProcessor):
    """Shutting the provider down leaves the sensor running, as it may be watching clients too."""

    def __init__(self, queue: EventQueue, flush: Callable[[float], bool]) -> None:
        self._queue = queue
        self._flush = flush

    def on_start(self, span: Span, parent_context: Context | None = None) -> None:
        if self._queue.open and span.parent:
            remember_parent(span, get_current_span(parent_context))

    def on_end(self, span: ReadableSpan) -> None:
        if not self._queue.open or is_unobserved():  # which covers every sensor's own spans
            return
        try:
            self._queue.put(span, size_of(span))
        except Exception as error:
            self._queue.put(gaps.failed(error))

    def force_flush(self, timeout_millis: int = 30000) -> bool:
        return self._flush(max(0, timeout_millis) / 1000)

    def shutdown(self) -> None:
        self.force_flush(_SHUTDOWN_MILLISECONDS)
