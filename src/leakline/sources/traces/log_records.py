"""Joins log records to the span that wrote them.

A log record may arrive before or after its span, in another file, run or request. So it is kept as
a `Span` of its own, with `log_record` set, and merged whenever its trace is assembled.
"""

from collections import defaultdict

from msgspec import structs

from leakline.model.facts import Identity, Passage, Role, Span, Unread

_TYPED = ("user", "input")


def joined(spans: list[Span], records: list[Span]) -> list[Span]:
    """The spans of one trace with their log records merged in.

    Records whose span is missing stand in for it, as a span whose parent is unknown.
    """
    by_span = defaultdict[str, list[Span]](list)
    spans = _with_caller(spans, records)
    for record in sorted(records, key=lambda record: record.start or 0):
        by_span[record.span_id].append(record)
    merged = [
        _merged(span, own) if (own := by_span.pop(span.span_id, None)) else span for span in spans
    ]
    return merged + [_merged(own[0], own[1:]) for own in by_span.values()]


def _with_caller(spans: list[Span], records: list[Span]) -> list[Span]:
    """Google ADK names the user only on the records of model calls, yet the whole run is theirs."""
    named = {entry for record in records for entry in record.identity.stated if entry[0] == "user"}
    if len(named) != 1 or any(span.identity.user for span in spans):
        return spans
    [entry] = named
    caller = Identity(user=entry[2], stated=(entry,))
    return [
        span
        if span.parent_id
        else structs.replace(span, identity=_identity([span.identity, caller]))
        for span in spans
    ]


def _merged(span: Span, records: list[Span]) -> Span:
    parts = [span, *records]
    kind = next((part.kind for part in parts if part.kind), None)
    identity = _identity([part.identity for part in parts])
    return structs.replace(
        span,
        kind=kind,
        identity=identity,
        passages=_passages(parts, "user" if kind == "LLM" else "input"),
        placeholder=span.placeholder or (not identity.user and any(p.placeholder for p in parts)),
        response_id=next((part.response_id for part in parts if part.response_id), None),
        unread=_unread(parts),
        unknown=tuple(dict.fromkeys(name for part in parts for name in part.unknown)),
    )


def _identity(identities: list[Identity]) -> Identity:
    """The span's own ids, and from its records the kinds of id that it lacks."""
    first, *others = identities
    for other in others:
        if new := [entry for entry in other.stated if getattr(first, entry[0]) is None]:
            ids = {kind: getattr(other, kind) for kind, _, _ in new}
            first = structs.replace(first, stated=(*first.stated, *new), **ids)
    return first


def _passages(parts: list[Span], typed: Role) -> tuple[Passage, ...]:
    """Each record took its own last user message for the newest. Only one of them is."""
    passages = [passage for part in parts for passage in part.passages]
    own = [passage for passage in parts[0].passages if not parts[0].log_record]
    newest = next((p for p in (*own, *reversed(passages)) if p.role in _TYPED), None)
    distinct: dict[Passage, Passage] = {}
    for position, passage in enumerate(passages):
        if passage.role in _TYPED and position >= len(own):
            role = typed if newest and passage.text == newest.text else "history"
            passage = structs.replace(passage, role=role)
        distinct.setdefault(structs.replace(passage, field=""), passage)
    return tuple(distinct.values())


def _unread(parts: list[Span]) -> Unread | None:
    """One part's content makes up for another's absence, but not for what was hidden or cut.

    Records that hold nothing but masks are as good as none: ADK writes such with capture off.
    """
    reasons: list[Unread | None] = [
        "absent"
        if part.log_record and part.unread == "hidden" and not part.passages
        else part.unread
        for part in parts
        if part.unread or part.passages
    ]
    if any(part.log_record and part.passages for part in parts):
        reasons += (part.unread for part in parts if part.unread == "hidden")
    stated = (reason for reason in reasons if reason not in (None, "absent"))
    return next(stated, "absent" if reasons and None not in reasons else None)
