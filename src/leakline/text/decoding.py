"""Undoes the encodings that text picks up on its way through an agent.

Each replacement is padded to the length of what it replaces, so offsets into the result are
offsets into the original.
"""

import base64
import binascii
import json
import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from typing import AnyStr
from urllib.parse import unquote

import numpy as np

from leakline.model.masks import MASK_SIGNS, without_masks
from leakline.text.letters import Mask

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


def decode_all(texts: Sequence[str], bounds: Sequence[int]) -> str:
    """The texts, decoded and without their masks, each followed by a newline.

    `bounds` are where each starts in the result, and where the last ends. Few texts need any
    change, and one search of them all finds those.
    """
    joined = "\n".join([*texts, ""])
    encoded = {*_holding(b"\1", _long_run_starts(joined), bounds)}
    encoded.update(*(_holding(sign, joined, bounds) for sign in "\\%"))
    decoded = [*texts, ""]
    for number in encoded:
        decoded[number] = decode(texts[number])
    for number in encoded.union(*(_holding(sign, joined, bounds) for sign in MASK_SIGNS)):
        decoded[number] = without_masks(decoded[number])
    return "\n".join(decoded)


def _holding(sign: AnyStr, joined: AnyStr, bounds: Sequence[int]) -> Iterator[int]:
    """The number of each text that holds `sign`."""
    at = joined.find(sign[:1])  # the search for one character is by far the quickest
    while at >= 0 and (at := joined.find(sign, at)) >= 0:
        following = bisect_right(bounds, at)
        yield following - 1
        at = bounds[following]


def decode(text: str) -> str:
    for _ in range(_MAX_LAYERS):
        before = text
        if "\\" in text:
            text = _ESCAPE.sub(_unescape, text)
        if "%" in text:
            text = _PERCENT.sub(lambda match: unquote(match[0]).ljust(len(match[0]), FILLER), text)
        if _LONG_RUN in _as_alphabet(text):
            text = _BASE64.sub(_from_base64, text)
        if text == before:
            break
    return text


def _as_alphabet(text: str) -> bytes:
    """Shows long runs far sooner than the pattern's own search, which most texts would fail."""
    return text.encode("ascii", "replace").translate(_BASE64_ALPHABET)


def _long_run_starts(text: str) -> bytes:
    """A 1 wherever a long run starts. In a long text, this is quicker again than a search."""
    starts: Mask = np.frombuffer(_as_alphabet(text), np.uint8) == _LONG_RUN[0]
    size = 1
    while step := min(size, _SHORTEST_BASE64 - size):
        starts, size = starts[:-step] & starts[step:], size + step
    return starts.tobytes()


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
