"""Which of the log's new facts are ready to judge. Spans wait for the rest of their trace."""

import time
from collections import Counter
from collections.abc import Iterable

from msgspec import Struct, field

from leakline.model.facts import Facts, Span
from leakline.model.time import SECOND
from leakline.pipeline.mirror import Mirror
from leakline.storage import log
from leakline.storage.log import Entry


class Ready(Struct, kw_only=True):
    others: list[Entry] = []
    """What is not a span."""
    traces: set[str] = set()
    recounted: Counter[str] = field(default_factory=Counter)
    """How many of the spans and traces were judged before, by their names in `Coverage`."""

    def extend(self, other: "Ready") -> None:
        self.others += other.others
        self.traces |= other.traces


class Arrivals:
    """Hold the database's lock while using it."""

    def __init__(self, mirror: Mirror, timeout_seconds: float) -> None:
        self._mirror = mirror
        self._timeout = timeout_seconds * SECOND
        self.waiting: dict[str, int] = {}
        """Traces without a root, with the time at which their latest span was stored."""

    def take(self, doomed: Iterable[int], *, flush: bool) -> Ready:
        """A trace is ready with its root, a late span or a timeout, or before it is evicted."""
        traces, batches = self._mirror.traces, self._mirror.batches
        others, arrived, latest = list[Entry](), Counter[str](), dict[str, int]()
        for stored, entry in self._mirror.take_arrivals():
            if not isinstance(entry, Span):
                others.append(entry)
            elif entry.trace_id in traces:
                arrived[entry.trace_id] += 1
                latest[entry.trace_id] = stored
        late = {k for k, n in arrived.items() if k not in self.waiting and len(traces[k]) > n}
        self.waiting |= {key: stored for key, stored in latest.items() if key not in late}

        cutoff = time.time_ns() - self._timeout
        ripe = {key for key, stored in self.waiting.items() if flush or stored <= cutoff}
        ripe.update(key for key in arrived if any(not span.parent_id for span in traces[key]))
        ripe.update(span.trace_id for number in doomed for span in batches[number].facts.spans)
        ripe &= self.waiting.keys()
        for key in ripe:
            del self.waiting[key]
        old_spans = sum(len(traces[key]) - arrived[key] for key in late)
        recounted = Counter(spans=old_spans, traces=len(late), judged_traces=len(late))
        return Ready(others=others, traces=ripe | late, recounted=recounted)

    def facts(self, ready: Ready) -> Facts:
        traces = self._mirror.traces
        spans = (span for key in sorted(ready.traces) for span in traces.get(key, ()))
        return log.gathered([*ready.others, *spans], self._mirror.texts)

    def all_facts(self) -> Facts:
        """The whole log, but for the traces that wait."""
        mirror = self._mirror
        traces = (trace for key, trace in mirror.traces.items() if key not in self.waiting)
        spans = (span for trace in traces for span in trace)
        return log.gathered([*mirror.loose, *mirror.remarks(), *spans], mirror.texts)
