"""`scan` and `audit` without a state, on an input that is too large for memory.

Worker processes index the partitions of a `Spool` into a temporary store, and then judge each
against all of it. The few units that are divided among partitions are put together in this process.
"""

from collections.abc import Hashable
from functools import partial

from msgspec import Struct, structs

from leakline.config.settings import Settings, StateSettings
from leakline.lookups.labels import ITEMS
from leakline.model.facts import Facts, Span
from leakline.model.report import Report
from leakline.pipeline import batching
from leakline.pipeline.detection import TABLES
from leakline.pipeline.evaluation import Judged, judge_batch
from leakline.pipeline.indexing import Indexer
from leakline.pipeline.runs import Run, with_run
from leakline.pipeline.spool import Spool
from leakline.pipeline.tallies import Tally
from leakline.pipeline.units import Units, each_fact
from leakline.processes import forked_map, usable_processes
from leakline.rules.ruleset import RuleSet
from leakline.storage.catalog import PartCopy
from leakline.storage.ciphers import Keys
from leakline.storage.database import Database
from leakline.storage.lookups import section_of
from leakline.storage.merging import merge_postings
from leakline.storage.store import Store
from leakline.text.indexing import LIMITS

_MOST_PARTS = 128
"""Each part is an open file, and is searched in every look-up. Beyond this many they are merged."""
_MERGED = [f"postings.{name}" for name in LIMITS if name != "own"]
"""Every text is looked up in these, whereas `own` is asked about few."""


class _Indexed(Struct, frozen=True):
    """What indexing one partition gave."""

    parts: list[PartCopy]
    remarks: Tally
    divided: Facts
    positions: dict[str, int]
    """Of the divided traces."""


def judge_spooled(spool: Spool, settings: Settings, rules: RuleSet) -> Report:
    # The embedding model has threads of its own, which a fork would break.
    processes = 1 if settings.semantic else usable_processes(settings.workers)

    def work(run: Run) -> None:
        _append(run, spool, processes)
        merge_postings(run.units.store, _MERGED, processes)
        versioned = run.units.store.repeated_keys(section_of(ITEMS))
        judge = partial(_judge, run.units, spool, versioned)
        for judged in forked_map(judge, spool.numbers(), processes):
            run.add_tally(run.evaluation.add(judged))
        run.evaluate(processes)

    return with_run(work, settings, rules)


def _append(run: Run, spool: Spool, processes: int) -> None:
    store, divided = run.units.store, Facts()
    for indexed in forked_map(partial(_index, run, spool), spool.numbers(), processes):
        store.adopt(indexed.parts)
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
        store.spills = False
        units = Units(store, ours.settings, ours.rules, ours.plain)
        batch = units.batch(facts, units.ids_by_key(each_fact(facts)), positions)
        indexer = Indexer(units, facts, batch.traced, batch.ids, facts.texts)
        indexer.write(run.now, _positions_of(facts.spans, positions), keep_plain=True)
    return _Indexed(
        store.uncommitted(),
        Tally(gaps=tuple(facts.gaps), probes=tuple(facts.probes)),
        spooled.divided,
        _positions_of(spooled.divided.spans, positions),
    )


def _judge(units: Units, spool: Spool, versioned: Keys, number: int) -> Judged:
    """`versioned` are the hashes of the item ids that have several versions."""
    spooled = spool.read(number)
    facts, ids = spooled.whole, _IdsOnDemand(units)
    ids |= units.ids_by_key(each_fact(structs.replace(facts, holdings=[])))
    ids |= units.ids_by_key(holding for holding in facts.holdings if holding.trace_id)
    batch = units.batch(facts, ids, spooled.positions)
    lookups = units.lookups(batch.traced.facts.texts)
    lookups.take_sole_values(ITEMS, batch.traced.facts, versioned)
    lookups.prefetch_for(batch.traced.facts, TABLES)
    return judge_batch(units, batch, {}, lookups)


class _IdsOnDemand(dict[Hashable, int]):
    """Unit ids by key. A row's is hashed only when it is asked for, since most rows give nothing.

    Until then, `in` and `values` leave it out.
    """

    def __init__(self, units: Units) -> None:
        self._units = units

    def __missing__(self, key: Hashable) -> int:
        return self.setdefault(key, self._units.ids([key])[0])


def _positions_of(spans: list[Span], positions: dict[str, int]) -> dict[str, int]:
    return {span.trace_id: positions[span.trace_id] for span in spans}
