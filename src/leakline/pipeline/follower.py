"""Follows the log: judges new facts at once, and has the whole reviewed now and then."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import Enum, auto
from hashlib import sha256

from msgspec import Struct, structs

from leakline.alerts import events
from leakline.config.settings import Settings
from leakline.model.coverage import Coverage, Gap, added_up
from leakline.model.facts import Facts
from leakline.model.findings import Finding
from leakline.model.report import Report
from leakline.pipeline import retention
from leakline.pipeline.arrivals import Arrivals, Ready
from leakline.pipeline.grounds import Grounds
from leakline.pipeline.mirror import Mirror
from leakline.pipeline.recording import Judgement, record
from leakline.pipeline.review import SMALL_LOG, Pace, Review
from leakline.pipeline.running import RunningJudge
from leakline.rules.ruleset import RuleSet
from leakline.storage import log
from leakline.storage.database import Database
from leakline.storage.errors import StateError

_logger = logging.getLogger("leakline")

_TIDY_SECONDS = 60.0
_COUNTS = ("spans", "traces", "items", "reads", "judged_traces", "judged_items", "judged_reads")


class Effort(Enum):
    """When to review the log, if it has changed."""

    STEP = auto()
    """When that is due."""
    REPORT = auto()
    """Also when it is small."""
    FLUSH = auto()
    """Now, and with the traces that still lack their root."""


class Step(Struct, frozen=True):
    """What is taken from the mirror at one moment, to be judged without the lock."""

    facts: Facts
    ready: Ready
    position: int
    doomed: dict[int, int]
    """The batches to evict afterwards, with the number of facts that each takes along."""


class Follower:
    """One thread at a time may `advance`. Any may read the rest."""

    def __init__(
        self, database: Database, mirror: Mirror, settings: Settings, rules: RuleSet
    ) -> None:
        self._database = database
        self._mirror = mirror
        self._settings = settings
        self._rules = rules
        self._signature = _signature(settings, rules)
        self._arrivals = Arrivals(mirror, settings.state.trace_timeout)
        self._judge = RunningJudge(settings, rules)
        self._review: Review | None = None
        self._pace = Pace(settings.state.max_facts)
        self._erasures: int | None = None
        """How often someone had been forgotten when the judge last started from nothing."""
        self._covered = Coverage()
        self._trouble: tuple[Gap, ...] = ()
        self._unlogged: tuple[Gap, ...] = ()
        self._tidied_at = 0.0
        self.excerpts: dict[str, str] = {}
        self.in_hand = 0
        self.failures = 0

    @property
    def waiting_traces(self) -> int:
        return len(self._arrivals.waiting)

    @property
    def coverage(self) -> Coverage:
        waiting = Gap(
            "waiting",
            "had no root span yet, and will be judged when it arrives",
            "wait, or lower state.trace_timeout",
            self.waiting_traces,
            "trace",
        )
        gaps = (*self._trouble, *self._covered.gaps, *self._unlogged, waiting)
        return structs.replace(self._covered, gaps=tuple(gap for gap in gaps if gap.count))

    def advance(self, effort: Effort) -> list[Finding]:
        """Returns the findings that this process was the first to store. Never raises."""
        new: list[Finding] = []
        with self._guarded():
            step = self._take(effort)
            with self._guarded():
                new += self._add(step.facts, step.ready, step.position)
            with self._guarded():
                new += self._adopt_review(step.position)
            self._tidy(step.doomed)
        self.in_hand = 0
        return new

    def _take(self, effort: Effort) -> Step:
        """Also begins a review if one is called for, and finishes it if it is urgent."""
        mirror, arrivals = self._mirror, self._arrivals
        with self._database.reading():
            mirror.catch_up()
            doomed = mirror.losses(retention.due(self._database, self._settings.state))
            backlog, position = mirror.backlog, mirror.position
            ready = arrivals.take(doomed, flush=effort is Effort.FLUSH)
            self._pace.changes += max(backlog, len(ready.traces))
            urgent = self._start_over() or self._is_urgent(effort)
            step = Step(Facts() if urgent else arrivals.facts(ready), ready, position, doomed)
            self.in_hand = 0 if urgent else backlog
            if self._review and not urgent:
                self._review.missed.extend(ready)
                return step
            if not (urgent or self._pace.due(mirror.size)):
                return step
            judge = RunningJudge(self._settings, self._rules)
            self._review, self._pace.changes = Review(judge, arrivals.all_facts(), position), 0
        if urgent:
            self._review.run()
        else:
            self._review.start()
        return step

    def _start_over(self) -> bool:
        """At first, and after someone was forgotten, what the judge remembers is of no use."""
        erasures = self._database.counter("erasures")
        if erasures == self._erasures:
            return False
        self._erasures, self._judge = erasures, RunningJudge(self._settings, self._rules)
        return True

    def _is_urgent(self, effort: Effort) -> bool:
        size = self._mirror.size
        if not (self._pace.changes or self._review):
            return False
        if effort is Effort.FLUSH:
            return True
        return size <= SMALL_LOG and (effort is Effort.REPORT or self._pace.due(size))

    def _add(self, facts: Facts, ready: Ready, position: int) -> list[Finding]:
        if not log.entries(facts):
            return []
        report = self._judge.add(facts)
        self._covered = _extended(self._covered, report.coverage, ready, self._rules)
        return self._record(report, position)

    def _adopt_review(self, position: int) -> Iterator[Finding]:
        """Once it is done, its word replaces what was said piecemeal and its judge takes over."""
        if not (self._review and self._review.done):
            return
        review, self._review = self._review, None
        self._pace.ended(review.seconds, self._mirror.size)
        report = review.report()
        grounds = Grounds(review.facts, evictions=self._database.counter("deletions") > 0)
        self._covered, self.excerpts = retention.with_evictions(self._database, report.coverage), {}
        yield from self._record(report, review.position, grounds.cover)
        with self._database.lock:
            missed = self._arrivals.facts(review.missed)
        self._judge, self._trouble = review.judge, ()
        yield from self._add(missed, review.missed, position)

    def _record(
        self, report: Report, position: int, covers: Callable[[Finding], bool] | None = None
    ) -> list[Finding]:
        shown = {f.id: f.evidence.excerpt for f in report.findings if f.evidence}
        self.excerpts = self.excerpts | {key: excerpt for key, excerpt in shown.items() if excerpt}
        with self._database.writing():
            if self._database.counter("erasures") != self._erasures:
                return []  # it may name someone who was forgotten meanwhile
            judgement = Judgement(
                report=structs.replace(report, coverage=self._covered),
                traces=self._mirror.traces,
                judge=self._signature,
                position=position,
                covers=covers,
            )
            return record(self._database, self._settings, judgement)

    def _tidy(self, doomed: dict[int, int]) -> None:
        if doomed or time.monotonic() - self._tidied_at > _TIDY_SECONDS:
            with self._database.writing():
                retention.evict(self._database, self._settings.state, doomed)
            self._covered = retention.with_evictions(self._database, self._covered)
            self._tidied_at = time.monotonic()
            self._pace.changes += sum(doomed.values())
        self._unlogged = events.try_flush(self._database)

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        """The facts are safe in the log, so the next review makes up for any failure."""
        try:
            yield
        except Exception as error:
            # The text of any other exception may quote content.
            cause = str(error) if isinstance(error, StateError) else type(error).__name__
            gap = Gap("judging_failed", f"Judging failed: {cause}", "it is tried again", error=True)
            if self._trouble != (gap,):
                _logger.warning("%s", gap.message)
            self._trouble = (gap,)
            self._pace.changes += 1
            self.failures += 1


def _signature(settings: Settings, rules: RuleSet) -> bytes:
    """Equal for two monitors that would find the same in the same facts."""
    judging = (settings.strict, settings.content, settings.similarity_threshold, settings.identity)
    versions = sorted((rule.id, rule.version) for rule in rules.infos.values())
    return sha256(ascii((judging, versions)).encode()).digest()


def _extended(covered: Coverage, more: Coverage, ready: Ready, rules: RuleSet) -> Coverage:
    """An estimate until the next review. Gaps about the whole wait for that."""
    counts = {
        name: getattr(covered, name) + max(0, getattr(more, name) - ready.recounted[name])
        for name in _COUNTS
    }
    gaps = (gap for gap in more.gaps if (gap.unit or gap.error) and gap not in rules.skipped)
    return structs.replace(
        covered,
        **counts,
        principals=more.principals,
        complete=min(more.complete, covered.complete if covered.share else 1.0),
        gaps=added_up([*covered.gaps, *gaps]),
        probes=tuple({p.target: p for p in (*covered.probes, *more.probes)}.values()),
    )
