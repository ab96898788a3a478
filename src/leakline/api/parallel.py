"""Shares a large run among processes. Each runs the first two stages on a stretch of the input.

A trace whose spans fall to several processes is handed to this one, so the findings are those of
a single process. If the input turns out not to fit in memory, the others only read, and this one
appends their batches to a temporary store.
"""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from itertools import chain, islice
from typing import TYPE_CHECKING

from msgspec import Struct

from leakline.api import sources
from leakline.api.stretches import Stretch
from leakline.api.worker import Worker
from leakline.config.settings import Settings
from leakline.model.coverage import Gap
from leakline.model.facts import Facts
from leakline.model.observations import Observation
from leakline.model.report import Report
from leakline.pipeline.batching import Batches
from leakline.pipeline.intake import Progress
from leakline.pipeline.judge import conclude
from leakline.pipeline.tracing import Traced, Traces
from leakline.rules.ruleset import RuleSet
from leakline.sources.traces.chains import Tree
from leakline.sources.traces.formats import Sequels

if TYPE_CHECKING:
    from leakline.sources.stores.generic.files import FileStore

_POSITIONS_PER_PROCESS = 1 << 33


class Job(Struct, frozen=True):
    stretches: Sequence[Stretch]
    store: "FileStore | None"
    """The store that the stretches' rows are parts of."""
    named: Sequence[str]
    """The trace inputs as the user gave them."""
    settings: Settings
    rules: RuleSet


class Reader:
    """One process's work on its stretch. The parent also reads what is `besides` it."""

    def __init__(
        self,
        job: Job,
        number: int,
        besides: Iterable[Observation] = (),
        progress: Progress | None = None,
    ) -> None:
        stretch, self._sequels = job.stretches[number], Sequels()
        rows = map(job.store.read_part, stretch.rows) if job.store else ()
        spans = sources.traces_in(stretch.traces, job.named, self._sequels)
        share = min(1.0, 2 / len(job.stretches))
        self._batches = Batches(
            chain(besides, *rows, spans), job.settings, job.rules, progress, share
        )
        self._position = number * _POSITIONS_PER_PROCESS
        self._batch: Facts | None = None
        self.traces = Traces((), job.settings, job.rules)

    def read_batch(self) -> bool:
        """Read the next batch, if any, and keep it. Returns whether the stretch is finished."""
        self._batch = next(self._batches, None)
        return self._batches.is_finished

    def take_batch(self) -> Facts | None:
        batch, self._batch = self._batch, None
        return batch

    def sequels(self) -> Sequels:
        return self._sequels

    def group_traces(self) -> list[str]:
        """Group the spans of the kept batch by trace, and return the traces' ids."""
        assert self._batch
        self.traces.add(self._batch.spans)
        return [*self.traces.spans]

    def give_up(self, trace_ids: Iterable[str]) -> Facts:
        return Facts(spans=self.traces.remove(trace_ids))

    def traced(self) -> Traced:
        return self.traces.traced(beside=self.take_batch(), position=self._position)


def run(job: Job, besides: Iterable[Observation], progress: Progress | None) -> Report:
    numbers = range(1, len(job.stretches))
    with ExitStack() as stack:
        others = [stack.enter_context(Worker(partial(Reader, job, n))) for n in numbers]
        reading = [worker.call(Reader.read_batch) for worker in others]
        own = Reader(job, 0, besides, progress)
        fits = all([own.read_batch(), *(result() for result in reading)])
        return _in_memory(own, others, job) if fits else _on_store(own, others, job)


def _in_memory(own: Reader, others: list[Worker[Reader]], job: Job) -> Report:
    theirs = [worker.call(Reader.group_traces) for worker in others]
    holders = Counter(chain(own.group_traces(), *(result() for result in theirs)))
    gaps = _missing_pages(own, others)

    def take_over(trace_ids: set[str]) -> None:
        for worker in others if trace_ids else ():
            own.traces.add(worker.call(Reader.give_up, trace_ids)().spans)

    def trees_of(trace_ids: set[str]) -> dict[str, Tree]:
        take_over(trace_ids)
        return own.traces.trees(trace_ids)

    take_over({trace_id for trace_id, count in holders.items() if count > 1})
    pending = [worker.call(Reader.traced) for worker in others]
    traced = own.traced()
    traced.facts.gaps += gaps
    for result in pending:
        traced.extend(result())
    return conclude(traced, trees_of, job.settings, job.rules)


def _on_store(own: Reader, others: list[Worker[Reader]], job: Job) -> Report:
    """Takes a batch from each process in turn, while the others read their next."""
    from leakline.pipeline.runs import Run, with_run  # slow to import

    def work(run: Run) -> None:
        streams = [_own_batches(own), *map(_batches_of, others)]
        turns = deque((stream, n * _POSITIONS_PER_PROCESS) for n, stream in enumerate(streams))
        while turns:
            stream, run.ingestor.position = turns.popleft()
            for facts in islice(stream, 1):
                run.append(facts)
                turns.append((stream, run.ingestor.position))
                del facts
        run.append(Facts(gaps=_missing_pages(own, others)))
        run.evaluate()

    return with_run(work, job.settings, job.rules)


def _own_batches(own: Reader) -> Iterator[Facts]:
    def fetch() -> Facts | None:
        if batch := own.take_batch():
            return batch
        own.read_batch()
        return own.take_batch()

    return iter(fetch, None)


def _batches_of(worker: Worker[Reader]) -> Iterator[Facts]:
    """The worker reads its next batch while this process uses the last."""
    reading: list[Callable[[], bool]] = []

    def fetch() -> Facts | None:
        if reading:
            reading.pop()()
        if batch := worker.call(Reader.take_batch)():
            reading.append(worker.call(Reader.read_batch))
        return batch

    return iter(fetch, None)


def _missing_pages(own: Reader, others: list[Worker[Reader]]) -> list[Gap]:
    sequels = own.sequels()
    for worker in others:
        sequels.update(worker.call(Reader.sequels)())
    return [*sequels.missing()]
