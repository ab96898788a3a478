"""Runs the probes. Each row is searched for as its owner (the control), then as someone else."""

from collections import Counter
from collections.abc import Container, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import chain, zip_longest

from leakline.config.directory import Directory
from leakline.config.settings import ProbeSettings
from leakline.model.coverage import Gap, Probing
from leakline.model.observations import Row, Served
from leakline.sources.stores.engine import Result, Retrieval
from leakline.sources.stores.prober.plan import Plan
from leakline.sources.stores.prober.queries import Query, TermIndex
from leakline.sources.stores.prober.sender import ProbeSender, StopProbingError

_ROWS_TRIED_PER_PAIR = 3
_UNCOVERED_LISTED = 100
_SHORTEST_PIECE = 40
_REASONS = {
    "probe_budget": ("were not probed before the budget ran out", "raise --max-probes"),
    "probe_stopped": ("were not probed because calls failed", "mend the failures and run again"),
    "probe_no_terms": ("have no words to search for", "observe real reads with --reads"),
    "probe_control": (
        "were not returned by a search even to their owner, so a miss by others proves nothing",
        "check that the target searches these rows and is given a principal, then a query",
    ),
    "probe_no_outsider": (
        "have an access list that no known user is sure to be left out of",
        "give the members of its groups under identity.access_groups",
    ),
    "probe_crowded": (
        "share their words with more rows than one search returns",
        "observe real reads with --reads",
    ),
}


def probe(
    rows: Sequence[Row],
    retrieval: Retrieval,
    settings: ProbeSettings,
    *,
    directory: Directory,
    only: str | None = None,
) -> Iterator[Served | Gap | Probing]:
    """Yield the reads that the probes caused, then the gaps, then a summary."""
    plan = Plan(rows, directory, only)
    run = _Run(rows, plan, retrieval, settings)
    if not plan.owned_rows():
        whose = f"{only} and another" if only else "two users or tenants"
        message = f"Nothing was probed: the store does not have rows of {whose} to keep apart."
        remedy = "check the owner column; probes cannot tell sessions apart"
        yield Gap("probe_principals", message, remedy, source=run.sender.source)
    else:
        with suppress(StopProbingError):
            # Rows with and without a list take turns, so that a short budget reaches both.
            rows_in_turn = chain.from_iterable(zip_longest(plan.rotation(), plan.outsiders()))
            turns = chain(
                run.collisions(), filter(None, rows_in_turn), plan.remaining_readers(run.readers)
            )
            for reader, row in turns:
                run.ask(reader, row)
                yield from run.sender.take()
            run.ask_for_deleted()
        yield from chain(run.sender.take(), run.sender.gaps(), run.gaps())
    yield run.summary()


