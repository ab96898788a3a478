"""What a webhook is sent. The signature is that of Standard Webhooks."""

import base64
import hmac
import json
import time
from datetime import datetime

import msgspec
from msgspec import Struct, structs

from leakline.config.settings import AlertSettings
from leakline.model.errors import LeaklineError
from leakline.model.findings import Finding

MOST_FINDINGS = 10
_MOST_EXPOSURES = 10
_LONGEST_SLACK_TEXT = 2900
_ENCODED_SECRET = "whsec_"


class Alert(Struct, frozen=True, kw_only=True):
    id: str
    """The same on every attempt to deliver it."""
    type: str = "leakline.alert"
    time: datetime
    cause: str
    count: int
    """How many findings have this cause. Only the worst are in `findings`."""
    findings: tuple[Finding, ...]


def brief(finding: Finding) -> Finding:
    """With its latest exposures only."""
    return structs.replace(finding, exposures=finding.exposures[-_MOST_EXPOSURES:])


def check(settings: AlertSettings) -> None:
    """Refuse now what could never be delivered. The address may be a secret, so is not quoted."""
    if settings.webhook and not settings.webhook.lower().startswith(("http://", "https://")):
        raise LeaklineError("alerts.webhook must begin with http:// or https://")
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
    title = f"Leakline: {alert.count:,} finding{'s' * (alert.count != 1)} of cross-user exposure"
    lines = [f"{f.severity}: {f.message} ({f.id})" for f in alert.findings]
    lines += filter(
        None, [alert.cause and f"Likely cause: {alert.cause}", alert.findings[0].advice]
    )
    blocks = [
        {"type": "header", "text": _plain(title)},
        *({"type": "section", "text": _plain(line)} for line in lines),
    ]
    return {"text": title, "blocks": blocks}


def _plain(text: str) -> dict[str, object]:
    shown = "".join(character if character.isprintable() else " " for character in text)
    escaped = shown.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return {"type": "plain_text", "text": escaped[:_LONGEST_SLACK_TEXT], "emoji": False}
