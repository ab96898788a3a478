"""`scan` and `audit` without a state, on an input that is too large for memory.

Worker processes index the partitions of a `Spool` into a temporary store, and then judge each
against all of it. The few units that are divided among partitions are put together in this process.
"""

from functools import partial

from msgspec import Struct

from leakline.config.settings import Settings, StateSettings
from leakline.model.facts import Facts, Span
from leakline.model.report import Report
from leakline.pipeline import batching
from leakline.pipeline.evaluation import Judged, judge_batch
from leakline.pipeline.indexing import Indexer
from leakline.pipeline.plain import SpilledTexts
from leakline.pipeline.runs import Run, with_run
from leakline.pipeline.spool import Spool, Spooled
from leakline.pipeline.tallies import Tally
from leakline.pipeline.units import Batch, Units, each_fact
from leakline.processes import forked_map, usable_processes
from leakline.rules.ruleset import RuleSet
from leakline.storage.catalog import PartCopy
from leakline.storage.database import Database
from leakline.storage.merging import merge_postings
from leakline.storage.store import Store

_MOST_PARTS = 128
"""Each part is an open file, and is searched in every look-up. Beyond this many they are merged."""


class _Indexed(Struct, frozen=True):
    """What indexing one partition gave."""

    parts: list[PartCopy]
    plain: list[PartCopy]
    remarks: Tally
    divided: Facts
    positions: dict[str, int]
    """Of the divided traces."""


def judge_spooled(spool: Spool, settings: Settings, rules: RuleSet) -> Report:
    # The embedding model has threads of its own, which a fork would break.
    processes = 1 if settings.semantic else usable_processes(settings.workers)

    def work(run: Run) -> None:
        _append(run, spool, processes)
        merge_postings(run.units.store)
        judge = partial(_judge, run.units, spool)
        for judged in forked_map(judge, spool.numbers(), processes):
            run.add_tally(run.evaluation.add(judged))
        run.evaluate(processes)

    return with_run(work, settings, rules)


def _append(run: Run, spool: Spool, processes: int) -> None:
    store, divided = run.units.store, Facts()
    for indexed in forked_map(partial(_index, run, spool), spool.numbers(), processes):
        store.adopt(indexed.parts)
        run.plain.store.adopt(indexed.plain)
        run.add_tally(indexed.remarks)
        for trace_id, position in indexed.positions.items():
            run.ingestor.positions.setdefault(trace_id, position)
        divided.extend(indexed.divided)
        del indexed  # to make room for the next
        if batching.weigh(divided) >= batching.PARTITION_BYTES:
            run.append(divided)
            divided = Facts()
        if len(store.parts) > _MOST_PARTS:
            run.compact()
    run.append(divided)
    run.index_waiting()


def _index(run: Run, spool: Spool, number: int) -> _Indexed:
    spooled, ours = spool.read(number), run.units
    facts, positions = spooled.whole, spooled.positions
    with Database(StateSettings()) as database:
        store = Store(database, "worker", ours.store.hash_key)
        plain = SpilledTexts(Store(database, "plain", run.plain.store.hash_key))
        plain.spill({digest: text.plain for digest, text in facts.texts.items()})
        units = Units(store, ours.settings, ours.rules, plain)
        batch = _batch(units, spooled)
        indexer = Indexer(units, facts, batch.traced, batch.ids, facts.texts)
        indexer.write(run.now, _positions_of(facts.spans, positions))
    return _Indexed(
        store.uncommitted(),
        plain.store.uncommitted(),
        Tally(gaps=tuple(facts.gaps), probes=tuple(facts.probes)),
        spooled.divided,
        _positions_of(spooled.divided.spans, positions),
    )


def _judge(units: Units, spool: Spool, number: int) -> Judged:
    return judge_batch(units, _batch(units, spool.read(number)), {})


def _batch(units: Units, spooled: Spooled) -> Batch:
    facts = spooled.whole
    return units.batch(facts, units.ids_by_key(each_fact(facts)), spooled.positions)


def _positions_of(spans: list[Span], positions: dict[str, int]) -> dict[str, int]:
    return {span.trace_id: positions[span.trace_id] for span in spans}
