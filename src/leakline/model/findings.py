"""Whose data went to whom, and by which path. Field names are those of the JSON report."""

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Literal, TypeAlias, get_args

from msgspec import Struct

Signal: TypeAlias = Literal[
    "drift",
    "shared_session",
    "provenance",
    "flow",
    "relabel",
    "recipient",
    "erased",
    "content",
    "fragments",
    "semantic",
    "rule",
]
Severity: TypeAlias = Literal["critical", "high", "medium", "low", "informational"]
Action: TypeAlias = Literal[
    "typed", "written", "recorded", "merged", "copied", "relabelled", "served", "deleted"
]
Slot: TypeAlias = Literal[
    "typed",
    "prompt",
    "history",
    "past_output",
    "arguments",
    "result",
    "document",
    "answer",
    "output",
    "read",
    "row",
]
"""The kind of place where a text stood.

`typed` is a request's first input. `history` is an earlier message in the user's role, and
`past_output` an earlier answer or tool result; `prompt` is the rest of a model's input. `answer`
is a model's, an agent's or a request's, and `output` is what another step returned. `read` is an
entry of a read log, or a result that a probe or the sensor saw.
"""
MatchKind: TypeAlias = Literal[
    "item", "segment", "passage", "identifier", "output", "piece", "rewording"
]
Status: TypeAlias = Literal["confirmed", "false", "intended", "fixed", "reopened"]
"""People give the first four. Leakline sets "reopened" when a fixed finding recurs."""
Mechanism: TypeAlias = Literal[
    "identity",
    "session",
    "retrieval",
    "prompt",
    "history",
    "answer",
    "text",
    "copy",
    "relabel",
    "chunking",
    "recipient",
    "erased",
    "rule",
]

SIGNALS: tuple[Signal, ...] = get_args(Signal)
"""Nearest to the cause first. The first signal that fires on an event describes it."""
SEVERITIES: tuple[Severity, ...] = get_args(Severity)
"""Worst first."""
UNDATED = datetime.max.replace(tzinfo=UTC)
"""Sorts what has no time last."""


class Place(Struct, frozen=True, omit_defaults=True, gc=False):
    """Where data was held or where it surfaced."""

    source: str
    trace_id: str | None = None
    span_id: str | None = None
    read_id: str | None = None
    item_id: str | None = None
    session_id: str | None = None
    time: datetime | None = None
    via: tuple[str, ...] = ()
    """The span or call, then the agents and tools above it, nearest first."""
    version: str | None = None
    """The version or deployment of the service that ran the span."""


class Hop(Struct, frozen=True, gc=False):
    """One step on the way from the owner to the reader."""

    action: Action
    principal: str | None
    place: Place


class Location(Struct, frozen=True, gc=False):
    """Where a match lies in one of its two texts. The span or row is given by the `Place`."""

    role: Slot
    field: str
    """The attribute or event, with the index of its message or document. Empty for a row."""
    sha256: str
    start: int
    end: int


class Evidence(Struct, frozen=True, gc=False):
    """The text that surfaced, by hash, and the characters of it that matched."""

    sha256: str
    start: int
    end: int
    excerpt: str = ""
    """A masked form of what matched. Not kept in the state."""
    kind: MatchKind = "item"
    surfaced: Location | None = None
    origin: Location | None = None
    ruled_out: tuple[str, ...] = ()
    """Why each innocent source does not explain it, a sentence each."""
    candidates: tuple[str, ...] = ()
    """Where the owner is null because several hold the text: those who do."""


class Drift(Struct, frozen=True, gc=False):
    """Where an identity changed inside a delegation chain."""

    attribute: str
    root_span_id: str
    first_span_id: str
    expected: str | None = None
    observed: str | None = None
    agent: str | None = None


class RuleInfo(Struct, frozen=True, kw_only=True):
    """What reports say of an ATR rule."""

    id: str
    title: str
    severity: Severity
    confidence: float
    version: int = 1
    status: str = "experimental"
    maturity: str | None = None
    category: str = "unknown"
    subcategory: str | None = None
    actions: tuple[str, ...] = ()
    references: dict[str, tuple[str, ...]] = {}
    """Compliance and threat references by framework, as in `{"eu_ai_act": ("10", "15")}`."""


class Decision(Struct, frozen=True, gc=False):
    """A person's ruling on a finding."""

    status: Status
    reason: str
    time: datetime | None = None

    @property
    def suppresses(self) -> bool:
        return self.status in ("false", "intended", "fixed")


class Change(Struct, frozen=True, gc=False):
    """An entry in the history of rulings."""

    time: datetime
    status: Status | None
    """None where a ruling was cleared or undone."""
    reason: str = ""
    undo: bool = False
    """It took back the latest change that still stood."""
    whole: bool = False
    """It was made to the whole incident."""


def standing_changes(history: Iterable[Change]) -> list[Change]:
    """The changes that were not undone. The last one is in force."""
    standing: list[Change] = []
    for change in history:
        if not change.undo:
            standing.append(change)
        elif standing:
            standing.pop()
    return standing


class Finding(Struct, frozen=True, kw_only=True, gc=False):
    """One fault between one owner and one reader, however often it repeated."""

    id: str
    signals: tuple[Signal, ...]
    rule_ids: tuple[str, ...] = ()
    severity: Severity
    confidence: float
    owner: str | None
    exposed_to: str | None
    message: str
    advice: str = ""
    """What to check in the code."""
    cause: str = ""
    """The agent, tool, call or store at which the data first crossed."""
    mechanism: Mechanism | None = None
    """How it crossed. Incidents group findings by this and by `cause`."""
    origin: Place | None = None
    exposures: tuple[Place, ...] = ()
    """Earliest first."""
    path: tuple[Hop, ...] = ()
    evidence: Evidence | None = None
    drift: Drift | None = None
    references: dict[str, tuple[str, ...]] = {}
    fields: dict[str, str] = {}
    """ATR's synthetic fields, for consumers that match text."""
    first_seen: datetime | None = None
    last_seen: datetime | None = None
    decision: Decision | None = None
    history: tuple[Change, ...] = ()
    """Every ruling on it, oldest first."""

    @property
    def suppressed(self) -> bool:
        """Whether a ruling keeps it out of the verdict."""
        return self.decision is not None and self.decision.suppresses

    @property
    def dismissed(self) -> bool:
        """Whether it was ruled to be no leak. One that was fixed did leak."""
        return self.decision is not None and self.decision.status in ("false", "intended")


def worst_first(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    def order(finding: Finding) -> tuple[int, float, datetime, str]:
        severity = SEVERITIES.index(finding.severity)
        return severity, -finding.confidence, finding.first_seen or UNDATED, finding.id

    return tuple(sorted(findings, key=order))
