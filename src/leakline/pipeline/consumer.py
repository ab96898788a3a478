"""Consumes the log: moves acknowledged facts into the store, and judges what they affect.

Each step is one transaction, so after a crash it has either happened or is still to do. Call these
methods with the writer lock.
"""

import math
import time
from hashlib import sha256
from itertools import islice, takewhile

from msgspec import structs

from leakline.model.coverage import Coverage
from leakline.model.facts import Facts
from leakline.model.findings import Finding
from leakline.model.time import FIRST_REAL_TIME, SECOND
from leakline.pipeline import maintenance, tallies
from leakline.pipeline.evaluation import Evaluation
from leakline.pipeline.ingest import Appended, Ingestor, stamped
from leakline.pipeline.recording import record, record_coverage
from leakline.pipeline.tallies import Tally
from leakline.pipeline.units import (
    UNITS_AT_ONCE,
    Units,
    count_facts,
    each_fact,
    gathered,
)
from leakline.storage import catch_up, log, retention
from leakline.storage.catch_up import CatchUp, Stretch
from leakline.storage.database import Database
from leakline.storage.packing import pack
from leakline.storage.records import Records
from leakline.text.times import ALWAYS, NEVER

_LARGEST_BATCH = 2_000
_FACTS_AT_ONCE = 12_000
"""A step then takes a few seconds. On a large state its fixed cost is that of 1,000 facts."""
_UNITS_AT_ONCE = 1_000
_SUSPECT_FACTS_AT_ONCE = 1_500
"""New facts wait for a slice of catching up, and so many facts of leaks take about a second."""

_RECEIPTS = Records("receipts", bool)


def submit(database: Database, facts: Facts) -> int:
    """Adds facts to the log, and returns how many. Call it inside a transaction."""
    now, remaining = log.next_time(database), count_facts(facts)
    gaps, probes = [] if _is_retry(database, facts) else facts.gaps, facts.probes
    ordered = each_fact(stamped(facts, now))
    while remaining or gaps or probes:
        some = gathered(islice(ordered, _LARGEST_BATCH), facts.texts)
        some.gaps, some.probes, gaps, probes = gaps, probes, [], []
        log.append(database, some, count_facts(some), now)
        remaining -= count_facts(some)
    return count_facts(facts)


def _is_retry(database: Database, facts: Facts) -> bool:
    """Whether this submission repeats an earlier one, whose gaps were counted already."""
    if not (facts.gaps and count_facts(facts)):
        return False
    key = sha256(pack(structs.replace(facts, texts={}))).hexdigest()
    is_known = _RECEIPTS.get(database, key) is not None
    _RECEIPTS.put(database, key, True)
    return is_known


def later_than(earliest: int, units: Units) -> int:
    """The time from which stored units must be judged again, if a text of this time is new."""
    return max(ALWAYS, earliest - int(units.settings.clock_tolerance * SECOND))


