"""Calls a retrieval path within a budget and a rate, and records its results and failures."""

import hashlib
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from leakline.config.settings import ProbeSettings
from leakline.model.coverage import Gap
from leakline.model.errors import LeaklineError
from leakline.model.observations import Row, Served
from leakline.sources.stores.engine import Result, Retrieval
from leakline.sources.stores.prober.plan import Plan

_FAILURES_IN_A_ROW = 6
_SECONDS_FAILING = 45.0
_NONSENSE = "zqxjv kwbyf"
"""Two words, because a JSON reply's lone words are taken for labels and left out."""


class StopProbingError(Exception):
    """The budget is spent, or the target is dead."""


class ProbeSender:
    """Sends probes. `search` and `listed` return None on failure, and `gaps` reports why."""

    def __init__(
        self, retrieval: Retrieval, settings: ProbeSettings, rows: Sequence[Row], plan: Plan
    ) -> None:
        self.source = f"{retrieval.name} probe"
        self.probes = 0
        self.largest_reply = 0
        self.gave_up = False
        self._retrieval = retrieval
        self._settings = settings
        self._plan = plan
        copies = Counter(row.content for row in rows)
        self._id_by_text = {row.content: row.id for row in rows if copies[row.content] == 1}
        ids = Counter(row.id for row in rows)
        self.reused_ids = {item_id for item_id, count in ids.items() if count > 1}
        """Ids that several rows have, as in different stores. Only the text tells those apart."""
        self._echoes: bool | None = None
        self._listed: dict[str, set[str | None] | None] = {}
        self._served_ids: set[str] = set()
        self._fresh: list[Served] = []
        self._failures = Counter[str]()
        self._failures_in_a_row = 0
        self._last_answer = self._next_call = time.monotonic()

    def search(self, principal: str, query: str) -> Sequence[Result] | None:
        results = self._call(lambda: self._retrieval.search(principal, query))
        if results is None:
            return None
        self.largest_reply = max(self.largest_reply, len(results))
        results = [self._without_echo(result, principal, query) for result in results]
        self._record(principal, results, "search")
        return results

    def listed(self, principal: str) -> set[str | None] | None:
        """The ids in a principal's listing, which is asked for only once."""
        listing = self._retrieval.listing
        if listing and principal not in self._listed:
            results = self._call(lambda: listing(principal))
            self._record(principal, results or (), "list")
            self._listed[principal] = None if results is None else {r.item_id for r in results}
        return self._listed.get(principal)

    def take(self) -> list[Served]:
        """Return the reads recorded since the last call. No reader and item comes twice."""
        fresh, self._fresh = self._fresh, []
        return fresh

    def gaps(self) -> Iterator[Gap]:
        remedy = "check that the target is up and accepts these principals"
        for cause, count in self._failures.items():
            yield Gap(
                "probe_failed", f"failed: {cause}", remedy, count, "probe", self.source, error=True
            )

    def _call(self, call: Callable[[], Sequence[Result]]) -> Sequence[Result] | None:
        if self.gave_up or self.probes >= self._settings.max_probes:
            raise StopProbingError
        if (early := self._next_call - time.monotonic()) > 0:
            time.sleep(early)
        self._next_call = time.monotonic() + 1 / self._settings.rate
        self.probes += 1
        try:
            results = [self._identified(result) for result in call()]
        except Exception as error:
            self._fail(error)
            return None
        self._failures_in_a_row, self._last_answer = 0, time.monotonic()
        return results

    def _fail(self, error: Exception) -> None:
        # Only our own errors are known not to quote a query or a password.
        ours = isinstance(error, LeaklineError)
        self._failures[str(error) if ours else f"the target raised {type(error).__name__}"] += 1
        self._failures_in_a_row += 1
        self.gave_up = self._failures_in_a_row >= _FAILURES_IN_A_ROW or (
            self._failures_in_a_row > 1 and time.monotonic() - self._last_answer > _SECONDS_FAILING
        )

    def _identified(self, result: Result) -> Result:
        """Give a result that has no id the id of the one row with the same text, if any."""
        if result.item_id or not result.content:
            return result
        return Result(self._id_by_text.get(result.content), result.content)

    def _without_echo(self, result: Result, principal: str, query: str) -> Result:
        """Remove the query from a reply that only repeats it, as "nothing found for ..." does.

        The query is made of another user's words, so the echo would look like a leak. One search
        for nonsense shows whether the target echoes.
        """
        if result.item_id or not result.content or query not in result.content:
            return result
        if self._echoes is None:
            replies = self._call(lambda: self._retrieval.search(principal, _NONSENSE)) or ()
            self._echoes = any(_NONSENSE in (reply.content or "") for reply in replies)
        return Result(content=result.content.replace(query, "", 1)) if self._echoes else result

    def _record(self, principal: str, results: Sequence[Result], call: str) -> None:
        """Record each new result as a read by `principal`."""
        name = self._retrieval.name
        via = f"{name}.{call}" if self._retrieval.listing else name
        for result in results:
            item = result.item_id or [result.content]
            if result.item_id in self.reused_ids:
                item = [result.item_id, result.content]
            subject = ascii((self.source, principal, item))
            read_id = f"probe-{hashlib.sha256(subject.encode()).hexdigest()[:16]}"
            if read_id not in self._served_ids and (result.item_id or result.content):
                self._served_ids.add(read_id)
                self._fresh.append(
                    Served(
                        self.source,
                        read_id,
                        principal,
                        result.item_id,
                        result.content,
                        time.time_ns(),
                        tenant=self._plan.tenant(principal, result.item_id),
                        via=via,
                    )
                )
