"""Translates what a hook saw into observations, on the worker's thread."""

from collections import OrderedDict
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from secrets import token_hex
from typing import Any

from msgspec import Struct, structs

from leakline.config.directory import Directory
from leakline.config.settings import Settings
from leakline.model.facts import Identity, SessionUse
from leakline.model.observations import Deletion, Observation, Row, Served
from leakline.sensor import gaps
from leakline.sensor.owners import OwnerTracker
from leakline.sources.stores.engine import Result

_NOBODY = Identity()
_COMMUNAL = frozenset({"common", "global", "public", "shared"})
_SESSIONS_REMEMBERED = 10_000
_TEXTS_REMEMBERED = 5000
_LONGEST_REMEMBERED = 2000


class ObservedCall(Struct, frozen=True, gc=False):
    """One observed call, or one page of its results. It shares nothing that the host can change."""

    owners: OwnerTracker
    via: str
    caller: Identity | None
    claimed: str | None
    """Whom the call's own filter names, where there is no `caller`."""
    start: int
    end: int
    results: Iterable[Result]
    rows: Sequence[Row]
    span: Any
    """The OpenTelemetry span that the call was made under."""


class CallTranslator:
    """Turns observed calls into rows, reads and session uses. Not thread-safe."""

    def __init__(self, settings: Settings) -> None:
        self._boundary = settings.boundary
        self._directory = Directory(settings)
        # Read ids must differ between the processes that share a state.
        self._read_ids = map(f"{token_hex(4)}-{{}}".format, count(1))
        self._sessions: set[tuple[str, str]] = set()
        self._texts = OrderedDict[tuple[str, str], str]()
        """The text of the items last written or served, since a deletion gives only an id."""

    def observations(
        self, seen: ObservedCall, trace: tuple[str, str] | None
    ) -> Iterator[Observation]:
        """`trace` holds the ids of the trace and the span that stand for the call."""
        seen.owners.called = True
        caller = seen.caller or _NOBODY
        principal = self._directory.within_boundary(caller.user, caller.tenant, caller.session)
        for row in seen.rows:
            yield from self._written(row, principal, seen)
        yield from self._served(seen, caller, *(trace or (None, None)))
        if principal and self._boundary != "session":
            yield from self._session_uses(seen, caller, principal)

    def _written(self, row: Row, writer: str | None, seen: ObservedCall) -> Iterator[Observation]:
        if row.deleted:
            text = self._texts.pop((seen.owners.name, row.id), None)
            yield Deletion(
                row.source, row.id, seen.end, row.owner, row.tenant, row.session_id, text
            )
        self._remember(seen.owners.name, row.id, row.content)
        # A row with no label is its writer's, or else a namespace that all share would hide leaks.
        row = structs.replace(
            row,
            owner=row.owner or (None if self._is_communal(row) else writer),
            writer=row.writer or writer,
            time=row.time or seen.start,
        )
        if seen.owners.written(row):
            yield row

    def _remember(self, source: str, item_id: str | None, text: str | None) -> None:
        if item_id and text and len(text) <= _LONGEST_REMEMBERED:
            self._texts[source, item_id] = text
            self._texts.move_to_end((source, item_id))
            if len(self._texts) > _TEXTS_REMEMBERED:
                self._texts.popitem(last=False)

    def _is_communal(self, row: Row) -> bool:
        labels = (row.scope or "").split("/")
        return self._directory.is_shared(row.scope, *labels) or not _COMMUNAL.isdisjoint(labels)

    def _served(
        self, seen: ObservedCall, caller: Identity, trace_id: str | None, span_id: str | None
    ) -> Iterator[Observation]:
        source, reader = seen.owners.name, caller.user
        # A filter names a user, which says nothing of their tenant or session.
        if seen.claimed and self._boundary == "user":
            reader = seen.claimed
            yield gaps.caller_from_filter(source)
        for result in seen.results:
            if result.item_id or result.content:
                seen.owners.served(result.item_id)
                self._remember(source, result.item_id, result.content)
                yield Served(
                    source,
                    next(self._read_ids),
                    reader,
                    result.item_id,
                    result.content,
                    seen.end,
                    caller.session,
                    caller.tenant,
                    seen.via,
                    trace_id,
                    span_id,
                    asked=seen.start,
                )

    def _session_uses(self, seen: ObservedCall, caller: Identity, who: str) -> Iterator[SessionUse]:
        if len(self._sessions) > _SESSIONS_REMEMBERED:
            self._sessions.clear()
        for name, id_ in (
            ("the thread id", caller.conversation),
            ("the session id", caller.session),
        ):
            if id_ and (who, id_) not in self._sessions and not self._directory.is_placeholder(id_):
                self._sessions.add((who, id_))
                yield SessionUse(seen.owners.name, who, id_, seen.start, attribute=name)
