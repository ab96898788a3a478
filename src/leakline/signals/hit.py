"""One signal firing at one place. `pipeline.findings` merges hits into findings."""

from msgspec import Struct

from leakline.model.facts import Basis, Holding, Read, SessionUse, Span, Text
from leakline.model.findings import Action, Drift, Evidence, Hop, Place, RuleInfo, Severity, Signal
from leakline.model.time import to_datetime
from leakline.text.masking import opening

_ACTIONS: dict[Basis, Action] = {
    "row": "written",
    "write": "written",
    "typed": "typed",
    "record": "recorded",
    "recalled": "typed",
    "answer": "served",
    "result": "served",
    "deletion": "deleted",
}
_NOUNS: dict[Basis, str] = {
    "row": "memory",
    "write": "memory",
    "typed": "message",
    "record": "record",
    "recalled": "message",
    "answer": "answer",
    "result": "tool result",
    "deletion": "memory",
}


class Hit(Struct, frozen=True, kw_only=True, gc=False):
    signal: Signal
    owner: str | None
    exposed_to: str | None
    subject: str
    """What leaked or went wrong, in terms that stay the same when it happens again."""
    message: str
    advice: str
    """What to check. `{step}` stands for the span or call at which it surfaced."""
    severity: Severity = "high"
    confidence: float
    note: bool = False
    exposure: Place
    path: tuple[Hop, ...] = ()
    """From where the owner held it up to, but without, the read that exposed it."""
    served: bool = False
    """The exposure is a read, not a row or a change of id."""
    evidence: Evidence | None = None
    rule: RuleInfo | None = None
    drift: Drift | None = None
    fields: dict[str, str] = {}
    span_kind: str | None = None
    """The kind of the exposure's span. `pipeline.locating` fills in this and those below."""
    agent: str | None = None
    """The nearest agent, tool or root at or above that span."""
    from_tool: bool = False
    """It surfaced in a prompt's tool message that answers this turn, not an earlier one."""


class Watch(Struct, frozen=True, gc=False):
    """Later facts may change what this trace, read or row gives, so it is to be judged again."""

    place: Place
    adds_up: bool = False
    """It holds a piece of something, so it must be judged with the reader's other pieces."""


def place_of(fact: Holding | Read | SessionUse) -> Place:
    read = fact if isinstance(fact, Read) else None
    return Place(
        fact.source,
        fact.trace_id,
        fact.span_id,
        read.read_id if read else None,
        fact.item_id,
        fact.session_id,
        to_datetime(fact.time),
        (read.via,) if read and read.via else (),
    )


def place_of_span(span: Span, session_id: str | None) -> Place:
    return Place(
        span.source,
        span.trace_id,
        span.span_id,
        session_id=session_id,
        time=to_datetime(span.start),
    )


def held(holding: Holding) -> Hop:
    """The first hop of a path."""
    return Hop(_ACTIONS[holding.basis], holding.principal, place_of(holding))


def subject_of(holding: Holding) -> str:
    if holding.item_id is not None:
        return f"item {holding.item_id}"
    text = holding.part_of or holding.text
    return f"text {text.hex()}" if text else "record"


def noun_for(holding: Holding) -> str:
    return _NOUNS[holding.basis]


def evidence(surfaced: Text | None, origin: Text | None) -> Evidence | None:
    """The evidence for a whole item that surfaced, for the signals that follow ids."""
    text = surfaced or origin
    if text is None:
        return None
    excerpt = opening(origin or text)
    return Evidence(text.digest.hex(), 0, text.length, excerpt and f"{excerpt}…")
