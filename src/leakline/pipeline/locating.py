"""Adds to each hit what its trace says: the span, the agents above it, and the span tree."""

from collections.abc import Container, Iterable, Iterator, Mapping
from itertools import takewhile
from typing import NamedTuple

from msgspec import structs

from leakline.model.facts import Span
from leakline.model.findings import Finding
from leakline.model.report import SpanNode
from leakline.model.time import to_datetime
from leakline.signals.hit import Hit
from leakline.sources.traces.chains import Step, Tree

_CALLERS_NAMED = 4
_USER_ROLES = ("user", "input", "history")
_MOST_TREES = 2000
"""A report shows the trees of its worst findings. Every exposure still names its trace."""


class _Route(NamedTuple):
    via: tuple[str, ...] = ()
    """The span's name, and then the agents and tools above it."""
    agent: str | None = None
    kind: str | None = None
    version: str | None = None
    tool_fields: frozenset[str] = frozenset()
    """The fields of the tool messages that follow the newest user message."""


def locate(hits: Iterable[Hit], trees: Mapping[str, Tree]) -> Iterator[Hit]:
    """Each hit, with what its trace says of the span at which it surfaced."""
    routes: dict[str, dict[str, _Route]] = {}
    for hit in hits:
        place = hit.exposure
        if place.trace_id is None or place.trace_id not in trees:
            yield hit
            continue
        if place.trace_id not in routes:
            routes[place.trace_id] = _routes(trees[place.trace_id])
        route = routes[place.trace_id].get(place.span_id or "", _Route())
        via = tuple(dict.fromkeys((*place.via, *route.via)))
        exposure = structs.replace(place, via=via, version=route.version)
        surfaced = hit.evidence.surfaced if hit.evidence else None
        from_tool = surfaced is not None and surfaced.field in route.tool_fields
        yield structs.replace(
            hit, exposure=exposure, span_kind=route.kind, agent=route.agent, from_tool=from_tool
        )


def shown_traces(findings: Iterable[Finding], among: Container[str] | None = None) -> list[str]:
    exposed = (place.trace_id for finding in findings for place in finding.exposures)
    named = (trace_id for trace_id in exposed if among is None or trace_id in among)
    return [*dict.fromkeys(filter(None, named))][:_MOST_TREES]


def span_trees(shown: Iterable[str], trees: Mapping[str, Tree]) -> dict[str, tuple[SpanNode, ...]]:
    return {key: tuple(map(_node, trees[key].steps)) for key in shown if key in trees}


def _routes(tree: Tree) -> dict[str, _Route]:
    """By span id."""
    callers: dict[Step | None, tuple[str, ...]] = {None: ()}
    routes = {}
    for step in tree.steps:
        span, above = step.span, callers[step.parent]
        # Some frameworks repeat an agent's name on every span below it.
        agent = None if step.parent and step.parent.span.agent == span.agent else span.agent
        name = span.tool or agent or span.name
        route = (name, *above[:_CALLERS_NAMED]) if name and name not in above[:1] else above
        acts = step.parent is None or agent or span.tool or span.kind in ("AGENT", "TOOL")
        callers[step] = route if acts else above
        nearest = next(iter(callers[step]), None)
        routes[span.span_id] = _Route(route, nearest, span.kind, span.version, _tool_fields(span))
    return routes


def _tool_fields(span: Span) -> frozenset[str]:
    this_turn = takewhile(lambda p: p.role not in _USER_ROLES, reversed(span.passages))
    return frozenset(passage.field for passage in this_turn if passage.role == "past_result")


def _node(step: Step) -> SpanNode:
    span, identity = step.span, step.identity
    return SpanNode(
        span.span_id,
        span.parent_id if step.parent else None,
        span.name,
        span.kind,
        identity.user or identity.tenant or _caller(step),
        identity.session
        or identity.conversation
        or (step.chain.session_id if step.chain else None),
        span.service,
        to_datetime(span.start),
        to_datetime(span.end),
    )


def _caller(step: Step) -> str | None:
    return step.chain.caller if step.chain and step.chain.standing != "session" else None
