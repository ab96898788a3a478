"""The coverage gaps that a sensor reports, and the log in which it collects them."""

import logging
import threading
from collections.abc import Iterable

from msgspec import structs

from leakline.model.coverage import Coverage, Gap, added_up
from leakline.model.errors import LeaklineError
from leakline.model.report import Report
from leakline.report.phrases import gap_sentence

_logger = logging.getLogger("leakline")

_REPORT_IT = "report this as a bug in Leakline"
_NAME_THE_STORE = "pass the database behind it to watch(), as store="

NO_OWNERS = Gap(
    "no_owners",
    "Reads were observed but no row's owner is known, so no leak could have shown",
    "watch the client that writes the rows, or pass their store to watch(), as store=",
    error=True,
)
NO_READS_JUDGED = Gap(
    "no_reads_judged",
    "Reads were observed but none could be judged",
    "wrap each request in leakline.acting_as(user)",
    error=True,
)
STUCK = Gap(
    "sensor_stuck",
    "The sensor did not finish its queued work in time",
    "check that on_finding returns and that the state's disk responds",
    error=True,
)
FORWARDED = Gap(
    "forwarded",
    "This sensor only forwards what it sees",
    "read the findings and the coverage at its server",
)
CALLBACK_UNUSED = Gap(
    "callback_unused",
    "on_finding is never called, since the server does the judging",
    "set alerts.webhook on the server",
)


class GapTotals:
    """Gaps added up by everything but their count. Any thread may use it."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self.gaps: tuple[Gap, ...] = ()

    def add(self, gaps: Iterable[Gap]) -> bool:
        """Whether any of them is of a new sort."""
        with self._lock:
            before, self.gaps = self.gaps, added_up([*self.gaps, *gaps])
            return len(self.gaps) > len(before)

    def take(self) -> tuple[Gap, ...]:
        with self._lock:
            gaps, self.gaps = self.gaps, ()
        return gaps


class GapLog:
    """The sensor's own failures, kept in memory since the state may be what failed."""

    def __init__(self) -> None:
        self._all = GapTotals()
        self.unrecorded = GapTotals()
        """The losses that the state or the server has not been told of yet."""

    @property
    def gaps(self) -> tuple[Gap, ...]:
        return self._all.gaps

    def add(self, gap: Gap, *, lost: bool = True) -> None:
        """Logs the first of each sort. An error counts as a loss unless `lost` is false."""
        if self._all.add([gap]):
            log(gap)
        if gap.error and lost:
            self.unrecorded.add([gap])

    def after_fork_in_child(self) -> None:
        """The parent records its own losses, and one of its threads may have held a lock."""
        gaps, self._all, self.unrecorded = self.gaps, GapTotals(), GapTotals()
        self._all.add(gaps)


def log(gap: Gap) -> None:
    _logger.warning("%s; %s", gap_sentence(gap), gap.remedy)


def cause(error: Exception) -> str:
    """Only our own errors are known not to quote content or a password."""
    return str(error) if isinstance(error, LeaklineError) else type(error).__name__


def disabled(variable: str) -> Gap:
    return Gap("disabled", f"Leakline is turned off by {variable}", f"unset {variable}")


def bad_settings(error: Exception) -> Gap:
    message = f"The sensor is off: {cause(error)}"
    return Gap("bad_settings", message, "correct the setting", error=True)


def bad_rules(error: Exception) -> Gap:
    message = f"Only the built-in rules are in use: {cause(error)}"
    return Gap("bad_rules", message, "check the rules with leakline rules test", error=True)


def no_model(error: Exception) -> Gap:
    message = f"Reworded text is not looked for: {cause(error)}"
    return Gap("no_model", message, "restart with a usable model, or without semantic", error=True)


def no_state(error: Exception) -> Gap:
    message = f"Facts and findings are kept in memory only: {cause(error)}"
    return Gap("no_state", message, "give a state directory that can be written", error=True)


