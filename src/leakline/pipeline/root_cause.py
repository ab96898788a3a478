"""Finds where a finding's data first crossed, among all the places at which it surfaced."""

from collections.abc import Sequence

from leakline.model.findings import UNDATED, Mechanism, Place, Slot
from leakline.model.mechanisms import IN_THE_STORE, classify, faulty_write
from leakline.signals.hit import Hit

_NEAREST_THE_CAUSE: tuple[Mechanism, ...] = (
    "identity",
    "session",
    "relabel",
    "chunking",
    "copy",
    "recipient",
    "erased",
    "history",
    "retrieval",
    "prompt",
    "text",
    "answer",
    "rule",
)
_STEPS_OF_A_TURN: frozenset[Mechanism] = frozenset({"history", "retrieval", "prompt", "text"})
_FETCHING_KINDS = ("TOOL", "RETRIEVER")


def first_crossing(hits: Sequence[Hit]) -> tuple[Mechanism, str]:
    """The mechanism, and the step at fault."""
    occasion = hits
    if any(hit.exposure != hits[0].exposure for hit in hits):
        start = min(hits, key=lambda hit: (hit.exposure.time or UNDATED, _occasion(hit.exposure)))
        occasion = [hit for hit in hits if _occasion(hit.exposure) == _occasion(start.exposure)]
    hit = min(occasion, key=_cause_first)
    mechanism = _mechanism(hit)
    if mechanism == "retrieval" and hit.span_kind not in _FETCHING_KINDS:
        # An agent's span may repeat a tool's result, and it starts before the tool's does.
        fetches = [
            other
            for other in occasion
            if other.span_kind in _FETCHING_KINDS and _mechanism(other) == mechanism
        ]
        hit = min(fetches, key=_cause_first, default=hit)
    return mechanism, _step(hit, mechanism)


def _occasion(place: Place) -> tuple[str, ...]:
    if place.trace_id:
        return (place.trace_id,)
    return place.source, place.read_id or "", place.item_id or ""


def _mechanism(hit: Hit) -> Mechanism:
    slot: Slot | None = None
    if hit.from_tool:
        slot = "result"
    elif hit.evidence and hit.evidence.surfaced:
        slot = hit.evidence.surfaced.role
        origin = hit.evidence.origin
        if (
            slot == "prompt"
            and hit.evidence.kind == "output"
            and origin
            and origin.role == "answer"
        ):
            slot = "answer"  # a router may be handed a cached answer before the cache's span ends
    elif hit.span_kind in _FETCHING_KINDS or (hit.exposure.read_id and not hit.span_kind):
        slot = "read"
    return classify(hit.signal, hit.path, slot)


def _cause_first(hit: Hit) -> tuple[object, ...]:
    """A sort key that puts causes before their effects.

    A wrong identity comes before a wrong input, and that before a wrong answer. Inputs go by time.
    """
    mechanism, place = _mechanism(hit), hit.exposure
    rank = _NEAREST_THE_CAUSE.index(mechanism)
    stage = _NEAREST_THE_CAUSE.index("history") if mechanism in _STEPS_OF_A_TURN else rank
    if mechanism == "copy" and place.trace_id and not hit.served:
        stage = _NEAREST_THE_CAUSE.index("answer")  # saving what the turn was given
    return stage, place.time or UNDATED, rank, not hit.from_tool, place.via


def _step(hit: Hit, mechanism: Mechanism) -> str:
    place = hit.exposure
    if hit.drift and hit.drift.agent:
        return hit.drift.agent
    if mechanism in IN_THE_STORE:
        write = faulty_write(hit.path)
        place = write.place if write else place
        return "the memory store" if place.trace_id else f"rows of {place.source}"
    # A model call is named after its model, and it is the agent that builds the prompt.
    in_prompt = hit.span_kind == "LLM" or hit.from_tool
    if hit.agent and (in_prompt or mechanism in ("prompt", "history", "answer")):
        return hit.agent
    return (
        place.via[0] if place.via else f"{'reads in' if hit.served else 'rows of'} {place.source}"
    )
