"""What one trace says about who held, read and used what."""

from operator import itemgetter
from typing import TypeAlias

from leakline.model.facts import Digest, Facts, Holding, Passage, Read, Role, SessionUse, Span
from leakline.model.findings import Slot
from leakline.sources.traces.chains import Chain, Change, Step, Tree
from leakline.sources.traces.requests import Requester, deliveries, requester

_Timed: TypeAlias = tuple[int, int, Step, Passage]
"""A passage after its place in the order, its time and its step."""

_TYPED = frozenset({"user", "input"})
_FROM_USER = _TYPED | {"history"}
_OUTPUTS = frozenset({"result", "receipt", "document", "answer"})
_SLOTS: dict[Role, Slot] = {
    "history": "history",
    "past_answer": "past_output",
    "past_result": "past_output",
    "arguments": "arguments",
    "result": "result",
    "document": "document",
    "answer": "answer",
}
"""Any other passage is part of a prompt, unless the caller typed it."""
_ROUNDING = 10**6
"""JavaScript rounds a span's start down to the millisecond, so the prompt that repeats a tool's
result can seem to start before the tool has ended."""


def add_facts(tree: Tree, position: int, facts: Facts) -> None:
    """`position` is the number of spans before this trace, which stands in for missing times."""
    uses: dict[object, Change] = {}
    for change in reversed(tree.changes):
        if change.kind in ("session", "conversation"):
            uses[change.chain.caller, change.after, change.attribute, change.step.changes] = change
    for change in uses.values():
        facts.sessions.append(_session_use(change, position))
    passed: dict[Chain, list[_Timed]] = {}
    sends = False
    for index, step in enumerate(tree.steps, position):
        if step.chain and step.span.passages:
            passed.setdefault(step.chain, []).extend(_timed(step, index))
        if step.span.recipients:
            sends = True
    if sends:
        facts.deliveries += deliveries(tree, position)
    for chain, passages in passed.items():
        passages.sort(key=itemgetter(0))
        typed = _typed(chain, passages)
        facts.holdings += typed
        _add_served(
            chain, requester(chain, tree), passages, {holding.text for holding in typed}, facts
        )


def _session_use(change: Change, position: int) -> SessionUse:
    span = change.step.span
    return SessionUse(
        span.source,
        change.chain.caller,
        change.after,
        position if span.start is None else span.start,
        None,
        span.trace_id,
        span.span_id,
        change.step.changes,
        change.attribute,
        change.chain.standing != "stated",
    )


def _timed(step: Step, index: int) -> list[_Timed]:
    """What a span put out appeared at its end, and the rest at its start."""
    span = step.span
    start, end = (index, index) if span.start is None else (span.start, span.end or span.start)
    after_start = start + _ROUNDING
    return [
        (end + _ROUNDING if passage.role == "past_result" else end, end, step, passage)
        if passage.role in _OUTPUTS or passage.returned
        else (after_start if passage.role == "past_result" else start, start, step, passage)
        for passage in span.passages
    ]


def _typed(chain: Chain, passages: list[_Timed]) -> list[Holding]:
    """What the caller typed is the chain's first input, unless something was fetched before it.

    After a fetch, a "user" message is usually a template filled with what was fetched.
    """
    for _, _, first, passage in passages:  # noqa: B007
        if passage.role in _OUTPUTS:
            return []
        if passage.role in _TYPED:
            break
    else:
        return []
    span = first.span
    return [
        Holding(
            span.source,
            chain.caller,
            "typed",
            time,
            text=passage.text,
            session_id=chain.session_id,
            trace_id=span.trace_id,
            span_id=span.span_id,
            part_of=passage.part_of,
            field=passage.field,
        )
        for _, time, step, passage in passages
        if step is first and passage.role in _TYPED
    ]


def _add_served(
    chain: Chain,
    asker: Requester,
    passages: list[_Timed],
    typed: set[Digest | None],
    facts: Facts,
) -> None:
    """A text is read once in a chain, where it first surfaced, however many prompts repeat it."""
    seen: set[object] = set()
    said: dict[Step, Digest | None] = {}
    for _, time, step, passage in passages:
        role, text = passage.role, passage.text
        follows = None
        if role in _FROM_USER:
            if role == "history":
                follows = said.get(step)
            said[step] = text
        elif role == "receipt" and passage.owner != chain.caller:
            continue  # it may be a refusal, which gives nothing away
        if passage.item_id or passage.owner or passage.written:
            key = text, passage.item_id, passage.owner, passage.scope, passage.written
            if key in seen:
                continue
            seen.add(key)
            if passage.owner or passage.written:
                facts.holdings.append(_holding(chain, step.span, passage, time))
        elif text in seen:
            continue
        seen.add(text)
        if passage.written or role == "receipt":
            continue
        span = step.span
        slot: Slot = "typed" if text in typed else _SLOTS.get(role, "prompt")
        if slot == "answer" and not (span is chain.root or span.kind in ("LLM", "AGENT")):
            slot = "output"
        facts.reads.append(
            Read(  # by position, since keywords make it five times as slow
                span.source,
                chain.caller,
                time,
                passage.item_id,
                text,
                None,
                chain.session_id,
                None,
                span.trace_id,
                span.span_id,
                passage.owner,
                passage.scope,
                follows,
                passage.readers,
                asker.roles,
                asker.user,
                span.start if passage.item_id else chain.root.start,
                slot,
                passage.field,
                span.response_id if role == "answer" else None,
                span.cached,
            )
        )


def _holding(chain: Chain, span: Span, passage: Passage, time: int) -> Holding:
    """Of a passage that the span wrote to memory, or that names its owner."""
    return Holding(
        span.source,
        passage.owner or chain.caller,
        "write" if passage.written else "record",
        time,
        passage.item_id,
        passage.text,
        scope=passage.scope,
        writer=chain.caller if passage.written else None,
        field=passage.field,
        trace_id=span.trace_id,
        span_id=span.span_id,
        part_of=passage.part_of,
        readers=passage.readers,
    )
