"""Groups findings into incidents. The same findings in any order give the same incidents.

Each finding names its mechanism and the step at which it first crossed, and findings that agree
on both are one incident. The exception is an echo: once data has reached a conversation, the
next prompt, the answer and later turns repeat it. Those findings join the incident that brought
the data there.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from hashlib import sha256
from typing import TypeAlias

from msgspec import Struct, structs

from leakline.model.findings import SEVERITIES, UNDATED, Change, Finding, Mechanism, Place
from leakline.model.incidents import Incident, IncidentStatus, revision_of
from leakline.model.mechanisms import IN_THE_STORE, WORDING, mechanism_of
from leakline.model.names import without_ids
from leakline.model.sharing import setting_for

_LEAST_QUIET = timedelta(hours=1)
_QUIET_INTERVALS = 5
"""Exposures that come at random leave a gap of five mean intervals less than once in 100 times."""

_ECHO_ORDER: dict[Mechanism, int] = {"history": 1, "prompt": 2, "text": 3, "answer": 4, "copy": 5}
"""The mechanisms that can be echoes. Of two at one moment, the later in this order is the echo."""
_GENERAL_SIGNALS = ("flow", "content", "fragments", "semantic")
_NOWHERE = Place("")

_Scope: TypeAlias = tuple[str | None, ...]
"""A trace or a session, with the reader and owner between whom data crossed in it."""


class _Key(Struct, frozen=True, gc=False):
    mechanism: Mechanism
    step: str
    rule: str


def group(
    findings: Sequence[Finding],
    latest: datetime | None = None,
    only: Callable[[Finding], bool] | None = None,
) -> tuple[Incident, ...]:
    """The incidents, worst first. `latest` is the time of the newest traffic that was judged.

    `only` leaves findings out of their incidents without changing where the others belong.
    """
    own = [_own_key(finding) for finding in findings]
    keys = _with_echoes(findings, _with_open_chunks(findings, own))
    members, causes = defaultdict[_Key, list[Finding]](list), defaultdict[_Key, set[str]](set)
    for finding, own_key, key in zip(findings, own, keys, strict=True):
        if only is None or only(finding):
            members[key].append(finding)
            if own_key == key:
                causes[key].add(finding.cause)
    incidents = (_incident(key, members[key], causes[key], latest) for key in members)
    return tuple(
        sorted(incidents, key=lambda i: (SEVERITIES.index(i.severity), -i.exposures, i.id))
    )


def _first(finding: Finding) -> Place:
    return finding.exposures[0] if finding.exposures else _NOWHERE


def _own_key(finding: Finding) -> _Key:
    mechanism = mechanism_of(finding)
    rule = finding.rule_ids[0] if mechanism == "rule" and finding.rule_ids else ""
    named = finding.drift or any(place.via for place in finding.exposures)
    if mechanism in IN_THE_STORE or not named:
        return _Key(mechanism, "", rule)  # the cause names a file, and tomorrow's has another name
    ids = finding.owner, finding.exposed_to, _first(finding).session_id
    return _Key(mechanism, without_ids(finding.cause, ids), rule)


def _with_open_chunks(findings: Sequence[Finding], own: list[_Key]) -> list[_Key]:
    """A search that returns a chunk which has lost its access list is not itself at fault."""
    chunks = {
        place.item_id: key
        for finding, key in zip(findings, own, strict=True)
        if key.mechanism == "chunking"
        for place in finding.exposures
        if place.item_id
    }
    if not chunks:
        return own
    return [
        chunks.get(_first(finding).item_id or "", key) if key.mechanism == "retrieval" else key
        for finding, key in zip(findings, own, strict=True)
    ]


def _with_echoes(findings: Sequence[Finding], own: list[_Key]) -> list[_Key]:
    """Each finding's key, or that of the earlier finding which it echoes."""
    if all(key == own[0] for key in own):
        return own

    def earliest_first(number: int) -> tuple[datetime, int, str]:
        finding, mechanism = findings[number], own[number].mechanism
        return finding.first_seen or UNDATED, _ECHO_ORDER.get(mechanism, 0), finding.id

    # A reader's only finding echoes nothing, unless a session is shared, and needs no sorting.
    readers = Counter(finding.exposed_to for finding in findings)
    any_shared = any(key.mechanism == "session" for key in own)
    related = (n for n, f in enumerate(findings) if any_shared or readers[f.exposed_to] > 1)
    keys = own.copy()
    sources: dict[_Scope, _Key] = {}
    for number in sorted(related, key=earliest_first):
        finding, mechanism = findings[number], own[number].mechanism
        echoed = (sources[scope] for scope in _echo_scopes(finding, mechanism) if scope in sources)
        keys[number] = next(echoed, own[number])
        for scope in _reached_scopes(finding, mechanism):
            sources.setdefault(scope, keys[number])
    return keys


