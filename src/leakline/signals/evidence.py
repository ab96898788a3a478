"""The evidence for a whole item that surfaced, as the signals that follow ids give it."""

from leakline.model.facts import Text
from leakline.model.findings import Evidence
from leakline.text.masking import opening


def evidence(surfaced: Text | None, origin: Text | None) -> Evidence | None:
    text = surfaced or origin
    if text is None:
        return None
    excerpt = opening(origin or text)
    return Evidence(text.digest.hex(), 0, text.length, excerpt and f"{excerpt}…")
