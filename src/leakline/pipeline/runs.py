"""`scan` and `audit` on a store: a state, or a temporary one for an input too large for memory.

A run appends all of its input, judges it, and only then commits. So it is kept whole or not at all.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain

import numpy as np
from msgspec import structs
from numpy.typing import NDArray

from leakline.alerts import decisions, events, webhook
from leakline.alerts.sender import AlertSender
from leakline.config.settings import Settings, StateSettings
from leakline.model.coverage import Gap
from leakline.model.facts import Facts
from leakline.model.report import Report
from leakline.model.time import FIRST_REAL_TIME
from leakline.pipeline import batching, consumer, findings, locating, maintenance, tallies
from leakline.pipeline.data_loss import with_losses
from leakline.pipeline.evaluation import Evaluation, trees_of
from leakline.pipeline.ingest import Appended, Ingestor, stamped
from leakline.pipeline.judge import report
from leakline.pipeline.missing_rows import Reading
from leakline.pipeline.plain import SpilledTexts
from leakline.pipeline.recording import record, record_coverage
from leakline.pipeline.tallies import Tally
from leakline.pipeline.units import Batch, Units, as_array
from leakline.rules.ruleset import RuleSet
from leakline.signals.hit import Hit
from leakline.storage import catch_up, log, retention
from leakline.storage.ciphers import Keys
from leakline.storage.database import Database
from leakline.storage.errors import StateError
from leakline.storage.locks import run_lock, writer_lock
from leakline.storage.outcomes import NOTHING
from leakline.storage.store import Store
from leakline.text.times import NEVER

LARGEST_MERGE = 512 << 20


def judge_on_store(batches: Iterable[Facts], settings: Settings, rules: RuleSet) -> Report:
    """Reports on `batches`, in the light of the state if there is one."""

    def work(run: Run) -> None:
        reading = Reading(settings)
        for facts in batches:
            reading.add(facts)
            run.append(facts)
            del facts  # or two batches would be in memory while the next is read
            run.compact()
        if (changes := reading.changes(run.units.store.database)).holdings:
            run.append(changes)
        run.evaluate()

    return with_run(work, settings, rules)


def with_run(work: Callable[["Run"], None], settings: Settings, rules: RuleSet) -> Report:
    """`work` appends to the run and evaluates it."""
    webhook.check(settings.alerts)
    with Database(settings.state) as database:
        log.keep_to(database, settings.boundary)
        with run_lock(database), _started(database, settings, rules) as run:
            work(run)
            if database.directory is None:
                return run.report()
            result = with_losses(database, run.commit())
            gaps = run.tidy()
        sender = AlertSender(database, settings)
        sender.finish()
        gaps = (*result.coverage.gaps, *gaps, *events.try_flush(database), *sender.gaps)
    return structs.replace(result, coverage=structs.replace(result.coverage, gaps=gaps))


@contextmanager
def _started(database: Database, settings: Settings, rules: RuleSet) -> Iterator["Run"]:
    """First finishes what servers and sensors, or a migration, have left to do."""
    store = Store(database, maintenance.RUN_FILES)
    try:
        with Database(StateSettings()) as temporary:
            plain = SpilledTexts(Store(temporary, "plain"))
            units = Units(store, settings, rules, plain)
            with writer_lock(database):
                store.refresh()
                maintenance.sweep(store)
                consumer.Consumer(units).drain(LARGEST_MERGE)
            yield Run(units, plain)
    finally:
        store.rollback()


class Run:
    def __init__(self, units: Units, plain: SpilledTexts) -> None:
        self.units = units
        self.plain = plain
        self._store, self._database = units.store, units.store.database
        self.is_kept = self._database.directory is not None
        self.now = log.next_time(self._database)
        self.ingestor = Ingestor(units, self._database.counter("position"), counting=self.is_kept)
        self._history = bool(self._store.parts)
        self.evaluation = Evaluation(units)
        self._own: list[Keys] = []
        """The ids of each batch's units."""
        self._only_batch: Batch | None = None
        self._waiting, self._dependents = set[int](), set[int]()
        self._earliest = NEVER
        self._retracted: list[Facts] = []
        self._counts = defaultdict[int, Counter[str]](Counter)
        self._tally = Tally()

    def append(self, facts: Facts, release: Iterable[int] = (), *, wait: bool = True) -> None:
        self._only_batch = None
        self.plain.remember(facts.texts)
        if self.is_kept:
            facts = stamped(facts, self.now)
        self.add_tally(Tally(gaps=tuple(facts.gaps), probes=tuple(facts.probes)))
        appended = self.ingestor.append(facts, self.now, set(release), wait=wait)
        self.note(appended)
        if batching.is_full(facts):  # more will follow, and needs the memory
            self._only_batch = None

    def note(self, appended: Appended) -> None:
        self._own.append(as_array([*appended.changed, *appended.repeated]))
        self._waiting = self._waiting.difference(appended.changed) | appended.waiting
        if len(self._own) == 1 and not appended.repeated:
            self._only_batch = appended.batch
        if self._history:
            self._dependents |= appended.dependents
            self._earliest = min(self._earliest, appended.earliest)
            self._retracted += filter(None, [appended.retracted])
        for stored, counts in appended.counts.items():
            self._counts[stored].update(counts)

    def compact(self) -> None:
        for store in (self._store, self.plain.store):
            maintenance.compact_uncommitted(store, self.units.settings.state, LARGEST_MERGE)

    def index_waiting(self) -> None:
        """Call it once the input has ended, since no trace will then get its root."""
        for some in self.units.slices([*self._waiting]):
            self.append(Facts(), some, wait=False)
            self.compact()

    def add_tally(self, more: Tally) -> None:
        self._tally = tallies.total([self._tally, more])

    def evaluate(self, processes: int = 1) -> None:
        """Judges the input, and then the stored units that it bears on."""
        at_hand, evaluation = self._only_batch, self.evaluation
        self.index_waiting()
        own, ids = self.own_units(), set(at_hand.ids.values() if at_hand else ())
        is_all = not (self._history or evaluation.has_begun) and len(own) == len(ids)
        if at_hand:
            self.add_tally(evaluation.judge(at_hand, together=is_all))
        self._only_batch = at_hand = None
        others = self.units.slices(unit for unit in map(int, own) if unit not in ids)
        for tally in evaluation.judge_slices(others, processes):
            self.add_tally(tally)
        if not is_all:
            self.evaluate_affected(processes)

    def evaluate_affected(self, processes: int = 1) -> None:
        own = self.own_units()
        evaluation, since = self.evaluation, consumer.later_than(self._earliest, self.units)
        later = self.units.between(since, NEVER) if self._earliest < NEVER else ()
        affected = np.fromiter(chain(self._dependents, (unit for unit, _ in later)), np.uint64)
        evaluation.judge_stored(map(int, affected[_firsts(affected) & ~np.isin(affected, own)]))
        evaluation.judge_open_suspects(processes)
        evaluation.judge_readers_of_copies()

    def report(self) -> Report:
        units, (found, notes) = self.units, findings.merge(self._hits())
        shown = locating.shown_traces((*found, *notes))
        tally = tallies.total([self._tally, Tally(gaps=tuple(retention.gaps(self._database)))])
        principals = units.lookups().count_principals()
        covered = tallies.as_coverage(tally, principals, units.settings, units.rules)
        trees = locating.span_trees(shown, trees_of(units, shown))
        return report(found, notes, trees, covered, units.settings, units.rules)

    def commit(self) -> Report:
        database, store, settings = self._database, self._store, self.units.settings
        result = self.report()
        with writer_lock(database):
            self._reconcile()
            with store.committing():
                log.note_time(database, self.now)
                database.set_counter("position", self.ingestor.position % FIRST_REAL_TIME)
                for stored, counts in self._counts.items():
                    tallies.add(database, settings.state, stored, Tally(counts))
                tallies.add(database, settings.state, self.now, Tally(latest=self._tally.latest))
                record(self.evaluation, self._own_with_outcomes())
                record_coverage(self.units, result.coverage)
                # Last, so that a run always sees the one before it, however long ago that was.
                maintenance.expire(store, settings.state)
                return result.decided(decisions.in_force(database, settings))

    def tidy(self) -> tuple[Gap, ...]:
        """The run is committed by now, so a failure here loses nothing and is only mentioned."""
        try:
            with writer_lock(self._database):
                self._store.refresh()
                maintenance.sweep(self._store)
                maintenance.compact(self._store, self.units.settings.state, LARGEST_MERGE)
        except StateError as error:
            return (Gap("not_compacted", f"The state was not compacted: {error}", "mend that"),)
        return ()

    def _reconcile(self) -> None:
        """A monitor may have gone on meanwhile. Its next catch-up compares the two sides."""
        own = [part for part in self._store.parts if not part.version]
        theirs = self._store.refresh()
        if not (own and theirs):
            return
        for facts in self._retracted:
            self.ingestor.retract(facts, among=theirs)
        earliest = min(part.contents.earliest for part in (*own, *theirs))
        with self._database.writing():
            stretch = consumer.later_than(earliest, self.units), NEVER
            catch_up.schedule(self._database, stretch, suspects=True)

    def own_units(self) -> Keys:
        """In the order of the input."""
        own: Keys = np.concatenate([np.empty(0, np.uint64), *self._own])
        return own[_firsts(own)]

    def _own_with_outcomes(self) -> set[int]:
        judged = as_array(self.evaluation.outcomes)
        return set(judged[np.isin(judged, self.own_units())].tolist())

    def _hits(self) -> Iterator[Hit]:
        """Those in the input, and those in earlier traffic that it has brought to light."""
        own, evaluation = self._own_with_outcomes(), self.evaluation
        for unit, outcome in evaluation.outcomes.items():
            known = () if unit in own else evaluation.before.get(unit, NOTHING).hits
            earlier = {(hit.owner, hit.exposed_to, hit.note) for hit in known}
            yield from (h for h in outcome.hits if (h.owner, h.exposed_to, h.note) not in earlier)


def _firsts(values: Keys) -> NDArray[np.bool_]:
    """Marks where each value first occurs."""
    firsts = np.zeros(len(values), bool)
    firsts[np.unique(values, return_index=True)[1]] = True
    return firsts
