"""What one trace says about who held, read and used what."""

from collections import defaultdict
from collections.abc import Iterator

from leakline.model.facts import Digest, Facts, Holding, Passage, Read, Role, SessionUse
from leakline.model.findings import Slot
from leakline.sources.traces.chains import Chain, Change, Step, Tree
from leakline.sources.traces.requests import Requester, deliveries, requester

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
    uses = {
        (change.chain.caller, change.after, change.attribute, change.step.changes): change
        for change in reversed(tree.changes)
        if change.kind in ("session", "conversation")
    }
    facts.sessions += [_session_use(change, position) for change in uses.values()]
    facts.deliveries += deliveries(tree, position)
    passed: dict[Chain, list[tuple[int, Step, Passage]]] = defaultdict(list)
    for index, step in enumerate(tree.steps, position):
        if step.chain:
            for passage in step.span.passages:
                passed[step.chain].append((_time(step, passage, index), step, passage))
    for chain, passages in passed.items():
        passages.sort(key=lambda entry: entry[0] + _ROUNDING * (entry[2].role == "past_result"))
        typed = [*_typed(chain, passages)]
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


def _time(step: Step, passage: Passage, index: int) -> int:
    span = step.span
    if span.start is None:
        return index
    return span.end or span.start if passage.role in _OUTPUTS or passage.returned else span.start


def _slot(passage: Passage, step: Step) -> Slot:
    is_top = step.chain is not None and step.span is step.chain.root
    if passage.role == "answer" and not (is_top or step.span.kind in ("LLM", "AGENT")):
        return "output"
    return _SLOTS.get(passage.role, "prompt")


def _typed(chain: Chain, passages: list[tuple[int, Step, Passage]]) -> Iterator[Holding]:
    """What the caller typed is the chain's first input, unless something was fetched before it.

    After a fetch, a "user" message is usually a template filled with what was fetched.
    """
    first = None
    for time, step, passage in passages:
        if first is None and passage.role in _OUTPUTS:
            return
        if passage.role in ("input", "user") and step is (first := first or step):
            span = step.span
            yield Holding(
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


def _add_served(
    chain: Chain,
    asker: Requester,
    passages: list[tuple[int, Step, Passage]],
    typed: set[Digest | None],
    facts: Facts,
) -> None:
    """A text is read once in a chain, where it first surfaced, however many prompts repeat it."""
    seen: set[object] = set()
    said: dict[Step, Digest | None] = {}
    for time, step, passage in passages:
        follows = said.get(step) if passage.role == "history" else None
        if passage.role in ("history", "user", "input"):
            said[step] = passage.text
        if passage.role == "receipt" and passage.owner != chain.caller:
            continue  # it may be a refusal, which gives nothing away
        labelled = passage.item_id or passage.owner or passage.written
        labels = passage.item_id, passage.owner, passage.scope, passage.written
        key = (passage.text, labels) if labelled else passage.text
        if key in seen:
            continue
        seen |= {key, passage.text}
        span = step.span
        if passage.owner or passage.written:
            facts.holdings.append(
                Holding(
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
            )
        if not passage.written and passage.role != "receipt":
            facts.reads.append(
                Read(
                    span.source,
                    chain.caller,
                    time,
                    passage.item_id,
                    passage.text,
                    session_id=chain.session_id,
                    trace_id=span.trace_id,
                    span_id=span.span_id,
                    named_owner=passage.owner,
                    named_scope=passage.scope,
                    follows=follows,
                    slot="typed" if passage.text in typed else _slot(passage, step),
                    field=passage.field,
                    response_id=span.response_id if passage.role == "answer" else None,
                    cached=span.cached,
                    named_readers=passage.readers,
                    roles=asker.roles,
                    user=asker.user,
                    asked=span.start if passage.item_id else chain.root.start,
                )
            )
