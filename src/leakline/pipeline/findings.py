"""Merges hits into findings: one for each owner, reader and thing that leaked."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from hashlib import sha256
from typing import TypeAlias

import msgspec
from msgspec import structs

from leakline.model.findings import SEVERITIES, SIGNALS, UNDATED, Finding, Hop, Place, worst_first
from leakline.model.spelling import look_alike
from leakline.pipeline.root_cause import first_crossing
from leakline.signals.hit import Hit

_Event: TypeAlias = tuple[str | None, ...]
_Fault: TypeAlias = tuple[str | None, str | None, str]
"""The owner, the reader and the subject."""

_RANK = {signal: rank for rank, signal in enumerate(SIGNALS)}
_LOOK_ALIKE = (
    "; the two ids differ only in case, spacing or width, so if they are one user,"
    " list them under [identity.aliases]"
)


def merge(hits: Iterable[Hit]) -> tuple[tuple[Finding, ...], tuple[Finding, ...]]:
    """Returns the findings and the notes. A note that repeats a finding is left out."""
    events = defaultdict[_Event, list[Hit]](list)
    for hit in hits:
        events[_event(hit)].append(hit)
    faults, doubts = defaultdict[_Fault, list[Hit]](list), defaultdict[_Fault, list[Hit]](list)
    for event in events.values():
        sure = [hit for hit in event if not hit.note]
        for subject, hit in _subjects(sure or event):
            (faults if sure else doubts)[hit.owner, hit.exposed_to, subject].append(hit)
    return (
        worst_first(_finding(fault, hits) for fault, hits in faults.items()),
        worst_first(_finding(fault, hits) for fault, hits in doubts.items() if fault not in faults),
    )


def combine(old: Finding, new: Finding) -> Finding:
    """Two sightings of one finding, as if they had been judged together."""
    lead = min(old, new, key=lambda finding: _RANK[finding.signals[0]])
    exposures = _in_order((*old.exposures, *new.exposures))
    times = [place.time for place in exposures if place.time]
    first = min(new, old, key=lambda finding: finding.first_seen or UNDATED)
    return structs.replace(
        lead,
        cause=first.cause,
        mechanism=first.mechanism,
        signals=tuple(sorted({*old.signals, *new.signals}, key=_RANK.__getitem__)),
        rule_ids=tuple(sorted({*old.rule_ids, *new.rule_ids})),
        severity=min(old.severity, new.severity, key=SEVERITIES.index),
        confidence=max(old.confidence, new.confidence),
        exposures=exposures,
        evidence=lead.evidence or old.evidence or new.evidence,
        first_seen=min(times, default=None),
        last_seen=max(times, default=None),
    )


def _event(hit: Hit) -> _Event:
    """One trace, read or row, between one owner and one reader."""
    place = hit.exposure
    where = (place.trace_id,) if place.trace_id else (place.source, place.read_id, place.item_id)
    return hit.owner, hit.exposed_to, *where


def _subjects(event: list[Hit]) -> Iterator[tuple[str, Hit]]:
    """Pairs each hit of one event with the subject of the finding that it belongs to.

    Each item has a finding of its own, so that suppressing one never hides another. The exception
    is a wrong identity, which is one finding for all that the event exposed.
    """
    lead = event[0].subject
    if any(hit.subject != lead for hit in event):
        lead = min(event, key=_lead_order).subject
    misidentified = any(hit.signal in ("drift", "shared_session") for hit in event)
    for hit in event:
        alone = hit.signal == "rule" or (
            hit.subject.startswith(("item ", "text ")) and not misidentified
        )
        yield (hit.subject if alone else lead), hit


def _lead_order(hit: Hit) -> tuple[object, ...]:
    shown = structs.astuple(hit.evidence) if hit.evidence else ()
    place = _place_order(hit.exposure)
    return _RANK[hit.signal], -hit.confidence, hit.subject, place, hit.message, shown


def _place_order(place: Place) -> tuple[datetime, str, str, str, str, str]:
    return (
        place.time or UNDATED,
        place.trace_id or "",
        place.span_id or "",
        place.read_id or "",
        place.item_id or "",
        place.source,
    )


def _in_order(places: Iterable[Place]) -> tuple[Place, ...]:
    """Earliest first. A place that two sources recorded is one exposure."""
    distinct: dict[tuple[object, ...], Place] = {}
    for place in sorted(dict.fromkeys(places), key=_place_order):
        where = place.trace_id or place.source, place.span_id, place.read_id, place.item_id
        distinct.setdefault(where, place)
    return tuple(distinct.values())


def _finding(fault: _Fault, hits: list[Hit]) -> Finding:
    is_tied = len({hit.signal for hit in hits}) < len(hits)
    hits.sort(key=_lead_order if is_tied else lambda hit: _RANK[hit.signal])
    lead = hits[0]
    exposures = _in_order(hit.exposure for hit in hits)
    times = [place.time for place in exposures if place.time]
    rules = {hit.rule.id: hit.rule for hit in hits if hit.rule}
    path = _path(hits)
    step = next(iter(lead.exposure.via), None)
    advice = lead.advice.replace("{step}", step or "the retrieval path")
    mechanism, cause = first_crossing(hits)
    return Finding(
        id=sha256(msgspec.msgpack.encode([ascii(part) for part in fault])).hexdigest()[:16],
        signals=tuple(dict.fromkeys(hit.signal for hit in hits)),
        rule_ids=tuple(sorted(rules)),
        severity=min((hit.severity for hit in hits), key=SEVERITIES.index),
        confidence=max(hit.confidence for hit in hits),
        owner=lead.owner,
        exposed_to=lead.exposed_to,
        message=lead.message,
        advice=advice + _LOOK_ALIKE if look_alike(lead.owner, lead.exposed_to) else advice,
        cause=cause,
        mechanism=mechanism,
        origin=path[0].place if path else None,
        exposures=exposures,
        path=path,
        evidence=next((hit.evidence for hit in hits if hit.evidence), None),
        drift=next((hit.drift for hit in hits if hit.drift), None),
        references={k: v for rule in rules.values() for k, v in rule.references.items()},
        fields={name: value for hit in reversed(hits) for name, value in hit.fields.items()},
        first_seen=min(times, default=None),
        last_seen=max(times, default=None),
    )


def _path(hits: Sequence[Hit]) -> tuple[Hop, ...]:
    """The longest path that any of the hits has, ending at the exposure."""
    hit = max(hits, key=lambda hit: (bool(hit.path) and hit.served, len(hit.path)))
    if hit.path and (hit.served or hit.exposure.trace_id) and hit.path[-1].place != hit.exposure:
        return (*hit.path, Hop("served", hit.exposed_to, hit.exposure))
    return hit.path