def not_stored(error: Exception, count: int) -> Gap:
    message = f"could not be stored and went unjudged: {cause(error)}"
    return Gap("not_stored", message, "check the state's disk", count, "fact", error=True)


def dropped(count: int) -> Gap:
    message = "came faster than they could be judged, and were dropped"
    remedy = "forward to leakline serve with Sensor(server=URL), or use more processes"
    return Gap("dropped", message, remedy, count, "event", error=True)


def not_forwarded(count: int) -> Gap:
    message = "could not be sent to the server, and were dropped"
    remedy = "check that the server is up and can be reached from the application"
    return Gap("not_forwarded", message, remedy, count, "event", error=True)


def refused(cause: str, count: int) -> Gap:
    message = f"were refused by the server: {cause}"
    return Gap("refused", message, "read the server's coverage", count, "event", error=True)


def server_unreachable(cause: str) -> Gap:
    message = f"The server cannot be reached: {cause}"
    remedy = "the sensor keeps trying, and holds what it sees until its buffer is full"
    return Gap("server_unreachable", message, remedy, error=True)


def failed(error: Exception) -> Gap:
    message = f"The sensor failed at some of its work: {cause(error)}"
    return Gap("sensor_failed", message, _REPORT_IT, error=True)


def unreadable(source: str, error: Exception) -> Gap:
    message = f"could not be understood: {cause(error)}"
    remedy = "compare it with the supported versions and results in docs/reference/sensor.md"
    return Gap("unreadable_call", message, remedy, 1, "call", source, error=True)


def not_watched(target: object, error: Exception) -> Gap:
    message = f"A {type(target).__name__} is not being watched: {cause(error)}"
    remedy = "watch a supported client, or the function that retrieves from it"
    return Gap("not_watched", message, remedy, error=True)


def not_probed(error: Exception) -> Gap:
    message = f"Probing failed: {cause(error)}"
    remedy = "probe a supported client, or a function of a principal and a query"
    return Gap("not_probed", message, remedy, error=True)


def caller_from_filter(source: str) -> Gap:
    message = "named the caller only in the filter, so a filter on the wrong user would not show"
    remedy = "wrap each request in leakline.acting_as(user)"
    return Gap("caller_from_filter", message, remedy, 1, "call", source)


def writes_only(source: str) -> Gap:
    message = "Its store cannot be read, so only rows whose write was observed have a known owner"
    remedy = f"keep those with state=, or {_NAME_THE_STORE}"
    return Gap("observed_writes_only", message, remedy, source=source)


def store_unread(source: str, failure: str | None, *, needed: bool) -> Gap:
    """`needed`: something was served whose owner only the store can tell."""
    if failure is None:
        message = "Its store was still being read"
        remedy = "ask again later; in async code, use `await asyncio.to_thread(sensor.report)`"
    else:
        message = f"Its store could not be read: {failure}"
        remedy = f"restore access, or {_NAME_THE_STORE}"
    return Gap("store_unread", message, remedy, source=source, error=needed)


def with_gaps(report: Report | None, more: Iterable[Gap]) -> Report:
    """`report` with `more` in its coverage, and with the verdict that then follows."""
    report = report or Report(verdict="unchecked", coverage=Coverage())
    coverage = report.coverage
    own = [*more]
    # The state has this sensor's losses too, but perhaps not all of them yet.
    known = {(gap.kind, gap.message, gap.source) for gap in own}
    stored = (g for g in coverage.gaps if not (g.id and (g.kind, g.message, g.source) in known))
    found = [*stored, *own]
    if coverage.reads and not (coverage.judged_items or coverage.judged_traces):
        found.append(NO_OWNERS)
    elif coverage.reads and not coverage.judged_reads:
        found.append(NO_READS_JUDGED)
    coverage = structs.replace(coverage, gaps=added_up(found))
    return structs.replace(report, coverage=coverage).decided({})
