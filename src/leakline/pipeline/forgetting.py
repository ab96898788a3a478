"""Erases one principal from the state, down to the bytes in its files."""

from collections.abc import Iterable, Iterator

from msgspec import Struct, structs

from leakline.alerts import events, outbox, quarantine
from leakline.alerts.decisions import RULINGS
from leakline.alerts.quarantine import GRAPHS
from leakline.config.directory import Directory
from leakline.config.settings import Settings
from leakline.model.facts import Digest, Fault, Holding, Read, SessionUse, Span
from leakline.storage import log
from leakline.storage.database import Database
from leakline.storage.findings import FINDINGS, TREES
from leakline.storage.log import Entry
from leakline.storage.turns import alone


class Forgotten(Struct, frozen=True):
    facts: int
    findings: int


def forget(database: Database, settings: Settings, principal: str) -> Forgotten:
    """Their aliases go too. A monitor that is running drops them at its next step."""
    main = Directory(settings).principal(principal) or principal
    names = {principal, main, *settings.identity.aliases.get(main, ())}
    with alone(database), database.writing():
        batches = [*log.read(database)]
        graphs = GRAPHS.all(database)
        spans = [span for batch in batches for span in batch.facts.spans]
        spans += (span for graph in graphs.values() for span in graph)
        eraser = Eraser(names, _traces_of(names, spans, log.boundary_of(database)))
        forgotten = Forgotten(
            _erase_facts(database, batches, eraser), _erase_findings(database, names)
        )
        _erase_traces(database, eraser)
        outbox.erase(database, names)
        events.erase(database, names)
        database.count("erasures")
        database.count("revision")
    database.scrub()
    return forgotten


class Eraser(Struct, frozen=True):
    names: set[str]
    traces: set[str]
    """Those that ran under one of the names."""

    def spared(self, entries: Iterable[Entry]) -> Iterator[Entry]:
        for entry in entries:
            if isinstance(entry, Span):
                yield from self.spared_spans([entry])
            elif self.names.isdisjoint(_named(entry)):
                yield entry

    def spared_spans(self, spans: Iterable[Span]) -> Iterator[Span]:
        """Others' spans, without the records that name the principal as their owner."""
        for span in spans:
            if span.trace_id not in self.traces:
                passages = tuple(p for p in span.passages if p.owner not in self.names)
                yield structs.replace(span, passages=passages)


def _named(entry: Entry) -> tuple[str | None, ...]:
    match entry:
        case Holding():
            return entry.principal, entry.writer, entry.container_owner
        case Read():
            return entry.principal, entry.named_owner
        case SessionUse():
            return (entry.principal,)
        case Fault():
            return entry.owner, entry.exposed_to
    return ()


def _traces_of(names: set[str], spans: list[Span], boundary: str | None) -> set[str]:
    """A session id is a principal only where it is the boundary or the trace names no user."""
    stated = {
        (span.trace_id, kind, value)
        for span in spans
        for kind, _, value in (*span.identity.stated, *span.process.stated)
    }
    with_user = {trace_id for trace_id, kind, _ in stated if kind == "user"}
    return {
        trace_id
        for trace_id, kind, value in stated
        if value in names and (kind in ("user", boundary) or trace_id not in with_user)
    }


def _held(entries: Iterable[Entry]) -> set[Digest | None]:
    held = set[Digest | None]()
    for entry in entries:
        if isinstance(entry, Holding):
            held.add(entry.text)
        elif isinstance(entry, Span):
            own = (p for p in entry.passages if p.owner or p.written or p.role in ("input", "user"))
            held.update(passage.text for passage in own)
    return held


def _erase_facts(database: Database, batches: list[log.Batch], eraser: Eraser) -> int:
    """Their texts' fingerprints go even from the reads of others, unless another holds the same."""
    before = {batch.id: log.entries(batch.facts) for batch in batches}
    after = {number: [*eraser.spared(entries)] for number, entries in before.items()}
    theirs = set[Digest | None]().union(*map(_held, before.values()))
    theirs.difference_update(*map(_held, after.values()))
    for batch in batches:
        texts = {digest: text for digest, text in batch.facts.texts.items() if digest not in theirs}
        if after[batch.id] != before[batch.id] or len(texts) != len(batch.facts.texts):
            log.delete(database, batch.id)
            log.append(database, after[batch.id], texts, batch.stored)
    return sum(len(before[number]) - len(after[number]) for number in before)


def _erase_findings(database: Database, names: set[str]) -> int:
    remaining, erased = {}, 0
    for key, stored in FINDINGS.all(database).items():
        if names.isdisjoint(events.involved(stored.finding)):
            remaining[key] = stored.finding
        else:
            FINDINGS.delete(database, key)
            erased += not stored.note
    for key, ruling in RULINGS.all(database).items():
        if not names.isdisjoint(ruling.principals):
            RULINGS.delete(database, key)
    quarantine.erase(database, names, remaining)
    return erased


def _erase_traces(database: Database, eraser: Eraser) -> None:
    for trace_id, graph in GRAPHS.all(database).items():
        if not (spared := [*eraser.spared_spans(graph)]):
            GRAPHS.delete(database, trace_id)
        elif spared != graph:
            GRAPHS.put(database, trace_id, spared, expires=False)
    for trace_id, tree in TREES.all(database).items():
        if trace_id in eraser.traces or any(node.user in eraser.names for node in tree):
            TREES.delete(database, trace_id)
