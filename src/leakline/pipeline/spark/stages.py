"""A run as Spark jobs. Nothing here knows of any signal or kind of fact.

1. Spark groups the facts by key, so that each unit is whole in one partition.
2. Each partition is appended to the store, which gives the driver new parts to merge.
3. Units are judged against a copy of the whole store, as in a broadcast join: first the input, then
   the earlier units that it bears on, and then the suspects, grouped by who saw them.

The look-ups are not shuffle joins, because each depends on the answer to the one before: a text
leads to its holders, and they to their other texts. Each such step would be a further shuffle.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from typing import Any, TypeVar
from zlib import crc32

import numpy as np
from msgspec import Struct, structs
from pyspark import RDD, SparkContext, StorageLevel

from leakline.config.settings import Settings
from leakline.pipeline.evaluation import Evaluation
from leakline.pipeline.ingest import Appended, Ingestor, stamped
from leakline.pipeline.plain import SpilledTexts
from leakline.pipeline.runs import Run
from leakline.pipeline.spark.reading import Piece
from leakline.pipeline.spark.snapshot import Changes, Distributor, Snapshot
from leakline.pipeline.tallies import Tally
from leakline.pipeline.units import Units, each_fact, gathered, partition_key
from leakline.rules.ruleset import RuleSet
from leakline.storage.packing import pack, unpack

T = TypeVar("T")


class Job(Struct, frozen=True):
    """What an executor needs to open the run's store."""

    settings: Settings
    rules: RuleSet
    store: Snapshot
    plain: Snapshot

    def units(self) -> Units:
        plain = SpilledTexts(self.plain.open())
        return Units(self.store.open(), self.settings, self.rules, plain)


class Stored(Struct, frozen=True):
    """What appending one partition gave."""

    appended: Appended
    remarks: Tally
    store: Changes
    plain: Changes


class SparkEvaluation(Evaluation):
    """Judges each slice of stored units in a task of its own."""

    def __init__(self, run: Run, context: SparkContext) -> None:
        super().__init__(run.units)
        self._plain = run.plain
        self._context = context
        self._distributor = Distributor(context)

    def job(self) -> Job:
        """With the store as it is now."""
        snapshots = map(self._distributor.snapshot, (self.units.store, self._plain.store))
        return Job(self.units.settings, self.units.rules, *snapshots)

    def spread(
        self, work: Callable[[Units, list[int]], T], slices: Iterable[list[int]], processes: int
    ) -> Iterator[T]:
        tasks = [np.array(some, np.uint64) for some in slices]  # a fifth of the size of lists
        if len(tasks) < 2:  # the driver has the store open, and would only wait
            return (work(self.units, some.tolist()) for some in tasks)
        job, spread = self.job(), self._context.parallelize(tasks, len(tasks))
        return _streamed(spread.map(lambda some: work(job.units(), some.tolist())))


def execute(run: Run, pieces: "RDD[Piece]", count: int) -> None:
    """Appends and evaluates the pieces, in `count` partitions."""
    units = run.units
    evaluation = run.evaluation = SparkEvaluation(run, pieces.context)

    routed = pieces.mapPartitionsWithIndex(partial(_route, count=count))
    whole = routed.partitionBy(count, int).values()
    append = partial(_append, job=evaluation.job(), now=run.now, is_kept=run.is_kept)
    for stored in _streamed(whole.mapPartitions(append)):
        stored.store.apply(units.store)
        stored.plain.apply(run.plain.store)
        run.note(stored.appended)
        run.add_tally(stored.remarks)
    run.compact()

    shares = (units.slices(map(int, share)) for share in np.array_split(run.own_units(), count))
    for tally in evaluation.judge_slices(chain.from_iterable(shares)):
        run.add_tally(tally)
    run.evaluate_affected()


def _streamed(results: "RDD[T]") -> Iterator[T]:
    """Computes all partitions in parallel, and then gives the driver one at a time."""
    results.persist(StorageLevel.DISK_ONLY)
    try:
        results.count()
        yield from results.toLocalIterator()
    finally:
        results.unpersist()


def _route(
    number: int, pieces: Iterable[Piece], count: int
) -> Iterator[tuple[int, tuple[int, bytes]]]:
    """Divides partition `number`. Each packed share comes after its target and that number.

    Nothing is placed by its principal, so one huge tenant spreads like any other.
    """

    def place(key: object) -> int:
        return crc32(pack(key)) % count

    for piece in pieces:
        facts = defaultdict[int, list[Any]](list, {0: []})
        for fact in each_fact(piece.facts):
            facts[place(partition_key(fact))].append(fact)
        positions = defaultdict[int, dict[str, int]](dict)
        for trace_id, position in piece.positions.items():
            positions[place(trace_id)][trace_id] = position
        for target, some in facts.items():
            share = Piece(gathered(some, piece.facts.texts), positions[target])
            share.facts.gaps = [] if target else piece.facts.gaps
            yield target, (number, pack(share))  # several times as quick as Spark's pickling


def _append(shares: Iterable[tuple[int, bytes]], job: Job, now: int, is_kept: bool) -> list[Stored]:
    whole = Piece()
    for _, packed in sorted(shares, key=lambda pair: pair[0]):
        piece: Piece = unpack(packed, Piece)
        whole.facts.extend(piece.facts)
        for trace_id, position in piece.positions.items():
            whole.positions[trace_id] = min(position, whole.positions.get(trace_id, position))
    units, plain = job.units(), SpilledTexts(job.plain.open())
    plain.spill({digest: text.plain for digest, text in whole.facts.texts.items()})
    facts = stamped(whole.facts, now) if is_kept else whole.facts
    ingestor = Ingestor(units, 0, counting=is_kept, positions=whole.positions)
    appended = structs.replace(ingestor.append(facts, now, wait=False), batch=None)
    remarks = Tally(gaps=tuple(facts.gaps))
    return [Stored(appended, remarks, Changes.of(units.store), Changes.of(plain.store))]
