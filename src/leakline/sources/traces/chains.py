"""Finds the delegation chains of one trace, and so on whose behalf each span ran.

A chain is the subtree under the topmost span that carries an identity, and that span names the
caller. A span without an id inherits its parent's. Span kinds play no part.
"""

from collections.abc import Container, Iterable
from itertools import repeat
from operator import attrgetter

from msgspec import Struct, structs

from leakline.config.directory import Directory
from leakline.config.settings import Boundary
from leakline.model.facts import Identity, IdKind, Span, Standing
from leakline.sources.traces.interleaving import misfiled_requests
from leakline.sources.traces.log_records import joined

_span_id = attrgetter("span_id")
_parent_id = attrgetter("parent_id")
_start = attrgetter("start")
_place_in_time = attrgetter("start", "span_id", "identity.stated")


class Chain(Struct, eq=False):
    root: Span
    caller: str
    standing: Standing
    session_id: str | None
    declared: str | None


class Step(Struct, eq=False):
    """A span in its place in the trace."""

    span: Span
    parent: "Step | None"
    chain: Chain | None
    ids: dict[str, str]
    """The id in force, by attribute."""
    changes: int
    """At how many spans, from the chain's root to this one, an id departed from those above."""
    identity: Identity
    """The nearest identity stated at or above the span."""


class Change(Struct, frozen=True):
    """A span states an id that was not in force above it."""

    step: Step
    chain: Chain
    kind: IdKind
    attribute: str
    before: str | None
    after: str


class Tree(Struct):
    """A trace. Each step comes after its parent."""

    steps: list[Step] = []
    changes: list[Change] = []
    orphans: int = 0
    """Spans whose parent is missing or is their own descendant."""
    interleaved: bool = False
    """The tracer nested other requests in this one. Each of them was made a root."""


def in_order(spans: Iterable[Span]) -> list[Span]:
    """One trace's spans without repeats, by start time, or in file order if any has none."""
    distinct: dict[str, Span] = {}
    rivals: dict[Span, None] = {}
    records = []
    for span in spans:
        if span.log_record:
            records.append(span)
            continue
        first = distinct.setdefault(span.span_id, span)
        if first is span:
            continue
        if _essence(span) != _essence(first):
            rivals[span] = None  # another span under the same id; dropping it could hide a leak
        elif span.source < first.source:
            distinct[span.span_id] = span
    ordered = [*distinct.values(), *{_essence(span): span for span in rivals}.values()]
    if records:
        ordered = joined(ordered, records)
    if None not in map(_start, ordered):
        ordered.sort(key=_place_in_time)
    return ordered


def sole_voice(spans: list[Span]) -> Span | None:
    """The trace's first root, if it is sound and no other span says anything that it does not.

    Without content most traces are like this, and need no tree.
    """
    first = spans[0]
    identity, chain, marks = first.identity, first.chain, first.marks
    if not identity.stated or (marks and marks.shapes):
        return None
    started: set[str | None] = {None}
    roots = []
    for span in spans if first.parent_id is None else reversed(spans):
        if (
            span.passages
            or span.dropped_attributes
            or span.placeholder
            or span.fallback
            or span.recipients
            or span.parent_id not in started
            or span.span_id in started
            or span.chain != chain
            or (span.identity is not identity and span.identity != identity)
            or (span.marks is not marks and span.marks != marks)
        ):
            return None
        started.add(span.span_id)
        if span.parent_id is None:
            roots.append(span)
    if len(roots) > 1 and None not in map(_start, spans):
        return min(roots, key=_place_in_time)
    return roots[0 if first.parent_id is None else -1]  # the first in the file


def _essence(span: Span) -> tuple[object, ...]:
    return span.span_id, span.parent_id, span.identity, span.passages, span.marks