class _Run:
    def __init__(
        self, rows: Sequence[Row], plan: Plan, retrieval: Retrieval, settings: ProbeSettings
    ) -> None:
        self.sender = ProbeSender(retrieval, settings, rows, plan)
        self.readers: set[str] = set()
        self._plan = plan
        self._retrieval = retrieval
        self._budget = settings.max_probes
        self._rows = rows
        self._wordings = [0, 1, 2]
        """Which of a row's queries to try first: whichever kind the target last answered."""
        self._queries: dict[Row, Query] = {}
        self._missed: dict[Row, str] = {}
        self._asked_by_others: set[Row] = set()
        self._pairs = 0

    @cached_property
    def _index(self) -> TermIndex:
        return TermIndex(row.content for row in self._rows if row.content and not row.deleted)

    def collisions(self) -> Iterator[tuple[str, Row]]:
        """Yield probes between look-alike ids, until half of the budget is spent."""
        for reader, owner in self._plan.collisions():
            if self.sender.probes >= self._budget / 2:
                return
            for row in self._plan.rows_of[owner][:_ROWS_TRIED_PER_PAIR]:
                yield reader, row
                if row not in self._missed:
                    break
            self._pairs += 1

    def ask(self, reader: str, row: Row) -> None:
        """Probe for `row` as `reader`, after its control if that has not run yet."""
        reply: object = self.sender.listed(reader)
        if not self._retrieval.searchable(row):
            self._control_by_listing(row)
        elif query := self._queries.get(row) or self._control(row):
            self._queries[row] = query
            reply = self.sender.search(reader, query.text)
        else:
            return
        if reply is not None:
            self.readers.add(reader)
            self._asked_by_others.add(row)
        elif row not in self._asked_by_others:
            self._missed[row] = "probe_stopped"

    def ask_for_deleted(self) -> None:
        """Ask as its owner for each row that is marked deleted, which a stale index would serve."""
        for row in self._rows:
            if row.deleted and row.owner and self._plan.may_probe_as(row.owner):
                queries = self._index.queries(row.content or "", self._retrieval.cap or 1)
                if queries and self._retrieval.searchable(row):
                    self.sender.search(row.owner, queries[self._wordings[0]].text)

    def gaps(self) -> Iterator[Gap]:
        rows = self._plan.owned_rows()
        reasons = Counter(filter(None, map(self._why_uncovered, rows)))
        for kind, count in reasons.items():
            # A target that returns nothing to anybody must not pass for one that does not leak.
            blind = kind == "probe_control" and not self._asked_by_others - self._missed.keys()
            yield Gap(kind, *_REASONS[kind], count, "row", self.sender.source, error=blind)

    def summary(self) -> Probing:
        rows = self._plan.owned_rows()
        uncovered = [row.id for row in rows if self._why_uncovered(row)]
        return Probing(
            target=self._retrieval.name,
            probes=self.sender.probes,
            budget=self._budget,
            rows=len(rows),
            covered_rows=len(rows) - len(uncovered),
            principals=len({*self._plan.owners, *self.readers}),
            probed_principals=len(self.readers),
            colliding_pairs=self._pairs,
            uncovered=tuple(uncovered[:_UNCOVERED_LISTED]),
        )

    def _control(self, row: Row) -> Query | None:
        """Find a query that returns the row to its owner.

        If none does, the row counts as not covered, but the likeliest query is returned all the
        same.
        """
        queries = self._index.queries(row.content or "", self._retrieval.cap or 1)
        if not queries or row.owner is None:
            self._missed[row] = "probe_control" if queries else "probe_no_terms"
            return queries[self._wordings[0]] if queries else None
        for query in dict.fromkeys(queries[wording] for wording in self._wordings):
            results = self.sender.search(row.owner, query.text)
            if results is None:
                self._missed[row] = "probe_stopped"
                return query
            if any(_is_row(result, row, self.sender.reused_ids) for result in results):
                self._wordings.sort(key=lambda wording: queries[wording] != query)
                return query
        self._missed[row] = "probe_control"
        return queries[self._wordings[0]]

    def _control_by_listing(self, row: Row) -> None:
        own = self.sender.listed(row.owner) if row.owner else None
        if own is None or row.id not in own:
            self._missed[row] = "probe_stopped" if own is None else "probe_control"

    def _why_uncovered(self, row: Row) -> str | None:
        if row in self._missed:
            return self._missed[row]
        if row not in self._asked_by_others:
            if row.readers and self._plan.outsider(row) is None:
                return "probe_no_outsider"
            return "probe_stopped" if self.sender.gave_up else "probe_budget"
        if not self._retrieval.searchable(row):
            return None
        # Under a broken filter all principals' rows compete for the places in one reply. Where
        # their number is not stated, there are at least as many as the largest reply had.
        cap = self._retrieval.cap or self.sender.largest_reply
        return "probe_crowded" if self._queries[row].matches > cap else None


def _is_row(result: Result, row: Row, reused_ids: Container[str]) -> bool:
    """Whether a result is this row: it has the row's id, its whole text or a long piece of it."""
    served, held = result.content or "", row.content or ""
    return (
        (result.item_id == row.id and row.id not in reused_ids)
        or held.strip() in served
        or (not result.item_id and len(served) >= _SHORTEST_PIECE and served.strip(".… ") in held)
    )
