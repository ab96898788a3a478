"""What a webhook is sent. The signature is that of Standard Webhooks."""

import base64
import hmac
import json
import time
import uuid
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Literal, TypeAlias
from urllib.parse import quote

import msgspec
from msgspec import Struct, structs

from leakline.config.settings import AlertSettings
from leakline.model.errors import LeaklineError
from leakline.model.findings import Finding, Severity
from leakline.model.incidents import Incident, IncidentStatus
from leakline.storage.findings import with_excerpt

Reason: TypeAlias = Literal["opened", "grown", "reopened"]

_MOST_FINDINGS = 10
_MOST_EXPOSURES = 10
_SLACK_FINDINGS = 3
_LONGEST_SLACK_TEXT, _LONGEST_SLACK_HEADER = 3000, 150
_SLACK_REASONS = {"opened": "New incident", "grown": "Still going on", "reopened": "Reopened"}
_ENCODED_SECRET = "whsec_"


class IncidentSummary(Struct, frozen=True, kw_only=True):
    """An incident with counts in place of its lists, so that it is small and names nobody."""

    id: str
    title: str
    status: IncidentStatus
    severity: Severity
    advice: str
    first_seen: datetime | None
    last_seen: datetime | None
    first_version: str | None
    findings: int
    exposures: int
    owners: int
    readers: int


class Alert(Struct, frozen=True, kw_only=True):
    id: str
    """The same on every attempt to deliver it."""
    type: str = "leakline.alert"
    time: datetime
    cause: str
    count: int
    """How many findings have had an exposure since the incident's last alert."""
    findings: tuple[Finding, ...]
    """The worst of those."""
    reason: Reason = "opened"
    incident: IncidentSummary | None = None
    """None only in an alert that was queued in format 1."""
    url: str | None = None


def alert(reason: Reason, incident: Incident, news: Sequence[Finding], page: str | None) -> Alert:
    """`news` are the findings with new exposures, worst first. `page` is the server's address."""
    summary = IncidentSummary(
        id=incident.id,
        title=incident.title,
        status=incident.status,
        severity=incident.severity,
        advice=incident.advice,
        first_seen=incident.first_seen,
        last_seen=incident.last_seen,
        first_version=incident.first_version,
        findings=len(incident.findings),
        exposures=incident.exposures,
        owners=len(incident.owners),
        readers=len(incident.readers),
    )
    return Alert(
        id=uuid.uuid4().hex,
        time=datetime.now(UTC),
        cause=incident.step,
        count=len(news),
        findings=tuple(map(brief, news[:_MOST_FINDINGS])),
        reason=reason,
        incident=summary,
        url=f"{page.rstrip('/')}/#/incidents/{incident.id}" if page else None,
    )


def brief(finding: Finding) -> Finding:
    """With its latest exposures only, and without its excerpt or rulings."""
    latest = finding.exposures[-_MOST_EXPOSURES:]
    return structs.replace(with_excerpt(finding, ""), exposures=latest, decision=None, history=())


def check(settings: AlertSettings) -> None:
    """Refuse now what could never be delivered. The address may be a secret, so is not quoted."""
    if settings.webhook and not settings.webhook.lower().startswith(("http://", "https://")):
        raise LeaklineError("alerts.webhook must begin with http:// or https://")
    if settings.page_url and not settings.page_url.lower().startswith(("http://", "https://")):
        raise LeaklineError("alerts.page_url must begin with http:// or https://")
    try:
        _key(settings.secret or "")
    except ValueError:
        raise LeaklineError(f"alerts.secret must be base64 after '{_ENCODED_SECRET}'") from None


def request(alert: Alert, settings: AlertSettings) -> tuple[dict[str, str], bytes]:
    """The headers and the body."""
    shaped = _for_slack(alert) if settings.shape == "slack" else msgspec.to_builtins(alert)
    body, now = json.dumps(shaped).encode(), str(int(time.time()))
    headers = {"content-type": "application/json", "webhook-id": alert.id, "webhook-timestamp": now}
    if settings.secret:
        signed = hmac.digest(_key(settings.secret), f"{alert.id}.{now}.".encode() + body, "sha256")
        headers["webhook-signature"] = f"v1,{base64.b64encode(signed).decode()}"
    return headers, body


def _key(secret: str) -> bytes:
    if secret.startswith(_ENCODED_SECRET):
        return base64.b64decode(secret.removeprefix(_ENCODED_SECRET), validate=True)
    return secret.encode(errors="surrogatepass")


def _for_slack(alert: Alert) -> dict[str, object]:
    """Ids go in plain-text blocks only, where they cannot mention, link or format."""
    incident = alert.incident
    total = _counted(incident.findings if incident else alert.count, "finding")
    notification = header = f"Leakline: {total} of cross-user exposure"
    lines = [f"{f.severity}: {f.message} ({f.id})" for f in alert.findings[:_SLACK_FINDINGS]]
    if incident:
        header = f"{_SLACK_REASONS[alert.reason]}: {incident.title}"
        lines = [_extent(incident), *lines, incident.advice[:1].upper() + incident.advice[1:]]
    blocks: list[object] = [
        {"type": "header", "text": _plain(header, _LONGEST_SLACK_HEADER)},
        *({"type": "section", "text": _plain(line, _LONGEST_SLACK_TEXT)} for line in lines),
    ]
    if alert.url:
        link = f"<{quote(alert.url, safe=':/#%[]@')}|Open the incident>"
        blocks.append({"type": "section", "text": {"type": "mrkdwn", "text": link}})
    return {"text": notification, "blocks": blocks}


def _extent(incident: IncidentSummary) -> str:
    counts = {
        "owner": incident.owners,
        "reader": incident.readers,
        "exposure": incident.exposures,
    }
    parts = [incident.severity, *(_counted(n, noun) for noun, n in counts.items() if n)]
    if incident.first_seen:
        parts.append(f"since {incident.first_seen.astimezone(UTC):%Y-%m-%d %H:%M} UTC")
    if incident.first_version:
        parts.append(f"first in version {incident.first_version}")
    return f"Incident {incident.id}: {', '.join(parts)}"


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _plain(text: str, longest: int) -> dict[str, object]:
    shown = "".join(character if character.isprintable() else " " for character in text)
    escaped = shown.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    # Slack may count in UTF-16 units, and refuses the whole message if one text is too long.
    cut = escaped.encode("utf-16-le")[: 2 * longest].decode("utf-16-le", errors="ignore")
    return {"type": "plain_text", "text": cut, "emoji": False}
