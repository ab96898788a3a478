"""What a watched call adds to its thread, against what BatchSpanProcessor adds to a span.

    python -m benchmarks.sensor

Each figure is the calling thread's CPU time with the hook or processor, less that without, as the
median of interleaved rounds. Neither side is charged for the work of its own thread.
The sensor forwards to a stand-in that counts the reads, so that no time goes on judging them.
Exits 1 if a case is over the target.
"""

import os
import statistics
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, HTTPServer

from langgraph.store.memory import InMemoryStore
from opentelemetry.sdk.trace import ReadableSpan, SpanProcessor, TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor, SpanExporter, SpanExportResult
from opentelemetry.trace import Tracer

import leakline

TARGET = 2.0
ROUNDS = 61
CALLS = 512
"""In a round: one batch of the processor's, so that it exports once and drops nothing."""
READS_PER_CALL = 3 * 1 + 3 * 5
"""Of all the cases together."""
NAMESPACE = ("memories", "alice")
TEXTS = [f"Note {n}: keeps bees on an allotment behind the old gasworks" for n in range(5)]


class Discard(SpanExporter):
    def export(self, spans: Sequence[ReadableSpan]) -> SpanExportResult:
        return SpanExportResult.SUCCESS


class CountReads(BaseHTTPRequestHandler):
    reads = 0

    def do_POST(self) -> None:
        CountReads.reads += self.rfile.read(int(self.headers["Content-Length"])).count(b'["Served"')
        self.send_response(200)
        self.end_headers()

    def log_message(self, *_: object) -> None:
        pass


@dataclass
class Case:
    name: str
    bare: Callable[[], object]
    observed: Callable[[], object]
    caller: Callable[[], AbstractContextManager[object]] = lambda: leakline.acting_as("alice")
    added: list[float] = field(default_factory=list)

    def run(self) -> None:
        with self.caller():
            bare = microseconds(self.bare)
            self.added.append(microseconds(self.observed) - bare)


def microseconds(call: Callable[[], object]) -> float:
    start = time.thread_time_ns()
    for _ in range(CALLS):
        call()
    return (time.thread_time_ns() - start) / CALLS / 1000


def tracer(*processors: SpanProcessor) -> Tracer:
    provider = TracerProvider()
    for processor in processors:
        provider.add_span_processor(processor)
    return provider.get_tracer(__name__)


def span_case(name: str, processor: SpanProcessor) -> Case:
    bare, observed = tracer(), tracer(processor)
    attributes = {"user.id": "alice", "input.value": TEXTS[0]}
    return Case(
        name,
        lambda: bare.start_span("step", attributes=attributes).end(),
        lambda: observed.start_span("step", attributes=attributes).end(),
        nullcontext,
    )


def filled_store() -> InMemoryStore:
    store = InMemoryStore()
    for number, text in enumerate(TEXTS):
        store.put(NAMESPACE, f"k{number}", {"content": text})
    return store


def call_cases(sensor: leakline.Sensor) -> list[Case]:
    def function(name: str, result: object) -> Case:
        def retrieve() -> object:
            return result

        return Case(name, retrieve, sensor.watch(retrieve))

    def request() -> AbstractContextManager[object]:
        return tracer().start_as_current_span("request", attributes={"user.id": "alice"})

    bare, watched = filled_store(), sensor.watch(filled_store())
    rows = [{"id": f"m{number}", "content": text} for number, text in enumerate(TEXTS)]
    traced = function("function, 1 string, caller from the span", TEXTS[0])
    traced.caller = request
    return [
        function("function, 1 string", TEXTS[0]),
        function("function, 5 strings", TEXTS),
        function("function, 5 dicts", rows),
        traced,
        Case(
            "LangGraph get, 1 item",
            lambda: bare.get(NAMESPACE, "k0"),
            lambda: watched.get(NAMESPACE, "k0"),
        ),
        Case(
            "LangGraph search, 5 items",
            lambda: bare.search(NAMESPACE),
            lambda: watched.search(NAMESPACE),
        ),
    ]


def measure() -> dict[str, float]:
    """By case, the microseconds that it adds. The first is the baseline."""
    server = HTTPServer(("127.0.0.1", 0), CountReads)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}"
    with leakline.Sensor(config=os.devnull, server=url) as sensor:
        ours, theirs = sensor.span_processor(), BatchSpanProcessor(Discard())
        cases = [span_case("BatchSpanProcessor, 1 span", theirs), *call_cases(sensor)]
        cases.append(span_case("sensor.span_processor(), 1 span", ours))
        for _ in range(ROUNDS):
            for case in cases:
                case.run()
                ours.force_flush()
                theirs.force_flush()
    # A hook that dropped or misread its calls would look cheap.
    if CountReads.reads != (expected := ROUNDS * CALLS * READS_PER_CALL):
        raise SystemExit(f"the sensor passed on {CountReads.reads:,} of {expected:,} reads")
    return {case.name: statistics.median(case.added) for case in cases}


def main() -> int:
    cases = measure()
    baseline, *_ = cases.values()
    print(f"{'':42}{'added µs':>9}{'ratio':>7}   (target: at most {TARGET:g})")
    for name, added in cases.items():
        remark = "   over" if added > TARGET * baseline else ""
        print(f"{name:42}{added:9.1f}{added / baseline:7.2f}{remark}")
    return max(cases.values()) > TARGET * baseline


if __name__ == "__main__":
    sys.exit(main())
