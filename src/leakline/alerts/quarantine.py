"""ATR's `quarantine_session`: mark a session and preserve its traces. Nothing is blocked."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from datetime import UTC, datetime
from typing import get_args

from msgspec import Struct, structs

from leakline.alerts import events
from leakline.model.facts import Identity, IdKind, Role, Span
from leakline.model.findings import Finding, Place
from leakline.model.time import to_datetime
from leakline.sources.traces.chains import in_order
from leakline.storage.database import Database
from leakline.storage.errors import NotFoundError, StaleError
from leakline.storage.records import Records


class Release(Struct, frozen=True):
    time: datetime
    reason: str


class Quarantine(Struct, frozen=True, kw_only=True):
    session: str
    """The session id, or the trace id where the exposure had no session."""
    since: datetime
    released: datetime | None = None
    release_reason: str = ""
    finding_ids: tuple[str, ...] = ()
    principals: tuple[str, ...] = ()
    trace_ids: tuple[str, ...] = ()
    releases: tuple[Release, ...] = ()
    """Every release, oldest first, including those that a new exposure ended."""
    revision: str = "0"
    """Changes with each new exposure. Send it with a release to have that refused after one."""


class PreservedPassage(Struct, frozen=True, omit_defaults=True):
    role: Role
    sha256: str | None = None
    item_id: str | None = None
    owner: str | None = None
    written: bool = False


class PreservedSpan(Struct, frozen=True, kw_only=True):
    """A span's place in its trace, the identities that it stated and the hashes of its texts."""

    span_id: str
    parent_id: str | None
    name: str
    kind: str | None
    start: datetime | None
    end: datetime | None
    identity: dict[str, str]
    agent: str | None
    tool: str | None
    service: str | None
    passages: tuple[PreservedPassage, ...]
    drifted: bool
    """It is where the identity changed or the data surfaced, or lies below that."""


class Forensics(Struct, frozen=True, kw_only=True):
    quarantine: Quarantine
    items: tuple[str, ...]
    """Ids of the items that were exposed, or that the drifted spans read or wrote."""
    tools: tuple[str, ...]
    """The tools that the drifted spans called."""
    traces: dict[str, tuple[PreservedSpan, ...]]


class Case(Struct, frozen=True):
    """A quarantine as it is stored."""

    quarantine: Quarantine
    starts: frozenset[tuple[str, str]] = frozenset()
    """The trace and span ids at which drift began or data surfaced."""
    items: frozenset[str] = frozenset()
    cleared: frozenset[str] = frozenset()
    """The findings that no longer hold it, because it was released since their last exposure."""


_WITHDRAWN = "later facts explained its findings away"

CASES = Records("quarantines", Case)
GRAPHS = Records("graphs", list[Span])
"""By trace id. They last as long as a quarantine names them."""
_SET_ASIDE = Records("graphs_set_aside", list[Span])
"""The traces of dismissed findings, kept for the retention in case the ruling is changed."""
CHANGES = "quarantine_changes"
"""A counter that rises whenever a quarantine is saved."""


def impose(database: Database, exposed: Iterable[tuple[Finding, Place]]) -> None:
    """Quarantine the session of each new exposure, even one that was released."""
    by_session = defaultdict(list)
    for finding, place in exposed:
        if session := _session(place):
            by_session[session].append((finding, place))
    for session, sightings in by_session.items():
        fresh = Case(Quarantine(session=session, since=datetime.now(UTC)))
        old = CASES.get(database, session)
        case = _extended(_settled(old) if old else fresh, sightings)
        if old is None or old.quarantine.released:
            case = _changed(case, since=fresh.quarantine.since, released=None, release_reason="")
            _emit(database, "quarantine.opened", case)
        _save(database, case)


def preserve(database: Database, traces: Mapping[str, Sequence[Span]]) -> None:
    """Copy traces to where retention leaves them alone, merged with their earlier copies."""
    for trace_id, spans in traces.items():
        kept = GRAPHS.get(database, trace_id) or []
        merged = in_order([*kept, *spans])
        if merged != kept:
            GRAPHS.put(database, trace_id, merged, expires=False)


def set_aside(database: Database, traces: Mapping[str, Sequence[Span]]) -> None:
    """Keep traces that no quarantine needs now, for `catch_up`."""
    for trace_id, spans in traces.items():
        _SET_ASIDE.put(database, trace_id, list(spans))


