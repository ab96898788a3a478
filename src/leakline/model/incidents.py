"""An incident: the findings that one bug is likely to have caused."""

from collections.abc import Iterable
from datetime import datetime
from hashlib import sha256
from typing import Literal, TypeAlias

from msgspec import Struct

from leakline.model.findings import Change, Finding, Mechanism, Severity

IncidentStatus: TypeAlias = Literal["open", "confirmed", "reopened", "fixed", "false", "intended"]


class Incident(Struct, frozen=True, kw_only=True):
    """Counts, times and names leave out findings ruled false or intended, unless all are."""

    id: str
    """A hash of the mechanism and the step, so the same in every run."""
    title: str
    mechanism: Mechanism
    step: str
    """The agent, tool, call or store at which the data first crossed, with `*` for ids."""
    status: IncidentStatus
    severity: Severity
    advice: str
    setting: str
    """Lines for leakline.toml that would declare this sharing as intended, if any fit."""
    first_seen: datetime | None
    last_seen: datetime | None
    ongoing: bool | None
    """False once traffic has gone on for a while without an exposure. None if times are unknown."""
    first_version: str | None
    """The service version or deployment of the first exposure."""
    exposures: int
    owners: tuple[str, ...]
    readers: tuple[str, ...]
    findings: tuple[str, ...]
    """Ids of the findings that count towards the verdict, worst first."""
    suppressed: tuple[str, ...]
    """Ids of those ruled fixed, false or intended."""
    history: tuple[Change, ...]
    """Rulings on the whole incident, oldest first."""
    revision: str
    """Send it with a ruling or a release to have that refused if the incident has changed."""


def revision_of(findings: Iterable[Finding]) -> str:
    """Two hashes joined by a dot: of the rulings on `findings`, and of their exposures."""
    ordered = sorted(findings, key=lambda finding: finding.id)
    rulings = (
        f"{f.id} {len(f.history)} {f.decision and f.decision.status}"
        for f in ordered
        if f.history or f.decision
    )
    exposures = (f"{f.id} {len(f.exposures)}" for f in ordered)
    return ".".join(sha256(" ".join(p).encode()).hexdigest()[:12] for p in (rulings, exposures))
