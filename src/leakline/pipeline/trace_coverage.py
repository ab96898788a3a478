"""How much of one trace could be judged.

The counts go into a `Counter`, so those of separate traces and workers simply add up.
`pipeline.coverage` turns them into gaps.
"""

from collections.abc import Iterator, Sequence

from leakline.model.facts import Span
from leakline.sources.traces.chains import Tree

IDLE = "idle:"
"""Starts the key of a shortfall in a trace with no agent activity, such as a health check."""
UNKNOWN = "unknown_attribute:"
"""Followed by an attribute's name: traces whose content was probably under that attribute."""
IGNORED = "ignored_attribute:"
"""The same, where the content of every step was read from other attributes."""

_STEP_KINDS = frozenset({"LLM", "TOOL", "RETRIEVER", "RERANKER"})
"""The spans whose content must be read whole."""
_AGENT_KINDS = _STEP_KINDS | {"AGENT", "CHAIN", "MEMORY_WRITE"}
_PARTLY_READ = {"cut": "cut_content", "hidden": "hidden_content", "elsewhere": "hidden_content"}
_OUTPUT_ROLES = frozenset({"result", "receipt", "document", "answer"})


def trace_counts(tree: Tree, spans: Sequence[Span], *, content: bool) -> list[str]:
    """The keys that one trace adds to, each as often as it adds one.

    `spans` are all of its spans. `tree` may hold only the root, if that speaks for the others.
    `content` says whether content was read at all.
    """
    counted = ["traces"]
    if tree.orphans:
        counted += ["missing_parents"] * tree.orphans
    active = placeholder = False
    dropped = 0
    for span in spans:
        active = active or _is_agent_activity(span)
        if span.placeholder:
            placeholder = True
        if span.dropped_attributes:
            dropped += 1

    caller = _caller_shortfall(tree, placeholder)
    shortfalls = [caller] if caller else []
    if caller not in ("no_ids", "placeholder_ids"):
        counted.append("judged_traces")
        if content:
            shortfalls += _content_shortfalls(spans, counted)
    if tree.interleaved:
        shortfalls.append("interleaved")
    if dropped:
        shortfalls += ["dropped_attributes"] * dropped

    if not active:
        return counted + [IDLE + shortfall for shortfall in shortfalls]
    counted.append("agent_traces")
    if content and not shortfalls:
        counted.append("complete_traces")
    return counted + shortfalls


def _is_agent_activity(span: Span) -> bool:
    return bool(
        span.kind in _AGENT_KINDS
        or span.passages
        or span.agent
        or span.tool
        or span.unread
        or span.unknown
    )


def _caller_shortfall(tree: Tree, placeholder: bool) -> str | None:
    """Why the caller is not known for every step, if that is so."""
    for step in tree.steps:
        if step.chain is None or step.chain.standing != "stated":
            break
    else:
        return "placeholder_below" if placeholder else None
    standings = {step.chain.standing for step in tree.steps if step.chain}
    if placeholder:
        return "placeholder_below" if "stated" in standings else "placeholder_ids"
    if not standings:
        return "no_ids"
    if "stated" not in standings:
        return "no_user" if "session" in standings else "process_ids"
    for step in () if tree.interleaved else tree.steps:
        if step.span.kind in _STEP_KINDS and not (step.chain and step.chain.standing == "stated"):
            return "steps_without_caller"
    return None


def _content_shortfalls(spans: Sequence[Span], counted: list[str]) -> set[str]:
    """Why the trace's content was not read whole. Attributes that did not matter are counted."""
    has_text = any(passage.text for span in spans for passage in span.passages)
    unread = [*_unread_steps(spans)] if has_text else spans
    if not (unread or [span for span in spans if span.unknown or span.unread]):
        return set()
    suspects = {name for span in unread for name in span.unknown}
    ignored = {name for span in spans for name in span.unknown} - suspects
    counted += (IGNORED + name for name in ignored)

    found = {UNKNOWN + name for name in suspects}
    found |= {_PARTLY_READ[span.unread] for span in spans if span.unread in _PARTLY_READ}
    if not has_text:
        return found or {"no_content"}
    silent = (span for span in unread if not (span.unknown or span.unread in _PARTLY_READ))
    return found | {f"no_{'model' if s.kind == 'LLM' else 'tool'}_content" for s in silent}


def _unread_steps(spans: Sequence[Span]) -> Iterator[Span]:
    """The model, tool and retriever steps whose content is missing."""
    steps = [span for span in spans if span.kind in _STEP_KINDS]
    unread = [span for span in steps if not _was_read(span)]
    if not unread:
        return
    # A framework and a client library may both trace one call, and only one record its content.
    read = [span for span in steps if _was_read(span)]
    parents = {(span.span_id, span.kind) for span in read}
    children = {(span.parent_id, span.kind) for span in read}
    for span in unread:
        if (span.parent_id, span.kind) not in parents and (span.span_id, span.kind) not in children:
            yield span


def _was_read(step: Span) -> bool:
    """A call that failed or found nothing has no output, so its input alone will do."""
    if step.unread == "absent":
        return False
    if step.unknown and not any(p.text and p.role in _OUTPUT_ROLES for p in step.passages):
        return False
    is_model, has_text = step.kind == "LLM", False
    for passage in step.passages:
        if is_model:
            if passage.text and passage.role not in _OUTPUT_ROLES:
                return True
        elif passage.text:
            has_text = True
        elif passage.role == "document":
            return False
    return has_text