def catch_up(database: Database, finding: Finding, dismissed: datetime | None) -> None:
    """Quarantine what a finding exposed while it was dismissed, and what was released since."""
    missed = []
    for place in finding.exposures:
        if session := _session(place):
            case = CASES.get(database, session)
            if case is None or not _accounts_for(case.quarantine, finding, place, dismissed):
                missed.append((finding, place))
    impose(database, missed)
    for trace_id in {place.trace_id for _, place in missed if place.trace_id}:
        preserve(database, {trace_id: _SET_ASIDE.get(database, trace_id) or []})
        _SET_ASIDE.delete(database, trace_id)


def _accounts_for(
    known: Quarantine, finding: Finding, place: Place, dismissed: datetime | None
) -> bool:
    if finding.id not in known.finding_ids or place.trace_id not in (None, *known.trace_ids):
        return False
    if known.released is None:
        return True
    released_as_real = dismissed is not None and known.released < dismissed
    return released_as_real and place.time is not None and place.time < known.released


def drop_unclaimed_graphs(database: Database) -> None:
    claimed = {trace_id for case in cases(database) for trace_id in case.quarantine.trace_ids}
    for trace_id in GRAPHS.all(database).keys() - claimed:
        GRAPHS.delete(database, trace_id)


def lift(database: Database, withdrawn: set[str]) -> None:
    """Take withdrawn findings out of their quarantines, and release those left without one."""
    for case in cases(database):
        remaining = tuple(i for i in case.quarantine.finding_ids if i not in withdrawn)
        if remaining != case.quarantine.finding_ids:
            case = _changed(case, finding_ids=remaining)
            _save(database, case if remaining else _released(database, case, _WITHDRAWN))


def erase(database: Database, names: set[str], remaining: Mapping[str, Finding]) -> None:
    """Rebuild the quarantines that involve these principals from the findings that remain."""
    for case in cases(database):
        was = case.quarantine
        if names.isdisjoint(was.principals):
            continue
        findings = [remaining[key] for key in was.finding_ids if key in remaining]
        sightings = [(f, p) for f in findings for p in f.exposures if _session(p) == was.session]
        if sightings:
            blank = structs.replace(was, finding_ids=(), principals=(), trace_ids=())
            _save(database, _extended(Case(blank), sightings))
        else:
            CASES.delete(database, was.session)
    drop_unclaimed_graphs(database)
    for trace_id, spans in _SET_ASIDE.all(database).items():
        if any(_names_any(span, names) for span in spans):
            _SET_ASIDE.delete(database, trace_id)


def _names_any(span: Span, names: set[str]) -> bool:
    stated = (value for *_, value in (*span.identity.stated, *span.process.stated))
    return not names.isdisjoint((*stated, *(passage.owner for passage in span.passages)))


def clear(database: Database, session: str, ours: Set[str], others: Set[str], reason: str) -> bool:
    """Release a session unless a finding in `others` still holds it. Returns whether it did."""
    case = _find(database, session)
    held = set(case.quarantine.finding_ids) - case.cleared
    if held.isdisjoint(others):
        _save(database, _released(database, case, reason.strip()))
        return True
    _save(database, structs.replace(case, cleared=case.cleared | (held & ours)))
    return False


def release(
    database: Database, session: str, reason: str, revision: str | None = None
) -> Quarantine:
    with database.writing():
        case = _find(database, session)
        if revision not in (None, case.quarantine.revision):
            raise StaleError(
                "this session has a new exposure since you loaded it; look at it again"
            )
        case = _released(database, case, reason.strip())
        _save(database, case)
    events.try_flush(database)
    return case.quarantine


def cases(database: Database) -> list[Case]:
    return [*CASES.all(database).values()]


def count_open(database: Database) -> int:
    return CASES.count_lasting(database)


def forensics(database: Database, session: str) -> Forensics:
    with database.reading():
        case = _find(database, session)
        traces = {
            trace_id: tuple(_preserved(GRAPHS.get(database, trace_id) or [], case))
            for trace_id in case.quarantine.trace_ids
        }
    drifted = [span for spans in traces.values() for span in spans if span.drifted]
    touched = (passage.item_id for span in drifted for passage in span.passages)
    called = (span.tool or (span.name if span.kind == "TOOL" else None) for span in drifted)
    return Forensics(
        quarantine=case.quarantine,
        items=_union(case.items, touched),
        tools=_union((), called),
        traces=traces,
    )


