"""Finds whole requests that a tracer filed under another request's span.

A tracer that keeps one stack of spans for concurrent requests hangs each new request under
whichever span is open. Read as it stands, such a trace shows one user being served everyone's data.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from leakline.model.facts import Identity
    from leakline.sources.traces.chains import Step, Tree

_CALL_KINDS = frozenset({"LLM", "TOOL", "RETRIEVER", "RERANKER", "EMBEDDING"})
_INPUT_ROLES = frozenset({"input", "user"})


def misfiled_requests(tree: Tree, principal_of: Callable[[Identity], str | None]) -> set[str]:
    """The ids of the spans at which such requests start.

    One request must prove the mix-up: it brings an input of its own, and stands where no
    sub-agent would. Other nested spans of the same name are then requests too.
    """
    names = {
        step.span.name
        for step in tree.steps
        if step.parent
        and step.span.kind not in _CALL_KINDS
        and _is_out_of_place(step, step.parent, principal_of)
        and _has_own_input(step, tree)
    }
    if not names:
        return set()
    return {
        step.span.span_id
        for step in tree.steps
        if step.parent
        and step.span.name in names
        and (step.parent.span.kind in _CALL_KINDS or _repeats_an_ancestor(step))
    }


def _is_out_of_place(
    step: Step, parent: Step, principal_of: Callable[[Identity], str | None]
) -> bool:
    span, above = step.span, parent.span
    under_model_call = above.kind == "LLM"
    outlives_parent = bool(span.end and above.end and span.end > above.end)
    if not (under_model_call or outlives_parent):
        return False
    principal = principal_of(span.identity)
    if principal is None:
        return under_model_call and outlives_parent
    is_other = parent.chain is not None and principal != parent.chain.caller
    return is_other and _repeats_an_ancestor(step)


def _repeats_an_ancestor(step: Step) -> bool:
    return any(above.span.name == step.span.name for above in _ancestors(step))


def _ancestors(step: Step) -> Iterator[Step]:
    while step.parent:
        step = step.parent
        yield step


def _has_own_input(top: Step, tree: Tree) -> bool:
    """Whether the first input at or below `top` is new to the trace, as no delegated task is."""
    inside, earlier = {top}, set[bytes | None]()
    for step in tree.steps:
        passages = step.span.passages
        if step is top or step.parent in inside:
            inside.add(step)
            if inputs := {p.text for p in passages if p.text and p.role in _INPUT_ROLES}:
                return inputs.isdisjoint(earlier)
        else:
            earlier.update(passage.text for passage in passages)
    return False
