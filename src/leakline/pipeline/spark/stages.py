"""A run's three stages as Spark jobs. Nothing here knows of any signal or kind of fact.

1. Spark shuffles the facts so that each unit is whole in one partition.
2. Each partition is appended to the store, which gives the driver new parts.
3. Each partition's units are judged against a copy of the whole store: a broadcast join.

The driver then judges the few suspects together, and commits, as a local run does.

The look-ups are not shuffle joins, because each depends on the answer to the one before: a text
leads to its holders, and they to their other texts. Each such step would be a further shuffle.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any, TypeAlias, TypeVar
from zlib import crc32

from msgspec import Struct, structs
from pyspark import RDD, StorageLevel

from leakline.config.settings import Settings
from leakline.pipeline.evaluation import Judged, judge_batch
from leakline.pipeline.ingest import Appended, Ingestor, stamped
from leakline.pipeline.plain import SpilledTexts
from leakline.pipeline.runs import Run
from leakline.pipeline.spark.reading import Piece
from leakline.pipeline.spark.snapshot import Changes, Distributor, Snapshot
from leakline.pipeline.tallies import Tally
from leakline.pipeline.units import Units, each_fact, gathered, partition_key
from leakline.rules.ruleset import RuleSet
from leakline.signals.flow import Copies
from leakline.storage.packing import pack

Result = TypeVar("Result")
Routed: TypeAlias = tuple[int, tuple[int, Piece]]
"""The partition that a piece goes to, the one that it is from, and the piece."""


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


def execute(run: Run, pieces: "RDD[Piece]", count: int) -> None:
    """Appends and evaluates the pieces, in `count` partitions."""
    context, units = pieces.context, run.units
    distributor = Distributor(context)

    def job() -> Job:
        snapshots = map(distributor.snapshot, (units.store, run.plain.store))
        return Job(units.settings, units.rules, *snapshots)

    routed = pieces.mapPartitionsWithIndex(partial(_route, count=count))
    whole = routed.partitionBy(count, int).values()
    append = partial(_append, job=job(), now=run.now, is_kept=run.is_kept)
    for stored in _streamed(whole.mapPartitions(append)):
        stored.store.apply(units.store)
        stored.plain.apply(run.plain.store)
        run.note(stored.appended)
        run.add_tally(stored.remarks)
    run.compact()

    own = run.own_units()
    slices = [own[len(own) * n // count : len(own) * (n + 1) // count] for n in range(count)]
    judge = partial(_judge, job=job(), copies=run.evaluation.copies())
    for judged in _streamed(context.parallelize(slices, count).flatMap(judge)):
        run.add_tally(run.evaluation.add(judged))
    run.evaluate_affected()


def _streamed(results: "RDD[Result]") -> Iterator[Result]:
    """Computes all partitions in parallel, and then gives the driver one at a time."""
    results.persist(StorageLevel.DISK_ONLY)
    try:
        results.count()
        yield from results.toLocalIterator()
    finally:
        results.unpersist()


def _route(number: int, pieces: Iterable[Piece], count: int) -> Iterator[Routed]:
    """Nothing is placed by its principal, so one huge tenant spreads like any other."""

    def place(key: object) -> int:
        return crc32(pack(key)) % count

    for piece in pieces:
        facts = defaultdict[int, list[Any]](list, {0: []})
        for fact in each_fact(piece.facts):
            facts[place(partition_key(fact))].append(fact)
        for target, some in facts.items():
            positions = {key: n for key, n in piece.positions.items() if place(key) == target}
            part = Piece(gathered(some, piece.facts.texts), positions)
            part.facts.gaps = [] if target else piece.facts.gaps
            yield target, (number, part)


def _append(pieces: Iterable[tuple[int, Piece]], job: Job, now: int, is_kept: bool) -> list[Stored]:
    whole = Piece()
    for _, piece in sorted(pieces, key=lambda pair: pair[0]):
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


def _judge(ids: Iterable[int], job: Job, copies: Copies) -> Iterator[Judged]:
    units = job.units()
    return (judge_batch(units, batch, copies) for batch in units.batches(map(int, ids)))