class Consumer:
    def __init__(self, units: Units) -> None:
        self.units = units
        self._store = units.store
        self._database = units.store.database
        self._settings = units.settings.state
        self.new: list[Finding] = []
        """The findings that this consumer was the first to store. Its owner takes them."""
        self.excerpts: dict[str, str] = {}

    def timed_out(self, *, flush: bool = False) -> list[int]:
        """Waiting traces that have had no new span for the timeout, or with `flush` any."""
        cutoff = NEVER if flush else time.time_ns() - int(self._settings.trace_timeout * SECOND)
        query = "SELECT unit FROM waiting WHERE stored <= ? LIMIT ?"
        return [unit for (unit,) in self._database.execute(query, cutoff, _UNITS_AT_ONCE)]

    def has_work(self, *, flush: bool = False) -> bool:
        query = "SELECT EXISTS (SELECT 1 FROM batches) OR EXISTS (SELECT 1 FROM due)"
        return bool(self._database.number(query) or self.timed_out(flush=flush))

    def drain(self, largest_merge: int, *, flush: bool = False, patience: float = math.inf) -> None:
        """Judges all that the log holds now, and catches up for at most `patience` seconds.

        With `flush`, no trace waits for its root.
        """
        last = log.last_id(self._database)
        while any(batch.id <= last for batch in log.oldest(self._database, 1)):
            self.step()
            maintenance.compact(self._store, self._settings, largest_merge)
        while self.timed_out(flush=flush) or self._due():
            self.step(flush=flush)
        deadline = time.monotonic() + patience
        while catch_up.pending(self._database) and time.monotonic() < deadline:
            self.catch_up()

    def step(self, *, flush: bool = False) -> None:
        """Appends and judges the oldest batches, and the waiting traces that have timed out."""
        database, units = self._database, self.units
        batches, is_whole = self._next_batches()
        facts = Facts()
        for more in log.read(database, batches):
            facts.extend(more)
        units.restore_plain(facts)
        now = batches[-1].stored if batches else log.next_time(database)
        until = max((part.contents.latest for part in self._store.parts), default=ALWAYS)
        ingestor = Ingestor(units, database.counter("position"), counting=True)
        appended = ingestor.append(facts, now, released := self.timed_out(flush=flush))

        evaluation, tally = (
            Evaluation(units),
            Tally(gaps=tuple(facts.gaps), probes=tuple(facts.probes)),
        )
        # Half of a store can make a template look like one user's text, so judging waits for all.
        overdue = self._due() if is_whole else []
        if is_whole:
            tally = tallies.total([tally, *self._judge_new(evaluation, appended, overdue)])
        since, is_changed = later_than(appended.earliest, units), bool(appended.changed or overdue)
        stretch = (since, until) if appended.earliest < NEVER and since <= until else None

        with self._store.committing():
            if batches:
                log.delete_through(database, batches[-1])
            database.execute_many("DELETE FROM due WHERE unit = ?", zip(overdue))
            if not is_whole:
                due = zip({*appended.changed, *appended.dependents})
                database.execute_many("INSERT OR IGNORE INTO due VALUES (?)", due)
            indexed = zip({*released, *appended.changed})
            database.execute_many("DELETE FROM waiting WHERE unit = ?", indexed)
            waiting = ((unit, now) for unit in appended.waiting)
            database.execute_many("INSERT OR REPLACE INTO waiting VALUES (?, ?)", waiting)
            database.set_counter("position", ingestor.position % FIRST_REAL_TIME)
            database.count("steps")
            catch_up.schedule(database, stretch, suspects=is_changed and evaluation.has_suspects())
            tallies.add(database, self._settings, now, tally)
            for stored, counts in appended.counts.items():
                tallies.add(database, self._settings, stored, Tally(counts))
            record_coverage(units, self.coverage())
            recorded = record(evaluation, set(appended.changed))
        self._note(*recorded)

    def _judge_new(
        self, evaluation: Evaluation, appended: Appended, overdue: list[int]
    ) -> list[Tally]:
        """Returns what judging adds to the coverage. `append` has counted the units already."""
        judged = [*map(evaluation.judge, self.units.batches(overdue, _FACTS_AT_ONCE))]
        if appended.batch:
            judged.append(evaluation.judge(appended.batch))
        evaluation.judge_stored(appended.dependents)
        evaluation.judge_readers_of_copies()
        return [structs.replace(tally, counts={}) for tally in judged]

    def catch_up(self) -> None:
        """Does one slice of what is `pending`."""
        work, evaluation = catch_up.pending(self._database) or CatchUp(), Evaluation(self.units)
        if work.stretch is None and work.audience is None:  # a round is over, so begin the next
            work = CatchUp(work.next_stretch, None, -1 if work.suspects else None)
        if work.stretch:
            work = structs.replace(work, stretch=self._judge_later(evaluation, *work.stretch))
            if any(outcome.audience is not None for outcome in evaluation.outcomes.values()):
                work = structs.replace(work, audience=-1)
        elif work.audience is not None:
            audience = evaluation.judge_suspects(work.audience, _SUSPECT_FACTS_AT_ONCE)
            work = structs.replace(work, audience=audience)
        evaluation.judge_readers_of_copies()
        with self._database.writing():
            catch_up.save(self._database, work)
            recorded = record(evaluation)
        self._note(*recorded)

    def coverage(self) -> Coverage:
        units, tally = self.units, tallies.of_state(self._database)
        tally = structs.replace(tally, gaps=(*tally.gaps, *retention.gaps(self._database)))
        principals = units.lookups().count_principals()
        return tallies.as_coverage(tally, principals, units.settings, units.rules)

    def _next_batches(self) -> tuple[list[log.Batch], bool]:
        """The batches for one step, and whether the last of them ends a submission."""
        oldest, size = log.oldest(self._database, _FACTS_AT_ONCE + 1), 0
        partitions = [retention.partition(self._settings, batch.stored) for batch in oldest]
        for count, batch in enumerate(oldest):
            is_new = count > 0 and batch.stored != oldest[count - 1].stored
            is_full = size + batch.size > _FACTS_AT_ONCE or count == _FACTS_AT_ONCE
            if count and (is_full or partitions[count] != partitions[0]):
                return oldest[:count], is_new
            size += batch.size
        return oldest, True

    def _due(self) -> list[int]:
        return [
            unit
            for (unit,) in self._database.execute("SELECT unit FROM due LIMIT ?", UNITS_AT_ONCE)
        ]

    def _judge_later(self, evaluation: Evaluation, since: int, until: int) -> Stretch | None:
        """Judges the earliest units of a stretch, and returns the rest of it."""
        later = self.units.between(since, until)
        some = [*islice(later, _UNITS_AT_ONCE)]
        last = some[-1][1] if len(some) == _UNITS_AT_ONCE else until
        some += takewhile(lambda each: each[1] == last, later)  # a stretch cannot end among equals
        for batch in self.units.batches({unit for unit, _ in some}, _FACTS_AT_ONCE):
            evaluation.judge(batch)
        return (last + 1, until) if last < until else None

    def _note(self, new: list[Finding], excerpts: dict[str, str]) -> None:
        self.new += new
        if excerpts:
            self.excerpts = self.excerpts | excerpts
