"""Shares a large run among processes. Each runs the first two stages on a stretch of the input.

A trace whose spans fall to several processes is handed to this one, so the findings are those of
a single process. If the input turns out not to fit in memory, they only read it into a spool.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from importlib import import_module
from itertools import chain
from typing import TYPE_CHECKING

from msgspec import Struct, structs

from leakline.api import packing, sources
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
    from leakline.pipeline.spool import Partition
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
        self._partitions: Iterator[Partition] | None = None
        self.traces = Traces((), job.settings, job.rules)

    def read_batch(self) -> bool:
        """Read the next batch, if any, and keep it. Returns whether the stretch is finished."""
        self._batch = next(self._batches, None)
        return self._batches.is_finished

    def take_batch(self) -> Facts | None:
        batch, self._batch = self._batch, None
        return batch

    def next_partition(self) -> "Partition | None":
        """From the kept batch, and then from the later ones. None at the end of the stretch."""
        from leakline.pipeline.spool import partitions

        if self._partitions is None:
            batches = chain(iter(self.take_batch, None), self._batches)
            self._partitions = partitions(batches, self._position)
        return next(self._partitions, None)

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

    def packed(self) -> list[bytes]:
        """The same as `traced`, in slices that `packing.unpack` reads."""
        batch = self.take_batch() or Facts()
        beside = Traced(facts=structs.replace(batch, spans=[]))
        return [*map(packing.pack, chain([beside], self.traces.slices(self._position)))]


def run(job: Job, besides: Iterable[Observation], progress: Progress | None) -> Report:
    numbers = range(1, len(job.stretches))
    with ExitStack() as stack:
        others = [stack.enter_context(Worker(partial(Reader, job, n))) for n in numbers]
        reading = [worker.call(Reader.read_batch) for worker in others]
        own = Reader(job, 0, besides, progress)
        if all([own.read_batch(), *(result() for result in reading)]):
            return _in_memory(own, others, job)
        from leakline.pipeline.spool import Spool  # these two are slow to import
        from leakline.pipeline.spooled_run import judge_spooled

        spool = Spool(_partitions(own, others))
    return judge_spooled(spool, job.settings, job.rules)


def _in_memory(own: Reader, others: list[Worker[Reader]], job: Job) -> Report:
    theirs = [worker.call(Reader.group_traces) for worker in others]
    seen, divided = {*own.group_traces()}, set[str]()
    for trace_ids in (result() for result in theirs):
        divided |= seen.intersection(trace_ids)
        seen.update(trace_ids)
    gaps = _missing_pages(own, others)

    def take_over(trace_ids: set[str]) -> None:
        for worker in others if trace_ids else ():
            own.traces.add(worker.call(Reader.give_up, trace_ids)().spans)

    def trees_of(trace_ids: set[str]) -> dict[str, Tree]:
        take_over(trace_ids)
        return own.traces.trees(trace_ids)

    take_over(divided)
    pending = [worker.call(Reader.packed) for worker in others]
    traced = own.traced()
    traced.facts.gaps += gaps
    if traced.facts.texts:  # it is slow to import, and the others take longer since they also pack
        import_module("leakline.pipeline.comparison")
    for result in pending:
        for packed in result():
            traced.extend(packing.unpack(packed))
    return conclude(traced, trees_of, job.settings, job.rules)


def _partitions(own: Reader, others: list[Worker[Reader]]) -> Iterator["Partition"]:
    """Takes one from each process in turn, while the others read their next."""
    from leakline.pipeline.spool import Partition

    pending = {worker: worker.call(Reader.next_partition) for worker in others}
    while (partition := own.next_partition()) or pending:
        yield from filter(None, [partition])
        for worker in [*pending]:
            if partition := pending.pop(worker)():
                pending[worker] = worker.call(Reader.next_partition)
                yield partition
    yield Partition.of(Facts(gaps=_missing_pages(own, others)), 0)


def _missing_pages(own: Reader, others: list[Worker[Reader]]) -> list[Gap]:
    sequels = own.sequels()
    for worker in others:
        sequels.update(worker.call(Reader.sequels)())
    return [*sequels.missing()]
