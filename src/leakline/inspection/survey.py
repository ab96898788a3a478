"""Reads a sample as `scan` would, and counts which attribute was taken as what."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from hashlib import sha256

from msgspec import Struct, field

from leakline.config.directory import Directory
from leakline.config.settings import Settings
from leakline.model.coverage import Coverage, Gap
from leakline.model.facts import Facts, Identity, IdKind, Role, Span
from leakline.model.observations import RawSpan
from leakline.pipeline.coverage import coverage
from leakline.pipeline.trace_coverage import trace_counts
from leakline.rules.loading import load_rules
from leakline.sources.traces.chains import Chains, Tree, in_order
from leakline.sources.traces.dialects import Dialects
from leakline.sources.traces.facts import add_facts
from leakline.sources.traces.spans import SpanReducer

MEANINGS = (
    "caller",
    "session",
    "typed text",
    "prompt",
    "answer",
    "tool arguments",
    "tool result",
    "document",
)
_MEANING_OF: dict[Role, str] = {
    "arguments": "tool arguments",
    "result": "tool result",
    "receipt": "tool result",
    "document": "document",
    "answer": "answer",
}
"""Every other role is a part of a prompt."""
_INDEX = re.compile(r"(?<=\.)\d+(?=\.|$)")


class Survey(Struct, kw_only=True):
    conventions: list[str] = []
    kinds: Counter[str] = field(default_factory=Counter)
    taken: dict[str, Counter[str]] = {}
    """For each of `MEANINGS`, in how many traces each attribute was taken as that."""
    ignored: Counter[str] = field(default_factory=Counter)
    """On how many spans each attribute stood that no convention knows."""
    long_text: Counter[str] = field(default_factory=Counter)
    """The same, for those that held long text."""
    without_caller: set[str] = set()
    """The ids of the traces that name no principal at the boundary."""
    documents: int = 0
    documents_with_owner: int = 0
    coverage: Coverage = Coverage()


def survey(sample: Sequence[RawSpan], gaps: Sequence[Gap], settings: Settings) -> Survey:
    """Survey the sampled spans. `gaps` are the problems met while reading them."""
    reducer = SpanReducer(settings, load_rules(()), _digest)
    chains = Chains(settings.boundary, Directory(settings))
    traces = defaultdict[str, list[Span]](list)
    for raw in sample:
        traces[raw.trace_id].append(reducer.reduce(raw))

    found = Survey(taken={meaning: Counter() for meaning in MEANINGS})
    counts, callers = Counter[str](), set[str]()
    for trace_id, unordered in traces.items():
        spans = in_order(unordered)
        tree = chains.tree(spans)
        counts["spans"] += len(spans)
        counts.update(trace_counts(tree, spans, content=settings.content))
        callers.update(step.chain.caller for step in tree.steps if step.chain)
        if not any(step.chain and step.chain.standing == "stated" for step in tree.steps):
            found.without_caller.add(trace_id)
        for meaning, name in {*_ids_taken(tree, settings), *_content_taken(tree)}:
            found.taken[meaning][name] += 1
        _count_spans(spans, found)
    _count_names(sample, Dialects(settings), found)
    found.coverage = coverage(counts, len(callers), gaps, (), settings)
    return found


def _count_spans(spans: Sequence[Span], found: Survey) -> None:
    for span in spans:
        found.kinds[span.kind or "other"] += 1
        found.long_text.update(span.unknown)
        for passage in span.passages:
            if passage.role == "document":
                found.documents += 1
                found.documents_with_owner += bool(passage.owner)


def _count_names(sample: Sequence[RawSpan], dialects: Dialects, found: Survey) -> None:
    names = set[str]()
    for raw in sample:
        unused = set[str]()
        events = [event for event in raw.events if event.name not in dialects.events]
        for attributes in (raw.attributes, *(event.attributes for event in events)):
            layout = dialects.layout((*attributes,))
            names.update(attributes)
            read = {*layout.names.keys, *layout.provider_user.keys}
            unused.update(_general(name) for name in layout.unknown if name not in read)
        names.update(event.name for event in raw.events)
        found.ignored.update(unused)
    found.conventions = dialects.conventions(names)


def _ids_taken(tree: Tree, settings: Settings) -> Iterator[tuple[str, str]]:
    sessions: tuple[IdKind, ...] = ("session", "conversation")
    callers = sessions if settings.boundary == "session" else (settings.boundary,)
    for chain in {step.chain for step in tree.steps if step.chain}:
        if chain.standing == "process":
            name = _attribute(chain.root.process, callers)
            yield "caller", f"{name} (on the resource)"
        elif name := _attribute(chain.root.identity, callers):
            yield "caller", name
    for step in tree.steps:
        if name := _attribute(step.span.identity, sessions):
            yield "session", name


def _attribute(identity: Identity, kinds: Sequence[IdKind]) -> str | None:
    return next((name for kind, name, _ in identity.stated if kind in kinds), None)


def _content_taken(tree: Tree) -> Iterator[tuple[str, str]]:
    facts = Facts()
    add_facts(tree, 0, facts)
    typed = {holding.span_id for holding in facts.holdings if holding.basis == "typed"}
    for step in tree.steps:
        for passage in step.span.passages:
            is_typed = step.span.span_id in typed and passage.role in ("input", "user")
            meaning = "typed text" if is_typed else _MEANING_OF.get(passage.role, "prompt")
            if passage.text or passage.role == "document":
                yield meaning, _general(passage.field).removesuffix(".N")


def _general(name: str) -> str:
    """Replace list indexes in an attribute's name with N, as in `messages.N.content`."""
    return _INDEX.sub("N", name)


def _digest(text: str) -> bytes:
    return sha256(text.encode(errors="surrogatepass")).digest()