def _echo_scopes(finding: Finding, mechanism: Mechanism) -> Iterator[_Scope]:
    """Where an earlier finding would explain this one."""
    first, owner, reader = _first(finding), finding.owner, finding.exposed_to
    # A finding blamed on another step than its own span was seen in a prompt, not in a fetch.
    if mechanism in _ECHO_ORDER or (
        mechanism == "retrieval" and finding.cause not in first.via[:1]
    ):
        yield "trace", first.trace_id, reader, owner
    if mechanism in ("history", "answer", "text"):
        yield "session", first.session_id, reader, owner
        yield "shared session", first.session_id
    if mechanism == "answer":  # made from leaked data, it is like others' answers made from that
        yield "trace", first.trace_id, reader


def _reached_scopes(finding: Finding, mechanism: Mechanism) -> Iterator[_Scope]:
    """Where this finding explains later ones."""
    owner, reader = finding.owner, finding.exposed_to
    for place in finding.exposures if mechanism != "rule" else ():
        if place.trace_id:
            yield "trace", place.trace_id, reader, owner
            yield "trace", place.trace_id, reader
        if place.session_id:
            yield "session", place.session_id, reader, owner
            if mechanism == "session":
                yield "shared session", place.session_id


def _incident(
    key: _Key, members: list[Finding], causes: set[str], latest: datetime | None
) -> Incident:
    real = [finding for finding in members if not finding.dismissed] or members
    earliest = min(real, key=lambda finding: (finding.first_seen or UNDATED, finding.id))
    last_seen = max((f.last_seen for f in real if f.last_seen), default=None)
    exposures, status = sum(len(f.exposures) for f in real), _status(members)
    step = min(causes) if len(causes) == 1 else key.step or "the store"
    title, advice = (text.replace("{step}", step or "a step") for text in WORDING[key.mechanism])
    if key.rule:
        title = f"{step or 'A trace'} broke rule {key.rule}"
    return Incident(
        id=sha256(ascii(structs.astuple(key)).encode()).hexdigest()[:12],
        title=title,
        mechanism=key.mechanism,
        step=step,
        status=status,
        severity=min({f.severity for f in real}, key=SEVERITIES.index),
        advice=_common_advice(real) or advice,
        setting=setting_for(real),
        first_seen=earliest.first_seen,
        last_seen=last_seen,
        ongoing=status != "fixed" and _ongoing(earliest.first_seen, last_seen, real, latest),
        first_version=_first(earliest).version,
        exposures=exposures,
        owners=tuple(sorted({f.owner for f in real if f.owner is not None})),
        readers=tuple(sorted({f.exposed_to for f in real if f.exposed_to is not None})),
        findings=tuple(f.id for f in members if not f.suppressed),
        suppressed=tuple(f.id for f in members if f.suppressed),
        history=_history(members),
        revision=revision_of(members),
    )


def _common_advice(members: Sequence[Finding]) -> str:
    """A rule, a store or an access list can give more exact advice than a mechanism does."""
    advice = members[0].advice
    exact = all(f.advice == advice and f.signals[0] not in _GENERAL_SIGNALS for f in members)
    return advice if exact else ""


def _status(members: Iterable[Finding]) -> IncidentStatus:
    statuses = {finding.decision.status if finding.decision else "open" for finding in members}
    if "reopened" in statuses or {"open", "fixed"} <= statuses:
        return "reopened"
    order: tuple[IncidentStatus, ...] = ("confirmed", "open", "fixed", "intended", "false")
    return next(status for status in order if status in statuses)


def _ongoing(
    first: datetime | None, last: datetime | None, real: list[Finding], latest: datetime | None
) -> bool | None:
    """Measured against the traffic's clock, since an old export or a dead exporter is no fix."""
    if first is None or last is None or latest is None:
        return None
    if latest - last <= _LEAST_QUIET:
        return True
    moments = {place.trace_id or place.time for f in real for place in f.exposures}
    return (latest - last) / _QUIET_INTERVALS <= (last - first) / max(1, len(moments) - 1)


def _history(members: Iterable[Finding]) -> tuple[Change, ...]:
    changes = {change for finding in members for change in finding.history if change.whole}
    return tuple(sorted(changes, key=lambda change: change.time))
