"""How values are packed into attributes: as JSON, as Python reprs, cut short, or with media."""

import json
import re

import msgspec

from leakline.sources.traces.reprs import from_repr, looks_like_repr

_decode = msgspec.json.Decoder().decode
_spaced = json.JSONEncoder(ensure_ascii=False, default=str).encode
_compact = json.JSONEncoder(ensure_ascii=False, default=str, separators=(",", ":")).encode

_PACKED_OPENING = re.compile(r"""\s*["{\[(]|[A-Z]\w*+\(""")
_JSON_OPENING = re.compile(r'(?:\[\s*)*(?:\{\s*"[^"]*"\s*:|\[\s*")')
_CUT_MARK = re.compile(
    r"(?i)(?:[\[<(][^\[<(]{0,40}truncated[^\])>]{0,60}[\])>]|\.\.\. ?truncated"
    r"|size exceeds the \w+ size limit\.\])\W{0,4}$"
)
_CUT_MARK_LENGTH = 120
_SHORTEST_CUT = 64
"""No tracer's limit is lower, so anything shorter that looks unfinished was written that way."""
_USUAL_LIMITS = frozenset(size - less for size in (2**n for n in range(10, 18)) for less in (0, 1))
"""Tempo cuts at 2,048 bytes and New Relic at 4,095, and people set powers of two."""

_DATA_URI = re.compile(r"data:[\w.+/=;-]{0,100};base64,[A-Za-z0-9+/=\\]*+")
_BASE64 = re.compile(r"(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{1024,}+={0,2}")
_BASE64_STRIDE = 512
"""Half the shortest run that `_BASE64` matches, so that every run covers a whole stride."""


def parsed(value: object) -> object:
    """The object or array that `value` spells in JSON or as a Python repr, else `value`."""
    if not isinstance(value, str) or not _PACKED_OPENING.match(value):
        return value
    try:
        if looks_like_repr(value):
            return from_repr(value)
        return _decode(value) if value.lstrip()[:1] in ("{", "[") else value
    except (msgspec.DecodeError, RecursionError, ValueError):
        return value


def is_plain(text: str) -> bool:
    """A quick test that the text is neither JSON nor a repr. Most messages pass it."""
    return _PACKED_OPENING.match(text) is None


def unquoted(text: str) -> str:
    """The string that `text` spells in JSON, else `text`. MLflow and Langfuse encode strings."""
    if text[:1] == '"' == text[-1:]:
        try:
            return str(_decode(text))
        except (msgspec.DecodeError, UnicodeError):
            pass
    return text


def as_text(value: object, *, compact: bool = False) -> str | None:
    if value is None or isinstance(value, str):
        return value or None
    return (_compact if compact else _spaced)(value) if value else None


def is_compact(text: str) -> bool:
    """Whether this JSON has no space after its colons, as JavaScript writes it."""
    colon = text.find('":')
    return colon >= 0 and text[colon + 2 : colon + 3] != " "


def is_cut_json(text: str) -> bool:
    """For a text that does not parse: whether it is the beginning of some JSON or a repr."""
    if text.endswith("...") and looks_like_repr(text):
        return True
    if len(text) < _SHORTEST_CUT or not _JSON_OPENING.match(text):
        return False
    try:
        _decode(text)
    except (msgspec.DecodeError, RecursionError, UnicodeError) as error:
        return "truncated" in str(error) or text.endswith(("...", "…"))
    return False


def is_cut_text(text: str) -> bool:
    """Whether a tracer marked it as cut, or it stops in mid-sentence exactly at a usual limit."""
    if len(text) < _SHORTEST_CUT:
        return False
    if len(text) in _USUAL_LIMITS or (
        not text.isascii() and len(text.encode(errors="replace")) in _USUAL_LIMITS
    ):
        return text[-1] not in '.!?"]}\n'
    ending = text[-_CUT_MARK_LENGTH:].lower()
    return ("truncated" in ending or "size limit" in ending) and bool(_CUT_MARK.search(ending))


def without_media(text: str) -> str:
    """The text without inline images, audio and files, which are large and hold no words."""
    if ";base64," in text:
        text = _DATA_URI.sub("", text)
    size = _BASE64_STRIDE
    if len(text) >= 2 * size and any(
        text.find(" ", at, at + size) < 0 for at in range(0, len(text) - size + 1, size)
    ):
        return _BASE64.sub("", text)
    return text


def inside(value: object, path: str) -> object:
    """What lies at a dotted path in an object, whose own keys may hold dots."""
    while path:
        if not isinstance(value, dict):
            return None
        key, rest = (path, "") if path in value else path.partition(".")[::2]
        value, path = value.get(key), rest
    return value