class Chains:
    def __init__(self, boundary: Boundary, directory: Directory) -> None:
        self._boundary = boundary
        self._directory = directory

    def tree(self, spans: list[Span]) -> Tree:
        """`spans` are one trace, in order."""
        tree = self._tree(spans)
        if len(spans) > 1 and (misfiled := misfiled_requests(tree, self._principal)):
            tree = self._tree(spans, roots=misfiled)
            tree.interleaved = True
        return tree

    def _tree(self, spans: list[Span], roots: Container[str] = ()) -> Tree:
        tree = Tree()
        steps = tree.steps
        for span, above in _top_down(spans) if len(spans) > 1 else [(spans[0], None)]:
            parent = None if above is None or span.span_id in roots else steps[above]
            tree.orphans += above is None and span.parent_id is not None
            steps.append(self._step(span, parent, tree.changes))
        if not (steps[0].chain or any(step.chain for step in steps)):
            self._fall_back_on_process(tree)
        return tree

    def _step(self, span: Span, parent: Step | None, changes: list[Change]) -> Step:
        if span.fallback and not (parent and self._names_caller(parent.chain)):
            span = structs.replace(span, identity=span.fallback)
        identity = span.identity
        if parent is None:
            step = Step(span, None, None, {}, 0, identity)
        else:
            stated = identity if identity.stated else parent.identity
            step = Step(span, parent, parent.chain, parent.ids, parent.changes, stated)
            if stated == parent.identity and span.chain in (None, parent.span.chain):
                return step
        if self._starts_chain(step):
            step.chain, step.ids, step.changes = self._chain(span), {}, 0
        if chain := step.chain:
            above, departs = step.ids, False
            step.ids = above.copy()
            for kind, key, value in identity.stated:
                if (before := above.get(key)) != value:
                    changes.append(Change(step, chain, kind, key, before, value))
                    step.ids[key] = value
                    departs = departs or (bool(above) and value not in above.values())
            step.changes += departs
        return step

    def _names_caller(self, chain: Chain | None) -> bool:
        if chain is None or chain.standing != "stated":
            return False
        return not self._directory.is_service(chain.caller)

    def _starts_chain(self, step: Step) -> bool:
        span, chain = step.span, step.chain
        if chain is None or step.parent is None:
            return True
        if span.chain and chain.declared and span.chain != chain.declared:
            return True
        principal = self._principal(span.identity)
        if principal in (None, chain.caller) or self._directory.is_service(principal):
            return False
        # A user's id under a service's, or under a bare session id, names the caller at last.
        above = (chain.caller, self._principal(step.parent.identity))
        return chain.standing == "session" or any(map(self._directory.is_service, above))

    def _chain(self, span: Span) -> Chain | None:
        session = span.identity.session or span.identity.conversation
        if principal := self._principal(span.identity):
            return Chain(span, principal, "stated", session, span.chain)
        return Chain(span, session, "session", session, span.chain) if session else None

    def _principal(self, identity: Identity) -> str | None:
        if self._boundary == "session":
            return identity.session or identity.conversation
        return identity.tenant if self._boundary == "tenant" else identity.user

    def _fall_back_on_process(self, tree: Tree) -> None:
        for step in tree.steps:
            step.chain = step.parent.chain if step.parent else None
            if step.chain is None and (principal := self._principal(step.span.process)):
                step.chain = Chain(step.span, principal, "process", step.span.process.session, None)


def _top_down(spans: list[Span]) -> list[tuple[Span, int | None]]:
    """Each span after its parent, with the position of that parent in the result."""
    ids = set(map(_span_id, spans))
    children: dict[str | None, list[Span]] = {}
    for span in reversed(spans):  # so that the first child is the first off the stack
        children.setdefault(span.parent_id if span.parent_id in ids else None, []).append(span)
    ordered: list[tuple[Span, int | None]] = []
    # Whatever hangs from no root hangs from a cycle, which is cut above its earliest span.
    for top in [None, *map(_parent_id, spans)]:
        stack: list[tuple[Span, int | None]] = [*zip(children.pop(top, ()), repeat(None))]
        while stack:
            span, _ = entry = stack.pop()
            if span.span_id in children:
                stack += zip(children.pop(span.span_id), repeat(len(ordered)))
            ordered.append(entry)
        if not children:
            break
    return ordered
