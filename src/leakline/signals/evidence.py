"""Enough of a text to recognise it by, and too little to learn anything from."""

import re

from leakline.model.facts import Text
from leakline.model.findings import Evidence

_LONGEST_EXCERPT = 16
_SENSITIVE = re.compile(r"[\w.+-]*[\d@][\w.+@-]*|\w{12,}")
_LAST_WORD = re.compile(r"(?<=[\w.+@-]{2})[\w.+@-]+$")


def evidence(
    surfaced: Text | None, origin: Text | None, start: int = 0, end: int | None = None
) -> Evidence | None:
    """`start` and `end` are offsets in the text that surfaced."""
    text = surfaced or origin
    if text is None:
        return None
    return Evidence(text.digest.hex(), start, end or text.length, excerpt(origin or text))


def excerpt(text: Text) -> str:
    """At most a quarter of the text, with numbers, addresses and long tokens masked."""
    masked = _SENSITIVE.sub(lambda match: "•" * len(match[0]), text.plain[: 2 * _LONGEST_EXCERPT])
    opening = masked[: min(_LONGEST_EXCERPT, text.length // 4)]
    # A word that is cut short may be the harmless-looking start of a key or an address.
    opening = " ".join(_LAST_WORD.sub("", opening).split())
    return f"{opening}…" if opening else ""
