"""Enough of a text to recognise it by, and too little to learn anything from."""

import re

from leakline.model.facts import Text

_LONGEST_EXCERPT = 16
_SENSITIVE = re.compile(r"[\w.+-]*[\d@][\w.+@-]*|\w{12,}")
_LAST_WORD = re.compile(r"(?<=[\w.+@-]{2})[\w.+@-]+$")


def opening(text: Text) -> str:
    """At most a quarter of the text, with numbers, addresses and long tokens masked."""
    masked = _SENSITIVE.sub(lambda match: "•" * len(match[0]), text.plain[: 2 * _LONGEST_EXCERPT])
    start = masked[: min(_LONGEST_EXCERPT, text.length // 4)]
    # A word that is cut short may be the harmless-looking start of a key or an address.
    return " ".join(_LAST_WORD.sub("", start).split())