def _session(place: Place) -> str | None:
    """The session to quarantine for an exposure. A stored row has none."""
    return place.session_id or place.trace_id if place.trace_id or place.read_id else None


def _find(database: Database, session: str) -> Case:
    case = CASES.get(database, session)
    if case is None:
        raise NotFoundError(
            f"session {session!r} has no quarantine: `leakline quarantine list` shows those that do"
        )
    return case


def _save(database: Database, case: Case) -> None:
    CASES.put(database, case.quarantine.session, case, expires=bool(case.quarantine.released))
    database.count(CHANGES)


def _settled(case: Case) -> Case:
    """Prepares a case for a new exposure: if it was released, its findings count as cleared."""
    was = case.quarantine
    if not was.released:
        return case
    case = _changed(case, releases=was.releases or (Release(was.released, was.release_reason),))
    return structs.replace(case, cleared=frozenset(was.finding_ids))


def _changed(case: Case, **changes: object) -> Case:
    return structs.replace(case, quarantine=structs.replace(case.quarantine, **changes))


def _released(database: Database, case: Case, reason: str) -> Case:
    if case.quarantine.released:
        return case
    now = datetime.now(UTC)
    releases = (*case.quarantine.releases, Release(now, reason))
    case = _changed(case, released=now, release_reason=reason, releases=releases)
    _emit(database, "quarantine.released", case)
    return case


def _emit(database: Database, event_type: str, case: Case) -> None:
    data = {"session": case.quarantine.session, "finding_ids": case.quarantine.finding_ids}
    if case.quarantine.released:
        data["reason"] = case.quarantine.release_reason
    events.emit(database, event_type, case.quarantine.principals, data)


def _extended(case: Case, sightings: Sequence[tuple[Finding, Place]]) -> Case:
    was = case.quarantine
    quarantine = structs.replace(
        was,
        finding_ids=_union(was.finding_ids, (finding.id for finding, _ in sightings)),
        principals=_union(was.principals, (p for f, _ in sightings for p in events.involved(f))),
        trace_ids=_union(was.trace_ids, (place.trace_id for _, place in sightings)),
        revision=str(int(was.revision) + 1),
    )
    starts = {
        (place.trace_id, span_id)
        for finding, place in sightings
        for span_id in (place.span_id, finding.drift and finding.drift.first_span_id)
        if place.trace_id and span_id
    }
    items = {place.item_id for _, place in sightings if place.item_id}
    cleared = case.cleared.difference(finding.id for finding, _ in sightings)
    return Case(quarantine, case.starts | starts, case.items | items, cleared)


def _union(known: Iterable[str], more: Iterable[str | None]) -> tuple[str, ...]:
    return tuple(sorted({*known, *filter(None, more)}))


def _preserved(spans: Sequence[Span], case: Case) -> Iterator[PreservedSpan]:
    starts = [span.span_id for span in spans if (span.trace_id, span.span_id) in case.starts]
    drifted = _with_descendants(starts, spans)
    for span in spans:
        yield PreservedSpan(
            span_id=span.span_id,
            parent_id=span.parent_id,
            name=span.name,
            kind=span.kind,
            start=to_datetime(span.start),
            end=to_datetime(span.end),
            identity=_stated(span.process) | _stated(span.identity),
            agent=span.agent,
            tool=span.tool,
            service=span.service,
            passages=tuple(
                PreservedPassage(
                    p.role, p.text.hex() if p.text else None, p.item_id, p.owner, p.written
                )
                for p in span.passages
            ),
            drifted=span.span_id in drifted,
        )


def _with_descendants(starts: Iterable[str], spans: Sequence[Span]) -> set[str]:
    children = defaultdict(list)
    for span in spans:
        children[span.parent_id].append(span.span_id)
    reached, pending = set(), [*starts]
    while pending:
        span_id = pending.pop()
        reached.add(span_id)
        pending += children.pop(span_id, ())
    return reached


def _stated(identity: Identity) -> dict[str, str]:
    return {kind: value for kind in get_args(IdKind) if (value := getattr(identity, kind))}
