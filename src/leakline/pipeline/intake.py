"""The first stage: observations go in with their content, and facts come out without it."""

from collections.abc import Callable, Container, Iterable
from functools import lru_cache
from hashlib import sha256
from typing import Any, TypeAlias

from msgspec import structs

from leakline.config.directory import Directory
from leakline.config.settings import Settings
from leakline.model import access
from leakline.model.coverage import Gap, Probing
from leakline.model.facts import Digest, Facts, Fault, Holding, Read, SessionUse
from leakline.model.observations import Deletion, Observation, RawSpan, Row, Served
from leakline.rules.ruleset import RuleSet
from leakline.sources.traces.recent import Recent
from leakline.sources.traces.spans import SpanReducer

Progress: TypeAlias = Callable[[int], None]
"""Told how many records have been read."""

PROGRESS_EVERY = 200
"""Records between reports of progress: less than one page of a backend."""
LONGEST_TEXT = 1 << 21
"""Characters of one text that are fingerprinted."""
_BATCH = 1 << 16
"""Characters fingerprinted at once: enough to pay for NumPy's calls, and within the cache."""
_REMEMBERED = 1 << 22
"""Bytes of recent texts whose digests are kept, since every prompt repeats the history."""


class Intake:
    """Not thread-safe. Texts whose digests are in `known` are not fingerprinted again."""

    def __init__(self, settings: Settings, rules: RuleSet, known: Container[Digest] = ()) -> None:
        self.count = 0
        """How many observations `take_all` has been given."""
        self._settings = settings
        self._known = known
        self._directory = Directory(settings)
        # Facts then share one copy of each principal's name.
        self._principal = lru_cache(maxsize=1 << 16)(self._directory.within_boundary)
        self._reducer = SpanReducer(settings, rules, self._digest)
        self._facts = Facts()
        self._pending: dict[Digest, str] = {}
        self._pending_size = 0
        self._rows_without_tenant = 0
        self._recent = Recent[str, Digest](_REMEMBERED)
        self._handlers: dict[type, Callable[[Any], None]] = {
            RawSpan: lambda span: self._facts.spans.append(self._reducer.reduce(span)),
            Row: self._add_row,
            Served: self._add_read,
            Deletion: self._add_deletion,
            SessionUse: self._add_session,
            Fault: lambda fault: self._facts.faults.append(fault),
            Gap: lambda gap: self._facts.gaps.append(gap),
            Probing: lambda probing: self._facts.probes.append(probing),
        }

    def add(self, observation: Observation) -> None:
        self._handlers[type(observation)](observation)

    def take_all(
        self, observations: Iterable[Observation], progress: Progress | None = None
    ) -> Facts:
        """Adds them all and takes their facts."""
        handlers, reduce, add_span = self._handlers, self._reducer.reduce, self._facts.spans.append
        for count, observation in enumerate(observations, self.count + 1):
            if type(observation) is RawSpan:  # the commonest by far, so it is spared two calls
                add_span(reduce(observation))
            else:
                handlers[type(observation)](observation)
            self.count = count
            if progress and not count % PROGRESS_EVERY:
                progress(count)
        return self.take()

    def take(self) -> Facts:
        """The facts since the last call."""
        self._fingerprint()
        self._reducer.forget()
        if count := self._rows_without_tenant:
            self._facts.gaps.append(structs.replace(_NO_TENANT, count=count))
        facts, self._facts, self._rows_without_tenant = self._facts, Facts(), 0
        self._recent.clear()
        return facts

    def _add_row(self, row: Row) -> None:
        directory, boundary = self._directory, self._settings.boundary
        # A writer or a container names a user, which says nothing about another boundary.
        by_user = boundary == "user" or (boundary == "tenant" and not row.tenant)
        if by_user and boundary == "tenant" and row.owner and not row.written:
            self._rows_without_tenant += not directory.is_shared(row.owner, row.scope)
        self._facts.holdings.append(
            Holding(  # by position, since keywords cost a second for a million rows
                row.source,
                self._principal(row.owner, row.tenant, row.session_id),
                "write" if row.written else "row",
                row.time,
                row.id,
                self._content(row.content),
                None,
                row.session_id,
                row.scope,
                directory.principal(row.writer) if row.writer and by_user else None,
                row.container,
                directory.principal(row.container_owner) if row.container and by_user else None,
                row.derived_from,
                row.deleted,
                None,
                None,
                row.local_id,
                row.readers and self._readers(row),
                row.updated,
                row.document,
                row.deleted_at or (row.updated if row.deleted else None),
            )
        )

    def _readers(self, row: Row) -> access.Readers | None:
        if not row.readers or self._settings.boundary == "user" or not row.owner:
            return row.readers
        return (*row.readers, access.OWNER + row.owner)

    def _add_deletion(self, deletion: Deletion) -> None:
        self._facts.holdings.append(
            Holding(
                deletion.source,
                self._principal(deletion.owner, deletion.tenant, deletion.session_id),
                "deletion",
                deletion.time,
                deletion.item_id,
                self._content(deletion.content),
                deleted=True,
                deleted_at=deletion.time,
            )
        )

    def _add_read(self, read: Served) -> None:
        tenant = read.tenant and self._directory.principal(read.tenant)
        by_user = self._settings.boundary == "user"
        self._facts.reads.append(
            Read(
                read.source,
                self._principal(read.principal, read.tenant, read.session_id),
                read.time,
                read.item_id,
                self._content(read.content),
                read.id,
                read.session_id,
                read.via,
                read.trace_id,
                read.span_id,
                roles=(*read.roles, access.TENANT + tenant) if tenant else read.roles,
                user=None if by_user else self._directory.principal(read.principal),
                asked=read.asked,
            )
        )

    def _add_session(self, use: SessionUse) -> None:
        if principal := self._directory.principal(use.principal):
            self._facts.sessions.append(structs.replace(use, principal=principal))

    def _content(self, text: str | None) -> Digest | None:
        return self._new_digest(text) if text and self._settings.content else None

    def _digest(self, text: str) -> Digest:
        return self._recent.get(text) or self._recent.keep(text, self._new_digest(text), len(text))

    def _new_digest(self, text: str) -> Digest:
        digest = sha256(text.encode(errors="surrogatepass")).digest()
        if digest in self._facts.texts or digest in self._pending or digest in self._known:
            return digest
        if len(text) > LONGEST_TEXT:
            text = text[:LONGEST_TEXT]
            self._facts.gaps.append(_TOO_LONG)
        self._pending[digest] = text
        self._pending_size += len(text)
        if self._pending_size > _BATCH:
            self._fingerprint()
        return digest

    def _fingerprint(self) -> None:
        if not self._pending:
            return
        from leakline.text.fingerprints import fingerprint  # NumPy is slow to load

        pending, self._pending, self._pending_size = self._pending, {}, 0
        texts = fingerprint([*pending.items()], keep_plain=self._settings.semantic)
        self._facts.texts |= zip(pending, texts, strict=True)


_NO_TENANT = Gap(
    "no_tenant",
    "had no tenant id, so each row's owner was taken for a tenant",
    "name the column that holds the tenant, as in --column tenant_id=NAME",
    unit="row",
    incomplete=True,
)
_TOO_LONG = Gap(
    "long_text",
    f"had more than {LONGEST_TEXT:,} characters, and only those were compared",
    "split very large documents into several rows",
    unit="text",
    incomplete=True,
)
