"""Undoes the encodings that text picks up on its way through an agent.

Each replacement is padded to the length of what it replaces, so offsets into the result are
offsets into the original.
"""

import base64
import binascii
import json
import re
from urllib.parse import unquote

FILLER = "\0"
"""Padding that fingerprints skip, so that it does not split a word."""

_ESCAPE = re.compile(r"(?:\\{1,8}u[0-9a-fA-F]{4})+|\\{1,8}[nrtbf/]")
_PERCENT = re.compile(r"(?:%[0-9a-fA-F]{2})+")
_SHORTEST_BASE64 = 20
_BASE64 = re.compile(
    rf"(?:[\w+/-]{{60,76}}+\r?\n\0*)++[\w+/-]*+=*|[\w+/-][\w+/\0-]{{{_SHORTEST_BASE64 - 1},}}+=*",
    re.ASCII,
)
"""One long run, or lines of it as mail and PEM wrap them."""
_BASE64_ALPHABET = bytes(
    ord("a") if re.match(rb"[\w+/\0-]", bytes([code])) else ord(" ") for code in range(256)
)
_LONG_RUN = b"a" * _SHORTEST_BASE64
_URL_SAFE = str.maketrans("-_", "+/", "\r\n=" + FILLER)
_MAX_LAYERS = 3


def decode(text: str) -> str:
    for _ in range(_MAX_LAYERS):
        before = text
        if "\\" in text:
            text = _ESCAPE.sub(_unescape, text)
        if "%" in text:
            text = _PERCENT.sub(lambda match: unquote(match[0]).ljust(len(match[0]), FILLER), text)
        if _has_long_run(text):
            text = _BASE64.sub(_from_base64, text)
        if text == before:
            break
    return text


def _has_long_run(text: str) -> bool:
    """A far quicker test than the pattern's own search, which most texts would fail."""
    return text.encode("ascii", "replace").translate(_BASE64_ALPHABET).find(_LONG_RUN) >= 0


def _unescape(match: re.Match[str]) -> str:
    single = re.sub(r"\\+", r"\\", match[0])  # JSON inside JSON doubles the backslashes
    return str(json.loads(f'"{single}"')).ljust(len(match[0]), FILLER)


def _from_base64(match: re.Match[str]) -> str:
    run = match[0].translate(_URL_SAFE)
    try:
        text = base64.b64decode(run + "==").decode()
    except (binascii.Error, UnicodeDecodeError):
        return match[0]
    return text.ljust(len(match[0])) if "".join(text.split()).isprintable() else match[0]
